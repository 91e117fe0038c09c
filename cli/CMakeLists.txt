nnblas_require(CSV csv csv.h libcsv-dev)
find_package(Iconv REQUIRED)

file(GLOB table_sources CONFIGURE_DEPENDS table/*.c)
add_library(nnblas_table STATIC ${table_sources} characters.c fail.c memory.c text.c)
target_include_directories(nnblas_table PUBLIC .)
target_include_directories(nnblas_table SYSTEM PUBLIC ${NNBLAS_CSV_INCLUDE})
target_link_libraries(nnblas_table PUBLIC nnblas ${NNBLAS_CSV_LIBRARY} Iconv::Iconv m)

add_executable(nnblas_cli main.c arguments.c choices.c help.c labels.c model_commands.c plot.c
               predict.c progress.c quality.c quit.c train.c)
set_target_properties(nnblas_cli PROPERTIES OUTPUT_NAME nnblas)
target_include_directories(nnblas_cli SYSTEM PRIVATE ${NNBLAS_JANSSON_INCLUDE})
target_link_libraries(nnblas_cli PRIVATE nnblas_table ${NNBLAS_JANSSON_LIBRARY})
