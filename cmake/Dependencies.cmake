# The library's dependencies, found by name: FindBLAS could settle on the reference BLAS.

# Sets NNBLAS_<name>_LIBRARY and NNBLAS_<name>_INCLUDE, or stops and names the Debian package.
# The header is looked for in the library's own prefix first.
function(nnblas_require name library header package)
  if(IS_ABSOLUTE "${library}")
    set(NNBLAS_${name}_LIBRARY "${library}" CACHE FILEPATH "")
  endif()
  find_library(NNBLAS_${name}_LIBRARY "${library}")
  get_filename_component(folder "${NNBLAS_${name}_LIBRARY}" DIRECTORY)
  find_path(NNBLAS_${name}_INCLUDE ${header} HINTS "${folder}/../include" PATH_SUFFIXES ${ARGN})
  if(NOT NNBLAS_${name}_LIBRARY OR NOT NNBLAS_${name}_INCLUDE)
    message(FATAL_ERROR "${library} or ${header} was not found (on Debian: ${package})")
  endif()
endfunction()

# Sets `result` to whether a C program builds. Nothing is cached, since the libraries may change.
# If `output` is not empty, the program is run where it can be, and `output` gets what it printed.
function(nnblas_probe result output source)
  set(folder ${PROJECT_BINARY_DIR}/CMakeFiles/nnblas-probe)
  file(WRITE ${folder}/probe.c "${source}")
  set(CMAKE_TRY_COMPILE_TARGET_TYPE EXECUTABLE)
  set(arguments ${folder} ${folder}/probe.c COMPILE_DEFINITIONS -D_XOPEN_SOURCE=700
      LINK_LIBRARIES ${ARGN} m)
  if(output AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
    try_run(nnblas_ran nnblas_built ${arguments} RUN_OUTPUT_VARIABLE printed)
    set(${output} "${printed}" PARENT_SCOPE)
  else()
    try_compile(nnblas_built ${arguments})
  endif()
  set(${result} ${nnblas_built} PARENT_SCOPE)
  unset(nnblas_built CACHE)
  unset(nnblas_ran CACHE)
endfunction()

function(nnblas_holds result library function)
  nnblas_probe(links "" "char ${function}(void); int main(void) { return ${function}(); }" ${library})
  set(${result} ${links} PARENT_SCOPE)
endfunction()

function(nnblas_refuse_ilp64 file)
  message(FATAL_ERROR "${file} has 64-bit integers (ILP64). libnnblas needs the usual build, with "
          "32-bit integers (LP64).")
endfunction()

# `is_wide` is a constant expression that holds if the header declares 64-bit integers.
function(nnblas_check_header header is_wide)
  nnblas_probe(wide "" "#include <stdint.h>\n#include \"${header}\"
    _Static_assert(${is_wide}, \"\"); int main(void) { return 0; }")
  if(wide)
    nnblas_refuse_ilp64(${header})
  endif()
endfunction()

# The header may belong to another build, so the library itself is asked: `source` prints the width
# of its integers. The usual names of such builds count too, since it cannot always run.
function(nnblas_check_width library source)
  nnblas_probe(built printed "${source}" ${library})
  if(NOT built AND ARGN) # an archive needs the libraries below it
    nnblas_probe(built printed "${source}" ${library} ${ARGN})
  endif()
  get_filename_component(name ${library} NAME)
  if(printed MATCHES "64-bit integers" OR name MATCHES "(blas|blis|lapacke|ilp)64")
    nnblas_refuse_ilp64(${library})
  endif()
endfunction()

function(nnblas_check_openblas library)
  nnblas_probe(is_openblas config [[
    #include <stdio.h>
    char *openblas_get_config(void);
    int main(void) { return printf("config: %s", openblas_get_config()) < 0; }]] ${library})
  if(NOT is_openblas)
    return()
  elseif(NOT config MATCHES "config: ") # it cannot run here, but the file holds the same text
    file(STRINGS ${library} config REGEX "^OpenBLAS [0-9]+\\.[0-9]" LIMIT_COUNT 1)
  endif()
  if(config MATCHES "USE64BITINT")
    nnblas_refuse_ilp64(${library})
  endif()
  string(REGEX MATCH "OpenBLAS ([0-9.]*[0-9])" found "${config}")
  if(config AND (NOT found OR CMAKE_MATCH_1 VERSION_LESS 0.3.18))
    if(NOT found)
      set(found "an OpenBLAS too old to state its version")
    endif()
    message(FATAL_ERROR "${library} is ${found}. libnnblas needs 0.3.18 or later.")
  endif()
endfunction()

if(NOT NNBLAS_BLAS STREQUAL NNBLAS_BLAS_FOUND_FOR)
  foreach(stale NNBLAS_CBLAS_LIBRARY NNBLAS_CBLAS_INCLUDE NNBLAS_LAPACKE_INCLUDE NNBLAS_HAS_CBLAS
                NNBLAS_IS_OPENBLAS)
    if(DEFINED NNBLAS_BLAS_FOUND_FOR)
      unset(${stale} CACHE)
    endif()
  endforeach()
  set(NNBLAS_BLAS_FOUND_FOR "${NNBLAS_BLAS}" CACHE INTERNAL "")
endif()

get_filename_component(blas_name "${NNBLAS_BLAS}" NAME)
if(blas_name MATCHES "^(lib)?mkl_")
  set(NNBLAS_IS_MKL ON)
  set(cblas_header mkl_cblas.h)
  set(lapacke_header mkl_lapacke.h)
  nnblas_require(CBLAS "${NNBLAS_BLAS}" ${cblas_header} libmkl-dev mkl)
else()
  set(NNBLAS_IS_MKL OFF)
  set(cblas_header cblas.h)
  set(lapacke_header lapacke.h)
  nnblas_require(CBLAS "${NNBLAS_BLAS}" ${cblas_header} libopenblas-dev
                 ${NNBLAS_BLAS}-pthread ${NNBLAS_BLAS}-openmp ${NNBLAS_BLAS}-serial ${NNBLAS_BLAS})
endif()
nnblas_holds(blas_holds_lapacke ${NNBLAS_CBLAS_LIBRARY} LAPACKE_dpotrf_work)
if(blas_holds_lapacke) # a second LAPACKE would bring a second BLAS with it
  set(NNBLAS_LAPACKE_LIBRARY ${NNBLAS_CBLAS_LIBRARY})
endif()
nnblas_require(LAPACKE lapacke ${lapacke_header} liblapacke-dev openblas mkl)
nnblas_require(JANSSON jansson jansson.h libjansson-dev)
nnblas_require(LBFGS lbfgs lbfgs.h liblbfgs-dev)
nnblas_require(ZLIB z zlib.h zlib1g-dev)
find_package(OpenMP REQUIRED COMPONENTS C)

# The count is 1 in its low half, and negative as a whole. These processors' calling conventions
# let a function that takes an int ignore the high half.
nnblas_check_width(${NNBLAS_CBLAS_LIBRARY} [[
  #include <stdint.h>
  #include <stdio.h>
  double cblas_dasum(int64_t n, const double *x, int64_t step);
  int main(void) {
  #if defined __x86_64__ || defined __aarch64__
      printf("%d-bit integers", cblas_dasum(INT64_MIN / 2 + 1, &(double){1}, 1) > 0 ? 32 : 64);
  #endif
  }]])
nnblas_check_openblas(${NNBLAS_CBLAS_LIBRARY})
# The second int is overwritten if the version is 64 bits wide.
nnblas_check_width(${NNBLAS_LAPACKE_LIBRARY} [[
  #include <stdio.h>
  void LAPACKE_ilaver(int *major, int *minor, int *patch);
  int main(void) {
      _Alignas(8) int major[2] = {-1, -1}, minor[2], patch[2];
      LAPACKE_ilaver(major, minor, patch);
      printf("%d-bit integers", major[1] == -1 ? 32 : 64);
  }]] ${NNBLAS_CBLAS_LIBRARY})
nnblas_check_header(${NNBLAS_CBLAS_INCLUDE}/${cblas_header}
  "_Generic(&cblas_dasum, double (*)(int32_t, const double *, int32_t): 0, default: sizeof(void *) == 8)")
nnblas_check_header(${NNBLAS_LAPACKE_INCLUDE}/${lapacke_header} "sizeof(lapack_int) == 8")

include(CheckSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_INCLUDES ${NNBLAS_CBLAS_INCLUDE})
set(CMAKE_REQUIRED_LIBRARIES ${NNBLAS_CBLAS_LIBRARY})
set(CMAKE_REQUIRED_DEFINITIONS -D_XOPEN_SOURCE=700)
check_symbol_exists(cblas_sgemm ${cblas_header} NNBLAS_HAS_CBLAS)
check_symbol_exists(openblas_get_parallel ${cblas_header} NNBLAS_IS_OPENBLAS)
cmake_pop_check_state()
if(NOT NNBLAS_HAS_CBLAS)
  message(FATAL_ERROR "${NNBLAS_CBLAS_LIBRARY} has no CBLAS interface")
endif()

set(nnblas_dependencies ${NNBLAS_LAPACKE_LIBRARY} ${NNBLAS_CBLAS_LIBRARY} ${NNBLAS_JANSSON_LIBRARY}
    ${NNBLAS_LBFGS_LIBRARY} ${NNBLAS_ZLIB_LIBRARY} ${OpenMP_C_LIBRARIES} m)
if(blas_holds_lapacke)
  list(POP_FRONT nnblas_dependencies)
endif()
set(nnblas_dependency_includes ${NNBLAS_CBLAS_INCLUDE} ${NNBLAS_LAPACKE_INCLUDE}
    ${NNBLAS_JANSSON_INCLUDE} ${NNBLAS_LBFGS_INCLUDE} ${NNBLAS_ZLIB_INCLUDE})
