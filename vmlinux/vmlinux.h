/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The kernel types that bpf/ uses, and only the fields that it reads. CO-RE finds each field in
 * the running kernel by name, so their order here means nothing.
 */
#ifndef __VMLINUX_H__
#define __VMLINUX_H__

typedef signed char __s8;
typedef unsigned char __u8;
typedef short __s16;
typedef unsigned short __u16;
typedef int __s32;
typedef unsigned int __u32;
typedef long long __s64;
typedef unsigned long long __u64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;

enum {
	false,
	true
};

/* The kernel's stable interface: these need no relocation. */

enum bpf_map_type {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_ARRAY = 2,
	BPF_MAP_TYPE_PERCPU_ARRAY = 6,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_LPM_TRIE = 11,
	BPF_MAP_TYPE_ARRAY_OF_MAPS = 12,
	BPF_MAP_TYPE_RINGBUF = 27,
};

#define BPF_ANY 0
#define BPF_NOEXIST 1
#define BPF_F_NO_PREALLOC (1U << 0)
#define BPF_F_MMAPABLE (1U << 10)
#define BPF_F_INNER_MAP (1U << 12)
#define BPF_F_USER_STACK (1ULL << 8)
#define BPF_RB_NO_WAKEUP 1
#define BPF_RB_AVAIL_DATA 0
#define E2BIG 7
#define EEXIST 17

#ifdef __TARGET_ARCH_arm64
struct user_pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate;
};
typedef struct user_pt_regs bpf_user_pt_regs_t;
#else
struct pt_regs {
	unsigned long r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	unsigned long orig_ax, ip, cs, flags, sp, ss;
};
typedef struct pt_regs bpf_user_pt_regs_t;
#endif

struct bpf_perf_event_data {
	bpf_user_pt_regs_t regs;
	__u64 sample_period;
	__u64 addr;
};

struct bpf_raw_tracepoint_args {
	__u64 args[0];
};

/* CO-RE cannot name macros or anonymous enums. These have not changed since before 5.10. */
#define AF_INET 2
#define AF_INET6 10
#define AF_PACKET 17
#define AF_XDP 44
#define AF_MAX 64 /* with room for new ones */
#define IFF_BRIDGE_PORT (1 << 9)
#define IFF_OVS_DATAPATH (1 << 10)
#define PACKET_HOST 0
#define PACKET_BROADCAST 1
#define PACKET_MULTICAST 2
#define SOCK_PACKET 10
#define TCP_LISTEN 10
#define IRQF_PERCPU 0x400
#define NAPI_STATE_SCHED 0
#define NAPI_STATE_IN_BUSY_POLL 6
#define NETDEV_ALIGN 32
#define NETIF_F_ALL_TSO 0x1d0000
#define NET_RX_SOFTIRQ 3
#define PF_VCPU 0x00000001
#define PF_KTHREAD 0x00200000

/* Relocated from here on. */

enum bpf_func_id {
	BPF_FUNC_get_current_task_btf = 158,
	BPF_FUNC_task_pt_regs = 175,
};

enum skb_drop_reason {
	SKB_DROP_REASON_CPU_BACKLOG = 1,
	SKB_DROP_REASON_NOT_SPECIFIED = 2,
	SKB_DROP_REASON_NETFILTER_DROP = 3,
	SKB_DROP_REASON_NO_SOCKET = 4,
	SKB_DROP_REASON_TCP_RFC7323_PAWS = 5,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct irqaction {
	void *handler;
	unsigned int flags;
	const char *name;
};

struct thread_info {
	__u32 cpu;
};

struct list_head {
	struct list_head *next, *prev;
};

struct hlist_node {
	struct hlist_node *next;
};

typedef struct {
	int counter;
} atomic_t;

typedef struct refcount_struct {
	atomic_t refs;
} refcount_t;

#ifdef __TARGET_ARCH_arm64
struct pt_regs___saved {
	__u64 regs[31];
	__u64 pstate;
	__u64 orig_x0;
	__s32 syscallno;
};
#endif

struct ns_common {
	const void *ops;
	unsigned int inum;
};

struct net {
	struct list_head list;
	struct list_head dev_base_head;
	struct hlist_head *dev_index_head;
	__u64 net_cookie;
	struct net_device *loopback_dev;
	struct ns_common ns;
};

struct nsproxy {
	struct net *net_ns;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct rtnl_link_ops {
	const char *kind;
};

struct netdev_rx_queue {
	void *rps_map;
	void *rps_flow_table;
	struct napi_struct *napi;
};

struct netdev_rx_queue___tagged {
	unsigned long rps_flow_table;
};

struct netdev_queue {
	struct net_device *dev;
	struct Qdisc *qdisc;
};

struct device {
	struct device *parent;
};

struct net_device {
	struct device dev;
	struct list_head unreg_list;
	struct list_head close_list;
	struct hlist_node index_hlist;
	struct netdev_queue *_tx;
	unsigned int num_tx_queues;
	struct list_head dev_list;
	struct list_head napi_list;
	char name[16];
	int ifindex;
	__u64 features;
	struct netdev_rx_queue *_rx;
	unsigned int real_num_rx_queues;
	unsigned int real_num_tx_queues;
	possible_net_t nd_net;
	void *rx_handler;
	struct in_device *ip_ptr;
	struct inet6_dev *ip6_ptr;
	__u64 priv_flags;
	const struct rtnl_link_ops *rtnl_link_ops;
};

struct sk_buff {
	struct sk_buff *next;
	struct sock *sk;
	unsigned int len;
	unsigned int data_len;
	__s64 tstamp;
	char cb[48];
	__u32 hash;
	__u8 vlan_present : 1;
	__be16 vlan_proto;
	__u16 vlan_tci;
	__be16 protocol;
	__u16 network_header;
	__u16 transport_header;
	struct net_device *dev;
	__u16 queue_mapping;
	__u8 cloned : 1;
	__u8 pkt_type : 3;
	__u8 sw_hash : 1;
	int skb_iif;
	__u16 mac_header;
	unsigned char *head;
	unsigned char *data;
	unsigned int tail;
	unsigned int end;
	unsigned int truesize;
	refcount_t users;
	unsigned long _skb_refdst;
	unsigned long _nfct;
};

struct sk_buff_head {
	struct sk_buff *next;
	struct sk_buff *prev;
	__u32 qlen;
};

struct Qdisc_ops {
	char id[16];
};

struct Qdisc {
	void *enqueue;
	unsigned int flags;
	__u32 handle;
	const struct Qdisc_ops *ops;
	struct netdev_queue *dev_queue;
	struct sk_buff_head skb_bad_txq;
};

struct dst_entry {
	struct net_device *dev;
	void *input;
	void *output;
};

struct in6_addr {
	__be32 words[4];
};

struct sock_common {
	__be32 skc_daddr;
	__be32 skc_rcv_saddr;
	struct in6_addr skc_v6_daddr;
	struct in6_addr skc_v6_rcv_saddr;
	__u16 skc_num;
	__be16 skc_dport;
	unsigned short skc_family;
	unsigned char skc_state;
	int skc_bound_dev_if;
	unsigned long skc_flags;
	possible_net_t skc_net;
	refcount_t skc_refcnt;
};

struct proto {
	char name[32];
};

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_error_queue;
	struct dst_entry *sk_dst_cache;
	int sk_rx_dst_ifindex;
	__u16 sk_type;
	__u16 sk_protocol;
	struct proto *sk_prot_creator;
	struct socket *sk_socket;
	__u32 sk_max_ack_backlog;
	__u8 sk_userlocks : 4;
	struct sk_buff_head sk_receive_queue;
	int sk_rcvbuf;
	int sk_rcvlowat;
	__u8 sk_shutdown;
};

struct udp_sock {
	struct sk_buff_head reader_queue;
};

struct ipv6_pinfo {
	int mcast_oif;
};

struct inet_sock {
	struct ipv6_pinfo *pinet6;
	__be16 inet_sport;
	int mc_index;
};

struct nf_conntrack_tuple {
	struct {
		union {
			__be16 all;
		} u;
		__u8 protonum;
	} dst;
};

struct nf_conntrack_tuple_hash {
	struct nf_conntrack_tuple tuple;
};

struct nf_conn {
	struct nf_conntrack_tuple_hash tuplehash[2];
};

struct inet_connection_sock {
	__u32 icsk_pmtu_cookie;
	__u8 icsk_ca_state : 5;
	__u8 icsk_retransmits;
};

struct minmax_sample {
	__u32 v;
};

struct minmax {
	struct minmax_sample s[3];
};

struct tcp_sock {
	__u64 bytes_acked;
	__u64 bytes_received;
	__u32 rcv_nxt;
	__u32 copied_seq;
	__u32 mss_cache;
	__u32 sacked_out;
	__u32 srtt_us;
	struct minmax rtt_min;
	__u32 undo_marker;
	__u8 is_cwnd_limited : 1;
};

struct tcp_skb_cb {
	__u32 seq;
	__u32 end_seq;
	__u8 tcp_flags;
	__u16 tcp_gso_segs;
};

struct trace_event_raw_tcp_retransmit_skb {
	int err;
};

struct in_ifaddr {
	struct in_ifaddr *ifa_next;
	__be32 ifa_local;
};

struct in_device {
	struct in_ifaddr *ifa_list;
};

struct inet6_ifaddr {
	struct in6_addr addr;
	struct list_head if_list;
};

struct inet6_dev {
	struct list_head addr_list;
};

struct socket {
	struct sock *sk;
};

#define S_IFMT 0170000
#define S_IFSOCK 0140000

struct inode {
	unsigned short i_mode;
	unsigned long i_ino;
};

struct file {
	struct inode *f_inode;
	void *private_data;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct task_struct;

struct napi_struct {
	unsigned long state;
	struct list_head poll_list;
	struct list_head dev_list;
	int list_owner;
	unsigned int napi_id;
	int (*poll)(struct napi_struct *, int);
	struct net_device *dev;
	struct task_struct *thread;
};

struct pid_namespace {
	struct task_struct *child_reaper;
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct mm_struct {
	struct task_struct *owner;
	unsigned long exec_vm;
	unsigned long end_code;
	unsigned long start_stack;
};

struct mutex {
	unsigned long owner;
};

struct kthread {
	void *data;
};

struct worker {
	void *current_work;
};

struct uprobe_task {
	unsigned long vaddr;
	unsigned long xol_vaddr;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct hrtimer {
	__s64 _softexpires;
};

struct cfs_bandwidth {
	__s64 period;
	__u64 quota;
	struct hrtimer period_timer;
	struct list_head throttled_cfs_rq;
	int nr_periods;
	int nr_throttled;
	__u64 throttled_time;
};

struct task_group {
	struct cgroup_subsys_state css;
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct rq {
	__u64 clock;
};

struct cfs_rq {
	struct rq *rq;
	int throttle_count;
	__u64 throttled_clock_self;
	__u64 throttled_clock_self_time;
	__u64 throttled_clock_pelt_time;
	__u64 throttled_clock_task_time;
};

struct sched_entity {
	__u64 exec_start;
	struct cfs_rq *cfs_rq;
};

struct sched_info {
	__u64 run_delay;
	__u64 last_arrival;
	__u64 last_queued;
};

struct task_struct {
	struct sched_entity se;
	struct sched_info sched_info;
	struct task_group *sched_task_group;
	bool throttled;
	struct uprobe_task *utask;
	unsigned int flags;
	int pid, tgid;
	struct thread_info thread_info;
	unsigned int cpu;
	unsigned int __state;
	long state;
	char comm[16];
	struct mm_struct *mm;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	void *stack;
	void *worker_private;
	int *set_child_tid;
	int softirq_disable_cnt;
};

#pragma clang attribute pop

#endif
