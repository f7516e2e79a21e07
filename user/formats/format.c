// SPDX-License-Identifier: BSD-2-Clause
#include "formats/format.h"

#include <string.h>

#include "formats/gzip.h"
#include "report/diagnosis.h"
#include "report/report.h"
#include "util/text.h"

static const struct format formats[] = {
	{ "folded", ".folded", folded_write, .takes_diff = true, .untimed = true },
	{ "text", ".txt", report_write, .takes_diff = true, .uses_facts = true },
	{ "svg", ".svg", svg_write, .takes_diff = true },
	{ "html", ".html", html_write, .takes_diff = true, .uses_facts = true },
	{ "pprof", ".pb.gz", pprof_write, .gzipped = true, .untimed = true },
	{ "json", ".json", recording_write, .uses_facts = true },
	{ "json", ".json.gz", recording_write, .gzipped = true, .uses_facts = true },
	{ "diagnosis", ".diagnosis", diagnosis_write, .uses_facts = true },
};

const struct format *format_by_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcmp(name, formats[i].name))
			return &formats[i];
	}
	return NULL;
}

const struct format *format_by_suffix(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (text_ends(path, formats[i].suffix))
			return &formats[i];
	}
	return NULL;
}

const char *format_names(void)
{
	static char names[128];

	names[0] = '\0';
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (format_by_name(formats[i].name) == &formats[i])
			text_append(names, sizeof(names), "%s%s", i ? ", " : "", formats[i].name);
	}
	return names;
}

int format_write(const struct format *format, const struct result *result, FILE *out)
{
	FILE *stream = format->gzipped ? gzip_wrap(out) : out;
	int err = stream ? format->write(result, stream) : -ENOMEM;

	if (stream && stream != out)
		fclose(stream);
	return err;
}
