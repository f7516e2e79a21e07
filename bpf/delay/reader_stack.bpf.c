// SPDX-License-Identifier: BSD-2-Clause
/*
 * When a running reader's stacks are taken, and how its user stack is unwound. Any process may turn
 * out to be a reader, so it has no unwind tables when its first stall begins. Until it has, its
 * stack is copied, and the copy is unwound before the loader needs it.
 */
#include "delay/reader_stack.h"

#define COPY_CHUNK 4096 /* a page, since a read that faults gives nothing */
#define SITE_BYTES 64
#define RED_ZONE 128
#define COPIES_FOR_DOORBELL 16
/* A saturated server is always late. Between these samples, the last one's stacks stand. */
#define LATE_STACK_INTERVAL_NS 20000000ULL
#define LATE_STACK_BURST 64
/* In a pause only the probes of sockets tell that a thread reads. */
#define PROBED_READ_NS (2000000000ULL / NT_PROBE_HZ)

struct copy {
	__u64 hash; /* under which the stack will be stored */
	__u64 site;
	struct walk walk;
	char bytes[COPIED_STACK_BYTES];
};

MAP(ARRAY, __u32, struct copy, NT_STACK_COPIES) nt_stack_copies SEC(".maps");

/* By pid: the code for which the loader has given tables. */
MAP(HASH, __u32, struct nt_reader_code, NT_MAX_READER_PROCESSES) nt_reader_code SEC(".maps");

struct nt_stack_copy stack_copies[NT_STACK_COPIES];
bool reader_code_is_full;
static __u32 next_copy;

/* A thread that keeps reading, and whose data has not waited, is not worth a stack. */
__noinline int reader_start_sample(__u32 index, __u64 now)
{
	__u64 between_reads = delay_is_paused() ? PROBED_READ_NS : FINEST_GRAIN_NS;
	struct reader *reader = reader_at(index);

	if (!reader || reader->is_off_cpu)
		return false;
	if (!reader->has_read && now >= reader->stalled_at + between_reads)
		return now - reader->sampled_at >= reader_grain(reader, now);
	if (!reader_was_late(reader, now))
		reader->busy = (struct activity){ .cause = NT_CAUSE_BUSY };
	else if (take_ration(&reader->samples_spent_until, now, LATE_STACK_INTERVAL_NS,
			     LATE_STACK_BURST))
		return true;
	return reader_end_sample(index, now);
}

/* A sample stands for the time since the history last moved on, and until it next does. */
__noinline int reader_end_sample(__u32 index, __u64 now)
{
	struct reader *reader = reader_at(index);

	if (!reader)
		return 0;
	reader->sampled_at = now;
	reader->current = reader->busy;
	return reader_advance(index, now);
}

/* Stands for the function that a walk starts in, and its frame. */
static __always_inline __u64 site_of(const struct scratch *scratch)
{
	const __u64 *registers = scratch->walk.registers;

	return hash_mix(hash_mix(scratch->key.vm, registers[NT_REGISTER_SP]),
			registers[NT_REGISTER_IP] / SITE_BYTES);
}

/* The loader may be slow to come. Gives whether an earlier copy can stand for the slot's stack. */
__noinline int reader_reuse_copy(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	__u64 site;

	if (!is_measured(MEASURE_DELAY) || !config.unwind || !scratch)
		return false;
	site = site_of(scratch);
	for (__u32 i = 0; i < NT_STACK_COPIES; i++) {
		const struct copy *copy = array_at(&nt_stack_copies, i);

		if (copy && copy->site == site) {
			scratch->hash = copy->hash;
			return true;
		}
	}
	return false;
}

/* The slot's walk has been started. Gives whether there was room. */
__noinline int reader_copy_stack(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	__u64 index = next_copy++ % NT_STACK_COPIES, base;
	struct nt_stack_copy *head;
	struct copy *copy;

	if (!is_measured(MEASURE_DELAY) || !config.unwind)
		return false;
	copy = array_at(&nt_stack_copies, index);
	barrier_var(index);
	if (!scratch || !copy || index >= NT_STACK_COPIES)
		return false;
	head = &stack_copies[index];
	if (READ_ONCE(head->claims))
		return false;
	__sync_fetch_and_add(&head->claims, 1);
	if (READ_ONCE(head->claims) != 1) {
		__sync_fetch_and_add(&head->claims, -1);
		return false;
	}
	base = (scratch->walk.registers[NT_REGISTER_SP] - RED_ZONE) & -(__u64)COPY_CHUNK;
	for (__u32 at = 0; at < COPIED_STACK_BYTES; at += COPY_CHUNK)
		bpf_probe_read_user(copy->bytes + at, COPY_CHUNK, (void *)base + at);
	copy->site = site_of(scratch);
	copy->walk = scratch->walk;
	copy->walk.copied_from = base;
	copy->hash = scratch->hash = hash_mix(index, bpf_ktime_get_ns()) | 1;
	head->code = (struct nt_reader_code){ scratch->stack.image, scratch->stack.code_pages,
					      scratch->key.vm };
	barrier();
	WRITE_ONCE(head->is_ready, true);
	if (index % COPIES_FOR_DOORBELL == COPIES_FOR_DOORBELL - 1)
		ring_doorbell();
	return true;
}

static __always_inline bool awaits_tables(const struct scratch *scratch)
{
	const struct nt_reader_code *code = bpf_map_lookup_elem(&nt_reader_code, &scratch->key.vm);

	if (!code)
		return !reader_code_is_full;
	return code->image != scratch->stack.image || code->code_pages != scratch->stack.code_pages;
}

__noinline int reader_store_user_stack(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);

	if (!is_measured(MEASURE_DELAY) || !scratch)
		return 0;
	scratch->key.vm = scratch->key.pid;
	stack_note_code(&scratch->stack, BPF_CORE_READ(current_task(), mm));
	if (config.unwind) {
		unwind_start(slot);
		if (awaits_tables(scratch) && (reader_copy_stack(slot) || reader_reuse_copy(slot)))
			return 0;
		unwind_finish(slot);
	}
	scratch->stack.flags |= NT_STACK_HELD;
	return stack_store(slot);
}

/* The loader runs this, with the copy's index as its argument. */
SEC("raw_tp")
int nt_unwind_copy(struct bpf_raw_tracepoint_args *ctx)
{
	__u64 index = ctx->args[0];
	__u32 slot = scratch_claim();
	struct copy *copy = array_at(&nt_stack_copies, index);
	struct scratch *scratch = array_at(&nt_scratch, slot);

	if (slot == SAMPLER_SLOT || !scratch)
		return 0;
	barrier_var(index);
	if (copy && index < NT_STACK_COPIES) {
		scratch->key.vm = stack_copies[index].code.pid;
		scratch->stack.image = stack_copies[index].code.image;
		scratch->stack.code_pages = stack_copies[index].code.code_pages;
		scratch->walk = copy->walk;
		scratch->walk.copy = (__u64)copy->bytes;
		unwind_finish(slot);
		scratch->stack.flags |= NT_STACK_HELD;
		stack_store_as(slot, copy->hash);
	}
	scratch_release(slot);
	return 0;
}
