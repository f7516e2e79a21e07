// SPDX-License-Identifier: BSD-2-Clause
#include "util/parse.h"
#include "unit.h"

static void assert_duration(const char *text, uint64_t expected)
{
	uint64_t ns = 1;

	assert_int_equal(parse_duration(text, &ns), 0);
	assert_int_equal(ns, expected);
}

TEST(durations_take_units_and_fractions)
{
	assert_duration("30", 30000000000);
	assert_duration("1.5s", 1500000000);
	assert_duration(".25", 250000000);
	assert_duration("500ms", 500000000);
	assert_duration("2m", 120000000000);
	assert_duration("12.5us", 12500);
	assert_duration("0", 0);
}

TEST(bad_durations_are_refused)
{
	static const char *const bad[] = { "",
					   "s",
					   ".",
					   "1.",
					   "1..2",
					   "1.2.3",
					   "-1",
					   "+1",
					   " 1",
					   "1 s",
					   "1e3",
					   "0x10",
					   "1,5",
					   "nan",
					   "1ss",
					   "0.1ns",
					   "99999999999999999999",
					   "9999999999h" };
	uint64_t ns;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		if (!parse_duration(bad[i], &ns))
			fail_msg("'%s' was accepted", bad[i]);
	}
}

TEST(numbers_are_digits_within_the_limit)
{
	uint64_t value;

	assert_int_equal(parse_number("0997", 997, &value), 0);
	assert_int_equal(value, 997);
	assert_int_equal(parse_number("998", 997, &value), -ERANGE);
	assert_int_equal(parse_number("18446744073709551616", UINT64_MAX, &value), -ERANGE);
	assert_int_equal(parse_number("-1", UINT64_MAX, &value), -EINVAL);
	assert_int_equal(parse_number("12x", UINT64_MAX, &value), -EINVAL);
	assert_int_equal(parse_number("", UINT64_MAX, &value), -EINVAL);
}

TEST(cpu_lists_hold_ranges_and_single_cpus)
{
	struct cpu_list cpus = {};

	assert_int_equal(parse_cpu_list("300,1-3,8", &cpus), 0);
	for (size_t cpu = 0; cpu < 400; cpu++)
		assert_int_equal(cpu_list_has(&cpus, cpu),
				 (cpu >= 1 && cpu <= 3) || cpu == 8 || cpu == 300);
	vec_free(&cpus.has);
}

TEST(bad_cpu_lists_are_refused)
{
	static const char *const bad[] = {
		"", ",", "1,", "3-1", "1-", "-1", "1-2-3", "a", "0-65536"
	};
	struct cpu_list cpus = {};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		if (!parse_cpu_list(bad[i], &cpus))
			fail_msg("'%s' was accepted", bad[i]);
	}
	vec_free(&cpus.has);
}

RUN(CASE(durations_take_units_and_fractions), CASE(bad_durations_are_refused),
    CASE(numbers_are_digits_within_the_limit), CASE(cpu_lists_hold_ranges_and_single_cpus),
    CASE(bad_cpu_lists_are_refused))
