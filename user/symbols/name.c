// SPDX-License-Identifier: BSD-2-Clause
#include "symbols/name.h"

#include <string.h>

#include "util/text.h"

#define SUFFIXES ".isra.* .constprop.* .part.* .cold .cold.* .llvm.* .lto_priv.* .localalias*"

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
