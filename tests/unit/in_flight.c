#include "capture/in_flight.h"

#include "account/container.h"
#include "unit.h"

enum {
	HOST = 1,
	POD,
	OTHER_POD,
	PLAIN, /* a namespace with no host name */
};

#define SERIAL 7

static struct nt_record in_kernel;
static struct nt_ends seen;
static uint64_t counted;

static bool read_record(uint32_t index, struct nt_record *record, void *arg)
{
	(void)index, (void)arg;
	*record = in_kernel;
	return true;
}

static int visit(const struct nt_key *key, uint64_t value, void *arg)
{
	(void)arg;
	assert_false(in_flight_wait_for(key));
	seen = key->cpu.ends;
	counted += value;
	return 0;
}

static const struct container *name(void *host, struct nt_netns netns)
{
	static const struct container all[] = {
		[HOST] = { .name = "host", .is_host = true },
		[POD] = { .name = "pod", .has_hostname = true },
		[OTHER_POD] = { .name = "other-pod", .has_hostname = true },
		[PLAIN] = { .name = "plain" },
	};

	(void)host;
	return &all[netns.inode];
}

static void assert_label(const struct nt_ends *ends, const char *expected)
{
	struct account account = { .profile = profile_new(),
				   .names = &(struct names){ .container = name } };
	char buffer[LABEL_SIZE];
	const char *label;

	account_start(&account);
	account_label_container(&account, ends);
	label = sample_label(account.profile, draft_sample(&account.sample), LABEL_CONTAINER,
			     buffer);
	assert_string_equal(label ? label : "?", expected);
	account_free(&account);
}

/* With one sample, taken on the host. */
static struct in_flight holding(void)
{
	struct in_flight in_flight = { .keep_ns = NS_PER_S, .read = read_record };
	struct nt_key key = {
		.cpu.ends = { .at.inode = HOST, .serial = SERIAL, .flags = NT_ENDS_PENDING }
	};

	counted = 0;
	assert_true(in_flight_wait_for(&key));
	assert_int_equal(in_flight_hold(&in_flight, &key, 1), 0);
	return in_flight;
}

static void settle_at(struct in_flight *in_flight, uint64_t now, bool all)
{
	in_flight->now = now;
	assert_int_equal(in_flight_settle(in_flight, all, visit, NULL), 0);
}

static void assert_charged(struct nt_record record, bool miss_hops, const char *expected)
{
	struct in_flight in_flight = holding();

	record.serial = SERIAL;
	in_flight.miss_hops = miss_hops;
	assert_int_equal(in_flight_add_ended(&in_flight, &record), 0);
	settle_at(&in_flight, 0, false);
	assert_int_equal(counted, 1);
	assert_label(&seen, expected);
	in_flight_free(&in_flight);
}

#define RECORD(end, ...) ((struct nt_record){ .at.inode = (end), __VA_ARGS__ })

TEST(a_sample_waits_for_its_own_packet_and_is_counted_once)
{
	struct in_flight in_flight = holding();

	assert_int_equal(in_flight_add_ended(&in_flight, &RECORD(OTHER_POD, .serial = SERIAL + 1)),
			 0);
	settle_at(&in_flight, IN_FLIGHT_PATIENCE_NS - 1, false);
	assert_int_equal(counted, 0);
	assert_int_equal(in_flight.ended.values.count, 0);
	assert_int_equal(in_flight_add_ended(&in_flight, &RECORD(POD, .serial = SERIAL)), 0);
	settle_at(&in_flight, IN_FLIGHT_PATIENCE_NS - 1, false);
	settle_at(&in_flight, IN_FLIGHT_PATIENCE_NS, true);
	assert_int_equal(counted, 1);
	assert_label(&seen, "pod");
	in_flight_free(&in_flight);
}

TEST(the_kernels_record_is_read_in_the_end_unless_it_is_a_later_packets)
{
	for (int i = 0; i < 4; i++) {
		struct in_flight in_flight = holding();
		bool is_later = i & 1, is_over = i & 2;

		in_kernel = RECORD(POD, .serial = SERIAL + is_later);
		settle_at(&in_flight, is_over ? 0 : IN_FLIGHT_PATIENCE_NS, is_over);
		assert_int_equal(counted, 1);
		assert_label(&seen, is_later ? "?" : "pod");
		in_flight_free(&in_flight);
	}
}

TEST(the_host_gets_only_what_is_known_to_end_there_or_leave)
{
	assert_charged(RECORD(HOST), false, "host");
	assert_charged(RECORD(HOST, .state = NT_PACKET_SENT), true, "host");
	assert_charged(RECORD(HOST, .flags = NT_ENDS_ROUTED), true, "host");
	assert_charged(RECORD(HOST), true, "?");
	assert_charged(RECORD(HOST, .state = NT_PACKET_QUEUED), false, "?");
	assert_charged(RECORD(HOST, .state = NT_PACKET_SENT_TO_PEER), false, "?");
	assert_charged(RECORD(HOST, .state = NT_PACKET_IN_GRO), false, "?");
	assert_charged(RECORD(HOST, .state = NT_PACKET_LOST), false, "?");
	assert_charged(RECORD(POD, .flags = NT_ENDS_FLOODED), false, "?");
}

TEST(the_end_comes_before_the_sender_and_a_host_name_before_none)
{
	assert_charged(RECORD(OTHER_POD, .sender.inode = POD), false, "other-pod");
	assert_charged(RECORD(HOST, .sender.inode = POD), false, "pod");
	assert_charged(RECORD(PLAIN, .sender.inode = POD), false, "pod");
	assert_charged(RECORD(PLAIN, .sender.inode = HOST), false, "plain");
	assert_charged(RECORD(HOST, .sender.inode = PLAIN), false, "host");
	assert_charged(RECORD(HOST, .sender.inode = PLAIN, .flags = NT_ENDS_FROM_PORT), false,
		       "plain");
	assert_charged(RECORD(HOST, .sender.inode = PLAIN, .state = NT_PACKET_SENT), false,
		       "plain");
}

RUN(CASE(a_sample_waits_for_its_own_packet_and_is_counted_once),
    CASE(the_kernels_record_is_read_in_the_end_unless_it_is_a_later_packets),
    CASE(the_host_gets_only_what_is_known_to_end_there_or_leave),
    CASE(the_end_comes_before_the_sender_and_a_host_name_before_none))
