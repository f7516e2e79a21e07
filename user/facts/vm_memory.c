// SPDX-License-Identifier: BSD-2-Clause
/* How much of a VM's memory is in swap, how often it comes back, and what pushes it out. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "facts/quotas.h"
#include "target/node.h"
#include "util/file.h"
#include "util/text.h"

#define KIB 1024
/* majflt's place among the fields of /proc/PID/stat that follow the name. */
#define MAJFLT_FIELD 10
/* A cgroup is the VM's own if the VM has this share of its anonymous and shared memory. */
#define OWN_SHARE 0.8

struct memcg {
	char *path; /* "" for the root */
	bool is_v1;
};

struct swapping {
	uint64_t resident, swapped; /* bytes */
	uint64_t faults;	    /* major ones, since the last reading */
	bool is_bounded;	    /* by the pages that its cgroup has swapped in */
};

/* As fact_counter(), but it adds no fact, and a counter that is new has not risen. */
static uint64_t rise_of(struct reading *reading, const char *item, const char *name, uint64_t total)
{
	struct reading quiet = *reading;
	uint64_t rise;

	quiet.profile = NULL;
	quiet.about.item = item;
	rise = fact_counter(&quiet, name, total + 1);
	reading->err = quiet.err;
	return rise > total ? 0 : rise;
}

/* The file starts with a newline, so that "\nKEY " finds any line. */
static bool read_memcg(const struct memcg *memcg, const char *file, char *text, size_t size)
{
	*text = '\n';
	return file_read(text + 1, size - 1, "%s/sys/fs/cgroup%s%s/%s", node_root(),
			 memcg->is_v1 ? "/memory" : "", memcg->path, file) > 0;
}

static uint64_t memcg_number(const struct memcg *memcg, const char *file, const char *key)
{
	char text[256];

	return read_memcg(memcg, file, text, sizeof(text)) ? text_number_after(text, key) : 0;
}

static int read_process(struct reading *reading, struct swapping *swapping)
{
	uint32_t pid = reading->subject->id.pid;
	char text[4096], *field;
	ssize_t length = file_read(text, sizeof(text), "/proc/%u/status", pid);

	if (length < 0)
		return (int)length;
	swapping->resident = KIB * (text_number_after(text, "\nRssAnon:") +
				    text_number_after(text, "\nRssShmem:"));
	swapping->swapped = KIB * text_number_after(text, "\nVmSwap:");
	length = file_read(text, sizeof(text), "/proc/%u/stat", pid);
	if (length < 0)
		return (int)length;
	field = strrchr(text, ')');
	for (int i = 0; field && i < MAJFLT_FIELD; i++)
		field = strchr(field + 1, ' ');
	if (field)
		swapping->faults = rise_of(reading, "", "majflt", strtoull(field, NULL, 10));
	return 0;
}

/*
 * The process's own figures miss shared memory, and the faults that KVM's asynchronous worker
 * finishes. A cgroup of its own has both. Gives whether the cgroup has the controller.
 */
static bool read_nearest_memcg(struct reading *reading, const struct memcg *memcg,
			       struct swapping *swapping)
{
	bool is_v1 = memcg->is_v1;
	uint64_t resident, swapped;
	char text[8192];

	if (!read_memcg(memcg, "memory.stat", text, sizeof(text)))
		return false;
	resident = text_number_after(text, is_v1 ? "\nrss " : "\nanon ") +
		   text_number_after(text, "\nshmem ");
	if (resident && swapping->resident >= OWN_SHARE * resident) {
		swapped = is_v1 ? text_number_after(text, "\nswap ")
				: memcg_number(memcg, "memory.swap.current", "\n");
		swapping->swapped = MAX(swapped, swapping->swapped);
		swapping->faults = rise_of(reading, memcg->path, "pgmajfault",
					   text_number_after(text, "\npgmajfault "));
	}
	/* A major fault may also be on a mapped file. A shared cgroup's swap-ins bound them too. */
	if (strstr(text, "\nworkingset_refault_anon ")) {
		uint64_t pages = rise_of(reading, memcg->path, "refaults",
					 text_number_after(text, "\nworkingset_refault_anon "));

		swapping->faults = MIN(pages, swapping->faults);
		swapping->is_bounded = true;
	}
	return true;
}

/* @hits is the kernel's count of the times that the limit in @file was reached. */
static void note_limit(struct reading *reading, const struct memcg *memcg, const char *file,
		       uint64_t hits)
{
	uint64_t limit;

	hits = rise_of(reading, memcg->path, file, hits);
	limit = hits ? memcg_number(memcg, file, "\n") : 0;
	if (!limit || !reading->profile ||
	    profile_fact(reading->profile, reading->about, "limit_cgroup").name)
		return;
	fact_setting(reading, "limit_cgroup", memcg->path);
	fact_setting(reading, "limit_file", file);
	fact_level(reading, "limit_bytes", limit, 0);
}

/* libvirt keeps QEMU's threads in cgroups below the one that has the controller memory. */
static void read_memcgs(struct reading *reading, struct swapping *swapping)
{
	char text[PATH_MAX], events[256];
	struct memcg memcg = {};
	bool has_controller = false;

	if (file_read(text, sizeof(text), "/proc/%u/cgroup", reading->subject->id.pid) > 0)
		memcg.path = cgroup_with(text, "memory", &memcg.is_v1);
	if (!memcg.path || text_starts(memcg.path, "/.."))
		return;
	for (char *slash; (slash = strrchr(memcg.path, '/')) && slash[1]; *slash = '\0') {
		has_controller = has_controller || read_nearest_memcg(reading, &memcg, swapping);
		if (memcg.is_v1) {
			note_limit(reading, &memcg, "memory.limit_in_bytes",
				   memcg_number(&memcg, "memory.failcnt", "\n"));
		} else if (read_memcg(&memcg, "memory.events.local", events, sizeof(events))) {
			note_limit(reading, &memcg, "memory.high",
				   text_number_after(events, "\nhigh "));
			note_limit(reading, &memcg, "memory.max",
				   text_number_after(events, "\nmax "));
		}
	}
}

/* pswpin lacks zswap's pages, and a refault is missed if its shadow entry has been reclaimed. */
static uint64_t host_swap_ins(struct reading *reading, const char *vmstat)
{
	uint64_t read = rise_of(reading, "", "pswpin",
				text_number_after(vmstat, "\npswpin ") +
					text_number_after(vmstat, "\nzswpin "));
	uint64_t refaults = rise_of(reading, "", "refaults",
				    text_number_after(vmstat, "\nworkingset_refault_anon "));

	return MAX(read, refaults);
}

/* These pgsteal counters leave out what is reclaimed for a cgroup's limit. */
static void note_shortage(struct reading *reading, const char *text)
{
	uint64_t reclaimed, written;

	reclaimed = rise_of(reading, "", "pgsteal",
			    text_number_after(text, "\npgsteal_kswapd ") +
				    text_number_after(text, "\npgsteal_direct "));
	written = rise_of(reading, "", "pswpout",
			  text_number_after(text, "\npswpout ") +
				  text_number_after(text, "\nzswpout "));
	if (reclaimed)
		fact_rise(reading, "host_swap_outs", written);
}

static int read_memory(struct reading *reading)
{
	struct swapping swapping = {};
	int err = read_process(reading, &swapping);
	char vmstat[16384];

	if (err)
		return err == -ENOENT || err == -ESRCH ? -ENODEV : err;
	reading->about.item = "memory";
	read_memcgs(reading, &swapping);
	fact_level(reading, "resident_bytes", swapping.resident, 0);
	if (!swapping.swapped)
		return 0;
	fact_level(reading, "swap_bytes", swapping.swapped, 0);
	if (file_read(vmstat, sizeof(vmstat), "/proc/vmstat") > 0) {
		uint64_t swap_ins = host_swap_ins(reading, vmstat);

		if (!swapping.is_bounded && swapping.faults > swap_ins)
			swapping.faults = swap_ins;
		note_shortage(reading, vmstat);
	}
	fact_rise(reading, "swap_faults", swapping.faults);
	return 0;
}

const struct fact_source vm_memory_source = { "memory", OF_VM, read_memory };
