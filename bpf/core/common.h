/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What every BPF file uses. The verifier checks a global function once, however often it is called,
 * which keeps loading quick. On 5.10 such a function takes no pointers, so a sample is built in a
 * per-CPU struct scratch, and passed as the number of that slot.
 */
#ifndef NETTRACE_CORE_COMMON_H
#define NETTRACE_CORE_COMMON_H

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "../abi.h"

#define READ_ONCE(x) (*(volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value) (*(volatile typeof(x) *)&(x) = (value))

/* These keep a hook's usual path in few cache lines. Newer versions of libbpf have them too. */
#ifndef likely
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#endif

/* As a map's max_entries: the loader sets it to the number of possible CPUs. */
#define ONE_FOR_EACH_CPU 0

#define MAP(kind, key_type, value_type, entries)                                                   \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__uint(max_entries, entries);                                                      \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	}
#define PER_CPU_ARRAY(value_type, entries) MAP(PERCPU_ARRAY, __u32, value_type, entries)

/* What the landmarks in a kernel stack say. A depth counts frames from the leaf, which is 1. */
struct scan {
	__u8 path;
	__u8 context; /* the landmark where the path's work starts, or 0 if it is on no path */
	__u8 depth;
	__u8 driver_depth;
	__u8 callee;	    /* the landmark of the frame last looked at */
	__u8 poller_depth;  /* 0 if it is in none */
	__u8 backlog_depth; /* of process_backlog; 0 if it is in none */
	__u8 packet_depth;  /* of the frame that receives the backlog's current packet */
	bool in_backlog;
	bool in_gro_cell;
	bool flushing;
	__u8 receiver_depth; /* of the innermost function that receives a packet or a list */
	bool receives_one;   /* that function takes one packet */
	__u8 arriving_depth; /* of GRO or RPS, if that is further in */
	bool is_searched;    /* packet_search() has run */
	bool delivering;
	__u8 entry; /* the outermost landmark of the paths read and tx, or 0 */
	__u8 entry_depth;
	__u8 queue_depth;    /* of the innermost NT_LANDMARK_QUEUE */
	__u8 rules_depth;    /* and of the innermost NT_LANDMARK_RULES */
	__u8 firewall_depth; /* the same, or NT_LANDMARK_HOOKS if that is further in */
	bool in_protocol;    /* it is network work, whatever the socket */
	bool left_out;	     /* it is on @path, but that is not wanted */
};

#define COPIED_STACK_BYTES 32768

/* The frame that the unwinder has reached. */
struct walk {
	__u64 registers[NT_REGISTERS];
	bool has_all;  /* beyond the leaf, only the stack and frame pointers are known */
	bool is_exact; /* the instruction pointer is no return address */
	__u32 row;
	__u32 probe;
	struct nt_row found;
	__u64 copy; /* the kernel address of a copy of the stack to read instead, or 0 */
	__u64 copied_from;
};

/* The registers that a function must preserve for its caller. */
#ifdef __TARGET_ARCH_arm64
#define KEPT_REGISTERS 10
#else
#define KEPT_REGISTERS 6
#endif

/* What a sample interrupted. */
struct registers {
	__u64 sp;
	__u64 kept[KEPT_REGISTERS];
};

/* What a sample on the path read or tx works on. */
struct socket_work {
	__u64 sk;
	__u64 dev;
	__u32 family;
	bool queues_only;
};

/* A walk up a sample's stack, through the registers that each callee has saved (pointers.h). */
struct saved {
	__u64 words[KEPT_REGISTERS];
	__u64 met[3]; /* the first that fit what is looked for */
	__u64 at;
	__u32 frame; /* whose return address comes next */
	__u32 depth;
};

/* What the search for a sample's service has met besides its packet. */
struct service_search {
	__u64 other_packet; /* such as a reply */
	__u32 of_socket;
	__u32 end; /* that socket's own */
};

#define MAX_CANDIDATES 5

/* The rows of the table of rules that a stack points into (firewall/search.bpf.c). */
struct rule_search {
	struct candidate {
		struct nt_rule_row row;
		__u32 weight;
		__u32 where;
	} candidates[MAX_CANDIDATES], best;
	__u32 row; /* of the binary search */
	__u32 last_guards;
};

struct scratch {
	struct nt_key key;
	__u64 value;
	__u32 users;
	bool ifb_was_sending;
	struct scan scan;
	struct registers registers;
	struct socket_work socket;
	struct saved saved;
	struct rule_search rules;
	struct service_search services;
	struct walk walk;
	struct {
		__u64 kick; /* the queue's eventfd_ctx */
		struct nt_virtio_device device;
	} virtio;
	__u64 hash; /* it and the stack are spilled as one */
	struct nt_stack stack;
};

/* Each CPU has this many scratch slots: one for the sampler, and the rest for hooks that nest. */
#define SAMPLER_SLOT 0
#define SCRATCH_SLOTS 6

extern const volatile struct nt_config config;

/* Weak, so that the linker makes one map of every file's definition. */
PER_CPU_ARRAY(struct scratch, SCRATCH_SLOTS) nt_scratch __weak SEC(".maps");

static __always_inline bool is_measured(enum measure measure)
{
	return config.measures >> measure & 1;
}

static __always_inline bool shows(enum nt_path path)
{
	return config.paths >> path & 1;
}

static __always_inline bool shows_sockets(void)
{
	return config.paths & (1 << NT_PATH_READ | 1 << NT_PATH_TX);
}

static __always_inline void *array_at(void *map, __u32 index)
{
	return bpf_map_lookup_elem(map, &index);
}

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/*
 * A global function takes no pointer to a kernel object, and the verifier allows no arithmetic on
 * one. It takes the result of a byte swap for a number.
 */
static __always_inline __u64 address_of(const void *object)
{
	asm("%0 = be64 %0; %0 = be64 %0" : "+r"(object));
	return (__u64)object;
}

static __always_inline __u64 hash_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	hash ^= hash >> 32;
	hash *= 0xd6e8feb86659fd93ULL;
	return hash ^ (hash >> 29);
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline __u32 current_thread(void)
{
	return (__u32)bpf_get_current_pid_tgid();
}

#endif
