#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

#
# Run the tests of changing interfaces on a network of their own. Usage: interfaces.sh PROGRAM [PATTERN]

set -euo pipefail
# shellcheck source=test/common/hosts.sh
source "$(dirname "$0")/../common/hosts.sh"
"$@"
