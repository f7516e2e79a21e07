# diskload with one batch at each tick of the BIOS's clock. In between, the emulator sleeps.
	.set PACED, 1
	.include "tests/programs/diskload.s"
