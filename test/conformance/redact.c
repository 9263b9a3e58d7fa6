/* SPDX-License-Identifier: BSD-3-Clause
 * Copyright(c) 2026 The rdmadev authors
 */

/* Taking out of a text what identifies a host, so that a report can be made public. */

#include <ctype.h>
#include <limits.h>
#include <pthread.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner.h"

#define MARK "<" WITHHELD ">"
#define MAX_SECRETS 64
#define HEX "[0-9a-f]"

static const char *const address_patterns[] = {
	/* IPv4, with its port. */
	"[0-9]{1,3}(\\.[0-9]{1,3}){3}(:[0-9]+)?",
	/* A MAC, a GUID, a GID or IPv6, in full and then with "::". */
	"(" HEX "{1,4}:){3,}" HEX "{1,4}(\\.[0-9]+)*",
	"(" HEX "{2}-){5,}" HEX "{2}",
	"[0-9a-f:]*::[0-9a-f:]*(\\.[0-9]+)*",
	/* A PCI address. */
	"(" HEX "{4}:)?" HEX "{2}:" HEX "{2}\\.[0-7]",
	/* A number of more than 32 bits: a pointer, a GUID, or a MAC in an interface's name. */
	"(0x)?" HEX "{9,}",
	"\\blid[ =]*(0x" HEX "+|[0-9]+)",
	/* The bytes that cmocka shows when two blocks differ, which may be a GID's. */
	"0x" HEX "{2} 0x" HEX "{2}",
	"/home/[^/ ]+",
};

static regex_t addresses;
static char *secrets[MAX_SECRETS];
static size_t nb_secrets;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void
add_secret(const char *text, size_t length)
{
	if (length > 0 && nb_secrets < MAX_SECRETS)
		secrets[nb_secrets++] = strndup(text, length);
}

static void
prepare(void)
{
	char pattern[1024], host[HOST_NAME_MAX + 1] = "";
	size_t used = 0;

	for (size_t i = 0; i < RTE_DIM(address_patterns); i++)
		used += snprintf(pattern + used, sizeof(pattern) - used, "%s%s", i > 0 ? "|" : "",
				 address_patterns[i]);
	if (regcomp(&addresses, pattern, REG_EXTENDED | REG_ICASE) != 0)
		abort();
	gethostname(host, sizeof(host) - 1);
	add_secret(host, strlen(host));
	add_secret(host, strcspn(host, "."));
}

/** @return The length of the longest secret that is a whole word at @p at, or 0. */
static size_t
secret_at(const char *text, const char *at)
{
	size_t longest = 0;

	if (at > text && isalnum((unsigned char)at[-1]))
		return 0;
	for (size_t i = 0; i < nb_secrets; i++) {
		size_t length = strlen(secrets[i]);

		if (strncmp(at, secrets[i], length) == 0 && !isalnum((unsigned char)at[length]))
			longest = RTE_MAX(longest, length);
	}
	return longest;
}

/** @return Where the next address starts, or NULL. */
static const char *
next_address(const char *text, size_t *length)
{
	static const char small_negative[] = "0xffffffffffff"; /* as cmocka shows an errno */
	regmatch_t match;

	for (; regexec(&addresses, text, 1, &match, 0) == 0; text += match.rm_eo) {
		*length = match.rm_eo - match.rm_so;
		if (strncmp(text + match.rm_so, small_negative, strlen(small_negative)) != 0)
			return text + match.rm_so;
	}
	return NULL;
}

static json_t *
rewrite(const char *text, bool has_addresses)
{
	size_t size = 0, address_length = 0;
	const char *address, *at = text;
	char *result = NULL;
	FILE *to = open_memstream(&result, &size);
	json_t *json;

	if (to == NULL)
		abort();
	pthread_once(&once, prepare);
	address = has_addresses ? next_address(text, &address_length) : NULL;
	while (*at != '\0') {
		size_t length = secret_at(text, at);

		/* A secret that runs into an address takes the whole address with it. */
		while (address != NULL && (address == at || address < at + length)) {
			length = RTE_MAX(length, (size_t)(address - at) + address_length);
			address = next_address(address + address_length, &address_length);
		}
		if (length > 0)
			fputs(MARK, to);
		else
			fputc(isascii(*at) && (isprint(*at) || *at == '\n') ? *at : '?', to);
		at += RTE_MAX(length, (size_t)1);
	}
	fclose(to);
	json = json_string(result);
	free(result);
	return json;
}

json_t *
redact(const char *text)
{
	return rewrite(text, true);
}

json_t *
redact_version(const char *text)
{
	return rewrite(text, false);
}

/* A value stays if it is a short number, or if its key chooses among a few known words. */
static bool
is_harmless(const char *key, const char *value, size_t length)
{
	static const char *const choices[] = {
		"model=", "link=", "port_type=", "driver=", "event_mask=", "partition="};

	for (size_t i = 0; i < RTE_DIM(choices); i++)
		if (strncmp(key, choices[i], strlen(choices[i])) == 0)
			return true;
	return length <= 6 && strspn(value, "0123456789.") >= length;
}

json_t *
redact_device(const char *name)
{
	for (const char *comma = strchr(name, ','); comma != NULL; comma = strchr(comma + 1, ',')) {
		const char *key = comma + 1, *end = key + strcspn(key, ",");
		const char *equals = memchr(key, '=', end - key);

		if (equals != NULL && !is_harmless(key, equals + 1, end - equals - 1))
			add_secret(equals + 1, end - equals - 1);
	}
	return redact(name);
}
