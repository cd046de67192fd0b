sources += files(
  'align.c',
  'block.c',
  'cell.c',
  'footer.c',
  'formula.c',
  'header.c',
  'infer.c',
  'layout.c',
  'marks.c',
  'open.c',
  'options.c',
  'respell.c',
  'scan.c',
  'sniff.c',
  'stray.c',
  'write.c',
)
simd_sources += files('convert.simd.c', 'locate.simd.c', 'split.simd.c', 'survey.simd.c')
