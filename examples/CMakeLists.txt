function(berth_example name source)
    add_executable(example_${name} ${source})
    berth_configure(example_${name})
    target_link_libraries(example_${name} PRIVATE berth::berth)
    add_dependencies(example_${name} berth_command)
endfunction()

# The README's C++ example is extracted from the README and compiled.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md")
file(READ "${PROJECT_SOURCE_DIR}/README.md" readme)
string(REGEX MATCH "```cpp\n([^`]*)```" found "${readme}")
file(CONFIGURE OUTPUT readme.cpp CONTENT "@CMAKE_MATCH_1@" @ONLY)
berth_example(readme "${CMAKE_CURRENT_BINARY_DIR}/readme.cpp")

berth_example(explain explain.cpp)
berth_example(saxpy saxpy.cpp)

add_executable(example_reserve reserve.c)
berth_configure_c(example_reserve)
