sources += files(
  'arrow_schema.c',
  'columns.c',
  'delta.c',
  'hive.c',
  'leaf.c',
  'metadata.c',
  'nested.c',
  'open.c',
  'pages.c',
  'pandas.c',
  'prune.c',
  'reader.c',
  'scan.c',
  'schema.c',
  'thrift.c',
  'values.c',
)
simd_sources += files('unpack.simd.c')
subdir('write')
