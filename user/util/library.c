// SPDX-License-Identifier: BSD-2-Clause
#include "util/library.h"

#include <dlfcn.h>
#include <stddef.h>

#ifdef NETTRACE_STATIC

void *library_open(const char *name)
{
	(void)name;
	return NULL;
}

const char *library_absence(void)
{
	return "which this static build leaves out: use the package, or `make install`";
}

#else

void *library_open(const char *name)
{
	return dlopen(name, RTLD_NOW);
}

const char *library_absence(void)
{
	return "which is not installed";
}

#endif

void *library_symbol(void *library, const char *name)
{
	return library ? dlsym(library, name) : NULL;
}
