// SPDX-License-Identifier: BSD-2-Clause
#include "cli/summary.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/wording.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/log_limit.h"
#include "util/text.h"
#include "view/events.h"
#include "view/merged.h"

struct summary {
	const struct profile *profile;
	const struct series *series;
	struct measure_digest digest; /* of the first measure, unfiltered */
	char time[32];
};

struct interface_row {
	uint64_t total;
	uint64_t packets; /* 0 if they were not counted */
	uint64_t sent;	  /* 0 too if only receive work is shown */
	uint32_t root;
	const struct profile_interface *interface;
};

/* Whether the paths read or tx were captured. An interface that only sends is then not idle. */
static bool has_sockets(const struct profile *profile)
{
	return profile->paths & (1U << PATH_ID_READ | 1U << PATH_ID_TX);
}

static uint64_t count_sent(const struct profile *profile, const struct profile_interface *interface)
{
	return has_sockets(profile) && interface->tx_packets != UNMEASURED ? interface->tx_packets
									   : 0;
}

static const char *idle_verb(const struct profile *profile)
{
	return has_sockets(profile) ? "sent and received" : "received";
}

static void log_interface(const struct summary *summary, const struct interface_row *row)
{
	const struct profile_interface *interface = row->interface;
	const char *name = profile_frame_name(summary->profile, row->root);
	char packets[128] = "packets not counted", sent[48] = "", feeders[FEEDERS_SIZE];

	if (has_sockets(summary->profile) && interface->tx_packets != UNMEASURED)
		snprintf(sent, sizeof(sent), " received and %" PRIu64 " sent", row->sent);
	if (interface->packets != UNMEASURED)
		snprintf(packets, sizeof(packets), "%s%" PRIu64 " packets%s%s",
			 interface->partial ? "at least " : "", interface->packets, sent,
			 interface->unsure ? " (unsure)" : "");
	if (row->total || row->packets || row->sent)
		log_info("%s: %s, %" PRIu64 " %s%s", name, packets, row->total,
			 summary->series->unit,
			 summary->profile->first_measure == MEASURE_DELAY ? " in slow waits" : "");
	else
		log_line(summary->digest.shown ? LOG_INFO : LOG_WARNING, "%s %s no packets in %s",
			 name, idle_verb(summary->profile), summary->time);
	if (describe_feeders(summary->profile, interface, feeders))
		log_info("p%s", feeders + 1);
	if (interface->to_reader && summary->profile->named_interfaces)
		log_info("%s also passed %" PRIu64 " packets to its reader; that work is under the "
			 "interface that they came in by, and under the VM",
			 name, interface->to_reader);
}

static int busiest_first(const void *a, const void *b)
{
	const struct interface_row *left = a, *right = b;

	if (left->total != right->total)
		return COMPARE(right->total, left->total);
	return left->packets + left->sent != right->packets + right->sent
		       ? COMPARE(right->packets + right->sent, left->packets + left->sent)
		       : COMPARE(left->interface, right->interface);
}

static int log_interfaces(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	vec(struct interface_row) rows = {};
	uint64_t packets = 0, total = 0;
	size_t shown;
	int err = 0;

	vec_for_each(interface, &profile->interfaces.values) {
		uint32_t root = profile_interface_root(profile, interface);
		struct interface_row row = { summary->digest.by_root.at[root],
					     interface->packets == UNMEASURED ? 0
									      : interface->packets,
					     count_sent(profile, interface), root, interface };

		if (!err && (row.total || row.packets || row.sent ||
			     (profile->named_interfaces && !interface->packets)))
			err = vec_add(&rows, row);
	}
	vec_sort(&rows, busiest_first);
	shown = log_limit_count(rows.count);
	vec_for_each(row, &rows) {
		if (row < rows.at + shown) {
			log_interface(summary, row);
		} else {
			packets += row->packets + row->sent;
			total += row->total;
		}
	}
	if (shown < rows.count)
		log_info("and %zu more, with %" PRIu64 " packets and %" PRIu64
			 " %s in all; -v lists every interface",
			 rows.count - shown, packets, total, summary->series->unit);
	vec_free(&rows);
	return err;
}

static void log_losses(const struct profile *profile, enum measure measure)
{
	const uint64_t *losses = profile->series[measure].losses;

	for (enum loss loss = 0; loss < LOSS_UNWIND_NO_TABLE; loss++) {
		if (losses[loss])
			log_line(profile_loss_matters(profile, measure, loss) ? LOG_WARNING
									      : LOG_DEBUG,
				 "%" PRIu64 " %s %s", losses[loss], loss_unit(measure, loss),
				 loss_types[loss].meaning);
	}
}

static bool has_traffic_labels(const struct series *series)
{
	for (size_t i = 0; i < series_count(series); i++) {
		for (enum label label = 0; label < LABELS; label++) {
			if (label_types[label].needs & (NEED_FLOWS | NEED_CHAINS | NEED_SERVICES) &&
			    series_sample(series, i)->labels[label] != NO_LABEL)
				return true;
		}
	}
	return false;
}

static void log_shared_stacks(const struct series *series)
{
	if (series_sample_count(series) < series->total)
		log_info(
			"%" PRIu64 " of %" PRIu64
			" %s share the stacks of others, since stacks are "
			"taken for only so many; counts by interface, reason and place are exact%s",
			series->total - series->sample_count, series->total, series->unit,
			has_traffic_labels(series)
				? ", and those by service, flow or chain are from a random sample"
				: "");
}

static void log_sampled_waits(const struct series *waits)
{
	if (series_sample_count(waits) < waits->total)
		log_info("of about %" PRIu64 " waits, a fair sample of %" PRIu64 " were counted",
			 waits->total, waits->sample_count);
}

void summary_log_losses(const struct profile *profile)
{
	struct harmless_text harmless = harmless_describe(profile);

	if (*harmless.text)
		log_info("the drops leave out %s", harmless.text);
	log_sampled_waits(&profile->series[MEASURE_DELAYS]);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		log_losses(profile, measure);
		if (measure_types[measure].shares_stacks)
			log_shared_stacks(&profile->series[measure]);
	}
}

static void log_markers(const struct summary *summary)
{
	const struct profile *profile = summary->profile;

	for (uint32_t root = 0; root < summary->digest.by_root.count; root++) {
		uint64_t total = summary->digest.by_root.at[root];
		bool is_hidden = total && view_hides(profile, profile->first_measure, root);
		struct phrase amount;

		if (!total)
			continue;
		amount = phrase_of("%" PRIu64 " %s", total, summary->series->unit);
		if (profile_is_marker(profile, root, ROOT_UNKNOWN))
			log_info("%s had an owner that could not be told, and show as %s",
				 amount.text, ROOT_UNKNOWN);
		else if (profile_is_marker(profile, root, ROOT_SOCKETS))
			log_info("%s of work on sockets have no known interface, and %sshow as %s",
				 amount.text,
				 is_hidden ? "are left out; without --iface they " : "",
				 ROOT_SOCKETS);
		else if (is_hidden)
			log_info("%s of receive work outside any poll are left out; "
				 "without --iface they show as %s",
				 amount.text, ROOT_SHARED);
		else if (profile_is_marker(profile, root, ROOT_VIRTIO))
			log_info("%s: %s", ROOT_VIRTIO, amount.text);
	}
}

int summary_log_filtered(struct profile *profile, const struct view_options *options)
{
	struct view view = {};
	int err;

	if (!view_is_filtered(options))
		return 0;
	err = view_build(&view, profile, options);
	if (!err && !view_count(&view))
		log_warn("no stack is left after --focus and --ignore");
	view_free(&view);
	return err;
}

static void log_why_empty(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	const struct measure_type *type = &measure_types[profile->first_measure];
	bool has_traffic = false, is_fed = false;

	vec_for_each(interface, &profile->interfaces.values) {
		has_traffic |= interface->packets || count_sent(profile, interface);
		is_fed |= interface->fed_by[0] && profile_has_path(profile, PATH_ID_RX);
	}
	if (profile->slower_than_ns && type->sampled)
		log_warn(
			"no sample fell in a poll or an exit that slow; the text report has their durations");
	else if (profile->first_measure == MEASURE_DELAY && profile->series[MEASURE_DELAYS].total)
		log_warn("no wait was over %s, so there are no stacks; the text report has the "
			 "percentiles, and --slower-than sets that time",
			 figure_time(profile_slow_wait_ns(profile)).text);
	else if (is_fed)
		log_warn("nothing was captured: the receive work is another interface's");
	else if (has_traffic && type->sampled)
		log_warn("no samples: %s took too little CPU time%s; trace for longer, or raise -F",
			 has_sockets(profile) ? "the traffic" : "receiving",
			 profile->cpu_filter[0] ? " on the CPUs that -C chose" : "");
	else if (has_traffic)
		log_warn("there was nothing for -m %s to count in %s", type->name, summary->time);
	else if (!profile->named_interfaces && profile->interfaces.values.count)
		log_warn("the interfaces %s no packets in %s", idle_verb(profile), summary->time);
}

static int log_summary(const struct summary *summary)
{
	const struct profile *profile = summary->profile;
	int err = log_interfaces(summary);

	err = err ? err : summary_log_vms(&summary->digest);
	log_markers(summary);
	if (!summary->digest.shown)
		log_why_empty(summary);
	if (profile->all_vms && !profile->vms.count)
		log_line(summary->digest.shown ? LOG_INFO : LOG_WARNING,
			 "no VM ran under KVM in %s; name any other with --pid", summary->time);
	summary_log_losses(profile);
	return err ? err : summary_log_stacks(profile, profile->first_measure);
}

int summary_log(struct profile *profile, const struct view_options *options)
{
	struct summary summary = { profile, .series = &profile->series[profile->first_measure] };
	int err = selection_make(&summary.digest.selection, profile, &view_unfiltered,
				 profile->first_measure);

	clock_describe(profile->duration_ns, summary.time, sizeof(summary.time));
	err = err ? err : measure_digest_sum(&summary.digest);
	err = err ? err : log_summary(&summary);
	measure_digest_free(&summary.digest);
	return !err && summary.digest.shown ? summary_log_filtered(profile, options) : err;
}
