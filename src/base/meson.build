runtime_sources += files('bytes.c', 'cpu.c', 'mapped.c', 'memory.c', 'ref.c', 'sizes.c', 'status.c', 'stop.c', 'system.c', 'warning.c')
simd_sources += files('utf8.simd.c')
