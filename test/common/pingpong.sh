# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# PROGRAM: run both ends of the pingpong example.
play_pingpong() {
	local eal=(--no-huge --no-shconf --no-pci --no-telemetry -m 64 --log-level=lib.eal:error) address
	coproc FIRST { timeout 60 "$1" "${eal[@]}" --vdev soft 2>first.log; }
	local first=$!
	read -r address <&"${FIRST[0]}"
	timeout 60 "$1" "${eal[@]}" -- "$address" 2>second.log
	wait "$first"
	grep 'the counter is at 1999' first.log
	grep 'the counter is at 2000' second.log
}
