// SPDX-License-Identifier: BSD-2-Clause
/*
 * A guest for QEMU's -kernel, which makes the disk requests that its serial port asks for. It halts
 * while it waits, and ends QEMU through isa-debug-exit after five minutes.
 *
 * A line such as "10 4r 4w 5r1" asks for so many rounds of those requests, one at a time. Each has
 * the PCI slot of a legacy virtio-blk or virtio-scsi, an operation, and for SCSI a LUN of target 0.
 * The operations are read, write, flush, discard and u, which is unsupported.
 * The guest answers its start and each line with a dot.
 */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;

#define SERIAL 0x3f8
#define DEBUG_EXIT 0x501
#define LIFETIME_MS 300000
#define SLOTS 10
#define PAGE 4096
#define SPINS 2000

#define VIRTIO_SCSI_ID 0x1004
#define QUEUE_PAGE 8 /* the device's registers */
#define QUEUE_SIZE 12
#define QUEUE_SELECT 14
#define NOTIFY 16
#define STATUS 18
#define HAS_NEXT 1
#define DEVICE_WRITES 2

struct descriptor {
	u32 address, high, length;
	u16 flags, next;
};

static struct disk {
	_Alignas(PAGE) struct descriptor ring[3 * PAGE / sizeof(struct descriptor)];
	volatile u16 *available, *used;
	u16 port, queue, size;
} disks[SLOTS];

static u8 header[51], response[108], sector[512];
/* The first sector, as virtio-blk's segment and as UNMAP's parameter list. */
static u8 blk_range[16] = { [8] = 1 }, scsi_range[24] = { [1] = 22, [3] = 16, [19] = 1 };
static volatile u32 milliseconds;

/* The multiboot header, the entry, and the timer's handler. */
void run(void);
void tick(void);
void on_timer(void);
__asm__(".text; .align 4; .long 0x1badb002, 0, -0x1badb002\n"
	".globl start; start: mov $0x90000, %esp; call run\n"
	"on_timer: pusha; call tick; popa; iret");

static void out8(u16 port, u8 value)
{
	__asm__ volatile("outb %0, %1" : : "a"(value), "d"(port) : "memory");
}

static void out16(u16 port, u16 value)
{
	__asm__ volatile("outw %0, %1" : : "a"(value), "d"(port) : "memory");
}

static void out32(u16 port, u32 value)
{
	__asm__ volatile("outl %0, %1" : : "a"(value), "d"(port) : "memory");
}

static u8 in8(u16 port)
{
	u8 value;

	__asm__ volatile("inb %1, %0" : "=a"(value) : "d"(port));
	return value;
}

static u16 in16(u16 port)
{
	u16 value;

	__asm__ volatile("inw %1, %0" : "=a"(value) : "d"(port));
	return value;
}

void tick(void)
{
	milliseconds += 10;
	if (milliseconds > LIFETIME_MS)
		out8(DEBUG_EXIT, 0);
	out8(0x20, 0x20);
}

/* At 100 Hz. The BIOS has left the timer on vector 8, and the loader the code in segment 8. */
static void start_timer(void)
{
	static u32 gates[16][2];
	struct __attribute__((packed)) {
		u16 limit;
		void *base;
	} table = { sizeof(gates) - 1, gates };

	for (int i = 8; i < 16; i++) {
		gates[i][0] = 8 << 16 | ((u32)on_timer & 0xffff);
		gates[i][1] = ((u32)on_timer & 0xffff0000) | 0x8e00;
	}
	out8(0x21, 0xfe);
	out8(0x43, 0x34);
	out8(0x40, 11932 & 0xff);
	out8(0x40, 11932 >> 8);
	__asm__ volatile("lidt %0; sti" : : "m"(table) : "memory");
}

static u16 read_config(u32 slot, u32 offset)
{
	out32(0xcf8, 1U << 31 | slot << 11 | (offset & ~3));
	return in16(0xcfc + (offset & 2));
}

static struct disk *open_disk(u32 slot)
{
	struct disk *disk = &disks[slot];

	if (disk->port)
		return disk;
	disk->port = read_config(slot, 0x10) & ~3;
	disk->queue = read_config(slot, 2) == VIRTIO_SCSI_ID ? 2 : 0;
	out8(disk->port + STATUS, 0);
	out8(disk->port + STATUS, 3);
	out32(disk->port + 4, disk->queue ? 0 : 1 << 9); /* VIRTIO_BLK_F_FLUSH */
	out16(disk->port + QUEUE_SELECT, disk->queue);
	disk->size = in16(disk->port + QUEUE_SIZE);
	disk->available = (u16 *)(disk->ring + disk->size);
	disk->used = (u16 *)(((u32)(disk->available + 3 + disk->size) + PAGE - 1) & -PAGE);
	disk->available[0] = 1; /* no interrupts */
	out32(disk->port + QUEUE_PAGE, (u32)disk->ring / PAGE);
	out8(disk->port + STATUS, 7);
	return disk;
}

static void add_buffer(struct disk *disk, u16 *at, void *buffer, u32 length, u16 flags)
{
	disk->ring[*at] = (struct descriptor){ (u32)buffer, 0, length, flags | HAS_NEXT, *at + 1 };
	++*at;
}

static void offer(struct disk *disk, char op)
{
	u16 at = 0, is_scsi = disk->queue;

	add_buffer(disk, &at, header, is_scsi ? sizeof(header) : 16, 0);
	if (op == 'w')
		add_buffer(disk, &at, sector, sizeof(sector), 0);
	if (op == 'd')
		add_buffer(disk, &at, is_scsi ? scsi_range : blk_range,
			   is_scsi ? sizeof(scsi_range) : sizeof(blk_range), 0);
	if (is_scsi)
		add_buffer(disk, &at, response, sizeof(response), DEVICE_WRITES);
	if (op == 'r')
		add_buffer(disk, &at, sector, sizeof(sector), DEVICE_WRITES);
	if (!is_scsi)
		add_buffer(disk, &at, response, 1, DEVICE_WRITES);
	disk->ring[at - 1].flags &= ~HAS_NEXT;
	disk->available[2 + disk->available[1] % disk->size] = 0;
	__asm__ volatile("" : : : "memory");
	disk->available[1]++;
}

static void request(struct disk *disk, char op, u8 lun)
{
	for (u32 i = 0; i < sizeof(header); i++)
		header[i] = 0;
	if (disk->queue) {
		header[0] = 1;
		header[3] = lun;
		header[19] = op == 'r' ? 0x28 : op == 'w' ? 0x2a : op == 'f' ? 0x35 : 0x2c;
		header[27] = op == 'r' || op == 'w';
	} else {
		header[0] = op == 'r' ? 0 : op == 'w' ? 1 : op == 'f' ? 4 : 100;
	}
	if (op == 'd' && disk->queue) {
		header[19] = 0x42;
		header[27] = sizeof(scsi_range);
	} else if (op == 'd') {
		header[0] = 11;
	}
	offer(disk, op);
	out16(disk->port + NOTIFY, disk->queue);
	for (int spins = 0; disk->used[1] != disk->available[1]; spins++) {
		if (spins > SPINS)
			__asm__ volatile("hlt");
	}
}

static int has_input(void)
{
	return in8(SERIAL + 5) & 1;
}

static void obey(const char *line)
{
	u32 rounds = 0;

	for (; *line >= '0'; line++)
		rounds = 10 * rounds + (*line - '0');
	while (rounds--) {
		for (const char *at = line; *at == ' '; at += at[3] >= '0' ? 4 : 3)
			request(open_disk(at[1] - '0'), at[2], at[3] >= '0' ? at[3] - '0' : 0);
	}
}

void run(void)
{
	static char line[256];

	start_timer();
	out8(SERIAL + 2, 0xc1); /* with the FIFO, 14 bytes come at a time */
	for (;;) {
		u8 length = 0;

		out8(SERIAL, '.');
		do {
			while (!has_input())
				__asm__ volatile("hlt");
			line[length] = in8(SERIAL);
		} while (line[length++] != '\n');
		obey(line);
	}
}
