// SPDX-License-Identifier: BSD-2-Clause
/* A flame graph as one self-contained SVG. Its script only adds zooming and searching. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/flame.h"
#include "formats/format.h"
#include "formats/svg_heading.h"
#include "formats/svg_timeline.h"
#include "report/wording.h"
#include "util/text.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW 17
#define CHARACTER 6.7
#define SUBTITLE 45
#define SUBTITLE_ROW 15
#define FOOTER 30
#define LEGEND_ROW 18
#define LEGEND_COLUMNS 8
/* A twentieth of a pixel, so that there is something to zoom in on. */
#define NARROWEST (0.05 / WIDTH)

#define NOISE_COLOUR "#e5e7e9"
#define DEARER_COLOUR "#f1706a"
#define CHEAPER_COLOUR "#6aa5f1"

__asm__(".pushsection .rodata\n"
	"svg_script: .incbin \"user/formats/flame.js\"\n"
	".incbin \"user/formats/svg.js\"\n"
	".byte 0\n"
	".popsection");
extern const char svg_script[] __attribute__((visibility("hidden")));

struct key {
	char text[40];
	const char *colour;
};

struct picture {
	const struct result *result;
	struct flame flame;
	struct selection selection; /* for all but the graph; empty in a diff */
	struct svg_heading heading;
	struct key legend[STAGES];
	size_t keys;
	int bottom; /* of the graph */
	FILE *out;
};

/* Names are already valid UTF-8 with no control characters, so this is all that XML needs. */
static void write_escaped(const char *text, FILE *out)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
}

static void write_text(FILE *out, const char *attributes, int x, int y, const char *text)
{
	char clean[1024];

	text_copy(clean, sizeof(clean), text);
	text_clean(clean);
	fprintf(out, "<text %s x=\"%d\" y=\"%d\">", attributes, x, y);
	write_escaped(clean, out);
	fputs("</text>\n", out);
}

/* The colour deepens up to a doubling or a halving. */
static void describe_change(const struct diff *diff, const struct box *box, char colour[16],
			    char *detail, size_t size)
{
	double before = box->value.before, after = box->value.after;
	int pale = 215 - 110 * fmin(1, fabs(after - before) / fmax(fmin(before, after), 1e-300));
	struct change change = { .cost = { before, after },
				 .wakeups = box->walk.stage == STAGE_WAKEUP ? (before + after) / 2
									    : 0 };
	bool is_real = diff_is_real(diff, &change);

	if (!is_real)
		text_copy(colour, 16, NOISE_COLOUR);
	else if (after > before)
		snprintf(colour, 16, "#f1%02x%02x", pale + 7, pale);
	else
		snprintf(colour, 16, "#%02x%02xf1", pale, (pale + 225) / 2);
	snprintf(detail, size, "%s to %s %.64s: %s", figure_diff(diff, before).text,
		 figure_diff(diff, after).text, phrase_diff_unit(diff).text,
		 !is_real	  ? "noise"
		 : after > before ? "dearer"
				  : "cheaper");
}

/*
 * A marker's start is the same as its neighbours', so one that does not fit keeps its end:
 * "+0x4f2a10" of a function with no name, "msr" of an exit. flame.js does the same.
 */
static struct cell box_label(const char *name, size_t room)
{
	const char *offset = strrchr(name, '+'), *value = strchr(name, ':');
	struct cell cell;

	text_copy(cell.text, sizeof(cell.text), name);
	if (strlen(name) > room && *name == '[' && text_ends(name, "]")) {
		bool is_unnamed = offset && text_starts(offset, "+0x");
		const char *kept = is_unnamed ? offset : value ? value + 1 : name + 1;
		size_t length = strlen(kept) - 1;

		if (is_unnamed && length > room)
			kept += length - room, length = room;
		snprintf(cell.text, sizeof(cell.text), "%.*s", (int)length, kept);
	}
	return strlen(cell.text) <= room ? cell : cell_fit(cell.text, room);
}

static void write_box(const struct picture *picture, const struct box *box, const char *name)
{
	const struct profile *profile = picture->result->profile;
	double whole = picture->flame.all.width, scale = (WIDTH - 2 * MARGIN) / whole;
	double x = MARGIN + box->start * scale, width = box->width * scale;
	int y = picture->bottom - (box->depth + 1) * ROW, room = (width - 4) / CHARACTER;
	char colour[16], detail[256];
	FILE *out = picture->out;

	text_copy(colour, sizeof(colour), stage_colour(box->walk.stage));
	snprintf(detail, sizeof(detail), "%" PRIu64 " %s, %.2f%%%s%s", box->value.now,
		 profile->series[profile->first_measure].unit, 100 * box->width / whole,
		 box->walk.stage ? ", " : "", box->walk.stage ? stage_name(box->walk.stage) : "");
	if (picture->result->diff)
		describe_change(picture->result->diff, box, colour, detail, sizeof(detail));

	fprintf(out, "<g data-box=\"%.8f %.8f %u\"><title>", box->start / whole, box->width / whole,
		box->depth);
	write_escaped(name, out);
	fputs(" (", out);
	write_escaped(detail, out);
	fprintf(out,
		")</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\" fill=\"%s\"/>"
		"<text x=\"%.1f\" y=\"%d\">",
		x, y, width, ROW - 1, colour, x + 3, y + ROW - 5);
	if (room > 4)
		write_escaped(box_label(name, room).text, out);
	fputs("</text></g>\n", out);
}

/* The stages, the largest first. As in the report, the shares leave out nettrace's own time. */
static int make_legend(struct picture *picture)
{
	const struct result *result = picture->result;
	struct rows rows = {};
	int err = selection_make_without_own(&picture->selection, result->profile, result->options,
					     result->profile->first_measure);

	if (!err)
		err = digest_stages(&picture->selection, NULL, &rows);
	vec_for_each(row, &rows.all) {
		const char *name = profile_text(result->profile, row->name);
		struct key *key = &picture->legend[picture->keys++];

		snprintf(key->text, sizeof(key->text), "%.12s %s", name,
			 figure_share(row->self, rows.sum).text);
		for (enum stage stage = 0; stage < STAGES; stage++) {
			if (!strcmp(name, stage_name(stage)))
				key->colour = stage_colour(stage);
		}
	}
	vec_for_each(item, &picture->selection.own) {
		if (!item->hidden) {
			picture->legend[picture->keys++] =
				(struct key){ "nettrace, left out", stage_colour(STAGE_NETTRACE) };
			break;
		}
	}
	vec_free(&rows.all);
	return err;
}

static void write_legend(const struct picture *picture, int top)
{
	for (size_t i = 0; i < picture->keys; i++) {
		int x = MARGIN + i % LEGEND_COLUMNS * (WIDTH - 2 * MARGIN) / LEGEND_COLUMNS;
		int y = top + i / LEGEND_COLUMNS * LEGEND_ROW;

		fprintf(picture->out,
			"<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" rx=\"2\" fill=\"%s\"/>",
			x, y, picture->legend[i].colour);
		write_text(picture->out, "class=\"key\"", x + 17, y + 10, picture->legend[i].text);
	}
}

static void write_heading(const struct picture *picture)
{
	const struct svg_heading *heading = &picture->heading;

	write_text(picture->out, "id=\"heading\"", MARGIN, 24, heading->title);
	for (size_t i = 0; i < heading->lines.count; i++)
		write_text(picture->out, "class=\"subtitle\"", MARGIN, SUBTITLE + i * SUBTITLE_ROW,
			   heading->lines.at[i].text);
}

static void write_start(const struct picture *picture)
{
	fprintf(picture->out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" data-layout=\"%d %d %g\">\n"
		"<style>\n"
		"text { font: 12px sans-serif; fill: #1c2833 }\n"
		"#heading { font-size: 17px; font-weight: bold }\n"
		".note { fill: #566573 }\n"
		".subtitle { font: 11px monospace; fill: #566573 }\n"
		"#reset { fill: #1f618d; cursor: pointer; text-decoration: underline }\n"
		"#boxes g { cursor: pointer }\n"
		"#boxes text { font: 11px monospace; pointer-events: none }\n"
		"#boxes rect { stroke: #fff; stroke-width: 0.5 }\n"
		"#boxes g:hover rect { stroke: #1c2833; stroke-width: 1 }\n"
		"#boxes .found rect { fill: #e83ee8 }\n"
		".outer { opacity: 0.55 }\n"
		".gone { display: none }\n"
		"</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, picture->bottom + FOOTER, WIDTH, picture->bottom + FOOTER, MARGIN,
		WIDTH - 2 * MARGIN, CHARACTER);
}

static void write_end(const struct picture *picture)
{
	FILE *out = picture->out;

	write_text(out, "id=\"detail\"", MARGIN, picture->bottom + 19, "");
	write_text(out, "id=\"matched\" text-anchor=\"end\"", WIDTH - MARGIN, picture->bottom + 19,
		   "");
	write_text(out, "id=\"reset\" class=\"gone\"", WIDTH - MARGIN - 245, 24, "Reset");
	fprintf(out,
		"<foreignObject x=\"%d\" y=\"7\" width=\"200\" height=\"28\">"
		"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
		"placeholder=\"Search (regular expression)\" style=\"width: 195px; font-size: 12px\"/>"
		"</foreignObject>\n"
		"<script><![CDATA[\n%s]]></script>\n</svg>\n",
		WIDTH - MARGIN - 200, svg_script);
}

static int draw(struct picture *picture)
{
	const struct flame *flame = &picture->flame;
	int legend_rows = (picture->keys + LEGEND_COLUMNS - 1) / LEGEND_COLUMNS, err;
	int legend_top = SUBTITLE + picture->heading.lines.count * SUBTITLE_ROW;
	int top = legend_top + legend_rows * LEGEND_ROW;

	picture->bottom =
		top + svg_timeline_height(picture->result) + MARGIN + (flame->depth + 1) * ROW;
	write_start(picture);
	write_heading(picture);
	write_legend(picture, legend_top);
	err = svg_timeline_write(picture->result, &picture->selection, MARGIN, top,
				 WIDTH - 2 * MARGIN, picture->out);
	fputs("<g id=\"boxes\">\n", picture->out);
	if (flame->all.width > 0)
		write_box(picture, &flame->all, "all");
	vec_for_each(box, &flame->boxes)
		write_box(picture, box, profile_frame_name(picture->result->profile, box->frame));
	fputs("</g>\n", picture->out);
	write_end(picture);
	return err;
}

int svg_write(const struct result *result, FILE *out)
{
	static const struct key changes[] = { { "dearer", DEARER_COLOUR },
					      { "cheaper", CHEAPER_COLOUR },
					      { "within the noise", NOISE_COLOUR } };
	struct picture picture = { .result = result, .out = out };
	struct view view;
	int err = result->diff ? diff_view_total(result->diff, &view) : result_view(result, &view);

	if (!err)
		err = flame_build(&picture.flame, result->profile, &view, NARROWEST);
	view_free(&view);
	if (result->diff) {
		memcpy(picture.legend, changes, sizeof(changes));
		picture.keys = ARRAY_SIZE(changes);
	} else if (!err) {
		err = make_legend(&picture);
	}
	if (!err)
		err = svg_heading_make(&picture.heading, result, &picture.selection,
				       (WIDTH - 2 * MARGIN) / CHARACTER);
	if (!err)
		err = draw(&picture);
	vec_free(&picture.heading.lines);
	vec_free(&picture.flame.boxes);
	selection_free(&picture.selection);
	return err;
}
