#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

#
# Control operations beside 10,000 QPs and beside 1,000. Usage: control.sh BUILD_DIRECTORY

set -euo pipefail
shopt -s inherit_errexit
# shellcheck source=test/bench/paired.sh
source "$(dirname "$0")/paired.sh"

# DRIVER: succeed if BENCH_ROWS chooses any row of this driver. One run measures them all.
has_chosen_row() {
	local operation
	for operation in connect disconnect flush destroy register deregister; do
		! is_chosen "control_$1_$operation" || return 0
	done
	return 1
}

for driver in soft iwarp; do
	has_chosen_row $driver || continue
	for _ in $(seq "${BENCH_RUNS:-3}"); do
		# A new namespace has no sockets that an earlier run left in TIME_WAIT.
		rows=$("$(dirname "$0")/../common/isolate.sh" timeout 600 "$programs/bench-control" $driver 10000 1000)
		while read -r operation many few; do
			! is_chosen "control_${driver}_$operation" || print_run "control_${driver}_$operation" us "$many" "$few"
		done <<<"$rows"
	done
done
