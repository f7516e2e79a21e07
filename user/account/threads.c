// SPDX-License-Identifier: BSD-2-Clause
#include "account/threads.h"

#include <string.h>

#include "util/log.h"
#include "util/text.h"

struct merger {
	struct profile *profile;
	struct roles *roles;
	enum label label;
	map(double) weights; /* by the label's value: its shares of each measure, added up */
	struct intern kept;
};

struct rank {
	double weight;
	uint32_t value;
};

/* These names give a thread's context or role, so they are never merged as "other". */
static bool names_a_role(const char *comm)
{
	return text_in_list(comm, "swapper* ksoftirqd/* vhost-*") ||
	       role_of_comm(comm) != ROLE_OTHER;
}

int threads_limit_comm(struct threads *threads, char *comm, size_t size)
{
	size_t length = strnlen(comm, size);

	if (!length || intern_find(&threads->comms, comm, length) >= 0)
		return 0;
	if (intern_count(&threads->comms) < MAX_THREADS)
		return intern_add(&threads->comms, comm, length) < 0 ? -ENOMEM : 0;
	if (!names_a_role(comm)) {
		text_copy(comm, size, "other");
		threads->merged[LABEL_COMM] = true;
	}
	return 0;
}

/* A VM's totals are found by its pid, and a vCPU's exits by its tid. */
static bool can_merge(const struct merger *merger, const struct sample *sample)
{
	if (sample->labels[merger->label] == NO_LABEL)
		return false;
	if (profile_frame_kind(merger->profile, sample->root) != FRAME_VM)
		return true;
	return merger->label == LABEL_TID && roles_of(merger->roles, sample) != ROLE_VCPU &&
	       !sample_label_in(merger->profile, sample, LABEL_ROLE, "vcpu");
}

static int weigh(struct merger *merger, const struct series *series)
{
	for (size_t i = 0; i < series_count(series); i++) {
		const struct sample *sample = series_sample(series, i);
		double *weight;

		if (!can_merge(merger, sample))
			continue;
		weight =
			map_put(&merger->weights, &sample->labels[merger->label], sizeof(uint32_t));
		if (!weight)
			return -ENOMEM;
		*weight += series->total ? (double)series_value(series, i) / series->total : 0;
	}
	return 0;
}

static int heaviest_first(const void *a, const void *b)
{
	const struct rank *left = a, *right = b;

	return COMPARE(right->weight, left->weight);
}

static int choose(struct merger *merger)
{
	vec(struct rank) ranks = {};
	int result = 0;

	vec_for_each(weight, &merger->weights.values) {
		struct rank rank = { *weight, map_key_u32(&merger->weights, weight) };

		if (!result)
			result = vec_add(&ranks, rank);
	}
	vec_sort(&ranks, heaviest_first);
	for (size_t i = 0; result >= 0 && i < ranks.count && i < MAX_THREADS; i++)
		result = intern_add(&merger->kept, &ranks.at[i].value, sizeof(uint32_t));
	vec_free(&ranks);
	return result < 0 ? result : 0;
}

static int strip(struct sample_draft *sample, void *arg)
{
	const struct merger *merger = arg;
	uint32_t *value = &sample->labels[merger->label];
	int err;

	if (!can_merge(merger, draft_sample(sample)) ||
	    intern_find(&merger->kept, value, sizeof(*value)) >= 0)
		return 0;
	/* Without the tid, the role could not be looked up later. */
	err = roles_label(merger->roles, merger->profile, sample);
	*value = NO_LABEL;
	return err;
}

static int merge_label(struct threads *threads, struct merger *merger)
{
	struct series *series = merger->profile->series;
	int err = 0;

	for (size_t i = 0; !err && i < MEASURES; i++)
		err = weigh(merger, &series[i]);
	if (!err && merger->weights.values.count > MAX_THREADS) {
		threads->merged[merger->label] = true;
		err = choose(merger);
		for (size_t i = 0; !err && i < MEASURES; i++)
			err = series_edit(&series[i], strip, merger);
		if (!err && merger->label == LABEL_TID)
			roles_retain(merger->roles, &merger->kept);
	}
	map_free(&merger->weights);
	intern_free(&merger->kept);
	return err;
}

static size_t count_rows(const struct profile *profile)
{
	size_t rows = 0;

	for (size_t i = 0; i < MEASURES; i++)
		rows += series_count(&profile->series[i]);
	return rows;
}

int threads_limit(struct threads *threads, struct roles *roles, struct profile *profile)
{
	size_t rows = count_rows(profile);
	int err;

	if (rows <= MAX_THREADS || rows < threads->next_merge)
		return 0;
	err = merge_label(
		threads,
		&(struct merger){ .profile = profile, .roles = roles, .label = LABEL_TID });
	if (!err)
		err = merge_label(
			threads,
			&(struct merger){ .profile = profile, .roles = roles, .label = LABEL_PID });
	rows = count_rows(profile);
	threads->next_merge = rows + rows / 2;
	return err;
}

int threads_finish(struct threads *threads, struct roles *roles, struct profile *profile)
{
	static const char *const fates[LABELS] = {
		[LABEL_TID] = "threads, so the lightest are merged and have no tid",
		[LABEL_PID] = "processes, so the lightest are merged and have no pid",
		[LABEL_COMM] = "names of threads, so the later ones have the comm 'other'",
	};
	int err;

	threads->next_merge = 0;
	err = threads_limit(threads, roles, profile);
	threads->next_merge = 0;
	intern_free(&threads->comms);
	for (size_t i = 0; i < LABELS; i++) {
		if (threads->merged[i] && !threads->told[i])
			log_info("there were over %d %s; totals are exact", MAX_THREADS, fates[i]);
		threads->told[i] = threads->merged[i];
	}
	return err;
}

void threads_free(struct threads *threads)
{
	intern_free(&threads->comms);
}
