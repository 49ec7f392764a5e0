/* Posting to one URL, with libcurl. No message holds more of the URL than its host and port. */
#ifndef TACHO_SESSION_PUSH_HTTP_H
#define TACHO_SESSION_PUSH_HTTP_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/text.h"

/** For one thread at a time. */
struct tacho_http;

struct tacho_http_opts {
	const char *url;
	const char *default_path;   /* for a URL that has none */
	const char *const *headers; /* each is "NAME: VALUE"; ends with NULL */
	const char *authorities;    /* a PEM file to trust in place of the system's; may be NULL */
	/** A request ends when tacho_clock_ns passes this, which another thread may lower. */
	const _Atomic uint64_t *deadline_ns;
};

TACHO_MUST_CHECK struct tacho_error *tacho_http_open(const struct tacho_http_opts *opts,
						     struct tacho_http **out);
void tacho_http_close(struct tacho_http *http);

/** Such as "https://example.org:4318". */
const char *tacho_http_origin(const struct tacho_http *http);

struct tacho_http_reply {
	long status;	     /* 0: none came */
	const char *failure; /* then, why; it lasts */
	bool is_untrusted;   /* and whether that is the server's certificate */
	bool is_page;	     /* HTML, such as a proxy gives to ask for a login */
	uint64_t retry_after_s;
	struct tacho_text body; /* its start */
};

/** Finish the reply's body afterwards. Redirections are not followed. */
struct tacho_http_reply tacho_http_post(struct tacho_http *http, const void *body, size_t size);

#endif
