# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash disable=SC2034
# Timed rows: ours and the peer's in turn, in a network namespace, each end pinned to a core.
# Source it first. The script's argument is the build directory.

# shellcheck source=test/common/hosts.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/hosts.sh"
programs=$(realpath "$1")/test/bench perf=$(realpath "$1")/app/perf/rdmadev-perf
read -r first second < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2])')

# NAME UNIT OURS PEER: each command prints a figure, and ours may add its 99.9th percentile.
paired() {
	local ours tail peer
	for _ in $(seq "${runs:-7}"); do
		ours=$($3)
		peer=$($4)
		read -r ours tail <<<"$ours"
		echo "$1 $ours ${peer%% *} $2 $tail"
	done
}

# KEY...: from the JSON of rdmadev-perf.
figures() {
	python3 -c 'import json, sys; row = json.load(sys.stdin)["results"][0]; print(*(row[key] for key in sys.argv[1:]))' "$@"
}

listening() {
	timeout 10 sh -c "until ss -Htln | grep -q ':$1 '; do sleep 0.01; done"
}

# TRANSPORT COLUMN OPTION...
ucx() {
	export UCX_TLS=$1 UCX_NET_DEVICES=all
	timeout 60 ucx_perftest -c "$first" -p 13337 >/dev/null &
	listening 13337
	ucx_perftest 127.0.0.1 -c "$second" -p 13337 "${@:3}" | awk -v column="$2" '$1 == "Final:" { print $column }'
	wait $!
}
