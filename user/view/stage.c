// SPDX-License-Identifier: BSD-2-Clause
#include "view/stage.h"

#include <string.h>

#include "util/text.h"
#include "view/stage_table.h"

#define PROGRAM_PREFIX "bpf_prog_"
#define TAG_LENGTH 16
#define INTERPRETER "___bpf_prog_run __bpf_prog_run*"

/* What net_rx_action() and the busy loop call besides a driver's poll function. */
#define NOT_POLLS                                                                                  \
	"_* kmem_cache_* kfree* skb_* rcu_* netpoll_* preempt_* local_* do_softirq* ktime_* "      \
	"sched* cond_resched kthread_* hrtimer_* read_tsc kvm_* pvclock_* native_* mem* list_* "   \
	"srso_* its_* trace_* perf_* bpf_* napi_by_id napi_thread_wait sk_busy_loop_end "          \
	"ep_busy_loop_end io_napi_*"

/* What a function's name suggests. It counts only if the function's caller agrees. */
enum hint {
	HINT_PROGRAM = 1 << 0,
	HINT_POLL = 1 << 1,
	HINT_TRANSMIT = 1 << 2,
	HINT_XDP = 1 << 3,
	HINT_PLACE = 1 << 4, /* it is "[delay:socket]" or the like */
};

static const struct {
	const char *name;
	const char *colour;
} table[STAGES] = {
	[STAGE_OTHER] = { "other", "#d5d8dc" },
	[STAGE_DRIVER] = { "driver", "#7fb3d5" },
	[STAGE_XDP] = { "xdp", "#48c9b0" },
	[STAGE_GRO] = { "gro", "#a3e4d7" },
	[STAGE_RPS] = { "rps", "#c39bd3" },
	[STAGE_CORE] = { "core", "#b8c9e1" },
	[STAGE_TC] = { "tc", "#e59866" },
	[STAGE_BRIDGE] = { "bridge", "#d4c27a" },
	[STAGE_TUNNEL] = { "tunnel", "#9fa8f0" },
	[STAGE_CRYPTO] = { "crypto", "#e6a8e0" },
	[STAGE_NETFILTER] = { "netfilter", "#ec7063" },
	[STAGE_CONNTRACK] = { "conntrack", "#f5b7b1" },
	[STAGE_IP] = { "ip", "#f7dc6f" },
	[STAGE_TCP] = { "tcp", "#58d68d" },
	[STAGE_UDP] = { "udp", "#b5e07a" },
	[STAGE_RAW] = { "raw", "#d98cb3" },
	[STAGE_SOCKET] = { "socket", "#45b39d" },
	[STAGE_WAKEUP] = { "wakeup", "#f8c471" },
	[STAGE_TRANSMIT] = { "transmit", "#5dade2" },
	[STAGE_BUFFERS] = { "buffers", "#c8b6a6" },
	[STAGE_IOMMU] = { "iommu", "#c9925b" },
	[STAGE_GUEST] = { "guest", "#82e0aa" },
	[STAGE_EXIT] = { "exit", "#f0a35e" },
	[STAGE_HALT_POLL] = { "halt-poll", "#fad7a0" },
	[STAGE_MEMORY] = { "memory", "#d98880" },
	[STAGE_RING] = { "ring", "#bb8fce" },
	[STAGE_VHOST] = { "vhost", "#76d7c4" },
	[STAGE_BLOCK] = { "block", "#85c1e9" },
	[STAGE_HOST_IO] = { "host-io", "#f1948a" },
	[STAGE_NOTIFY] = { "notify", "#f4d03f" },
	[STAGE_EVENT_LOOP] = { "event-loop", "#aeb6bf" },
	[STAGE_THREAD_POOL] = { "thread-pool", "#a9cce3" },
	[STAGE_BUSY] = { "busy", "#f5a962" },
	[STAGE_ASLEEP] = { "asleep", "#8ec1ee" },
	[STAGE_THROTTLED] = { "throttled", "#ee7b7b" },
	[STAGE_BEHIND] = { "behind", "#c7a0e3" },
	[STAGE_WAKING] = { "waking", "#f4e08a" },
	[STAGE_QUEUED] = { "queued", "#8fd3a4" },
	[STAGE_IDLE] = { "idle", "#f2f3f4" },
	[STAGE_NETTRACE] = { "nettrace", "#909497" },
};

const char *stage_name(enum stage stage)
{
	return table[stage].name;
}

const char *stage_colour(enum stage stage)
{
	return table[stage].colour;
}

const char *bpf_program_name(const char *function)
{
	const char *tag;

	if (!text_starts(function, PROGRAM_PREFIX))
		return NULL;
	tag = function + strlen(PROGRAM_PREFIX);
	if (strspn(tag, "0123456789abcdef") != TAG_LENGTH)
		return NULL;
	return tag[TAG_LENGTH] == '_' && tag[TAG_LENGTH + 1] ? tag + TAG_LENGTH + 1 : tag;
}

/* Whether one of the words between the underscores of @name is in @list. */
static bool has_word(const char *name, const char *list)
{
	char copy[128], *rest = copy;

	text_copy(copy, sizeof(copy), name);
	while (rest) {
		if (text_in_list(strsep(&rest, "_"), list))
			return true;
	}
	return false;
}

static uint8_t hints_of(const char *name)
{
	uint8_t hints = text_in_list(name, NOT_POLLS) ? 0 : HINT_POLL;

	if (*name == '[')
		return text_starts(name + 1, label_types[LABEL_PLACE].prefix) ? HINT_PLACE : 0;
	if (bpf_program_name(name) || text_in_list(name, INTERPRETER))
		return HINT_PROGRAM;
	if (has_word(name, "xdp*"))
		return hints | HINT_XDP;
	if (has_word(name, "tx txq xmit cleantx") && !has_word(name, "rx"))
		return hints | HINT_TRANSMIT;
	return hints;
}

/* The perf reader calls every frame that it is unsure of FRAME_USER, so that proves nothing. */
static enum address_space space_of(const struct profile *profile, enum frame_kind kind,
				   enum address_space caller)
{
	if (kind == FRAME_KERNEL)
		return SPACE_KERNEL;
	return kind == FRAME_USER && !profile->imported ? SPACE_USER : caller;
}

static struct name_facts learn(struct stages *stages, const struct profile *profile, uint32_t frame,
			       enum address_space caller)
{
	typeof(stages->by_frame[0]) *cache = &stages->by_frame[caller];
	enum address_space space = space_of(profile, profile_frame_kind(profile, frame), caller);
	const char *name = profile_frame_name(profile, frame);
	struct name_facts facts = { true, stage_row_of(name, space), hints_of(name), space };

	if (frame < cache->count || vec_extend(cache, frame + 1 - cache->count))
		cache->at[frame] = facts;
	return facts;
}

static inline struct name_facts look_up(struct stages *stages, const struct profile *profile,
					uint32_t frame, enum address_space caller)
{
	const typeof(stages->by_frame[0]) *cache = &stages->by_frame[caller];

	return frame < cache->count && cache->at[frame].known
		       ? cache->at[frame]
		       : learn(stages, profile, frame, caller);
}

/*
 * A stack does not give a program's type, but its caller does. tcx_run() and sch_handle_ingress()
 * are inlined, so a tcx program is called by __netif_receive_skb_core() or __dev_queue_xmit().
 */
static enum stage program_stage(enum stage caller)
{
	if (caller == STAGE_DRIVER)
		return STAGE_XDP;
	return caller == STAGE_CORE || caller == STAGE_TRANSMIT ? STAGE_TC : caller;
}

static enum stage function_stage(const struct stage_walk *caller, struct name_facts facts)
{
	const struct stage_row *row = &stage_rows[facts.row];
	bool is_driver = row->flags & ROW_VENDOR;

	if (row->yields_to & STAGE_BIT(caller->stage) ||
	    (row->flags & ROW_OUTSIDE_RECEIVE && caller->in_receive))
		return caller->stage;
	if (!facts.row)
		is_driver = caller->stage == STAGE_DRIVER ||
			    (caller->flags & ROW_CALLS_POLL && facts.hint & HINT_POLL);
	if (is_driver)
		return facts.hint & HINT_XDP	    ? STAGE_XDP
		       : facts.hint & HINT_TRANSMIT ? STAGE_TRANSMIT
						    : STAGE_DRIVER;
	/* From Linux 5.17, kvm_vcpu_halt() polls, and calls kvm_vcpu_block() only to sleep. */
	if (row->stage == STAGE_HALT_POLL && caller->stage == STAGE_HALT_POLL)
		return STAGE_EXIT;
	/* An interrupt on top of the idle loop is not idle time. */
	if (row->flags & ROW_ENTRY && caller->stage == STAGE_IDLE)
		return row->stage;
	return row->stage == STAGE_OTHER ? caller->stage : row->stage;
}

/*
 * Whether this is a driver's ndo_start_xmit(). dev_hard_start_xmit() also calls those of bridges
 * and tunnels, and dev_queue_xmit_nit(), which keep their own stages.
 */
static bool is_driver_xmit(const struct stage_walk *caller, const struct stage_row *row)
{
	return caller->flags & ROW_CALLS_XMIT && !(row->flags & ROW_ENTRY) &&
	       row->stage != STAGE_BRIDGE && row->stage != STAGE_TUNNEL && row->stage != STAGE_RAW;
}

/* A wait's stage is its cause, whatever the functions under that. @cause may end in a bracket. */
static struct stage_walk walk_at_cause(const char *cause)
{
	static const char *const causes[STAGES] = {
		[STAGE_BUSY] = CAUSE_BUSY,	     [STAGE_ASLEEP] = CAUSE_ASLEEP,
		[STAGE_THROTTLED] = CAUSE_THROTTLED, [STAGE_BEHIND] = CAUSE_BEHIND,
		[STAGE_WAKING] = CAUSE_WAKING,	     [STAGE_QUEUED] = CAUSE_QDISC,
	};
	struct stage_walk walk = { .flags = ROW_FOREIGN };

	for (enum stage stage = STAGE_BUSY; stage <= STAGE_QUEUED; stage++) {
		if (text_starts(cause, causes[stage]))
			walk.stage = stage;
	}
	return walk;
}

void stages_enter(struct stages *stages, const struct profile *profile, struct stage_walk *walk,
		  uint32_t frame)
{
	const struct stage_row *row;
	struct name_facts facts;

	if (walk->flags & ROW_FOREIGN)
		return;
	if (walk->after_place) {
		const char *name = profile_frame_name(profile, frame);

		*walk = walk_at_cause(name + (*name == '['));
		return;
	}
	facts = look_up(stages, profile, frame, walk->space);
	walk->space = facts.space;
	row = &stage_rows[facts.row];
	walk->after_place = facts.hint & HINT_PLACE;
	if (row->flags & ROW_ENTERS_KERNEL && walk->space == SPACE_UNKNOWN)
		walk->space = SPACE_KERNEL;

	if (row->flags & ROW_ENTRY) {
		walk->in_program = false;
	} else if (facts.hint & HINT_PROGRAM && !walk->in_program) {
		walk->in_program = true;
		walk->program = frame;
	}

	if (walk->flags & ROW_OWNS_CALLEES && !(row->flags & ROW_ENTRY))
		return;
	if (is_driver_xmit(walk, row)) {
		walk->flags = ROW_OWNS_CALLEES;
	} else if (facts.hint & HINT_PROGRAM) {
		if (!(walk->flags & ROW_TRAMPOLINE))
			walk->stage = program_stage(walk->stage);
		walk->flags = ROW_OWNS_CALLEES;
	} else {
		walk->stage = function_stage(walk, facts);
		walk->flags = row->flags;
	}
	walk->in_receive |= walk->stage == STAGE_CORE;
}

/* A sample's exit and role are labels. They give the stages that the frames [exit:...] and [vcpu]
 * would. */
static enum stage first_stage(const struct profile *profile, const struct sample *sample)
{
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	if (sample->labels[LABEL_EXIT] != NO_LABEL)
		return STAGE_EXIT;
	/* The stack of a kick or a wait has no functions, only markers. */
	return depth && profile_frame_kind(profile, frames[depth - 1]) != FRAME_MARKER &&
			       sample_label_in(profile, sample, LABEL_ROLE, "vcpu")
		       ? STAGE_GUEST
		       : STAGE_OTHER;
}

struct stage_walk stages_walk(struct stages *stages, const struct profile *profile,
			      const struct sample *sample)
{
	struct stage_walk walk = { .stage = first_stage(profile, sample) };
	size_t depth;
	const uint32_t *frames = profile_stack_frames(profile, sample->stack, &depth);

	if (sample->labels[LABEL_CAUSE] != NO_LABEL)
		return walk_at_cause(profile_text(profile, sample->labels[LABEL_CAUSE]));
	for (size_t i = 0; i < depth; i++)
		stages_enter(stages, profile, &walk, frames[i]);
	return walk;
}

enum stage stages_of(struct stages *stages, const struct profile *profile,
		     const struct sample *sample)
{
	return stages_walk(stages, profile, sample).stage;
}

uint64_t stages_own_value(const struct profile *profile)
{
	const struct series *cpu = &profile->series[MEASURE_CPU];
	uint64_t value = 0;

	for (size_t i = 0; i < series_count(cpu); i++) {
		if (sample_has_marker(profile, series_sample(cpu, i), FRAME_NETTRACE))
			value += series_value(cpu, i);
	}
	return value;
}

void stages_free(struct stages *stages)
{
	for (enum address_space space = 0; space < SPACES; space++)
		vec_free(&stages->by_frame[space]);
}
