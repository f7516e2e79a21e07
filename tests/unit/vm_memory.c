// SPDX-License-Identifier: BSD-2-Clause
/* The facts of a VM's memory, with this process as the VM and a made tree as the host's cgroups. */
#include <sys/stat.h>

#include "facts/quotas.h"
#include "unit.h"
#include "util/file.h"

#define SWAPPED "1099511627776"
#define OWN "rss 1\nanon 1\nswap " SWAPPED "\n"

static void make_file(const char *directory, const char *name, const char *text)
{
	char path[2 * PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fputs(text, file);
	fclose(file);
}

/* Removes the directories that this empties too, as far as @root. */
static void remove_file(const char *root, const char *directory, const char *name)
{
	char path[2 * PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	while (strlen(path) >= strlen(root) && !remove(path))
		*strrchr(path, '/') = '\0';
}

static const struct about about = { OF_VM, "vm", "memory" };

/* The fact @name, after a reading of each of the two texts of memory.stat. */
static uint64_t fact_after(const char *before, const char *after, const char *name)
{
	char root[] = "/tmp/nettrace-XXXXXX", text[1024], directory[PATH_MAX], *cgroup;
	struct fact_subject subject = { .id = { .scope = OF_VM, .pid = getpid() } };
	struct facts facts = {};
	struct reading reading = { &facts, about, .subject = &subject };
	bool is_v1 = false;
	uint64_t value;

	file_read(text, sizeof(text), "/proc/self/cgroup");
	cgroup = cgroup_with(text, "memory", &is_v1);
	/* The root cgroup is never a VM's own. */
	if (!cgroup || !cgroup[1] || cgroup[1] == '.') {
		skip();
		return 0;
	}
	assert_non_null(mkdtemp(root));
	snprintf(directory, sizeof(directory), "%s/sys/fs/cgroup%s%s", root, is_v1 ? "/memory" : "",
		 cgroup);
	make_file(directory, "memory.swap.current", SWAPPED "\n");
	setenv("NETTRACE_HOST_ROOT", root, 1);
	reading.profile = profile_new();
	make_file(directory, "memory.stat", before);
	assert_int_equal(vm_memory_source.read(&reading), 0);
	make_file(directory, "memory.stat", after);
	assert_int_equal(vm_memory_source.read(&reading), 0);
	remove_file(root, directory, "memory.stat");
	remove_file(root, directory, "memory.swap.current");
	value = profile_fact(reading.profile, about, name).value;
	profile_free(reading.profile);
	facts_free(&facts);
	return value;
}

TEST(in_a_container_the_cgroup_is_read_under_the_hosts_root)
{
	assert_int_equal(fact_after(OWN, OWN, "swap_bytes"), strtoull(SWAPPED, NULL, 10));
}

/* No host swaps in so many pages between two readings. */
TEST(faults_beyond_the_swap_ins_of_the_cgroup_or_else_of_the_host_are_on_files)
{
	assert_int_equal(fact_after(OWN "workingset_refault_anon 1\n",
				    OWN "pgmajfault 900\nworkingset_refault_anon 8\n",
				    "swap_faults"),
			 7);
	assert_true(fact_after(OWN, OWN "pgmajfault 1000000000\n", "swap_faults") < 1000000000);
}

RUN(CASE(in_a_container_the_cgroup_is_read_under_the_hosts_root),
    CASE(faults_beyond_the_swap_ins_of_the_cgroup_or_else_of_the_host_are_on_files))
