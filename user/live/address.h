/* SPDX-License-Identifier: BSD-2-Clause */
/* Where serve listens. */
#ifndef NETTRACE_LIVE_ADDRESS_H
#define NETTRACE_LIVE_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

#define DEFAULT_ADDRESS "127.0.0.1:9782"
#define ADDRESS_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "10.0.0.1:9782", "[::1]:9782", "localhost:9782", or ":9782" for every address. */
int address_parse(const char *text, union address *address);
void address_describe(const union address *address, char text[ADDRESS_SIZE]);
bool address_is_loopback(const union address *address);

/* Gives a listening socket, and sets the port if that was 0. */
int address_listen(union address *address);

#endif
