// SPDX-License-Identifier: BSD-2-Clause
/* The text of a diagnosis. */
#include "report/diagnosis.h"
#include "delays.h"
#include "findings.h"
#include "util/clock.h"
#include "util/text.h"

/* The diagnosis with its lines joined, which must be at most 40. Frees the profile. */
static const char *diagnose(struct profile *profile)
{
	static const struct view_options unfiltered;
	static char joined[8192];
	char *text = render(profile, "diagnosis", &unfiltered);
	size_t lines = 0, length = 0;

	for (const char *at = text; *at; at++) {
		lines += *at == '\n';
		if (!strchr(" \n", *at) || (length && joined[length - 1] != ' '))
			joined[length++] = *at == '\n' ? ' ' : *at;
	}
	joined[length] = '\0';
	assert_in_range(lines, 2, DIAGNOSIS_LINES);
	free(text);
	profile_free(profile);
	return joined;
}

static void expect_words(const char *text, const char *words, bool is_there)
{
	if (!strstr(text, words) == is_there)
		fail_msg("%s \"%s\" in: %s", is_there ? "no" : "unwanted", words, text);
}

static void add_setting(struct profile *profile, const char *item, const char *name,
			const char *text)
{
	struct fact fact = { { OF_NAMESPACE, "@blue", item }, name, FACT_SETTING, .text = text };

	assert_int_equal(profile_add_fact(profile, &fact), 0);
}

TEST(an_idle_host_is_not_called_healthy)
{
	assert_true(
		text_starts(diagnose(new_profile()), "No problem found, but there was no traffic"));
	assert_true(text_starts(diagnose(with_share("eth4|tcp_v4_rcv", 3000, 5000)),
				"No problem found. "));
}

TEST(costs_have_their_stages_and_are_no_verdict)
{
	const char *text = diagnose(with_share("eth4|nf_hook_slow|nft_do_chain", 4000, 5000));

	assert_true(text_starts(text, "No problem found. "));
	expect_words(text, "eth4: 0.50 CPUs, 100k packets/s; netfilter 80%, ip 20%", true);
	expect_words(text, "Id: netfilter-cost", true);
}

TEST(drops_that_are_only_a_cost_are_named_under_the_verdict)
{
	struct profile *profile = with_share("eth4|tcp_v4_rcv", 3000, 5000);

	count(profile, MEASURE_DROPS, "eth4|ip_rcv_core|[drop:OTHERHOST]", 900000);
	assert_true(text_starts(diagnose(profile), "No problem found. But packets are dropped, "
						   "perhaps rightly: foreign-packets on eth4. "));
	expect_words(diagnose(with_share("eth4|nf_hook_slow|nft_do_chain", 4000, 5000)),
		     "But packets", false);
}

static const char *diagnose_eth4_in(const char *netns)
{
	struct profile *profile = with_share("eth4|nf_hook_slow|nft_do_chain", 4000, 5000);
	struct fact home = {
		{ OF_INTERFACE, "eth4", "" }, FACT_NAMESPACE, FACT_SETTING, .text = netns
	};

	assert_int_equal(profile_add_fact(profile, &home), 0);
	add_setting(profile, ITEM_CONTAINER, FACT_HOSTNAME, "web-1");
	return diagnose(profile);
}

TEST(a_findings_container_is_named_under_the_verdict)
{
	assert_true(text_starts(diagnose_eth4_in("@blue"),
				"No problem found. eth4 is in the container web-1. "));
	expect_words(diagnose_eth4_in("@red"), "web-1", false);
}

TEST(a_slow_reader_is_named_under_the_verdict)
{
	static const char *const names[] = { "sockets", "slow_ns", "slow_server_ns" };
	struct profile *profile = with_share("eth4|tcp_v4_rcv", 3000, 5000);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct fact fact = { { OF_NAMESPACE, "@blue", "tcp/873" },
				     names[i],
				     FACT_LEVEL,
				     NS_PER_S,
				     .text = "" };

		assert_int_equal(profile_add_fact(profile, &fact), 0);
	}
	assert_true(text_starts(diagnose(profile), "No problem found. But data is read slowly, "
						   "perhaps rightly: slow-reader on @blue. "));
}

TEST(servers_reading_is_well_only_if_reads_were_timed)
{
	struct profile *read = delay_profile(), *unread = delay_profile();
	const char *text;

	WAITS(read, .service = "tcp/80", .ns = US_16);
	WAITS(unread, .place = "softirq", .ns = US_16);
	text = diagnose(read);
	expect_words(text, "Found well: servers' reading", true);
	expect_words(text, "Measured: delay for 10.0 s.", true);
	expect_words(diagnose(unread), "servers' reading", false);
}

TEST(a_very_short_capture_is_not_said_to_have_measured_for_no_time)
{
	struct profile *profile = delay_profile();

	WAITS(profile, .service = "tcp/80", .ns = US_16);
	profile->duration_ns = 20 * NS_PER_MS;
	expect_words(diagnose(profile), "Measured: delay for under 0.1 s.", true);
}

TEST(many_problems_fit_and_each_is_named_or_counted)
{
	static const char *const reasons[] = { "CPU_BACKLOG", "QDISC_DROP", "TCP_CSUM", "FULL_RING",
					       "IP_RPFILTER", "IP_INHDR",   "XDP" };
	struct profile *profile = with_share("eth4|nf_hook_slow|nft_do_chain", 4000, 5000);
	const char *text;
	char stack[128];

	for (size_t i = 0; i < 10 * ARRAY_SIZE(reasons); i++) {
		snprintf(stack, sizeof(stack), "eth%zu|f|[drop:%s]", i / ARRAY_SIZE(reasons),
			 reasons[i % ARRAY_SIZE(reasons)]);
		count(profile, MEASURE_DROPS, stack, i % ARRAY_SIZE(reasons) ? 200000 : 900000);
	}
	text = diagnose(profile);
	expect_words(text, " problems, above all: backlog-full on eth0. ", true);
	expect_words(text, "Id: backlog-full (problem), also for eth1, eth2, eth3", true);
	expect_words(text, "checksum-errors", true);
	expect_words(text, "qdisc-drops", true);
	expect_words(text, "netfilter-cost", true);
	expect_words(text, "Measured: cpu, drops for 10.0 s.", true);
}

TEST(only_what_was_read_is_found_well)
{
	struct profile *profile = with_share("eth4|tcp_v4_rcv", 3000, 5000);
	const char *text = diagnose(with_share("eth4|tcp_v4_rcv", 3000, 5000));

	expect_words(text, "Found well", false);
	expect_words(text, "Not checked: the kernel's counters", true);

	add_setting(profile, "", "net.core.somaxconn", "4096");
	add_setting(profile, ITEM_UNREAD, "conntrack", "Permission denied");
	profile->series[MEASURE_DROPS].present = true;
	pause_add(profile, MEASURE_DROPS, (struct time_range){ NS_PER_S, 9 * NS_PER_S });
	text = diagnose(profile);
	expect_words(text, "listeners' queues", true);
	expect_words(text, "conntrack and NAT", false);
	expect_words(text, "Not checked: conntrack of @blue (Permission denied)", true);
	expect_words(text, "cpu for 10.0 s; drops for 2.0 s", true);
}

static void count_in_server(struct profile *profile, const char *stack, const char *path,
			    uint32_t pid, uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	if (path)
		assert_int_equal(sample_set_text(profile, &sample, LABEL_PATH, path), 0);
	else
		sample.root = profile_frame(profile, "nginx", FRAME_VM);
	sample.labels[LABEL_PID] = pid;
	add(profile, MEASURE_CPU, &sample, value);
}

TEST(a_servers_time_has_its_socket_calls_and_not_what_interrupted_it)
{
	struct profile *profile = new_profile();
	uint32_t root = profile_frame(profile, "nginx", FRAME_VM);

	for (uint32_t pid = PID; pid < PID + 2; pid++)
		vec_add(&profile->vms, ((struct profile_vm){ root, pid, .is_server = true }));
	count_in_server(profile, "nginx|[no stack]", NULL, PID, 2000);
	count_in_server(profile, "nginx|do_epoll_wait", NULL, PID + 1, 1000);
	count_in_server(profile, "nginx|__sys_accept4|inet_accept", NULL, PID, 500);
	count_in_server(profile, "eth4|tcp_sendmsg", PATH_TX, PID + 1, 1500);
	count_in_server(profile, "eth4|tcp_sendmsg", PATH_TX, 1, 700);
	count_in_server(profile, "eth4|tcp_v4_rcv", PATH_RX, PID, 900);
	expect_words(
		diagnose(profile),
		"nginx (2 processes): 0.50 CPUs; user 40.0%, networking 40.0%, other kernel 20.0%",
		true);
}

RUN(CASE(an_idle_host_is_not_called_healthy), CASE(costs_have_their_stages_and_are_no_verdict),
    CASE(drops_that_are_only_a_cost_are_named_under_the_verdict),
    CASE(a_findings_container_is_named_under_the_verdict),
    CASE(a_slow_reader_is_named_under_the_verdict),
    CASE(servers_reading_is_well_only_if_reads_were_timed),
    CASE(a_very_short_capture_is_not_said_to_have_measured_for_no_time),
    CASE(many_problems_fit_and_each_is_named_or_counted), CASE(only_what_was_read_is_found_well),
    CASE(a_servers_time_has_its_socket_calls_and_not_what_interrupted_it))
