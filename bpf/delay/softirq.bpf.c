// SPDX-License-Identifier: BSD-2-Clause
/*
 * How long the receive softirq waited from being raised until it ran, for the measures wait and
 * delay, and what held the CPU meanwhile.
 *
 * The softirq can be raised for every packet, and reading the clock is most of what these hooks
 * cost. So on a busy CPU they time a random few. The sampler catches every long wait: it finds the
 * softirq still raised, starts the clock if the hook did not, and keeps its stack as the cause.
 * It does that only for the measure delay, so without that every wait is timed.
 */
#include "delay/softirq.h"
#include "core/tally.h"
#include "delay/delay.h"

/* How many of one wait's samples are kept. */
#define KEPT_SAMPLES 8
/* With a longer period the sampler would miss slow waits, so the hooks time them all. */
#define MAX_PERIOD_NS 2000000
/* From this many waits between two samples, about one of them is timed. */
#define MANY_PER_PERIOD 8
/* The measure wait is a sum, which one wait must not sway, so it skips no more on average. */
#define MAX_MEAN_SKIP_FOR_SUM 15

enum phase {
	NOT_RAISED,
	RAISED,
	ENDING,
};

struct softirq_state {
	__u64 raised_at; /* or 0 if the wait is not timed */
	__u8 phase;
	bool is_fair;	 /* it was picked for timing before its length was known */
	__u32 to_skip;	 /* waits, before the next that is timed */
	__u32 uncounted; /* waits that the next timed one stands for */
	__u32 raises;	 /* since the last sample */
	__u32 samples;	 /* during this wait */
	__u32 turn;	 /* softirq_wait_turn, when it was raised */
	__u32 mean_skip;
	__u32 last_skip;  /* what @to_skip was last set to */
	__u32 skipped;	  /* waits, just before this one, if it is fair */
	__u64 seen_at;	  /* by this wait's first sample */
	__u64 covered_ns; /* the part of this wait that its samples stand for */
	__u64 sampled_at;
	__u64 period_ns; /* the sampler's, or 0 with a PMU */
};

/* A task that had the CPU during a wait. */
struct running {
	char comm[NT_NAME_SIZE];
	__u32 pid;
	struct nt_stack stack;
};

PER_CPU_ARRAY(struct softirq_state, 1) nt_softirqs SEC(".maps");
PER_CPU_ARRAY(struct running, KEPT_SAMPLES) nt_running SEC(".maps");

/* The loader adds one when it pauses the measure wait, and when it resumes it. */
__u32 softirq_wait_turn;

static __always_inline bool counts_wait(__u32 turn)
{
	return is_measured(MEASURE_WAIT) && turn % 2 == 0;
}

static __always_inline void start_timing(struct softirq_state *state)
{
	__u64 now = bpf_ktime_get_ns();
	__u32 mean = state->mean_skip;

	state->raised_at = now;
	state->is_fair = true;
	state->turn = READ_ONCE(softirq_wait_turn);
	if (mean > MAX_MEAN_SKIP_FOR_SUM && counts_wait(state->turn))
		mean = MAX_MEAN_SKIP_FOR_SUM;
	if (mean && now - state->sampled_at < MAX_PERIOD_NS)
		state->to_skip = bpf_get_prandom_u32() % (2 * mean + 1);
	/* A longer gap was drawn while the measure wait was paused. */
	state->skipped = state->last_skip <= 2 * MAX_MEAN_SKIP_FOR_SUM ? state->last_skip : 0;
	state->last_skip = state->to_skip;
}

SEC("tp_btf/softirq_raise")
int BPF_PROG(nt_raise, unsigned int vector)
{
	struct softirq_state *state;

	/* Until the capture starts, the hook that ends a wait may not be attached. */
	if (vector != NET_RX_SOFTIRQ || !READ_ONCE(slice_clock.start_ns))
		return 0;
	state = array_at(&nt_softirqs, 0);
	if (!state || state->phase != NOT_RAISED)
		return 0;
	state->raises++;
	if (likely(state->to_skip))
		state->to_skip--;
	else
		start_timing(state);
	barrier();
	state->phase = RAISED;
	return 0;
}

/*
 * Adds the time since the wait's last sample. A late sample says nothing of the time before it:
 * interrupts were off, or a hypervisor had the CPU.
 */
static __always_inline void cover(struct softirq_state *state, __u64 now)
{
	__u64 step = now - (state->samples ? state->sampled_at : state->raised_at);
	__u64 most = 2 * state->period_ns;

	state->covered_ns += most && step > most ? most : step;
}

__noinline int softirq_note_sample(__u64 now, __u64 period_ns)
{
	struct softirq_state *state = is_measured(MEASURE_DELAY) ? array_at(&nt_softirqs, 0) : NULL;
	__u32 index = KEPT_SAMPLES;

	if (!state)
		return -1;
	state->period_ns = period_ns;
	state->mean_skip =
		period_ns && period_ns <= MAX_PERIOD_NS && state->raises >= MANY_PER_PERIOD
			? state->raises - 1
			: 0;
	state->raises = 0;
	if (state->phase == RAISED) {
		if (!state->raised_at) {
			state->raised_at = now;
			state->turn = READ_ONCE(softirq_wait_turn);
		}
		if (!state->samples)
			state->seen_at = now;
		cover(state, now);
		/* Reservoir sampling: each of the wait's samples is as likely to be kept. */
		index = state->samples++;
		if (index >= KEPT_SAMPLES)
			index = bpf_get_prandom_u32() % (index + 1);
	}
	state->sampled_at = now;
	return index < KEPT_SAMPLES ? (int)index : -1;
}

__noinline int softirq_keep_sample(__u32 index)
{
	struct running *running = is_measured(MEASURE_DELAY) ? array_at(&nt_running, index) : NULL;
	const struct scratch *scratch = array_at(&nt_scratch, SAMPLER_SLOT);

	if (!running || !scratch)
		return 0;
	bpf_get_current_comm(running->comm, sizeof(running->comm));
	running->pid = thread_process();
	bpf_probe_read_kernel(&running->stack, sizeof(running->stack), &scratch->stack);
	return 0;
}

static __noinline void count_first(const struct nt_tally_id *id, __u64 value)
{
	struct nt_tally tally = { .value = value, .key.queue = NT_NO_QUEUE };

	if (id->measure == MEASURE_WAIT) {
		tally.key.wait.waiter = NT_WAITER_SOFTIRQ;
	} else {
		tally.key.delays.place = NT_PLACE_SOFTIRQ;
		tally.key.delays.bucket = id->detail;
	}
	tally_first(id, &tally);
}

static __always_inline void count(enum measure measure, __u32 bucket, __u64 value)
{
	struct nt_tally_id id = { .measure = measure, .detail = bucket, .slice = current_slice() };

	id.cpu = bpf_get_smp_processor_id();
	if (!tally_count(&id, value))
		count_first(&id, value);
}

/*
 * Counts a part of a slow wait behind a kept sample's task, or with no cause if there is none.
 * NT_KEY_KTHREAD says that the softirq had been left to ksoftirqd.
 */
__noinline int softirq_count_part(__u32 slot, __u32 index, __u32 bucket, __u64 ns)
{
	const struct running *running;
	struct scratch *scratch;
	struct nt_key *key;

	if (!is_measured(MEASURE_DELAY) || !ns)
		return 0;
	running = array_at(&nt_running, index);
	scratch = array_at(&nt_scratch, slot);
	if (!scratch)
		return 0;
	key = &scratch->key;
	__builtin_memset(key, 0, sizeof(*key));
	key->measure = MEASURE_DELAY;
	key->slice = current_slice();
	key->cpu_id = bpf_get_smp_processor_id();
	key->queue = NT_NO_QUEUE;
	key->delay.wait.place = NT_PLACE_SOFTIRQ;
	key->delay.wait.bucket = bucket;
	key->flags = is_ksoftirqd(current_task()) ? NT_KEY_KTHREAD : 0;
	if (running) {
		key->delay.cause = NT_CAUSE_BEHIND;
		__builtin_memcpy(key->delay.name, running->comm, NT_NAME_SIZE);
		key->delay.pid = running->pid;
		key->flags |= running->stack.depth ? 0 : NT_KEY_USER;
		bpf_probe_read_kernel(&scratch->stack, sizeof(scratch->stack), &running->stack);
		stack_store(slot);
		key->kernel_stack = scratch->hash;
	}
	count_key(key, ns);
	return 0;
}

static __always_inline void count_causes(struct softirq_state *state, __u64 ns)
{
	__u32 slot = scratch_claim(), bucket = duration_bucket(ns), kept;
	__u64 each = 0;

	if (slot == SAMPLER_SLOT) {
		stat_add(MEASURE_DELAY, NT_STAT_NESTED);
		return;
	}
	if (state->samples)
		cover(state, state->raised_at + ns);
	kept = state->samples < KEPT_SAMPLES ? state->samples : KEPT_SAMPLES;
	if (kept)
		each = (state->covered_ns < ns ? state->covered_ns : ns) / kept;
	for (__u32 i = 0; i < KEPT_SAMPLES && i < kept; i++)
		softirq_count_part(slot, i, bucket, each);
	/* Less is only what the division has left over. */
	if (ns - each * kept >= KEPT_SAMPLES)
		softirq_count_part(slot, KEPT_SAMPLES, bucket, ns - each * kept);
	scratch_release(slot);
}

/*
 * Estimates the skipped waits' time from a timed one's. What came after a sample is left out, since
 * every wait is timed from there. The bound keeps one long pause from counting many times.
 */
static __always_inline __u64 skipped_ns(const struct softirq_state *state, __u64 ns)
{
	__u64 unseen = state->samples ? state->seen_at - state->raised_at : ns;

	if (!state->is_fair)
		return 0;
	return state->skipped * (unseen < MAX_PERIOD_NS ? unseen : MAX_PERIOD_NS);
}

static __noinline void end_timing(struct softirq_state *state)
{
	__u64 ns = bpf_ktime_get_ns() - state->raised_at;
	bool is_slow = delay_is_slow(ns);
	__u32 waits = is_slow ? 1 : state->is_fair ? state->uncounted : 0;

	if (counts_wait(state->turn) && state->turn == READ_ONCE(softirq_wait_turn))
		count(MEASURE_WAIT, 0, ns + skipped_ns(state, ns));
	if (delay_is_paused()) {
		state->uncounted = 0;
	} else if (is_measured(MEASURE_DELAY) && waits) {
		count(MEASURE_DELAYS, duration_bucket(ns), NT_ONE_TIMED_WAIT + waits);
		state->uncounted -= waits;
		if (is_slow)
			count_causes(state, ns);
	}
	state->raised_at = state->covered_ns = 0;
	state->samples = 0;
	state->is_fair = false;
}

SEC("tp_btf/softirq_entry")
int BPF_PROG(nt_raised, unsigned int vector)
{
	struct softirq_state *state;

	if (vector != NET_RX_SOFTIRQ)
		return 0;
	state = array_at(&nt_softirqs, 0);
	if (!state || state->phase != RAISED)
		return 0;
	/* An interrupt may raise the softirq again, or take a sample, while this hook runs. */
	WRITE_ONCE(state->phase, ENDING);
	barrier();
	state->uncounted++;
	if (unlikely(state->raised_at))
		end_timing(state);
	barrier();
	WRITE_ONCE(state->phase, NOT_RAISED);
	return 0;
}
