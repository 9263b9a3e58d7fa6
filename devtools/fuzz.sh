# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# ./dev fuzz

fuzz_targets() {
	ls test/fuzz/corpus
}

# SECONDS TARGET. What it learns, and any input that fails, stay in build-fuzz/runs.
fuzz_one() {
	local run=build-fuzz/runs/$2 status=0
	mkdir -p "$run/corpus"
	FUZZ_SEEDS=$run/corpus UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
		"build-fuzz/test/fuzz/fuzz-$2" -max_total_time="$1" -max_len=8192 -timeout=90 \
		-artifact_prefix="$run/" "$run/corpus" "test/fuzz/corpus/$2" >"$run/log" 2>&1 || status=$?
	if [ $status = 0 ]; then
		echo "ok      $2: $(grep '^Done' "$run/log")"
	else
		grep -avE '^#[0-9]|NEW_FUNC' "$run/log" | tail -n 60
		echo "FAILED  $2: see $run/log"
	fi
	return $((status != 0))
}

# [--seconds N] [TARGET...]
fuzz() {
	local seconds=600 target
	if [ "${1:-}" = --seconds ]; then
		seconds=${2:-}
		shift 2 || true
	fi
	if [[ ! $seconds =~ ^[1-9][0-9]{0,6}$ ]]; then
		echo "dev: --seconds takes a whole number from 1" >&2
		return 2
	fi
	for target; do
		if ! fuzz_targets | grep -qxF -- "$target"; then
			echo "dev: unknown target '$target'; the targets are: $(fuzz_targets | xargs)" >&2
			return 2
		fi
	done
	# shellcheck disable=SC2046
	[ $# -gt 0 ] || set -- $(fuzz_targets)
	need_packages build test fuzz
	# shellcheck disable=SC2046
	build build-fuzz $(printf 'test/fuzz/fuzz-%s ' "$@")
	export -f fuzz_one
	printf '%s\n' "$@" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz_one "$@"' - "$seconds"
}
