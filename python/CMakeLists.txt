# The compiled parts of the Python package, which holds its own copy of the library and the command.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)

add_custom_command(OUTPUT _header.c _records.py DEPENDS generate.py ../include/nnblas.h
                   COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py
                           ${PROJECT_SOURCE_DIR}/include/nnblas.h ${CMAKE_CURRENT_BINARY_DIR})
Python_add_library(_header MODULE USE_SABI 3.11 WITH_SOABI _header.c throttle.c)
Python_add_library(_buffers MODULE USE_SABI 3.11 WITH_SOABI buffers.c)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/_header.c PROPERTIES COMPILE_OPTIONS -w)
foreach(module _header _buffers)
  target_include_directories(${module} PRIVATE .)
  target_link_libraries(${module} PRIVATE nnblas)
endforeach()

# A wheel cannot hold the links that give a library its versioned names.
set_target_properties(nnblas PROPERTIES OUTPUT_NAME nnblas-python)
set_property(TARGET nnblas PROPERTY VERSION)
set_property(TARGET nnblas PROPERTY SOVERSION)
set_target_properties(nnblas nnblas_cli _header _buffers PROPERTIES INSTALL_RPATH "$ORIGIN"
                      INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(nnblas_static PROPERTIES EXCLUDE_FROM_ALL ON)
install(TARGETS nnblas nnblas_cli _header _buffers DESTINATION nnblas)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_records.py DESTINATION nnblas)
install(FILES nnblas_command.py DESTINATION .)
