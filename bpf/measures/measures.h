/* SPDX-License-Identifier: BSD-2-Clause */
/* What the measures offer the sampler, the hook on napi_poll and the probes. */
#ifndef NETTRACE_MEASURES_MEASURES_H
#define NETTRACE_MEASURES_MEASURES_H

#include "core/count.h"

/*
 * Measures that count polls are called by nt_poll, since a hook of their own would cost more. Each
 * counts a poll once for every share.
 */
__hidden void calls_on_poll(void *ctx, bool in_softirq, __u32 shares);
int polls_count_share(bool used_budget, __u32 index);
int durations_count_share(int bucket, __u32 index);

/* Counts a vCPU's sample as NT_KEY_PENDING: the loader keeps it only if its exit proves slow. */
int durations_hold_sample(__u32 slot);

/* irq.bpf.c */
int irq_is_running(void);
int irq_describe(__u32 slot);

/* requests.bpf.c: @first and @second are the probed function's arguments. */
int requests_count(__u32 site, __u32 value, __u64 first, __u64 second);
int requests_finish(__u64 device, __u64 queue, __u64 element);
int requests_count_failure(__u64 stats, __u64 cookie);
int requests_count_irqfd(__u64 kvm);

/* latency.bpf.c */
int latency_note_caller(__u64 return_address);
int latency_start(__u64 element);
int latency_end(__u32 vm, __u64 element);

#endif
