// SPDX-License-Identifier: BSD-2-Clause
/* One unreachable service is a problem. Stray traffic, a scan and a block list are none. */
#include "findings.h"
#include "util/clock.h"

#define INPUT "eth4|ip_local_deliver|nf_hook_slow|[drop:NETFILTER_DROP]"
#define FORWARD "eth4|NF_HOOK|nf_hook_slow|[drop:NETFILTER_DROP]"
#define CLOSED "eth4|tcp_v4_rcv|[drop:NO_SOCKET]"
#define NO_CHAIN "eth4|ip_rcv|nf_hook_slow|[drop:NETFILTER_DROP]"

static const struct profile_chain input = { "inet", "fw", "input", "", 4, false };

static struct profile *host(void)
{
	struct profile *profile = new_profile();
	struct fact netns = {
		{ OF_INTERFACE, "eth4", "" }, FACT_NAMESPACE, FACT_SETTING, .text = SUBJECT_HOST
	};

	set_packets(profile, 1000000);
	assert_int_equal(profile_add_fact(profile, &netns), 0);
	assert_int_equal(profile_add_chain(profile, &input), 0);
	return profile;
}

static struct profile *listening(struct profile *profile, const char *service)
{
	struct fact fact = { { OF_NAMESPACE, SUBJECT_HOST, service },
			     *service == 't' ? "listeners" : "sockets",
			     FACT_LEVEL,
			     1,
			     .text = "" };

	assert_int_equal(profile_add_fact(profile, &fact), 0);
	return profile;
}

static struct profile *plant(struct profile *profile, const char *stack, const char *service,
			     const char *packet, uint64_t value)
{
	struct sample_draft sample = sample_of(profile, stack);

	sample.labels[LABEL_SERVICE] = profile_string(profile, service);
	if (!strcmp(stack, FORWARD))
		packet = PACKET_FORWARDED_SYN;
	if (packet)
		sample.labels[LABEL_PACKET] = profile_string(profile, packet);
	if (!strcmp(stack, INPUT) || !strcmp(stack, FORWARD)) {
		sample.labels[LABEL_CHAIN] = profile_string(profile, "inet fw input");
		sample.labels[LABEL_RULE] = profile_string(profile, "7");
	}
	add(profile, strstr(stack, "[drop:") ? MEASURE_DROPS : MEASURE_CPU, &sample, value);
	return profile;
}

static struct profile *blocked(uint64_t syns)
{
	return plant(listening(host(), "tcp/80"), INPUT, "tcp/80", PACKET_SYN, syns);
}

static struct profile *scanned(struct profile *profile, const char *stack, int ports, uint64_t each)
{
	char service[LABEL_SIZE];

	for (int i = 0; i < ports; i++) {
		snprintf(service, sizeof(service), "tcp/%d", 1000 + i);
		plant(profile, stack, service, PACKET_SYN, each);
	}
	return profile;
}

TEST(a_few_syns_for_a_shut_port_are_no_problem_and_get_no_command_that_opens_it)
{
	struct profile *slow = blocked(100), *brief = blocked(99);

	slow->duration_ns = 21 * NS_PER_S;
	brief->duration_ns = NS_PER_S;
	assert_int_equal(expect(slow, "service-blocked", "100 SYNs").severity, COST);
	assert_int_equal(expect(brief, "service-blocked", "99 SYNs").severity, COST);
	expect_advice(blocked(20), "service-blocked", "if that is not meant", "nft insert");
	assert_int_equal(
		expect(plant(host(), CLOSED, "tcp/23", PACKET_SYN, 99), "closed-port", "99 SYNs")
			.severity,
		COST);
}

TEST(a_blocked_service_is_a_problem_from_a_hundred_syns_and_five_a_second)
{
	struct finding finding =
		expect(blocked(100), "service-blocked",
		       "The firewall blocks tcp/80: it dropped 100 SYNs for it on eth4. "
		       "100 were dropped by the chain inet fw input");
	struct profile *slow = blocked(20);

	assert_int_equal(finding.severity, PROBLEM);
	expect_figure(&finding, "drops", 100);
	expect_figure(&finding, "port", 80);
	expect_figure(&finding, "rule", 7);
	assert_non_null(
		strstr(finding.advice, "`nft insert rule inet fw input tcp dport 80 accept`"));
	expect_none(blocked(19));
	slow->duration_ns += NS_PER_S;
	expect_none(slow);
	expect(blocked(200000), "service-blocked", "200000 SYNs");
}

TEST(what_no_service_waits_for_is_stray)
{
	expect_none(plant(host(), INPUT, "tcp/23", PACKET_SYN, 5000));
	expect_none(plant(listening(host(), "tcp/80"), INPUT, "tcp/80", NULL, 5000));
	expect_none(plant(listening(host(), "udp/137"), INPUT, "udp/137", PACKET_TO_GROUP, 5000));
	expect_none(plant(listening(host(), "udp/53"), INPUT, "udp/53", PACKET_REPLY, 5000));
	expect(plant(listening(host(), "udp/53"), INPUT, "udp/53", NULL, 5000), "service-blocked",
	       "5000 datagrams");
	expect(plant(blocked(50), INPUT, "tcp/23", PACKET_SYN, 5000), "service-blocked",
	       "tcp/80: it dropped 50 SYNs");
}

TEST(a_drop_outside_any_chain_blames_no_rule)
{
	expect_none(plant(listening(host(), "tcp/80"), NO_CHAIN, "tcp/80", PACKET_SYN, 5000));
}

TEST(a_router_blocks_a_service_that_has_most_of_its_drops)
{
	expect_advice(plant(scanned(host(), FORWARD, 99, 1), FORWARD, "tcp/80", PACKET_SYN, 100),
		      "service-blocked", "change that rule", "`");
	expect_none(plant(scanned(host(), FORWARD, 100, 1), FORWARD, "tcp/80", PACKET_SYN, 100));
}

TEST(it_is_no_problem_while_other_clients_connect)
{
	struct profile *some = plant(blocked(500), "eth4|tcp_conn_request", "tcp/80", NULL, 3);
	struct profile *old = plant(blocked(500), "eth4|tcp_rcv_established", "tcp/80", NULL, 50);
	struct profile *twice = plant(host(), CLOSED, "tcp/80", PACKET_SYN, 500);

	assert_int_equal(expect(some, "service-blocked", "others got through").severity, COST);
	assert_int_equal(expect(old, "service-blocked", "blocks tcp/80").severity, PROBLEM);
	plant(twice, "eth4|tcp_conn_request", "tcp/80", NULL, 3);
	assert_int_equal(expect(twice, "closed-port", "on another address").severity, COST);
}

TEST(a_closed_port_is_named_even_in_a_scan)
{
	struct finding finding =
		expect(plant(scanned(host(), CLOSED, 500, 10), CLOSED, "tcp/443", PACKET_SYN, 100),
		       "closed-port", "The port of tcp/443 is closed: 100 SYNs");

	assert_int_equal(finding.severity, PROBLEM);
	expect_none(plant(scanned(host(), CLOSED, 500, 3), CLOSED, "tcp/443", PACKET_SYN, 29));
	expect(plant(host(), "eth4|tcp_v6_rcv|[drop:?]", "tcp/443", PACKET_SYN, 20), "closed-port",
	       "tcp/443");
	expect(scanned(host(), CLOSED, 3, 20), "closed-port", "2 more ports have such drops");
}

TEST(late_replies_close_no_port)
{
	expect(plant(host(), CLOSED, "udp/32767", NULL, 50), "closed-port", "50 datagrams");
	expect_none(plant(host(), CLOSED, "udp/32768", NULL, 50));
	expect_none(plant(host(), CLOSED, "tcp/80", NULL, 50));
}

TEST(a_scan_is_no_problem_however_heavy)
{
	assert_int_equal(
		expect(scanned(host(), CLOSED, 1000, 900), "closed-port", "a scan").severity, COST);
	assert_int_equal(
		expect(scanned(host(), INPUT, 1000, 900), "firewall-drops", "a scan").severity,
		COST);
}

TEST(one_drop_that_stands_for_many_is_no_service)
{
	for (uint64_t drops = 499; drops <= 500; drops++) {
		struct profile *profile = plant(host(), CLOSED, "other", PACKET_SYN, 5001 - drops);

		plant(profile, CLOSED, "tcp/443", PACKET_SYN, drops);
		profile->series[MEASURE_DROPS].sample_count = 1;
		if (drops < 500)
			expect_none(profile);
		else
			expect(profile, "closed-port", "about 500 SYNs");
	}
}

TEST(the_command_that_opens_a_port_suits_the_chains_owner)
{
	struct profile_chain chain = { "ip6", "filter", "INPUT", "web", 1, false };

	assert_string_equal(
		chain_accept_command(&chain, "udp", 53).text,
		"`ip netns exec web ip6tables-nft -t filter -I INPUT -p udp --dport 53 -j ACCEPT`");
	chain = (struct profile_chain){ "ip", "filter", "in", "", 1, true };
	assert_string_equal(chain_accept_command(&chain, "tcp", 80).text,
			    "`iptables-legacy -t filter -I in -p tcp --dport 80 -j ACCEPT`");
	chain = (struct profile_chain){ "inet", "t", "a;flush ruleset", "", 1, false };
	assert_string_equal(chain_accept_command(&chain, "tcp", 80).text, "");
}

RUN(CASE(a_few_syns_for_a_shut_port_are_no_problem_and_get_no_command_that_opens_it),
    CASE(a_blocked_service_is_a_problem_from_a_hundred_syns_and_five_a_second),
    CASE(what_no_service_waits_for_is_stray), CASE(a_drop_outside_any_chain_blames_no_rule),
    CASE(a_router_blocks_a_service_that_has_most_of_its_drops),
    CASE(it_is_no_problem_while_other_clients_connect), CASE(a_closed_port_is_named_even_in_a_scan),
    CASE(late_replies_close_no_port), CASE(a_scan_is_no_problem_however_heavy),
    CASE(one_drop_that_stands_for_many_is_no_service),
    CASE(the_command_that_opens_a_port_suits_the_chains_owner))
