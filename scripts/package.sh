# shellcheck shell=bash disable=SC2154
# ./dev package: the files of a release, for any x86-64 Linux with glibc 2.28 or later.

# The portable compiler has its own C library, so it gets only these of the system's headers.
link_package_headers() {
    local folder=$1 system=/usr/include/x86_64-linux-gnu
    rm -rf "$folder"
    link_portable_headers "$folder"
    ln -s /usr/include/boost "$folder"
    mkdir "$folder/openssl" "$folder/${system##*/}"
    ln -s /usr/include/openssl/* "$system"/openssl/* "$folder/openssl"
    ln -s "$system"/python3* "$folder/${system##*/}"
}

# usage: make_packages FOLDER OPTIMISATION_FLAG PYTHON...
make_packages() (
    local dist=$1 optimisation=$2 pythons=("${@:3}") python
    rm -rf "$dist" "$root"/build/wheel*
    install_packagers
    local tool
    for tool in portable-gcc packagers; do
        if [[ ! -d $tools/$tool ]]; then
            echo "dev: without $tool there are no portable packages; cpack and pip still work" >&2
            return
        fi
    done
    local folder=$root/build/package headers=$root/build/package-headers
    link_package_headers "$headers"
    export CXX=$tools/portable-gcc/bin/x86_64-conda-linux-gnu-g++ CXXFLAGS="-isystem $headers"
    export CMAKE_CXX_COMPILER_LAUNCHER=ccache
    export PATH=$PATH:$tools/packagers/bin
    local settings=(-DBERTH_{cli11,fmt,rapidjson,toml,curl}_INCLUDE_DIR="$headers"
        -DCMAKE_LIBRARY_ARCHITECTURE=x86_64-linux-gnu
        "-DCMAKE_CXX_FLAGS_RELEASE=$optimisation -DNDEBUG")

    configure "$folder" --preset release -B "$folder" -DCMAKE_INSTALL_LIBDIR=lib "${settings[@]}"
    compile "$folder"
    (cd "$folder" && cpack >/dev/null)
    mkdir "$dist"
    mv "$folder"/*.deb "$folder"/*.tar.gz "$dist"

    "$tools/packagers/bin/python" -m build --quiet --sdist --outdir "$dist" "$root" >&2
    for python in "${pythons[@]}"; do
        "${share_ccache[@]}" "$tools/packagers/bin/pip" --python "$(command -v "$python")" \
            wheel --quiet --no-deps --wheel-dir "$root/build/wheels" \
            "${settings[@]/#-D/-Ccmake.define.}" "$root"
    done
    auditwheel repair --only-plat --plat manylinux_2_28_x86_64 --wheel-dir "$dist" \
        "$root"/build/wheels/*.whl >"$folder/auditwheel.log" 2>&1 || {
        cat "$folder/auditwheel.log" >&2
        exit 1
    }
    ls "$dist" >&2
)
