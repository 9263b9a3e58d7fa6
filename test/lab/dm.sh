#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The host's half of `./dev lab dm`. Usage: dm.sh BUILD_DIRECTORY [CHECK...]
set -euo pipefail
# The vfio and kernel labs run the suites for on-chip memory and dma-bufs too.
if [ -n "${LAB_QUICK:-}" ]; then
	echo "lab: the dm lab runs only without --quick"
	exit 0
fi
# shellcheck source=test/lab/common.sh
source "$(dirname "$0")/common.sh"

cp -r "$source_dir/test/conformance/expected" .
add_card 1 memic_busy=5
add_card 2
kernel_options=numa=fake=2 run_with_cards dm-guest.sh "${@:2}"
