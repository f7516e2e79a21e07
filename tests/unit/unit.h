/* SPDX-License-Identifier: BSD-2-Clause */
/* What every unit test includes. */
#ifndef NETTRACE_UNIT_H
#define NETTRACE_UNIT_H

/* cmocka.h needs these first. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN(...)                                                                                   \
	int main(void)                                                                             \
	{                                                                                          \
		const struct CMUnitTest tests[] = { __VA_ARGS__ };                                 \
		return cmocka_run_group_tests(tests, NULL, NULL);                                  \
	}
#define CASE(name) cmocka_unit_test(name)

/* Seeded, so that a failure repeats. */
static inline uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 33) % limit;
}

/* A file that holds these bytes for as long as the test runs. */
static inline int file_of(const void *bytes, size_t size, char path[32])
{
	int fd = memfd_create("test", 0);

	assert_int_equal(write(fd, bytes, size), size);
	snprintf(path, 32, "/proc/self/fd/%d", fd);
	return fd;
}

#endif
