/* SPDX-License-Identifier: BSD-2-Clause */
/* Finds the files that hold the names that were stripped from another. */
#ifndef NETTRACE_SYMBOLS_DEBUGFILE_H
#define NETTRACE_SYMBOLS_DEBUGFILE_H

#include "symbols/elf.h"

/*
 * Looks by build ID and by debuglink under @root, which is the process's, and then under
 * nettrace's own. Asks debuginfod last, and only if DEBUGINFOD_URLS is set. @path is where the
 * process sees @file. A file that does not match is never used.
 */
bool debugfile_find(const struct elf_file *file, const char *root, const char *path,
		    struct elf_file *debug);

/* The file at @path, or else the one with that build ID, if it has that build ID. */
bool debugfile_by_id(const void *id, size_t size, const char *path, struct elf_file *debug);

/* Unpacks the symbols that Fedora and its kin embed as .gnu_debugdata. */
bool debugfile_unpack_mini(const struct elf_file *file, struct elf_file *mini);

#endif
