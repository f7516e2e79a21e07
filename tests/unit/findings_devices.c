// SPDX-License-Identifier: BSD-2-Clause
/* The rules about an interface's facts, on NICs and NUMA nodes that no test machine has. */
#include "findings.h"

static void put(struct profile *profile, const char *item, const char *name, uint64_t rise,
		const char *text)
{
	struct fact fact = { { OF_INTERFACE, "eth4", item },
			     name,
			     text ? FACT_SETTING : FACT_RISE,
			     .value = rise,
			     .text = text };

	assert_int_equal(profile_add_fact(profile, &fact), 0);
}

static void set(struct profile *profile, const char *name, const char *text)
{
	put(profile, "", name, 0, text);
}

static void set_on_host(struct profile *profile, const char *name, const char *text)
{
	struct fact fact = { { OF_HOST, SUBJECT_HOST, "" }, name, FACT_SETTING, .text = text };

	assert_int_equal(profile_add_fact(profile, &fact), 0);
}

/* It received and sent 100,000 packets each. */
static struct profile *nic_with(const char *item, const char *name, uint64_t rise)
{
	struct profile *profile = new_profile();

	set_packets(profile, 100000);
	set(profile, FACT_NAMESPACE, SUBJECT_HOST);
	set(profile, "kind", "nic");
	put(profile, "", "rx_packets", 100000, NULL);
	put(profile, "", "tx_packets", 100000, NULL);
	put(profile, item, name, rise, NULL);
	return profile;
}

TEST(each_of_ena_s_allowances_is_named_from_its_threshold)
{
	static const struct {
		const char *counter, *text;
		uint64_t least;
	} cases[] = {
		{ "bw_in_allowance_exceeded",
		  "queued or dropped for exceeding the instance's allowance of inbound", 1000 },
		{ "bw_out_allowance_exceeded", "of outbound bandwidth", 1000 },
		{ "pps_allowance_exceeded", "of packets a second", 2000 },
		{ "conntrack_allowance_exceeded", "10 packets were dropped for", 10 },
		{ "linklocal_allowance_exceeded", "to the DNS", 10 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct finding finding =
			expect(nic_with(ITEM_DRIVER, cases[i].counter, cases[i].least),
			       "cloud-allowance", cases[i].text);

		expect_figure(&finding, cases[i].counter, cases[i].least);
		expect_none(nic_with(ITEM_DRIVER, cases[i].counter, cases[i].least - 1));
	}
}

TEST(an_allowance_that_drops_goes_before_one_that_queues)
{
	struct profile *profile = nic_with(ITEM_DRIVER, "bw_in_allowance_exceeded", 50000);
	struct finding finding;

	put(profile, ITEM_DRIVER, "linklocal_allowance_exceeded", 20, NULL);
	finding = expect(profile, "cloud-allowance", "bw_in_allowance_exceeded rose by 50000 too.");
	assert_non_null(strstr(finding.advice, "cache DNS"));
}

static struct profile *overrun(const char *ring, const char *queues)
{
	struct profile *profile = nic_with(ITEM_DRIVER, "rx_out_of_buffer", 2990);

	count(profile, MEASURE_DROPS, "eth4|[device]|[drop:rx_missed_errors]", 3000);
	put(profile, ITEM_DRIVER, "rx_csum_unnecessary", 3000, NULL);
	put(profile, ITEM_DRIVER, "tx_queue_dropped", 3000, NULL);
	put(profile, ITEM_DRIVER, "rx_discards_phy", 1700, NULL);
	set(profile, "rx_ring", ring);
	set(profile, "rx_ring_max", "8192");
	set(profile, "combined_channels", queues);
	set(profile, "combined_channels_max", "63");
	return profile;
}

TEST(a_device_s_drops_name_its_counter_and_what_can_still_grow)
{
	expect(overrun("512", "2"), "device-drops",
	       "counter rx_out_of_buffer rose by 2990. Its receive ring has 512 entries, of at most 8192.");
	expect_advice(overrun("512", "2"), "device-drops", "`ethtool -G eth4 rx 2048`", "-L");
	expect_advice(overrun("4096", "2"), "device-drops", "`ethtool -G eth4 rx 8192`", "-L");
	expect_advice(overrun("8192", "2"), "device-drops", "`ethtool -L eth4 combined 8`", "-G");
	expect_advice(overrun("8192", "8"), "device-drops", "RPS", "ethtool");
}

TEST(only_a_nic_s_own_drops_on_the_way_out_are_reported)
{
	struct profile *veth = nic_with("", "tx_dropped", 5000);

	expect(nic_with("", "tx_dropped", 101), "device-tx-drops", "They are its tx_dropped.");
	expect_none(nic_with("", "tx_dropped", 100));
	expect_advice(nic_with("", "tx_errors", 500), "device-tx-drops", "duplex", NULL);
	set(veth, "kind", "veth");
	expect_none(veth);
}

static struct profile *queueing(const char *item, bool is_over_limit)
{
	struct profile *profile = nic_with("", "qdisc_drops", 500);

	put(profile, item, "drops", 500, NULL);
	if (is_over_limit)
		put(profile, item, "overlimits", 9000, NULL);
	return profile;
}

TEST(a_queue_s_drops_name_the_one_that_drops_and_fit_their_advice_to_it)
{
	struct profile *shaped = queueing("qdisc htb 1:", true),
		       *mq = queueing("qdisc mq 0:", false);

	put(shaped, "qdisc pfifo 10:", "drops", 450, NULL);
	put(shaped, "qdisc sfq 20:", "drops", 50, NULL);
	count(shaped, MEASURE_DROPS, "eth4|__dev_queue_xmit|[drop:QDISC_DROP]", 400);
	expect(shaped, "qdisc-drops",
	       "500 packets from eth4 were dropped on the way out, 0.5% of those to be sent. Most "
	       "were dropped by 'pfifo 10:', behind the shaper 'htb 1:'.");
	expect_advice(queueing("qdisc htb 1:", true), "qdisc-drops", "`tc -s class show dev eth4`",
		      NULL);
	expect_advice(queueing("qdisc pfifo_fast 0:", false), "qdisc-drops", "rides out", "shaper");
	set(mq, "queue_qdisc", "fq_codel");
	expect_advice(mq, "qdisc-drops", "fq_codel drops packets that wait", "longer queue");
	expect_none(nic_with("", "qdisc_drops", 100));
}

/* eth4 has sent 100,000 packets. Those that it dropped were received by eth5. */
static struct profile *shaping(uint64_t lost)
{
	struct profile *profile = nic_with("", "qdisc_drops", lost);

	put(profile, "qdisc tbf 1:", "drops", lost, NULL);
	put(profile, "qdisc tbf 1:", "overlimits", 9000, NULL);
	count(profile, MEASURE_DROPS, "eth5|__dev_queue_xmit|[drop:QDISC_DROP]", lost);
	return profile;
}

TEST(a_shaper_s_drops_are_no_problem_unless_next_to_nothing_passes)
{
	size_t count;

	assert_int_equal(first_of(shaping(890000), "qdisc-drops", &count).severity, COST);
	assert_int_equal(count, 2);
	assert_int_equal(first_of(shaping(910000), "qdisc-drops", &count).severity, PROBLEM);
}

TEST(a_few_early_drops_are_no_problem)
{
	struct profile *heavy = queueing("qdisc fq_codel 0:", false);

	assert_int_equal(expect(queueing("qdisc fq_codel 0:", false), "qdisc-drops", "").severity,
			 COST);
	assert_int_equal(expect(queueing("qdisc pfifo 0:", false), "qdisc-drops", "").severity,
			 PROBLEM);
	put(heavy, "", "qdisc_drops", 5000, NULL);
	put(heavy, "qdisc fq_codel 0:", "drops", 5000, NULL);
	assert_int_equal(expect(heavy, "qdisc-drops", "fq_codel").severity, PROBLEM);
}

TEST(xdp_s_drops_are_a_problem_only_if_they_are_heavy)
{
	assert_int_equal(
		expect(nic_with("", "xdp_drops", 2000), "xdp-drops", "2000 on eth4").severity,
		COST);
	assert_int_equal(expect(nic_with("", "xdp_drops", 20000), "xdp-drops", "").severity,
			 PROBLEM);
	expect_none(nic_with("", "xdp_drops", 1000));
}

static struct profile *summing(const char *checksum, const char *tso, uint64_t size)
{
	struct profile *profile = sending("eth4|tcp_sendmsg", 4000);

	profile->interfaces.values.at->tx_bytes = 1000000 * size;
	profile->interfaces.values.at->tso_is_off = true;
	set(profile, "tx-checksum-ip-generic", checksum);
	set(profile, "tx-checksum-ipv4", "off [fixed]");
	set(profile, "tx-tcp-segmentation", tso);
	return profile;
}

TEST(a_checksum_offload_that_was_turned_off_replaces_tso_off)
{
	expect(summing("off", "off [requested on]", 1500), "checksum-offload-off", "1500 bytes");
	expect_advice(summing("off", "off [requested on]", 1500), "checksum-offload-off",
		      "`ethtool -K eth4 tx on`", NULL);
	expect_advice(summing("off", "off", 1500), "checksum-offload-off", "tx on tso on`", NULL);
	expect(summing("on", "off", 1500), "tso-off", "");
	expect(summing("off [fixed]", "off", 1500), "tso-off", "");
	expect_none(summing("off", "off", 200));
}

/* Queue N has the vector 40 + N, on the Nth of @cpus, where it has @samples. Vector 50 only sends.
 */
static struct profile *interrupting(const char *cpus, uint64_t samples)
{
	struct profile *profile = nic_with("irq 50", "interrupts", 9000);
	char item[24];

	put(profile, "irq 50", "cpus", 0, "0");
	set_on_host(profile, "online_cpus", "0-7");
	/* sysfs lists msi_irqs in no order. */
	for (int i = (int)strlen(cpus) - 1; i >= 0; i--) {
		snprintf(item, sizeof(item), "irq %d", 40 + i);
		put(profile, item, "interrupts", 5000, NULL);
		put(profile, item, "cpus", 0, (char[]){ cpus[i], '\0' });
		put(profile, item, "rx_queue", 0, item + 5);
		add_stack(profile, "eth4|ip_rcv", cpus[i] - '0', samples);
	}
	return profile;
}

static struct profile *on_node(struct profile *profile, const char *cpus)
{
	set(profile, "numa_node", "1");
	set(profile, "local_cpus", cpus);
	return profile;
}

TEST(queues_that_share_a_cpu_are_each_given_one_that_is_not_isolated)
{
	struct profile *isolated = interrupting("000", 1000);

	expect(interrupting("000", 3000), "interrupt-placement",
	       "All 3 busy receive queues of eth4 interrupt CPU 0, and keep it 90% busy. The vectors are 40, 41, 42.");
	set_on_host(isolated, "isolated_cpus", "1-2");
	expect_advice(isolated, "interrupt-placement", "in 40:0 41:3 42:4;", NULL);
	expect_none(interrupting("000", 800));
	expect_none(interrupting("012", 3000));
	expect_none(interrupting("0", 3000));
}

TEST(queues_on_another_node_are_moved_if_the_nic_s_has_room)
{
	expect(on_node(interrupting("012", 1000), "4-7"), "interrupt-placement",
	       "eth4 is on NUMA node 1, with the CPUs 4-7");
	expect_advice(on_node(interrupting("012", 1000), "4-7"), "interrupt-placement",
		      "in 40:4 41:5 42:6;", NULL);
	expect_none(on_node(interrupting("014", 1000), "4-7"));
	expect_none(on_node(interrupting("012", 1000), "6-7"));
}

RUN(CASE(each_of_ena_s_allowances_is_named_from_its_threshold),
    CASE(an_allowance_that_drops_goes_before_one_that_queues),
    CASE(a_device_s_drops_name_its_counter_and_what_can_still_grow),
    CASE(only_a_nic_s_own_drops_on_the_way_out_are_reported),
    CASE(a_queue_s_drops_name_the_one_that_drops_and_fit_their_advice_to_it),
    CASE(a_shaper_s_drops_are_no_problem_unless_next_to_nothing_passes),
    CASE(a_few_early_drops_are_no_problem), CASE(xdp_s_drops_are_a_problem_only_if_they_are_heavy),
    CASE(a_checksum_offload_that_was_turned_off_replaces_tso_off),
    CASE(queues_that_share_a_cpu_are_each_given_one_that_is_not_isolated),
    CASE(queues_on_another_node_are_moved_if_the_nic_s_has_room))
