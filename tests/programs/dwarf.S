/* SPDX-License-Identifier: BSD-2-Clause */
/* Valid DWARF that is dear to read: with -Dnames for its names, and else for its attributes. */
	.text
code:	.skip 16

	.section .debug_abbrev
	.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0	/* a unit, with low_pc and high_pc */
	.byte 2, 0x1d, 0, 0x03, 0x0e, 0, 0		/* inlined, with a name in .debug_str */
	.byte 3, 0x0b, 0				/* a block, with flags that take no room */
#ifndef names
	.fill 100000, 2, 0x193f
#endif
	.byte 0, 0, 0

	.section .debug_str
	.fill 4000, 1, 'x'
	.byte 0
	.fill 4000, 1, 'y'
	.byte 0

	.section .debug_info
	.long 2f - 1f
1:	.short 4
	.long 0
	.byte 8, 1
	.quad code
	.byte 16
#ifdef names
	offset = 0
	.rept 8000
	.byte 2
	.long offset
	offset = offset + 1
	.endr
#else
	.fill 400000, 1, 3
#endif
	.byte 0
2:
