// SPDX-License-Identifier: BSD-2-Clause
/*
 * How long each NAPI poll and VM exit took. A poll's samples stay parked until it ends. A vCPU's is
 * counted at once, with its exit's number. The loader holds it (user/capture/pending.c) until the
 * end of that exit says whether it was slow.
 */
#include "measures/polls.h"
#include "vm/kvm.h"

/* In a softirq, a poll starts with it or where the one before ended. Elsewhere there is no sign. */
SEC("tp_btf/softirq_entry")
int BPF_PROG(nt_polls_begin, unsigned int vector)
{
	struct poll_state *state = vector == NET_RX_SOFTIRQ ? array_at(&nt_polls, 0) : NULL;

	if (state)
		state->started_at = bpf_ktime_get_ns();
	return 0;
}

static __noinline void count_first_duration(const struct nt_tally_id *id, __u32 index)
{
	struct nt_tally tally = { .value = 1, .key.durations = { id->detail } };

	poll_describe(&tally.key, index);
	tally_first(id, &tally);
}

__noinline int durations_count_share(int bucket, __u32 index)
{
	struct poll_state *state = array_at(&nt_polls, 0);

	if (!config.slower_than_ns || !state || bucket == POLL_NOT_TIMED)
		return 0;
	durations_fill_id(&state->id, state, bucket, index);
	if (!tally_count(&state->id, 1))
		count_first_duration(&state->id, index);
	return 0;
}

__noinline int durations_hold_sample(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	struct nt_vcpu *vcpu = current_vcpu();

	if (!scratch || !vcpu || !scratch->key.exit || scratch->key.flags & NT_KEY_VCPU)
		return 0;
	scratch->key.flags |= NT_KEY_PENDING;
	scratch->key.cpu.exit_number = vcpu->sampled = vcpu->number;
	return count_scratch(slot);
}

static __always_inline void describe_exit(struct nt_key *key, const struct nt_vcpu *vcpu)
{
	key->measure = MEASURE_DURATIONS;
	key->slice = current_slice();
	key->queue = NT_NO_QUEUE;
	key->vm = key->pid = vcpu->vm;
	key->tid = vcpu->tid;
	key->exit = vcpu->exit;
	key->cpu_id = bpf_get_smp_processor_id();
}

/* Tells the loader of the exit's end, if it had a sample. One that interrupts this has the next
 * number. */
static __always_inline void end_samples(struct nt_key *key, struct nt_vcpu *vcpu, bool slow)
{
	__u32 number = vcpu->number;

	key->measure = MEASURE_CPU;
	key->flags = NT_KEY_PENDING | NT_KEY_EXIT_END | (slow ? NT_KEY_SLOW : 0);
	key->cpu.exit_number = number;
	WRITE_ONCE(vcpu->number, number + 1);
	if (READ_ONCE(vcpu->sampled) - number <= 1)
		count_key(key, 1);
}

/* Fires when a halt ends, with its length. Neither its polling nor its sleep is handling. */
SEC("raw_tp/kvm_vcpu_wakeup")
int nt_halt_end(struct bpf_raw_tracepoint_args *ctx)
{
	struct nt_vcpu *vcpu = current_vcpu();
	struct nt_key key = {};

	if (!vcpu)
		return 0;
	if (vcpu->exited_at)
		vcpu->exited_at += ctx->args[0];
	describe_exit(&key, vcpu);
	end_samples(&key, vcpu, false);
	return 0;
}

SEC("raw_tp/kvm_entry")
int nt_entry(void *ctx)
{
	struct nt_key key = {};
	struct nt_vcpu *vcpu = current_vcpu();
	__u64 took;

	if (!vcpu || !vcpu->exited_at)
		return 0;
	took = bpf_ktime_get_ns() - vcpu->exited_at;
	vcpu->exited_at = 0;
	describe_exit(&key, vcpu);
	key.durations.bucket = duration_bucket(took);
	count_key(&key, 1);
	end_samples(&key, vcpu, took >= config.slower_than_ns);
	return 0;
}
