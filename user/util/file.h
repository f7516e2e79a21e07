/* SPDX-License-Identifier: BSD-2-Clause */
/* Small files of /proc and /sys. */
#ifndef NETTRACE_UTIL_FILE_H
#define NETTRACE_UTIL_FILE_H

#include <dirent.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads what fits, drops a last newline and adds a NUL. Gives the length or a negative errno. */
ssize_t file_read(char *buffer, size_t size, const char *path_format, ...)
	__attribute__((format(printf, 3, 4)));

/* The number in the file at @path, or @otherwise. */
long file_number(const char *path, long otherwise);

/* The inode of what @path leads to, or 0. That is a namespace's identity. */
uint64_t file_inode(const char *path);

/* The next entry whose name is a number, such as a pid in /proc. Negative at the end. */
int file_next_number(DIR *directory);

#endif
