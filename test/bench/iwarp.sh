#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

#
# Our iWARP beside plain TCP, UCX and iperf3, on a loopback of its own. Usage: iwarp.sh BUILD_DIRECTORY

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/bench/paired.sh
source "$(dirname "$0")/paired.sh"

# [OPTION...]
latency() {
	"$perf" send_lat --pair -d iwarp -s 8 -n 100000 --json "$@" | figures t_typical percentile_99.9
}

writes() {
	"$perf" write_bw --pair -d "iwarp,crc=$1" -s 65536 -n 60000 --json | figures BW_average
}

iperf() {
	timeout 60 iperf3 -s -1 -B 127.0.0.1 -A "$first" >/dev/null &
	listening 5201
	iperf3 -c 127.0.0.1 -A "$second" -n $((60000 * 65536)) -f M | awk '/receiver/ { print $7 }'
	wait $!
}

# COLUMN IDLE
among_idle() {
	"$programs/bench-iwarp" "$2" | cut -d ' ' -f "$1"
}

paired_by_placement iwarp_lat us latency "$programs/bench-iwarp tcp"
paired_by_placement iwarp_lat_events us "latency -e" "$programs/bench-iwarp blocking"
paired_by_placement iwarp_lat_ucx us latency "ucx tcp 3 -t tag_lat -s 8 -n 100000"
paired_by_placement iwarp_bw MiB/s "writes 0" iperf
paired_by_placement iwarp_bw_crc MiB/s "writes 1" iperf
paired iwarp_idle_poll ns "among_idle 1 1000" "among_idle 1 0"
paired iwarp_idle_message ns "among_idle 2 1000" "among_idle 2 0"
