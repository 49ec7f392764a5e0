#include "session/push/sender.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "export/otlp/otlp.h"
#include "session/push/headers.h"
#include "session/push/http.h"
#include "session/push/reply.h"

#define FIRST_BACKOFF_NS (TACHO_NS_PER_S / 2)
#define LONGEST_BACKOFF_NS (30 * TACHO_NS_PER_S)
#define LONGEST_RETRY_AFTER_S 3600
#define FINISH_NS (3 * TACHO_NS_PER_S)
#define GZIP_WINDOW_BITS (15 + 16)

struct queued_request {
	struct queued_request *next;
	size_t size;
	unsigned char bytes[];
};

struct tacho_sender {
	struct tacho_headers headers;
	struct tacho_http *http;
	pthread_t thread;
	bool running;
	_Atomic uint64_t deadline_ns;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	struct queued_request *oldest, *newest;
	size_t count, bytes;
	uint64_t backoff_ns;
	uint64_t retry_ns,
		allowed_ns; /* when to try next, by our backoff and by the server's word */
	struct tacho_sender_totals totals;
	struct tacho_diagnostics warnings;
	uint64_t reported; /* a hash of the trouble that was; 0 after a success */
	bool reported_full;
};

static struct queued_request *take_oldest(struct tacho_sender *sender)
{
	struct queued_request *request = sender->oldest;

	sender->oldest = TACHO_STEAL(request->next);
	if (!sender->oldest)
		sender->newest = NULL;
	sender->count--;
	sender->bytes -= request->size;
	return request;
}

static void trim(struct tacho_sender *sender)
{
	while (sender->oldest && sender->oldest->next &&
	       (sender->count > TACHO_MAX_QUEUED_REQUESTS ||
		sender->bytes > TACHO_MAX_QUEUED_BYTES)) {
		free(take_oldest(sender));
		sender->totals.dropped++;
		if (!sender->reported_full)
			tacho_warn(
				&sender->warnings, TACHO_WARN_NOT_PUSHED, NULL,
				"see that the server is up, and keeps up",
				"the queue for %s is full, so its oldest profiles are being dropped",
				tacho_http_origin(sender->http));
		sender->reported_full = true;
	}
}

static void report(struct tacho_sender *sender, struct tacho_error *trouble)
{
	const char *cause = trouble ? tacho_error_cause(trouble) : NULL;
	const uint64_t hash = cause ? tacho_hash_bytes(cause, strlen(cause)) | 1 : 0;

	if (trouble && hash != sender->reported)
		tacho_warn_error(&sender->warnings, TACHO_WARN_NOT_PUSHED, NULL,
				 tacho_error_within(trouble, "pushing to %s",
						    tacho_http_origin(sender->http)));
	else
		tacho_error_free(trouble);
	sender->reported = hash;
}

/* The wait is from half the backoff to all of it, so that a fleet does not come back at once. */
static void try_later(struct tacho_sender *sender, struct queued_request *request, uint64_t after_s)
{
	const uint64_t now_ns = tacho_clock_ns();

	sender->backoff_ns =
		TACHO_MIN(TACHO_MAX(2 * sender->backoff_ns, FIRST_BACKOFF_NS), LONGEST_BACKOFF_NS);
	sender->retry_ns =
		now_ns + sender->backoff_ns - tacho_hash_mix(now_ns, 1) % (sender->backoff_ns / 2);
	sender->allowed_ns = now_ns + TACHO_MIN(after_s, LONGEST_RETRY_AFTER_S) * TACHO_NS_PER_S;
	request->next = sender->oldest;
	sender->oldest = request;
	if (!sender->newest)
		sender->newest = request;
	sender->count++;
	sender->bytes += request->size;
	trim(sender);
}

/* The lock is held, but for the time of the request. */
static void send_oldest(struct tacho_sender *sender)
{
	struct queued_request *request = take_oldest(sender);

	pthread_mutex_unlock(&sender->lock);

	struct tacho_http_reply reply =
		tacho_http_post(sender->http, request->bytes, request->size);
	struct tacho_error *trouble;
	const enum tacho_delivery delivery = tacho_reply_judge(&reply, &sender->headers, &trouble);

	tacho_text_fini(&reply.body);
	pthread_mutex_lock(&sender->lock);
	report(sender, trouble);
	if (delivery == TACHO_DELIVERY_LATER) {
		try_later(sender, request, reply.retry_after_s);
		return;
	}
	free(request);
	sender->backoff_ns = 0;
	sender->reported_full &= sender->count != 0;
	sender->totals.dropped += delivery == TACHO_DELIVERY_REFUSED;
	sender->totals.sent += delivery != TACHO_DELIVERY_REFUSED;
	sender->totals.partial += delivery == TACHO_DELIVERY_PARTIAL;
}

static void *run(void *argument)
{
	struct tacho_sender *sender = argument;

	pthread_mutex_lock(&sender->lock);
	for (;;) {
		const uint64_t now_ns = tacho_clock_ns(), deadline_ns = sender->deadline_ns;
		const uint64_t due_ns = TACHO_MAX(sender->retry_ns, sender->allowed_ns);
		const struct timespec due = { (time_t)(due_ns / TACHO_NS_PER_S),
					      (long)(due_ns % TACHO_NS_PER_S) };

		if (deadline_ns != UINT64_MAX &&
		    (!sender->oldest || TACHO_MAX(now_ns, due_ns) > deadline_ns))
			break;
		if (!sender->oldest)
			pthread_cond_wait(&sender->changed, &sender->lock);
		else if (now_ns < due_ns)
			pthread_cond_timedwait(&sender->changed, &sender->lock, &due);
		else
			send_oldest(sender);
	}
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

static struct tacho_error *start(struct tacho_sender *sender)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);

	const int errnum = pthread_create(&sender->thread, NULL, run, sender);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	sender->running = !errnum;
	return errnum ? tacho_error_os(errnum, "cannot start a thread to push profiles") : NULL;
}

struct tacho_error *tacho_sender_open(const struct tacho_sender_opts *opts,
				      struct tacho_sender **out)
{
	TACHO_SCOPED(tacho_sender) sender = calloc(1, sizeof(*sender));
	pthread_condattr_t monotonic;

	if (!sender)
		return tacho_error_no_memory();
	sender->deadline_ns = UINT64_MAX;
	pthread_mutex_init(&sender->lock, NULL);
	pthread_condattr_init(&monotonic);
	pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
	pthread_cond_init(&sender->changed, &monotonic);
	pthread_condattr_destroy(&monotonic);
	if (opts->authorities && access(opts->authorities, R_OK) != 0)
		return tacho_error_os(errno, "cannot read OTEL_EXPORTER_OTLP_CERTIFICATE, %s",
				      opts->authorities);
	TACHO_TRY(tacho_headers_init(&sender->headers, opts->headers));
	TACHO_TRY(tacho_http_open(
		&(struct tacho_http_opts){ opts->url, TACHO_OTLP_PATH, sender->headers.lines.items,
					   opts->authorities, &sender->deadline_ns },
		&sender->http));
	TACHO_TRY(start(sender));
	*out = TACHO_STEAL(sender);
	return NULL;
}

const char *tacho_sender_origin(const struct tacho_sender *sender)
{
	return tacho_http_origin(sender->http);
}

/* NULL without memory, or past 4 GiB. */
static struct queued_request *compress_request(const struct tacho_text *text)
{
	z_stream stream = { .next_in = (const Bytef *)text->bytes, .avail_in = (uInt)text->length };

	if (text->length > UINT32_MAX / 2 ||
	    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, 8, 0) != Z_OK)
		return NULL;
	stream.avail_out = (uInt)deflateBound(&stream, text->length);

	TACHO_AUTOFREE unsigned char *bytes = stream.next_out = malloc(stream.avail_out);
	struct queued_request *request = bytes && deflate(&stream, Z_FINISH) == Z_STREAM_END
						 ? malloc(sizeof(*request) + stream.total_out)
						 : NULL;
	if (request) {
		*request = (struct queued_request){ NULL, stream.total_out };
		memcpy(request->bytes, bytes, stream.total_out);
	}
	deflateEnd(&stream);
	return request;
}

struct tacho_error *tacho_sender_add(struct tacho_sender *sender, const struct tacho_text *text)
{
	struct queued_request *request = compress_request(text);

	if (!request)
		return tacho_error_no_memory();
	pthread_mutex_lock(&sender->lock);
	*(sender->newest ? &sender->newest->next : &sender->oldest) = request;
	sender->newest = request;
	sender->count++;
	sender->bytes += request->size;
	trim(sender);
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

void tacho_sender_take_warnings(struct tacho_sender *sender, struct tacho_diagnostics *out)
{
	tacho_diagnostics_move(out, &sender->warnings);
}

static void stop(struct tacho_sender *sender, uint64_t grace_ns)
{
	pthread_mutex_lock(&sender->lock);
	sender->deadline_ns = tacho_clock_ns() + grace_ns;
	sender->retry_ns = sender->backoff_ns = 0;
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
	if (sender->running)
		pthread_join(sender->thread, NULL);
	sender->running = false;
	for (; sender->oldest; sender->totals.dropped++)
		free(take_oldest(sender));
}

struct tacho_sender_totals tacho_sender_finish(struct tacho_sender *sender)
{
	stop(sender, FINISH_NS);
	return sender->totals;
}

void tacho_sender_close(struct tacho_sender *sender)
{
	if (!sender)
		return;
	stop(sender, 0);
	tacho_http_close(sender->http);
	tacho_headers_fini(&sender->headers);
	tacho_diagnostics_fini(&sender->warnings);
	pthread_cond_destroy(&sender->changed);
	free(sender);
}
