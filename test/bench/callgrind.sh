# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# Counting what a program does inside its functions named counted_*.

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

profile() {
	valgrind --tool=callgrind --quiet --collect-atstart=no --toggle-collect='counted_*' \
		--compress-strings=no --compress-pos=no --fair-sched=yes \
		--callgrind-out-file="$scratch/profile" "$@" >&2
}

# Instructions on `soft`: all of those, less their calls that run the software HCA, plus the driver's
# own submit and poll, which those wrap. In the profile, a call's whole cost follows its "calls" line.
count() {
	profile "$@"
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

# On a card: instructions, barriers, and lines that a cold cache had to fetch.
count_on_a_card() {
	profile --instr-atstart=no --dump-instr=yes --dump-line=no --cache-sim=yes --D1=32768,8,64 --I1=32768,8,64 \
		--LL=1048576,16,64 "$@"
	python3 "$(dirname "${BASH_SOURCE[0]}")/profile.py" "$scratch/profile"
}
