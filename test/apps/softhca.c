/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* rdmadev-softhca, facing a client and a guest that make no sense. */

#include <errno.h>
#include <linux/pci_regs.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <rte_byteorder.h>
#include <rte_common.h>

#include "prm_cmd.h"
#include "process.h"
#include "softhca/pci/vfio_user.h"
#include "softhca/softhca.h"

/* The guest's memory. Only its middle third is mapped, and the rest must stay as it is. */
enum { PAGE = 4096, MAPPED = 32 * PAGE, BASE = 0x100000, UNTOUCHED = 0xee };
enum { QUEUE = BASE, IN_BOX = BASE + PAGE, OUT_BOX = BASE + 2 * PAGE, SPARE = BASE + 8 * PAGE };
enum { BAR = VFIO_PCI_BAR0_REGION_INDEX, CONFIG = VFIO_PCI_CONFIG_REGION_INDEX };
enum { UNANSWERED = -1, DELIVERY = 0x100 };
enum { MEMIC_AT = 24 << 20 }; /* in the default profile's BAR */

#define ACCESS_HEADER offsetof(struct vfio_user_access, data)

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static struct vfio_user_message reply;
static struct process server;
static int connection, memory_fd;
static uint8_t *memory;

static uint8_t *
at(uint64_t iova)
{
	return memory + MAPPED + (iova - BASE);
}

/** @return The errno of the reply. */
static uint32_t
request(uint16_t command, const void *body, size_t size, int fd)
{
	struct vfio_user_header header = {.command = command, .size = sizeof(header) + size};
	struct iovec iov[] = {{&header, sizeof(header)}, {(void *)body, size}};
	char control[CMSG_SPACE(sizeof(fd))] __rte_aligned(sizeof(size_t)) = {0};
	struct msghdr message = {.msg_iov = iov, .msg_iovlen = RTE_DIM(iov)};
	struct cmsghdr *rights = (struct cmsghdr *)control;

	if (fd >= 0) {
		*rights = (struct cmsghdr){CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS};
		memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	assert_int_equal(sendmsg(connection, &message, MSG_NOSIGNAL), header.size);
	assert_true(recv(connection, &reply, sizeof(reply), 0) >= (ssize_t)sizeof(header));
	assert_int_equal(reply.header.command, command);
	return reply.header.error;
}

static uint32_t
map(uint64_t offset, uint64_t iova, uint64_t size, uint32_t flags)
{
	struct vfio_user_dma_map body = {sizeof(body), VFIO_DMA_MAP_FLAG_READ | flags, offset, iova,
					 size};

	return request(VFIO_USER_DMA_MAP, &body, sizeof(body), memory_fd);
}

static uint32_t
unmap(uint64_t iova, uint64_t size)
{
	struct vfio_user_dma_unmap body = {sizeof(body), 0, iova, size};

	return request(VFIO_USER_DMA_UNMAP, &body, sizeof(body), -1);
}

static uint32_t
write_word(uint32_t region, uint64_t offset, uint32_t word)
{
	struct vfio_user_access body = {offset, region, sizeof(word), {0}};

	memcpy(body.data, &word, sizeof(word));
	return request(VFIO_USER_REGION_WRITE, &body, ACCESS_HEADER + sizeof(word), -1);
}

static uint32_t
read_region(uint32_t region, uint64_t offset, uint32_t count)
{
	struct vfio_user_access body = {offset, region, count, {0}};

	return request(VFIO_USER_REGION_READ, &body, ACCESS_HEADER, -1);
}

/** Put a command in slot 0, with one mailbox each way. @return Its first bytes. */
static uint8_t *
prepare(uint16_t opcode, uint32_t in_size, uint32_t out_size)
{
	uint8_t *entry = memset(at(QUEUE), 0, SPARE - QUEUE);
	uint8_t *in = PRM_AT(cmd_queue_entry, entry, command_input_inline_data);

	PRM_SET(cmd_queue_entry, entry, type, PRM_PCI_CMD_XPORT);
	PRM_SET(cmd_queue_entry, entry, input_length, in_size);
	PRM_SET(cmd_queue_entry, entry, output_length, out_size);
	prm_store64(PRM_AT(cmd_queue_entry, entry, input_mailbox_pointer_63_32), IN_BOX);
	prm_store64(PRM_AT(cmd_queue_entry, entry, output_mailbox_pointer_63_32), OUT_BOX);
	PRM_SET(cmd_queue_entry, entry, ownership, 1);
	PRM_SET(nop_in, in, opcode, opcode);
	return in;
}

/** @return The firmware's status, DELIVERY plus a delivery status, or UNANSWERED. */
static int
ring(void)
{
	const uint8_t *entry = at(QUEUE);

	assert_int_equal(
		write_word(BAR, PRM_OFFSET(initial_seg, command_doorbell_vector), RTE_BE32(1)), 0);
	if (PRM_GET(cmd_queue_entry, entry, ownership))
		return UNANSWERED;
	if (PRM_GET(cmd_queue_entry, entry, status) != 0)
		return DELIVERY + (int)PRM_GET(cmd_queue_entry, entry, status);
	return (int)PRM_GET(nop_out, PRM_AT(cmd_queue_entry, entry, command_output_inline_data),
			    status);
}

static int
run(uint16_t opcode, uint32_t in_size, uint32_t out_size)
{
	prepare(opcode, in_size, out_size);
	return ring();
}

static int
give_pages(uint64_t first, uint32_t count)
{
	uint8_t *in = prepare(PRM_CMD_OP_MANAGE_PAGES, 16 + 8 * count, 16);

	PRM_SET(nop_in, in, op_mod, PRM_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS);
	PRM_SET(manage_pages_in, in, input_num_entries, count);
	for (uint64_t i = 0; i < count; i++)
		prm_store64(at(IN_BOX + 8 * i), first + i * PAGE);
	return ring();
}

static void
power_on(void)
{
	write_word(CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
	write_word(BAR, PRM_OFFSET(initial_seg, cmdq_phy_addr_31_12), RTE_BE32(QUEUE));
	assert_int_equal(run(PRM_CMD_OP_ENABLE_HCA, 16, 16), PRM_CMD_STAT_OK);
	PRM_SET(set_issi_in, prepare(PRM_CMD_OP_SET_ISSI, 16, 16), current_issi, 1);
	assert_int_equal(ring(), PRM_CMD_STAT_OK);
}

static void
attach(void)
{
	struct timeval patience = {.tv_sec = (time_t)PATIENCE_SECONDS};

	connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	assert_int_equal(connect(connection, (struct sockaddr *)&address, sizeof(address)), 0);
	assert_int_equal(map(MAPPED, BASE, MAPPED, VFIO_DMA_MAP_FLAG_WRITE), 0);
	power_on();
}

static int
start_server(void **state __rte_unused)
{
	memset(memory, UNTOUCHED, (size_t)3 * MAPPED);
	start(&server, "--socket %s fabric=nonsense", address.sun_path);
	wait_for_output(&server, "is waiting on");
	attach();
	return 0;
}

static int
stop_server(void **state __rte_unused)
{
	kill(server.pid, SIGTERM);
	finish(&server, 0);
	close(connection);
	assert_int_equal(access(address.sun_path, F_OK), -1);
	assert_true(all_bytes_are(memory, MAPPED, UNTOUCHED));
	assert_true(all_bytes_are(at(BASE + MAPPED), MAPPED, UNTOUCHED));
	return 0;
}

static void
bad_messages_get_errors(void **state __rte_unused)
{
	struct vfio_user_header huge = {.command = VFIO_USER_REGION_WRITE, .size = UINT32_MAX};
	struct stat status;

	assert_true(stat(address.sun_path, &status) == 0 && (status.st_mode & 077) == 0);
	assert_int_equal(read_region(CONFIG, 0, 4), 0);
	assert_memory_equal(reply.access.data, "\xb3\x15\x17\x10", 4);
	assert_int_equal(request(999, "", 0, -1), ENOTSUP);
	assert_int_equal(request(VFIO_USER_DMA_MAP, "", 1, memory_fd), EINVAL);
	assert_int_equal(read_region(CONFIG, 4094, 4), EINVAL);
	assert_int_equal(read_region(BAR, UINT64_MAX - 1, 4), EINVAL);
	assert_int_equal(read_region(BAR, 0, VFIO_USER_MAX_DATA + 1), EINVAL);
	assert_int_equal(write_word(BAR + 1, 0, 0), EINVAL);
	assert_int_equal(map(0, BASE + PAGE, PAGE, 0), EEXIST);
	assert_int_equal(map((uint64_t)2 * MAPPED, 0, MAPPED + PAGE, 0), EINVAL);
	assert_int_equal(map(0, -(uint64_t)PAGE, (uint64_t)2 * PAGE, 0), EINVAL);
	assert_int_equal(unmap(BASE, 0), EINVAL);

	assert_int_equal(send(connection, &huge, sizeof(huge), 0), sizeof(huge));
	assert_int_equal(recv(connection, &reply, sizeof(reply), 0), 0);
	close(connection);
	attach();
}

static void
bad_commands_get_statuses(void **state __rte_unused)
{
	assert_int_equal(run(0x7777, 16, 16), PRM_CMD_STAT_BAD_OP_ERR);
	assert_int_equal(run(PRM_CMD_OP_NOP, 4, 16),
			 DELIVERY + PRM_CMD_DELIVERY_STAT_IN_LENGTH_ERR);
	assert_int_equal(run(PRM_CMD_OP_NOP, 16, UINT32_MAX),
			 DELIVERY + PRM_CMD_DELIVERY_STAT_OUT_LENGTH_ERR);
	assert_int_equal(run(PRM_CMD_OP_NOP, 1000, 16), DELIVERY + PRM_CMD_DELIVERY_STAT_FW_ERR);
	prepare(PRM_CMD_OP_NOP, 16, 100);
	PRM_SET(cmd_if_box, at(OUT_BOX), token, 9);
	assert_int_equal(ring(), DELIVERY + PRM_CMD_DELIVERY_STAT_TOK_ERR);
	prepare(PRM_CMD_OP_NOP, 1000, 16);
	prm_store64(PRM_AT(cmd_if_box, at(IN_BOX), next_pointer_63_32), IN_BOX);
	assert_int_equal(ring(), DELIVERY + PRM_CMD_DELIVERY_STAT_BAD_BLK_NUM_ERR);

	assert_int_not_equal(run(PRM_CMD_OP_INIT_HCA, 32, 16), PRM_CMD_STAT_OK);
	assert_int_equal(give_pages(SPARE + 8, 1), PRM_CMD_STAT_BAD_PARAM_ERR);
	assert_int_equal(give_pages(BASE + MAPPED - PAGE, 2), PRM_CMD_STAT_BAD_PARAM_ERR);
	assert_int_equal(give_pages(SPARE, 16), PRM_CMD_STAT_OK);
	assert_int_equal(run(PRM_CMD_OP_INIT_HCA, 32, 16), PRM_CMD_STAT_OK);
	PRM_SET(access_register_in, prepare(PRM_CMD_OP_ACCESS_REG, 16, 32), register_id,
		PRM_REG_PAOS);
	assert_int_equal(ring(), PRM_CMD_STAT_BAD_INP_LEN_ERR);
	assert_int_equal(run(PRM_CMD_OP_ACCESS_REG, 32, 32), PRM_CMD_STAT_BAD_PARAM_ERR);

	assert_int_equal(request(VFIO_USER_DEVICE_RESET, "", 0, -1), 0);
	assert_int_equal(run(PRM_CMD_OP_NOP, 16, 16), UNANSWERED);
	power_on();
	assert_int_not_equal(run(PRM_CMD_OP_ALLOC_PD, 16, 16), PRM_CMD_STAT_OK);
}

static void
dma_follows_the_mappings(void **state __rte_unused)
{
	assert_int_equal(run(PRM_CMD_OP_NOP, 100, 100), PRM_CMD_STAT_OK);
	assert_int_equal(unmap(OUT_BOX, PAGE), 0);
	assert_int_equal(run(PRM_CMD_OP_NOP, 100, 100), DELIVERY + PRM_CMD_DELIVERY_STAT_FW_ERR);
	assert_int_equal(give_pages(OUT_BOX + PAGE, 1), PRM_CMD_STAT_OK);
	assert_int_equal(map(MAPPED + OUT_BOX - BASE, OUT_BOX, PAGE, 0), 0);
	assert_int_equal(run(PRM_CMD_OP_NOP, 100, 100), DELIVERY + PRM_CMD_DELIVERY_STAT_FW_ERR);
	assert_int_equal(run(PRM_CMD_OP_NOP, 100, 16), PRM_CMD_STAT_OK);
	write_word(CONFIG, PCI_COMMAND, PCI_COMMAND_MEMORY);
	assert_int_equal(run(PRM_CMD_OP_NOP, 16, 16), UNANSWERED);
}

/* Mostly zeros and small numbers, so that commands get past their first checks. */
static void
memic_takes_only_whole_words(void **state __rte_unused)
{
	struct vfio_user_access byte = {MEMIC_AT, BAR, 1, {0}};
	uint8_t *in;

	assert_int_equal(give_pages(SPARE, 16), PRM_CMD_STAT_OK);
	assert_int_equal(run(PRM_CMD_OP_INIT_HCA, 16, 16), PRM_CMD_STAT_OK);
	in = prepare(PRM_CMD_OP_ALLOC_MEMIC, PRM_SIZE(alloc_memic_in), 16);
	PRM_SET(alloc_memic_in, at(IN_BOX) - 16, range_start_addr, MEMIC_AT);
	PRM_SET(alloc_memic_in, at(IN_BOX) - 16, range_size, PAGE);
	PRM_SET(alloc_memic_in, at(IN_BOX) - 16, memic_size, PAGE);
	PRM_SET(alloc_memic_in, in, log_memic_addr_alignment, 0);
	assert_int_equal(ring(), PRM_CMD_STAT_OK);

	for (uint32_t offset = 0; offset <= PAGE; offset += PAGE)
		write_word(BAR, MEMIC_AT + offset, 0x11111111);
	request(VFIO_USER_REGION_WRITE, &byte, ACCESS_HEADER + 1, -1);
	read_region(BAR, MEMIC_AT, 4);
	assert_true(all_bytes_are(reply.access.data, 4, 0x11));
	read_region(BAR, MEMIC_AT, 2);
	assert_true(all_bytes_are(reply.access.data, 2, 0xff));
	read_region(BAR, MEMIC_AT + PAGE, 4);
	assert_true(all_bytes_are(reply.access.data, 4, 0xff));
}

static void
random_commands_and_doorbells(void **state __rte_unused)
{
	uint64_t seed = 1;
	unsigned int accepted = 0;

	assert_int_equal(give_pages(SPARE, 16), PRM_CMD_STAT_OK);
	assert_int_equal(run(PRM_CMD_OP_INIT_HCA, 32, 16), PRM_CMD_STAT_OK);
	for (int i = 0; i < 20000; i++) {
		uint32_t family = 2 + random_below(&seed, 9);
		uint16_t opcode = family << 8 | random_below(&seed, random_below(&seed, 128) + 1);
		uint8_t *in = prepare(opcode, 8 + random_below(&seed, 520), 528);
		int status;

		in[11] = random_below(&seed, 8);
		for (uint32_t left = random_below(&seed, 12); left > 0; left--)
			*at(IN_BOX + random_below(&seed, 512)) = 1 << random_below(&seed, 9);
		status = ring();
		assert_true(status != UNANSWERED && status < DELIVERY);
		accepted += status == PRM_CMD_STAT_OK;
		assert_int_equal(write_word(BAR,
					    PAGE * (1 + random_below(&seed, 40)) +
						    0x800 * random_below(&seed, 2) +
						    4 * random_below(&seed, 20),
					    random_below(&seed, UINT32_MAX)),
				 0);
	}
	assert_true(accepted > 100);
}

static void
bad_usage_gets_one_line(void **state __rte_unused)
{
	static const char *const cases[][2] = {
		{"loss=0.1", "give --socket"},
		{"--colour", "bad option '--colour'"},
		{"--socket s loss=2", "bad value '2' for loss"},
		{"--socket s --die how=hang", "does not say when"},
		{"--socket s --die doorbells=1,how=melt", "stall, hang, assert or unplug"},
	};
	struct process other;

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		start(&other, "%s", cases[i][0]);
		finish_failing(&other, 2, cases[i][1]);
	}
	start(&other, "--socket %s", address.sun_path);
	finish_failing(&other, 1, "cannot listen on");
}

#define SERVED(function) cmocka_unit_test_setup_teardown(function, start_server, stop_server)

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SERVED(bad_messages_get_errors),  SERVED(bad_commands_get_statuses),
		SERVED(dma_follows_the_mappings), SERVED(random_commands_and_doorbells),
		SERVED(bad_usage_gets_one_line),  SERVED(memic_takes_only_whole_words),
	};
	char directory[] = "/tmp/rdmadev-softhca-XXXXXX";

	program = argv[argc - 1];
	memory_fd = memfd_create("guest", MFD_CLOEXEC);
	if (mkdtemp(directory) == NULL || ftruncate(memory_fd, (off_t)3 * MAPPED) < 0)
		return 1;
	memory = mmap(NULL, (size_t)3 * MAPPED, PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", directory);
	return cmocka_run_group_tests_name("softhca", tests, NULL, NULL) | rmdir(directory);
}
