#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The guests of the roce, iwarp and kernel labs. Usage: linux-guest.sh rxe|siw|mlx5 ADDRESS, or card

set -uo pipefail
# shellcheck source=test/lab/checks.sh
source checks.sh
install_our_build
export LD_LIBRARY_PATH PATH=$PATH:/opt/usr/bin
LD_LIBRARY_PATH=$(libraries /opt/usr)

# Linux's own RDMA, and a shell for the host's checks. Only the lab's own tap reaches it.
own_rdma() {
	modprobe -a virtio_net rdma_ucm
	ip address add "$2/24" dev eth0
	ip address add "fd00::${2##*.}/64" dev eth0 nodad
	ip link set eth0 up
	if [ "$1" != mlx5 ]; then
		modprobe "${1/rxe/rdma_rxe}"
		rdma link add "${1}0" type "$1" netdev eth0
	fi
	busybox nc -ll -p 7000 -e bash &
	until ss -Htln | grep -q :7000; do sleep 0.1; done
	touch "linux-is-up-$1"
	until [ -f linux-is-done ] || [ -f "linux-is-done-$1" ]; do sleep 1; done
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

case $1 in
card) card ;;
*) own_rdma "$@" ;;
esac
