file(GLOB plain_sources CONFIGURE_DEPENDS */*.c)
file(GLOB isa_sources CONFIGURE_DEPENDS simd/*_isa.c)
list(REMOVE_ITEM plain_sources ${isa_sources})

# The library's results and speed must not depend on a parent project's flags: fast-math would
# lose its NaN checks, and without optimisation the vector code is no better than a loop.
function(nnblas_objects target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PRIVATE . ../include)
  target_compile_options(${target} PRIVATE -fvisibility=hidden -fno-fast-math -fno-math-errno
                         $<$<CONFIG:>:-O3>)
  if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    # GCC would clear a struct with `rep stos`, which takes a third as long as a small prediction.
    target_compile_options(${target} PRIVATE -mstringop-strategy=libcall)
  endif()
  target_compile_definitions(${target} PRIVATE
    $<$<OR:$<CONFIG:Debug>,$<BOOL:${NNBLAS_ASSERTIONS}>>:NNBI_ASSERTIONS>)
  set(objects ${objects} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

nnblas_objects(nnblas_plain ${plain_sources})
target_include_directories(nnblas_plain SYSTEM PRIVATE ${nnblas_dependency_includes})
target_compile_definitions(nnblas_plain PRIVATE $<$<BOOL:${NNBLAS_IS_OPENBLAS}>:NNBI_OPENBLAS>
                           $<$<BOOL:${NNBLAS_IS_MKL}>:NNBI_MKL>)
target_compile_options(nnblas_plain PRIVATE -ffp-contract=off)
target_link_libraries(nnblas_plain PRIVATE OpenMP::OpenMP_C)

set_source_files_properties(simd/load_isa.c simd/store_isa.c PROPERTIES COMPILE_OPTIONS
                            -ffp-contract=off)
set_source_files_properties(simd/activation_isa.c simd/transform_isa.c simd/update_isa.c PROPERTIES
                            COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
foreach(isa ${instruction_sets})
  foreach(bits 32 64)
    set(variant nnblas_f${bits}_${isa})
    nnblas_objects(${variant} ${isa_sources})
    target_compile_definitions(${variant} PRIVATE NNBI_BITS=${bits} NNBI_ISA=${isa})
    target_compile_options(${variant} PRIVATE ${${isa}_flags} -ffp-contract=fast)
  endforeach()
endforeach()

add_library(nnblas SHARED ${objects})
set_target_properties(nnblas PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# The archive holds one object, whose internal names are local, as the shared library's are.
if(CMAKE_OBJCOPY AND NOT APPLE)
  set(merged ${CMAKE_CURRENT_BINARY_DIR}/nnblas.o)
  add_custom_command(OUTPUT ${merged} DEPENDS ${objects} COMMAND_EXPAND_LISTS
    COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged})
  add_library(nnblas_static STATIC ${merged})
  add_dependencies(nnblas_static nnblas)
else()
  add_library(nnblas_static STATIC ${objects})
endif()
set_target_properties(nnblas_static PROPERTIES OUTPUT_NAME nnblas LINKER_LANGUAGE C)

foreach(library nnblas nnblas_static)
  add_library(nnblas::${library} ALIAS ${library})
  target_link_libraries(${library} PRIVATE ${nnblas_dependencies})
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
