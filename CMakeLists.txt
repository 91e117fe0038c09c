cmake_minimum_required(VERSION 4.4)

file(STRINGS include/nnblas.h version_line REGEX "define NNB_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(nnblas VERSION ${version} LANGUAGES C
        DESCRIPTION "Multilayer perceptrons on CBLAS and LAPACKE")

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "libnnblas is written in C23, for GCC ${oldest_GNU} or Clang ${oldest_Clang}. "
          "${CMAKE_C_COMPILER} is version ${CMAKE_C_COMPILER_VERSION}; name another in CC.")
endif()

include(CheckLanguage)
include(GNUInstallDirs)

# Inside another project, only the library is built unless more is asked for.
if(PROJECT_IS_TOP_LEVEL)
  check_language(Fortran)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(fortran_found OFF)
if(CMAKE_Fortran_COMPILER)
  set(fortran_found ON)
endif()
option(NNBLAS_FORTRAN "Build the Fortran module" ${fortran_found})
option(NNBLAS_CLI "Build the nnblas command" ${PROJECT_IS_TOP_LEVEL})
option(NNBLAS_EXAMPLES "Build examples/ and bench/" ${PROJECT_IS_TOP_LEVEL})
option(NNBLAS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(NNBLAS_INSTALL "Add the install and package rules" ${PROJECT_IS_TOP_LEVEL})
option(NNBLAS_PYTHON "Build the Python package, as pip does" OFF)
option(NNBLAS_WERROR "Treat warnings as errors" OFF)
option(NNBLAS_ASSERTIONS "Check what the kernels rely on, as a Debug build does" OFF)
option(NNBLAS_AVX "On x86-64, build the AVX2 and AVX-512 kernels too" ON)
set(NNBLAS_BLAS openblas CACHE STRING "The library that holds CBLAS, by name or path")

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_XOPEN_SOURCE=700>)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-sign-conversion>"
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>"
  $<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-enum-float-conversion> # whole constants are enumerators
  $<$<COMPILE_LANGUAGE:C>:-Werror=switch> # so that a new activation cannot be overlooked
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Wall;-std=f2018>"
  $<$<BOOL:${NNBLAS_WERROR}>:-Werror>)

set(instruction_sets baseline)
if(NNBLAS_AVX AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_compile_definitions(NNBI_AVX)
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma -mprefer-vector-width=512)
endif()

include(cmake/Dependencies.cmake)
add_subdirectory(lib)
if(NNBLAS_FORTRAN)
  enable_language(Fortran)
  include(cmake/Fortran.cmake)
endif()
if(NNBLAS_CLI)
  add_subdirectory(cli)
endif()
if(NNBLAS_PYTHON)
  add_subdirectory(python)
endif()
if(NNBLAS_EXAMPLES OR NNBLAS_TESTS)
  find_package(MPI QUIET) # for each language that is enabled
  include(bench/harness.cmake)
endif()
if(NNBLAS_EXAMPLES)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(NNBLAS_INSTALL)
  include(cmake/Install.cmake)
endif()
if(NNBLAS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
