/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns a linker's symbol into the name that a programmer knows. */
#ifndef NETTRACE_SYMBOLS_NAME_H
#define NETTRACE_SYMBOLS_NAME_H

/* Cuts off, in place, what the compiler and the linker added: ".isra.0", ".cold", "@@V1". */
void name_strip(char *name);

#endif
