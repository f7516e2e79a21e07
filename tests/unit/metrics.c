// SPDX-License-Identifier: BSD-2-Clause
#include "live/metrics.h"
#include "profiles.h"

/* A period in which the interfaces numbered from @first on have each received 10 packets. */
static void add_period(struct metrics *metrics, int first, int count)
{
	struct profile *period = profile_new();
	char name[32];

	period->own = (struct profile_cost){};
	for (int i = first; i < first + count; i++) {
		struct profile_interface *interface;
		int root;

		snprintf(name, sizeof(name), "eth%d", i);
		root = profile_frame(period, name, FRAME_INTERFACE);
		interface = map_put(&period->interfaces, &root, sizeof(root));
		if (interface)
			*interface = (struct profile_interface){ .packets = 10, .present = true };
	}
	assert_int_equal(metrics_add(metrics, period), 0);
	profile_free(period);
}

static size_t lines_with(struct metrics *metrics, const char *part)
{
	size_t size, count = 0;
	char *text;
	FILE *out = open_memstream(&text, &size);

	assert_int_equal(metrics_write(metrics, out), 0);
	fclose(out);
	for (const char *at = text; (at = strstr(at, part)); at++)
		count++;
	free(text);
	return count;
}

TEST(past_the_limit_interfaces_share_a_series_and_no_packet_is_lost)
{
	struct metrics metrics = {};

	add_period(&metrics, 0, METRICS_MAX_NAMES + 7);
	add_period(&metrics, 0, METRICS_MAX_NAMES + 7);
	assert_int_equal(lines_with(&metrics, "interface_packets_total{"), METRICS_MAX_NAMES + 1);
	assert_int_equal(lines_with(&metrics, "\"} 20\n"), METRICS_MAX_NAMES);
	assert_int_equal(lines_with(&metrics, "{interface=\"[other]\"} 140\n"), 1);
	assert_int_equal(lines_with(&metrics, "over_limit{kind=\"interface\"} 7\n"), 1);
	metrics_free(&metrics);
}

TEST(those_that_go_make_room_for_others)
{
	struct metrics metrics = {};

	for (int round = 0; round < 20; round++)
		add_period(&metrics, round * 100, 200);
	assert_int_equal(lines_with(&metrics, "packets_total{"), 200);
	assert_int_equal(lines_with(&metrics, "{interface=\"eth1900\"} 20\n"), 1);
	assert_int_equal(lines_with(&metrics, "{interface=\"eth2000\"} 10\n"), 1);
	metrics_free(&metrics);
}

static struct profile *period_with(const char *name, const char *kind)
{
	struct profile *period = profile_new();
	int root = profile_frame(period, name, FRAME_INTERFACE);
	struct profile_interface *interface = map_put(&period->interfaces, &root, sizeof(root));

	if (interface) {
		*interface = (struct profile_interface){ .packets = 10,
							 .bytes = 20,
							 .tx_packets = 30,
							 .tx_bytes = 40,
							 .present = true };
		snprintf(interface->kind, sizeof(interface->kind), "%s", kind);
	}
	period->own = (struct profile_cost){};
	period->duration_ns = NS_PER_S;
	period->series[MEASURE_CPU].period_ns = NS_PER_S;
	return period;
}

/* Adds @value seconds, and as many drops. */
static void plant(struct profile *period, const char *stack, const char *path, const char *via,
		  uint64_t value)
{
	struct sample_draft sample = sample_of(period, stack);

	assert_int_equal(sample_set_text(period, &sample, LABEL_PATH, path), 0);
	if (via)
		assert_int_equal(sample_set_text(period, &sample, LABEL_VIA, via), 0);
	assert_int_equal(series_add(&period->series[MEASURE_CPU], &sample, value), 0);
	assert_int_equal(sample_set_text(period, &sample, LABEL_REASON, "WHY"), 0);
	assert_int_equal(series_add(&period->series[MEASURE_DROPS], &sample, value), 0);
}

static void finish_period(struct metrics *metrics, struct profile *period)
{
	assert_int_equal(metrics_add(metrics, period), 0);
	profile_free(period);
}

TEST(other_paths_and_hops_have_metrics_of_their_own_and_leave_those_of_receiving_alone)
{
	static const char *const expected[] = {
		"\nnettrace_interface_cpu_seconds_total{interface=\"eth4\",stage=\"ip\"} 1\n",
		"\nnettrace_interface_drops_total{interface=\"eth4\",reason=\"WHY\"} 1\n",
		"path_cpu_seconds_total{interface=\"eth4\",path=\"read\",stage=\"ip\"} 2\n",
		"path_cpu_seconds_total{interface=\"eth4\",path=\"tx\",stage=\"ip\"} 4\n",
		"path_cpu_seconds_total{interface=\"[sockets]\",path=\"tx\",stage=\"ip\"} 16\n",
		"path_drops_total{interface=\"eth4\",path=\"tx\",reason=\"WHY\"} 4\n",
		"followed_cpu_seconds_total{interface=\"eth4\",via=\"vxlan0\"} 8\n",
		"followed_drops_total{interface=\"eth4\",reason=\"WHY\"} 8\n",
		"interface_bytes_total{interface=\"eth4\"} 20\n",
		"sent_packets_total{interface=\"eth4\"} 30\n",
		"sent_bytes_total{interface=\"eth4\"} 40\n",
		"left_out_cpu_seconds_total{part=\"other_interfaces\"} 5\n",
	};
	struct profile *period = period_with("eth4", "nic");
	struct metrics metrics = {};

	period->left_out.other_interfaces = 5;
	plant(period, "eth4|ip_rcv", PATH_RX, "eth4", 1);
	plant(period, "eth4|ip_rcv", PATH_READ, NULL, 2);
	plant(period, "eth4|ip_rcv", PATH_TX, NULL, 4);
	plant(period, "eth4|ip_rcv", PATH_RX, "vxlan0", 8);
	plant(period, "[sockets]|ip_rcv", PATH_TX, NULL, 16);
	finish_period(&metrics, period);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_int_equal(lines_with(&metrics, expected[i]), 1);
	assert_int_equal(lines_with(&metrics, "\nnettrace_interface_cpu_seconds_total"), 1);
	assert_int_equal(lines_with(&metrics, "\nnettrace_interface_drops_total"), 1);
	assert_int_equal(lines_with(&metrics, "\nnettrace_unowned"), 0);
	metrics_free(&metrics);
}

TEST(a_traced_hop_keeps_its_own_receive_work)
{
	struct profile *period = period_with("vxlan0", "vxlan");
	struct metrics metrics = {};

	plant(period, "eth4|ip_rcv", PATH_RX, "vxlan0", 8);
	finish_period(&metrics, period);
	assert_int_equal(lines_with(&metrics, "{interface=\"vxlan0\",stage=\"ip\"} 8\n"), 1);
	assert_int_equal(lines_with(&metrics, "{interface=\"vxlan0\",reason=\"WHY\"} 8\n"), 1);
	metrics_free(&metrics);
}

TEST(past_the_limit_hops_share_a_series_and_idle_ones_make_room)
{
	struct profile *period = period_with("eth4", "nic");
	struct metrics metrics = {};
	char name[32];

	for (int i = 0; i < METRICS_MAX_HOPS + 7; i++) {
		snprintf(name, sizeof(name), "pod%d", i);
		plant(period, "eth4|ip_rcv", PATH_RX, name, 1);
	}
	finish_period(&metrics, period);
	finish_period(&metrics, period_with("eth4", "nic"));
	assert_int_equal(lines_with(&metrics, "via=\"pod"), METRICS_MAX_HOPS);
	assert_int_equal(lines_with(&metrics, "via=\"[other]\"} 7\n"), 1);

	period = period_with("eth4", "nic");
	period->duration_ns = METRICS_HOP_IDLE_NS;
	plant(period, "eth4|ip_rcv", PATH_RX, "new", 1);
	finish_period(&metrics, period);
	assert_int_equal(lines_with(&metrics, "via=\"pod"), 0);
	assert_int_equal(lines_with(&metrics, "via=\"new\"} 1\n"), 1);
	metrics_free(&metrics);
}

TEST(an_interface_has_one_kind_at_a_time)
{
	struct metrics metrics = {};

	finish_period(&metrics, period_with("up", "nic"));
	finish_period(&metrics, period_with("up", "vxlan"));
	assert_int_equal(lines_with(&metrics, "interface_info{"), 1);
	assert_int_equal(lines_with(&metrics, "info{interface=\"up\",kind=\"vxlan\"} 1\n"), 1);
	metrics_free(&metrics);
}

TEST(a_vms_time_leaves_out_nettraces_hooks)
{
	static const char *const stacks[] = { "web1|vcpu_run", "web1|vcpu_run|[nettrace]" };
	struct profile *period = period_with("eth4", "nic");
	struct series *cpu = &period->series[MEASURE_CPU];
	struct metrics metrics = {};

	period->own = (struct profile_cost){};
	period->host.cpus = 8;
	cpu->period_ns = 1000000000;
	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++) {
		struct sample_draft sample = sample_of(period, stacks[i]);

		sample.root = profile_frame(period, "web1", FRAME_VM);
		assert_int_equal(series_add(cpu, &sample, 3 + i), 0);
	}
	assert_int_equal(
		vec_add(&period->vms, ((struct profile_vm){ .root = series_sample(cpu, 0)->root,
							    .present = true })),
		0);
	assert_int_equal(metrics_add(&metrics, period), 0);
	assert_int_equal(lines_with(&metrics, "{vm=\"web1\",role=\"other\"} 3\n"), 1);
	assert_int_equal(lines_with(&metrics, "{part=\"hooks\"} 4\n"), 1);
	assert_int_equal(lines_with(&metrics, "\nnettrace_host_cpus 8\n"), 1);
	metrics_free(&metrics);
	profile_free(period);
}

/* Adds @value seconds, and as many drops. */
static void plant_service(struct profile *period, const char *service, uint64_t value)
{
	struct sample_draft sample = sample_of(period, "eth4|ip_rcv");

	assert_int_equal(sample_set_text(period, &sample, LABEL_PATH, PATH_RX), 0);
	assert_int_equal(sample_set_text(period, &sample, LABEL_SERVICE, service), 0);
	assert_int_equal(series_add(&period->series[MEASURE_CPU], &sample, value), 0);
	assert_int_equal(series_add(&period->series[MEASURE_DROPS], &sample, value), 0);
}

TEST(a_scan_makes_no_series_and_keeps_no_later_service_from_one)
{
	struct metrics metrics = {};
	struct profile *period;
	char name[32];

	for (int round = 0; round < 12; round++) {
		period = period_with("eth4", "nic");
		for (int i = 0; i < 500; i++) {
			snprintf(name, sizeof(name), "tcp/%d", 1000 + round * 500 + i);
			plant_service(period, name, 10);
		}
		if (round >= 10)
			plant_service(period, "tcp/80", 400);
		assert_int_equal(metrics_add(&metrics, period), 0);
		assert_int_equal(series_count(&period->series[MEASURE_DROPS]), round < 11 ? 1 : 2);
		profile_free(period);
	}
	assert_int_equal(lines_with(&metrics, "service_cpu_seconds_total{"), 2);
	assert_int_equal(lines_with(&metrics, "service=\"tcp/80\",path=\"rx\"} 400\n"), 1);
	assert_int_equal(lines_with(&metrics, "service=\"[other]\",path=\"rx\"} 60400\n"), 1);
	assert_int_equal(lines_with(&metrics, "service=\"[other]\",reason=\"?\"} 60400\n"), 1);
	assert_int_equal(lines_with(&metrics, "over_limit{kind=\"service\"} 1500\n"), 1);
	metrics_free(&metrics);
}

TEST(a_service_earns_its_series_over_several_periods_and_loses_it_when_idle)
{
	struct metrics metrics = {};
	struct profile *period;

	for (int round = 0; round < 7; round++) {
		period = period_with("eth4", "nic");
		plant_service(period, "udp/53", 1);
		finish_period(&metrics, period);
	}
	assert_int_equal(lines_with(&metrics, "service=\"udp/53\",path=\"rx\"} 3\n"), 1);
	assert_int_equal(lines_with(&metrics, "service=\"[other]\",path=\"rx\"} 4\n"), 1);
	period = period_with("eth4", "nic");
	period->duration_ns = SERVICE_IDLE_NS;
	finish_period(&metrics, period);
	assert_int_equal(lines_with(&metrics, "udp/53"), 0);
	metrics_free(&metrics);
}

RUN(CASE(past_the_limit_interfaces_share_a_series_and_no_packet_is_lost),
    CASE(those_that_go_make_room_for_others),
    CASE(other_paths_and_hops_have_metrics_of_their_own_and_leave_those_of_receiving_alone),
    CASE(a_traced_hop_keeps_its_own_receive_work),
    CASE(past_the_limit_hops_share_a_series_and_idle_ones_make_room),
    CASE(an_interface_has_one_kind_at_a_time), CASE(a_vms_time_leaves_out_nettraces_hooks),
    CASE(a_scan_makes_no_series_and_keeps_no_later_service_from_one),
    CASE(a_service_earns_its_series_over_several_periods_and_loses_it_when_idle))
