add_library(nnblas_harness STATIC ${CMAKE_CURRENT_LIST_DIR}/harness.c ${CMAKE_CURRENT_LIST_DIR}/tables.c
            ${CMAKE_CURRENT_LIST_DIR}/histories.c)
target_include_directories(nnblas_harness PUBLIC ${CMAKE_CURRENT_LIST_DIR})
target_link_libraries(nnblas_harness PUBLIC nnblas m)
