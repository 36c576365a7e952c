find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
set(BERTH_TOOLS_DIR "" CACHE PATH "Where ./dev installed vendors' headers and real servers")

add_subdirectory(stand_ins)
add_subdirectory(conformance)
add_subdirectory(compat)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(berth_unit_tests ${unit_sources})
berth_configure(berth_unit_tests)
target_link_libraries(berth_unit_tests PRIVATE
    berth_internal berth::c GTest::gmock GTest::gtest_main rapidcheck)
target_compile_definitions(berth_unit_tests PRIVATE BERTH_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(BERTH_NVIDIA_HEADERS)
    target_include_directories(berth_unit_tests SYSTEM PRIVATE ${BERTH_NVIDIA_HEADERS})
endif()
# Optimising the tests would double the time they take to compile.
target_compile_options(berth_unit_tests PRIVATE -O0)
berth_compile_by_folder(berth_unit_tests)

foreach(name IN ITEMS host leases)
    add_executable(berth_test_${name} programs/${name}.cpp)
    berth_configure(berth_test_${name})
    target_compile_options(berth_test_${name} PRIVATE -O0)
    target_link_libraries(berth_test_${name} PRIVATE berth Threads::Threads)
endforeach()

# These only have to compile.
add_library(berth_hostile_macros OBJECT programs/hostile_macros.cpp)
berth_configure(berth_hostile_macros)
set_target_properties(berth_hostile_macros PROPERTIES CXX_EXTENSIONS ON)
target_link_libraries(berth_hostile_macros PRIVATE berth)

# The tests of the packages build these. Here they are for the linters.
add_library(berth_consumer OBJECT EXCLUDE_FROM_ALL
            programs/consumer/main.cpp programs/consumer/unrelated.cpp)
berth_configure(berth_consumer)
target_link_libraries(berth_consumer PRIVATE berth)

function(berth_check_abi name folder)
    if(folder)
        add_library(berth_abi_${name} OBJECT abi/${name}.cpp)
        berth_configure(berth_abi_${name})
        target_include_directories(berth_abi_${name} SYSTEM PRIVATE ${folder})
        target_link_libraries(berth_abi_${name} PRIVATE berth_internal)
    endif()
endfunction()

find_path(BERTH_ONNX_HEADERS onnxruntime_c_api.h
          HINTS "${BERTH_TOOLS_DIR}/onnx-library/include/onnxruntime/core/session")
find_path(BERTH_SQLITE_HEADERS sqlite3.h)
berth_check_abi(sqlite "${BERTH_SQLITE_HEADERS}")
berth_check_abi(nvidia "${BERTH_NVIDIA_HEADERS}")
berth_check_abi(onnxruntime "${BERTH_ONNX_HEADERS}")
foreach(name IN ITEMS hip level_zero opencl vulkan)
    berth_check_abi(${name} "${BERTH_${name}_HEADERS}")
endforeach()
berth_check_abi(cuda_compute "${BERTH_NVIDIA_HEADERS}")
berth_check_abi(hip_compute "${BERTH_hip_HEADERS}")
berth_check_abi(opencl_compute "${BERTH_opencl_HEADERS}")

# pytest runs all the suites, the unit tests included. `./dev test` calls it directly.
find_program(BERTH_PYTEST NAMES pytest-3 pytest REQUIRED)
set(marks "not servers and not packages")
if(BERTH_SANITIZERS STREQUAL thread)
    set(marks threads)
endif()
add_test(NAME quick_suite WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/hide_gpus.sh" "${BERTH_PYTEST}" -m "${marks}"
                 "--build=${PROJECT_BINARY_DIR}" --numprocesses=auto)
set_tests_properties(quick_suite PROPERTIES ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
