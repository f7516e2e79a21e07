// SPDX-License-Identifier: BSD-2-Clause
/*
 * A VMM whose one 64-bit vCPU makes a known number of each kind of exit. It runs the loads in the
 * order given, and prints each one's name and CPU time in microseconds. It is for the lab's Intel
 * machine: unlike tinyvm, it does not keep off CPU 0.
 */
#include <asm/processor-flags.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "number.h"

#define MAX_SECONDS 60
#define MAX_CPUID_LEAVES 256
#define PAGE 4096
#define HUGE_PAGE 0x200000

/* Physical addresses. A page of tables, code or stack lies at each of the first seven. */
#define PML4 0x1000
#define PDPT 0x2000
#define PD 0x3000
#define GDT 0x4000
#define IDT 0x5000
#define CODE 0x6000
#define STACK 0x7000
#define FRESH 0x100000
#define MEMORY_SIZE 0x2000000
#define DEVICE 0x10000000
#define DOORBELL 0x10001000

/* The first GiB is mapped at 0, and where Linux has its kernel and its programs' libraries. */
#define KERNEL_BASE 0xffffffff80000000
#define USER_BASE 0x7f8000000000
#define PRESENT_WRITABLE 0x3
#define IS_HUGE 0x80

#define EFER_LONG_MODE 0x500
#define CODE_SELECTOR 8
#define CODE_DESCRIPTOR 0x00209b0000000000
#define INTERRUPT_GATE 0x8e00ULL
#define TIMER_VECTOR 0x40
#define HAS_TSC_DEADLINE (1 << 24)
#define DONE_PORT 0xf4

/* A load repeats its instructions r8 times, with its operand in r9, and then writes to DONE_PORT.
 */
#define LOAD(name, first, repeated)                                                                \
	extern const char(name)[];                                                                 \
	__asm__(".pushsection guest, \"a\"\n" #name ": " first "\n1: " repeated "\n"               \
		"dec %r8; jnz 1b; out %al, $0xf4\n.popsection")
#define WRMSR(number, value) "mov $" #number ", %ecx; mov $" #value ", %eax; xor %edx, %edx; wrmsr;"

LOAD(write_port, "", "out %al, $0x80");
LOAD(read_port, "mov $0x3fd, %dx", "in %dx, %al");
LOAD(read_msr, "mov $0x1b, %ecx", "rdmsr");
LOAD(ask_cpu, "", "xor %eax, %eax; cpuid");
LOAD(read_memory, "", "mov (%r9), %eax");
LOAD(write_memory, "", "mov %eax, (%r9)");
LOAD(touch_pages, "", "mov %eax, (%r9); add $4096, %r9");
LOAD(spin, "", "");
/* Sleeps as an idle kernel does, on the TSC deadline timer. It leaves the APIC in x2APIC mode. */
LOAD(sleep_on_timer, WRMSR(0x1b, 0xfee00d00) WRMSR(0x80f, 0x1ff) WRMSR(0x832, 0x40040),
     "cli; rdtsc; add $50000, %eax; adc $0, %edx; mov $0x6e0, %ecx; wrmsr; sti; hlt");
__asm__(".pushsection guest, \"a\"\nend_interrupt: " WRMSR(0x80b, 0) "iretq\n.popsection");

/* NOLINTNEXTLINE(bugprone-reserved-identifier): the linker defines the section's bounds. */
extern const char end_interrupt[], __start_guest[], __stop_guest[];

static const struct load {
	const char *name;
	const char *code;
	uint64_t base;
	uint64_t operand;
} loads[] = {
	{ "out", write_port, KERNEL_BASE, 0 },
	{ "in", read_port, KERNEL_BASE, 0 },
	{ "rdmsr", read_msr, KERNEL_BASE, 0 },
	{ "cpuid", ask_cpu, USER_BASE, 0 },
	{ "mmio", read_memory, KERNEL_BASE, DEVICE },
	{ "kick", write_memory, KERNEL_BASE, DOORBELL },
	{ "touch", touch_pages, USER_BASE, FRESH },
	{ "sleep", sleep_on_timer, KERNEL_BASE, 0 },
	{ "kernel", spin, KERNEL_BASE, 0 },
	{ "user", spin, USER_BASE, 0 },
};

static int must(int result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define CONTROL(fd, request, argument) must(ioctl(fd, request, argument), #request)

static void *map(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static uint64_t address_of(const char *code, uint64_t base)
{
	return base + CODE + (code - __start_guest);
}

static void fill_memory(uint64_t *words)
{
	const uint64_t bases[] = { 0, USER_BASE, KERNEL_BASE };
	uint64_t handler = address_of(end_interrupt, KERNEL_BASE);
	uint64_t *gate = &words[IDT / 8 + 2 * TIMER_VECTOR];

	for (size_t i = 0; i < sizeof(bases) / sizeof(*bases); i++) {
		words[PML4 / 8 + (bases[i] >> 39) % 512] = PDPT | PRESENT_WRITABLE;
		words[PDPT / 8 + (bases[i] >> 30) % 512] = PD | PRESENT_WRITABLE;
	}
	for (uint64_t i = 0; i < 512; i++)
		words[PD / 8 + i] = i * HUGE_PAGE | IS_HUGE | PRESENT_WRITABLE;
	words[(GDT + CODE_SELECTOR) / 8] = CODE_DESCRIPTOR;
	gate[0] = (handler & 0xffff) | CODE_SELECTOR << 16 | INTERRUPT_GATE << 32 |
		  (handler >> 16) << 48;
	gate[1] = handler >> 32;
	memcpy(&words[CODE / 8], __start_guest, __stop_guest - __start_guest);
}

static int create_vm(int kvm)
{
	int vm = CONTROL(kvm, KVM_CREATE_VM, 0);
	uint64_t *memory = map(-1, MEMORY_SIZE);
	struct kvm_userspace_memory_region region = { .memory_size = MEMORY_SIZE,
						      .userspace_addr = (uintptr_t)memory };
	/* With no length, as virtio's are, a write takes KVM's fast MMIO bus. */
	struct kvm_ioeventfd doorbell = { .addr = DOORBELL, .fd = must(eventfd(0, 0), "eventfd") };

	/* So that each page is a fault of its own. */
	must(madvise(memory, MEMORY_SIZE, MADV_NOHUGEPAGE), "madvise");
	fill_memory(memory);
	CONTROL(vm, KVM_SET_USER_MEMORY_REGION, &region);
	CONTROL(vm, KVM_CREATE_IRQCHIP, 0);
	CONTROL(vm, KVM_IOEVENTFD, &doorbell);
	return vm;
}

/* KVM leaves it to the VMM to offer the TSC deadline timer. */
static void offer_features(int kvm, int vcpu)
{
	struct kvm_cpuid2 *cpuid =
		map(-1, sizeof(*cpuid) + MAX_CPUID_LEAVES * sizeof(*cpuid->entries));

	cpuid->nent = MAX_CPUID_LEAVES;
	CONTROL(kvm, KVM_GET_SUPPORTED_CPUID, cpuid);
	for (uint32_t i = 0; i < cpuid->nent; i++) {
		if (cpuid->entries[i].function == 1)
			cpuid->entries[i].ecx |= HAS_TSC_DEADLINE;
	}
	CONTROL(vcpu, KVM_SET_CPUID2, cpuid);
}

static void enter_long_mode(int vcpu)
{
	struct kvm_sregs sregs;

	CONTROL(vcpu, KVM_GET_SREGS, &sregs);
	sregs.cs = (struct kvm_segment){
		.selector = CODE_SELECTOR, .type = 11, .present = 1, .s = 1, .l = 1
	};
	sregs.gdt = (struct kvm_dtable){ .base = GDT, .limit = PAGE - 1 };
	sregs.idt = (struct kvm_dtable){ .base = IDT, .limit = PAGE - 1 };
	sregs.cr0 = X86_CR0_PE | X86_CR0_NE | X86_CR0_PG;
	sregs.cr3 = PML4;
	sregs.cr4 = X86_CR4_PAE;
	sregs.efer = EFER_LONG_MODE;
	CONTROL(vcpu, KVM_SET_SREGS, &sregs);
}

static long cpu_us(void)
{
	struct timespec now;

	must(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now), "clock_gettime");
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Bochs makes no exit for the host's interrupts unless the guest has enabled its own. */
static void run_load(int vcpu, const struct kvm_run *run, const struct load *load, long count)
{
	struct kvm_regs regs = { .rip = address_of(load->code, load->base),
				 .rsp = STACK + PAGE,
				 .rflags = X86_EFLAGS_FIXED | X86_EFLAGS_IF,
				 .r8 = count,
				 .r9 = load->operand };
	long start = cpu_us();

	CONTROL(vcpu, KVM_SET_REGS, &regs);
	do {
		CONTROL(vcpu, KVM_RUN, 0);
		if (run->exit_reason != KVM_EXIT_IO && run->exit_reason != KVM_EXIT_MMIO)
			errx(1, "unexpected exit %u in %s", run->exit_reason, load->name);
	} while (run->exit_reason != KVM_EXIT_IO || run->io.port != DONE_PORT);
	printf("%s %ld\n", load->name, cpu_us() - start);
}

static const struct load *load_by_name(const char *name)
{
	for (size_t i = 0; i < sizeof(loads) / sizeof(*loads); i++) {
		if (!strcmp(name, loads[i].name))
			return &loads[i];
	}
	errx(2, "no load is named %s", name);
}

int main(int argc, char **argv)
{
	const struct kvm_run *run;
	int kvm, vcpu;

	if (argc < 3 || argc % 2 == 0)
		errx(2, "usage: exitvm LOAD COUNT [LOAD COUNT]...");
	alarm(MAX_SECONDS);
	kvm = must(open("/dev/kvm", O_RDWR), "/dev/kvm");
	vcpu = CONTROL(create_vm(kvm), KVM_CREATE_VCPU, 0);
	run = map(vcpu, PAGE);
	offer_features(kvm, vcpu);
	enter_long_mode(vcpu);
	for (int i = 1; i < argc; i += 2)
		run_load(vcpu, run, load_by_name(argv[i]), number(argv[i + 1], 1, 1e12));
	return 0;
}
