// SPDX-License-Identifier: BSD-2-Clause
#include "cli/summary.h"
#include "profiles.h"
#include "util/log.h"
#include "util/text.h"

#define LOG_SIZE 1024

static void keep_line(const char *line, void *log)
{
	text_append(log, LOG_SIZE, "%s\n", line);
}

/* eth4 has sent 500 packets, received none, and has no samples. [sockets] has @unowned. */
static void summarise(enum path path, bool named, uint64_t unowned, char log[LOG_SIZE])
{
	struct profile *profile = profile_new();
	int root = profile_frame(profile, "eth4", FRAME_INTERFACE);
	struct profile_interface *interface = map_put(&profile->interfaces, &root, sizeof(root));

	if (!interface)
		abort();
	*interface = (struct profile_interface){ .tx_packets = 500 };
	profile->paths = 1U << path;
	profile->named_interfaces = named;
	if (unowned)
		add_stack(profile, "[sockets]|udp_sendmsg", 0, unowned);
	log[0] = '\0';
	log_divert(keep_line, log);
	assert_int_equal(summary_log(profile, &(struct view_options){}), 0);
	log_divert(NULL, NULL);
	profile_free(profile);
}

TEST(an_interface_that_only_sends_is_idle_only_for_rx)
{
	char log[LOG_SIZE];

	summarise(PATH_ID_RX, true, 0, log);
	assert_non_null(strstr(log, "eth4 received no packets"));
	for (enum path path = PATH_ID_READ; path <= PATH_ID_TX; path++) {
		summarise(path, true, 0, log);
		assert_non_null(strstr(log, "eth4: 0 packets received and 500 sent"));
		assert_null(strstr(log, "no packets"));
	}
}

TEST(the_samples_of_sockets_with_no_interface_get_one_line_whether_shown_or_left_out)
{
	char log[LOG_SIZE];

	summarise(PATH_ID_TX, false, 30, log);
	assert_non_null(strstr(
		log,
		"30 samples of work on sockets have no known interface, and show as [sockets]"));
	summarise(PATH_ID_TX, true, 30, log);
	assert_non_null(strstr(log, "are left out; without --iface they show as [sockets]"));
	assert_null(strstr(log, ROOT_SHARED));
}

static void hint_on(const char *kernel, char log[LOG_SIZE])
{
	struct profile *profile = profile_new();
	uint32_t frame = profile_frame(profile, "[qemu-system-x86_64+0x51]", FRAME_USER);
	struct sample_draft sample = sample_new(profile_frame(profile, "web1", FRAME_VM),
						profile_stack(profile, &frame, 1));

	assert_int_equal(series_add(&profile->series[MEASURE_CPU], &sample, 9), 0);
	text_copy(profile->host.kernel, sizeof(profile->host.kernel), kernel);
	log[0] = '\0';
	log_divert(keep_line, log);
	assert_int_equal(summary_log_stacks(profile, MEASURE_CPU), 0);
	log_divert(NULL, NULL);
	profile_free(profile);
}

TEST(the_debug_package_of_qemu_is_that_of_the_host)
{
	char log[LOG_SIZE];

	hint_on("6.8.12-4-pve", log);
	assert_non_null(strstr(log, "(on Proxmox: pve-qemu-kvm-dbgsym)"));
	hint_on("6.1.0-28-amd64", log);
	assert_non_null(strstr(log, "(on Debian: qemu-system-x86-dbgsym)"));
}

RUN(CASE(the_debug_package_of_qemu_is_that_of_the_host),
    CASE(an_interface_that_only_sends_is_idle_only_for_rx),
    CASE(the_samples_of_sockets_with_no_interface_get_one_line_whether_shown_or_left_out))
