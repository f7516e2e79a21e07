// SPDX-License-Identifier: BSD-2-Clause
/*
 * Every VirtIODevice has an entry in vm_change_state_head, a QTAILQ in the executable's data. The
 * search finds that list by its links, and so reads a few dozen pages of the heap, not all of it.
 */
#include "target/qemu.h"

#include <linux/virtio_blk.h>
#include <linux/virtio_ids.h>
#include <linux/virtio_scsi.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "util/text.h"

#define WORD sizeof(uint64_t)
#define CHUNK 4096
#define MAX_DATA (16 << 20)
#define MAX_ENTRIES 4096
#define MAX_HEADS 16384
#define MAX_DEVICES 512
/* The bounds above multiply, to many minutes. This one is on the whole search. */
#define MAX_READS 200000
/* A VMChangeStateEntry has one to three callbacks, its opaque, and then its links. */
#define MIN_LINK 2
#define MAX_LINK 5
#define PATH_WORDS 16
#define DEVICE_WORDS 128
#define MAX_DEVICE_ID 63
#define QUEUE_WORDS 32
#define VIRTIO_QUEUE_MAX 1024
#define VIRTQUEUE_MAX_SIZE 1024
#define CACHES_WORDS 40
#define SMALLEST_PAGE 4096
#define SCSI_UNMAP 0x42

/* How a VirtQueue has started since QEMU 4.2. */
struct virtqueue {
	uint32_t num, num_default, align;
	uint64_t desc, avail, used, caches, used_elems;
	uint16_t last_avail_idx, last_avail_wrap_counter;
	uint16_t shadow_avail_idx, shadow_avail_wrap_counter;
	uint16_t used_idx;
	uint8_t used_wrap_counter;
	uint16_t signalled_used;
	uint8_t signalled_used_valid, notification;
	uint16_t queue_index;
	uint32_t inuse;
};

/* VirtQueueElement, from QEMU 4.2. It is allocated with out_sg right after in_sg. */
struct element {
	uint32_t index, len, ndescs, out_num, in_num;
	uint64_t in_addr, out_addr, in_sg, out_sg;
};

union queue_words {
	struct virtqueue queue;
	uint64_t words[QUEUE_WORDS];
};

/* Reads up to the word that points at the device, and checks that and the queue's number. */
static bool read_virtqueue(struct vmm_memory *memory, const struct qemu_device *device,
			   uint32_t number, struct virtqueue *queue)
{
	union queue_words read;

	if (!vmm_memory_read(memory, qemu_queue_address(device, number), &read,
			     device->owner_offset + WORD))
		return false;
	*queue = read.queue;
	return read.words[device->owner_offset / WORD] == device->address &&
	       queue->queue_index == number && queue->num <= VIRTQUEUE_MAX_SIZE;
}

static size_t index_of(const uint64_t *words, size_t from, size_t count, uint64_t value)
{
	while (from < count && words[from] != value)
		from++;
	return from;
}

/* Whether @address is the device's array of VirtQueues, each of which points back at it. */
static bool find_queues(struct vmm_memory *memory, uint64_t address, struct qemu_device *device)
{
	uint64_t words[2 * QUEUE_WORDS];
	struct virtqueue queue;
	size_t first, second;

	if (address % WORD || !vmm_memory_read(memory, address, words, sizeof(words)))
		return false;
	first = index_of(words, sizeof(queue) / WORD, QUEUE_WORDS, device->address);
	second = index_of(words, first + 1, ARRAY_SIZE(words), device->address);
	if (first == QUEUE_WORDS || second == ARRAY_SIZE(words))
		return false;
	device->queues = address;
	device->owner_offset = first * WORD;
	device->queue_size = (second - first) * WORD;
	for (device->queue_count = 0; device->queue_count < VIRTIO_QUEUE_MAX;
	     device->queue_count++) {
		if (!read_virtqueue(memory, device, device->queue_count, &queue))
			return false;
		if (!queue.num)
			break;
	}
	return true;
}

/* device_id and then only bools fill the one or two words before vmstate. Gives their index. */
static size_t find_state(const uint64_t *words, size_t vmstate)
{
	const uint64_t bools = UINT64_C(0x0101010101010101);

	for (size_t at = vmstate - 1; at >= vmstate - 2; at--) {
		uint16_t id = words[at];

		if (id && id <= MAX_DEVICE_ID && !(words[at] >> 16 & ~bools) &&
		    (at == vmstate - 2 || words[at - 1] > UINT32_MAX) &&
		    (at == vmstate - 1 || !(words[at + 1] & ~bools)))
			return at;
	}
	return 0;
}

static uint64_t heap_word(struct vmm_memory *memory, uint64_t address)
{
	uint64_t word;

	return vmm_memory_read_heap(memory, address, &word, sizeof(word)) ? word : 0;
}

/* An Object starts with its class, that with its TypeImpl, and that with its name. */
static bool find_names(struct vmm_memory *memory, const uint64_t *words,
		       struct nt_virtio_device *named)
{
	vmm_memory_heap_text(memory, heap_word(memory, heap_word(memory, words[0])), named->type,
			     sizeof(named->type));
	if (!text_starts(named->type, "virtio-") && !text_starts(named->type, "vhost-"))
		return false;
	for (size_t i = 1; i < PATH_WORDS; i++) {
		vmm_memory_heap_text(memory, words[i], named->path, sizeof(named->path));
		if (text_starts(named->path, "/machine/"))
			return true;
	}
	return false;
}

/* virtio-blk and virtio-rng have a second entry, but a later word of their struct points at it. */
static bool has_earlier_entry(struct vmm_memory *memory, const uint64_t *words, size_t count,
			      uint64_t opaque, uint64_t address)
{
	for (size_t i = PATH_WORDS; i < count; i++) {
		if (heap_word(memory, words[i] + opaque) == address && find_state(words, i))
			return true;
	}
	return false;
}

/*
 * Adds @address if it is a VirtIODevice whose vmstate is @entry, which has it at the offset
 * @opaque. Gives 1 if it is, 0, or an error.
 */
static int add_device(struct vmm_memory *memory, uint64_t entry, uint64_t opaque, uint64_t address,
		      struct qemu_devices *devices)
{
	struct qemu_device device = { .address = address };
	uint64_t words[DEVICE_WORDS];
	size_t vmstate, state;

	if (!vmm_memory_read_heap(memory, address, words, sizeof(words)))
		return 0;
	vmstate = index_of(words, PATH_WORDS, DEVICE_WORDS, entry);
	if (vmstate == DEVICE_WORDS || !find_names(memory, words, &device.named) ||
	    has_earlier_entry(memory, words, vmstate, opaque, address))
		return 0;
	state = find_state(words, vmstate);
	if (!state)
		return -ENODATA;
	device.state = address + state * WORD;
	device.id = words[state];
	if (device.id != VIRTIO_ID_NET && device.id != VIRTIO_ID_BLOCK &&
	    device.id != VIRTIO_ID_SCSI)
		return 1;
	/* vq comes just before the MemoryListener, which holds no pointer to guest memory. */
	for (size_t i = state - 1; i >= PATH_WORDS && devices->all.count < MAX_DEVICES; i--) {
		if (words[i] > UINT16_MAX && !range_has(memory->code, words[i]) &&
		    find_queues(memory, words[i], &device))
			return vec_add(&devices->all, device) ? -ENOMEM : 1;
	}
	return -ENODATA;
}

/*
 * Whether a QTAILQ's tql_prev leads to the links of a last entry, with a callback before them. The
 * list is by priority, so that entry is a device's, from the heap. A vCPU's is in another arena.
 */
static bool ends_in_callback(struct vmm_memory *memory, uint64_t last)
{
	uint64_t words[MAX_LINK + 2];

	if (!vmm_memory_read_heap(memory, last - MAX_LINK * WORD, words, sizeof(words)) ||
	    words[MAX_LINK] || !words[MAX_LINK + 1])
		return false;
	for (size_t i = 0; i + 1 < MAX_LINK; i++) {
		if (range_has(memory->code, words[i]))
			return range_has(memory->heap, words[MAX_LINK - 1]);
	}
	return false;
}

/*
 * Gives how many virtio devices, of any type, the list at @head has. @ends is the head's two words.
 * An entry's tql_prev points at the tql_next before it, or at the head.
 */
static int walk_list(struct vmm_memory *memory, uint64_t head, const uint64_t *ends,
		     struct qemu_devices *devices)
{
	uint64_t words[MAX_LINK + 2], entry = ends[0], previous = head;
	size_t link;
	int found = 0;

	if (!entry || !ends_in_callback(memory, ends[1]) ||
	    !vmm_memory_read(memory, entry, words, sizeof(words)))
		return 0;
	link = index_of(words, MIN_LINK + 1, ARRAY_SIZE(words), head) - 1;
	for (size_t i = 0; entry && link <= MAX_LINK; i++, entry = words[link]) {
		int result;

		if (memory->reads > MAX_READS)
			return -ENODATA;
		if (i == MAX_ENTRIES || !vmm_memory_read(memory, entry, words, (link + 2) * WORD) ||
		    words[link + 1] != previous)
			return found ? -ENODATA : 0;
		previous = entry + link * WORD;
		result = add_device(memory, entry, (link - 1) * WORD, words[link - 1], devices);
		if (result < 0)
			return result;
		found += result;
	}
	return found;
}

/* As walk_list(), for the first list with a device in the executable's data. */
static int scan_data(struct vmm_memory *memory, struct qemu_devices *devices)
{
	uint64_t end = MIN(memory->data.end, memory->data.start + MAX_DATA);
	/* The first is the last word of the chunk before. */
	uint64_t words[1 + CHUNK / WORD] = {};
	size_t tried = 0;

	for (uint64_t at = memory->data.start; at < end; at += CHUNK) {
		words[0] = words[CHUNK / WORD];
		if (!vmm_memory_read(memory, at, words + 1, CHUNK))
			memset(words, 0, sizeof(words));
		for (size_t i = 0; i < CHUNK / WORD && tried < MAX_HEADS; i++) {
			uint64_t head = at + i * WORD - WORD;
			int found;

			if (!words[i] || !range_has(memory->heap, words[i + 1]))
				continue;
			tried++;
			found = walk_list(memory, head, words + i, devices);
			if (found) {
				devices->hint = head - memory->data.start;
				return found;
			}
		}
	}
	return 0;
}

int qemu_find_devices(struct vmm_memory *memory, struct qemu_devices *devices)
{
	uint64_t head = memory->data.start + devices->hint, ends[2];
	int found = 0;

	if (range_has(memory->data, head) && vmm_memory_read(memory, head, ends, sizeof(ends)))
		found = walk_list(memory, head, ends, devices);
	found = found ? found : scan_data(memory, devices);
	return found > 0 ? 0 : found ? found : -ENODEV;
}

bool qemu_read_state(struct vmm_memory *memory, const struct qemu_device *device,
		     struct qemu_state *state)
{
	return vmm_memory_read(memory, device->state, state, sizeof(*state)) &&
	       state->device_id == device->id && state->vm_running <= 1 && state->broken <= 1;
}

/* A MemoryRegionCache starts with ptr, xlat and len. The event index may follow the entries. */
static bool is_cache_of(const uint64_t *cache, uint64_t guest_address, uint64_t entries_size)
{
	return cache[0] && cache[0] % SMALLEST_PAGE == guest_address % SMALLEST_PAGE &&
	       (cache[2] == entries_size + 4 || cache[2] == entries_size + 6);
}

/* VRingMemoryRegionCaches has an rcu_head of two words, and the caches desc, avail and used. */
static bool find_ring(struct vmm_memory *memory, const struct virtqueue *queue,
		      struct qemu_ring *ring)
{
	uint64_t words[CACHES_WORDS];

	if (!vmm_memory_read(memory, queue->caches, words, sizeof(words)))
		return false;
	*ring = (struct qemu_ring){ .caches = queue->caches, .guest_avail = queue->avail };
	for (size_t size = 4; 2 + 2 * size + 3 <= CACHES_WORDS && !ring->avail; size++) {
		const uint64_t *avail = words + 2 + size, *used = avail + size;

		if (is_cache_of(avail, queue->avail, 2 * queue->num) &&
		    is_cache_of(used, queue->used, 8 * queue->num)) {
			ring->avail = *avail;
			ring->used = *used;
		}
	}
	return true;
}

/* Both halves of a split ring start with 16 bits of flags, and then their index. */
static bool read_index(struct vmm_memory *memory, uint64_t half, uint16_t *index)
{
	return vmm_memory_read(memory, half + sizeof(uint16_t), index, sizeof(*index));
}

/* Indices that are read one after the other may cross, and a guest may write anything. */
static uint32_t distance(uint16_t from, uint16_t to, uint32_t most)
{
	return (uint16_t)(to - from) <= most ? (uint16_t)(to - from) : 0;
}

int qemu_read_queue(struct vmm_memory *memory, const struct qemu_device *device, uint32_t number,
		    bool by_ring, struct qemu_ring *ring, struct qemu_queue *queue)
{
	struct virtqueue own;
	uint16_t avail, used;
	bool has_indices;

	*queue = (struct qemu_queue){};
	if (!read_virtqueue(memory, device, number, &own))
		return -EFAULT;
	if (!own.desc || !own.caches)
		return 0;
	if ((own.caches != ring->caches || own.avail != ring->guest_avail) &&
	    !find_ring(memory, &own, ring))
		*ring = (struct qemu_ring){};
	has_indices = ring->avail && read_index(memory, ring->avail, &avail) &&
		      read_index(memory, ring->used, &used);
	if (by_ring && !has_indices)
		return ring->caches && !ring->avail ? -ENOTSUP : -EFAULT;
	queue->size = own.num;
	queue->is_counted = ring->avail;
	if (by_ring) {
		queue->in_flight = distance(used, avail, own.num);
		queue->used = used;
		return 0;
	}
	/* If the two differ, the queue is moving, or the guest has put the memory to other use. */
	if (has_indices && used == own.used_idx && own.inuse <= own.num)
		queue->unpopped = distance(own.last_avail_idx, avail, own.num - own.inuse);
	queue->in_flight = MIN(own.inuse, own.num) + queue->unpopped;
	/* A packed ring's index wraps at its size. */
	queue->used = own.used_idx | (ring->avail ? 0 : own.used_wrap_counter << 15);
	return 0;
}

/* Only a header that has a buffer to itself is read, so that no data is. */
bool qemu_is_discard(struct vmm_memory *memory, const struct qemu_device *device,
		     const uint64_t request[QEMU_REQUEST_WORDS])
{
	struct element element;
	struct iovec header;
	uint8_t opcode;
	uint32_t type;

	memcpy(&element, request, sizeof(element));
	if (!element.out_num || element.out_sg != element.in_sg + element.in_num * sizeof(header) ||
	    !vmm_memory_read(memory, element.out_sg, &header, sizeof(header)))
		return false;
	if (device->id == VIRTIO_ID_BLOCK)
		return header.iov_len == sizeof(struct virtio_blk_outhdr) &&
		       vmm_memory_read(memory, (uintptr_t)header.iov_base, &type, sizeof(type)) &&
		       type == VIRTIO_BLK_T_DISCARD;
	return header.iov_len == sizeof(struct virtio_scsi_cmd_req) &&
	       vmm_memory_read(memory,
			       (uintptr_t)header.iov_base +
				       offsetof(struct virtio_scsi_cmd_req, cdb),
			       &opcode, sizeof(opcode)) &&
	       opcode == SCSI_UNMAP;
}
