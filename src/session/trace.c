#include "session/trace.h"

#include <poll.h>

#include "session/live.h"

/* After this long without a record, the call that a thread is blocked in is shown. */
#define PATIENCE_MS 1000

struct trace_session {
	const struct tacho_trace_opts *opts;
	struct tacho_live live;
};

static struct tacho_error *look_at_descriptors(void *context, const struct tacho_target *target)
{
	const struct trace_session *session = context;
	TACHO_AUTOFREE tacho_ids pids = { 0 };

	tacho_vec_each(thread, &target->threads)
		if (thread->pid > 0 && !tacho_vec_push(&pids, thread->pid))
			return tacho_error_no_memory();
	tacho_ids_sort(&pids);
	tacho_vec_each(pid, &pids)
		TACHO_TRY(tacho_system_calls_look_at(session->opts->calls, *pid));
	return NULL;
}

static struct tacho_error *wait_for_records(void *context, struct tacho_stream *stream)
{
	const struct trace_session *session = context;
	const struct tacho_trace_opts *opts = session->opts;

	(void)stream;
	TACHO_TRY(opts->caught_up(opts->context));
	if (poll(&(struct pollfd){ session->live.fd, POLLIN, 0 }, 1, PATIENCE_MS) != 0)
		return NULL;
	TACHO_TRY(tacho_system_calls_show_unfinished(opts->calls));
	return opts->caught_up(opts->context);
}

static struct tacho_error *follow_recorder(struct trace_session *session)
{
	const struct tacho_trace_opts *opts = session->opts;
	TACHO_SCOPED(tacho_stream) stream = NULL;

	opts->recorder->started = opts->calls->opts.show ? look_at_descriptors : NULL;
	opts->recorder->finished = NULL;
	opts->recorder->context = session;
	TACHO_TRY(tacho_live_start(&session->live, &opts->stream, &stream));
	stream->before_wait = wait_for_records;
	stream->after_batch_context = session;

	struct tacho_error *err = tacho_system_calls_run(opts->calls, stream);
	tacho_diagnostics_copy(opts->diagnostics, &stream->diagnostics, NULL);
	return err;
}

struct tacho_error *tacho_trace_run(const struct tacho_trace_opts *opts,
				    struct tacho_recorder_outcome *out)
{
	struct trace_session session = { opts, { opts->recorder, out, .fd = -1 } };
	struct tacho_error *err = follow_recorder(&session);

	/* If the recorder failed, the stream's error is only a consequence. */
	err = tacho_error_prefer(tacho_live_stop(&session.live), err);
	tacho_diagnostics_copy(opts->diagnostics, &session.live.warnings, NULL);
	tacho_diagnostics_fini(&session.live.warnings);
	return err;
}
