/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns a linker's symbol into the name that a programmer knows. */
#ifndef NETTRACE_SYMBOLS_NAME_H
#define NETTRACE_SYMBOLS_NAME_H

/* Cuts off, in place, what the compiler and the linker added: ".isra.0", ".cold", "@@V1". */
void name_strip(char *name);

#define NAME_SIZE 4096

/* Strips @symbol, and demangles it if it is C++'s or Rust's, without parameters or hashes. */
void name_readable(const char *symbol, char name[NAME_SIZE]);

#endif
