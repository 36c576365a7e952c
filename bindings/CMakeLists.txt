# This is built only if a binding needs it.
add_library(berth_calls STATIC EXCLUDE_FROM_ALL common/calls.cpp)
berth_configure(berth_calls)
berth_prepare_for_shared_library(berth_calls)
target_include_directories(berth_calls PUBLIC common)
target_link_libraries(berth_calls PUBLIC berth_internal)

# The host program may use any C++ standard library or none, so a binding links its own copy and
# hides it. A binding is never unloaded, because a thread that hangs in a driver may outlive its
# call. On Windows and macOS, os::own_module() prevents the unloading.
function(berth_link_binding target exports)
    target_link_libraries(${target} PRIVATE berth_calls)
    add_dependencies(${target} berth_command)
    berth_link_standard_library_in(${target})
    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
        set(exports "${CMAKE_CURRENT_SOURCE_DIR}/${exports}")
        target_link_options(${target} PRIVATE
            "LINKER:--version-script=${exports}" LINKER:-z,nodelete)
        set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${exports}")
    endif()
endfunction()

add_subdirectory(c)
if(BERTH_BUILD_PYTHON)
    add_subdirectory(python)
endif()
