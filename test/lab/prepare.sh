#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Copyright(c) 2026 The rdmadev authors

# Only what every lab starts with: the guest's root folder, and our build for it.
# Usage: prepare.sh BUILD_DIRECTORY

set -euo pipefail
# shellcheck source=test/lab/common.sh
source "$(dirname "$0")/common.sh"
