// SPDX-License-Identifier: BSD-2-Clause
#include "util/intern.h"
#include "unit.h"

TEST(a_map_agrees_with_a_plain_array)
{
	static uint64_t expected[5000];
	map(uint64_t) counts = {};
	uint64_t seed = 2;

	for (int i = 0; i < 50000; i++) {
		uint32_t key = random_below(&seed, ARRAY_SIZE(expected));
		uint64_t *count = map_put(&counts, &key, sizeof(key));

		if (count)
			*count += i + 1;
		expected[key] += i + 1;
	}
	for (uint32_t key = 0; key < ARRAY_SIZE(expected); key++) {
		const uint64_t *count = map_get(&counts, &key, sizeof(key));

		assert_int_equal(count ? *count : 0, expected[key]);
	}
	map_free(&counts);
}

TEST(runs_that_differ_only_in_length_stay_apart)
{
	static const char zeros[24];
	struct intern table = {};

	assert_int_equal(intern_find(&table, zeros, 0), -ENOENT);
	for (size_t size = 0; size <= sizeof(zeros); size++)
		assert_int_equal(intern_add(&table, zeros, size), size);
	for (size_t size = 0; size <= sizeof(zeros); size++) {
		assert_int_equal(intern_add(&table, zeros, size), size);
		assert_int_equal(intern_size(&table, size), size);
	}
	intern_free(&table);
}

static bool is_odd(const void *key, void *value, void *unused)
{
	(void)key, (void)unused;
	return *(uint64_t *)value % 2;
}

TEST(a_map_keeps_what_passes_a_test_and_can_grow_again)
{
	map(uint64_t) numbers = {};
	char key[32];

	for (uint64_t i = 0; i < 2000; i++) {
		uint64_t *value = map_put(&numbers, key, sprintf(key, "%*d", (int)i % 20, (int)i));

		assert_true(value && !*value);
		if (value)
			*value = i;
		if (i == 999)
			assert_int_equal(map_retain(&numbers, is_odd, NULL), 500);
	}
	for (uint64_t i = 0; i < 2000; i++) {
		uint64_t *value = map_get(&numbers, key, sprintf(key, "%*d", (int)i % 20, (int)i));

		assert_int_equal(value ? *value : 0, i % 2 || i > 999 ? i : 0);
	}
	map_free(&numbers);
}

RUN(CASE(a_map_keeps_what_passes_a_test_and_can_grow_again), CASE(a_map_agrees_with_a_plain_array),
    CASE(runs_that_differ_only_in_length_stay_apart))
