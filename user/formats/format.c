// SPDX-License-Identifier: BSD-2-Clause
#include "formats/format.h"

#include <string.h>

#include "util/text.h"

static const struct format formats[] = {
	{ "folded", ".folded", folded_write },
};

const struct format *format_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	}
	return NULL;
}

const struct format *format_by_suffix(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (text_ends(path, formats[i].suffix))
			return &formats[i];
	}
	return NULL;
}

const char *format_names(void)
{
	static char names[128];

	names[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		text_append(names, sizeof(names), "%s%s", i ? ", " : "", formats[i].name);
	return names;
}
