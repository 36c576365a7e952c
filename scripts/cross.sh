# shellcheck shell=bash disable=SC2154
# ./dev cross: builds berth for other systems, and tests it as far as this one can.

windows_packages=(g++-mingw-w64-x86-64-posix wine wine64 xvfb libgl1 libgl1-mesa-dri
    libglx-mesa0 directx-headers-dev)
arm_packages=(g++-aarch64-linux-gnu qemu-user)

# A cross compiler must see the libraries' headers, but nothing else of /usr/include.
link_portable_headers() {
    local folder=$1 library
    mkdir -p "$folder"
    for library in /usr/include/{CLI,fmt,rapidjson,toml++,directx,curl} /usr/include/*-linux-gnu/curl; do
        if [[ -d $library ]]; then
            ln -sfn "$library" "$folder/${library##*/}"
        fi
    done
}

cross_build() {
    local target=$1
    shift
    local folder=$root/build/cross/$target headers=$root/build/cross/headers
    link_portable_headers "$headers"
    # Unoptimised, MinGW's objects have so many sections that linking takes minutes.
    configure "$folder" -B "$folder" -G Ninja --toolchain "$root/cmake/toolchains/$target.cmake" \
        -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="-O1 -g0" -DBERTH_WARNINGS_AS_ERRORS=ON \
        -DBERTH_{cli11,fmt,rapidjson,toml,curl}_INCLUDE_DIR="$headers" "$@"
    compile "$folder"
}

cross_windows() {
    install_packages "${windows_packages[@]}"
    install_vendor_headers
    cross_build windows -DBERTH_BUILD_CROSS_TESTS=ON "-DBERTH_TOOLS_DIR=$tools"
}

cross_arm() {
    install_packages "${arm_packages[@]}"
    cross_build arm
}

cross_macos() {
    install_tool zig from_conda_forge zig=0.15.2
    if [[ -d $tools/zig ]]; then
        PATH=$tools/zig/bin:$PATH ZIG_GLOBAL_CACHE_DIR=$tools/zig-cache \
            ZIG_LOCAL_CACHE_DIR=$tools/zig-cache cross_build macos
    fi
}

cross() {
    local targets=("$@") target tests=()
    if (($# == 0)); then
        targets=(windows arm macos)
    fi
    for target in "${targets[@]}"; do
        if [[ ! $target =~ ^(windows|arm|macos)$ ]]; then
            usage >&2
            exit 2
        fi
        tests+=("$root/tests/cross/test_$target.py")
    done
    install_packages "${build_packages[@]}" ccache python3-pytest python3-jsonschema python3-venv
    for target in "${targets[@]}"; do
        "cross_$target"
    done
    PYTHONDONTWRITEBYTECODE=1 "$(pytest_program)" "--build=$root/build" "${tests[@]}"
}
