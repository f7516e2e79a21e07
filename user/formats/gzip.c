// SPDX-License-Identifier: BSD-2-Clause
#include "formats/gzip.h"

#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8

struct gzip {
	z_stream stream;
	FILE *out;
};

static void pump(struct gzip *gzip, int flush)
{
	unsigned char chunk[16384];

	do {
		gzip->stream.next_out = chunk;
		gzip->stream.avail_out = sizeof(chunk);
		deflate(&gzip->stream, flush);
		fwrite(chunk, 1, sizeof(chunk) - gzip->stream.avail_out, gzip->out);
	} while (!gzip->stream.avail_out);
}

static ssize_t gzip_write(void *cookie, const char *bytes, size_t size)
{
	struct gzip *gzip = cookie;

	gzip->stream.next_in = (const unsigned char *)bytes;
	gzip->stream.avail_in = size;
	pump(gzip, Z_NO_FLUSH);
	return size;
}

static int gzip_close(void *cookie)
{
	struct gzip *gzip = cookie;

	pump(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
	return 0;
}

FILE *gzip_wrap(FILE *out)
{
	struct gzip *gzip = calloc(1, sizeof(*gzip));
	FILE *wrapped = NULL;

	if (!gzip)
		return NULL;
	gzip->out = out;
	if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK)
		wrapped = fopencookie(
			gzip, "w",
			(cookie_io_functions_t){ .write = gzip_write, .close = gzip_close });
	if (!wrapped) {
		deflateEnd(&gzip->stream);
		free(gzip);
	}
	return wrapped; /* NOLINT(clang-analyzer-unix.Malloc): the stream owns its cookie. */
}
