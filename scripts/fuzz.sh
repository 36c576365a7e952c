# shellcheck shell=bash disable=SC2154
# Fuzzes the model parsers with libFuzzer, under ASan and UBSan, for ./dev.

fuzz() {
    local seconds=${1:-60} folder=$root/build/fuzz
    if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
        usage >&2
        exit 2
    fi
    install_packages "${build_packages[@]}" ccache "${clang_packages[@]}"
    configure "$folder" --preset fuzz
    compile "$folder" --target berth_fuzz

    local samples target
    for samples in "$root"/tests/fuzz/samples/*/; do
        target=$(basename "$samples")
        echo "dev: fuzzing $target for $seconds s" >&2
        mkdir -p "$folder/corpus/$target"
        # What it finds joins the samples, which the unit tests replay.
        BERTH_FUZZ_TARGET=$target "$folder/bin/berth_fuzz" -max_total_time="$seconds" \
            -timeout=5 -malloc_limit_mb=256 -verbosity=0 -print_final_stats=1 \
            -artifact_prefix="$samples" "$folder/corpus/$target" "$samples"
    done
}
