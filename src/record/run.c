/* Running a recorder: when sampling starts and stops, and when files and the command end. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "kernel/signals.h"
#include "record/recorder_state.h"

#define NEVER UINT64_MAX
/* How long a command that is told to end has: to write its JIT names, and then to live. */
#define NAMES_GRACE_MS 1000
#define LIFE_GRACE_MS 4000

struct record_run {
	struct tacho_recorder *recorder;
	struct tacho_recorder_outcome outcome;
	uint64_t start_ns, enable_ns, stop_ns;
	uint64_t stopped_ns; /* by the samples' clock; 0 until then */
	bool sampling, stopping;
	bool command_exited; /* by itself */
};

void tacho_recorder_stop(struct tacho_recorder *recorder)
{
	eventfd_write(recorder->stop_fd, 1);
}

static uint64_t after(uint64_t time_ns, uint64_t wait_ns)
{
	return wait_ns && wait_ns < NEVER - time_ns ? time_ns + wait_ns : NEVER;
}

static struct tacho_error *set_sampling(struct record_run *run, bool on)
{
	struct tacho_recorder *recorder = run->recorder;
	const bool changes = run->sampling != on;

	/* Threads that started while it was off must be known before their waits can begin. */
	if (changes && on && recorder->schema.sleeping)
		TACHO_TRY(tacho_pipeline_catch_up(recorder));

	const uint64_t now_ns = tacho_pipeline_now(recorder);
	tacho_descriptors_switch(&recorder->descriptors, on, NULL);
	run->sampling = on;
	/* A delay that ends late takes nothing from the duration. */
	if (run->enable_ns != NEVER)
		run->stop_ns = after(TACHO_MAX(run->enable_ns, tacho_clock_ns()),
				     recorder->opts.duration_ns);
	run->enable_ns = NEVER;
	if (changes) {
		TACHO_TRY(tacho_pipeline_switched(recorder, on, now_ns));
		tacho_pipeline_mark_pause(recorder, on, now_ns);
	}
	return tacho_descriptors_confirm(&recorder->descriptors, run->stop_ns);
}

/* Before it is acknowledged, so that nothing that the caller does next is recorded. */
static void stop_events(struct record_run *run)
{
	run->stopping = true;
	if (run->stopped_ns)
		return;
	run->stopped_ns = tacho_pipeline_now(run->recorder);
	run->outcome.elapsed_ns = tacho_clock_ns() - run->start_ns;
	tacho_descriptors_stop(&run->recorder->descriptors);
}

static struct tacho_error *handle_command(void *context, enum tacho_control_verb verb,
					  const char *event)
{
	struct record_run *run = context;

	if (verb == TACHO_CONTROL_STOP || run->stopped_ns)
		stop_events(run);
	else if (verb == TACHO_CONTROL_SNAPSHOT)
		return tacho_files_end(run->recorder, false, NULL);
	else if (!event)
		return set_sampling(run, verb == TACHO_CONTROL_ENABLE);
	else if (!tacho_descriptors_switch(&run->recorder->descriptors,
					   verb == TACHO_CONTROL_ENABLE, event))
		tacho_warn(run->recorder->diagnostics, TACHO_WARN_IGNORED_REQUEST, event,
			   "name it as it was given to -e",
			   "ignored a control command for '%s', which is not being recorded",
			   event);
	return tacho_descriptors_confirm(&run->recorder->descriptors, run->stop_ns);
}

static struct tacho_error *start(struct record_run *run)
{
	struct tacho_recorder *recorder = run->recorder;
	const struct tacho_recorder_opts *opts = &recorder->opts;

	/* The command was forked before this, so it keeps its own priority. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), PRIO_MIN);
	TACHO_TRY(tacho_pipeline_start(recorder));
	if (!opts->delay_ns) {
		const uint64_t now_ns = tacho_pipeline_now(recorder);

		tacho_descriptors_start(&recorder->descriptors);
		run->sampling = true;
		TACHO_TRY(opts->started ? opts->started(opts->context, &recorder->sampled) : NULL);
		TACHO_TRY(tacho_pipeline_switched(recorder, true, now_ns));
	}
	run->start_ns = tacho_clock_ns();
	if (recorder->child.pid)
		TACHO_TRY(tacho_child_release(&recorder->child));

	const uint64_t now_ns = tacho_clock_ns();
	run->enable_ns = after(now_ns, opts->delay_ns);
	run->stop_ns = run->enable_ns == NEVER ? after(now_ns, opts->duration_ns) : NEVER;
	if (recorder->output.writer)
		TACHO_TRY(tacho_writer_install(recorder->output.writer));
	return tacho_descriptors_confirm(&recorder->descriptors, run->stop_ns);
}

static int take_signal(const struct tacho_recorder *recorder)
{
	return recorder->opts.signal_fd < 0 ? 0 : tacho_signals_take(recorder->opts.signal_fd);
}

static int ms_until(uint64_t time_ns)
{
	const uint64_t now_ns = tacho_clock_ns();

	return time_ns > now_ns ? (int)((time_ns - now_ns - 1) / TACHO_NS_PER_MS + 1) : 0;
}

/* Returns whether a new file has been asked for. */
static bool wait_for_input(struct record_run *run)
{
	struct tacho_recorder *recorder = run->recorder;
	enum {
		STOP,
		SWITCH,
		SIGNAL,
		RINGS = 6
	};
	struct pollfd fds[RINGS + TACHO_MAX_WATCHED_RINGS] = {
		[STOP] = { recorder->stop_fd, POLLIN, 0 },
		[SWITCH] = { recorder->opts.switch_fd, POLLIN, 0 },
		[SIGNAL] = { recorder->opts.signal_fd, POLLIN, 0 },
		{ recorder->control.fd, POLLIN, 0 },
		{ run->command_exited ? tacho_exit_watch_fd(&recorder->exit_watch)
				      : recorder->child_fd,
		  POLLIN, 0 },
		{ tacho_drain_fd(recorder->drain), POLLIN, 0 },
	};
	const uint64_t next_ns = TACHO_MIN(run->enable_ns, run->stop_ns);
	const uint64_t due_ns = tacho_pipeline_due_ns(recorder);
	struct signalfd_siginfo request;

	poll(fds, RINGS + tacho_pipeline_watch(recorder, fds + RINGS),
	     ms_until(TACHO_MIN(next_ns, due_ns)));
	if (fds[SIGNAL].revents)
		run->outcome.signal = take_signal(recorder);
	run->stopping |= fds[STOP].revents || run->outcome.signal;
	return fds[SWITCH].revents && read(fds[SWITCH].fd, &request, sizeof(request)) > 0;
}

static bool is_over(struct record_run *run)
{
	struct tacho_recorder *recorder = run->recorder;
	const uint64_t bytes =
		recorder->output.earlier_bytes + tacho_output_size(&recorder->output);

	if (run->stopping || tacho_clock_ns() >= run->stop_ns)
		return true;
	if (recorder->child.pid && tacho_child_has_ended(&recorder->child)) {
		run->outcome.exit_status = recorder->child.exit_status;
		run->command_exited = true;
		if (recorder->sampled.kind != TACHO_TARGET_COMMAND || !recorder->sampled.tree ||
		    !tacho_exit_watch_running(&recorder->exit_watch))
			return true;
		run->outcome.outlived = true;
	}
	if (recorder->opts.max_bytes && bytes >= recorder->opts.max_bytes) {
		tacho_warn(recorder->diagnostics, TACHO_WARN_STOPPED_EARLY, NULL,
			   "raise --max-size, or compress with -z",
			   "recording stopped early: it reached --max-size");
		return true;
	}
	return tacho_target_has_ended(&recorder->sampled) &&
	       !tacho_exit_watch_running(&recorder->exit_watch);
}

static bool file_is_full(const struct tacho_recorder *recorder)
{
	const uint64_t bytes = tacho_output_size(&recorder->output) - recorder->file_begun_bytes;

	return (recorder->opts.switch_bytes && bytes >= recorder->opts.switch_bytes) ||
	       tacho_clock_ns() >= after(recorder->file_begun_ns, recorder->opts.switch_ns);
}

static struct tacho_error *serve_triggers(struct tacho_recorder *recorder)
{
	char cause[sizeof(recorder->triggers.cause)];

	if (!tacho_triggers_take_due(&recorder->triggers, recorder->written_ns))
		return NULL;
	return tacho_files_end(recorder, false,
			       memcpy(cause, recorder->triggers.cause, sizeof(cause)));
}

static struct tacho_error *record(struct record_run *run)
{
	struct tacho_recorder *recorder = run->recorder;

	TACHO_TRY(start(run));
	for (bool asked = false; !is_over(run); asked = wait_for_input(run)) {
		if (tacho_clock_ns() >= run->enable_ns)
			TACHO_TRY(set_sampling(run, true));
		TACHO_TRY(tacho_pipeline_step(recorder));
		if (asked || file_is_full(recorder))
			TACHO_TRY(tacho_files_end(recorder, false, NULL));
		TACHO_TRY(serve_triggers(recorder));
		TACHO_TRY(tacho_control_serve(&recorder->control, handle_command, run,
					      recorder->diagnostics));
		if (run->stopping)
			break;
	}
	stop_events(run);
	TACHO_TRY(tacho_pipeline_switched(recorder, false, run->stopped_ns));
	return tacho_pipeline_catch_up(recorder);
}

/* False if it still runs after this long. */
static bool await_command(struct tacho_recorder *recorder, uint64_t max_ms)
{
	const uint64_t until_ns = tacho_clock_ns() + max_ms * TACHO_NS_PER_MS;
	struct pollfd ended = { recorder->child_fd, POLLIN, 0 };
	const int check_ms = 50;

	while (recorder->child.pid && !tacho_child_has_ended(&recorder->child)) {
		if (tacho_clock_ns() >= until_ns)
			return false;
		poll(&ended, 1, check_ms);
	}
	return true;
}

static bool is_out_of_room(const struct tacho_error *err)
{
	const int errnum = tacho_error_errno(err);

	return errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG;
}

struct tacho_error *tacho_recorder_run(struct tacho_recorder *recorder,
				       struct tacho_recorder_outcome *out)
{
	struct record_run run = { .recorder = recorder };
	struct tacho_error *err = record(&run);

	if (run.command_exited)
		tacho_exit_watch_warn(&recorder->exit_watch, &recorder->sampled,
				      recorder->child.program, recorder->diagnostics);
	tacho_child_signal(&recorder->child, SIGTERM);
	await_command(recorder, NAMES_GRACE_MS);
	if (!err)
		err = tacho_files_end(recorder, true, NULL);
	if (err && recorder->output.writer && recorder->opts.output.writer.path &&
	    is_out_of_room(err))
		err = tacho_error_advise(
			err,
			"the truncated file is readable, and 'tacho repair' completes it once there is space; "
			"next time use -z or --max-size, or -o to write elsewhere");
	tacho_writer_close(TACHO_STEAL(recorder->output.writer));
	if (!await_command(recorder, LIFE_GRACE_MS)) {
		tacho_child_signal(&recorder->child, SIGKILL);
		tacho_warn(recorder->diagnostics, TACHO_WARN_COMMAND_FAILED, NULL,
			   "to leave a program running, start it yourself and record it with -p",
			   "%s did not end within %d s of SIGTERM, and was killed",
			   recorder->child.program, (NAMES_GRACE_MS + LIFE_GRACE_MS) / 1000);
	}
	*out = run.outcome;
	return err;
}
