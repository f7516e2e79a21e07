# A boot sector that keeps its disk busy: a legacy virtio-blk in PCI slot 4, with a ring of 256.
# It writes a dot to QEMU's debug console when it starts, and ends QEMU through isa-debug-exit after
# ten minutes. The BIOS's driver would not do: its ring is next to its code, which makes the emulator
# spend nearly all of the I/O thread's time in one lock.
	.code16
	.set TICKS, 0x46c		# the BIOS's clock, at 18.2 a second
	.set LIFETIME, 10920
	.set BATCH, 32			# reads of 4 KiB, each a header and a buffer

	.set MEMORY, 0x20000		# these offsets are from here
	.set AVAILABLE, 0x1000
	.set USED, 0x2000
	.set HEADER, 0x3000		# all zeros: read sector 0
	.set BUFFER, 0x4000

	.set QUEUE_PAGE, 8		# the device's registers
	.set NOTIFY, 16
	.set STATUS, 18

	.macro write register, value
	lea \register(%bp), %dx
	out \value, %dx
	.endm

	xor %ax, %ax
	mov %ax, %fs
	mov $MEMORY >> 4, %bx
	mov %bx, %ds
	mov %bx, %es
	xor %di, %di
	mov $BUFFER, %cx
	cld
	rep stosb

	xor %bx, %bx
	mov $1, %ax
chain:	movl $MEMORY + HEADER, (%bx)
	movw $16, 8(%bx)
	movw $1, 12(%bx)		# there is a next
	mov %ax, 14(%bx)
	movl $MEMORY + BUFFER, 16(%bx)
	movw $4096 + 1, 24(%bx)		# with a byte for the status
	movw $2, 28(%bx)		# the device writes it
	add $32, %bx
	add $2, %ax
	cmp $2 * BATCH, %ax
	jb chain

	movw $1, AVAILABLE		# no interrupts
	xor %bx, %bx
offer:	mov %bx, %ax
	and $2 * BATCH - 1, %ax
	mov %ax, AVAILABLE + 4(%bx)
	add $2, %bx
	cmp $2 * 256, %bx
	jb offer

	mov $0x80002010, %eax		# the first BAR of slot 4
	mov $0xcf8, %dx
	out %eax, %dx
	mov $0xcfc, %dx
	in %dx, %ax
	and $~3, %ax
	mov %ax, %bp
	xor %al, %al			# reset
	write STATUS, %al
	mov $MEMORY >> 12, %eax
	write QUEUE_PAGE, %eax
	mov $7, %al			# the driver is ready
	write STATUS, %al

	mov $'.', %al
	out %al, $0xe9
	movl $0, %fs:TICKS
	sti
batch:	addw $BATCH, AVAILABLE + 2
	xor %ax, %ax
	write NOTIFY, %ax
	mov AVAILABLE + 2, %ax
wait:	.ifdef PACED
	hlt				# until the clock's next tick
	.endif
	cmpw $LIFETIME, %fs:TICKS
	jae end
	cmp USED + 2, %ax
	jne wait
	jmp batch
end:	mov $0x501, %dx
	out %al, %dx

	.org 510
	.word 0xaa55
