#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The guest's half of `./dev lab ucx`. Usage: ucx-guest.sh FUNCTION [ARGUMENT...]
# Another lab's guest can call ucx_perftests, if QEMU exports the host's /usr as in ucx.sh.

set -euo pipefail
# shellcheck source=test/lab/checks.sh
source checks.sh
# shellcheck source=test/lab/mlx5.sh
source mlx5.sh

root=/ucx
iterations=100

mount_the_hosts_ucx() {
	local directory
	[ ! -d $root ] || return 0
	mkdir -p $root/{usr,dev,sys,proc,tmp,etc/libibverbs.d}
	busybox mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose usr $root/usr
	for directory in dev sys proc; do
		busybox mount --rbind /$directory $root/$directory
	done
	for directory in bin lib lib64; do
		ln -s usr/$directory $root/$directory
	done
	cp /etc/libibverbs.d/mlx5.driver $root/etc/libibverbs.d/
}

# Print the tests as a batch file of ucx_perftest. The sizes lie on each side of the limits for
# scatter to CQE (32 and 64 bytes), for inline data, and for one packet.
batch() {
	local test size
	row() {
		echo "$1/$2/$3 -t $1 -D $2 -s $3"
	}
	for test in am_lat am_bw put_lat put_bw; do
		for size in 8 48 1000; do row $test short $size; done
		for size in 8 8000; do row $test bcopy $size; done
		for size in 16 8000; do row $test zcopy $size; done
	done
	row am_lat shortiov 48
	row am_bw shortiov 48
	row put_bw zcopy 100000
	for size in 8 48 8000; do row get bcopy $size; done
	for size in 65 100000; do row get zcopy $size; done
	for test in add_lat add_mr fadd swap cswap; do
		for size in 4 8; do row $test short $size; done
	done
}

# server|client DEVICE [ADDRESS]: become one side of the tests. A server takes its options from the
# client's command line, so each side names its device in a batch file of its own.
exec_side() {
	batch | sed "s/$/ -d $2:1/" >"$root/tmp/$1.batch"
	UCX_LOG_LEVEL=debug UCX_LOG_FILE=/tmp/$1.log exec "${place[@]}" timeout 900 chroot $root \
		ucx_perftest -x rc_mlx5 -d "$2:1" -b "/tmp/$1.batch" -n $iterations -w 10 -f -v "${@:3}"
}

# SERVER_DEVICE CLIENT_DEVICE [peer]: run every test between two RDMA devices, which may be the same.
# With "peer", the server runs in the peer's network namespace.
ucx_perftests() {
	local address=127.0.0.1 place=() server client name log status=0
	mount_the_hosts_ucx
	rm -f $root/tmp/*.log
	[ "${3:-}" != peer ] || address=$peer_address place=(nsenter "--net=$peer_namespace")
	exec_side server "$1" &
	server=$!
	eventually is_listening 13337 "${place[@]}"
	place=()
	exec_side client "$2" $address >/tmp/results &
	client=$!
	# If one side dies, the other would poll until its time ran out.
	wait -n $server $client || { status=$? && kill $server $client 2>/dev/null; } || true
	wait $server || status=$?
	wait $client || status=$?
	cat /tmp/results
	if grep -A 5 -E 'UCX +(FATAL|ERROR|WARN)' $root/tmp/*.log; then return 1; fi
	[ $status = 0 ]
	# ucx_perftest goes on after a test that the device does not offer, so look for every result.
	while read -r name _; do
		grep -qE "^$name, *$iterations," /tmp/results || { echo "no result for $name" && false; }
	done < <(batch)
	# UCX falls back to verbs in silence, and does without an indirect key that the device refuses.
	for log in "$root"/tmp/{server,client}.log; do
		grep -m 1 'opened DEVX md' "$log"
		grep -m 1 'connected rc devx qp' "$log"
		grep -m 1 'KSM registered memory' "$log"
	done
	echo "| $(batch | wc -l) tests of ucx_perftest passed with DEVX"
}

# CARD: in the card's trace, no command has been refused. A line's last word starts with the status.
nothing_was_refused() {
	grep -q '^command ' "ucx-$1.trace"
	if grep -E '^command .* (0[1-9a-f]|[1-9a-f].)[0-9a-f]*$' "ucx-$1.trace"; then return 1; fi
}

# SERVER_CARD CLIENT_CARD [peer]
between_cards() {
	attach_card "$1" "${3:-}"
	attach_card "$2"
	ucx_perftests "$(rdma_device "$1")" "$(rdma_device "$2")" "${3:-}"
	nothing_was_refused "$1"
	nothing_was_refused "$2"
	no_new_warnings
}

ethernet() {
	between_cards 1 2 peer
}

infiniband() {
	between_cards 3 4
}

# [CHECK...]
lab() {
	wanted=("$@")
	load_mlx5_drivers
	mount_the_hosts_ucx
	echo "lab: Linux $(uname -r), UCX $(chroot $root ucx_info -v | sed -n 's/.*[vV]ersion[= ]\([0-9.]*\).*/\1/p')"
	set +e
	check ethernet
	check infiniband
	summary
}

"$@"
