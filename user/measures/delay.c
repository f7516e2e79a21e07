// SPDX-License-Identifier: BSD-2-Clause
/* The time that data waited inside this host: a histogram of all waits, and why the slow ones were.
 */
#include "account/container.h"
#include "measures/delay_queues.h"
#include "measures/delay_reader.h"
#include "measures/module.h"

static void label_wait(struct account *account, const struct nt_delays_fields *wait)
{
	static const char *const data[] = { [NT_DATA_BACKLOG] = DATA_BACKLOG,
					    [NT_DATA_UNREAD] = DATA_UNREAD,
					    [NT_DATA_PROBED] = DATA_PROBED };

	account_label(account, LABEL_PLACE, place_names[wait->place % NT_PLACES]);
	account->sample.labels[LABEL_DURATION] = wait->bucket;
	if (wait->data && wait->data < ARRAY_SIZE(data))
		account_label(account, LABEL_DATA, data[wait->data]);
	account_label_container(account, &(struct nt_ends){ .at = wait->netns });
}

/* The softirq serves every interface of its CPU. */
static int add_to_owner(struct account *account, struct count *count)
{
	if (count->key->delays.place == NT_PLACE_SOFTIRQ) {
		delay_describe_softirq(account, count);
		return account_add(account, count, ROOT_SHARED, FRAME_MARKER);
	}
	if (count->key->delays.place == NT_PLACE_QDISC)
		delay_describe_qdisc(account, count);
	return account_add_to_interface(account, count);
}

static int add_waits(struct account *account, struct count *count)
{
	const struct series *series = &account->profile->series[MEASURE_DELAYS];
	uint64_t timed = count->value / NT_ONE_TIMED_WAIT, before = series->total;
	int err;

	count->value %= NT_ONE_TIMED_WAIT;
	label_wait(account, &count->key->delays);
	err = add_to_owner(account, count);
	if (series->total != before)
		account->without_own_stack[MEASURE_DELAYS] += count->value - timed;
	return err;
}

static int add_time(struct account *account, struct count *count)
{
	enum nt_place place = count->key->delay.wait.place;

	label_wait(account, &count->key->delay.wait);
	if (place == NT_PLACE_SOCKET || place == NT_PLACE_ACCEPT)
		delay_describe_reader(account, count);
	return add_to_owner(account, count);
}

const struct measure_module delays_module = { .add = add_waits };
const struct measure_module delay_module = { .add = add_time };
