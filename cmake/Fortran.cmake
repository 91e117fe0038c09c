# The module is a library of its own, so that C programs need no Fortran runtime. Its source is
# installed too, for compilers other than the one that built it.
set(module_directory ${PROJECT_BINARY_DIR}/fortran)
add_library(nnblas_fortran STATIC include/nnblas.f90)
add_library(nnblas::fortran ALIAS nnblas_fortran)
set_target_properties(nnblas_fortran PROPERTIES EXPORT_NAME fortran
                      Fortran_MODULE_DIRECTORY ${module_directory})
# Threads call it at once, so no local variable may be static; and its helpers are to be inlined.
target_compile_options(nnblas_fortran PRIVATE
  "$<$<Fortran_COMPILER_ID:GNU>:-frecursive;-fno-semantic-interposition;-finline-limit=2000>")
target_include_directories(nnblas_fortran PUBLIC $<BUILD_INTERFACE:${module_directory}>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/nnblas>)
target_link_libraries(nnblas_fortran PUBLIC nnblas)
