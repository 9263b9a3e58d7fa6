# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# ./dev lint

sources() {
	find lib drivers app examples test devtools .ci -type f \( "$@" \) | sort
}

lint() {
	local c_files scripts
	mapfile -t c_files < <(sources -name '*.[ch]' -o -name '*.cpp')
	mapfile -t scripts < <(sources -name '*.sh' -o -path .ci/run)

	if [ "${1:-}" = --fix ]; then
		clang-format -i "${c_files[@]}"
		return
	fi
	echo "dev: clang-format, shellcheck, flake8 and licence lines" >&2
	clang-format --dry-run --Werror "${c_files[@]}"
	shellcheck -x dev "${scripts[@]}"
	flake8 test
	if grep -L SPDX-License-Identifier dev "${c_files[@]}" "${scripts[@]}" | grep .; then
		echo "dev: those files lack an SPDX line" >&2
		return 1
	fi

	build build-gcc all
	build build-clang all
	echo "dev: clang-tidy" >&2
	sources -name '*.c' | xargs -P "$(nproc)" -n 4 clang-tidy --quiet -p build-clang 2>&1 |
		{ grep -v 'warnings\? generated' || true; }
}
