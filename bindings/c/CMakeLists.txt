add_library(berth_c SHARED berth.cpp)
add_library(berth::c ALIAS berth_c)
berth_configure(berth_c)
berth_prepare_for_shared_library(berth_c)
berth_link_binding(berth_c exports.map)
# The SONAME's number never changes, because releases only add to the ABI.
set_target_properties(berth_c PROPERTIES OUTPUT_NAME berth-c EXPORT_NAME c
    SOVERSION 1 VERSION 1.${PROJECT_VERSION} INTERFACE_COMPILE_FEATURES ""
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
target_include_directories(berth_c INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_definitions(berth_c PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
if(WIN32)
    target_compile_options(berth_c PRIVATE "-DBERTH_API=__declspec(dllexport)")
else()
    target_compile_options(berth_c PRIVATE "-DBERTH_API=__attribute__((visibility(\"default\")))")
endif()
if(NOT BERTH_INSTALL)
    set_target_properties(berth_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
