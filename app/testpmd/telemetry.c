/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Telling the user how to reach this process with dpdk-telemetry.py. */

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "testpmd.h"

#define SOCKET_NAME "/dpdk_telemetry.v2"
#define DESCRIPTORS_SEARCHED 1024

/* EAL does not say which socket it got: each process under one prefix has a number of its own. */
void
print_telemetry_command(void)
{
	for (int fd = 0; fd < DESCRIPTORS_SEARCHED; fd++) {
		struct sockaddr_un address = {0};
		socklen_t size = sizeof(address) - 1;
		const char *prefix;
		char *name;

		if (getsockname(fd, (struct sockaddr *)&address, &size) < 0 ||
		    address.sun_family != AF_UNIX ||
		    (name = strstr(address.sun_path, SOCKET_NAME)) == NULL)
			continue;
		*name = '\0';
		name += strlen(SOCKET_NAME);
		prefix = strrchr(address.sun_path, '/');
		if (prefix != NULL)
			printf("Telemetry: dpdk-telemetry.py -f %s -i %s\n", prefix + 1,
			       *name == ':' ? name + 1 : "0");
		return;
	}
}
