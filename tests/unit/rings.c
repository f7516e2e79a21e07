// SPDX-License-Identifier: BSD-2-Clause
/* The search for QEMU's devices, in a made copy of its structs, and the ages of their requests. */
#include <sys/param.h>

#include "facts/rings.h"
#include "facts/vm_rings.h"
#include "profile/rings.h"
#include "unit.h"
#include "util/clock.h"

#define PAGE 65536
#define QUEUE_WORDS 19

/* QEMU 7.2's structs, by the word. */
struct made {
	/* The list's first entry is outside the heap, as a vCPU's is under KVM. */
	uint64_t data[PAGE / 8];
	uint64_t other_entry[8], heap[8], entry[8], device[128], class, type;
	char type_name[128], path[256];
	uint64_t queues[4][QUEUE_WORDS], caches[48];
	_Alignas(PAGE) uint16_t avail[PAGE / 4], used[PAGE / 4];
};

static struct made *made;
static struct vmm_memory memory;
static struct qemu_devices devices;

#define AT(member) ((uint64_t)(uintptr_t)&made->member)

static void make_queues(void)
{
	uint64_t *first = made->queues[0];

	for (uint64_t i = 0; i < ARRAY_SIZE(made->queues); i++) {
		made->queues[i][9] = i;
		made->queues[i][12] = AT(device);
	}
	made->queues[1][0] = first[0] = 256;
	first[2] = 0x20000;
	first[3] = 0x21000;
	first[4] = 0x22000;
	first[5] = AT(caches);
	made->caches[16] = AT(avail);
	made->caches[18] = 4 + 2 * 256;
	made->caches[30] = AT(used);
	made->caches[32] = 4 + 8 * 256;
}

static void make_qemu(void)
{
	char *pages = mmap(NULL, sizeof(*made) + PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	made = (void *)(pages + PAGE - (uintptr_t)pages % PAGE);
	memset(made, 0, sizeof(*made));
	made->data[100] = AT(other_entry);
	made->data[101] = AT(entry[2]);
	memcpy(made->other_entry, (uint64_t[]){ 0x1100, 0, AT(entry), AT(data[100]) }, 32);
	memcpy(made->entry, (uint64_t[]){ 0x1200, AT(device), 0, AT(other_entry[2]) }, 32);
	made->device[0] = AT(class);
	made->device[6] = AT(path);
	made->device[29] = AT(queues);
	made->device[50] = AT(data[200]);
	made->device[51] = 2 | 1 << 16;
	made->device[53] = AT(entry);
	made->class = AT(type);
	made->type = AT(type_name);
	strcpy(made->type_name, "virtio-blk-device");
	strcpy(made->path, "/machine/peripheral/root/virtio-backend");
	make_queues();
}

static int find(void)
{
	if (memory.bytes)
		vmm_memory_close(&memory);
	assert_int_equal(vmm_memory_open(&memory, getpid()), 0);
	memory.code = (struct address_range){ 0x1000, 0x2000 };
	memory.data = (struct address_range){ AT(data), AT(other_entry) };
	memory.heap = (struct address_range){ AT(heap), AT(avail) };
	vec_free(&devices.all);
	return qemu_find_devices(&memory, &devices);
}

static struct qemu_queue first_queue(bool by_ring, int expected)
{
	struct qemu_queue queue;

	assert_int_equal(find(), 0);
	assert_int_equal(
		qemu_read_queue(&memory, devices.all.at, 0, by_ring, &(struct qemu_ring){}, &queue),
		expected);
	return queue;
}

/* Two are in the ring, and five with QEMU. */
static void make_requests(void)
{
	made->used[1] = made->queues[0][8] = 65533;
	made->queues[0][7] = 2;
	made->queues[0][9] = UINT64_C(5) << 32;
	made->avail[1] = 4;
}

TEST(a_disk_is_found_with_its_queues_and_requests)
{
	make_qemu();
	make_requests();
	assert_int_equal(first_queue(false, 0).in_flight, 7);
	assert_int_equal(first_queue(false, 0).unpopped, 2);
	assert_int_equal(first_queue(true, 0).in_flight, 7);
	assert_int_equal(devices.all.count, 1);
	assert_int_equal(devices.all.at->queue_count, 2);
	assert_string_equal(devices.all.at->named.path, made->path);
}

TEST(a_ring_that_the_guest_has_overwritten_holds_no_requests)
{
	make_qemu();
	made->avail[1] = 9;
	assert_int_equal(first_queue(false, 0).in_flight, 9);
	made->used[1] = 3;
	assert_int_equal(first_queue(false, 0).in_flight, 0);
	made->avail[1] = 1000;
	assert_int_equal(first_queue(true, 0).in_flight, 0);
}

TEST(a_packed_ring_goes_by_qemus_own_count)
{
	make_qemu();
	make_requests();
	made->caches[18] = made->caches[32] = 4;
	assert_int_equal(first_queue(false, 0).in_flight, 5);
	first_queue(true, -ENOTSUP);
}

TEST(a_page_that_is_not_resident_is_left_alone)
{
	unsigned char resident;

	make_qemu();
	make_requests();
	madvise(made->avail, PAGE, MADV_DONTNEED);
	first_queue(true, -EFAULT);
	assert_int_equal(mincore(made->avail, 1, &resident), 0);
	assert_int_equal(resident & 1, 0);
}

TEST(a_list_that_loops_or_a_strange_queue_ends_the_search)
{
	make_qemu();
	made->data[101] = AT(entry[6]);
	memcpy(made->entry + 4, (uint64_t[]){ 0x1200, AT(heap), 0, AT(heap) }, 32);
	made->entry[2] = AT(other_entry);
	assert_int_equal(find(), -ENODATA);
	make_qemu();
	made->queues[1][9] = 7;
	assert_int_equal(find(), -ENODATA);
	assert_int_equal(devices.all.count, 0);
}

TEST(a_devices_second_entry_is_not_taken_for_its_vmstate)
{
	make_qemu();
	made->other_entry[1] = AT(device);
	made->device[69] = AT(path);
	made->device[70] = 1;
	made->device[71] = AT(other_entry);
	assert_int_equal(find(), 0);
	assert_int_equal(devices.all.count, 1);
	assert_int_equal(devices.all.at->id, 2);
}

TEST(many_long_lists_end_the_search)
{
	const size_t lists = 40, length = 4000;
	uint64_t *entries = calloc(lists * length + 1, 4 * sizeof(*entries)), *entry = entries;

	make_qemu();
	for (size_t i = 0; i < lists; i++) {
		uint64_t previous = AT(data[2 * i]);

		made->data[2 * i] = (uintptr_t)entry;
		made->data[2 * i + 1] = AT(entry[2]);
		for (size_t left = length; left--; entry += 4) {
			entry[1] = AT(heap);
			entry[2] = left ? (uintptr_t)(entry + 4) : 0;
			entry[3] = previous;
			previous = (uintptr_t)(entry + 2);
		}
	}
	devices.hint = 0;
	assert_int_equal(find(), -ENODATA);
	free(entries);
}

/* Swapped shared memory is like this: pagemap does not show it as swapped. */
TEST(a_vhost_disk_whose_ring_is_not_resident_is_told_as_unread)
{
	struct watched_queue queues[2] = {};
	struct watched_device disk = { .queues = queues, .is_disk = true, .is_vhost = true };
	struct vm_rings vm = { .next_search_at = UINT64_MAX };

	make_qemu();
	assert_int_equal(find(), 0);
	disk.found = *devices.all.at;
	assert_int_equal(vec_add(&vm.devices, disk), 0);
	assert_int_equal(process_read(getpid(), &vm.process), 0);
	assert_int_equal(vm_rings_read(&vm, &devices.hint), 0);
	assert_null(vm.unread);
	vm.is_locked = true;
	assert_int_equal(vm_rings_read(&vm, &devices.hint), 0);
	assert_false(vm.devices.at->is_read);
	assert_non_null(vm.unread);
	vm.is_locked = false;
	madvise(made->avail, PAGE, MADV_DONTNEED);
	assert_int_equal(vm_rings_read(&vm, &devices.hint), 0);
	assert_non_null(vm.unread);
	/* It has been unplugged. */
	made->device[51] = 0;
	assert_int_equal(vm_rings_read(&vm, &devices.hint), 0);
	assert_null(vm.unread);
	vec_free(&vm.devices);
}

struct request {
	uint64_t words[QEMU_REQUEST_WORDS], buffers[4];
	uint8_t header[64];
};

static uint64_t make_request(struct request *request, size_t header_size, size_t at, uint8_t op)
{
	*request = (struct request){ { 0, UINT64_C(1) << 32, 1, 0, 0, (uintptr_t)request->buffers,
				       (uintptr_t)&request->buffers[2], 0, AT(queues) },
				     { 0, 1, (uintptr_t)request->header, header_size },
				     {} };
	request->header[at] = op;
	return (uintptr_t)request;
}

TEST(a_discard_is_known_by_a_header_that_has_its_own_buffer)
{
	struct qemu_device blk = { .id = 2 }, scsi = { .id = 8 };
	struct request request;

	make_qemu();
	assert_int_equal(find(), 0);
	make_request(&request, 16, 0, 11);
	assert_true(qemu_is_discard(&memory, &blk, request.words));
	make_request(&request, 512, 0, 11);
	assert_false(qemu_is_discard(&memory, &blk, request.words));
	make_request(&request, 51, 19, 0x42);
	assert_true(qemu_is_discard(&memory, &scsi, request.words));
	make_request(&request, 51, 19, 0x28);
	assert_false(qemu_is_discard(&memory, &scsi, request.words));
}

/* The fact end_stalled_ns, in seconds, with a discard and a read of these ages. 0 is for none. */
static uint64_t stall_with(uint64_t discard_s, uint64_t read_s)
{
	const uint64_t now = 100 * NS_PER_S, began = now - MAX(discard_s, read_s) * NS_PER_S;
	struct watched_queue queues[2] = { { .last = { .in_flight = 2, .is_counted = true } } };
	struct watched_device disk = { .queues = queues, "d0", .is_disk = true, .is_read = true };
	struct process process = { .pid = getpid(), .executable = "qemu-kvm" };
	struct profile *profile = profile_new();
	struct request discard, read;
	struct rings rings = {};
	struct vm_rings *vm;
	uint64_t stall;

	make_qemu();
	assert_int_equal(find(), 0);
	disk.found = *devices.all.at;
	ring_age_add(&queues->age, &queues->last, began);
	assert_int_equal(rings_list(&rings, &process, true, false), 0);
	vm = rings.by_pid.values.at;
	vm->timed_since = 1;
	vm->read_at = now;
	assert_int_equal(vec_add(&vm->devices, disk), 0);
	rings_note_pop(&rings, getpid(), make_request(&discard, 16, 0, 11),
		       now - discard_s * NS_PER_S);
	rings_note_pop(&rings, getpid(), make_request(&read, 16, 0, 0), now - read_s * NS_PER_S);
	assert_int_equal(rings_end_period(&rings, &(struct facts){}, profile), 0);
	stall = strtoull(profile_fact(profile,
				      (struct about){ OF_VM, vm->subject.text, "virtio d0" },
				      RING_END_STALLED)
				 .text,
			 NULL, 10);
	vec_free(&vm->devices);
	rings_free(&rings);
	profile_free(profile);
	return stall / NS_PER_S;
}

TEST(a_discard_stalls_its_queue_only_after_30_s_but_a_read_behind_it_does)
{
	assert_int_equal(stall_with(0, 5), 5);
	assert_int_equal(stall_with(29, 0), 0);
	assert_int_equal(stall_with(30, 0), 30);
	assert_int_equal(stall_with(9, 4), 4);
	assert_int_equal(stall_with(4, 9), 9);
}

TEST(a_vmm_that_has_not_yet_opened_kvm_is_watched)
{
	struct process process = { .pid = getpid(), .executable = "qemu-kvm" };
	struct rings rings = {};

	assert_int_equal(rings_list(&rings, &process, false, false), 0);
	assert_true(rings.by_pid.values.at->is_vmm);
	rings_free(&rings);
}

static void add(struct ring_age *age, uint64_t now, uint32_t in_flight, uint16_t used)
{
	ring_age_add(
		age,
		&(struct qemu_queue){ .in_flight = in_flight, .used = used, .is_counted = true },
		now);
}

TEST(an_age_holds_until_as_many_have_completed_as_were_in_flight)
{
	struct ring_age age = {};

	add(&age, 1, 10, 65530);
	add(&age, 2, 12, 65530);
	assert_int_equal(age.still_since, 1);
	add(&age, 3, 12, 3);
	assert_int_equal(age.still_since, 3);
	assert_int_equal(age.old_since, 1);
	add(&age, 4, 12, 4);
	assert_int_equal(age.old_since, 4);
	assert_int_equal(age.busy_since, 1);
}

TEST(an_idle_queue_has_no_age_when_its_first_request_comes)
{
	struct ring_age age = {};

	add(&age, 1, 0, 0);
	add(&age, 9, 1, 0);
	assert_int_equal(age.still_since, 9);
	assert_int_equal(age.old_since, 9);
	assert_int_equal(age.first_at, 1);
}

RUN(CASE(a_disk_is_found_with_its_queues_and_requests),
    CASE(a_ring_that_the_guest_has_overwritten_holds_no_requests),
    CASE(a_packed_ring_goes_by_qemus_own_count), CASE(a_page_that_is_not_resident_is_left_alone),
    CASE(a_list_that_loops_or_a_strange_queue_ends_the_search),
    CASE(a_devices_second_entry_is_not_taken_for_its_vmstate), CASE(many_long_lists_end_the_search),
    CASE(a_vhost_disk_whose_ring_is_not_resident_is_told_as_unread),
    CASE(a_discard_is_known_by_a_header_that_has_its_own_buffer),
    CASE(a_discard_stalls_its_queue_only_after_30_s_but_a_read_behind_it_does),
    CASE(a_vmm_that_has_not_yet_opened_kvm_is_watched),
    CASE(an_age_holds_until_as_many_have_completed_as_were_in_flight),
    CASE(an_idle_queue_has_no_age_when_its_first_request_comes))
