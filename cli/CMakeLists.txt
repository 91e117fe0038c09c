nnblas_require(CSV csv csv.h libcsv-dev)
nnblas_require(UNISTRING unistring uninorm.h libunistring-dev)
nnblas_require(PROTOBUF protobuf-c protobuf-c/protobuf-c.h libprotobuf-c-dev)
find_package(Iconv REQUIRED)
find_program(NNBLAS_PROTOC_C protoc-c)
if(NOT NNBLAS_PROTOC_C)
  message(FATAL_ERROR "protoc-c was not found (on Debian: protobuf-c-compiler)")
endif()

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(OUTPUT ${generated}/onnx.pb-c.c ${generated}/onnx.pb-c.h DEPENDS onnx/onnx.proto
                   COMMAND ${NNBLAS_PROTOC_C} --c_out=${generated} onnx.proto
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/onnx)
add_library(nnblas_onnx_messages OBJECT ${generated}/onnx.pb-c.c)
target_include_directories(nnblas_onnx_messages SYSTEM PUBLIC ${generated} ${NNBLAS_PROTOBUF_INCLUDE})
target_compile_options(nnblas_onnx_messages PRIVATE -w)

# All but the start and the end of the process, which the fuzzers replace.
file(GLOB sources CONFIGURE_DEPENDS *.c dataset/*.c export/*.c onnx/*.c plot/*.c quality/*.c table/*.c)
list(FILTER sources EXCLUDE REGEX "/(main|quit)\\.c$")
add_library(nnblas_command STATIC ${sources} ../lib/shared/replace.c)
target_include_directories(nnblas_command PUBLIC . ../lib)
target_include_directories(nnblas_command SYSTEM PUBLIC ${NNBLAS_CSV_INCLUDE} ${NNBLAS_JANSSON_INCLUDE}
                           ${NNBLAS_UNISTRING_INCLUDE} ${NNBLAS_ZLIB_INCLUDE})
target_link_libraries(nnblas_command PUBLIC nnblas nnblas_onnx_messages ${NNBLAS_CSV_LIBRARY}
                      ${NNBLAS_JANSSON_LIBRARY} ${NNBLAS_PROTOBUF_LIBRARY} ${NNBLAS_UNISTRING_LIBRARY}
                      ${NNBLAS_ZLIB_LIBRARY} Iconv::Iconv ${CMAKE_DL_LIBS} m)

add_executable(nnblas_cli main.c quit.c)
set_target_properties(nnblas_cli PROPERTIES OUTPUT_NAME nnblas)
target_link_libraries(nnblas_cli PRIVATE nnblas_command)
