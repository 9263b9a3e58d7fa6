#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# Does a column of doc/features.md say what a device's capability query does?
# Usage: features.sh PAGE COLUMN DEVICE [TESTPMD]

set -euo pipefail

diff <(awk -F ' *[|] *' -v name="$2" '
	$2 == "`RDMADEV_CAP_`" { for (i = 4; i < NF; i++) if ($i == name) column = i }
	column && $2 ~ /^`/ && $column == "yes" { gsub("`", "", $2); print tolower($2) }' "$1" | sort | grep . || echo "no column") \
	<(printf 'port attach %s\nshow port info 1\n' "$3" | "${4:-rdmadev-testpmd}" --vdev iwarp -- |
		sed -n 's/^Capabilities: //p' | tr ' ' '\n' | sort)
