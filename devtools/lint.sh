# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# shellcheck shell=bash
# ./dev lint

sources() {
	find lib drivers app examples test devtools .ci -type f \( "$@" \) | sort
}

# Each is made from its app's --help and a few lines in doc/man. BUILD_DIRECTORY APP
man_page() {
	SOURCE_DATE_EPOCH=1798156800 LC_ALL=C help2man --no-info --source=rdmadev --include="doc/man/rdmadev-$2.h2m" \
		"$1"/*/"$2/rdmadev-$2" | sed '1d'
}

lint() {
	local c_files scripts depth=() app apps=(perf testpmd softhca conformance)
	mapfile -t c_files < <(sources -name '*.[ch]' -o -name '*.cpp')
	mapfile -t scripts < <(sources -name '*.sh' -o -path .ci/run)

	if [ "${1:-}" = --fix ]; then
		clang-format -i "${c_files[@]}"
		return
	elif [ "${1:-}" = --man ]; then
		build build all
		for app in "${apps[@]}"; do
			man_page build "$app" >"doc/man/rdmadev-$app.1"
		done
		return
	fi
	echo "dev: clang-format, shellcheck, flake8, mypy and licence lines" >&2
	clang-format --dry-run --Werror "${c_files[@]}"
	shellcheck -x dev "${scripts[@]}"
	flake8 devtools test
	mypy --strict --cache-dir=/dev/null devtools test/precedent
	if grep -L SPDX-License-Identifier dev "${c_files[@]}" "${scripts[@]}" | grep .; then
		echo "dev: those files lack an SPDX line" >&2
		return 1
	fi

	# In CI, build/ is such a build.
	[ -n "${CI:-}" ] || build build-gcc all
	build build-clang all
	for app in "${apps[@]}"; do
		man_page build-clang "$app" | cmp -s - "doc/man/rdmadev-$app.1" || {
			echo "dev: the man page of rdmadev-$app is out of date: run ./dev lint --man" >&2
			return 1
		}
	done
	echo "dev: clang-tidy" >&2
	# The analyser's own limit, 225,000 steps in each function, would take a sixth of CI's time.
	[ -z "${CI:-}" ] || depth=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=30000})
	sources -name '*.c' | xargs -P "$(nproc)" -n 4 clang-tidy --quiet "${depth[@]}" -p build-clang 2>&1 |
		{ grep -v 'warnings\? generated' || true; }
}
