file(GLOB sources CONFIGURE_DEPENDS *.cpp describe/*.cpp posix/*.cpp windows/*.cpp)
berth_drop_other_platforms(sources app)

add_executable(berth_command ${sources})
add_executable(berth::command ALIAS berth_command)
berth_configure(berth_command)
berth_use_platform(berth_command)
set_target_properties(berth_command PROPERTIES OUTPUT_NAME berth EXPORT_NAME command)
target_include_directories(berth_command PRIVATE .)
target_link_libraries(berth_command PRIVATE berth_internal berth_headers_cli11)
include(serve/Serve.cmake)
berth_compile_by_folder(berth_command)
# Loading a shared libstdc++ would take a third of a warm `berth list`.
berth_link_standard_library_in(berth_command)
