#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Our iWARP beside plain TCP, UCX and iperf3, on a loopback of its own. Usage: iwarp.sh PROGRAM

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/common/hosts.sh
source "$(dirname "$0")/../common/hosts.sh"
program=$1 perf=$(dirname "$1")/../../app/perf/rdmadev-perf
read -r first second < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2])')

listening() {
	timeout 10 sh -c "until ss -Htln | grep -q ':$1 '; do sleep 0.01; done"
}

our_latency() {
	"$perf" send_lat --pair -d iwarp -s 8 -n 100000 | awk '$1 == 8 { print $5 }'
}

plain_tcp() {
	"$program" tcp
}

ucx() {
	export UCX_TLS=tcp UCX_NET_DEVICES=lo
	timeout 60 ucx_perftest -c "$first" -p 13337 >/dev/null &
	listening 13337
	ucx_perftest 127.0.0.1 -c "$second" -p 13337 -t tag_lat -s 8 -n 100000 | awk '$1 == "Final:" { print $3 }'
	wait $!
}

our_writes() {
	"$perf" write_bw --pair -d "iwarp,crc=$1" -s 65536 -n 60000 | awk '$1 == 65536 { print $4 }'
}

iperf() {
	timeout 60 iperf3 -s -1 -B 127.0.0.1 -A "$first" >/dev/null &
	listening 5201
	iperf3 -c 127.0.0.1 -A "$second" -n $((60000 * 65536)) -f M | awk '/receiver/ { print $7 }'
	wait $!
}

# COLUMN IDLE
among_idle() {
	"$program" "$2" | cut -d ' ' -f "$1"
}

# NAME OURS PEER CONDITION: the median of seven paired runs.
row() {
	for _ in 1 2 3 4 5 6 7; do
		echo "$($2) $($3)" | awk '{ print $1 / $2, $1, $2 }'
	done | sort -g | awk -v name="$1" -v bound="$4" 'NR == 4 {
		holds = $1 '"$4"'
		printf "%-46s %9.2f %9.2f %6.2f  %s%s\n", name, $2, $3, $1, bound, holds ? "" : "  MISSED"
		exit !holds
	}' || missed=1
}

missed=0
echo "Loopback, one core for each end. Each row is the median of seven paired runs."
echo
printf '%-46s %9s %9s %6s\n' '' ours peer ratio
row "8-byte send, us; busy-polled TCP" our_latency plain_tcp "<= 1.15"
row "8-byte send, us; UCX's tag_lat over TCP" our_latency ucx "<= 1"
row "64 KiB writes, no CRC, MiB/s; iperf3" "our_writes 0" iperf ">= 0.85"
row "64 KiB writes, CRC, MiB/s; iperf3" "our_writes 1" iperf ">= 0.7"
row "empty poll among 1,000 idle, ns; among none" "among_idle 1 1000" "among_idle 1 0" "<= 1.1"
row "message among 1,000 idle, ns; among none" "among_idle 2 1000" "among_idle 2 0" "<= 1.1"
[ $missed = 0 ]
