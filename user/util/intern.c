// SPDX-License-Identifier: BSD-2-Clause
#include "util/intern.h"

#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

static uint64_t mix(uint64_t hash, uint64_t word)
{
	unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15ULL;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Names are untrusted, so the seed differs from run to run. No output depends on it. */
static uint64_t seed(void)
{
	static uint64_t value;

	if (!value)
		memcpy(&value, (const void *)getauxval(AT_RANDOM), sizeof(value));
	return value;
}

static uint32_t hash_bytes(const char *bytes, size_t size)
{
	uint64_t hash = seed() + size, word;

	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)bytes[size - 1];
	return mix(mix(hash, word), 0);
}

/*
 * Of @count slots, at most half are used, so an entry's number needs only a slot's low bits. The
 * others are its hash's, which spares a search the cache miss of reading most entries.
 */
static uint32_t slot_of(size_t count, uint32_t id, uint32_t hash)
{
	return (hash & ~(uint32_t)(count - 1)) | (id + 1);
}

static int id_in(const struct intern *table, uint32_t slot)
{
	return (slot & (table->slot_count - 1)) - 1;
}

/* The slot that holds these bytes, or the empty one where they belong. */
static uint32_t *find_slot(const struct intern *table, const void *bytes, size_t size,
			   uint32_t hash)
{
	uint32_t mask = table->slot_count - 1;

	for (size_t i = hash;; i++) {
		uint32_t *slot = &table->slots[i & mask];
		const struct intern_entry *entry;

		if (!*slot)
			return slot;
		if ((*slot ^ hash) & ~mask)
			continue;
		entry = &table->entries.at[id_in(table, *slot)];
		if (entry->hash == hash && entry->size == size &&
		    (!size || !memcmp(table->words.at + entry->offset, bytes, size)))
			return slot;
	}
}

static void fill_slots(const struct intern *table, uint32_t *slots, size_t count)
{
	for (size_t id = 0; id < table->entries.count; id++) {
		size_t i = table->entries.at[id].hash;

		while (slots[i & (count - 1)])
			i++;
		slots[i & (count - 1)] = slot_of(count, id, table->entries.at[id].hash);
	}
}

static int grow_slots(struct intern *table)
{
	size_t count = table->slot_count ? table->slot_count * 2 : 16;
	uint32_t *slots = calloc(count, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	fill_slots(table, slots, count);
	free(table->slots);
	table->slots = slots;
	table->slot_count = count;
	return 0;
}

int intern_add(struct intern *table, const void *bytes, size_t size)
{
	struct intern_entry entry = { table->words.count, size, hash_bytes(bytes, size) };
	uint64_t *copy;
	uint32_t *slot;

	if (size > UINT32_MAX || table->entries.count == INT_MAX)
		return -ENOMEM;
	if (table->entries.count >= table->slot_count / 2 && grow_slots(table))
		return -ENOMEM;
	slot = find_slot(table, bytes, size, entry.hash);
	if (*slot)
		return id_in(table, *slot);

	copy = vec_extend(&table->words, size / sizeof(*copy) + 1);
	if (!copy || vec_add(&table->entries, entry))
		return -ENOMEM;
	if (size)
		memcpy(copy, bytes, size);
	*slot = slot_of(table->slot_count, table->entries.count - 1, entry.hash);
	return table->entries.count - 1;
}

int intern_find(const struct intern *table, const void *bytes, size_t size)
{
	uint32_t slot = table->slots ? *find_slot(table, bytes, size, hash_bytes(bytes, size)) : 0;

	return slot ? id_in(table, slot) : -ENOENT;
}

const void *intern_get(const struct intern *table, uint32_t id)
{
	return table->words.at + table->entries.at[id].offset;
}

size_t intern_size(const struct intern *table, uint32_t id)
{
	return table->entries.at[id].size;
}

size_t intern_count(const struct intern *table)
{
	return table->entries.count;
}

/* The words that the first @count entries take. */
static size_t words_before(const struct intern *table, uint32_t count)
{
	const struct intern_entry *last = count ? &table->entries.at[count - 1] : NULL;

	return last ? last->offset + last->size / sizeof(uint64_t) + 1 : 0;
}

void intern_move(struct intern *table, uint32_t from, uint32_t to)
{
	struct intern_entry entry = table->entries.at[from];

	entry.offset = words_before(table, to);
	memmove(table->words.at + entry.offset, intern_get(table, from),
		(entry.size / sizeof(uint64_t) + 1) * sizeof(uint64_t));
	table->entries.at[to] = entry;
}

void intern_truncate(struct intern *table, uint32_t count)
{
	if (count == table->entries.count)
		return;
	table->entries.count = count;
	table->words.count = words_before(table, count);
	memset(table->slots, 0, table->slot_count * sizeof(*table->slots));
	fill_slots(table, table->slots, table->slot_count);
}

void intern_free(struct intern *table)
{
	vec_free(&table->entries);
	vec_free(&table->words);
	free(table->slots);
	*table = (struct intern){};
}
