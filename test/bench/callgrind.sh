# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# Counting a program's instructions inside its functions named counted_*.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# All of those, less their calls that run the software HCA, plus the driver's own submit and poll,
# which those wrap. In the profile, a call's whole cost follows its "calls" line.
count() {
	valgrind --tool=callgrind --quiet --collect-atstart=no --toggle-collect='counted_*' \
		--compress-strings=no --fair-sched=yes --callgrind-out-file="$scratch/profile" "$@" >&2
	awk '
	/^cfn=/ { callee = substr($0, 5); sub(/\..*/, "", callee) }
	/^calls=/ { getline; cost[callee] += $2 }
	/^totals:/ { total = $2 }
	END {
		device = cost["settle"] + cost["soft_submit"] + cost["soft_poll"]
		print total - device + cost["mlx_submit"] + cost["mlx_poll"]
		exit !(cost["soft_poll"] && cost["mlx_poll"] && !cost["soft_submit"] == !cost["mlx_submit"])
	}' "$scratch/profile"
}
