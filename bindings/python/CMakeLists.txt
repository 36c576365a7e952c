# The package is assembled in python/ under the build folder, and can be imported from there.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
file(GLOB from_pypi "${BERTH_TOOLS_DIR}/nanobind/lib/python*/site-packages/nanobind/cmake")
find_package(nanobind CONFIG REQUIRED HINTS ${from_pypi})

set(package "${PROJECT_BINARY_DIR}/python/berth")
nanobind_add_module(berth_python STABLE_ABI NB_SUPPRESS_WARNINGS module.cpp call.cpp from_json.cpp)
berth_configure(berth_python)
berth_link_binding(berth_python exports.map)
berth_compile_by_folder(berth_python)
target_link_libraries(berth_python PRIVATE berth_headers_rapidjson)
set_target_properties(berth_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY "${package}")

# A wheel holds the command beside the module, and puts only this small launcher on the PATH.
add_executable(berth_launcher launcher.cpp)
berth_configure(berth_launcher)
berth_link_standard_library_in(berth_launcher)
target_compile_definitions(berth_launcher PRIVATE BERTH_VERSION="${PROJECT_VERSION}")
set_target_properties(berth_launcher PROPERTIES OUTPUT_NAME berth
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/python/launcher")
add_dependencies(berth_python berth_launcher)

if(SKBUILD)
    install(TARGETS berth_launcher DESTINATION "${SKBUILD_SCRIPTS_DIR}")
    install(TARGETS berth_command berth_python DESTINATION berth)
    berth_install_licences("${SKBUILD_METADATA_DIR}/licenses")
    return()
endif()
file(GLOB files CONFIGURE_DEPENDS berth/*.py berth/*.pyi berth/py.typed)
file(MAKE_DIRECTORY "${package}")
foreach(file IN LISTS files ITEMS "${PROJECT_BINARY_DIR}/bin/berth")
    cmake_path(GET file FILENAME name)
    file(CREATE_LINK "${file}" "${package}/${name}" SYMBOLIC)
endforeach()
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(sys.executable, end='')"
                OUTPUT_VARIABLE interpreter COMMAND_ERROR_IS_FATAL ANY)
file(WRITE "${PROJECT_BINARY_DIR}/python/interpreter.txt" "${interpreter}")
