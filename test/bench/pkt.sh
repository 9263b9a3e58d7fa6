#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Count what the burst layer adds to a packet, and what many connections add in IPoIB.

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/bench/callgrind.sh
source "$(dirname "$0")/callgrind.sh"
program=$1
packets=32768

each() {
	count "$program" "$@" $packets | awk -v n=$packets '{ printf "%.1f", $1 / n }'
}

# The bare figure is that of the cheaper way: single calls, or one burst.
layer() {
	awk -v name="$2" -v single="$(each "$1" single)" -v burst="$(each "$1" burst)" \
		-v ours="$(each "$1" pkt)" 'BEGIN {
		bare = single < burst ? single : burst
		printf "%-14s %12.1f %12.1f %8.1f %7d\n", name, bare, ours, ours - bare, 40
		exit !(bare > 0 && ours > bare && ours - bare <= 40)
	}'
}

connections() {
	awk -v name="$1" -v one="$(each "$1" 1)" -v many="$(each "$1" 128)" \
		-v memory="$("$program" "$1" 128 0)" 'BEGIN {
		printf "%-14s %12.1f %12.1f %8.3f %7.2f   %s\n", name, one, many, many / one, 1.1, memory
		exit !(one > 0 && many > 0 && many <= 1.1 * one)
	}'
}

echo "Instructions for each 64-byte packet, in bursts of 32. By callgrind on $(uname -m), with the"
echo "driver and the caller's loop, and without the device (the software HCA)."
echo
printf '%-14s %12s %12s %8s %7s\n' lib/pkt 'bare calls' 'with mbufs' added bound
layer tx sent
layer rx received
echo
printf '%-14s %12s %12s %8s %7s   %s\n' 'IPoIB receive' '1 connection' '128 in turn' ratio bound \
	'memory for each connection'
connections shared
connections rings
