#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# The conformance suite on each profile of the software HCA, and with each behaviour that only some
# firmware has. The full `./dev lab forky` ends with this, and it needs no root.
# Usage: profiles.sh BUILD_DIRECTORY [KEYS...]

set -uo pipefail
here=$(realpath "$(dirname "$0")")
conformance=$(realpath "$1")/test/conformance/rdmadev-conformance
# shellcheck source=test/lab/checks.sh
source "$here/checks.sh"
wanted=("${@:2}")
export RDMADEV_SYSROOT=/nonexistent

# KEYS [EXPECTED_LIST]
profile() {
	"$conformance" --expect "$here/../conformance/expected/${2:-soft}.txt" "soft,$1"
}

for vf in 0 1; do
	check profile model=cx4lx,vf=$vf soft-cx4lx
	for model in cx5 cx6dx cx7; do
		check profile model=$model,vf=$vf
	done
done
check profile model=cx7,relaxed_only=1 soft-relaxed
for keys in model=cx6dx,real_time=1 memic_short=1 extended_atomics=0 flush_unsignalled=0,reuse_mkeys=1 \
	vf=1,refuse_paos=1 lag=1; do
	check profile "$keys"
done
for keys in ib_virt=0 grh_required=1 partition=0x8002 model=cx7,vf=1; do
	check profile port_type=ib,sm_delay=0,$keys soft-infiniband
done
summary
