# The unit tests link the same targets with the same library, so CI notices if they stop building.
add_executable(berth_fuzz main.cpp)
berth_configure(berth_fuzz)
target_link_libraries(berth_fuzz PRIVATE berth_internal)
target_compile_options(berth PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(berth_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(berth_fuzz PRIVATE -fsanitize=fuzzer)
