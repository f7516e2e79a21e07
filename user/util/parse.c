// SPDX-License-Identifier: BSD-2-Clause
#include "util/parse.h"

#include <ctype.h>
#include <string.h>

#include "util/clock.h"

/* Far enough from overflow that a clock's reading can be added. */
#define MAX_DURATION_NS (INT64_MAX / 2)

static int take_number(const char **text, uint64_t max, uint64_t *value)
{
	if (!isdigit((unsigned char)**text))
		return -EINVAL;
	for (*value = 0; isdigit((unsigned char)**text); ++*text) {
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, **text - '0', value) || *value > max)
			return -ERANGE;
	}
	return 0;
}

int parse_number(const char *text, uint64_t max, uint64_t *value)
{
	int err = take_number(&text, max, value);

	return !err && *text ? -EINVAL : err;
}

static uint64_t unit_ns(const char *name)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", NS_PER_S },	  { "ns", 1 },	     { "us", 1000 },
		{ "ms", NS_PER_MS },	  { "s", NS_PER_S }, { "m", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (!strcmp(name, units[i].name))
			return units[i].ns;
	}
	return 0;
}

int parse_duration(const char *text, uint64_t *ns)
{
	const char *suffix = text + strspn(text, "0123456789.");
	uint64_t unit = unit_ns(suffix), whole = 0;
	int err;

	if (!unit)
		return -EINVAL;
	err = *text == '.' ? 0 : take_number(&text, MAX_DURATION_NS / unit, &whole);
	if (err)
		return err;
	*ns = whole * unit;
	if (text == suffix)
		return 0;

	if (++text == suffix)
		return -EINVAL;
	for (; text < suffix; text++) {
		unit /= 10;
		/* Rounding a tiny time to 0 would make it mean "for ever". */
		if (*text == '.' || (!unit && !*ns && *text != '0'))
			return -EINVAL;
		*ns += unit * (*text - '0');
	}
	return 0;
}

int parse_cpu_list(const char *text, struct cpu_list *cpus)
{
	do {
		uint64_t first = 0, last;
		int err = take_number(&text, MAX_CPU, &first);

		last = first;
		if (!err && *text == '-') {
			text++;
			err = take_number(&text, MAX_CPU, &last);
		}
		if (err)
			return err;
		if (last < first || (*text && *text != ','))
			return -EINVAL;
		if (last >= cpus->has.count && !vec_extend(&cpus->has, last + 1 - cpus->has.count))
			return -ENOMEM;
		while (first <= last)
			cpus->has.at[first++] = true;
	} while (*text++);
	return 0;
}
