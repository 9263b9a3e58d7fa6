#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The guests of `./dev lab roce`. Usage: roce-guest.sh rxe|card

set -uo pipefail
# shellcheck source=test/lab/checks.sh
source checks.sh
install_our_build
export LD_LIBRARY_PATH PATH=$PATH:/opt/usr/bin
LD_LIBRARY_PATH=$(libraries /opt/usr)

# Linux's own RoCE, and a shell for the host's checks. Only the lab's own tap reaches it.
rxe() {
	modprobe -a virtio_net rdma_rxe rdma_ucm
	ip address add 192.0.2.2/24 dev eth0
	ip address add fd00::2/64 dev eth0 nodad
	ip link set eth0 up
	rdma link add rxe0 type rxe netdev eth0
	busybox nc -ll -p 7000 -e bash &
	touch rxe-is-up
	until [ -f rxe-is-done ]; do sleep 1; done
}

# Our driver under VFIO. This guest has no network of its own.
card() {
	local name=0000:01:00.0,ip=192.0.2.3/24
	set -e
	modprobe vfio-pci
	bind_to_vfio 0000:01:00.0
	expect 0 "20 pings" rping-example --in-memory --no-telemetry -a $name -- -c -a 192.0.2.2 -C 20 -S 5000
	expect 0 "#bytes" rdmadev-perf write_bw -R -u 18 -n 20 -s 5000 --timeout 60 -d $name 192.0.2.2
}

"$1"
