// SPDX-License-Identifier: BSD-2-Clause
#include "findings/readers.h"

#include <math.h>
#include <string.h>

#include "findings/sockets.h"
#include "profile/pause.h"
#include "util/clock.h"

/* A wait is a cause's if that has this share of it. A saturated reader's are half its own work. */
#define MOST_OF_A_WAIT 0.4
/* The cause must also have so many times what refutes it, such as the work that follows a stall. */
#define OUTWEIGHS 4
#define MIN_WAITS 20

/* A stall is this long, and so many times the wait that a quarter of the service's stay under. */
#define STALL_NS (50 * NS_PER_MS)
#define STALL_FACTOR 20

/*
 * A steady cause has this share of all the time that the service's data waits. It also moves the
 * p99, or holds a request up for that share of the capture, and shows in half of the slices.
 */
#define STEADY_SHARE (1.0 / 3)
#define P99_SHARE 0.01
#define MIN_SLICES 5
/* It stands out if its mean wait is so many medians, or one task has this share of all the time. */
#define STEADY_FACTOR 4
#define DOMINANT_SHARE 0.75
/* A profile of serve has no slices, so the cause must have this share of the waits instead. */
#define UNTIMED_SHARE 0.05

/* An upload brings this many bytes for each that is sent back. */
#define UPLOAD_RATIO 100
#define SENDS "tcp_sendmsg* tcp_sendpage* udp_sendmsg udpv6_sendmsg"

static bool is_of_client(const struct profile *profile, const struct sample *sample)
{
	return sample_label_in(profile, sample, LABEL_PACKET, PACKET_REPLY);
}

/* A client reads an answer when it wants it, and an idle one may never do so. */
static bool is_of_server(const struct evidence *evidence, const struct item *item)
{
	return subject_has(&evidence->subject, item) &&
	       item->sample->labels[LABEL_SERVICE] != NO_LABEL &&
	       sample_label_in(evidence->profile, item->sample, LABEL_PLACE, "socket accept") &&
	       !is_of_client(evidence->profile, item->sample);
}

/* Data in a stream waits whenever the sender is the faster end. That is slow-reader's to judge. */
static bool is_stream(const struct evidence *evidence, const char *service)
{
	uint64_t received = socket_value(evidence, service, "bytes_received");

	return socket_value(evidence, service, "slow_ns") >= MIN_HELD_NS ||
	       2 * socket_value(evidence, service, "stream_in_bytes") > received ||
	       received / UPLOAD_RATIO > socket_value(evidence, service, "bytes_sent");
}

/* The part of the capture in which all waits were timed. */
static double timed_share(const struct profile *profile)
{
	return measure_paused_ns(profile, MEASURE_DELAY) && profile_has_duration(profile)
		       ? (double)measure_ran_ns(profile, MEASURE_DELAY) / profile->duration_ns
		       : 1;
}

static bool is_probed(const struct profile *profile, const struct item *item)
{
	return sample_label_in(profile, item->sample, LABEL_DATA, DATA_PROBED);
}

/* Nobody waits for a reader that sends nothing back, such as a log shipper. */
static bool answers(const struct evidence *evidence, const struct delay_row *row,
		    const char *service)
{
	const struct profile *profile = evidence->profile;
	uint64_t replies = 0;

	for_each_item(item, evidence, MEASURE_CPU) {
		if (item->sample->labels[LABEL_SERVICE] == row->id.service &&
		    item->sample->labels[LABEL_PID] == row->reader->labels[LABEL_PID] &&
		    sample_label_in(profile, item->sample, LABEL_PATH, PATH_TX) &&
		    sample_has_frame(profile, item->sample, SENDS))
			return true;
	}
	/* On loopback the namespace's counters have the clients' segments too. */
	if (strcmp(device_name(profile, evidence->about.subject).text, "lo") != 0)
		replies = socket_value(evidence, service, "segments_sent") * timed_share(profile);
	for_each_item(item, evidence, MEASURE_DELAYS) {
		if (item->sample->labels[LABEL_SERVICE] == row->id.service &&
		    is_of_client(profile, item->sample))
			replies += item->value;
	}
	return 4 * replies >= row->count;
}

static bool keeps_peers_waiting(const struct evidence *evidence, const struct delay_row *row)
{
	const char *service = profile_text(evidence->profile, row->id.service);
	/* Short connections are gone before their facts are read. */
	bool has_many_clients =
		delay_row_is_at(evidence->profile, row, NT_PLACE_ACCEPT) && row->count >= MIN_WAITS;

	return !is_stream(evidence, service) &&
	       (has_many_clients || answers(evidence, row, service));
}

static uint64_t length_of(const struct item *item)
{
	uint32_t bucket = item->sample->labels[LABEL_DURATION];

	return bucket == NO_LABEL ? 0 : label_number(LABEL_DURATION, bucket);
}

/* The time of the waits of one length. A profile has no single waits. */
struct parts {
	uint64_t all, its, refuting;
};

static bool is_mostly_its(const struct parts *parts)
{
	return parts && parts->its >= MOST_OF_A_WAIT * parts->all &&
	       parts->its >= OUTWEIGHS * parts->refuting;
}

/* Selects the cause's parts of those waits of @row that are mostly its. Free @its in any case. */
static int select_cause(const struct evidence *evidence, const struct lateness *cause,
			const struct selection *slow, const struct delay_row *row,
			struct selection *its, uint64_t *held_ns)
{
	const struct profile *profile = evidence->profile;
	map(struct parts) by_bucket = {};
	int err = selection_where(its, item, slow, delay_row_has(row, item->sample));

	vec_for_each(item, &its->items) {
		struct parts *parts = map_put(&by_bucket, &item->sample->labels[LABEL_DURATION],
					      sizeof(uint32_t));

		if (!parts) {
			err = -ENOMEM;
			break;
		}
		parts->all += item->value;
		if (cause->has(profile, item->sample))
			parts->its += item->value;
		else if (cause->refutes && cause->refutes(profile, item->sample))
			parts->refuting += item->value;
	}
	vec_keep(item, &its->items,
		 cause->has(profile, item->sample) &&
			 is_mostly_its(map_get(&by_bucket, &item->sample->labels[LABEL_DURATION],
					       sizeof(uint32_t))));
	vec_for_each(parts, &by_bucket.values) {
		uint32_t bucket = *(const uint32_t *)map_key(&by_bucket, parts);

		if (bucket != NO_LABEL && parts->its && is_mostly_its(parts))
			*held_ns = fmax(*held_ns, (double)parts->its / parts->all *
							  label_number(LABEL_DURATION, bucket));
	}
	map_free(&by_bucket);
	return err;
}

static double sum_of_waits(const struct delay_row *row)
{
	double ns = 0;

	vec_for_each(bucket, &row->buckets)
		ns += bucket_middle(bucket->ns) * bucket->count;
	return ns;
}

static bool stands_out(const struct delay_row *row, const struct late_reader *late)
{
	return late->ns / late->waits >= STEADY_FACTOR * row->p50 ||
	       late->main.ns >= DOMINANT_SHARE * sum_of_waits(row);
}

static bool is_steady(const struct evidence *evidence, const struct delay_row *row,
		      const struct late_reader *late, size_t slices)
{
	size_t all_slices = timeline_count(&evidence->profile->timeline);

	if (!slices || late->waits < MIN_WAITS || late->ns < STEADY_SHARE * sum_of_waits(row))
		return false;
	if (!all_slices)
		return late->waits >= UNTIMED_SHARE * row->count;
	return slices >= MIN_SLICES && 2 * slices >= all_slices * timed_share(evidence->profile) &&
	       (late->waits >= P99_SHARE * row->count ||
		evidence_rate(evidence, late->ns) >= STEADY_SHARE * NS_PER_S);
}

static enum harm harm_of(const struct evidence *evidence, const struct lateness *cause,
			 const struct delay_row *row, const struct late_reader *late, size_t slices)
{
	/* A saturated reader's waits are long already, so only the cause's part counts. */
	bool is_long = (cause->may_be_steady ? late->held_ns : late->worst.ns) >= STALL_NS;

	if (is_long && row->count >= MIN_WAITS &&
	    late->worst.ns >= STALL_FACTOR * delay_quantile(row, 0.25))
		return HARM_STALL;
	if (cause->may_be_steady && is_steady(evidence, row, late, slices))
		return stands_out(row, late) ? HARM_STEADY : HARM_ROUTINE;
	return is_long ? HARM_ROUTINE : HARM_NONE;
}

static int judge(const struct evidence *evidence, const struct lateness *cause,
		 const struct selection *slow, const struct delay_row *row,
		 struct late_reader *late)
{
	struct selection its, no_waits = { .profile = slow->profile };
	struct delay_digest digest = {};
	uint64_t held_ns = 0;
	int err = select_cause(evidence, cause, slow, row, &its, &held_ns);

	/* Short waits in other functions would hide the one that stalls. */
	if (!cause->may_be_steady)
		vec_keep(item, &its.items, length_of(item) >= STALL_NS);
	err = err ? err : delay_digest_make(&digest, &no_waits, &its, &evidence->subject);
	if (!err && digest.rows.count && digest.rows.at->causes.count) {
		const struct delay_row *own = digest.rows.at;

		*late = (struct late_reader){ .id = row->id,
					      .reader = own->reader,
					      .count = row->count,
					      .p50 = row->p50,
					      .p99 = row->p99,
					      .ns = own->slow_ns,
					      .held_ns = held_ns,
					      .worst = own->worst[0],
					      .main = own->causes.at[0] };
		vec_for_each(item, &its.items)
			late->waits += (double)item->value * measure_types[MEASURE_DELAY].unit_ns /
				       bucket_middle(length_of(item));
		vec_for_each(each, &own->causes) {
			if (!cause->may_be_steady && each->name == late->worst.cause.name)
				late->main = *each;
		}
		/* The stalls of a pause have no count of all waits to be held against. */
		late->harm = harm_of(evidence, cause, row, late,
				     vec_find(item, &its.items, is_probed(slow->profile, item))
					     ? 0
					     : own->slow_slices);
	}
	delay_digest_free(&digest);
	selection_free(&its);
	return err;
}

/* Only the hooks' turns can show a steady cause. The stalls between them may show a worse one. */
static int judge_with_stalls(const struct evidence *evidence, const struct lateness *cause,
			     const struct selection *slow, const struct delay_row *row,
			     struct late_reader *late)
{
	struct late_reader in_turns = {};
	struct selection timed = {};
	int err = judge(evidence, cause, slow, row, late);

	if (err || timed_share(slow->profile) == 1)
		return err;
	err = selection_where(&timed, item, slow, !is_probed(slow->profile, item));
	err = err ? err : judge(evidence, cause, &timed, row, &in_turns);
	if (in_turns.harm > late->harm)
		*late = in_turns;
	selection_free(&timed);
	return err;
}

static bool is_worse(const struct late_reader *one, const struct late_reader *other)
{
	bool is_routine = one->harm <= HARM_ROUTINE || other->harm <= HARM_ROUTINE;

	return is_routine && one->harm != other->harm ? one->harm > other->harm
						      : one->ns > other->ns;
}

int late_reader_find(const struct evidence *evidence, const struct lateness *cause,
		     struct late_reader *late)
{
	struct selection waits = {}, slow = {};
	struct delay_digest digest = {};
	map(bool) hurt = {}; /* by service and container */
	int err = selection_where(&slow, item, &evidence->measures[MEASURE_DELAY],
				  is_of_server(evidence, item));

	*late = (struct late_reader){};
	if (!err && slow.items.count)
		err = selection_where(&waits, item, &evidence->measures[MEASURE_DELAYS],
				      is_of_server(evidence, item));
	if (!err && slow.items.count)
		err = delay_digest_make(&digest, &waits, &slow, &evidence->subject);
	vec_for_each(row, &digest.rows) {
		uint32_t key[] = { row->id.service, row->id.container };
		struct late_reader its = {};

		if (!err && row->slow_ns)
			err = judge_with_stalls(evidence, cause, &slow, row, &its);
		if (err || !its.harm || !keeps_peers_waiting(evidence, row))
			continue;
		if (its.harm > HARM_ROUTINE && !map_put(&hurt, key, sizeof(key)))
			err = -ENOMEM;
		if (is_worse(&its, late))
			*late = its;
	}
	late->others = hurt.values.count ? hurt.values.count - 1 : 0;
	map_free(&hurt);
	delay_digest_free(&digest);
	selection_free(&waits);
	selection_free(&slow);
	return err;
}
