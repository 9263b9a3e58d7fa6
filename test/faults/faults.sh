#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

#
# A program of fault tests, on a network of its own. Usage: faults.sh PROGRAM shm|eth|iwarp [PATTERN]

set -euo pipefail
# shellcheck source=test/common/hosts.sh
source "$(dirname "$0")/../common/hosts.sh"

case $2 in
shm)
	devices=(soft soft)
	;;
eth)
	ip link add name left type veth peer name right
	ip link set left up
	ip link set right up
	devices=('soft,link=eth,iface=left,ip=198.18.0.1/24' 'soft,link=eth,iface=right,ip=198.18.0.2/24')
	;;
iwarp)
	devices=('iwarp,extensions=1,timeout_ms=1000' 'iwarp,extensions=1,timeout_ms=1000')
	;;
esac

# So that the heap's figures count only what is in use.
export GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0:glibc.malloc.arena_max=1
# Thousands of devices come and go, and faulting their memory in again would take half of the run.
GLIBC_TUNABLES+=:glibc.malloc.trim_threshold=1073741824:glibc.malloc.mmap_threshold=33554432
"$1" "${devices[@]}" "${@:3}"
