// SPDX-License-Identifier: BSD-2-Clause
#include "util/vec.h"

#include <string.h>

void *vec_grow(void *at, size_t *count, size_t *capacity, size_t size, size_t more)
{
	size_t needed = *count + more;
	char *items;

	memcpy(&items, at, sizeof(items));
	if (needed < more || needed > SIZE_MAX / 2)
		return NULL;
	if (!items || needed > *capacity) {
		size_t grown = needed + needed / 2 + 8;

		items = reallocarray(items, grown, size);
		if (!items)
			return NULL;
		memcpy(at, &items, sizeof(items));
		*capacity = grown;
	}
	items += *count * size;
	*count = needed;
	return memset(items, 0, more * size);
}

const void *sorted_floor(const void *array, size_t count, size_t size, uint64_t key)
{
	const char *items = array;
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)(items + middle * size) <= key)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? items + (low - 1) * size : NULL;
}

int compare_leading_u64(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
