/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

// The installed headers, from C++.

#include <cstring>

#include <rdmadev.h>

int
main()
{
	rdmadev_cq_conf cq = RDMADEV_CQ_CONF_DEFAULT;
	rdmadev_srq_conf srq = RDMADEV_SRQ_CONF_DEFAULT;
	rdmadev_qp_conf qp = RDMADEV_QP_CONF_DEFAULT;
	rdmadev_qp_info info = RDMADEV_QP_INFO_DEFAULT;

	return cq.size != sizeof(cq) || srq.size != sizeof(srq) || qp.size != sizeof(qp) ||
	       info.size != sizeof(info) ||
	       std::strcmp(rdmadev_status_str(RDMADEV_OK), "success") != 0;
}
