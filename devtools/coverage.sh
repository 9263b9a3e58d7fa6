# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# ./dev coverage

# [--report | LAB...]. Counts add up from run to run, until build-coverage/ is deleted or rebuilt.
coverage() {
	local counts=$PWD/build-coverage/lab-counts
	[ "${1:-}" = --report ] || check_lab_names "$@"
	need_packages build test lab
	if [ "${1:-}" != --report ]; then
		build build-coverage all
		mkdir -p "$counts"
		[ $# -gt 0 ] || run_tests build-coverage --timeout-multiplier 4
		LAB_COVERAGE=$counts run_labs build-coverage "${*:-${labs[*]}}"
	fi
	python3 devtools/coverage.py build-coverage "$counts"
}
