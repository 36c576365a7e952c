#!/bin/sh
# A stand-in for a program that uses a GPU: gpu_job.sh MIB SECONDS [JOURNAL NAME]
#
# It "allocates" in the stand-in NVML's folder for its card, STAND_IN_ALLOCATIONS/INDEX, and fails
# as PyTorch does where the card is too full. The journal gets its start and its end.
PATH=/usr/bin:/bin
card=$STAND_IN_ALLOCATIONS/$CUDA_VISIBLE_DEVICES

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
if [ $(($1 << 20)) -gt "$free" ]; then
    echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate $1 MiB" >&2
    exit 1
fi
echo $(($1 << 20)) >"$card/$$"
exec 9<&-
sleep "$2"
rm "$card/$$"
note end "${3:-}" "${4:-}"
