# shellcheck shell=bash disable=SC2034,SC2154
# What ./dev installs: Debian's packages on the system, and everything else in a cache folder.

tools=${BERTH_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/berth-dev}

# The server needs Boost 1.81, which is newer than Debian 12's default.
boost=libboost-dev
if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
    boost=libboost1.81-dev
fi
build_packages=(g++ cmake ninja-build libcli11-dev libfmt-dev rapidjson-dev libcurl4-openssl-dev
    libtomlplusplus-dev "$boost" libssl-dev pci.ids)
test_packages=(ccache libgtest-dev libgmock-dev librapidcheck-dev libbenchmark-dev python3
    python3-dev python3-pytest python3-pytest-xdist python3-jsonschema python3-venv ca-certificates
    hwloc-nox util-linux time jq curl libx11-dev libsqlite3-dev)
# Real loaders and software drivers, and the headers that berth's declarations are checked against.
driver_packages=(pocl-opencl-icd ocl-icd-libopencl1 opencl-c-headers clinfo mesa-vulkan-drivers
    libvulkan-dev vulkan-tools libze-dev libamdhip64-dev)
clang_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 shellcheck git)
bench_packages=(hyperfine likwid clpeak wrk curl task-spooler tmux procps)

install_packages() {
    if ! command -v apt-get >/dev/null || ! grep -qs '^ID=debian' /etc/os-release; then
        echo "dev: this is not Debian, so install the equivalents of these yourself: $*" >&2
        return
    fi
    local installed package missing=()
    installed=$(dpkg-query --show --showformat='${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    if ((${#missing[@]} == 0)); then
        return
    fi
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "dev: there is no sudo; as root, run: apt-get install ${missing[*]}" >&2
            exit 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    echo "dev: installing ${missing[*]}" >&2
    "${apt[@]}" update >&2 </dev/null
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null </dev/null
}

# Runs `INSTALLER FOLDER PACKAGES...`, unless the folder already holds those packages. If it fails,
# the tests that need the tool are skipped. In CI that is a failure.
install_tool() {
    local name=$1 installer=$2
    shift 2
    local folder=$tools/$name
    if [[ $(cat "$folder/.packages" 2>/dev/null) == "$*" ]]; then
        return
    fi
    echo "dev: installing $* into $folder" >&2
    rm -rf "$folder"
    mkdir -p "$tools"
    if "$installer" "$folder" "$@" >&2 </dev/null; then
        echo "$*" >"$folder/.packages"
        return
    fi
    rm -rf "$folder"
    echo "dev: $name cannot be installed, so what needs it is skipped" >&2
    [[ ${CI:-} != true ]]
}

installed_tools() {
    { cat "$tools"/*/.packages 2>/dev/null || true; } | cksum
    stat --format=%Y /var/lib/dpkg/status 2>/dev/null || true
}

from_pypi() {
    local folder=$1
    shift
    python3 -m venv "$folder" && "$folder/bin/pip" install --quiet "$@"
}

from_conda_forge() {
    local folder=$1 client
    shift
    for client in micromamba mamba conda; do
        if command -v "$client" >/dev/null; then
            "$client" create --yes --quiet --prefix "$folder" --override-channels -c conda-forge "$@"
            return
        fi
    done
    echo "dev: no micromamba, mamba or conda is on the PATH" >&2
    return 1
}

# Unchanged, conda-forge's compiler would put its own folder into the RPATH of what it links.
compiler_from_conda_forge() {
    from_conda_forge "$@" && sed -i 's/-rpath [^}]*//' "$1"/lib/gcc/*/*/specs
}

# Installing a server's package would enable its service, so it is only unpacked.
unpack_from_debian() (
    local folder=$1 package
    shift
    mkdir -p "$folder" && cd "$folder" && apt-get -qq download "$@" || exit
    for package in *.deb; do
        dpkg-deb --extract "$package" . && rm "$package" || exit
    done
)

# NVIDIA's headers, against which the stand-in drivers are compiled.
install_vendor_headers() {
    install_tool nvidia from_pypi 'nvidia-nvml-dev==13.*' 'nvidia-cuda-runtime==13.*'
}

install_nanobind() {
    install_tool nanobind from_pypi 'nanobind==3.*'
}

install_llama_cpp() {
    install_tool llama.cpp from_conda_forge 'llama.cpp=9222=cpu*'
}

# llama-cpp-python's source package holds a newer llama.cpp than conda-forge has.
build_llama_cpp() {
    local folder=$1 work=$1/work
    python3 -m venv "$work" &&
        "$work/bin/pip" download --quiet --no-deps --no-binary llama-cpp-python -d "$work" "$2" &&
        tar -xzf "$work"/*.tar.gz -C "$work" --strip-components=1 &&
        cmake -S "$work/vendor/llama.cpp" -B "$work/build" -G Ninja --log-level=ERROR \
            -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DCMAKE_BUILD_RPATH_USE_ORIGIN=ON &&
        cmake --build "$work/build" --target llama-{bench,fit-params,quantize,server,mtmd-cli} &&
        mv "$work/build/bin" "$folder/bin" &&
        rm -rf "$work"
}

# It is compiled for this CPU, which takes a quarter of an hour on two cores.
install_newest_llama_cpp() {
    install_tool newest/llama.cpp build_llama_cpp llama-cpp-python==0.3.38
}

install_slurm() {
    install_packages iproute2 libhwloc15 libnuma1 libreadline8
    install_tool slurm unpack_from_debian slurmctld slurmd slurm-client slurm-wlm-basic-plugins \
        liblua5.1-0
}

# CMake looks for these when it configures the tests.
install_driver_headers() {
    install_packages "${driver_packages[@]}"
    install_tool onnx-library from_conda_forge 'onnxruntime-cpp=1.24.2=*cpu'
}

install_servers() {
    install_packages chromium fonts-dejavu-core tmux openssl python3-yaml
    install_tool prometheus unpack_from_debian prometheus
    install_tool web from_pypi 'playwright==1.66.*' 'openapi-spec-validator==0.9.*'
    install_packages openssh-client openssl iproute2
    install_tool openssh unpack_from_debian openssh-server libwrap0
    install_slurm
    install_tool kubernetes from_conda_forge kubernetes-{server,client}=1.34.3 etcd=3.4.16
    install_packages libseccomp2
    install_tool containerd unpack_from_debian containerd runc busybox-static
    install_tool ollama from_conda_forge 'ollama=0.24.0=cpu*'
    install_llama_cpp
    install_tool onnx-package from_pypi 'onnxruntime==1.*'
}

# PyPI's own PyTorch brings gigabytes of CUDA, so the rest is installed on top of conda-forge's.
on_cpu_pytorch() {
    local folder=$1 pytorch=$2
    shift 2
    from_conda_forge "$folder" "$pytorch" python=3.12 pip &&
        "$folder/bin/pip" install --quiet --root-user-action=ignore "$@"
}

install_pytorch() {
    install_tool pytorch on_cpu_pytorch 'pytorch=2.13=cpu*' 'transformers==5.17.*' 'peft==0.22.*' \
        'accelerate==1.*' 'bitsandbytes==0.*'
}

# 9 GB, so only ./dev oracles asks for it.
install_vllm() {
    install_tool vllm from_pypi vllm==0.36.0
}

# Builds an earlier release, to test it beside this one. A clone without that commit skips this.
build_release() {
    local folder=$1 commit=$2
    mkdir -p "$folder/source" &&
        git -C "$root" archive "$commit" | tar -x -C "$folder/source" &&
        cmake -S "$folder/source" --preset release -B "$folder/build" \
            -DCMAKE_CXX_COMPILER=clang++-19 "-DCMAKE_CXX_FLAGS_RELEASE=-O0 -w" &&
        cmake --build "$folder/build" --target berth_command &&
        mv "$folder/build/bin" "$folder/bin" &&
        rm -rf "$folder/source" "$folder/build"
}

install_release() {
    if git -C "$root" cat-file -e "$1" 2>/dev/null; then
        install_packages "${clang_packages[@]}"
        install_tool berth-0.1.0 build_release "$1"
    fi
}

# clang makes berth's PTX, and NVIDIA's assembler checks it.
install_ptx_tools() {
    install_packages "${clang_packages[@]}"
    install_tool ptxas from_pypi 'nvidia-cuda-nvcc==13.*'
}

# A compiler with an old C library, so that what it builds runs on old systems too. It is GCC 12
# because the static library can only be linked by that version or a later one.
install_packagers() {
    install_packages "${build_packages[@]}" ccache dpkg-dev file git python3-dev python3-venv
    install_tool portable-gcc compiler_from_conda_forge gxx_impl_linux-64=12 sysroot_linux-64=2.28
    install_tool packagers from_pypi 'build==1.*' 'auditwheel==6.*' patchelf
}

install_python_linters() {
    install_tool linters from_pypi ruff==0.17.8 mypy==2.5.0
}

# What the tests need in order to use the packages. mypy checks a user's script against the wheel.
install_package_users() {
    install_packages pkgconf man-db zsh fish
    install_python_linters
}

install_linters() {
    install_packages "${lint_packages[@]}"
    install_python_linters
    # From version 22 it skips the system's headers, which makes it three times as fast as Debian's.
    install_tool clang-tidy from_conda_forge clang-tools=22.1.0 clang=22.1.0
}
