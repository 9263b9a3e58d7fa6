/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* --list: which cards there are, and what stands in the way of using them. */

#include <stdio.h>

#include "testpmd.h"

static void
print_number(const char *label, int32_t number)
{
	if (number < 0)
		printf("  %-12s none\n", label);
	else
		printf("  %-12s %d\n", label, number);
}

static int
print_card(const struct rdmadev_card *card, void *count)
{
	printf("%s  %s\n", card->name, card->model);
	printf("  %-12s %s\n",
	       "Driver:", card->kernel_driver[0] != '\0' ? card->kernel_driver : "none");
	print_number("NUMA node:", card->numa_node);
	if (card->link_speed > 0)
		printf("  %-12s %g GT/s x%u\n", "PCIe:", card->link_speed / 1000.0,
		       card->link_width);
	else
		printf("  %-12s unknown\n", "PCIe:");
	print_number("IOMMU group:", card->iommu_group);
	printf("  %-12s %s%s%s\n", "Usable:", card->error == 0 ? "yes" : "no",
	       card->problem[0] == '\0' ? ""
	       : card->error == 0	? ", but "
					: ": ",
	       card->problem);
	if (card->fix[0] != '\0')
		printf("  %-12s %s\n", "Fix:", card->fix);
	putchar('\n');
	++*(int *)count;
	return 0;
}

int
list_cards(void)
{
	int count = 0;

	if (library(rdmadev_card_list(print_card, &count)) < 0)
		return -1;
	printf("%sThe software HCA, `soft`, is always there.\n",
	       count == 0 ? "No mlx5 card was found. " : "");
	return 0;
}
