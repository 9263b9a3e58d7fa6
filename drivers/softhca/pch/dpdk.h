/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* These bring all of the compiler's vector intrinsics, which take longer to parse than our code. */

#include <rte_cycles.h>
#include <rte_ether.h>
