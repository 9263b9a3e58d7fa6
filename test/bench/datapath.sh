#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Count the driver's instructions for one write and its completion, and fail above the bounds.

set -euo pipefail
program=$1
writes=64000
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each toggle flips counting on the way into a function and out of it. So it is on in the
# caller's loop, off in the wrappers that run the software HCA, and on again in the driver's
# submit and poll. Set-up would flip it on too, so the counts are zeroed after that.
count() {
	valgrind --tool=callgrind --quiet --collect-atstart=no --callgrind-out-file="$scratch/out" \
		--zero-before='begin_count*' --toggle-collect='counted_*' --toggle-collect='settle*' \
		--toggle-collect=soft_submit --toggle-collect=soft_poll \
		--toggle-collect=mlx_submit --toggle-collect=mlx_poll \
		"$program" "$@" >&2
	sed -n 's/^totals: //p' "$scratch/out"
}

row() {
	local device=$1 batch=$2 doorbell=$3 bound=$4 libmlx5=$5 total
	total=$(count "$device" "$batch" "$writes")
	awk -v ours="$total" -v n="$writes" -v batch="$batch" -v doorbell="$doorbell" \
		-v bound="$bound" -v peer="$libmlx5" 'BEGIN {
		ours /= n
		printf "%-14d %-11s %12.1f %7d %9d %7.2f\n", batch, doorbell, ours, bound, peer, ours / peer
		exit ours > bound
	}'
}

echo "Instructions to post one signalled 8-byte inline write and reap its completion."
echo "By callgrind on $(uname -m), with the caller's loop and without the device (the software HCA)."
echo "The figures for libmlx5 65 (ibv_wr_*, locks off) were counted earlier, not in this run."
echo
printf '%-14s %-11s %12s %7s %9s %7s\n' 'per doorbell' doorbell instructions bound libmlx5 ratio
row soft 1 BlueFlame 225 453
row soft,blueflame=0 1 plain 225 453
row soft 32 plain 125 286
