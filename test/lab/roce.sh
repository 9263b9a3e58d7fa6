#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# `./dev lab roce`: the software HCA on a tap, and in a guest Linux's rxe with stock programs.
# Usage: roce.sh BUILD_DIRECTORY [CHECK...]

set -euo pipefail
# shellcheck source=test/lab/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=test/lab/checks.sh
source checks.sh
wanted=("${@:2}")

soft=soft,link=eth,iface=tap0
eal=(--no-huge --no-shconf --no-pci --no-telemetry -m 256 --log-level=lib.eal:error)
# Emulation is slow: a second before sending again, and half a minute for a peer.
slow=(-F -u 18)
patient=("${slow[@]}" --timeout 30)

ip tuntap add tap0 mode tap
ip address add 192.0.2.1/24 dev tap0
ip address add fd00::1/64 dev tap0 nodad
ip link set tap0 up
cp forky/build/examples/rping-example forky/usr/bin/
rm -f rxe-is-*
GUEST_TIMEOUT=1500 "$guest" run "$root" -smp 2 -netdev tap,id=net,ifname=tap0,script=no,downscript=no \
	-device virtio-net-pci,netdev=net,romfile= -- bash roce-guest.sh rxe &
rxe_guest=$!
trap 'touch rxe-is-done; wait $rxe_guest; end_lab' EXIT
timeout 200 sh -c 'until [ -f rxe-is-up ]; do sleep 0.2; done'

# Run a command in that guest, with its output and status.
linux() {
	local line shell
	exec {shell}<>/dev/tcp/192.0.2.2/7000
	echo "timeout ${limit:-60} $(printf '%q ' "$@") </dev/null 2>&1; ended=\$?; echo; echo status \$ended; exit" >&$shell
	while read -r line; do
		[[ $line != 'status '* ]] || return "${line#status }"
		echo "$line"
	done <&$shell
	return 125
}

linux_listens() {
	linux bash -c "until { ss -Htln; rdma resource show cm_id state LISTEN; } | grep -q ':$1'; do sleep 0.1; done"
}

# Start one of our servers, and wait until it listens.
serve() {
	rm -f server.log
	timeout 90 "$@" >server.log 2>&1 &
	timeout 30 sh -c 'until grep -qs Waiting server.log; do sleep 0.05; done'
}

served() {
	wait $! || { cat server.log && false; }
	grep -E "$1" server.log
}

# KEYS OUR_ADDRESS ITS_ADDRESS COUNT SIZE
rping_both_ways() {
	local rping=("$build_dir/examples/rping-example" "${eal[@]}" --vdev "$soft$1" --)
	serve "${rping[@]}" -s
	linux rping -c -V -a "$2" -C "$4" -S "$5"
	served "^$4 pings"
	linux rping -s -V -a "$3" -C "$4" -S "$5" &
	linux_listens 7174
	expect 0 "$4 pings" timeout 90 "${rping[@]}" -c -a "$3" -C "$4" -S "$5"
	wait $!
}

rping() {
	rping_both_ways "" 192.0.2.1 192.0.2.2 10 5000
	rping_both_ways ,ip=fd00::1/64 fd00::1 fd00::2 10 5000
}

# TEST [OPTION...]: the stock program as client and then as server.
perftest() {
	local options=("${@:2}" -n 20) size=8 row
	[[ $1 == atomic* ]] || size=3000
	[[ $* != *UD* ]] || size=1000
	[ $size = 8 ] || options+=(-s "$size")
	row="^ *$size\s+20\s"
	serve "$host_bin/rdmadev-perf" "$1" -d $soft "${options[@]}" "${patient[@]}"
	linux "ib_$1" "${options[@]}" "${slow[@]}" 192.0.2.1 | tee /dev/stderr | grep -E "$row"
	served "$row|The client has the figures"
	linux "ib_$1" "${options[@]}" "${slow[@]}" &
	linux_listens 18515
	"$host_bin/rdmadev-perf" "$1" -d $soft "${options[@]}" "${patient[@]}" 192.0.2.2 | grep -E "$row"
	wait $!
}

# loss= drops what comes to us, and the guest drops as much of what we send.
loss() {
	local test options
	linux tc qdisc add dev eth0 ingress
	trap 'linux tc qdisc delete dev eth0 ingress' EXIT
	linux tc filter add dev eth0 ingress protocol ip u32 match ip dport 4791 0xffff \
		action pass random netrand drop 100
	rping_both_ways ,loss=0.01 192.0.2.1 192.0.2.2 15 20000
	for test in send_bw write_bw read_bw; do
		options=("$test" --verify -s 20000 -n 50 -t 4 -u 16 --timeout 30)
		serve "$host_bin/rdmadev-perf" -d $soft,loss=0.01 "${options[@]}"
		linux rdmadev-perf -d rxe0 "${options[@]}" 192.0.2.1
		served '^ 20000 '
		linux rdmadev-perf -d rxe0 "${options[@]}" &
		linux_listens 18515
		"$host_bin/rdmadev-perf" -d $soft,loss=0.01 "${options[@]}" 192.0.2.2
		wait $!
	done
	linux tc -s filter show dev eth0 ingress | grep -oE '[0-9]+ pkt \(dropped [1-9][0-9]*' |
		sed 's/^/| the guest saw /; s/$/)/'
}

our_card_in_another_guest() {
	local servers=()
	trap 'kill "${cards[@]}"' EXIT
	add_card 1 link=eth,iface=tap0,mac=02:00:00:00:00:03,ip=192.0.2.3/24
	limit=300 linux rping -s -V -a 192.0.2.2 -C 20 -S 5000 &
	servers+=($!)
	limit=300 linux ib_write_bw -R -n 20 -s 5000 "${slow[@]}" &
	servers+=($!)
	run_with_cards roce-guest.sh card
	wait "${servers[0]}"
	wait "${servers[1]}"
}

conformance() {
	limit=900 linux rdmadev-conformance rxe0
}

set +e
echo "lab: Linux $(linux uname -r | sed -n 1p), perftest $(linux ib_send_lat -V | sed -n 's/^Version: //p')"
check rping
for connecting in "" -R; do
	for test in {send,write,read,atomic}_lat {send,write,read}_bw; do
		check perftest "$test" $connecting
	done
done
check perftest send_lat -c UD
check loss
check our_card_in_another_guest
check conformance
summary
