// SPDX-License-Identifier: BSD-2-Clause
/* The rules about the path to a peer: loss, unanswered SYNs and MTU black holes. */
#include "findings.h"

#define SENT 100000
#define OWN_ICMP "eth4|ip_forward|__icmp_send|nf_hook_slow|[drop:NETFILTER_DROP]"
#define OTHERS_ICMP "eth4|ip_local_deliver|nf_hook_slow|[drop:NETFILTER_DROP]"

static void rise(struct profile *profile, const char *name, uint64_t value)
{
	struct fact fact = { { OF_NAMESPACE, SUBJECT_HOST, "" }, name, FACT_RISE, .value = value };

	assert_int_equal(profile_add_fact(profile, &fact), 0);
}

/* Every path was traced, and nothing was dropped. */
static struct profile *tcp_host(void)
{
	struct profile *profile = sender();
	struct fact netns = {
		{ OF_INTERFACE, "eth4", "" }, FACT_NAMESPACE, FACT_SETTING, .text = SUBJECT_HOST
	};

	profile->series[MEASURE_DROPS].present = true;
	assert_int_equal(profile_add_fact(profile, &netns), 0);
	rise(profile, "TcpOutSegs", SENT);
	rise(profile, "TcpExtTCPOrigDataSent", SENT);
	return profile;
}

static struct profile *resend(struct profile *profile, const char *kind, uint32_t timeouts,
			      uint64_t segments)
{
	struct sample_draft sample = sample_of(profile, "eth4");

	sample.labels[LABEL_RETRANSMIT] = profile_string(profile, kind);
	sample.labels[LABEL_SERVICE] = profile_string(profile, "tcp/443");
	sample.labels[LABEL_TIMEOUTS] = timeouts;
	add(profile, MEASURE_RETRANSMITS, &sample, segments);
	return profile;
}

static struct profile *with_rise(struct profile *profile, const char *name, uint64_t value)
{
	rise(profile, name, value);
	return profile;
}

/* Too few for a finding of their own. */
static struct profile *with_drops(struct profile *profile, const char *service, uint64_t drops)
{
	struct sample_draft sample = sample_of(profile, "eth5|qdisc_run|[drop:QDISC_DROP]");

	sample.labels[LABEL_SERVICE] = profile_string(profile, service);
	add(profile, MEASURE_DROPS, &sample, drops);
	return profile;
}

static struct profile *lossy(uint64_t segments)
{
	return resend(tcp_host(), "fast", 0, segments);
}

TEST(path_loss_starts_at_half_a_percent_of_the_data)
{
	struct finding finding = expect(lossy(500), "path-loss", "0.5% of the 100000");

	expect_figure(&finding, "lost", 500);
	assert_non_null(strstr(finding.text, "The service is tcp/443. This host dropped none"));
	expect_none(lossy(499));
}

TEST(what_is_not_the_paths_loss_does_not_count)
{
	static const char *const kinds[] = { "syn",	   "syn-ack", "opening",
					     "congestion", "new-mtu", "stalled" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		expect_none(resend(lossy(499), kinds[i], 1, 5000));
	expect_none(with_rise(lossy(5000), "TcpExtTCPDSACKRecvSegs", 4501));
	expect(with_rise(lossy(5000), "TcpExtTCPDSACKRecvSegs", 4500), "path-loss", ": 500 that");
	expect_none(resend(lossy(500), "congestion", 0, 501));
	expect(resend(lossy(500), "congestion", 0, 500), "path-loss", ": 500 that");
	/* Peers that vanish. */
	expect_none(resend(resend(tcp_host(), "timeout", 1, 3000), "stalled", 3, 1000));
}

TEST(the_hosts_own_drops_of_that_service_silence_path_loss)
{
	struct profile *blind = lossy(1000);

	/* Each packet has ten segments. */
	expect_none(with_drops(with_rise(lossy(1000), "IpOutRequests", SENT / 10), "tcp/443", 25));
	expect(with_drops(with_rise(lossy(1000), "IpOutRequests", SENT / 10), "tcp/443", 24),
	       "path-loss", "24 drops are too few");
	expect(with_drops(with_rise(lossy(1000), "IpOutRequests", SENT / 10), "udp/53", 25),
	       "path-loss", "dropped none");
	expect_none(with_rise(lossy(1000), "TcpExtTCPRetransFail", 250));
	blind->paths = 1U << PATH_ID_RX;
	expect_none(blind);
}

static struct profile *connecting(uint64_t once, uint64_t twice)
{
	return resend(resend(tcp_host(), "syn", 1, once), "syn", 2, twice);
}

TEST(syns_are_unanswered_if_many_connections_lose_two_in_a_row)
{
	struct finding finding = expect(resend(connecting(3, 3), "syn", 3, 3), "syn-unanswered",
					"at least 3 connections to tcp/443");

	expect_figure(&finding, "retransmits", 9);
	expect_none(connecting(2, 2));
	expect_none(connecting(7, 3));
	expect(with_rise(connecting(3, 3), "TcpActiveOpens", 59), "syn-unanswered", "");
	expect_none(with_rise(connecting(3, 3), "TcpActiveOpens", 61));
	expect_none(with_drops(connecting(3, 3), "tcp/443", 6));
}

TEST(large_segments_that_stall_are_a_black_hole_unless_others_stall_as_often)
{
	expect(resend(resend(tcp_host(), "stalled-large", 3, 3), "stalled-large", 4, 3),
	       "mtu-black-hole", "at least 3 connections");
	expect_none(resend(resend(tcp_host(), "stalled-large", 3, 2), "stalled-large", 4, 2));
	expect_none(resend(resend(tcp_host(), "stalled-large", 3, 3), "stalled", 3, 3));
	expect_none(with_rise(resend(tcp_host(), "stalled-large", 3, 3), "TcpPassiveOpens", 61));
}

static struct profile *filtering(struct profile *profile, const char *stack, const char *table,
				 const char *name, uint64_t errors)
{
	struct profile_chain chain = { "ip", .rules = 1 };
	struct sample_draft sample = sample_of(profile, stack);

	snprintf(chain.table, sizeof(chain.table), "%s", table);
	snprintf(chain.name, sizeof(chain.name), "%s", name);
	assert_int_equal(profile_add_chain(profile, &chain), 0);
	sample.labels[LABEL_CHAIN] = profile_string(profile, chain_label(&chain).text);
	sample.labels[LABEL_RULE] = profile_string(profile, "7");
	sample.labels[LABEL_MTU] = profile_string(profile, "1400");
	add(profile, MEASURE_DROPS, &sample, errors);
	return profile;
}

/* Anyone can send an ICMP error, so another host's counts only beside connections that stall. */
TEST(a_firewall_that_drops_the_errors_is_named)
{
	expect(filtering(tcp_host(), OWN_ICMP, "fw", "guard", 3), "mtu-black-hole",
	       "MTU of 1400, in the chain ip fw guard, by the rule with handle 7.");
	expect_none(filtering(tcp_host(), OWN_ICMP, "fw", "guard", 2));
	expect_none(filtering(tcp_host(), OTHERS_ICMP, "fw", "guard", 50));
	expect(filtering(resend(tcp_host(), "stalled-large", 3, 3), OTHERS_ICMP, "fw", "guard", 3),
	       "mtu-black-hole", "in the chain ip fw guard");
}

TEST(the_advice_suits_the_firewall_and_pastes_no_odd_name)
{
	expect_advice(filtering(tcp_host(), OWN_ICMP, "fw", "guard", 3), "mtu-black-hole",
		      "`nft insert rule ip fw guard icmp type", NULL);
	expect_advice(filtering(tcp_host(), OWN_ICMP, "filter", "OUTPUT", 3), "mtu-black-hole",
		      "`iptables-nft -t filter -I OUTPUT -p icmp", NULL);
	expect_advice(filtering(tcp_host(), OWN_ICMP, "fw", "a;flush ruleset", 3), "mtu-black-hole",
		      "through the firewall.", "`");
}

static enum severity severity_of_serving(uint64_t segments, uint64_t listeners, uint64_t sockets,
					 uint64_t rtt_ms)
{
	struct about about = { OF_NAMESPACE, SUBJECT_HOST, "tcp/443" };
	const struct fact facts[] = {
		{ about, "listeners", FACT_LEVEL, .value = listeners },
		{ about, "sockets", FACT_LEVEL, .value = sockets },
		{ about, "rtt_ns", FACT_LEVEL, .value = rtt_ms * 1000000 },
	};
	struct profile *profile = lossy(segments);

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		assert_int_equal(profile_add_fact(profile, &facts[i]), 0);
	return expect(profile, "path-loss", "").severity;
}

TEST(the_usual_loss_of_a_server_for_the_internet_is_no_problem)
{
	assert_int_equal(severity_of_serving(4999, 1, 16, 10), COST);
	assert_int_equal(severity_of_serving(5001, 1, 16, 10), PROBLEM);
	assert_int_equal(severity_of_serving(4999, 0, 16, 10), PROBLEM);
	assert_int_equal(severity_of_serving(4999, 1, 15, 10), PROBLEM);
	assert_int_equal(severity_of_serving(4999, 1, 16, 9), PROBLEM);
}

RUN(CASE(path_loss_starts_at_half_a_percent_of_the_data),
    CASE(what_is_not_the_paths_loss_does_not_count),
    CASE(the_hosts_own_drops_of_that_service_silence_path_loss),
    CASE(syns_are_unanswered_if_many_connections_lose_two_in_a_row),
    CASE(large_segments_that_stall_are_a_black_hole_unless_others_stall_as_often),
    CASE(a_firewall_that_drops_the_errors_is_named),
    CASE(the_advice_suits_the_firewall_and_pastes_no_odd_name),
    CASE(the_usual_loss_of_a_server_for_the_internet_is_no_problem))
