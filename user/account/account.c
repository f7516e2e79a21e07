// SPDX-License-Identifier: BSD-2-Clause
#include "account/account.h"

#include <stdio.h>
#include <string.h>

#include "profile/details.h"
#include "util/text.h"

#define MAX_BOUNDED_VALUES 4096

static const char *context_name(const struct nt_key *key)
{
	if (NT_IS_DEFERRED(key->context))
		return "deferred";
	switch (key->context) {
	case NT_LANDMARK_THREADED:
		return "threaded";
	case NT_LANDMARK_BUSY_POLL:
		return "busy-poll";
	case NT_LANDMARK_TAP:
		return "tap";
	default:
		return key->flags & NT_KEY_KTHREAD && text_starts(key->comm, "ksoftirqd/")
			       ? "ksoftirqd"
			       : "softirq";
	}
}

void account_start(struct account *account)
{
	frames_start(&account->frames, account->profile);
	account->sample = sample_new(0, 0);
}

void account_label(struct account *account, enum label label, const char *text)
{
	if (sample_set_text(account->profile, &account->sample, label, text))
		account->frames.err = -ENOMEM;
}

void account_label_task(struct account *account, enum label label, const char *comm)
{
	char name[NT_NAME_SIZE];

	text_copy(name, sizeof(name), comm);
	if (threads_limit_comm(&account->threads, name, sizeof(name)))
		account->frames.err = -ENOMEM;
	account_label(account, label, name);
}

void account_label_bounded(struct account *account, enum label label, const char *text)
{
	struct intern *values = &account->bounded[label];

	if (intern_count(values) >= MAX_BOUNDED_VALUES &&
	    intern_find(values, text, strlen(text)) < 0)
		text = "other";
	else if (intern_add(values, text, strlen(text)) < 0)
		account->frames.err = -ENOMEM;
	account_label(account, label, text);
}

void account_label_detail(struct account *account, uint64_t detail)
{
	char text[DETAIL_SIZE];

	if (!detail)
		return;
	detail_spell(detail, text);
	account_label_bounded(account, LABEL_DETAIL, text);
}

void account_label_mtu(struct account *account, unsigned int mtu)
{
	char text[LABEL_SIZE];

	if (!mtu)
		return;
	snprintf(text, sizeof(text), "%u", mtu);
	account_label_bounded(account, LABEL_MTU, text);
}

void account_label_exit(struct account *account, const struct nt_key *key)
{
	char reason[EXIT_NAME_SIZE];

	if (!key->exit)
		return;
	account->names->exit(account->host, key->exit, reason);
	account_label(account, LABEL_EXIT, reason);
}

void account_marker(struct account *account, const char *name)
{
	frames_add(&account->frames, name, FRAME_MARKER);
}

static bool is_sampled(const struct count *count)
{
	return measure_types[count->key->measure].sampled;
}

/* A weighted count does not say how many samples it has, so it is taken for one. */
static uint64_t events_in(const struct account *account, const struct count *count)
{
	return account->weighted && is_sampled(count) ? 1 : count->value;
}

void account_lose(struct account *account, const struct count *count, enum loss loss)
{
	if (loss != LOSSES)
		account->profile->series[count->key->measure].losses[loss] +=
			events_in(account, count);
	if (loss == LOSS_NO_STACK)
		account_marker(account, FRAME_NO_STACK);
}

void account_kernel_frames(struct account *account, const struct count *count)
{
	if (count->kernel.depth)
		frames_add_kernel(&account->frames, &count->kernel);
	else
		account_lose(account, count, LOSS_NO_STACK);
}

/* With no device in @via, the work is the traced interface's own. */
static void label_hop(struct account *account, const struct nt_iface *via, const char *root)
{
	char name[ROOT_SIZE];

	if (via->ifindex)
		account->names->iface(account->host, via, NT_PATH_RX, name);
	account_label(account, LABEL_VIA, via->ifindex ? name : root);
}

static void label_head(struct account *account, const struct nt_key *key, const char *root,
		       enum frame_kind kind)
{
	uint32_t *labels = account->sample.labels;

	labels[LABEL_CPU] = key->cpu_id;
	if (key->comm[0])
		account_label_task(account, LABEL_COMM, key->comm);
	/* Only the idle task has pid 0. Others get it when they are outside our PID namespace. */
	if (key->tid || text_starts(key->comm, "swapper") || kind == FRAME_VM) {
		labels[LABEL_PID] = kind == FRAME_VM ? key->vm : key->pid;
		labels[LABEL_TID] = key->tid;
	}
	if (kind != FRAME_VM && key->context)
		account_label(account, LABEL_CONTEXT, context_name(key));
	if (kind == FRAME_INTERFACE && account->profile->follow)
		label_hop(account, &key->via, root);
	if (kind == FRAME_INTERFACE && key->queue != NT_NO_QUEUE)
		labels[LABEL_QUEUE] = key->queue;
	if (kind == FRAME_INTERFACE || (kind == FRAME_MARKER && !text_in_list(root, ROOT_VIRTIO)))
		account_label(account, LABEL_PATH, path_names[key->path]);
}

static int label_traffic(struct account *account, const struct count *count)
{
	const struct nt_key *key = count->key;
	struct profile_chain chain;
	bool has_chain;
	int err = 0;

	/* In the hook, the packet may not have been noted yet. */
	if (!is_sampled(count) || !frames_hooked_function(&account->frames))
		err = traffic_label_flow(&account->traffic, &account->sample, key, count->value);
	if (err || !(key->flags & NT_KEY_FIREWALL))
		return err;
	has_chain =
		key->rule.chain && account->names->chain(account->host, key->rule.chain, &chain);
	if (has_chain && profile_add_chain(account->profile, &chain))
		return -ENOMEM;
	return traffic_label_rule(&account->traffic, &account->sample, key, count->value,
				  has_chain ? &chain : NULL);
}

static int add_sample(struct account *account, struct series *series, const char *root_name,
		      enum frame_kind kind, uint64_t value, uint32_t slice)
{
	int root = profile_frame(account->profile, root_name, kind);
	int stack = frames_finish(&account->frames);

	if (root < 0 || stack < 0)
		return -ENOMEM;
	account->sample.root = root;
	account->sample.stack = stack;
	return series_add_at(series, &account->sample, value, slice);
}

int account_count(struct account *account, struct series *series, const char *root, uint64_t value,
		  uint32_t slice)
{
	account_start(account);
	return value ? add_sample(account, series, root, FRAME_INTERFACE, value, slice) : 0;
}

/* A key has only the low 16 bits of its slice, so count back from the present one. */
static uint32_t slice_of(const struct account *account, const struct nt_key *key)
{
	uint16_t age = account->slice - key->slice;

	return age < account->slice ? account->slice - age : 0;
}

/*
 * A wait fires the trigger under any root, since the softirq's are under [shared]. Data that is not
 * read never does: one idle connection's would end every capture at once. A connection that nobody
 * accepts does.
 */
static int tell_trigger(struct account *account, const struct count *count, const char *root,
			enum frame_kind kind, uint32_t slice)
{
	enum measure measure = count->key->measure;

	if (sample_label_in(account->profile, draft_sample(&account->sample), LABEL_DATA,
			    DATA_UNREAD) &&
	    count->key->delays.place != NT_PLACE_ACCEPT)
		return 0;
	if (measure == MEASURE_DELAYS)
		return trigger_add_wait(&account->trigger, root, slice,
					account->sample.labels[LABEL_DURATION]);
	if (measure == MEASURE_DELAY || !frame_is_root_kind(kind) ||
	    frames_hooked_function(&account->frames))
		return 0;
	return trigger_add(&account->trigger, measure, root, slice, count->value);
}

int account_add(struct account *account, const struct count *count, const char *root,
		enum frame_kind kind)
{
	struct profile *profile = account->profile;
	enum measure measure = count->key->measure;
	uint32_t slice = slice_of(account, count->key);

	label_head(account, count->key, root, kind);
	if (kind != FRAME_VM && label_traffic(account, count))
		return -ENOMEM;
	if (is_sampled(count))
		overhead_add(&account->overhead, frames_hooked_function(&account->frames),
			     count->value, events_in(account, count));
	if (measure == profile->first_measure)
		account->total += count->value;
	if (tell_trigger(account, count, root, kind, slice))
		return -ENOMEM;
	return add_sample(account, &profile->series[measure], root, kind, count->value, slice);
}

int account_add_to_interface(struct account *account, const struct count *count)
{
	char root[ROOT_SIZE];

	if (count->key->owner == NT_OWNER_UNTRACED && !account->backlog_is_hooked)
		return 0;
	if (count->key->owner != NT_OWNER_IFACE)
		return account_add(account, count, ROOT_UNKNOWN, FRAME_MARKER);
	if (!account->names->iface(account->host, &count->key->iface, count->key->path, root))
		return 0;
	return account_add(account, count, root, FRAME_INTERFACE);
}

int account_add_to_vm(struct account *account, const struct count *count, enum role role)
{
	const char *root = account->names->vm(account->host, count->key->vm);

	if (!root)
		return 0;
	if (roles_note(&account->roles, count->key->vm, count->key->tid, role))
		return -ENOMEM;
	return account_add(account, count, root, FRAME_VM);
}

bool account_may_note(struct account *account, struct iface *iface, unsigned int note)
{
	bool is_new = !(iface->told & 1U << note);

	iface->told |= 1U << note;
	return is_new && log_limit_allows(&account->counter_notes, "interfaces' counters");
}

int account_exits(struct account *account, const struct exit_count *exits, uint32_t slice)
{
	const struct nt_vcpu *vcpu = exits->vcpu;
	struct profile *profile = account->profile;
	const char *root = account->names->vm(account->host, vcpu->vm);
	struct profile_vcpu entry = { vcpu->vm, vcpu->tid, vcpu->index };

	if (!root)
		return 0;
	if (profile_add_vcpu(profile, &entry) || guests_note_vcpu(&account->guests, vcpu) ||
	    roles_note(&account->roles, vcpu->vm, vcpu->tid, ROLE_VCPU))
		return -ENOMEM;
	account_start(account);
	account_label(account, LABEL_EXIT, exits->reason);
	account_label_detail(account, exits->detail);
	account->sample.labels[LABEL_PID] = vcpu->vm;
	account->sample.labels[LABEL_TID] = vcpu->tid;
	return add_sample(account, exits->detail ? &profile->details : &profile->exits, root,
			  FRAME_VM, exits->count, slice);
}

/* What is left out on a path that is shown is another interface's. */
static void note_left_out(struct account *account)
{
	struct profile *profile = account->profile;
	struct profile_left_out *left_out = &profile->left_out;

	left_out->other_interfaces = 0;
	for (size_t path = 0; path < PATHS; path++) {
		bool is_shown = profile->paths >> path & 1;

		left_out->paths[path] = is_shown ? 0 : account->left_out[path];
		left_out->other_interfaces += is_shown ? account->left_out[path] : 0;
		account->left_out[path] = 0;
	}
}

static void forget_bounded(struct account *account)
{
	for (enum label label = 0; label < LABELS; label++)
		intern_free(&account->bounded[label]);
}

/* Both kinds of key in device_numbers end with the VM's pid. */
static bool is_of_present_vm(const struct account *account, const uint32_t *number)
{
	const struct intern *keys = &account->device_numbers.keys;
	uint32_t id = number - account->device_numbers.values.at;
	const uint64_t *ids = intern_get(keys, id);
	uint64_t pid = ids[intern_size(keys, id) / sizeof(*ids) - 1];

	return vec_find(vm, &account->profile->vms, vm->present && vm->pid == pid);
}

int account_finish(struct account *account)
{
	int err = threads_finish(&account->threads, &account->roles, account->profile);

	if (!err)
		err = traffic_finish(&account->traffic, account->profile);
	if (!err)
		err = guests_finish(&account->guests, account->profile);
	forget_bounded(account);
	map_keep_if(number, &account->device_numbers, is_of_present_vm(account, number));
	series_clear(&account->device_drops);
	if (account->counts_left_out)
		note_left_out(account);
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		struct series *series = &account->profile->series[measure];
		uint64_t shared = account->without_own_stack[measure];

		if (shared)
			series->sample_count = series->total > shared ? series->total - shared : 1;
		account->without_own_stack[measure] = 0;
		if (measure_types[measure].unit_ns)
			series_divide(series, measure_types[measure].unit_ns);
	}
	return err ? err : roles_apply(&account->roles, account->profile);
}

void account_free(struct account *account)
{
	log_limit_flush(&account->counter_notes);
	profile_free(account->profile);
	threads_free(&account->threads);
	traffic_free(&account->traffic);
	forget_bounded(account);
	trigger_free(&account->trigger);
	series_free(&account->device_drops);
	guests_free(&account->guests);
	map_free(&account->device_numbers);
	roles_free(&account->roles);
	frames_free(&account->frames);
}
