#include "account/heaviest.h"

#include "profiles.h"

struct table {
	struct heaviest heaviest;
	struct profile *profile;
	uint64_t total;
};

static void add(struct table *table, const char *source, uint64_t value)
{
	struct sample_draft sample = sample_of(table->profile, "eth4|ip_rcv");

	sample.labels[LABEL_SRC] = heaviest_add(&table->heaviest, source, MEASURE_CPU, value);
	table->profile->series[MEASURE_CPU].present = true;
	assert_int_equal(series_add(&table->profile->series[MEASURE_CPU], &sample, value), 0);
	table->total += value;
}

static void add_random(struct table *table, uint64_t *seed, int count)
{
	char source[32];

	for (int i = 0; i < count; i++) {
		snprintf(source, sizeof(source), "s%u", random_below(seed, 1 << 24));
		add(table, source, 1);
	}
	assert_int_equal(heaviest_limit(&table->heaviest, table->profile, LABEL_SRC), 0);
	assert_in_range(table->heaviest.values.values.count, 0, MAX_LABEL_VALUES);
}

/* The folded stacks by source, to be freed. Their counts must add up to all that was added. */
static char *finish(struct table *table)
{
	struct view_options options = { .by = { LABEL_SRC }, .by_count = 1 };
	uint64_t sum = 0;
	char *text;

	assert_int_equal(heaviest_finish(&table->heaviest, table->profile, LABEL_SRC), 0);
	text = render(table->profile, "folded", &options);
	for (const char *at = text; (at = strchr(at, ' ')); at++)
		sum += strtoull(at, NULL, 10);
	assert_int_equal(sum, table->total);
	profile_free(table->profile);
	return text;
}

TEST(few_values_are_all_kept)
{
	struct table table = { .profile = profile_new() };
	uint64_t seed = 1;
	char *text;

	add_random(&table, &seed, MAX_LABEL_VALUES);
	text = finish(&table);
	assert_null(strstr(text, "other"));
	free(text);
}

TEST(heavy_values_keep_their_whole_count_however_late_they_start)
{
	struct table table = { .profile = profile_new() };
	uint64_t seed = 2;
	char *text;

	for (int round = 0; round < 40; round++) {
		add(&table, "early", 5);
		if (round >= 30)
			add(&table, "late", 5);
		add_random(&table, &seed, 2500);
	}
	text = finish(&table);
	assert_non_null(strstr(text, "[src:early];ip_rcv 200\n"));
	assert_non_null(strstr(text, "[src:late];ip_rcv 50\n"));
	assert_non_null(strstr(text, "[src:other]"));
	free(text);
}

RUN(CASE(few_values_are_all_kept),
    CASE(heavy_values_keep_their_whole_count_however_late_they_start))
