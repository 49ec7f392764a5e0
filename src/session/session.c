/* The recorder runs on a thread of its own, and its records come through a pipe. */
#include "session/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "binary/jit/jit.h"

/* Room for the header, which is written before anything reads, and for a slow refresh. */
#define PIPE_BYTES (1024 * 1024)
/* Each refresh keeps this many eighths of the earlier samples, as perf top does. */
#define EIGHTHS_KEPT 7

struct live_session {
	const struct tacho_session_opts *opts;
	struct tacho_recorder *recorder;
	struct tacho_recorder_outcome *outcome;
	struct tacho_diagnostics recorder_warnings;
	struct tacho_error *recorder_failure;
	pthread_t thread;
	bool running;
	int fd; /* to read the records from */

	struct tacho_profile *profile;
	struct tacho_stream *stream; /* the profile's */
	uint64_t started_ns, refreshed_ns, due_ns;
	uint64_t arrived;     /* samples, since the start */
	uint64_t old_samples; /* that the profile had before the latest came */
};

static void *record(void *context)
{
	struct live_session *session = context;

	session->recorder_failure = tacho_recorder_run(session->recorder, session->outcome);
	close(session->opts->recorder->output.writer.fd);
	return NULL;
}

static struct tacho_error *start_thread(struct live_session *session)
{
	TACHO_TRY(tacho_recorder_open(session->opts->recorder, &session->recorder_warnings,
				      &session->recorder));

	const int errnum = pthread_create(&session->thread, NULL, record, session);
	session->running = !errnum;
	return errnum ? tacho_error_os(errnum, "cannot start a thread") : NULL;
}

static struct tacho_error *start_recorder(struct live_session *session)
{
	struct tacho_recorder_opts *opts = session->opts->recorder;
	sigset_t all, old;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return tacho_error_os(errno, "cannot create a pipe");
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	session->fd = ends[0];
	opts->output.writer.fd = ends[1];
	opts->keeping.no_kernel = true;
	opts->live = true;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);

	struct tacho_error *err = start_thread(session);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (err)
		close(ends[1]);
	session->started_ns = session->refreshed_ns = tacho_clock_ns();
	return err;
}

/* Gives the error that ended the recorder early, if any. */
static struct tacho_error *stop_recorder(struct live_session *session)
{
	if (session->running)
		tacho_recorder_stop(session->recorder);
	tacho_autoclose(&session->fd);
	if (session->running)
		pthread_join(session->thread, NULL);
	tacho_recorder_close(session->recorder);
	if (session->recorder_failure && tacho_error_errno(session->recorder_failure) == EPIPE)
		tacho_error_free(TACHO_STEAL(session->recorder_failure));
	return session->recorder_failure;
}

static void live_session_fini(struct live_session *session)
{
	tacho_diagnostics_fini(&session->recorder_warnings);
}

static uint64_t samples_in(const struct tacho_profile *profile)
{
	uint64_t samples = 0;

	tacho_vec_each(event, &profile->events)
		samples += event->all.count;
	return samples;
}

/* The list is made anew each time, so that no warning repeats and its figures are current. */
static void diagnose(struct live_session *session)
{
	struct tacho_diagnostics *diagnostics = &session->profile->diagnostics;

	tacho_diagnostics_fini(diagnostics);
	tacho_diagnostics_copy(diagnostics, &session->recorder_warnings, NULL);
	tacho_stream_warn_losses(session->stream, 0, 0);
	tacho_profile_diagnose(session->profile);
}

static struct tacho_error *decay(struct live_session *session)
{
	TACHO_TRY(tacho_profile_decay(session->profile,
				      session->opts->status->zero ? 0 : EIGHTHS_KEPT));
	session->old_samples = samples_in(session->profile);
	return NULL;
}

static uint64_t rate(uint64_t samples, uint64_t span_ns)
{
	return (uint64_t)((double)samples * TACHO_NS_PER_S / (double)(span_ns + 1));
}

static struct tacho_error *publish(struct live_session *session)
{
	struct tacho_session_status *status = session->opts->status;
	const uint64_t now_ns = tacho_clock_ns();
	const uint64_t fresh = samples_in(session->profile) - session->old_samples;

	session->arrived += fresh;
	/* The last interval is short, and has all that was in transit: give the overall rate. */
	status->samples_per_second = status->ended
					     ? rate(session->arrived, now_ns - session->started_ns)
					     : rate(fresh, now_ns - session->refreshed_ns);
	status->lost = tacho_stream_lost(session->stream);
	session->refreshed_ns = now_ns;
	diagnose(session);
	return session->opts->refresh(session->opts->context, fresh);
}

/* A front end that reads the profile while idle has it decay just before the next refresh. */
static struct tacho_error *refresh(struct live_session *session)
{
	const struct tacho_session_opts *opts = session->opts;

	if (opts->status->frozen) {
		TACHO_TRY(tacho_profile_skip(session->profile));
		session->refreshed_ns = tacho_clock_ns();
	} else {
		TACHO_TRY(opts->idle ? decay(session) : NULL);
		tacho_perf_maps_follow(session->stream->images);
		TACHO_TRY(tacho_profile_catch_up(session->profile));
		TACHO_TRY(publish(session));
		TACHO_TRY(opts->idle ? NULL : decay(session));
	}
	session->due_ns = tacho_clock_ns() + opts->interval_ns;
	tacho_machines_forget_retired(session->stream->machines);
	return NULL;
}

static struct tacho_error *serve(struct live_session *session, int timeout_ms)
{
	const struct tacho_session_opts *opts = session->opts;

	if (tacho_clock_ns() >= session->due_ns)
		TACHO_TRY(refresh(session));
	return opts->idle ? opts->idle(opts->context, session->fd, timeout_ms) : NULL;
}

static struct tacho_error *after_batch(void *context, struct tacho_stream *stream)
{
	(void)stream;
	return serve(context, 0);
}

static struct tacho_error *wait_for_records(void *context, struct tacho_stream *stream)
{
	struct live_session *session = context;
	struct pollfd records = { session->fd, POLLIN, 0 };
	int wait_ms;

	(void)stream;
	do {
		const uint64_t now_ns = tacho_clock_ns();
		const uint64_t left_ns = session->due_ns - TACHO_MIN(now_ns, session->due_ns);

		wait_ms = left_ns ? (int)(TACHO_MIN(left_ns, TACHO_NS_PER_S) / TACHO_NS_PER_MS) + 1
				  : 0;
		TACHO_TRY(serve(session, wait_ms));
	} while (poll(&records, 1, session->opts->idle ? 0 : wait_ms) <= 0);
	return NULL;
}

static struct tacho_error *follow_recorder(struct live_session *session)
{
	const struct tacho_session_opts *opts = session->opts;
	TACHO_SCOPED(tacho_stream) stream = NULL;

	TACHO_TRY(start_recorder(session));
	TACHO_TRY(tacho_stream_open_fd(session->fd, "the live stream", &opts->stream, &stream));
	TACHO_TRY(opts->make_profile(opts->context, &stream->recording, &session->profile));
	session->stream = stream;
	stream->after_batch = after_batch;
	stream->before_wait = wait_for_records;
	stream->after_batch_context = session;
	session->due_ns = session->started_ns + opts->first_interval_ns;
	return tacho_profile_read(session->profile, TACHO_STEAL(stream));
}

struct tacho_error *tacho_session_run(const struct tacho_session_opts *opts,
				      struct tacho_recorder_outcome *out)
{
	TACHO_LOCAL(live_session) session = { .opts = opts, .outcome = out, .fd = -1 };
	TACHO_SCOPED(tacho_error) err = follow_recorder(&session);

	/* If the recorder failed, the stream's error is only a consequence. */
	TACHO_TRY(stop_recorder(&session));
	if (err)
		return tacho_error_code(err) == TACHO_ERR_STOPPED ? NULL : TACHO_STEAL(err);
	opts->status->ended = true;
	return publish(&session);
}
