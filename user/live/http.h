/* SPDX-License-Identifier: BSD-2-Clause */
/* An HTTP server that never blocks, and that no client can hold up. One request a connection. */
#ifndef NETTRACE_LIVE_HTTP_H
#define NETTRACE_LIVE_HTTP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct http;
struct request;

struct http_handlers {
	/* For a GET or a HEAD. It either replies, or defers the request. */
	void (*handle)(struct request *request, const char *path, void *arg);
	/* The client of a deferred request has gone. It must still be replied to. */
	void (*abandon)(struct request *request, void *arg);
	void *arg;
};

/* Fails, with a message, if the library is missing. */
int http_check(void);

/* Takes over the listening socket @fd. */
int http_open(int fd, const struct http_handlers *handlers, struct http **out);
/* No request may still be deferred. */
void http_close(struct http *http);

/* Call http_run() when this is readable, or at the deadline. */
int http_fd(const struct http *http);
uint64_t http_deadline(const struct http *http);
int http_run(struct http *http);

/* NULL if the query has no such key. */
const char *request_argument(const struct request *request, const char *key);
bool request_wants_body(const struct request *request);
void request_defer(struct request *request);

/* Takes over @body, which is from malloc(). */
void request_reply(struct request *request, unsigned int status, const char *type, char *body,
		   size_t size);
void request_reply_text(struct request *request, unsigned int status, const char *text);

#endif
