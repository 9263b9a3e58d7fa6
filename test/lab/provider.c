/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/*
 * Make libmlx5's VFIO provider send each command that it composes itself: those of its bring-up,
 * and of a PD, a UAR, umems and MRs. Usage: lab-provider PCI_ADDRESS
 */

#include <stdio.h>
#include <stdlib.h>

#include <infiniband/mlx5dv.h>

#include "support.h"

#define BUFFER_SIZE ((size_t)1 << 20)

static char *pci_address;

static void
register_memory(struct ibv_pd *pd, void *addr, size_t size, unsigned int access)
{
	unsigned int rights = access & IBV_ACCESS_LOCAL_WRITE;
	struct mlx5dv_devx_umem *umem = mlx5dv_devx_umem_reg(pd->context, addr, size, rights);
	struct ibv_mr *mr;

	assert_non_null(umem);
	assert_int_equal(mlx5dv_devx_umem_dereg(umem), 0);
	mr = ibv_reg_mr(pd, addr, size, access);
	assert_non_null(mr);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

static void
the_provider_makes_its_objects(void **state)
{
	const unsigned int need_local_write = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
	struct mlx5dv_vfio_context_attr attr = {.pci_name = pci_address};
	struct ibv_device **devices = mlx5dv_get_vfio_device_list(&attr);
	uint8_t *buffer = aligned_alloc(BUFFER_SIZE, BUFFER_SIZE);
	struct ibv_context *context;
	struct mlx5dv_devx_uar *uar;
	struct ibv_pd *pd;

	(void)state;
	assert_non_null(devices);
	context = ibv_open_device(devices[0]);
	assert_non_null(context);
	uar = mlx5dv_devx_alloc_uar(context, MLX5DV_UAR_ALLOC_TYPE_NC);
	assert_non_null(uar);
	pd = ibv_alloc_pd(context);
	assert_non_null(pd);
	/* The four lowest bits are local write, and remote write, read and atomic access. */
	for (unsigned int access = 0; access < 16; access++) {
		if ((access & need_local_write) != 0 && (access & IBV_ACCESS_LOCAL_WRITE) == 0)
			continue;
		register_memory(pd, buffer, 4096, access);
		register_memory(pd, buffer + 100, 70000, access);
		register_memory(pd, buffer, 8192, access | IBV_ACCESS_RELAXED_ORDERING);
	}
	assert_int_equal(ibv_dealloc_pd(pd), 0);
	mlx5dv_devx_free_uar(uar);
	assert_int_equal(ibv_close_device(context), 0);
	ibv_free_device_list(devices);
	free(buffer);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(the_provider_makes_its_objects)};

	if (argc != 2) {
		fputs("Usage: lab-provider PCI_ADDRESS\n", stderr);
		return 2;
	}
	pci_address = argv[1];
	return cmocka_run_group_tests_name("provider", tests, NULL, NULL);
}
