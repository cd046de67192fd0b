sources += files('parse.c', 'parse_time.c')
sources += files('format.c', 'format_number.c', 'format_time.c')
sources += files('cast.c', 'convert.c', 'dense.c', 'from_text.c', 'lookup.c', 'times.c', 'zone.c')
simd_sources += files(
  'arithmetic.simd.c',
  'cast.simd.c',
  'compare.simd.c',
  'dates.simd.c',
  'format_doubles.simd.c',
  'mask.simd.c',
  'sieve.simd.c',
)
sources += files('automaton.c', 'frequency.c', 'pattern.c')
simd_sources += files('search.simd.c')
sources += files('spelled_date.c', 'strftime.c', 'strptime.c')

simd_sources += files('libm.simd.c')
if 'sleef' in found_libraries
  deps += declare_dependency(compile_args: '-DPL_HAVE_SLEEF=1')
endif
