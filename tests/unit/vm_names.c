// SPDX-License-Identifier: BSD-2-Clause
#include "target/process.h"
#include "unit.h"

#define assert_vm_name(arguments, expected)                                                        \
	do {                                                                                       \
		char name[NAME_MAX + 1];                                                           \
		process_parse_vm_name(arguments, sizeof(arguments), name);                         \
		assert_string_equal(name, expected);                                               \
	} while (0)

TEST(qemus_spellings_of_a_name_are_understood)
{
	assert_vm_name("qemu\0-name\0web1\0-m\0", "web1");
	assert_vm_name("qemu\0--name\0web1,process=x,debug-threads=on", "web1");
	assert_vm_name("qemu\0-name\0debug-threads=on,guest=web1", "web1");
	assert_vm_name("qemu\0-name\0guest=a,,b,debug-threads=on", "a,b");
	assert_vm_name("qemu\0-name\0web1\0-name\0debug-threads=on", "web1");
}

TEST(a_vm_may_have_no_name)
{
	assert_vm_name("qemu\0-enable-kvm", "");
	assert_vm_name("qemu\0-name\0debug-threads=on", "");
	assert_vm_name("qemu\0-name", "");
}

RUN(CASE(qemus_spellings_of_a_name_are_understood), CASE(a_vm_may_have_no_name))
