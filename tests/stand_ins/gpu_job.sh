#!/bin/sh
# A stand-in for a program that uses a GPU: gpu_job.sh MIB SECONDS|measured [JOURNAL NAME]
#
# It "allocates" in the stand-in NVML's folder for its card, STAND_IN_ALLOCATIONS/INDEX, and fails
# as PyTorch does where the card is too full. The journal gets its start and its end.
#
# With `measured`, a submitted job stays until the program STAND_IN_BERTH shows its peak, however
# busy the machine is. It also stays while its folder has a file hold-NAME.
PATH=/usr/bin:/bin
card=$STAND_IN_ALLOCATIONS/$CUDA_VISIBLE_DEVICES
bytes=$(($1 << 20))

note() {
    if [ -n "$2" ]; then
        echo "$1 $3 $$ $CUDA_VISIBLE_DEVICES $(date +%s.%N)" >>"$2"
    fi
}

note start "${3:-}" "${4:-}"
exec 9<"$card/total"
flock 9
read -r free <&9
for file in "$card"/[0-9]*; do
    if [ -d "/proc/${file##*/}" ] && read -r used <"$file"; then
        free=$((free - used))
    fi
done 2>/dev/null
if [ "$bytes" -gt "$free" ]; then
    echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate $1 MiB" >&2
    exit 1
fi
echo "$bytes" >"$card/$$"
exec 9<&-
if [ "$2" = measured ]; then
    jq --version >/dev/null || exit
    until "$STAND_IN_BERTH" jobs --json "$BERTH_JOB" |
        jq -e ".jobs[0].peak_vram_bytes == $bytes" >/dev/null; do
        sleep 0.2
    done
else
    sleep "$2"
fi
while [ -e "hold-${4:-}" ]; do
    sleep 0.1
done
rm "$card/$$"
note end "${3:-}" "${4:-}"
