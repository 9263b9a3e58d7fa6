#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The guest's half of `./dev lab profiles`. Usage: linux-profiles-guest.sh KEYS...
# Cards 1 to 3 are peers, and the cards from 4 on have those keys.

set -uo pipefail
# shellcheck source=test/lab/checks.sh
source checks.sh
# shellcheck source=test/lab/mlx5.sh
source mlx5.sh

# TEST PEER_CARD [OPTION...]: stock perftest, from the card under test to a peer.
perftest() {
	local run=(timeout 90 "ib_$1" -F -u 18 -n 20 "${@:3}") server=() client=() address=127.0.0.1 place=()
	[[ $1 == atomic* ]] || run+=(-s 1000)
	if [ "$2" = 1 ]; then
		server=(-x "$(ipv4_gid_index 1)") client=(-x "$(ipv4_gid_index "$card")")
		address=$peer_address place=(as_peer)
	fi
	"${place[@]}" "${run[@]}" -d "$(rdma_device "$2")" "${server[@]}" &
	eventually is_listening 18515 "${place[@]}"
	"${run[@]}" -d "$(rdma_device "$card")" "${client[@]}" $address | tee /dev/stderr | grep -E '^ *[0-9]+\s+20\s'
	wait $!
}

# PEER_CARD [OPTION...]
carries_rdma() {
	local test
	for test in send_bw write_bw read_bw atomic_bw; do
		perftest $test "$@"
	done
	perftest send_bw "$@" -c UD
}

# With no address left on the netdev, only testpmd can answer the peer.
net_mlx5_answers_ping() {
	local testpmd answered=0
	ip address flush dev "$(netdev_of "$card")"
	# On a VF net_mlx5 makes the netdev promiscuous, and mlx5e warns of that while it strips tags.
	ethtool -K "$(netdev_of "$card")" rxvlan off
	timeout --foreground 200 dpdk-testpmd --in-memory --no-telemetry \
		-a "$(pci_address "$card"),dv_flow_en=0,rxq_cqe_comp_en=0" \
		-- --forward-mode=icmpecho --total-num-mbufs=2048 --stats-period=5 &
	testpmd=$!
	as_peer ip neighbour flush all
	eventually as_peer ping -q -c 1 -W 2 $own_address >/dev/null || answered=$?
	kill $testpmd
	wait $testpmd || { echo "testpmd ended with status $?" && false; }
	return $answered
}

linux_runs_on() {
	local peer=2 options=()
	attach_card "$card"
	if [[ $1 == *port_type=ib* ]]; then
		[[ $1 != *partition* ]] || peer=3 options=(--pkey_index=1)
		[[ $1 != *vf=1* ]] || options=(-x 0) # A VF takes only packets that have a GRH.
		carries_rdma $peer "${options[@]}"
	else
		ping -c 3 -i 0.2 -w 30 -s 1400 $peer_address
		carries_rdma 1
		net_mlx5_answers_ping
	fi
	detach_card "$card"
	no_new_warnings
}

# kernel|vfio KEYS DEVICE
conformance() {
	local expected=$1
	[[ $2 != *cx4lx* ]] || expected+=-cx4lx
	forky rdmadev-conformance --expect "expected/$expected.txt" "$3"
}

our_kernel_path_runs_on() {
	attach_card "$card"
	conformance kernel "$1" "$(rdma_device "$card")"
	detach_card "$card"
	# The suite overruns a CQ, which the kernel logs, so only the kernel's own faults count.
	if dmesg --read-clear | grep -E 'WARNING:|BUG:|Call Trace|timeout|leak'; then return 1; fi
}

our_vfio_path_runs_on() {
	modprobe vfio-pci
	bind_to_vfio "$(pci_address "$card")"
	conformance vfio "$1" "$(pci_address "$card")"
	# Linux logs each reset of the card as a warning.
	dmesg --clear
}

peers_start() {
	load_mlx5_drivers
	attach_card 1 peer
	attach_card 2
	attach_card 3
	no_new_warnings
}

install_our_build
check peers_start
card=4
for keys; do
	checks=(linux_runs_on)
	[[ $keys != model=*,vf=? ]] || checks+=(our_kernel_path_runs_on our_vfio_path_runs_on)
	for name in "${checks[@]}"; do
		check "$name" "$keys"
		# A check that failed has left its card attached, and perhaps warnings in the log.
		detach_card $card 2>/dev/null
		no_new_warnings | tail -n 20
	done
	card=$((card + 1))
done
summary
