# shellcheck shell=bash disable=SC2154
# ./dev test: the quick suite, and with --all everything that CI runs.

quick_suite="not servers and not packages"

prepare_tests() {
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    install_vendor_headers
    install_nanobind
}

# Builds a preset in build/PRESET. Further arguments go to `cmake --build`.
build_tests() {
    configure_tests "$1"
    compile "$root/build/$1" "${@:2}"
}

configure_tests() {
    configure "$root/build/$1" --preset "$1" -DBERTH_WARNINGS_AS_ERRORS=ON "-DBERTH_TOOLS_DIR=$tools"
}

# Runs pytest on the build of a preset. Most tests wait more than they compute, so each core
# gets two workers.
run_pytest() {
    local preset=$1 workers=$((2 * cores))
    shift
    PYTHONDONTWRITEBYTECODE=1 "$root/tests/hide_gpus.sh" "$(pytest_program)" \
        -c "$root/tests/pytest.ini" "--build=$root/build/$preset" \
        "--numprocesses=$((workers < 16 ? workers : 16))" --dist=loadgroup "$@"
}

pytest_program() {
    command -v pytest-3 || echo pytest
}

# Starts a command at the lowest priority, to use the time that the tests spend waiting.
start_in_background() {
    set -m
    (
        renice -n 19 -p "$BASHPID" >/dev/null
        "$@"
    ) </dev/null >"$root/build/background.log" 2>&1 &
    background=$!
    set +m
    trap 'kill -- "-$background" 2>/dev/null' EXIT
}

wait_for_background() {
    local status=0
    wait "$background" || status=$?
    trap - EXIT
    cat "$root/build/background.log" >&2
    return "$status"
}

announce() {
    echo "dev: [$((SECONDS / 60))m$((SECONDS % 60))s] $*" >&2
}

install_for_all_tests() {
    install_servers
    install_pytorch
    install_ptx_tools
    install_package_users
    install_linters
    install_packages "${windows_packages[@]}"
    install_release 1f830e4
}

build_other_configurations() {
    build_tests sanitize
    build_tests threads --target berth_conformance berth_command berth_test_leases \
        stand_in_nvml stand_in_cuda
    cross_windows
}

test_all() {
    prepare_tests
    install_driver_headers
    configure_tests optimized

    announce "building, while the servers and tools are installed"
    start_in_background compile "$root/build/optimized"
    install_for_all_tests
    # The tests check the packages' contents and portability, which optimising does not change.
    make_packages "$root/build/dist" -O0 python3
    wait_for_background

    announce "testing, while the sanitizer and Windows builds compile"
    start_in_background build_other_configurations
    run_pytest optimized "$root/tests/cli"
    wait_for_background

    announce "testing under the sanitizers and Wine, while the linters run"
    start_in_background lint "$root/build/optimized"
    run_pytest sanitize -m "$quick_suite" "$root/tests/cli"
    run_pytest threads -m threads "$root/tests/cli"
    cross windows
    wait_for_background
    announce "all passed"
}

run_tests() {
    if [[ $* == --all ]]; then
        test_all
        return
    fi
    prepare_tests
    build_tests test
    if (($# == 0)); then
        set -- -m "$quick_suite"
    fi
    # From there pytest finds the suite. Paths among the arguments start at the repository's root.
    cd "$root/tests" || exit
    run_pytest test "${@/#tests\//}"
}
