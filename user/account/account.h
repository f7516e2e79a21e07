/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Builds a profile's samples from the kernel's counts. It does no I/O and knows no BPF object:
 * every name comes through struct names, so it runs as well on recorded keys (tests/unit/replay.c).
 */
#ifndef NETTRACE_ACCOUNT_ACCOUNT_H
#define NETTRACE_ACCOUNT_ACCOUNT_H

#include "account/frames.h"
#include "account/guest.h"
#include "account/overhead.h"
#include "account/threads.h"
#include "account/traffic.h"
#include "account/trigger.h"
#include "capture/cgroups.h"
#include "capture/reasons.h"
#include "target/ifaces.h"
#include "util/log_limit.h"

#define DEVICE_TYPE_SIZE sizeof(((struct nt_virtio_device *)0)->type)

/* What the numbers in a key stand for. Each function gets account->host. */
struct names {
	/* @raw may be NULL. The names last until the next call of this or of @function. */
	int (*stack)(void *host, const struct nt_stack *raw, struct kernel_stack *stack);
	/* "" if it has no name, and NULL if out of memory. */
	const char *(*function)(void *host, uint64_t address);
	/* Whether the interface is traced on that path. Its root is set in either case. */
	bool (*iface)(void *host, const struct nt_iface *iface, enum nt_path path,
		      char root[ROOT_SIZE]);
	/* How many traced interfaces have this interrupt, and the root of one. If any has, it sets
	 * @vector's name and queue. */
	size_t (*irq)(void *host, const struct nt_irq_fields *irq, char root[ROOT_SIZE],
		      struct vector_id *vector);
	/* NULL unless the process is traced. */
	const char *(*vm)(void *host, uint32_t pid);
	/* Adds to @frames. Gives the loss that the stack counts as, or LOSSES if it is whole. */
	enum loss (*user_stack)(void *host, uint32_t pid, const struct nt_stack *raw,
				struct frames *frames);
	void (*exit)(void *host, uint32_t exit, char name[EXIT_NAME_SIZE]);
	/* As drop_reason_name(). */
	bool (*drop_reason)(void *host, uint32_t number, struct reason_name *name);
	/* As containers_find(). */
	const struct container *(*container)(void *host, struct nt_netns netns);
	/* False if there is no such chain. */
	bool (*chain)(void *host, uint32_t number, struct profile_chain *chain);
	/* As virtio_find_device(). */
	bool (*device)(void *host, uint64_t hash, struct nt_virtio_device *device);
	/* As cgroups_find(). */
	bool (*cgroup)(void *host, uint64_t id, struct cgroup *cgroup);
	/* NULL unless the process is a VM, which need not be traced. */
	const char *(*any_vm)(void *host, uint32_t pid);
};

struct account {
	struct profile *profile;
	const struct names *names;
	void *host;
	const struct cpu_list *cpus;
	bool backlog_is_hooked; /* a traced interface may be using it */
	bool uprobes;
	bool counts_left_out;  /* interfaces are sampled, and not only in slow polls */
	bool weighted;	       /* the sampler's values are sums of periods */
	bool knows_core_drops; /* the kernel has reasons for the drops that it adds to rx_dropped */
	bool knows_old_sequence; /* and the reason TCP_OLD_SEQUENCE */

	uint32_t slice; /* the present slice or a later one, so no key's is after it */

	/* The sample being built. */
	struct frames frames;
	struct sample_draft sample;

	struct roles roles;
	struct threads threads;
	struct traffic_labels traffic;
	struct guests guests;
	struct trigger trigger;
	bool drops_are_paused;
	struct series device_drops;    /* by root alone: when the counters of drops rose */
	map(uint32_t) device_numbers;  /* of unnamed devices, and each VM's last */
	struct intern bounded[LABELS]; /* this period's values, for account_label_bounded() */
	struct overhead overhead;
	struct log_limit counter_notes;
	uint64_t without_own_stack[MEASURES];
	/* The cpu measure's values that no root has got, by path. The tracer adds the kernel's. */
	uint64_t left_out[NT_PATHS];
	uint64_t left_in_kernel[NT_PATHS]; /* nt_stats.left_out, at the start of the period */
	uint64_t total;			   /* of the first measure */
};

/* One of the kernel's counts, with its kernel stack named. */
struct count {
	const struct nt_key *key;
	uint64_t value;
	struct kernel_stack kernel; /* of depth 0 if there is none */
	const struct nt_stack *user;
};

/* Starts an empty sample, which the calls below add to. The first error is kept. */
void account_start(struct account *account);
void account_label(struct account *account, enum label label, const char *text);
/* A label whose value is a thread's name, of which a profile keeps only so many. */
void account_label_task(struct account *account, enum label label, const char *comm);
/* A label whose values a guest or its VMM chooses. Beyond so many, they are "other". */
void account_label_bounded(struct account *account, enum label label, const char *text);
void account_label_detail(struct account *account, uint64_t detail);
/* Does nothing if @mtu is 0. */
void account_label_mtu(struct account *account, unsigned int mtu);
void account_label_exit(struct account *account, const struct nt_key *key);
void account_marker(struct account *account, const char *name);
/* The count's kernel frames, or else [no stack]. */
void account_kernel_frames(struct account *account, const struct count *count);
void account_lose(struct account *account, const struct count *count, enum loss loss);

/* These end the sample, with the labels of its key's head, and count it under a root. */
int account_add(struct account *account, const struct count *count, const char *root,
		enum frame_kind kind);
/* Under the key's interface if that is traced, or [unknown] if it has none. */
int account_add_to_interface(struct account *account, const struct count *count);
/* Under the key's VM if that is traced. @role is what the sample shows its thread to be. */
int account_add_to_vm(struct account *account, const struct count *count, enum role role);

/* What stderr says of an interface's counters. These follow enum counter_fault. */
enum {
	NOTE_OVERLAP = COUNTER_SHORT + 1,
	NOTE_RX_DROPPED,
	NOTE_XDP_DROPPED,
};

/* True once for each interface and note, and for only so many interfaces. */
bool account_may_note(struct account *account, struct iface *iface, unsigned int note);

/* Counts exits of a traced VM's vCPU. */
int account_exits(struct account *account, const struct exit_count *exits, uint32_t slice);
/* Adds to one of the series that go by root alone. */
int account_count(struct account *account, struct series *series, const char *root, uint64_t value,
		  uint32_t slice);

/* Completes the profile, which must already list its VMs, and gets ready for another. */
int account_finish(struct account *account);
void account_free(struct account *account);

#endif
