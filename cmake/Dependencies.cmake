# The library's dependencies, found by name: FindBLAS could settle on the reference BLAS.

# Sets NNBLAS_<name>_LIBRARY and NNBLAS_<name>_INCLUDE, or stops and names the Debian package.
function(nnblas_require name library header package)
  if(IS_ABSOLUTE "${library}")
    set(NNBLAS_${name}_LIBRARY "${library}" CACHE FILEPATH "")
  endif()
  find_library(NNBLAS_${name}_LIBRARY "${library}")
  find_path(NNBLAS_${name}_INCLUDE ${header} PATH_SUFFIXES ${ARGN})
  if(NOT NNBLAS_${name}_LIBRARY OR NOT NNBLAS_${name}_INCLUDE)
    message(FATAL_ERROR "${library} or ${header} was not found (on Debian: ${package})")
  endif()
endfunction()

if(NOT NNBLAS_BLAS STREQUAL NNBLAS_BLAS_FOUND_FOR)
  foreach(stale NNBLAS_CBLAS_LIBRARY NNBLAS_CBLAS_INCLUDE NNBLAS_HAS_CBLAS NNBLAS_IS_OPENBLAS)
    if(DEFINED NNBLAS_BLAS_FOUND_FOR)
      unset(${stale} CACHE)
    endif()
  endforeach()
  set(NNBLAS_BLAS_FOUND_FOR "${NNBLAS_BLAS}" CACHE INTERNAL "")
endif()

nnblas_require(CBLAS "${NNBLAS_BLAS}" cblas.h libopenblas-dev
               ${NNBLAS_BLAS}-pthread ${NNBLAS_BLAS}-openmp ${NNBLAS_BLAS}-serial ${NNBLAS_BLAS})
nnblas_require(LAPACKE lapacke lapacke.h liblapacke-dev openblas)
nnblas_require(JANSSON jansson jansson.h libjansson-dev)
nnblas_require(LBFGS lbfgs lbfgs.h liblbfgs-dev)
nnblas_require(ZLIB z zlib.h zlib1g-dev)
find_package(OpenMP REQUIRED COMPONENTS C)

include(CheckSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_INCLUDES ${NNBLAS_CBLAS_INCLUDE})
set(CMAKE_REQUIRED_LIBRARIES ${NNBLAS_CBLAS_LIBRARY})
set(CMAKE_REQUIRED_DEFINITIONS -D_XOPEN_SOURCE=700)
check_symbol_exists(cblas_sgemm cblas.h NNBLAS_HAS_CBLAS)
check_symbol_exists(openblas_get_parallel cblas.h NNBLAS_IS_OPENBLAS)
cmake_pop_check_state()
if(NOT NNBLAS_HAS_CBLAS)
  message(FATAL_ERROR "${NNBLAS_CBLAS_LIBRARY} has no CBLAS interface")
endif()

set(nnblas_dependencies ${NNBLAS_LAPACKE_LIBRARY} ${NNBLAS_CBLAS_LIBRARY} ${NNBLAS_JANSSON_LIBRARY}
    ${NNBLAS_LBFGS_LIBRARY} ${NNBLAS_ZLIB_LIBRARY} ${OpenMP_C_LIBRARIES} m)
set(nnblas_dependency_includes ${NNBLAS_CBLAS_INCLUDE} ${NNBLAS_LAPACKE_INCLUDE}
    ${NNBLAS_JANSSON_INCLUDE} ${NNBLAS_LBFGS_INCLUDE} ${NNBLAS_ZLIB_INCLUDE})
