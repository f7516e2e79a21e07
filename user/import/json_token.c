// SPDX-License-Identifier: BSD-2-Clause
#include "import/json_token.h"

#include <string.h>

const struct token *token_get(const struct token *object, const char *key)
{
	const struct token *value = NULL;

	token_for_each_key(name, object) {
		if (*token_text(name) == *key && !strcmp(token_text(name), key))
			value = token_next(name);
	}
	return value;
}

bool token_flag(const struct token *object, const char *key)
{
	const struct token *value = token_get(object, key);

	return token_is(value, TOKEN_BOOLEAN) && value->integer;
}

double token_number(const struct token *token)
{
	if (token_is(token, TOKEN_INTEGER))
		return token->integer;
	return token_is(token, TOKEN_REAL) ? token->real : 0;
}

int tokens_add_string(struct tokens *tokens, const void *text, size_t length)
{
	size_t span = 2 + length / sizeof(struct token);
	struct token *string = vec_extend(&tokens->all, span);

	if (!string)
		return -ENOMEM;
	*string = (struct token){ .type = TOKEN_STRING, .span = span };
	memcpy(string + 1, text, length);
	return 0;
}

int tokens_add_member(struct tokens *object, const char *key, const struct token *value)
{
	size_t count = object->all.count;
	struct token *copy = NULL;

	if (count)
		object->all.count--;
	if ((count || vec_push(&object->all)) && !tokens_add_string(object, key, strlen(key)))
		copy = vec_extend(&object->all, value->span + 1);
	if (!copy) {
		object->all.count = 0;
		return -ENOMEM;
	}
	memcpy(copy, value, value->span * sizeof(*value));
	copy[value->span] = (struct token){ .type = TOKEN_END, .span = 1 };
	object->all.at[0] = (struct token){ .type = TOKEN_OBJECT, .span = object->all.count };
	return 0;
}
