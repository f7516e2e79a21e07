// SPDX-License-Identifier: BSD-2-Clause
/* How long each VM exit took. A vCPU's samples wait for its next entry, to learn if it was slow. */
#include "kvm.h"

#define MAX_WAITING_VCPUS 256

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_WAITING_VCPUS);
	__type(key, __u32);
	__type(value, struct nt_park);
} nt_exit_parks SEC(".maps");

/* Too large for a BPF stack. */
static struct nt_park empty_park;

__noinline int kvm_park_sample(__u32 slot)
{
	struct scratch *scratch = array_at(&nt_scratch, slot);
	__u32 thread = current_thread();
	struct nt_parked *parked;
	struct nt_park *park;

	if (!scratch || !scratch->key.exit || scratch->key.flags & NT_KEY_VCPU)
		return 0;
	if (!bpf_map_lookup_elem(&nt_exit_parks, &thread))
		bpf_map_update_elem(&nt_exit_parks, &thread, &empty_park, BPF_NOEXIST);
	park = bpf_map_lookup_elem(&nt_exit_parks, &thread);
	if (!park)
		return stat_add(NT_MEASURE_CPU, NT_STAT_MAP_FULL);
	scratch->key.flags |= NT_KEY_SLOW;
	/* So many samples in one exit are proof enough. */
	if (park->head == NT_PARK_SIZE)
		return count_scratch(slot);
	parked = park_at(park, park->head++);
	parked->key = scratch->key;
	parked->value = scratch->value;
	return 0;
}

int kvm_count_parked(__u32 index);

__noinline int kvm_count_parked(__u32 index)
{
	__u32 thread = current_thread();
	struct nt_park *park = bpf_map_lookup_elem(&nt_exit_parks, &thread);

	if (!park || index >= park->head)
		return false;
	count_key(&park_at(park, index)->key, park_at(park, index)->value);
	return true;
}

/* Fires when a halt ends, with its length. Neither its polling nor its sleep is handling. */
SEC("raw_tp")
int nt_halt_end(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 thread = current_thread();
	struct nt_vcpu *vcpu = bpf_map_lookup_elem(&nt_vcpus, &thread);

	if (vcpu && vcpu->exited_at)
		vcpu->exited_at += ctx->args[0];
	bpf_map_delete_elem(&nt_exit_parks, &thread);
	return 0;
}

SEC("raw_tp")
int nt_entry(void *ctx)
{
	struct nt_key key = { .measure = NT_MEASURE_DURATIONS, .queue = NT_NO_QUEUE };
	__u32 thread = current_thread();
	struct nt_vcpu *vcpu = bpf_map_lookup_elem(&nt_vcpus, &thread);
	__u64 took;

	if (!vcpu || !vcpu->exited_at)
		return 0;
	took = bpf_ktime_get_ns() - vcpu->exited_at;
	vcpu->exited_at = 0;
	key.vm = key.pid = vcpu->vm;
	key.tid = vcpu->tid;
	key.exit = vcpu->exit;
	key.cpu = bpf_get_smp_processor_id();
	key.detail = duration_bucket(took);
	count_key(&key, 1);

	if (!bpf_map_lookup_elem(&nt_exit_parks, &thread))
		return 0;
	for (__u32 i = 0; took >= config.slower_than_ns && i < NT_PARK_SIZE && kvm_count_parked(i);
	     i++)
		;
	bpf_map_delete_elem(&nt_exit_parks, &thread);
	return 0;
}
