// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/name.h"

#include <setjmp.h>
#include <string.h>

#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "util/text.h"

#define SUFFIXES ".isra.* .constprop.* .part.* .cold .cold.* .llvm.* .lto_priv.* .localalias*"

struct demangled {
	char *text;
	size_t length;
	jmp_buf too_long;
};

void name_strip(char *name)
{
	if (!*name)
		return;
	for (char *at = name + 1; (at = strpbrk(at, ".@")); at++) {
		if (*at == '@' || text_in_list(at, SUFFIXES)) {
			*at = '\0';
			return;
		}
	}
}

/* A short symbol can expand exponentially, and a callback has no other way to stop it. */
static void collect(const char *piece, size_t length, void *arg)
{
	struct demangled *out = arg;

	if (length >= NAME_SIZE - out->length)
		longjmp(out->too_long, 1);
	*(char *)mempcpy(out->text + out->length, piece, length) = '\0';
	out->length += length;
}

/* Rust's older symbols are valid C++ too, so Rust is tried first. */
static bool demangle(const char *symbol, struct demangled *out)
{
	if (setjmp(out->too_long))
		return false;
	if (rust_demangle_callback(symbol, DMGL_NO_OPTS, collect, out))
		return out->length;
	out->length = 0;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, collect, out) && out->length;
}

void name_readable(const char *symbol, char name[NAME_SIZE])
{
	struct demangled out = { .text = name };
	char stripped[NAME_SIZE];

	text_copy(stripped, sizeof(stripped), symbol);
	name_strip(stripped);
	if (!text_in_list(stripped, "_Z* _R*") || !demangle(stripped, &out))
		text_copy(name, NAME_SIZE, stripped);
}
