/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads DWARF's little-endian encodings from untrusted bytes. Reading past the end gives zeros
 * and sets @failed, so that a parser need check only once.
 */
#ifndef NETTRACE_SYMBOLS_CURSOR_H
#define NETTRACE_SYMBOLS_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	const uint8_t *end;
	bool failed;
};

/* Skips @size bytes and gives their start, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->at;

	if (start > cursor->end || size > (uint64_t)(cursor->end - start)) {
		cursor->at = cursor->end;
		cursor->failed = true;
		return NULL;
	}
	cursor->at += size;
	return start;
}

/* @size is at most 8. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, shift = 0, byte;

	do {
		byte = cursor_fixed(cursor, 1);
		if (shift < 64)
			value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && shift < 64 && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_leb(cursor, false);
}

/* In two's complement, so that sums of untrusted values wrap instead of overflowing. */
static inline uint64_t cursor_sleb(struct cursor *cursor)
{
	return cursor_leb(cursor, true);
}

#endif
