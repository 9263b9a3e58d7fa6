# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash disable=SC2154
# For iwarp.sh: on a link of 10 Mbit/s each way, neither siw nor stock perftest makes us report more.

# LIMIT: the table on standard input has an average, and neither that nor its peak reaches LIMIT Gb/s.
is_below() {
	tee /dev/stderr | awk -v limit="$1" '$1 == 3000 { good = $4 > 0 && $4 < limit && $3 < limit } END { exit !good }'
}

# LIMIT TEST [OPTION...]: the stock program as client and then as server.
stock_is_below() {
	local options=("${@:3}" -R -s 3000 --report_gbits)
	local perf=("$host_bin/rdmadev-perf" "$2" -d "$ours,ip=192.0.2.1" "${options[@]}" "${patient[@]}")
	serve "${perf[@]}"
	linux "ib_$2" "${options[@]}" "${slow[@]}" 192.0.2.1
	served 3000
	is_below "$1" <server.log
	linux "ib_$2" "${options[@]}" "${slow[@]}" &
	linux_listens 18515
	"${perf[@]}" 192.0.2.2 | is_below "$1"
	wait $!
}

# LIMIT TEST [OPTION...]: ours on siw as the client.
siw_is_below() {
	local options=("${@:2}" -s 3000 --report_gbits --timeout 30)
	serve "$host_bin/rdmadev-perf" -d "$ours,ip=192.0.2.1" "${options[@]}"
	linux rdmadev-perf -d siw0 "${options[@]}" 192.0.2.1 | is_below "$1"
	served 3000
	is_below "$1" <server.log
}

slow_link() {
	# On a full link, siw at times sums a frame's payload twice, and we then refuse its CRC.
	local ours=$ours,crc=0
	local shaper=(root tbf rate 10mbit burst 4k latency 50ms)
	trap 'tc qdisc del dev tap0 root; linux tc qdisc del dev eth0 root' EXIT
	tc qdisc add dev tap0 "${shaper[@]}"
	linux tc qdisc add dev eth0 "${shaper[@]}"
	stock_is_below 0.0105 write_bw -n 100
	stock_is_below 0.0105 send_bw -n 100
	stock_is_below 0.021 send_bw -n 100 -b
	siw_is_below 0.0105 write_bw -D 0.5
	siw_is_below 0.021 send_bw -n 100 -b
}
