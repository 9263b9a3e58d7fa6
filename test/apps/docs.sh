#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors
#
# Run what the apps' pages show: each block of sh, and each block of the shell's commands.

set -euo pipefail
source_dir=$1
export PATH=$2/app/perf:$2/app/testpmd:$PATH
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_oob_tcp_if_include=lo
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# PMIx's own leaks are not ours to mend.
echo leak:libpmix >leaks
export LSAN_OPTIONS=suppressions=leaks:fast_unwind_on_malloc=0

for page in perf mesh testpmd telemetry; do
	awk -v page=$page '/^```/ { file = $0 ~ /^```(sh|testpmd)$/ ? page "-" NR "." substr($0, 4) : ""; next }
		file { print > file }' "$source_dir/doc/$page.md"
	ls $page-* >/dev/null
	for block in "$page"-*; do
		trap 'echo "[  FAILED  ] $block"' ERR
		case $block in
		*.sh) echo 'wait $!' | cat <(echo 'true &') "$block" - >run && timeout 120 bash -e run </dev/null ;;
		*.testpmd) timeout 120 rdmadev-testpmd <"$block" ;;
		esac
		echo "[       OK ] $block"
	done
done

for column in soft:soft iwarp:iwarp iwarp+:iwarp,extensions=1; do
	trap 'echo "[  FAILED  ] features of $column"' ERR
	"$source_dir/test/common/features.sh" "$source_dir/doc/features.md" "${column%:*}" "${column#*:}"
	echo "[       OK ] features of $column"
done
