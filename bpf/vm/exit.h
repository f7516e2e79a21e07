/* SPDX-License-Identifier: BSD-2-Clause */
/* What depends on the CPU's make in a VM exit. It is plain C, so that a unit test can check it. */
#ifndef NETTRACE_VM_EXIT_H
#define NETTRACE_VM_EXIT_H

/* KVM_ISA_VMX and KVM_ISA_SVM, with the reasons of Intel's and AMD's manuals. */
#define VMX_HLT NT_EXIT(1, 12)
#define VMX_IO NT_EXIT(1, 30)
#define VMX_MSR_READ NT_EXIT(1, 31)
#define VMX_MSR_WRITE NT_EXIT(1, 32)
#define VMX_APIC_ACCESS NT_EXIT(1, 44)
#define VMX_EPT_MISCONFIG NT_EXIT(1, 49)
#define VMX_MSR_READ_IMM NT_EXIT(1, 84)
#define VMX_MSR_WRITE_IMM NT_EXIT(1, 85)
#define SVM_MSR NT_EXIT(2, 0x7c)
#define SVM_NPF NT_EXIT(2, 0x400)
#define SVM_HLT NT_EXIT(2, 0x78)
#define SVM_IO NT_EXIT(2, 0x7b)
#define SVM_IDLE_HLT NT_EXIT(2, 0xa6) /* takes the place of SVM_HLT from Zen 5 */

static inline bool exit_is_halt(__u32 exit)
{
	return exit == VMX_HLT || exit == SVM_HLT || exit == SVM_IDLE_HLT;
}

static inline bool exit_is_io(__u32 exit)
{
	return exit == VMX_IO || exit == SVM_IO;
}

/* KVM marks device memory with a reserved bit. @info is npf's error code, which has that as bit 3.
 */
static inline bool exit_gets_detail_late(__u32 exit, __u64 info)
{
	return exit == VMX_MSR_READ || exit == VMX_MSR_WRITE || exit == VMX_MSR_READ_IMM ||
	       exit == VMX_MSR_WRITE_IMM || exit == VMX_APIC_ACCESS || exit == VMX_EPT_MISCONFIG ||
	       exit == SVM_MSR || (exit == SVM_NPF && info & 1 << 3);
}

/*
 * A sample of guest code is itself an exit. This tells whether kvm_exit has fired for that one yet.
 * Most kernels handle a PMU's NMI ahead of the tracepoint, and the clock's interrupt after it.
 */
static inline bool exit_precedes_sample(const struct nt_vcpu *vcpu, bool is_pmu,
					bool nmi_follows_exit)
{
	return !vcpu->exits_late && (!is_pmu || nmi_follows_exit);
}

#endif
