#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The host's half of `./dev lab ucx`: the host's stock ucx_perftest over rc_mlx5 with DEVX, on
# Linux's mlx5 drivers and the software HCA. Usage: ucx.sh BUILD_DIRECTORY [CHECK...]

set -euo pipefail
if [ -n "${LAB_QUICK:-}" ]; then
	echo "lab: the ucx lab runs only without --quick"
	exit 0
fi
# shellcheck source=test/lab/common.sh
source "$(dirname "$0")/common.sh"

# Cards 1 and 2 are Ethernet, and 3 and 4 InfiniBand. The guest reads their traces.
rm -f ucx-*.trace
for number in 1 2; do
	add_card $number "fabric=eth$$,trace=ucx-$number.trace"
done
for number in 3 4; do
	add_card $number "fabric=ib$$,port_type=ib,trace=ucx-$number.trace"
done
# The guest's own UCX has no verbs transports, so it runs the host's.
qemu+=(-virtfs 'local,mount_tag=usr,path=/usr,security_model=none,readonly=on,multidevs=remap')
kernel_options="iommu=pt tsc=reliable" run_with_cards ucx-guest.sh lab "${@:2}"
