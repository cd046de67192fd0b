# The libraries that the engine calls, by pkg-config name: the Debian package of each, and the
# feature option that can leave it out.
wanted_libraries = {
  'json-c': ['libjson-c-dev'],
  'libbrotlidec': ['libbrotli-dev'],
  'libbrotlienc': ['libbrotli-dev'],
  'libdeflate': ['libdeflate-dev'],
  'liblz4': ['liblz4-dev'],
  'libpcre2-8': ['libpcre2-dev'],
  'libutf8proc': ['libutf8proc-dev'],
  'libxxhash': ['libxxhash-dev'],
  'libzstd': ['libzstd-dev'],
  'zlib': ['zlib1g-dev'],
  'blosc': ['libblosc-dev', 'blosc'],
  'bzip2': ['libbz2-dev', 'archives'],
  'expat': ['libexpat1-dev', 'http'],
  'hdf5': ['libhdf5-dev', 'hdf5'],
  'libcurl': ['libcurl4-openssl-dev', 'http'],
  'libisal': ['libisal-dev', 'isal'],
  'liblzma': ['liblzma-dev', 'archives'],
  'libpq': ['libpq-dev', 'postgres'],
  'libzip': ['libzip-dev', 'archives'],
  'openblas': ['libopenblas-serial-dev', 'blas'],
  'sleef': ['libsleef-dev', 'sleef'],
  'sqlite3': ['libsqlite3-dev', 'sqlite'],
}
least_versions = {'libcurl': '>=7.84'}

found_libraries = {}
missing_packages = find_program('pkg-config', required: false).found() ? [] : ['pkg-config']
can_build = true
foreach name, about : wanted_libraries
  if about.length() > 1 and get_option(about[1]).disabled()
    continue
  endif
  found = dependency(name, method: 'pkg-config', version: least_versions.get(name, []), required: false)
  if name == 'bzip2' and not found.found() # Debian's has no pkg-config file
    bare = cc.find_library('bz2', has_headers: 'bzlib.h', required: false)
    found = bare.found() ? declare_dependency(dependencies: bare) : found
  endif
  if found.found()
    found_libraries += {name: found}
    # xxHash is compiled in from its header.
    deps += name == 'libxxhash' ? found.partial_dependency(compile_args: true) : found.as_system()
  else
    can_build = can_build and about.length() > 1 and get_option(about[1]).auto()
    missing_packages += about[0] in missing_packages ? [] : about[0]
  endif
endforeach

remedy = 'On Debian or Ubuntu: sudo apt-get install ' + ' '.join(missing_packages)
if not can_build
  error('Plait needs libraries that are not installed. ' + remedy)
elif missing_packages.length() > 0
  warning('Some features are left out for want of a library. ' + remedy)
endif
