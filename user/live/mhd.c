// SPDX-License-Identifier: BSD-2-Clause
#include "live/mhd.h"

#include <errno.h>

#include "util/library.h"
#include "util/log.h"

#define LIBRARY "libmicrohttpd.so.12"
#define LOAD(name) found &= !!(mhd.name = library_symbol(library, "MHD_" #name));

struct mhd mhd;

int mhd_load(void)
{
	void *library = library_open(LIBRARY);
	bool found = true;

	MHD_FUNCTIONS(LOAD)
	if (found)
		return 0;
	return log_error(-ENOENT, "serve needs " LIBRARY ", %s", library_absence());
}
