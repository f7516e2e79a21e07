// SPDX-License-Identifier: BSD-2-Clause
#include "unit.h"

#include <errno.h>

#include "symbols/elf.h"

/* A traced file can name any path as its debug file. */
TEST(only_stored_files_are_opened)
{
	int fd = elf_open_regular("/proc/self/exe");

	assert_true(fd >= 0);
	close(fd);
	assert_int_equal(elf_open_regular("/"), -EINVAL);
	assert_int_equal(elf_open_regular("/dev/null"), -EINVAL);
	assert_int_equal(elf_open_regular("/proc/self/status"), -EINVAL);
	assert_int_equal(elf_open_regular("/sys/devices/system/cpu/online"), -EINVAL);
}

RUN(CASE(only_stored_files_are_opened))
