// SPDX-License-Identifier: BSD-2-Clause
#include "profile/prefix.h"

#include <arpa/inet.h>
#include <string.h>

#include "util/parse.h"
#include "util/text.h"

#define USUAL_IPV6_SUBNET 64

static const struct {
	int af;
	unsigned int bits;
} families[FAMILIES] = { { AF_INET, 32 }, { AF_INET6, 128 } };

struct regrouping {
	const struct prefix *prefix;
	struct profile *profile;
	enum label label;
	char wider[PREFIX_TEXT_SIZE];
};

static int give_length(struct prefix *prefix, enum ip_family family, const char *text)
{
	uint64_t length;

	if (parse_number(text, families[family].bits, &length))
		return -EINVAL;
	prefix->host_bits[family] = families[family].bits - length;
	prefix->is_given[family] = true;
	return 0;
}

int prefix_parse(const char *text, struct prefix *prefix)
{
	char copy[sizeof("32/128")], *second = copy;

	*prefix = (struct prefix){};
	if (strlen(text) >= sizeof(copy))
		return -EINVAL;
	text_copy(copy, sizeof(copy), text);
	strsep(&second, "/");
	if (give_length(prefix, FAMILY_IPV4, copy))
		return second ? -EINVAL : give_length(prefix, FAMILY_IPV6, copy);
	prefix->host_bits[FAMILY_IPV6] = families[FAMILY_IPV6].bits - USUAL_IPV6_SUBNET;
	return second ? give_length(prefix, FAMILY_IPV6, second) : 0;
}

void prefix_spell(const struct prefix *prefix, enum ip_family family, const void *address,
		  char text[PREFIX_TEXT_SIZE])
{
	unsigned int length = families[family].bits - prefix->host_bits[family];
	uint8_t bytes[sizeof(struct in6_addr)] = {};

	memcpy(bytes, address, (length + 7) / 8);
	if (length % 8)
		bytes[length / 8] &= 0xff00 >> length % 8;
	inet_ntop(families[family].af, bytes, text, PREFIX_TEXT_SIZE);
	if (prefix->host_bits[family])
		text_append(text, PREFIX_TEXT_SIZE, "/%u", length);
}

/* A value that is no address, such as "other", stays as it is. */
static int regroup(struct sample_draft *sample, void *arg)
{
	struct regrouping *to = arg;
	char buffer[LABEL_SIZE], text[PREFIX_TEXT_SIZE], *length = text;
	const char *value = sample_label(to->profile, draft_sample(sample), to->label, buffer);
	enum ip_family family = value && strchr(value, ':') ? FAMILY_IPV6 : FAMILY_IPV4;
	struct prefix held = {};
	struct in6_addr address;

	if (!value || strlen(value) >= sizeof(text))
		return 0;
	text_copy(text, sizeof(text), value);
	strsep(&length, "/");
	if (inet_pton(families[family].af, text, &address) != 1 ||
	    (length && give_length(&held, family, length)))
		return 0;
	if (held.host_bits[family] > to->prefix->host_bits[family]) {
		text_copy(to->wider, sizeof(to->wider), value);
		return to->prefix->is_given[family] ? -ERANGE : 0;
	}
	prefix_spell(to->prefix, family, &address, text);
	return sample_set_text(to->profile, sample, to->label, text);
}

int prefix_apply(const struct prefix *prefix, struct profile *profile, enum label label,
		 char wider[PREFIX_TEXT_SIZE])
{
	struct regrouping to = { prefix, profile, label, "" };
	int err = 0;

	for (size_t i = 0; !err && i < MEASURES; i++)
		err = series_edit(&profile->series[i], regroup, &to);
	text_copy(wider, PREFIX_TEXT_SIZE, to.wider);
	return err;
}
