// SPDX-License-Identifier: BSD-2-Clause
#include "facts/rings.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "facts/source.h"
#include "facts/vm_rings.h"
#include "profile/rings.h"
#include "util/clock.h"
#include "util/text.h"

#define INTERVAL_NS (200 * NS_PER_MS)
/* The time until the next round, over the CPU time that the last one took. */
#define PAUSE_FACTOR 100
#define MAX_PAUSE_NS (3 * NS_PER_S)
/* A disk whose oldest request is younger gets no facts about its state at the end. */
#define NOTABLE_NS NS_PER_S
/* A packed ring's index has few values, so a busy one may show the same by chance. */
#define MIN_PACKED_REPEATS 3
/* A discard of gigabytes is slow by nature. After this long, a guest's SCSI layer gives up on it.
 */
#define LONGEST_DISCARD_NS (30 * NS_PER_S)
#define ITEM_SIZE 160

static const uint64_t budgets_ns[OCCASIONS] = {
	[AT_START] = 150 * NS_PER_MS,
	[MEANWHILE] = 30 * NS_PER_MS,
	[AT_PERIOD_END] = 30 * NS_PER_MS,
	[AT_STOP] = 150 * NS_PER_MS,
};

/* A disk at the last reading. The last two members are of the queue with the oldest request. */
struct disk_state {
	uint64_t in_flight, oldest_ns, stalled_ns;
	uint64_t discard_ns; /* the age of a discard that those two leave out */
	const char *since, *held_by;
};

bool rings_are_due(const struct rings *rings, enum occasion occasion)
{
	return occasion == AT_START || occasion == AT_STOP || clock_now() >= rings->next_round_at;
}

int rings_list(struct rings *rings, const struct process *process, bool is_timed, bool is_locked)
{
	struct vm_rings *vm = map_put(&rings->by_pid, &process->pid, sizeof(process->pid));

	if (!vm)
		return -ENOMEM;
	if (!vm->listed_in || vm->process.started != process->started ||
	    strcmp(vm->process.executable, process->executable) != 0) {
		vm_rings_free(vm);
		*vm = (struct vm_rings){ .is_vmm = process_runs_guest(process) };
		vm->unread = vm->is_vmm ? "no time" : NULL;
	}
	vm->process = *process;
	vm->is_locked = is_locked;
	vm->subject = vm_fact_subject(process_name(process), process->pid);
	vm->listed_in = rings->round + 1;
	if (!is_timed || !vm->timed_since)
		vm->timed_since = is_timed ? clock_now() : 0;
	return 0;
}

static const char *holder_of(const struct watched_device *device, const struct qemu_queue *queue)
{
	if (device->is_broken)
		return HELD_BY_BROKEN;
	if (device->is_vhost)
		return HELD_BY_VHOST;
	return queue->unpopped == queue->in_flight ? HELD_BY_RING : HELD_BY_STORAGE;
}

/* Whether the queue's oldest request is a discard that may yet finish, and keeps none in the ring.
 */
static bool is_discarding(const struct vm_rings *vm, const struct watched_queue *queue)
{
	return queue->discard_at && queue->discard_at <= queue->age.old_since &&
	       vm->read_at - queue->discard_at < LONGEST_DISCARD_NS &&
	       !(queue->last.unpopped && queue->age.repeats);
}

static uint64_t earliest(uint64_t time, uint64_t other)
{
	return !time || (other && other < time) ? other : time;
}

static struct disk_state state_of(const struct vm_rings *vm, const struct watched_device *device)
{
	struct disk_state state = { .since = "", .held_by = "" };

	for_each_queue(queue, device)
	{
		const struct ring_age *age = &queue->age;
		uint64_t popped_at = earliest(queue->popped_at, queue->discard_at), oldest;
		bool is_timed = popped_at && popped_at <= age->old_since;

		state.in_flight += queue->last.in_flight;
		if (!device->is_read || !age->busy_since ||
		    (!queue->last.is_counted && age->repeats && age->repeats < MIN_PACKED_REPEATS))
			continue;
		if (is_discarding(vm, queue)) {
			state.discard_ns = MAX(state.discard_ns, vm->read_at - queue->discard_at);
			popped_at = queue->popped_at ? queue->popped_at : vm->read_at;
		}
		oldest = vm->read_at - (is_timed ? popped_at : age->old_since);
		state.stalled_ns =
			MAX(state.stalled_ns, MIN(oldest, vm->read_at - age->still_since));
		if (oldest <= state.oldest_ns)
			continue;
		state.oldest_ns = oldest;
		state.held_by = holder_of(device, &queue->last);
		state.since = age->old_since == age->first_at ? SINCE_START : SINCE_READING;
		state.since = is_timed ? SINCE_POP : state.since;
	}
	return state;
}

static void add_levels(struct reading *reading, const struct disk_state *state)
{
	if (state->in_flight)
		fact_level(reading, RING_IN_FLIGHT, state->in_flight, 0);
	if (state->oldest_ns)
		fact_level(reading, RING_OLDEST, state->oldest_ns, 0);
}

static void add_reading(struct reading *reading, const struct vm_rings *vm,
			const struct watched_device *device, uint64_t origin)
{
	struct disk_state state = state_of(vm, device);
	char item[ITEM_SIZE];

	reading->about = (struct about){ OF_VM, vm->subject.text, item };
	snprintf(item, sizeof(item), ITEM_VIRTIO "%s", device->name);
	fact_rise(reading, RING_READINGS, 1);
	if (device->is_disk)
		add_levels(reading, &state);
	if (device->is_disk && state.stalled_ns >= NOTABLE_NS) {
		uint64_t began = MAX(vm->read_at - state.stalled_ns, origin) - origin;

		snprintf(item, sizeof(item), ITEM_STALL "%" PRIu64 " %s", began / NS_PER_MS,
			 device->name);
		fact_level(reading, RING_STALLED, state.stalled_ns, 0);
	}
	for_each_queue(queue, device)
	{
		if (!queue->last.in_flight)
			continue;
		snprintf(item, sizeof(item), ITEM_VIRTIO "%s/%td", device->name,
			 queue - device->queues);
		fact_rise(reading, RING_DEPTH_SUM, queue->last.in_flight);
	}
	reading->about.item = "";
}

int rings_read(struct rings *rings, struct facts *facts, struct profile *profile,
	       enum occasion occasion)
{
	struct reading reading = { .facts = facts, .profile = profile };
	uint64_t started = clock_own_cpu(), cost = 0;
	size_t count;

	rings->round++;
	vec_for_each(vm, &rings->by_pid.values) {
		if (vm->listed_in != rings->round)
			vm_rings_free(vm);
	}
	map_keep_if(vm, &rings->by_pid, vm->listed_in == rings->round);
	count = rings->by_pid.values.count;
	for (size_t i = 0; !reading.err && i < count && cost < budgets_ns[occasion]; i++) {
		struct vm_rings *vm = &rings->by_pid.values.at[rings->next_vm++ % count];

		if (!vm->is_vmm)
			continue;
		reading.err = vm_rings_read(vm, &rings->hint);
		vec_for_each(device, &vm->devices) {
			if (device->is_read)
				add_reading(&reading, vm, device, rings->origin);
		}
		cost = clock_own_cpu() - started;
	}
	/* The first round has had to search every VM. */
	cost = occasion == AT_START ? 0 : cost;
	rings->next_round_at =
		clock_now() + MIN(MAX_PAUSE_NS, MAX(INTERVAL_NS, PAUSE_FACTOR * cost));
	return reading.err;
}

/*
 * An element that QEMU drops, as at a reset, is never filled. It counts only if its queue has not
 * been seen empty since, and if the probe on completions was there before its pop.
 */
void rings_note_pop(struct rings *rings, uint32_t pid, uint64_t element, uint64_t popped_at)
{
	struct vm_rings *vm = map_get(&rings->by_pid, &pid, sizeof(pid));
	struct watched_queue *queue;
	bool is_discard = false;
	uint64_t *oldest;

	if (!vm || !vm->timed_since || popped_at < vm->timed_since ||
	    popped_at + NOTABLE_NS > vm->read_at)
		return;
	queue = vm_rings_queue_of(vm, element, &is_discard);
	if (!queue || !queue->age.busy_since || popped_at <= queue->age.empty_at ||
	    queue->last.in_flight <= queue->last.unpopped)
		return;
	oldest = is_discard ? &queue->discard_at : &queue->popped_at;
	*oldest = earliest(*oldest, popped_at);
}

void rings_note_tap(struct rings *rings, uint32_t pid, uint64_t avail, const char *tap)
{
	struct vm_rings *vm = map_get(&rings->by_pid, &pid, sizeof(pid));

	if (!vm || !avail)
		return;
	vec_for_each(device, &vm->devices) {
		for_each_queue(queue, device)
		{
			if (queue->ring.avail == avail)
				text_copy(device->tap, sizeof(device->tap), tap);
		}
	}
}

static void add_end(struct reading *reading, const struct vm_rings *vm,
		    struct watched_device *device)
{
	struct disk_state state = state_of(vm, device);
	char item[ITEM_SIZE];

	snprintf(item, sizeof(item), ITEM_VIRTIO "%s", device->name);
	reading->about.item = item;
	if (*device->tap)
		fact_setting(reading, RING_TAP, device->tap);
	if (state.discard_ns)
		fact_level(reading, RING_DISCARD, state.discard_ns, 0);
	device->has_state |= device->is_disk && state.oldest_ns >= NOTABLE_NS;
	if (device->has_state) {
		add_levels(reading, &state);
		fact_number(reading, RING_END_IN_FLIGHT, state.in_flight);
		fact_number(reading, RING_END_OLDEST, state.oldest_ns);
		fact_number(reading, RING_END_STALLED, state.stalled_ns);
		fact_setting(reading, RING_END_SINCE, state.since);
		fact_setting(reading, RING_END_HELD_BY, state.held_by);
	}
	reading->about.item = "";
}

int rings_end_period(struct rings *rings, struct facts *facts, struct profile *profile)
{
	struct reading reading = { .facts = facts, .profile = profile };

	vec_for_each(vm, &rings->by_pid.values) {
		reading.about = (struct about){ OF_VM, vm->subject.text, ITEM_UNREAD };
		if (vm->unread || vm->unfound)
			fact_setting(&reading, RINGS_SOURCE, vm->unread ? vm->unread : vm->unfound);
		vec_for_each(device, &vm->devices)
			add_end(&reading, vm, device);
	}
	return reading.err;
}

void rings_free(struct rings *rings)
{
	vec_for_each(vm, &rings->by_pid.values)
		vm_rings_free(vm);
	map_free(&rings->by_pid);
}
