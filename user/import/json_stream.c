// SPDX-License-Identifier: BSD-2-Clause
#include "import/json_stream.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <yajl/yajl_parse.h>

#include "util/text.h"

#define SAFE_DIGITS 18	     /* fit in an int64_t */
#define CONTEXT ((size_t)12) /* the bytes that a message quotes on each side of an error */
#define CORRUPT "the recording is corrupt: "
#define TOO_LARGE "a value is over 16 MiB, which is the limit"

/* Gives false, which makes YAJL stop if a callback passes it on. */
static int stop(struct json_stream *stream, int err, const char *cause)
{
	stream->err = err;
	text_copy(stream->cause, sizeof(stream->cause), cause);
	return false;
}

/* This runs for every number of every stack, so it calls nothing while there is room. */
static inline int add(struct json_stream *stream, struct token token)
{
	typeof(stream->tokens.all) *all = &stream->tokens.all;

	if (all->count == all->capacity)
		return !vec_add(all, token) || stop(stream, -ENOMEM, "");
	all->at[all->count++] = token;
	return true;
}

static int on_null(void *stream)
{
	return add(stream, (struct token){ .type = TOKEN_NULL, .span = 1 });
}

static int on_boolean(void *stream, int value)
{
	return add(stream, (struct token){ TOKEN_BOOLEAN, 1, .integer = value });
}

static int add_any_number(struct json_stream *stream, const char *text, size_t length)
{
	struct token token = { .span = 1 };
	char *copy = strndup(text, length);
	bool is_huge;

	if (!copy)
		return stop(stream, -ENOMEM, "");
	token.type = strpbrk(copy, ".eE") ? TOKEN_REAL : TOKEN_INTEGER;
	errno = 0;
	if (token.type == TOKEN_REAL)
		token.real = strtod(copy, NULL);
	else
		token.integer = strtoll(copy, NULL, 10);
	is_huge = token.type == TOKEN_REAL ? isinf(token.real) : errno == ERANGE;
	free(copy);
	return is_huge ? stop(stream, -EINVAL, CORRUPT "a number is too big") : add(stream, token);
}

/* YAJL's own conversion is slower, and misses some overflows. */
static int on_number(void *stream, const char *text, size_t length)
{
	int64_t value = 0;

	for (size_t i = 0; i < length; i++) {
		if (text[i] < '0' || text[i] > '9' || i == SAFE_DIGITS)
			return add_any_number(stream, text, length);
		value = value * 10 + (text[i] - '0');
	}
	return add(stream, (struct token){ TOKEN_INTEGER, 1, .integer = value });
}

static int on_string(void *arg, const unsigned char *text, size_t length)
{
	struct json_stream *stream = arg;

	if (length >= MAX_JSON_VALUE)
		return stop(stream, -EINVAL, TOO_LARGE);
	if (memchr(text, '\0', length))
		return stop(stream, -EINVAL, CORRUPT "a string has \\u0000");
	return !tokens_add_string(&stream->tokens, text, length) || stop(stream, -ENOMEM, "");
}

static int start(struct json_stream *stream, enum token_type type)
{
	if (vec_add(&stream->open, stream->dropped + stream->tokens.all.count))
		return stop(stream, -ENOMEM, "");
	return add(stream, (struct token){ .type = type });
}

static int on_object(void *stream)
{
	return start(stream, TOKEN_OBJECT);
}

static int on_array(void *stream)
{
	return start(stream, TOKEN_ARRAY);
}

static int on_end(void *arg)
{
	struct json_stream *stream = arg;
	size_t first = stream->open.at[--stream->open.count];

	if (!add(stream, (struct token){ .type = TOKEN_END, .span = 1 }))
		return false;
	if (first >= stream->dropped)
		stream->tokens.all.at[first - stream->dropped].span =
			stream->dropped + stream->tokens.all.count - first;
	return true;
}

int json_stream_open(struct json_stream *stream, struct input *input)
{
	static const yajl_callbacks callbacks = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_string,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};

	*stream = (struct json_stream){ .input = input };
	stream->parser = yajl_alloc(&callbacks, NULL, stream);
	input->line = 1;
	return stream->parser ? 0 : -ENOMEM;
}

void json_stream_close(struct json_stream *stream)
{
	if (stream->parser)
		yajl_free(stream->parser);
	vec_free(&stream->tokens.all);
	vec_free(&stream->open);
}

/* An error is only noted, since the tokens before it may have one that says more. */
static void parse(struct json_stream *stream, const char *bytes, size_t size)
{
	unsigned char *message;
	size_t from;

	if (yajl_parse(stream->parser, (const unsigned char *)bytes, size) != yajl_status_error)
		return;
	message = yajl_get_error(stream->parser, false, NULL, 0);
	stream->err = message ? -EINVAL : -ENOMEM;
	if (!message)
		return;
	from = MIN(yajl_get_bytes_consumed(stream->parser), size);
	from -= MIN(from, CONTEXT);
	snprintf(stream->cause, sizeof(stream->cause), CORRUPT "%.*s, near '%.*s'",
		 (int)strcspn((char *)message, ".\n"), message,
		 (int)MIN(strcspn(bytes + from, "\r\n"), 2 * CONTEXT), bytes + from);
	text_clean(stream->cause);
	yajl_free_error(stream->parser, message);
}

static int noted_error(const struct json_stream *stream)
{
	return *stream->cause ? input_error(stream->input, "%s", stream->cause) : stream->err;
}

static void drop_read_tokens(struct json_stream *stream)
{
	typeof(stream->tokens.all) *all = &stream->tokens.all;

	if (!stream->next)
		return;
	all->count -= stream->next;
	memmove(all->at, all->at + stream->next, all->count * sizeof(*all->at));
	stream->dropped += stream->next;
	stream->next = 0;
}

/*
 * Parses no more than a line, so that the input's line is that of the tokens. Gives the number of
 * bytes, 0 at the end of the file, or a negative errno.
 */
static ssize_t feed(struct json_stream *stream)
{
	struct input *input = stream->input;
	const char *newline;
	size_t size;

	if (stream->err)
		return noted_error(stream);
	input->line += stream->ended_line;
	stream->ended_line = false;
	while (input->at == input->end) {
		ssize_t got = input_fill(input);

		if (got <= 0)
			return got;
	}
	newline = memchr(input->at, '\n', input->end - input->at);
	size = (newline ? newline + 1 : input->end) - input->at;
	drop_read_tokens(stream);
	parse(stream, input->at, size);
	input->at += size;
	stream->ended_line = newline;
	return size;
}

/* Parses up to the next token, or with @whole to the end of the value that it starts. */
static int peek(struct json_stream *stream, bool whole, const struct token **token)
{
	const typeof(stream->tokens.all) *all = &stream->tokens.all;
	uint64_t first_line = stream->input->line + stream->ended_line;
	size_t size = 0;

	while (stream->next == all->count || (whole && !all->at[stream->next].span)) {
		ssize_t fed;

		if (size > MAX_JSON_VALUE) {
			stream->input->line = first_line;
			stop(stream, -EINVAL, TOO_LARGE);
		}
		fed = feed(stream);
		if (!fed)
			stop(stream, -EINVAL, "the recording is cut off");
		if (fed < 0)
			return fed;
		size += fed;
	}
	*token = &all->at[stream->next];
	return 0;
}

int json_stream_value(struct json_stream *stream, const struct token **value)
{
	int err = peek(stream, true, value);

	if (!err)
		stream->next += (*value)->span;
	return err;
}

static int visit_member(struct json_stream *stream, const struct token *key, json_visitor visit,
			void *arg)
{
	char *name = strdup(token_text(key));
	int err;

	stream->next += key->span;
	err = name ? visit(name, arg) : -ENOMEM;
	free(name);
	return err;
}

static int walk(struct json_stream *stream, enum token_type type, json_visitor visit, void *arg)
{
	const struct token *token;
	int err = peek(stream, false, &token);

	if (err)
		return err;
	if (token->type != type)
		return input_error(stream->input, CORRUPT "expected %s",
				   type == TOKEN_OBJECT ? "an object" : "an array");
	stream->next++;
	while (!(err = peek(stream, false, &token)) && token->type != TOKEN_END) {
		err = type == TOKEN_OBJECT ? visit_member(stream, token, visit, arg)
					   : visit(NULL, arg);
		if (err)
			return err;
	}
	stream->next += !err;
	return err;
}

int json_stream_object(struct json_stream *stream, json_visitor visit, void *arg)
{
	return walk(stream, TOKEN_OBJECT, visit, arg);
}

int json_stream_array(struct json_stream *stream, json_visitor visit, void *arg)
{
	return walk(stream, TOKEN_ARRAY, visit, arg);
}

int json_stream_end(struct json_stream *stream)
{
	struct input *input = stream->input;
	ssize_t fed;

	while ((fed = feed(stream)) > 0) {
		/* YAJL would keep a stray word or string for as long as it goes on. */
		if (!stream->err && strspn(input->at - fed, " \t\r\n") < (size_t)fed)
			stop(stream, -EINVAL, CORRUPT "expected the end of the file");
	}
	if (fed)
		return fed;
	/* This ends a word or a string that was left open on the recording's last line. */
	parse(stream, "\n", 1);
	return noted_error(stream);
}
