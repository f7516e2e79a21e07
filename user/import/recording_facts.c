// SPDX-License-Identifier: BSD-2-Clause
/* Reads an element of a recording's "facts". */
#include <string.h>

#include "import/recording_reader.h"

/* Gives @count for a name that a later version may have added. */
static size_t name_index(const char *name, const char *const *names, size_t count)
{
	size_t index = 0;

	while (index < count && strcmp(name, names[index]) != 0)
		index++;
	return index;
}

static uint64_t amount(struct recording_reader *reader, const struct token *object, const char *key)
{
	uint64_t value = reader_number(reader, object, key, MAX_TOTAL);

	return value == UNMEASURED ? 0 : value;
}

void reader_take_fact(struct recording_reader *reader, const struct token *object)
{
	const struct fact fact = {
		{ name_index(reader_text(reader, object, "of"), fact_scope_names, FACT_SCOPES),
		  reader_text(reader, object, "subject"), reader_text(reader, object, "item") },
		reader_text(reader, object, "name"),
		name_index(reader_text(reader, object, "kind"), fact_kind_names, FACT_KINDS),
		amount(reader, object, "value"),
		amount(reader, object, "limit"),
		reader_text(reader, object, "text"),
	};

	if (!reader->err && fact.about.scope < FACT_SCOPES && fact.kind < FACT_KINDS)
		reader_keep(reader, profile_add_fact(reader->profile, &fact));
}
