// SPDX-License-Identifier: BSD-2-Clause
#include "import/recording_reader.h"

#include "util/text.h"

void reader_fail(struct recording_reader *reader, const char *key, const char *wanted)
{
	if (!reader->err)
		reader->err =
			input_error(reader->stream.input,
				    "the recording is corrupt: \"%s\" must be %s", key, wanted);
}

static const struct token *of_type(struct recording_reader *reader, const struct token *member,
				   const char *key, enum token_type type)
{
	static const char *const names[] = { [TOKEN_OBJECT] = "an object",
					     [TOKEN_ARRAY] = "an array",
					     [TOKEN_STRING] = "a string",
					     [TOKEN_INTEGER] = "a whole number" };

	if (!member || member->type == TOKEN_NULL)
		return NULL;
	if (member->type == type)
		return member;
	reader_fail(reader, key, names[type]);
	return NULL;
}

const struct token *reader_member(struct recording_reader *reader, const struct token *object,
				  const char *key, enum token_type type)
{
	return of_type(reader, token_get(object, key), key, type);
}

uint64_t reader_as_number(struct recording_reader *reader, const struct token *member,
			  const char *key, uint64_t max)
{
	uint64_t value;

	/* Some tools write every number as a float. */
	if (token_is(member, TOKEN_REAL) && member->real >= 0 && member->real <= MAX_TOTAL &&
	    member->real == (double)(uint64_t)member->real)
		value = member->real;
	else if (of_type(reader, member, key, TOKEN_INTEGER))
		value = member->integer;
	else
		return UNMEASURED;
	if (value > max)
		reader_fail(reader, key, "neither negative nor huge");
	return value;
}

uint64_t reader_number(struct recording_reader *reader, const struct token *object, const char *key,
		       uint64_t max)
{
	return reader_as_number(reader, token_get(object, key), key, max);
}

const char *reader_as_text(struct recording_reader *reader, const struct token *member,
			   const char *key)
{
	return of_type(reader, member, key, TOKEN_STRING) ? token_text(member) : "";
}

const char *reader_text(struct recording_reader *reader, const struct token *object,
			const char *key)
{
	return reader_as_text(reader, token_get(object, key), key);
}

void reader_copy(struct recording_reader *reader, const struct token *object, const char *key,
		 char *buffer, size_t size)
{
	text_copy(buffer, size, reader_text(reader, object, key));
	text_clean(buffer);
}
