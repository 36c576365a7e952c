# shellcheck shell=bash disable=SC2154
# The linters and formatters, for ./dev.

# Tracked and new files that match the patterns.
sources() {
    git -C "$root" ls-files --cached --others --exclude-standard -- "$@" | sort -u |
        while read -r file; do
            if [[ -f $root/$file ]]; then
                echo "$file"
            fi
        done
}

# The argument is a finished build, from which clang-tidy takes its flags.
lint() (
    cd "$root" || exit
    echo "dev: linting" >&2
    sources '*.cpp' '*.hpp' '*.cu' '*.c' '*.h' | xargs clang-format-19 --dry-run --Werror
    python3 scripts/layers.py
    sources dev .ci/run '*.sh' | xargs shellcheck --external-sources
    if [[ -d $tools/linters ]]; then
        "$tools/linters/bin/ruff" format --check --quiet
        "$tools/linters/bin/ruff" check --quiet
        "$tools/linters/bin/mypy" --strict --cache-dir build/mypy \
            scripts benchmarks src bindings/python/berth
    fi
    if [[ -d $tools/clang-tidy ]]; then
        python3 scripts/tidy.py "$tools/clang-tidy/bin/clang-tidy" "$1" "$tools/tidy"
    fi
)

reformat() (
    install_linters
    cd "$root" || exit
    sources '*.cpp' '*.hpp' '*.cu' '*.c' '*.h' | xargs clang-format-19 -i
    "$tools/linters/bin/ruff" format --quiet
)
