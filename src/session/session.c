#include "session/session.h"

#include <poll.h>

#include "base/clock.h"
#include "binary/jit/jit.h"

/* Each refresh keeps this many eighths of the earlier samples, as perf top does. */
#define EIGHTHS_KEPT 7

struct live_session {
	const struct tacho_session_opts *opts;
	struct tacho_live live;

	struct tacho_profile *profile;
	struct tacho_stream *stream; /* the profile's */
	uint64_t started_ns, refreshed_ns, due_ns;
	uint64_t arrived;     /* samples, since the start */
	uint64_t old_samples; /* that the profile had before the latest came */
};

static void live_session_fini(struct live_session *session)
{
	tacho_diagnostics_fini(&session->live.warnings);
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
	tacho_diagnostics_copy(diagnostics, &session->live.warnings, NULL);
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
	TACHO_TRY(tacho_profile_filter_stacks(session->profile));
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
	return opts->idle ? opts->idle(opts->context, session->live.fd, timeout_ms) : NULL;
}

static struct tacho_error *after_batch(void *context, struct tacho_stream *stream)
{
	(void)stream;
	return serve(context, 0);
}

static struct tacho_error *wait_for_records(void *context, struct tacho_stream *stream)
{
	struct live_session *session = context;
	struct pollfd records = { session->live.fd, POLLIN, 0 };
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

	TACHO_TRY(tacho_live_start(&session->live, &opts->stream, &stream));
	session->started_ns = session->refreshed_ns = tacho_clock_ns();
	TACHO_TRY(opts->make_profile(opts->context, stream, &session->profile));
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
	TACHO_LOCAL(live_session)
	session = { .opts = opts,
		    .live = { opts->recorder, out, .fd = -1, .beside_output = opts->beside_output,
			      .opened = opts->opened, .context = opts->context } };
	TACHO_SCOPED(tacho_error) err = follow_recorder(&session);

	/* If the recorder failed, the stream's error is only a consequence. */
	TACHO_TRY(tacho_live_stop(&session.live));
	if (err)
		return tacho_error_code(err) == TACHO_ERR_STOPPED ? NULL : TACHO_STEAL(err);
	opts->status->ended = true;
	return publish(&session);
}
