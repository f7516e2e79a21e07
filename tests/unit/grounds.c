/* What a finding cites: its stacks, their slices and its facts. */
#include "findings.h"

static struct profile *timed_profile(void)
{
	struct profile *profile = new_profile();

	profile->timeline = (struct timeline){ .end_ns = profile->duration_ns, .width = 1 };
	set_packets(profile, 100000);
	return profile;
}

/* 100 drops in each slice from @from up to @to. */
static void drop(struct profile *profile, const char *stack, const char *reason, uint32_t from,
		 uint32_t to)
{
	struct sample_draft sample = sample_of(profile, stack);

	assert_int_equal(sample_set_text(profile, &sample, LABEL_REASON, reason), 0);
	profile->series[MEASURE_DROPS].present = true;
	for (; from < to; from++)
		assert_int_equal(series_add_at(&profile->series[MEASURE_DROPS], &sample, 100, from),
				 0);
}

static void fact(struct profile *profile, struct about about, const char *name, uint64_t value)
{
	struct fact added = { about, name, FACT_RISE, .value = value };

	assert_int_equal(profile_add_fact(profile, &added), 0);
}

static void put_in_namespace(struct profile *profile, const char *root, const char *netns)
{
	struct fact added = {
		{ OF_INTERFACE, root, "" }, FACT_NAMESPACE, FACT_SETTING, .text = netns
	};

	assert_int_equal(profile_add_fact(profile, &added), 0);
}

static struct grounds grounds_of(struct profile *profile, const char *id)
{
	struct grounds_maker maker = { .profile = profile };
	struct findings findings = {};
	struct grounds grounds = {};
	const struct finding *found;

	timeline_settle(profile);
	assert_int_equal(findings_make(profile, &findings), 0);
	found = vec_find(finding, &findings, !strcmp(finding->id, id));
	if (found)
		assert_int_equal(grounds_make(&maker, found, &grounds), 0);
	else
		fail_msg("found no %s", id);
	grounds_maker_free(&maker);
	findings_free(&findings);
	return grounds;
}

static bool cites(const struct profile *profile, const struct grounds *grounds, const char *item,
		  const char *name)
{
	for (size_t i = 0; i < grounds->cited.fact_count; i++) {
		struct fact each = profile_fact_at(profile, grounds->cited.facts[i]);

		if (!strcmp(each.about.item, item) && !strcmp(each.name, name))
			return true;
	}
	return false;
}

TEST(drops_have_their_own_reason_and_slices)
{
	struct profile *profile = timed_profile();
	struct grounds grounds;

	drop(profile, "eth4|udp_rcv", "SOCKET_RCVBUFF", 40, 50);
	drop(profile, "eth4|nf_hook_slow", "NETFILTER_DROP", 5, 95);
	grounds = grounds_of(profile, "socket-buffer-full");
	assert_int_equal(grounds.cited.measure, MEASURE_DROPS);
	assert_string_equal(grounds.cited.labels->value, "SOCKET_RCVBUFF");
	assert_string_equal(grounds.cited.search, "^(udp_rcv)$");
	assert_int_equal(grounds.from, 40);
	assert_int_equal(grounds.to, 50);
	grounds = grounds_of(profile, "firewall-drops");
	assert_int_equal(grounds.from, grounds.to);
	profile_free(profile);
}

TEST(a_rule_about_facts_has_only_the_drops_of_its_namespace)
{
	struct about pod = { OF_NAMESPACE, "@pod", "" };
	struct profile *profile = timed_profile();
	struct grounds grounds;

	put_in_namespace(profile, "eth4", SUBJECT_HOST);
	put_in_namespace(profile, "eth0@pod", "@pod");
	fact(profile, pod, "IpInReceives", 2000);
	fact(profile, pod, "TcpExtIPReversePathFilter", 1000);
	fact(profile, pod, "UdpOutDatagrams", 7);
	drop(profile, "eth4|ip_rcv_finish_core", "IP_RPFILTER", 0, 30);
	grounds = grounds_of(profile, "reverse-path-filter");
	assert_int_equal(grounds.cited.measure, MEASURES);
	assert_true(cites(profile, &grounds, "", "TcpExtIPReversePathFilter"));
	assert_false(cites(profile, &grounds, "", "UdpOutDatagrams"));

	drop(profile, "eth0@pod|ip_rcv_finish_core", "IP_RPFILTER", 60, 70);
	grounds = grounds_of(profile, "reverse-path-filter");
	assert_int_equal(grounds.cited.measure, MEASURE_DROPS);
	assert_string_equal(profile_frame_name(profile, grounds.cited.root), "eth0@pod");
	assert_int_equal(grounds.from, 60);
	profile_free(profile);
}

TEST(only_the_service_that_is_named_has_its_facts_cited)
{
	static const char *const services[] = { "udp/53", "udp/5", "udp/530" };
	struct profile *profile = timed_profile();
	struct grounds grounds;

	put_in_namespace(profile, "eth4", SUBJECT_HOST);
	for (size_t i = 0; i < ARRAY_SIZE(services); i++) {
		struct about about = { OF_NAMESPACE, SUBJECT_HOST, services[i] };

		fact(profile, about, "sockets", 1);
		fact(profile, about, "drops", i ? 1 : 1000);
	}
	drop(profile, "eth4|udp_rcv", "SOCKET_RCVBUFF", 40, 50);
	grounds = grounds_of(profile, "socket-buffer-full");
	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		assert_int_equal(cites(profile, &grounds, services[i], "drops"), !i);
	profile_free(profile);
}

TEST(a_name_is_searched_for_as_it_is_spelt)
{
	struct citation cited = {};
	char name[400] = "";

	cite_function(&cited, "operator() (a*|[b])");
	assert_string_equal(cited.search, "^(operator\\(\\) \\(a\\*\\|\\[b\\]\\))$");
	cite_functions(&cited, "tcp_* f.part");
	assert_string_equal(cited.search, "^(tcp_.*|f\\.part)$");
	memset(name, '(', sizeof(name) - 1);
	cite_function(&cited, name);
	assert_string_equal(cited.search, "");
}

RUN(CASE(drops_have_their_own_reason_and_slices),
    CASE(a_rule_about_facts_has_only_the_drops_of_its_namespace),
    CASE(only_the_service_that_is_named_has_its_facts_cited),
    CASE(a_name_is_searched_for_as_it_is_spelt))
