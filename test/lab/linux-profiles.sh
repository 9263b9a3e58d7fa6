#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# The host's half of `./dev lab profiles`: Linux's mlx5 drivers, stock perftest and net_mlx5 on every
# profile of the software HCA, and both our paths on each model as PF and as VF.
# A check is named by its keys, such as model=cx7,vf=1.
# Usage: linux-profiles.sh BUILD_DIRECTORY [KEYS...]

set -euo pipefail
if [ -n "${LAB_QUICK:-}" ]; then
	echo "lab: the profiles lab runs only without --quick"
	exit 0
fi
# shellcheck source=test/lab/common.sh
source "$(dirname "$0")/common.sh"

profiles=(
	'model='{cx4lx,cx5,cx6dx,cx7}',vf='{0,1}
	'model=cx6dx,'{real_time,relaxed_only,lag}'=1'
	'event_mask='{full,empty}
	'extended_atomics=0'
	'port_type=ib,'{'model=cx5','model=cx7','ib_virt=0','partition=0x8002','vf=1'}
)
[ $# = 1 ] || profiles=("${@:2}")
cp -r "$source_dir/test/conformance/expected" .

# Card 1 is the peer of every Ethernet card. An InfiniBand card's peer is card 2, or card 3 if the
# two must share a partition.
add_card 1 fabric=eth$$
add_card 2 fabric=ib$$,port_type=ib
add_card 3 fabric=ib$$,port_type=ib,partition=0x8002
for keys in "${profiles[@]}"; do
	fabric=eth$$
	[[ $keys != *port_type=ib* ]] || fabric=ib$$
	add_card $((${#cards[@]} + 1)) "fabric=$fabric,$keys"
done
guest_timeout=9000 kernel_options="iommu=pt tsc=reliable" run_with_cards linux-profiles-guest.sh "${profiles[@]}"
