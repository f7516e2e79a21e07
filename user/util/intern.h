/* SPDX-License-Identifier: BSD-2-Clause */
/* Gives each distinct run of bytes a number: 0, 1, 2 and so on. A zeroed table is empty. */
#ifndef NETTRACE_UTIL_INTERN_H
#define NETTRACE_UTIL_INTERN_H

#include <stdbool.h>

#include "util/vec.h"

struct intern_entry {
	size_t offset;
	uint32_t size;
	uint32_t hash;
};

struct intern {
	vec(struct intern_entry) entries;
	vec(uint64_t) words;
	uint32_t *slots; /* an entry's number plus one, under the high bits of its hash */
	size_t slot_count;
};

/* The number of these bytes, new or not, or -ENOMEM. They must not lie in the table itself. */
int intern_add(struct intern *table, const void *bytes, size_t size);
/* The number of these bytes, or -ENOENT. */
int intern_find(const struct intern *table, const void *bytes, size_t size);
/* The bytes: aligned to 8, followed by a NUL, and valid until the next intern_add(). */
const void *intern_get(const struct intern *table, uint32_t id);
size_t intern_size(const struct intern *table, uint32_t id);
size_t intern_count(const struct intern *table);
void intern_free(struct intern *table);

/*
 * A table that keeps a value beside each key. Keys are compared as bytes, so they must have no
 * padding. The value of key number N is values.at[N].
 */
#define map(type)                                                                                  \
	struct {                                                                                   \
		struct intern keys;                                                                \
		vec(type) values;                                                                  \
	}

/* The key's value, zeroed if it is new. NULL if out of memory. Other values may move. */
#define map_put(m, key, size)                                                                      \
	({                                                                                         \
		int id_ = vec_push(&(m)->values) ? intern_add(&(m)->keys, key, size) : -ENOMEM;    \
		(m)->values.count = intern_count(&(m)->keys);                                      \
		id_ < 0 ? NULL : &(m)->values.at[id_];                                             \
	})

#define map_get(m, key, size)                                                                      \
	({                                                                                         \
		int id_ = intern_find(&(m)->keys, key, size);                                      \
		id_ < 0 ? NULL : &(m)->values.at[id_];                                             \
	})

typedef bool (*map_test)(const void *key, void *value, void *arg);

/* Keeps each @value for which @condition holds, in order, and gives their number. It cannot fail.
 */
#define map_keep_if(value, m, condition)                                                           \
	({                                                                                         \
		size_t kept_ = 0;                                                                  \
		vec_for_each(value, &(m)->values) {                                                \
			if (!(condition))                                                          \
				continue;                                                          \
			intern_move(&(m)->keys, (value) - (m)->values.at, kept_);                  \
			(m)->values.at[kept_++] = *(value);                                        \
		}                                                                                  \
		intern_truncate(&(m)->keys, kept_);                                                \
		(m)->values.count = kept_;                                                         \
	})
#define map_retain(m, test, arg) map_keep_if(value_, m, (test)(map_key(m, value_), value_, arg))

/* For map_keep_if() alone: the table cannot be searched between these two. */
void intern_move(struct intern *table, uint32_t from, uint32_t to);
void intern_truncate(struct intern *table, uint32_t count);

#define map_key(m, value) intern_get(&(m)->keys, (value) - (m)->values.at)
#define map_key_u32(m, value) (*(const uint32_t *)map_key(m, value))
#define map_free(m) (intern_free(&(m)->keys), vec_free(&(m)->values))

#endif
