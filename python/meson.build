python = import('python').find_installation(pure: false, required: get_option('python'))
if not python.found()
  subdir_done()
endif

python.extension_module(
  '_native',
  files(
    'native/arrays.c',
    'native/capsules.c',
    'native/graph.c',
    'native/holder.c',
    'native/hosts.c',
    'native/module.c',
    'native/plans.c',
    'native/tables.c',
    'native/task.c',
    'native/values.c',
    'native/watch.c',
  ),
  dependencies: plait_static_dep,
  # Only the module's entry point is exported, so that a libplait in the process cannot clash.
  link_args: '-Wl,--exclude-libs,ALL',
  limited_api: '3.11',
  subdir: 'plait',
  install: true,
)

install_subdir(
  'plait',
  install_dir: python.get_install_dir(),
  install_tag: 'python-runtime',
  exclude_files: '_native.abi3.so',
  exclude_directories: ['__pycache__', 'array/__pycache__', 'array/lib/__pycache__', 'dataframe/__pycache__', 'xarray/__pycache__'],
)
