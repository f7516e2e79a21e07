/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * libmicrohttpd, loaded only by serve. Linked in, it and its TLS libraries would add their time and
 * memory to every capture.
 */
#ifndef NETTRACE_LIVE_MHD_H
#define NETTRACE_LIVE_MHD_H

#include <microhttpd.h>

#define MHD_FUNCTIONS(each)                                                                        \
	each(start_daemon) each(stop_daemon) each(run) each(get_timeout) each(get_daemon_info)     \
		each(get_connection_info) each(lookup_connection_value) each(suspend_connection)   \
			each(resume_connection) each(create_response_from_buffer)                  \
				each(add_response_header) each(queue_response)                     \
					each(destroy_response)

#define MHD_MEMBER(name) typeof(MHD_##name) *(name);

struct mhd {
	MHD_FUNCTIONS(MHD_MEMBER)
};

extern struct mhd mhd;

int mhd_load(void);

#endif
