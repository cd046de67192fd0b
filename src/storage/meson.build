sources += files('codec.c', 'compress.c', 'snappy_compress.c', 'snappy_windows.c', 'file.c', 'local.c', 'local_output.c', 'mapping.c', 'output.c', 'spool.c', 'temporary.c')
simd_sources += files('snappy.simd.c')
subdir('remote')

sources += files('filter.c', 'gzip.c', 'unpack.c')
foreach library : ['bzip2', 'libisal', 'liblzma', 'libzip']
  if library in found_libraries
    deps += declare_dependency(compile_args: '-DPL_WITH_' + library.to_upper())
  endif
endforeach
if 'libzip' in found_libraries
  sources += files('zip.c')
endif
