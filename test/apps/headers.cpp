/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

// The installed headers, from C++.

#include <cstring>

#include <rdmadev_ipoib.h>

int
main()
{
	rdmadev_cq_conf cq = RDMADEV_CQ_CONF_DEFAULT;
	rdmadev_srq_conf srq = RDMADEV_SRQ_CONF_DEFAULT;
	rdmadev_qp_conf qp = RDMADEV_QP_CONF_DEFAULT;
	rdmadev_qp_info info = RDMADEV_QP_INFO_DEFAULT;
	rdmadev_dm_conf dm = RDMADEV_DM_CONF_DEFAULT;
	rdmadev_listen_conf listen = RDMADEV_LISTEN_CONF_DEFAULT;
	rdmadev_connect_conf connect = RDMADEV_CONNECT_CONF_DEFAULT;
	rdmadev_pkt_conf pkt = RDMADEV_PKT_CONF_DEFAULT;
	rdmadev_ipoib_conf ipoib = RDMADEV_IPOIB_CONF_DEFAULT;

	return dm.size != sizeof(dm) || listen.size != sizeof(listen) ||
	       connect.size != sizeof(connect) || pkt.size != sizeof(pkt) ||
	       ipoib.size != sizeof(ipoib) || cq.size != sizeof(cq) || srq.size != sizeof(srq) ||
	       qp.size != sizeof(qp) || info.size != sizeof(info) ||
	       std::strcmp(rdmadev_status_str(RDMADEV_STATUS_OK), "success") != 0;
}
