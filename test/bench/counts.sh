#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

#
# Our instructions on `soft`, beside those that counts.txt has on record. Usage: counts.sh BUILD_DIRECTORY

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/bench/callgrind.sh
source "$(dirname "$0")/callgrind.sh"
operations=3200

grep -v '^#' "$(dirname "$0")/counts.txt" | while read -r loop recorded; do
	total=$(count "$1/test/bench/bench-datapath" soft "$loop")
	awk "BEGIN { print \"${loop}_recorded\", $total / $operations, $recorded, \"instructions\" }"
done
