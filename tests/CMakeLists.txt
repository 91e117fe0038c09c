nnblas_require(CMOCKA cmocka cmocka.h libcmocka-dev)
find_package(Python3 3.11 QUIET)

add_library(test_support STATIC support.c reference.c files.c laws.c)
target_include_directories(test_support SYSTEM PUBLIC ${NNBLAS_CMOCKA_INCLUDE})
target_link_libraries(test_support PUBLIC nnblas_harness ${NNBLAS_CMOCKA_LIBRARY})
string(FIND "${CMAKE_C_FLAGS}" "-fsanitize" sanitize_at)
string(COMPARE NOTEQUAL ${sanitize_at} -1 sanitized)
target_compile_definitions(test_support PUBLIC SANITIZED=${sanitized}
                           FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

function(test_program name source)
  add_executable(${name} ${ARGN} ${source})
  target_link_libraries(${name} PRIVATE test_support)
endfunction()

# The label "library" marks the tests that other compilers, BLAS builds and processors repeat.
foreach(name activations forward gradient textbook scaling bad_input training soap solvers defaults learn planner families honesty goal transforms error_bars derivatives equations model_file
             import guest allocation sequences threads)
  test_program(test_${name} test_${name}.c)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS library)
endforeach()
set_tests_properties(allocation gradient textbook defaults learn families honesty PROPERTIES COST 10) # these start first
target_link_libraries(test_guest PRIVATE OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
# The static library comes first, so that its calls are the ones that are wrapped.
set_property(TARGET test_allocation PROPERTY LINK_LIBRARIES
             "$<LINK_LIBRARY:WHOLE_ARCHIVE,nnblas_static>" test_support ${NNBLAS_JANSSON_LIBRARY})
target_link_options(test_allocation PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=free,--wrap=madvise)
set_property(TARGET test_threads PROPERTY LINK_LIBRARIES
             "$<LINK_LIBRARY:WHOLE_ARCHIVE,nnblas_static>" test_support OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
target_link_options(test_threads PRIVATE
                    LINKER:--wrap=cblas_dgemm,--wrap=openblas_get_config,--wrap=openblas_get_parallel)

add_executable(load-after-fork load_after_fork.c)
target_include_directories(load-after-fork PRIVATE ../include)
target_link_libraries(load-after-fork PRIVATE OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
add_test(NAME load_after_fork COMMAND load-after-fork $<TARGET_FILE:nnblas>)

# A decimal-comma locale of the tests' own, so that the system needs none.
find_program(LOCALEDEF localedef)
if(LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE)
  add_custom_command(OUTPUT de_DE.UTF-8/LC_NUMERIC
                     COMMAND ${LOCALEDEF} -i de_DE -f UTF-8 ${CMAKE_CURRENT_BINARY_DIR}/de_DE.UTF-8)
  target_sources(test_guest PRIVATE de_DE.UTF-8/LC_NUMERIC)
  set_tests_properties(guest PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()

test_program(huge-array huge_array.c)
test_program(make-fixtures fixtures/make.c)

if(MPI_C_FOUND AND NOT sanitized)
  test_program(test_mpi test_mpi.c)
  target_link_libraries(test_mpi PRIVATE MPI::MPI_C)
  foreach(ranks 2 3)
    add_test(NAME mpi_${ranks} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_mpi>)
    # Open MPI: shared memory and loopback only, more ranks than cores, and root in a container.
    set_tests_properties(mpi_${ranks} PROPERTIES TIMEOUT 300 PROCESSORS ${ranks} ENVIRONMENT
      "OMP_NUM_THREADS=1;OMPI_MCA_btl=self,vader;OMPI_MCA_pml=ob1;OMPI_MCA_oob_tcp_if_include=lo;OMPI_MCA_rmaps_base_oversubscribe=1;OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1")
  endforeach()
endif()

if(NNBLAS_FORTRAN)
  add_executable(test_fortran_calls test_fortran_calls.f90)
  target_link_libraries(test_fortran_calls PRIVATE nnblas::fortran)
  add_test(NAME fortran_calls COMMAND test_fortran_calls)
  if(MPI_Fortran_HAVE_F90_MODULE AND TARGET test_mpi)
    add_executable(test_fortran_mpi test_fortran_mpi.f90 ../include/nnblas_mpi.f90)
    target_link_libraries(test_fortran_mpi PRIVATE nnblas::fortran MPI::MPI_Fortran)
    add_test(NAME fortran_mpi COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_fortran_mpi>)
    get_test_property(mpi_2 ENVIRONMENT mpi_environment)
    set_tests_properties(fortran_mpi PROPERTIES ENVIRONMENT "${mpi_environment}")
  endif()
  add_executable(test_fortran test_fortran.f90)
  target_link_libraries(test_fortran PRIVATE nnblas::fortran)
  add_test(NAME fortran COMMAND test_fortran)
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    add_test(NAME fortran_in_step COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fortran_in_step.sh
             ${PROJECT_SOURCE_DIR} ${module_directory} ${CMAKE_C_COMPILER} ${CMAKE_Fortran_COMPILER})
  endif()
  if(Python3_FOUND AND NOT sanitized)
    add_test(NAME fortran_forms COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fortran_forms.py
             ${PROJECT_SOURCE_DIR}/include/nnblas.f90 $<TARGET_FILE_DIR:nnblas> ${CMAKE_Fortran_COMPILER}
             -O2 -fdefault-integer-8 $<$<STREQUAL:${CMAKE_Fortran_COMPILER_ID},GNU>:-ffree-line-length-none>)
    set_tests_properties(fortran_forms PROPERTIES COST 10)
  endif()
endif()

if(Python3_FOUND AND NNBLAS_CLI)
  set(gfortran "$<$<STREQUAL:${CMAKE_Fortran_COMPILER_ID},GNU>:${CMAKE_Fortran_COMPILER}>")
  find_program(NNBLAS_CXX c++)
  foreach(name command tables import export)
    add_test(NAME cli_${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
    set_tests_properties(cli_${name} PROPERTIES ENVIRONMENT
      "NNBLAS=$<TARGET_FILE:nnblas_cli>;CC=${CMAKE_C_COMPILER};CXX=$<$<BOOL:${NNBLAS_CXX}>:${NNBLAS_CXX}>;FC=${gfortran}")
  endforeach()
  add_test(NAME new_activation COMMAND Python3::Interpreter -B
           ${CMAKE_CURRENT_SOURCE_DIR}/test_new_activation.py ${CMAKE_BINARY_DIR})
  add_library(failing_malloc MODULE failing_malloc.c)
  include(CheckFunctionExists)
  check_function_exists(__libc_malloc NNBLAS_HAS_GLIBC)
  set_target_properties(failing_malloc PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${NNBLAS_HAS_GLIBC}>>)
  if(NNBLAS_HAS_GLIBC AND NOT sanitized)
    add_test(NAME cli_starvation COMMAND Python3::Interpreter -B
             ${CMAKE_CURRENT_SOURCE_DIR}/test_starvation.py $<TARGET_FILE:failing_malloc> 23)
    set_tests_properties(cli_starvation PROPERTIES ENVIRONMENT NNBLAS=$<TARGET_FILE:nnblas_cli>)
  endif()
endif()
if(Python3_FOUND AND NOT sanitized)
  add_test(NAME docs COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py
           ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CMAKE_C_COMPILER}
           $<$<BOOL:${NNBLAS_FORTRAN}>:${CMAKE_Fortran_COMPILER}>)
endif()
if(Python3_FOUND AND NOT sanitized AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME configure COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/test_configure.py)
  set_tests_properties(configure PROPERTIES ENVIRONMENT
    "CMAKE=${CMAKE_COMMAND};CC=${CMAKE_C_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};CACHE=${CMAKE_BINARY_DIR}/CMakeCache.txt")
endif()
if(NNBLAS_EXAMPLES)
  add_test(NAME example_gates COMMAND gates)
  set_tests_properties(example_gates PROPERTIES PASS_REGULAR_EXPRESSION "1  1   1   0    1")
  if(Python3_FOUND)
    foreach(example active_learning curve_fit poisson copper rate_constant vibrations reaction_diffusion)
      add_test(NAME example_${example} COMMAND Python3::Interpreter
               ${CMAKE_CURRENT_SOURCE_DIR}/test_examples.py ${example} $<TARGET_FILE:${example}>)
      set_tests_properties(example_${example} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1)
    endforeach()
  endif()
  add_test(NAME loops_agree_with_gemm COMMAND nnblas-bench --widths 5,7,3 --batch 9 --classify)
endif()

option(NNBLAS_FUZZ "Build the libFuzzer targets (clang)" OFF)
if(NNBLAS_FUZZ)
  foreach(parser model onnx table)
    add_executable(fuzz_${parser} fuzz/fuzz_${parser}.c)
    target_link_libraries(fuzz_${parser} PRIVATE nnblas_command)
    target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
