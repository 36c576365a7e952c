# Writes the JSON Schemas and the Python types from the library's tables. It is not installed.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(berth_generate ${sources})
berth_configure(berth_generate)
target_compile_options(berth_generate PRIVATE -O0)
target_link_libraries(berth_generate PRIVATE berth_internal)
berth_compile_by_folder(berth_generate)
