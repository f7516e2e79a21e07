#include "target/softnet.h"

#include "unit.h"

#define ZEROS " 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 00000000 "

static struct softnet read_text(const char *text)
{
	struct softnet softnet;
	char path[32];
	int fd = file_of(text, strlen(text), path);

	assert_int_equal(softnet_read(path, &softnet), 0);
	close(fd);
	return softnet;
}

TEST(a_line_belongs_to_the_cpu_that_it_names)
{
	struct softnet softnet =
		read_text("00000100 0000001f ffffffff" ZEROS "00000000\n"
			  "00000100 00000002 00000003" ZEROS "0000000a 00000007\n");

	assert_int_equal(softnet.cpus.count, 11);
	assert_int_equal(softnet.cpus.at[0].dropped, 31);
	assert_int_equal(softnet.cpus.at[0].squeezed, UINT32_MAX);
	assert_false(softnet.cpus.at[1].seen);
	assert_true(softnet.cpus.at[10].seen);
	assert_int_equal(softnet.cpus.at[10].squeezed, 3);
	vec_free(&softnet.cpus);
}

TEST(a_missing_file_or_an_absurd_cpu_gives_no_cpus)
{
	struct softnet softnet = read_text("00000100 00000002 00000003" ZEROS "ffffffff\n");

	assert_int_equal(softnet.cpus.count, 0);
	assert_int_equal(softnet_read("/nonexistent", &softnet), 0);
	assert_int_equal(softnet.cpus.count, 0);
}

RUN(CASE(a_line_belongs_to_the_cpu_that_it_names),
    CASE(a_missing_file_or_an_absurd_cpu_gives_no_cpus))
