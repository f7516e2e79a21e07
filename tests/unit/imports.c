// SPDX-License-Identifier: BSD-2-Clause
#include <iconv.h>
#include <zlib.h>

#include "reading.h"

#define CHAIN                                                                                      \
	"\tffffffff81000010 udp_rcv+0x10 ([kernel.kallsyms])\n\t          401000 main+0x5 (/bin/app)\n\n"
#define STACK ";main;udp_rcv_[k] "
#define HEADER "app 12 [001] 5.000001: cycles: \n"

static const char *const texts[] = { HEADER CHAIN HEADER CHAIN, "app;main;udp_rcv_[k] 2\n" };

static void assert_reads_as(const void *bytes, size_t size, const char *folded)
{
	struct profile *profile = read_bytes(bytes, size);

	assert_folded(profile, &(struct view_options){ .annotate = true }, folded);
	profile_free(profile);
}

TEST(every_form_of_header_gives_the_command_and_the_weight)
{
	static const char *const forms[][2] = {
		{ "app 12 [001] 5.000001:     250000 cpu-clock:pppH: ", "app" STACK "250000" },
		{ "app 11/12 [001] 5.000001: cpu-clock: ", "app" STACK "1" },
		{ "app 12 cycles: ", "app" STACK "1" },
		{ "app    12 ", "app" STACK "1" },
		{ "app ", "app" STACK "1" },
		{ "dd 12 5.000001: 7 cycles:u: ", "dd" STACK "7" },
		{ "CPU 0/KVM 12 [001] 5.000001: cycles: ", "CPU 0/KVM" STACK "1" },
		{ "Web Content 2 12 5.000001: cycles: ", "Web Content 2" STACK "1" },
		{ "kworker/0:1 12 [000] K     5.000001123: 3 cycles: ", "kworker/0:1" STACK "3" },
		{ ":-1    -1 [001] 5.000001: cycles: ", ":-1" STACK "1" },
		{ "app 12 [001] 5.000001: net:netif_rx: dev=lo len=40", "app" STACK "1" },
		{ "   12 [001] 5.000001: ", "[unknown]" STACK "1" },
	};
	char text[512], folded[128];

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		snprintf(text, sizeof(text), "%s\n" CHAIN, forms[i][0]);
		snprintf(folded, sizeof(folded), "%s\n", forms[i][1]);
		assert_reads_as(text, strlen(text), folded);
	}
}

TEST(every_form_of_frame_keeps_its_name_and_its_sample)
{
	static const char *const forms[][2] = {
		{ HEADER "\t 4010 std::map<int, int>::at(int const&) const+0x1f (/a b (deleted))\n",
		  "app;std::map<int, int>::at(int const&) const 1\n" },
		{ HEADER "\t 4010 [unknown] (/lib/libc.so.6)\n\t 4020 f.isra.0 (/app)",
		  "app;f;[libc.so.6] 1\n" },
		{ HEADER "\n" HEADER CHAIN HEADER, "app;[no stack] 2\napp" STACK "1\n" },
		{ "   app 12 5.000001: cycles:  ffffffff81000010 udp_rcv+0x10 ([kernel.kallsyms])\n"
		  "    dd 13 5.000002: cycles:            401000 main+0x5 (/bin/dd)",
		  "app;udp_rcv_[k] 1\ndd;main 1\n" },
		{ HEADER "\t 4010 inner (inlined)\n\t 4010 outer\n\t 4020 main\n",
		  "app;main;outer;inner_[i] 1\n" },
		{ HEADER "\t 4010 inner+0x1\n  a.c:3 (inlined)\n\t 4010 outer+0x1 (/app)\n  a.c:9\n"
			 "\t 4020 main+0x2 (/app)\n  main+2\n",
		  "app;main;outer;inner_[i] 1\n" },
		{ "\n\n\n\t 4010 f\n\n\n\t 4010 f\n\n\n\n\n\t 4020 g\n\n\n\n",
		  "[unknown];[no stack] 3\n[unknown];f 2\n[unknown];g 1\n" },
		{ "  kworker/u4:1-e    12 \n            bash    13 \n",
		  "bash;[no stack] 1\nkworker/u4:1-e;[no stack] 1\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		assert_reads_as(forms[i][0], strlen(forms[i][0]), forms[i][1]);
}

TEST(the_first_event_is_used_unless_another_is_named)
{
	static const char text[] = HEADER CHAIN "dd 13 [001] 5.000002: instructions:u: \n" CHAIN;
	struct profile *profile;

	assert_reads_as(text, strlen(text), "app" STACK "1\n");
	assert_contains(said, "instructions:u (1 samples)");
	assert_int_equal(try_read(text, strlen(text), "instructions", &profile), 0);
	assert_folded(profile, &(struct view_options){}, "dd;main;udp_rcv 1\n");
	profile_free(profile);
}

TEST(line_ends_marks_and_comments_change_nothing)
{
	static const char *const forms[][2] = {
		{ "", "\r\n" },		  { "", "\r" },
		{ "", " \t\n" },	  { "", "\n\n" },
		{ "\xef\xbb\xbf", "\n" }, { "# captured on: today\n#\n\n", "\n# note\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts) * ARRAY_SIZE(forms); i++) {
		const char *const *form = forms[i / ARRAY_SIZE(texts)];
		char text[1024];

		text_copy(text, sizeof(text), form[0]);
		for (const char *at = texts[i % ARRAY_SIZE(texts)]; *at; at++)
			text_append(text, sizeof(text), "%.*s", *at == '\n' ? 16 : 1,
				    *at == '\n' ? form[1] : at);
		assert_reads_as(text, strlen(text), texts[1]);
	}
}

TEST(utf_16_changes_nothing_with_a_bom_and_is_refused_without)
{
	static const char *const encodings[] = { "UTF-16LE", "UTF-16BE" };

	for (size_t i = 0; i < ARRAY_SIZE(texts) * ARRAY_SIZE(encodings); i++) {
		iconv_t converter = iconv_open(encodings[i / ARRAY_SIZE(texts)], "UTF-8");
		char text[512], wide[1024], *in = text, *out = wide;
		size_t left = sprintf(text, "\xef\xbb\xbf%s", texts[i % ARRAY_SIZE(texts)]);
		size_t room = sizeof(wide);

		assert_int_equal(iconv(converter, &in, &left, &out, &room), 0);
		iconv_close(converter);
		assert_reads_as(wide, out - wide, texts[1]);
		assert_refused(wide, out - wide - 1, "cut off or corrupt at byte");
		assert_refused(wide + 2, out - wide - 2, "UTF-16 needs a BOM");
	}
}

TEST(a_wrong_or_broken_file_is_told_by_its_cause_and_place)
{
	static const char *const files[][2] = {
		{ "PERFILE2h", "perf script -i" },
		{ "# Overhead  Command  Symbol\n#\n  11.78%  bash  [.] main\n", "`perf report`" },
		{ "Dear reader,\n", "is not a recording" },
		{ "a;b 1\na;c 2\na;d", "line 3: " },
		{ "a;b 1 2\na;c 2 3\n", "it is a diff" },
		{ "a;b 4611686018427387904\na;c 1\n", "line 2: the counts add up" },
		{ HEADER CHAIN HEADER "\tffffffff81000010 udp_r", "line 6: " },
		{ HEADER CHAIN "app 12 [0", "line 5: " },
		{ CHAIN HEADER CHAIN, "line 1: " },
		{ "{\"format\":\"nettrace\",\"version\":1,\n\"frames\":[{\"na", "line 2: " },
		{ "{\"format\":\"nettrace\",\"version\":2}", "use a newer nettrace" },
		{ "{\"name\":\"other\"}", "not a nettrace recording" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_refused(files[i][0], strlen(files[i][0]), files[i][1]);
}

#define RECORDING_START "{\"format\":\"nettrace\",\"version\":1,\"frames\":[{\"name\":\"f\"}],\n"
#define WITH_STACK(stack)                                                                          \
	RECORDING_START "\"profiles\":[{\"measure\":\"cpu\",\"stacks\":[\n" stack "]}]}"
#define STACK_WITH(members) WITH_STACK("{\"root\":\"eth0\",\"frames\":[0]," members "}")

TEST(a_broken_recording_is_told_by_its_cause_and_line)
{
	static const char *const files[][2] = {
		{ STACK_WITH("\"value\":2,"), "line 3: the recording is corrupt: parse error" },
		{ STACK_WITH("\"value\":NaN"), "\"value\":NaN" },
		{ STACK_WITH("\"value\":-2"), "line 3: the recording is corrupt: \"value\" must" },
		{ STACK_WITH("\"value\":18446744073709551618"), "a number is too big" },
		{ STACK_WITH("\"value\":1e999"), "a number is too big" },
		{ STACK_WITH("\"value\":2,\"slices\":[0,1,1]"), "\"slices\" must be pairs" },
		{ STACK_WITH("\"value\":2,\"root\":\"a\\u0000b\""), "\\u0000" },
		{ STACK_WITH("\"value\":2") "\n\n1", "line 5: the recording is corrupt" },
		{ STACK_WITH("\"value\":2") "\"open", "line 3: the recording is corrupt" },
		{ RECORDING_START "\"profiles\":{}}",
		  "line 2: the recording is corrupt: expected an array" },
		{ RECORDING_START, "line 2: the recording is cut off" },
		{ "{\"format\":\"nettrace\",\"version\":2,<new>}", "use a newer nettrace" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_refused(files[i][0], strlen(files[i][0]), files[i][1]);
}

TEST(a_recording_reads_the_same_wherever_a_window_ends)
{
	static const char text[] = WITH_STACK(
		"{\"value\":1,\"new\":[{\"a\":[]},null],\"frames\":[0,0],\"root\":\"\\u00e9th\xc3\xa9\","
		"\"value\":1.2e1}");
	const size_t window = 1 << 18, start = strlen(RECORDING_START);
	char *file = malloc(window + sizeof(text));

	memset(file, ' ', window);
	for (size_t cut = start; cut < sizeof(text); cut++) {
		memcpy(file, text, start);
		memcpy(file + window - (cut - start), text + start, sizeof(text) - start);
		assert_reads_as(file, window + sizeof(text) - 1 - cut,
				"\xc3\xa9th\xc3\xa9;f;f 12\n");
	}
	free(file);
}

static void assert_repeats_refused(const char *start, const char *piece, size_t count,
				   const char *end, const char *message)
{
	char *text = malloc(strlen(start) + count * strlen(piece) + strlen(end) + 1);
	char *at = stpcpy(text, start);

	while (count--)
		at = stpcpy(at, piece);
	at = stpcpy(at, end);
	assert_refused(text, at - text, message);
	free(text);
}

TEST(lines_and_stacks_past_the_limits_are_refused)
{
	assert_repeats_refused("a;b 1\n", "x", MAX_LINE, " 1\n", "line 2: it is over 1 MiB");
	assert_repeats_refused("a", ";b", MAX_DEPTH + 1, " 1\n", "over 4096 frames");
	assert_repeats_refused(HEADER, "\t 40 f (/a)\n", MAX_DEPTH + 1, "", "line 4098: ");
	assert_repeats_refused("{\"a\":\"", "xxxxxxxxxxxxxxxx", 1 << 20, "\"}", "over 16 MiB");
	assert_repeats_refused("{\"a\":[", "0,                ", 1 << 20, "0]}", "over 16 MiB");
}

/* @start, and then @mebibytes of one long comment a line. Gives the size. */
static size_t pack(const char *start, int mebibytes, unsigned char *packed, size_t room)
{
	static unsigned char filler[1 << 19];
	z_stream stream = { .next_in = (unsigned char *)start,
			    .avail_in = strlen(start),
			    .next_out = packed,
			    .avail_out = room };

	memset(filler, ' ', sizeof(filler));
	filler[0] = '#';
	filler[sizeof(filler) - 1] = '\n';
	deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_RLE);
	for (int i = 0; i < 2 * mebibytes; i++) {
		deflate(&stream, Z_NO_FLUSH);
		stream.next_in = filler;
		stream.avail_in = sizeof(filler);
	}
	assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
	deflateEnd(&stream);
	return stream.total_out;
}

TEST(gzip_is_read_unless_it_is_cut_off_or_a_bomb)
{
	static unsigned char packed[1 << 18];
	size_t size = pack(texts[0], 0, packed, sizeof(packed));

	assert_reads_as(packed, size, texts[1]);
	assert_refused(packed, size - 5, "cut off after");
	assert_refused(packed, pack(texts[1], 18, packed, sizeof(packed)), "unpacks to over");
}

RUN(CASE(every_form_of_header_gives_the_command_and_the_weight),
    CASE(every_form_of_frame_keeps_its_name_and_its_sample),
    CASE(the_first_event_is_used_unless_another_is_named),
    CASE(line_ends_marks_and_comments_change_nothing),
    CASE(utf_16_changes_nothing_with_a_bom_and_is_refused_without),
    CASE(a_wrong_or_broken_file_is_told_by_its_cause_and_place),
    CASE(a_broken_recording_is_told_by_its_cause_and_line),
    CASE(a_recording_reads_the_same_wherever_a_window_ends),
    CASE(lines_and_stacks_past_the_limits_are_refused),
    CASE(gzip_is_read_unless_it_is_cut_off_or_a_bomb))
