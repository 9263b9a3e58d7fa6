/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* The mix of every operation, with and without faults. */

#include "mix.h"

static void
report_what_the_mix_lacks(struct pair *pair)
{
	has(pair, RDMADEV_CAP_SEND_IMM);
	has(pair, RDMADEV_CAP_WRITE_IMM);
	has(pair, RDMADEV_CAP_ATOMIC);
	has(pair, RDMADEV_CAP_RNR);
	left_out_if(is_rxe(&pair->a), "RNR", "rxe at times never retries after an RNR NAK");
	left_out_if(is_siw(&pair->a), "empty_reads", "siw garbles an empty read");
}

static void
a_random_mix_matches_the_model(void **state)
{
	report_what_the_mix_lacks(*state);
	run_mix(*state, 1, NULL);
}

static void
a_random_mix_matches_the_model_under_faults(void **state)
{
	static const char *const signs[] = {"fault_lost",    "fault_duplicated", "fault_reordered",
					    "sequence_naks", "implied_naks",	 "rx_duplicates"};
	struct pair *pair = *state;

	need_loss(pair);
	report_what_the_mix_lacks(pair);
	run_mix(pair, 2, NULL);
	run_mix(pair, 3, NULL);
	for (size_t i = 0; injects_faults(pair) && i < RTE_DIM(signs); i++)
		assert_true(device_counter(pair->a.dev, signs[i]) > 10);
}

SUITE(model, TEST(a_random_mix_matches_the_model),
      LOSSY_TEST(a_random_mix_matches_the_model_under_faults));
