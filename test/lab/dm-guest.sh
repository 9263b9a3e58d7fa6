#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The guest's half of `./dev lab dm`. Usage: dm-guest.sh [CHECK...]
set -uo pipefail
# shellcheck source=test/lab/checks.sh
source checks.sh
wanted=("$@")
card=0000:01:00.0

install_our_build
modprobe vfio-pci
busybox mount -t debugfs none /sys/kernel/debug
bind_to_vfio $card
bind_to_vfio 0000:02:00.0

conformance() {
	forky rdmadev-conformance --suite "$1" --expect "expected/$3.txt" "$2"
}

# lab-card exports two pages of MEMIC and a doorbell page, and then waits.
the_kernels_record() {
	local holder
	exec 4< <(forky lab-card export $card)
	read -r holder <&4
	sed '/^$/d; s/^/| /' /sys/kernel/debug/dma_buf/bufinfo
	grep -E '^0*8192\s.*vfio' /sys/kernel/debug/dma_buf/bufinfo
	grep -E '^0*4096\s.*vfio' /sys/kernel/debug/dma_buf/bufinfo
	kill -KILL "$holder"
	cat <&4
}

udmabuf_crosses_processes() {
	expect 0 "is a udmabuf" forky test-sharing soft soft
	expect 1 "will not pin the mapping" forky test-sharing $card 02:00.0
}

memfd_feeds_a_card() {
	rm /dev/udmabuf
	expect 0 "is a sealed memfd" forky test-sharing $card 02:00.0
}

benchmark() {
	local test
	for test in send_lat write_lat read_bw atomic_bw; do
		local options=("$test" --pair --dm --verify -n 20 --timeout 30 -d "$card")
		[[ $test == atomic* ]] || options+=(-s 301)
		expect 0 "on-chip" forky rdmadev-perf "${options[@]}"
	done
}

# The guest has two nodes. The CPU is on one of them, so the card is far from it on the other.
a_far_card_gets_a_warning() {
	local node
	for node in 0 1; do
		echo $node >/sys/bus/pci/devices/$card/numa_node
		forky rdmadev-perf send_lat --pair -n 20 --use_hugepages --timeout 30 -d $card
	done >/tmp/distances 2>&1
	cat /tmp/distances
	[ "$(grep -c 'is on NUMA node [01] and CPU' /tmp/distances)" = 1 ]
}

the_shell_drives_a_card() {
	expect 0 "RX-packets: " forky rdmadev-testpmd -l 0-1 -a 02:00.0,ip=192.0.2.3/24 -- -i <<-'END'
	create dm 0 64
	register dm 0
	create qp 0
	connect qp 0 qp 0
	post fetch_add 0 0+8 0 5
	dump cqe 0
	start tx_first
	stop
	END
}

check conformance dm $card vfio
check conformance dmabuf $card vfio
check conformance dmabuf soft soft
check the_kernels_record
check udmabuf_crosses_processes
check memfd_feeds_a_card
check benchmark
check the_shell_drives_a_card
check a_far_card_gets_a_warning
summary
