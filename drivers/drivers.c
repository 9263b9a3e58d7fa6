/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The drivers of this build, in the order in which they are asked about a name. */

#include "iwarp/iwarp.h"
#include "mlx5/mlx_access.h"
#include "verbs/verbs.h"

const struct rdev_driver *const rdev_drivers[] = {
	&mlx_soft_driver, &mlx_vfio_driver, &iwarp_driver, &verbs_driver, NULL,
};
