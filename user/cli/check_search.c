// SPDX-License-Identifier: BSD-2-Clause
#include "cli/check_search.h"

#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

#include "capture/rules.h"
#include "symbols/kernel.h"
#include "tracer/tracer.h"
#include "util/clock.h"

#define FREQUENCY 3989
#define ENOUGH_CHECKS 200
#define FEWEST_CHECKS 20
#define LONGEST_NS (2 * NS_PER_S)
/* Each sends to itself, so that a packet is of another flow than the ones before it. */
#define SOCKETS 7

#define FALLBACK "in GRO and in batches of packets, these labels are ?"

static int open_socket(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), err;
	socklen_t size = sizeof(address);

	if (fd >= 0 && !bind(fd, (struct sockaddr *)&address, size) &&
	    !getsockname(fd, (struct sockaddr *)&address, &size) &&
	    !connect(fd, (struct sockaddr *)&address, size))
		return fd;
	err = -errno;
	if (fd >= 0)
		close(fd);
	return err;
}

static uint32_t count_checks(struct nt_search_checks checks)
{
	return checks.right + checks.wrong + checks.empty;
}

static int send_packets(const struct tracer *tracer)
{
	uint64_t end = clock_now() + LONGEST_NS;
	int fds[SOCKETS], err = 0;
	size_t count = 0;
	char byte = 0;

	while (count < SOCKETS && (err = fds[count] = open_socket()) >= 0)
		count++;
	while (err >= 0 && count_checks(tracer_search_checks(tracer)) < ENOUGH_CHECKS &&
	       clock_now() < end) {
		for (size_t i = 0; err >= 0 && i < count; i++)
			err = send(fds[i], &byte, 1, 0) < 0 ? -errno : 0;
		for (size_t i = 0; i < count; i++)
			recv(fds[i], &byte, 1, 0);
	}
	while (count)
		close(fds[--count]);
	return err < 0 ? err : 0;
}

static bool judge(struct nt_search_checks checks, struct reason *why)
{
	uint32_t count = count_checks(checks);

	if (NT_SEARCH_IS_WRONG(checks))
		return probe_failed(why,
				    "it took the wrong packet in %u of %u samples, and cannot be "
				    "trusted on this kernel; once a capture sees that, " FALLBACK,
				    checks.wrong, count);
	if (count < FEWEST_CHECKS)
		return probe_failed(why, "too few samples fell in loopback's packets to try it");
	return checks.right > checks.empty ||
	       probe_failed(why, "it found no packet in %u of %u samples, so mostly, " FALLBACK,
			    checks.empty, count);
}

bool probe_packet_search(struct reason *why)
{
	uint64_t limit = sampler_max_frequency() / 2 | 1;
	struct tracer_options options = {
		.paths = 1 << PATH_ID_RX,
		.measures[MEASURE_CPU] = true,
		.label_needs = NEED_FLOWS,
		.sampler = { .event = event_by_name("cpu-clock"),
			     .frequency = limit < FREQUENCY ? limit : FREQUENCY },
	};
	struct tracer *tracer = NULL;
	int err = vec_add(&options.ifaces.names, "lo");
	bool works;

	if (err || tracer_start(&options, &tracer))
		works = probe_failed(why, "stderr has the cause");
	else if ((err = send_packets(tracer)))
		works = probe_failed(why, "cannot send to 127.0.0.1 to try it: %s", strerror(-err));
	else
		works = judge(tracer_search_checks(tracer), why);
	tracer_free(tracer);
	vec_free(&options.ifaces.names);
	return works;
}

bool probe_firewall(struct reason *why)
{
	struct ksyms *ksyms = NULL;
	bool lacks_nft, lacks_legacy;
	struct layout layout;
	int err = rules_layout(&layout);

	if (!err)
		err = ksyms_load("/proc/kallsyms", "/proc/modules", &ksyms);
	if (err)
		return probe_failed(why, "cannot read the kernel's types or symbols: %s",
				    strerror(-err));
	lacks_nft = ksyms_have(ksyms, "nft_do_chain") && !layout.knows[FIREWALL_NFT];
	lacks_legacy = (ksyms_have(ksyms, "ipt_do_table") || ksyms_have(ksyms, "ip6t_do_table")) &&
		       !layout.knows[FIREWALL_LEGACY];
	ksyms_free(ksyms);
	return (!lacks_nft && !lacks_legacy) ||
	       probe_failed(
		       why,
		       "this kernel's BTF does not show where %s%s%s keep their rules, so those "
		       "chains are ?; it takes Linux 5.17, with CONFIG_DEBUG_INFO_BTF_MODULES",
		       lacks_nft ? "nftables and iptables-nft" : "",
		       lacks_nft && lacks_legacy ? ", and " : "",
		       lacks_legacy ? "legacy iptables" : "");
}
