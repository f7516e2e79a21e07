// SPDX-License-Identifier: BSD-2-Clause
/* The rules of rules_vms.c fire at their thresholds, and not just under them. */
#include "findings.h"

TEST(an_exit_storm_is_of_ports_or_of_memory_that_the_vmm_emulates)
{
	expect(vcpu_with("web1|[exit:io]|pio_write", 1000, 1000), "emulation-exits",
	       "web1 made 1000 exits");
	expect_none(vcpu_with("web1|[exit:io]|pio_write", 999, 1000));
	expect_none(vcpu_with("web1|[exit:io]|pio_write", 1000, 999));
	expect(vcpu_with("web1|[exit:EPT_MISCONFIG]|e1000_write", 1000, 1000), "emulation-exits",
	       "exit storm");
	expect_none(
		vcpu_with("web1|[exit:EPT_MISCONFIG]|kvm_vcpu_ioctl|ioeventfd_write", 4000, 9000));
}

static struct profile *with_detail(struct profile *profile, const char *detail, uint64_t exits)
{
	struct sample_draft sample = sample_copy(series_sample(&profile->exits, 0));

	assert_int_equal(sample_set_text(profile, &sample, LABEL_DETAIL, detail), 0);
	assert_int_equal(series_add(&profile->details, &sample, exits), 0);
	return profile;
}

TEST(a_storm_names_its_port_or_msr)
{
	expect(with_detail(vcpu_with("web1|[exit:io]|f", 1000, 1000), "port 0x3f9", 200),
	       "emulation-exits", " 20% are for port 0x3f9, a serial port.");
	expect(with_detail(vcpu_with("web1|[exit:io]|f", 1000, 1000), "port 0x3f9", 199),
	       "emulation-exits", "--by detail tells");
	expect(with_detail(vcpu_with("web1|[exit:MSR_WRITE]|f", 1000, 50000), "msr 0x6e0", 50000),
	       "msr-exits", "msr 0x6e0, the TSC deadline.");
	expect(vcpu_with("web1|[exit:msr]|f", 750, 1000), "msr-exits", "MSRs cause");
	expect_none(vcpu_with("web1|[exit:msr]|f", 749, 1000));
}

static struct profile *storm(const char *stack, const char *detail)
{
	return with_detail(vcpu_with(stack, 1000, 1000), detail, 1000);
}

TEST(hyper_vs_msrs_and_the_virtual_apics_exits_are_named)
{
	expect(storm("web1|[exit:MSR_WRITE]|f", "msr 0x400000b1"), "msr-exits", "Hyper-V's timer");
	expect_advice(storm("web1|[exit:MSR_READ]|f", "msr 0x40000020"), "msr-exits", "TSC page",
		      NULL);
	expect_advice(storm("web1|[exit:msr]|f", "msr 0x40000070"), "msr-exits",
		      "Without them that flag slows", NULL);
	expect(vcpu_with("web1|[exit:APIC_WRITE]|f", 750, 1000), "apic-exits",
	       "100% are APIC_WRITE (an IPI or a timer).");
	expect_none(vcpu_with("web1|[exit:APIC_WRITE]|f", 749, 1000));
	expect_advice(vcpu_with("web1|[exit:EOI_INDUCED]|f", 750, 1000), "apic-exits", "MSI-X",
		      "enable_apicv");
	expect_advice(vcpu_with("web1|[exit:avic_incomplete_ipi]|f", 750, 1000), "apic-exits",
		      "wake other vCPUs", "avic=1");
}

TEST(a_storms_advice_fits_the_cpu_and_lets_the_vm_start)
{
	const char *flags = "hv-time, hv-vpindex, hv-synic and hv-stimer";

	expect_advice(storm("web1|[exit:io]|f", "port 0x71"), "emulation-exits", flags, NULL);
	expect_advice(storm("web1|[exit:io]|f", "port 0x608"), "emulation-exits", flags, NULL);
	expect_advice(storm("web1|[exit:MSR_WRITE]|f", "msr 0x80b"), "msr-exits", "enable_apicv",
		      "avic");
	expect_advice(storm("web1|[exit:msr]|f", "msr 0x80b"), "msr-exits", "on Zen 4 or later",
		      "apicv");
	expect_advice(storm("web1|[exit:msr]|f", "msr 0x830"), "msr-exits", "burns the host's CPU",
		      "AVIC");
	expect_advice(vcpu_with("web1|[exit:HLT]|kvm_vcpu_halt", 1250, 9), "halt-polling",
		      "every VM", NULL);
}

static struct profile *with_requests(struct profile *profile, enum measure measure,
				     const char *stack, const char *type, uint32_t queue,
				     uint64_t requests)
{
	struct sample_draft sample = vm_sample(profile, stack, "iothread", 2);

	sample.labels[LABEL_DEVICE] = profile_string(profile, "d0");
	sample.labels[LABEL_TYPE] = profile_string(profile, type);
	sample.labels[LABEL_QUEUE] = queue;
	add(profile, measure, &sample, requests);
	return profile;
}

/* Queue 0 has 10,000 requests a second. */
static struct profile *queues_with(uint32_t vcpus, const char *type, uint32_t other,
				   uint64_t requests)
{
	struct profile *profile = new_profile();

	for (uint32_t i = 0; i < vcpus; i++)
		assert_int_equal(
			profile_add_vcpu(profile, &(struct profile_vcpu){ PID, 10 + i, i }), 0);
	with_requests(profile, MEASURE_REQUESTS, "web1|[requests:vmm]", type, 0, 100000);
	return with_requests(profile, MEASURE_REQUESTS, "web1|[requests:vmm]", type, other,
			     requests);
}

TEST(one_queue_takes_all_the_work_only_if_the_guest_could_use_more)
{
	expect(queues_with(2, "blk", 1, 11000), "one-virtqueue", "queue 0 has 90%");
	expect_none(queues_with(2, "blk", 1, 12000));
	expect_none(queues_with(1, "blk", 1, 1));
	expect(queues_with(2, "net", 1, 90000), "one-virtqueue", "queue 0 has 100%");
	expect_none(queues_with(2, "net", 2, 90000));
}

TEST(halt_polling_is_not_the_sleep_after_it)
{
	expect(vcpu_with("web1|[exit:HLT]|kvm_vcpu_halt", 1250, 9), "halt-polling",
	       "Halt polling burns CPU: 25%");
	expect_none(vcpu_with("web1|[exit:HLT]|kvm_vcpu_halt", 1249, 9));
	expect_none(vcpu_with("web1|[exit:HLT]|kvm_vcpu_halt|kvm_vcpu_block|schedule", 4000, 9));
}

RUN(CASE(hyper_vs_msrs_and_the_virtual_apics_exits_are_named),
    CASE(an_exit_storm_is_of_ports_or_of_memory_that_the_vmm_emulates),
    CASE(a_storm_names_its_port_or_msr), CASE(a_storms_advice_fits_the_cpu_and_lets_the_vm_start),
    CASE(one_queue_takes_all_the_work_only_if_the_guest_could_use_more),
    CASE(halt_polling_is_not_the_sleep_after_it))
