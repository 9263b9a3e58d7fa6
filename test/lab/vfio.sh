#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The host's half of `./dev lab vfio`: seven software cards, a guest, and a peer for the benchmark.
# It needs root, and takes a network namespace of its own.
# Usage: vfio.sh BUILD_DIRECTORY [CHECK...]

set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
build_dir=$(realpath "$1")
guest=$source_dir/devtools/guest.sh
root=$("$guest" root)
[ -n "${LAB_IS_ISOLATED:-}" ] || LAB_IS_ISOLATED=yes exec unshare --net "$0" "$@"
shift
work=$root-work/$(sha256sum <<<"$source_dir" | cut -c1-8)
mkdir -p "$work"
cd "$work"

echo "lab: building for the guest"
"$guest" compile "$root" "$source_dir" "$work/forky" >compile.log 2>&1 || {
	cat compile.log
	exit 1
}
cp forky/build/test/lab/lab-card forky/usr/bin/
rm -rf host
meson install -C "$build_dir" --no-rebuild --quiet --destdir "$work/host"
host_bin=$(dirname "$(find "$work/host" -name rdmadev-perf)")
cp "$build_dir/test/lab/lab-card" "$host_bin"
cp "$source_dir/test/lab/vfio-guest.sh" .

sockets=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$sockets"' EXIT
qemu=(-smp 2 -device 'intel-iommu,intremap=on,caching-mode=on')

# Card N is at 0N:00.0, behind a root port that gives it an IOMMU group of its own.
add_card() {
	local number=$1
	shift
	"$host_bin/rdmadev-softhca" --socket "$sockets/$number" "$@" >"card$number.log" 2>&1 &
	cards+=($!)
	qemu+=(-device "pcie-root-port,id=port$number,chassis=$number" -device
		"{\"driver\":\"vfio-user-pci\",\"bus\":\"port$number\",\"socket\":{\"type\":\"unix\",\"path\":\"$sockets/$number\"}}")
	timeout 30 sh -c "until [ -S '$sockets/$number' ]; do sleep 0.1; done"
}

cards=()
add_card 1
add_card 2 loss=0.02,dup=0.02,reorder=0.02
add_card 3 --die doorbells=200,how=stall
add_card 4 --die doorbells=200,how=assert
add_card 5 --die command=0x500,how=hang # CREATE_QP
add_card 6 --die command=0x103,how=unplug # TEARDOWN_HCA
add_card 7 --die doorbells=200,how=unplug

ip link set lo up
ip tuntap add tap0 mode tap
ip address add 192.0.2.1/24 dev tap0
ip link set tap0 up
qemu+=(-netdev 'tap,id=net,ifname=tap0,script=no,downscript=no' -device 'virtio-net-pci,netdev=net,romfile=')
# With this, the guest can run the host's build on the host's DPDK and libmlx5.
qemu+=(-virtfs 'local,mount_tag=usr,path=/usr,security_model=none,readonly=on,multidevs=remap')

# The guest asks for a server by leaving its options in a file, and finds the exit status in another.
serve_benchmarks() {
	local options status
	while sleep 0.2; do
		[ -f request ] || continue
		read -ra options <request
		rm request
		status=0
		timeout 120 "$host_bin/rdmadev-perf" "${options[@]}" -d soft,ip=198.51.100.1 \
			>server.log 2>&1 || status=$?
		echo $status >status.new
		mv status.new status
	done
}
rm -f request status
serve_benchmarks &

GUEST_APPEND='intel_iommu=on hugepages=128' GUEST_TIMEOUT=1500 "$guest" run "$root" "${qemu[@]}" -- \
	bash vfio-guest.sh "${host_bin#"$work"}" "$@"
# Every server has outlived its guest.
for card in "${cards[@]}"; do
	kill -0 "$card"
done
