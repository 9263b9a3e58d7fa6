#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Eight senders and one, in turn, write to one receiver through a Linux bridge.
# Usage: incast.sh PROGRAM [--untimed]

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/common/hosts.sh
source "$(dirname "$0")/../common/hosts.sh"
program=$1

for host in 0 1 2 3 4 5 6 7 8; do
	ip link add name host$host type veth peer name to-$host
	ip link set host$host up
	ip link set to-$host up
done
add_switch 0 1 2 3 4 5 6 7 8

bottleneck() {
	tc qdisc replace dev to-0 root tbf rate "$1" burst 16k limit "$2"
}

dropped() {
	tc -s qdisc show dev to-0 | sed -n 's/.*dropped \([0-9]*\).*/\1/p'
}

if [ "${2:-}" = --untimed ]; then
	bottleneck 200mbit 32k
	"$program" 8 128
	[ "$(dropped)" -gt 0 ]
	exit
fi

row() {
	local one eight
	for _ in 1 2 3 4 5; do
		one=$("$program" 1 1024)
		eight=$("$program" 8 1024)
		echo "$one $eight" | awk '{ print $2 / $1, $1, $2 }'
	done | sort -n | awk -v name="$1" 'NR == 3 {
		printf "%-34s %10.1f %10.1f %7.2f\n", name, $2, $3, $1
		exit $1 < 0.5
	}'
}

echo "64 MiB in 64 KiB writes, between software HCAs on veth, at an MTU of 1024. The senders share a"
echo "core. MiB/s in all, from the median of five paired runs. The ratio must be 0.5 or more."
echo
printf '%-34s %10s %10s %7s\n' "the receiver's switch port" 'one' eight ratio
row unlimited
bottleneck 400mbit 128k
row "400 Mbit/s, 128 KiB of buffer"
bottleneck 400mbit 32k
row "400 Mbit/s, 32 KiB of buffer"
