/* SPDX-License-Identifier: BSD-2-Clause */
/* The state and the JSON getters of the reader of recordings. The first error is kept in @err. */
#ifndef NETTRACE_IMPORT_RECORDING_READER_H
#define NETTRACE_IMPORT_RECORDING_READER_H

#include "formats/recording.h"
#include "import/json_stream.h"

struct recording_reader {
	struct json_stream stream;
	struct profile *profile;
	struct tokens top;    /* the small members of the outermost object */
	struct tokens head;   /* and those of the element of "profiles" being read */
	struct series body;   /* the stacks of that element */
	vec(uint32_t) frames; /* the profile's number for each of the file's */
	size_t series_read;
	int err;
};

static inline const struct token *reader_top(const struct recording_reader *reader)
{
	return tokens_object(&reader->top);
}

static inline const struct token *reader_head(const struct recording_reader *reader)
{
	return tokens_object(&reader->head);
}

void reader_fail(struct recording_reader *reader, const char *key, const char *wanted);

/* A member that is missing or null gives UNMEASURED, "" or NULL. */
uint64_t reader_number(struct recording_reader *reader, const struct token *object, const char *key,
		       uint64_t max);
const char *reader_text(struct recording_reader *reader, const struct token *object,
			const char *key);
const struct token *reader_member(struct recording_reader *reader, const struct token *object,
				  const char *key, enum token_type type);
/* The same for a member that has been found. @key is only for the message. */
uint64_t reader_as_number(struct recording_reader *reader, const struct token *member,
			  const char *key, uint64_t max);
const char *reader_as_text(struct recording_reader *reader, const struct token *member,
			   const char *key);
/* Copies a member's text, cleaned. */
void reader_copy(struct recording_reader *reader, const struct token *object, const char *key,
		 char *buffer, size_t size);
/* Keeps @result if it is an error, and gives it as an id. */
static inline uint32_t reader_keep(struct recording_reader *reader, int result)
{
	if (result < 0 && !reader->err)
		reader->err = result;
	return result < 0 ? 0 : result;
}

/* recording_times.c */
void reader_take_timeline(struct recording_reader *reader);
void reader_take_trigger(struct recording_reader *reader);
/*
 * Adds @value to @series, in the slices that the member @key of @object lists. A @value of
 * UNMEASURED stands for their sum.
 */
void reader_add_sliced(struct recording_reader *reader, struct series *series,
		       const struct sample_draft *sample, uint64_t value,
		       const struct token *object, const char *key);

/* recording_facts.c */
void reader_take_fact(struct recording_reader *reader, const struct token *object);

/* recording_head.c */
void reader_take_head(struct recording_reader *reader);
void reader_take_interface(struct recording_reader *reader, const struct token *interface);
void reader_take_cpu(struct recording_reader *reader, const struct token *cpu);
void reader_take_vector(struct recording_reader *reader, const struct token *vector);
void reader_take_chain(struct recording_reader *reader, const struct token *chain);
void reader_take_vm(struct recording_reader *reader, const struct token *vm);

#endif
