sources += files('classic.c', 'netcdf.c')
if 'hdf5' in found_libraries
  sources += files('hdf5.c', 'hdf5_file.c', 'hdf5_read.c')
  deps += declare_dependency(compile_args: '-DPL_WITH_HDF5')
endif
