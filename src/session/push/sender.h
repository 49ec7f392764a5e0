/* Delivering OTLP requests from a bounded queue, on a thread of its own, by the protocol's rules.
 */
#ifndef TACHO_SESSION_PUSH_SENDER_H
#define TACHO_SESSION_PUSH_SENDER_H

#include "base/diagnostics.h"
#include "base/text.h"

#define TACHO_MAX_QUEUED_REQUESTS 64
#define TACHO_MAX_QUEUED_BYTES ((size_t)16 << 20)

struct tacho_sender_opts {
	const char *url;
	const char *headers;	 /* as in OTEL_EXPORTER_OTLP_HEADERS; may be NULL */
	const char *authorities; /* as in OTEL_EXPORTER_OTLP_CERTIFICATE; may be NULL */
};

struct tacho_sender_totals {
	uint64_t sent;	  /* requests that the server took, */
	uint64_t partial; /* though of so many it rejected a part */
	uint64_t dropped;
};

struct tacho_sender;

/** It sends nothing yet. Its thread takes no signals. */
TACHO_MUST_CHECK struct tacho_error *tacho_sender_open(const struct tacho_sender_opts *opts,
						       struct tacho_sender **out);
void tacho_sender_close(struct tacho_sender *sender);
TACHO_DEFINE_SCOPED(tacho_sender, tacho_sender_close)

/** The URL without its secrets. */
const char *tacho_sender_origin(const struct tacho_sender *sender);

/** Queue a copy of a request; never waits. The oldest make room for it. */
TACHO_MUST_CHECK struct tacho_error *tacho_sender_add(struct tacho_sender *sender,
						      const struct tacho_text *request);

/** Move to `out` the warnings since the last call. A trouble is reported once, while it lasts. */
void tacho_sender_take_warnings(struct tacho_sender *sender, struct tacho_diagnostics *out);

/** Give what is queued a few seconds to go, and drop the rest. */
struct tacho_sender_totals tacho_sender_finish(struct tacho_sender *sender);

#endif
