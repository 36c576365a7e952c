# Flags for berth's own targets. None reaches a project that embeds berth.
function(berth_configure target)
    target_compile_features(${target} PUBLIC cxx_std_20)
    set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion
        "$<$<NOT:$<CONFIG:Debug>>:-ffunction-sections;-fdata-sections>"
        $<$<BOOL:${BERTH_WARNINGS_AS_ERRORS}>:-Werror>
        # GCC 12 raises these wrongly inside std::optional and std::string.
        "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>"
        # Unlike GCC, Clang counts the first as part of -Wconversion. It raises the second inside
        # GCC 12's std::stable_sort.
        "$<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-sign-conversion;-Wno-deprecated-declarations>")
    if(BERTH_SANITIZERS)
        set(ignorelist "${PROJECT_SOURCE_DIR}/cmake/sanitizer-ignorelist.txt")
        target_compile_options(${target} PRIVATE
            -fsanitize=${BERTH_SANITIZERS} -fno-sanitize-recover=all
            # These three double the build time, so only the fuzzers keep them. ASan still catches
            # a null pointer.
            "$<$<NOT:$<BOOL:${BERTH_BUILD_FUZZER}>>:-fno-sanitize=null,alignment,vptr>"
            "$<$<CXX_COMPILER_ID:Clang>:-fsanitize-ignorelist=${ignorelist}>")
        target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
        if(BERTH_SANITIZERS STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
            # Asio uses fences, of which TSan knows nothing.
            target_compile_options(${target} PRIVATE -Wno-tsan)
        endif()
        target_link_options(${target} PRIVATE -fsanitize=${BERTH_SANITIZERS})
    endif()
endfunction()

# For a C program that uses the C library.
function(berth_configure_c target)
    berth_configure(${target})
    set_target_properties(${target} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
    target_link_libraries(${target} PRIVATE berth::c)
endfunction()

function(berth_prepare_for_shared_library target)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                          CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

function(berth_link_standard_library_in target)
    if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT BERTH_SANITIZERS)
        target_link_options(${target} PRIVATE
            -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
    endif()
endfunction()

# Makes a text file a constant: berth::embedded::devices_csv for devices.csv.
function(berth_embed target file)
    get_filename_component(name "${file}" NAME)
    string(MAKE_C_IDENTIFIER "${name}" name)
    file(READ "${file}" content)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
    set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.cpp")
    configure_file("${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in" "${source}" @ONLY)
    target_sources(${target} PRIVATE "${source}")
endfunction()

# Compiles the sources of each top folder as one file, which halves a first build. So names in
# unnamed namespaces must differ within such a folder.
function(berth_compile_by_folder target)
    if(NOT BERTH_UNITY)
        return()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    # These only arise because the files see each other.
    target_compile_options(${target} PRIVATE
        -Wno-shadow $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
        cmake_path(RELATIVE_PATH path)
        string(REGEX MATCH "^[a-z_]+/" folder "${path}")
        string(MAKE_C_IDENTIFIER "in_${folder}" group)
        set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()
