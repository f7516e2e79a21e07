/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Walks the outer objects and arrays of a JSON file, and gives what is in them one value at a time.
 * YAJL parses. A tree of the whole file would take many times its size.
 */
#ifndef NETTRACE_IMPORT_JSON_STREAM_H
#define NETTRACE_IMPORT_JSON_STREAM_H

#include "import/input.h"
#include "import/json_token.h"

#define MAX_JSON_VALUE (16 << 20)

struct json_stream {
	struct input *input;
	struct yajl_handle_t *parser;
	struct tokens tokens;
	size_t next;	  /* the first of those that has not been read */
	size_t dropped;	  /* how many came before them */
	vec(size_t) open; /* the unfinished objects and arrays, counting the dropped tokens too */
	bool ended_line;  /* the last byte parsed was a newline */
	int err;	  /* why no more tokens will come */
	char cause[256];  /* its wording, unless it has been logged or needs none */
};

/* Must read exactly one value from the stream. In an array, @key is NULL. */
typedef int (*json_visitor)(const char *key, void *arg);

/* @stream must not move. Close it even if this fails. */
int json_stream_open(struct json_stream *stream, struct input *input);
void json_stream_close(struct json_stream *stream);

int json_stream_object(struct json_stream *stream, json_visitor visit, void *arg);
int json_stream_array(struct json_stream *stream, json_visitor visit, void *arg);
/* The next value, whole. It lasts until the stream is next used. */
int json_stream_value(struct json_stream *stream, const struct token **value);
/* Fails unless only white space is left. */
int json_stream_end(struct json_stream *stream);

#endif
