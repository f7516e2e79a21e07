/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A JSON value as a run of tokens in one array, so that reading it allocates nothing. A string's
 * text follows its token. An array's elements follow it, up to a TOKEN_END, and so do an object's
 * keys and values, in turn. Functions that read a value take NULL for one that is missing.
 */
#ifndef NETTRACE_IMPORT_JSON_TOKEN_H
#define NETTRACE_IMPORT_JSON_TOKEN_H

#include <stdbool.h>

#include "util/vec.h"

enum token_type {
	TOKEN_NULL,
	TOKEN_BOOLEAN,
	TOKEN_INTEGER,
	TOKEN_REAL,
	TOKEN_STRING,
	TOKEN_ARRAY,
	TOKEN_OBJECT,
	TOKEN_END,
};

struct token {
	enum token_type type;
	uint32_t span; /* how far it is to the token after the value; 0 while that is unfinished */
	union {
		int64_t integer; /* also of a boolean */
		double real;
	};
};

struct tokens {
	vec(struct token) all;
};

static inline bool token_is(const struct token *token, enum token_type type)
{
	return token && token->type == type;
}

static inline const char *token_text(const struct token *string)
{
	return (const char *)(string + 1);
}

static inline const struct token *token_next(const struct token *token)
{
	return token + token->span;
}

/* Each element of @array. */
#define token_for_each(element, array)                                                             \
	for (const struct token *(element) = token_is(array, TOKEN_ARRAY) ? (array) + 1 : NULL;    \
	     (element) && (element)->type != TOKEN_END; (element) = token_next(element))

/* Each key of @object. Its value is token_next(key). */
#define token_for_each_key(key, object)                                                            \
	for (const struct token *(key) = token_is(object, TOKEN_OBJECT) ? (object) + 1 : NULL;     \
	     (key) && (key)->type != TOKEN_END; (key) = token_next(token_next(key)))

/* The last value that @object has for @key, or NULL. */
const struct token *token_get(const struct token *object, const char *key);
/* Whether that value is true. */
bool token_flag(const struct token *object, const char *key);
/* 0 unless it is a number. */
double token_number(const struct token *token);

/* These give 0 or -ENOMEM. */
int tokens_add_string(struct tokens *tokens, const void *text, size_t length);
/* Makes @object, which is empty or one object, have a copy of this member too. */
int tokens_add_member(struct tokens *object, const char *key, const struct token *value);

/* The object that tokens_add_member() has made, or NULL. */
static inline const struct token *tokens_object(const struct tokens *object)
{
	return object->all.count ? object->all.at : NULL;
}

#endif
