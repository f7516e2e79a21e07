// SPDX-License-Identifier: BSD-2-Clause
/* Writes a reader's time off the CPU into its history: asleep, throttled, or behind other tasks. */
#include "core/turns.h"
#include "delay/reader_stack.h"

#define TASK_DEAD 0x80

/* A shorter time off the CPU is not divided by the scheduler's totals. */
#define BRIEF_NS 100000
/* After this long, a reader's last sample no longer says where it runs. */
#define STALE_SAMPLE_NS 1000000000

/* Each system call has its own ration of stacks on each CPU, so a rare one is never crowded out. */
#define SYSCALLS 512
#define SLEEP_STACK_INTERVAL_NS 5000000ULL
#define SLEEP_STACK_BURST 16
/* A thread may overdraw that ration this often, so those that sleep all the time leave it some. */
#define RARE_SLEEP_INTERVAL_NS 1000000000ULL
#define RARE_SLEEP_BURST 2
/* An event loop sleeps in one place, so its stacks are taken anew only this often. */
#define LOOP_STACK_INTERVAL_NS 100000000

/* By system call: until when its ration is spent. */
PER_CPU_ARRAY(__u64, SYSCALLS) nt_sleep_rations SEC(".maps");

struct sleep {
	__u64 site; /* 0 if it is not known */
	__u32 syscall;
};

static __always_inline struct sleep current_sleep(void)
{
	bpf_user_pt_regs_t *regs;

	if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_task_pt_regs))
		return (struct sleep){};
	regs = (bpf_user_pt_regs_t *)bpf_task_pt_regs(bpf_get_current_task_btf());
#ifdef __TARGET_ARCH_arm64
	return (struct sleep){ hash_mix(regs->sp, regs->pc), regs->regs[8] };
#else
	return (struct sleep){ hash_mix(regs->sp, regs->ip), regs->orig_ax };
#endif
}

/* epoll_wait, epoll_pwait, epoll_pwait2 and io_uring_enter. */
static __always_inline bool is_event_loop(__u32 syscall)
{
#ifdef __TARGET_ARCH_arm64
	return syscall == 22 || syscall == 441 || syscall == 426;
#else
	return syscall == 232 || syscall == 281 || syscall == 441 || syscall == 426;
#endif
}

static __always_inline bool may_take_sleep(struct reader *reader, __u64 *spent_until, __u64 now,
					   bool is_loop)
{
	if (take_ration(spent_until, now, SLEEP_STACK_INTERVAL_NS, SLEEP_STACK_BURST))
		return true;
	return !is_loop &&
	       take_ration(&reader->overdrawn_until, now, RARE_SLEEP_INTERVAL_NS,
			   RARE_SLEEP_BURST) &&
	       take_ration(spent_until, now, SLEEP_STACK_INTERVAL_NS, 2 * SLEEP_STACK_BURST);
}

/*
 * A sleep's user stack can only be read as it starts, when nothing tells whether data will wait for
 * it. Gives whether to take the stacks. If not, the reader's current activity may have earlier
 * ones.
 */
__noinline int reader_start_sleep(__u32 index, __u64 now)
{
	struct reader *reader = reader_at(index);
	struct sleep sleep = current_sleep();
	__u64 *spent_until = array_at(&nt_sleep_rations, sleep.syscall % SYSCALLS);
	bool is_loop = is_event_loop(sleep.syscall), is_known;

	if (!reader || !spent_until)
		return false;
	reader->current.cause = NT_CAUSE_ASLEEP;
	if (is_loop && !reader_was_late(reader, now))
		return false;
	is_known = sleep.site && sleep.site == reader->sleep_site;
	if ((is_loop && is_known && now < reader->slept_at + LOOP_STACK_INTERVAL_NS) ||
	    !may_take_sleep(reader, spent_until, now, is_loop)) {
		if (is_known)
			reader->current = reader->asleep;
		return false;
	}
	reader->sleep_site = sleep.site;
	reader->slept_at = now;
	return true;
}

/* Gives whether it is a sleep whose stacks are wanted. */
__noinline int reader_leave(__u32 index, __u64 task, __u64 now, __u32 sleeps)
{
	struct reader *reader = reader_at(index);

	if (!reader)
		return false;
	reader_advance(index, now);
	sched_mark(&reader->left, task, now);
	reader->current = (struct activity){ .cause = NT_CAUSE_UNKNOWN };
	reader->is_off_cpu = true;
	return sleeps && reader_start_sleep(index, now);
}

/* Advances the history through a CPU's turn, but not past @end. Turn 0 is the newest. */
__noinline int reader_pass_turn(__u32 index, __u32 cpu, __u32 back, __u64 end)
{
	const struct cpu_history *history = array_at(&nt_histories, cpu);
	struct reader *reader = reader_at(index);
	const struct turn *turn;

	if (!history || !reader)
		return 0;
	reader->current = (struct activity){ .cause = NT_CAUSE_UNKNOWN };
	if (back < TURNS - 1 && back < history->count) {
		turn = &history->turns[(history->count - 1 - back) % TURNS];
		__builtin_memcpy(reader->current.name, turn->comm, NT_NAME_SIZE);
		reader->current.pid = turn->pid;
		reader->current.cause = NT_CAUSE_BEHIND;
	}
	turn = &history->turns[(history->count - back) % TURNS];
	return reader_advance(index, back && turn->started_at < end ? turn->started_at : end);
}

/* How many of a CPU's turns have started after @since. */
__noinline int turns_after(__u32 cpu, __u64 since)
{
	const struct cpu_history *history = array_at(&nt_histories, cpu);
	__u32 back = 0;

	while (history && back < TURNS - 1 &&
	       history->turns[(READ_ONCE(history->count) - 1 - back) % TURNS].started_at > since)
		back++;
	return back;
}

/* The reader was on this CPU's run queue until @end. */
__noinline int reader_pass_turns(__u32 index, __u32 cpu, __u64 end)
{
	const struct reader *reader = reader_at(index);
	__u32 turns;

	if (!reader || end <= reader->until)
		return 0;
	turns = turns_after(cpu, reader->until);
	for (__u32 i = 0; i < TURNS; i++) {
		reader_pass_turn(index, cpu, turns - i, end);
		if (READ_ONCE(reader->until) >= end)
			break;
	}
	return 0;
}

static __always_inline void pass_run_queues(__u32 index, const struct reader *reader, __u64 end)
{
	if (reader->moved_at > reader->until)
		reader_pass_turns(index, reader->moved_from,
				  reader->moved_at < end ? reader->moved_at : end);
	reader_pass_turns(index, bpf_get_smp_processor_id(), end);
}

/* Where each task is throttled, that happens only while it runs, and so starts its time off. */
static __always_inline struct sched_waited find_wait(const struct reader *reader, __u64 task,
						     __u64 now)
{
	bool slept = reader->current.cause == NT_CAUSE_ASLEEP;
	struct sched_waited waited = { .run_delay = slept ? 0 : now - reader->left.at };

	if (now < reader->left.at + BRIEF_NS)
		return waited;
	if (slept)
		sched_since(&waited, &reader->left, task, now);
	else
		sched_waited_since(&waited, &reader->left, task, now);
	if (throttles_each_task() && !reader->left.is_throttled)
		waited.throttled = 0;
	return waited;
}

__noinline int reader_arrive(__u32 index, __u64 task, __u64 now)
{
	struct reader *reader = reader_at(index);
	struct sched_waited waited;
	__u64 woken_at;

	if (!reader || !reader->is_off_cpu)
		return 0;
	waited = find_wait(reader, task, now);
	woken_at = now - waited.run_delay;
	reader_advance(index, woken_at);
	if (woken_at - reader->left.at > (now - reader->stalled_at) / 2)
		reader->stalled_at = woken_at;
	if (waited.throttled) {
		pass_run_queues(index, reader, waited.throttled_until - waited.throttled);
		reader->current = (struct activity){ .cause = NT_CAUSE_THROTTLED };
		reader->current.cgroup = waited.cgroup;
		reader_advance(index, waited.throttled_until);
	}
	pass_run_queues(index, reader, now);
	if (now - reader->sampled_at > STALE_SAMPLE_NS)
		reader->busy = (struct activity){ .cause = NT_CAUSE_BUSY };
	reader->current = reader->busy;
	reader->is_off_cpu = false;
	return 0;
}

static __always_inline void take_sleep(void *ctx, __u32 index)
{
	struct reader *reader = reader_at(index);
	__u32 slot = reader ? scratch_claim() : SAMPLER_SLOT;

	if (slot == SAMPLER_SLOT || !reader)
		return;
	reader_take_stacks(ctx, slot, &reader->current, true, 0);
	reader->asleep = reader->current;
	scratch_release(slot);
}

static __always_inline void forget(__u32 index)
{
	struct reader_set *set = array_at(&nt_reader_sets, index / READER_WAYS);

	if (set)
		set->tids[index % READER_WAYS] = 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(nt_reader_switch, bool preempted, struct task_struct *previous,
	     struct task_struct *next)
{
	__u64 now = history_note_switch(previous, next);
	__u32 index = reader_index(next->pid), state;

	if (index != NO_READER)
		reader_arrive(index, address_of(next), now);
	index = reader_index(previous->pid);
	if (index == NO_READER)
		return 0;
	state = bpf_core_field_exists(previous->__state) ? previous->__state : previous->state;
	if (state & TASK_DEAD)
		forget(index);
	else if (reader_leave(index, address_of(previous), now, state && !preempted))
		take_sleep(ctx, index);
	return 0;
}

/* A thread that waited on one run queue may get its turn on another. It still has its old CPU. */
SEC("tp_btf/sched_migrate_task")
int BPF_PROG(nt_reader_move, struct task_struct *task)
{
	struct reader *reader = reader_at(reader_index(task->pid));

	if (reader) {
		reader->moved_from = task_cpu((__u64)task);
		reader->moved_at = bpf_ktime_get_ns();
	}
	return 0;
}
