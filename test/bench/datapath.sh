#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Count the driver's instructions for one write and its completion, and fail above the bounds.

set -euo pipefail
shopt -s inherit_errexit
program=$1
writes=6400
# shellcheck source=test/bench/callgrind.sh
source "$(dirname "$0")/callgrind.sh"

row() {
	local device=$1 batch=$2 doorbell=$3 bound=$4 libmlx5=$5 total
	total=$(count "$program" "$device" "$batch" "$writes")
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
