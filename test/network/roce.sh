#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The eth link between hosts in network namespaces, with tshark and scapy as judges.
# Usage: roce.sh PERF CONFORMANCE INCAST [CHECK...]

set -euo pipefail
here=$(realpath "$(dirname "$0")")
# shellcheck source=test/common/hosts.sh
source "$here/../common/hosts.sh"
perf=$(realpath "$1") conformance=$(realpath "$2") incast=$(realpath "$3")
eth=soft,link=eth,iface=eth0

add_host a 192.0.2.1/24 fd00::1/64
add_host b 192.0.2.2/24 fd00::2/64
add_switch a b

# SERVER_DEVICE CLIENT_DEVICE ADDRESS TEST [OPTION...]: a serves, and b is its client.
between() {
	serve on a "$perf" -d "$1" "${@:4}"
	on b "$perf" -d "$2" "${@:4}" "$3"
	served
}

# STATUS TEXT COMMAND...
fails() {
	local status=0
	"${@:3}" >failure.log 2>&1 || status=$?
	cat failure.log
	[ $status = "$1" ] && grep -qF -- "$2" failure.log
}

# FILE SOURCE [KEY=VALUE...]
judge() {
	local read=(tshark -r "$1" -o ip.check_checksum:TRUE)
	# RoCE leaves it zero (annex A17.3.2.4).
	read+=(-o udp.ignore_ipv6_zero_checksum:TRUE)
	# These guess that random payloads are theirs.
	read+=(--disable-protocol rpcordma --disable-protocol smb_direct --disable-protocol iser
		--disable-protocol nvme-rdma --disable-protocol smc --disable-protocol infiniband_sdp
		--disable-heuristic mellanox_eoib --disable-heuristic eth_over_ib)
	"${read[@]}" -Y '_ws.malformed || _ws.expert.severity >= error' >wrong.txt
	cat wrong.txt
	[ ! -s wrong.txt ]
	"${read[@]}" >decoded.txt
	grep -q 'CM: ConnectRequest' decoded.txt
	grep -q 'RC Acknowledge' decoded.txt
	"$here/judge.py" "$@"
}

every_test_runs_both_ways_of_connecting() {
	local test
	for test in {send,write,read,atomic}_{lat,bw}; do
		local options=("$test" --verify -n 200)
		[[ $test == atomic* ]] || options+=(-s 3001)
		between $eth $eth 192.0.2.1 "${options[@]}"
		between $eth,ip=fd00::11/64,loss=0.01 $eth,ip=fd00::12/64,loss=0.01 fd00::11 "${options[@]}" -R
	done
	between $eth $eth 192.0.2.1 send_lat -c UD -a -n 20 --verify
	grep -E '^ 1024 ' server.log
}

frames_are_well_formed() {
	local test
	for test in send_lat write_bw read_lat atomic_lat; do
		local options=("$test" -R -n 5 --verify)
		[[ $test == atomic* ]] || options+=(-s 2501)
		between $eth,pcap=$test.pcap $eth 192.0.2.1 "${options[@]}"
	done
	mergecap -a -F pcap -w all.pcap ./*_*.pcap
	judge all.pcap 192.0.2.2
	grep -q 'ARP' decoded.txt
}

vlan_and_dscp_are_on_the_wire() {
	local keys=vlan=100,priority=3,dscp=26 net
	for net in 198.51.100. fd01::; do
		between "$eth,$keys,ip=${net}1/24,pcap=vlan.pcap" "$eth,$keys,ip=${net}2/24" ${net}1 \
			send_lat -R -n 5 -s 2000 --verify
		judge vlan.pcap ${net}2 ${keys//,/ }
	done
	serve ip netns exec a "$perf" send_lat -R -d $eth,vlan=100,ip=198.51.100.1/24
	fails 1 "nothing answers ARP" on b "$perf" send_lat -R -d $eth,vlan=101,ip=198.51.100.2/24 198.51.100.1
	kill $!
	wait
}

a_capture_of_shared_memory_decodes() {
	serve "$perf" read_lat -R -n 5 -s 5001 -d soft,ip=192.0.2.1,pcap=shm.pcap
	"$perf" read_lat -R -n 5 -s 5001 -d soft,ip=192.0.2.2 192.0.2.1
	served
	judge shm.pcap 192.0.2.1 link=shm
	grep -q 'Read Response Last' decoded.txt
}

# Linux is the router, so it also judges our ARP, neighbour discovery and IP headers.
a_gateway_reaches_another_subnet() {
	add_host c
	add_host d
	ip address add 198.51.100.254/24 dev to-c
	ip address add 203.0.113.254/24 dev to-d
	ip address add fd01::ff/64 dev to-c nodad
	ip address add fd02::ff/64 dev to-d nodad
	echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding
	serve on c "$perf" write_bw -R --verify -n 50 -d $eth,ip=198.51.100.1/24,gateway=198.51.100.254
	fails 1 "no route to 198.51.100.1" on d "$perf" write_bw -R -d $eth,ip=203.0.113.1/24 198.51.100.1
	on d "$perf" write_bw -R --verify -n 50 -d $eth,ip=203.0.113.1/24,gateway=203.0.113.254 198.51.100.1
	served
	serve on c "$perf" read_bw -R --verify -n 50 -d $eth,ip=fd01::1/64,gateway=fd01::ff
	on d "$perf" read_bw -R --verify -n 50 -d $eth,ip=fd02::1/64,gateway=fd02::ff fd01::1
	served
	# With no keys, the devices take their addresses and routes from their hosts.
	ip -n c address add 198.51.100.2/24 dev eth0
	ip -n d address add 203.0.113.2/24 dev eth0
	ip -n c route add default via 198.51.100.254
	ip -n d route add 198.51.100.0/24 via 203.0.113.254
	serve on c "$perf" write_bw -R --verify -n 50 -d $eth
	on d "$perf" write_bw -R --verify -n 50 -d $eth 198.51.100.2
	served
	# Endpoints carry a MAC address, which is of no use behind a router.
	ip -n c address add fd01::2/64 dev eth0 nodad
	ip -n d address add fd02::2/64 dev eth0 nodad
	ip -n c route add default via fd01::ff
	ip -n d route add default via fd02::ff
	serve on c "$perf" read_bw --verify -n 50 -d $eth,ip=fd01::2
	on d "$perf" read_bw --verify -n 50 -d $eth,ip=fd02::2 198.51.100.2
	served
}

jumbo_frames_are_whole() {
	ip link add name big0 mtu 9000 type veth peer name big1 mtu 9000
	ip link set big0 up
	ip link set big1 up
	serve "$perf" send_bw -R --verify -n 100 -d soft,link=eth,iface=big0,ip=fd03::1
	"$perf" send_bw -R --verify -n 100 -d soft,link=eth,iface=big1,ip=fd03::2 fd03::1
	served
	grep 'Mtu *: 4096' server.log
}

memif_is_a_port() {
	local memif=net_memif0,socket=/run/memif.sock,bsize=8192 name=soft,link=eth,port=net_memif0,mtu=9000
	serve "$perf" --vdev $memif,role=server -- write_bw -R --verify -d $name,ip=192.0.2.1
	"$perf" --vdev $memif,role=client -- write_bw -R --verify -d $name,ip=192.0.2.2 192.0.2.1
	served
	grep 'Mtu *: 4096' server.log
}

tap_is_a_port() {
	serve "$perf" --vdev net_tap0,iface=tap0 -- send_bw -R --verify -n 50 -d soft,link=eth,port=0,ip=fd04::1
	"$perf" send_bw -R --verify -n 50 -d soft,link=eth,iface=tap0,mac=02:00:00:00:00:02,ip=fd04::2 fd04::1
	served
	fails 2 "the port takes at most" "$perf" --vdev net_tap0 -- send_lat -d soft,link=eth,port=0,mtu=9000
}

mistakes_are_named() {
	ip link add name idle0 type veth peer name idle1
	fails 2 "there is no interface 'none0'" "$perf" send_lat -d soft,link=eth,iface=none0
	fails 2 "there is no DPDK port '0'" "$perf" send_lat -d soft,link=eth,port=0
	fails 2 "not Ethernet" "$perf" send_lat -d soft,link=eth,iface=lo
	fails 1 "ip link set idle0 up" "$perf" send_lat -d soft,link=eth,iface=idle0
	fails 2 "interface eth0 has 1500" on a "$perf" send_lat -d $eth,mtu=9000
	fails 1 "CAP_NET_RAW" on a setpriv --bounding-set -net_raw "$perf" send_lat -d $eth
	fails 2 "gateway needs a subnet" on a "$perf" send_lat -d $eth,ip=192.0.2.9,gateway=192.0.2.8
	fails 1 "/none/a.pcap" "$perf" send_lat -d soft,pcap=/none/a.pcap
	ip link set idle0 up
	fails 1 "has no link" "$perf" send_lat --pair --timeout 0.2 -d soft,link=eth,iface=idle0
}

the_conformance_suite_passes_across_a_cable() {
	ip link add name left type veth peer name right
	ip link set left up
	ip link set right up
	ip address add 198.18.0.1/24 dev left
	"$conformance" --expect "$here/../conformance/expected/soft.txt" \
		--second soft,link=eth,iface=right,ip=198.18.0.2/24 soft,link=eth,iface=left 2>&1 |
		grep -vE '^\[( RUN|       OK)'
}

eight_senders_share_a_bottleneck() {
	HOSTS_ARE_ISOLATED='' "$here/../bench/incast.sh" "$incast" --untimed
}

[ $# -gt 3 ] || set -- "$@" every_test_runs_both_ways_of_connecting frames_are_well_formed \
	vlan_and_dscp_are_on_the_wire a_capture_of_shared_memory_decodes a_gateway_reaches_another_subnet \
	jumbo_frames_are_whole memif_is_a_port tap_is_a_port mistakes_are_named \
	the_conformance_suite_passes_across_a_cable eight_senders_share_a_bottleneck
run_checks "${@:4}"
