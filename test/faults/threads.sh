#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# `./dev test --threads`: several lcores and the control thread, under ThreadSanitizer, on each link.
# Usage: threads.sh BUILD_DIRECTORY

set -euo pipefail
# shellcheck source=test/common/hosts.sh
source "$(dirname "$0")/../common/hosts.sh"
build_dir=$(realpath "$1")
expected=$(realpath "$(dirname "$0")/../conformance/expected")
export RDMADEV_SYSROOT=/nonexistent TSAN_OPTIONS
TSAN_OPTIONS=suppressions=$(realpath "$(dirname "$0")/threads.supp")

ip link add name left type veth peer name right
ip link set left up
ip link set right up

# It cannot see order that comes over a wire, so the suites that inspect a peer's memory are left out.
# ThreadSanitizer's memory layout does not survive every kernel's address randomisation.
suites() {
	local suite
	for suite in thread connection failure packets packet_ends keepalive srq serving; do
		setarch -R "$build_dir/test/conformance/rdmadev-conformance" --suite $suite "$@"
	done
}

shm() {
	suites --expect "$expected/soft.txt" soft
}

eth() {
	suites --expect "$expected/soft.txt" soft,link=eth,iface=left,ip=198.18.0.1/24 \
		--second soft,link=eth,iface=right,ip=198.18.0.2/24
}

iwarp() {
	suites --expect "$expected/iwarp-extended.txt" iwarp,ip=127.0.0.1,extensions=1,timeout_ms=3000
}

run_checks shm eth iwarp
