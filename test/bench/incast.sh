#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Eight senders and one, in turn, write to one receiver through a Linux bridge.
# Usage: incast.sh BUILD_DIRECTORY, or incast.sh PROGRAM --untimed

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/common/hosts.sh
source "$(dirname "$0")/../common/hosts.sh"
program=$1
[ -f "$program" ] || program=$1/test/bench/bench-incast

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
		echo "$1 $eight $one MiB/s"
	done
}

row incast
bottleneck 400mbit 128k
row incast_128k
bottleneck 400mbit 32k
row incast_32k
