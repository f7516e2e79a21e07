// SPDX-License-Identifier: BSD-2-Clause
#include "live/server.h"

#include <inttypes.h>
#include <malloc.h>
#include <string.h>

#include "formats/pprof.h"
#include "live/finding_gauge.h"
#include "live/metrics.h"
#include "profile/merge.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/text.h"

/*
 * Ending a period reads every interface's counters. The next period lasts at least this many times
 * as long as that took.
 */
#define PAUSE_FACTOR 10
#define SHORTEST_PERIOD_NS (200 * NS_PER_MS)
#define LONGEST_PERIOD_NS (5 * NS_PER_S)
#define MAX_PULLS 32
#define DEFAULT_SECONDS 30
#define MAX_SECONDS 300
#define STOPPING "nettrace is stopping.\n"
#define TEXT(number) #number
#define NUMBER(number) TEXT(number)

enum {
	OK = 200,
	BAD_REQUEST = 400,
	NOT_FOUND = 404,
	FAILED = 500,
	UNAVAILABLE = 503,
};

/*
 * A pending request for /debug/pprof/profile. The period in which it came has samples from before
 * it, so only the later ones are added to @profile, until @end.
 */
struct pull {
	struct request *request; /* NULL if the slot is free */
	uint64_t length_ns;
	uint64_t end; /* 0 until its first period begins, which is then due */
	uint64_t labels;
	struct profile *profile;
};

struct server {
	struct tracer *tracer;
	struct http *http;
	struct metrics metrics;
	struct finding_gauge findings;
	struct pull pulls[MAX_PULLS];
	uint64_t period_start;
	uint64_t not_before; /* the earliest time at which the period may end */
	bool stopping;
	bool warned[MEASURES][LOSSES];
	int err;
};

#define for_each_pull(pull, server)                                                                \
	for (typeof (&(server)->pulls[0])(pull) = (server)->pulls;                                 \
	     (pull) < (server)->pulls + MAX_PULLS; (pull)++)

static void reply_with(struct request *request, const char *type,
		       int (*write)(void *source, FILE *out), void *source)
{
	char *body = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&body, &size);
	int err = out ? write(source, out) : -ENOMEM;

	if (out && (ferror(out) | fclose(out)))
		err = -ENOMEM;
	if (!err) {
		request_reply(request, OK, type, body, size);
		return;
	}
	free(body);
	log_warn("cannot make a reply: %s", strerror(-err));
	request_reply_text(request, FAILED, "Out of memory.\n");
}

static int write_pprof(void *arg, FILE *out)
{
	const struct pull *pull = arg;

	return pprof_write_labelled(pull->profile, pull->labels, out);
}

static int write_metrics(void *arg, FILE *out)
{
	struct server *server = arg;

	finding_gauge_write(&server->findings, out);
	return metrics_write(&server->metrics, out);
}

/* Replies with the profile, or with the error text @error if there is one. */
static void finish_pull(struct pull *pull, const char *error)
{
	if (error)
		request_reply_text(pull->request, UNAVAILABLE, error);
	else
		reply_with(pull->request, "application/octet-stream", write_pprof, pull);
	profile_free(pull->profile);
	*pull = (struct pull){};
}

static void feed_pull(struct pull *pull, const struct profile *period, uint64_t now)
{
	if (!pull->end)
		pull->end = now + pull->length_ns;
	else if (pull->profile ? profile_merge(pull->profile, period)
			       : profile_clone(period, &pull->profile))
		finish_pull(pull, "Out of memory.\n");
	else if (now >= pull->end)
		finish_pull(pull, NULL);
}

static void warn_of_losses(struct server *server, const struct profile *period)
{
	for (enum measure measure = 0; measure < MEASURES; measure++) {
		for (enum loss loss = 0; loss < LOSS_UNWIND_NO_TABLE; loss++) {
			if (server->warned[measure][loss] ||
			    !profile_loss_matters(period, measure, loss))
				continue;
			server->warned[measure][loss] = true;
			log_warn("%" PRIu64 " %s %s; nettrace_losses_total counts any more",
				 period->series[measure].losses[loss], loss_unit(measure, loss),
				 loss_types[loss].meaning);
		}
	}
}

static void pause_periods(struct server *server)
{
	uint64_t pause = tracer_period_ns(server->tracer,
					  (clock_now() - server->period_start) * PAUSE_FACTOR);

	server->not_before =
		server->period_start + (pause > SHORTEST_PERIOD_NS ? pause : SHORTEST_PERIOD_NS);
}

static void end_period(struct server *server)
{
	struct profile *period = NULL;
	uint64_t now = clock_now();

	if (server->err || server->stopping || now < server->not_before)
		return;
	server->period_start = now;
	server->err = tracer_take(server->tracer, &period);
	if (!server->err) {
		warn_of_losses(server, period);
		server->err = metrics_add(&server->metrics, period);
	}
	pause_periods(server);
	if (!server->err)
		server->err = finding_gauge_add(&server->findings, period);
	for_each_pull(pull, server) {
		if (!server->err && pull->request)
			feed_pull(pull, period, now);
	}
	profile_free(period);
	/* Without this, glibc keeps the memory of a burst of requests for good. */
	malloc_trim(0);
}

static void serve_index(struct server *server, struct request *request)
{
	(void)server;
	request_reply_text(request, OK,
			   "nettrace " NETTRACE_VERSION
			   "\n\n/metrics\n/debug/pprof/profile?seconds=N\n"
			   "/debug/pprof/profile?seconds=N&labels=LIST\n");
}

static void serve_metrics(struct server *server, struct request *request)
{
	end_period(server);
	reply_with(request, "text/plain; version=0.0.4; charset=utf-8", write_metrics, server);
}

static void start_pull(struct server *server, struct request *request, uint64_t seconds,
		       uint64_t labels)
{
	if (server->stopping) {
		request_reply_text(request, UNAVAILABLE, STOPPING);
		return;
	}
	for_each_pull(pull, server) {
		if (pull->request)
			continue;
		*pull = (struct pull){ .request = request,
				       .length_ns = seconds * NS_PER_S,
				       .labels = labels };
		request_defer(request);
		return;
	}
	request_reply_text(request, UNAVAILABLE,
			   "Already taking " NUMBER(MAX_PULLS) " profiles: try again later.\n");
}

static void refuse_labels(struct request *request)
{
	char text[512] = "labels must be a list, with commas, of: ";

	pprof_list_labels(text, sizeof(text));
	text_append(text, sizeof(text), ".\n");
	request_reply_text(request, BAD_REQUEST, text);
}

static void serve_profile(struct server *server, struct request *request)
{
	const char *argument = request_argument(request, "seconds");
	const char *list = request_argument(request, "labels");
	uint64_t seconds = DEFAULT_SECONDS;
	uint64_t labels = PPROF_ALL_LABELS;

	if (argument && (parse_number(argument, MAX_SECONDS, &seconds) || !seconds))
		request_reply_text(
			request, BAD_REQUEST,
			"seconds must be a whole number from 1 to " NUMBER(MAX_SECONDS) ".\n");
	else if (list && pprof_parse_labels(list, &labels))
		refuse_labels(request);
	else if (request_wants_body(request))
		start_pull(server, request, seconds, labels);
	else
		request_reply(request, OK, "application/octet-stream", strdup(""), 0);
}

static void handle(struct request *request, const char *path, void *server)
{
	static const struct {
		const char *path;
		void (*serve)(struct server *server, struct request *request);
	} routes[] = {
		{ "/", serve_index },
		{ "/metrics", serve_metrics },
		{ "/debug/pprof/profile", serve_profile },
	};

	for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
		if (!strcmp(path, routes[i].path)) {
			routes[i].serve(server, request);
			return;
		}
	}
	request_reply_text(request, NOT_FOUND, "No such route: / lists them.\n");
}

static void abandon(struct request *request, void *arg)
{
	struct server *server = arg;

	for_each_pull(pull, server) {
		if (pull->request == request)
			finish_pull(pull, "The connection was closed.\n");
	}
}

int server_open(int fd, struct tracer *tracer, struct server **out)
{
	struct server *server = calloc(1, sizeof(*server));

	*out = server;
	if (!server)
		return -ENOMEM;
	server->tracer = tracer;
	/* Periods must list idle interfaces too, or metrics_add() would remove their series. */
	tracer_list_idle(tracer);
	server->period_start = clock_now();
	pause_periods(server);
	return http_open(fd, &(struct http_handlers){ handle, abandon, server }, &server->http);
}

void server_close(struct server *server)
{
	if (!server)
		return;
	server->stopping = true;
	for_each_pull(pull, server) {
		if (pull->request)
			finish_pull(pull, STOPPING);
	}
	http_close(server->http);
	metrics_free(&server->metrics);
	finding_gauge_free(&server->findings);
	free(server);
}

int server_fd(const struct server *server)
{
	return http_fd(server->http);
}

static uint64_t period_deadline(const struct server *server)
{
	uint64_t end = server->period_start + LONGEST_PERIOD_NS;

	for_each_pull(pull, server) {
		if (pull->request && pull->end < end)
			end = pull->end;
	}
	return end < server->not_before ? server->not_before : end;
}

uint64_t server_deadline(const struct server *server)
{
	uint64_t period = period_deadline(server), http = http_deadline(server->http);

	return period < http ? period : http;
}

int server_run(struct server *server)
{
	int err;

	if (clock_now() >= period_deadline(server))
		end_period(server);
	err = http_run(server->http);
	return err ? err : server->err;
}
