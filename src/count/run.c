#include "count/run.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "base/clock.h"
#include "kernel/child.h"
#include "kernel/exit_watch.h"
#include "kernel/secure_exec.h"
#include "kernel/signals.h"

#define NEVER UINT64_MAX
/* How often to see whether processes that are not our children have ended. */
#define TARGET_CHECK_NS (20 * TACHO_NS_PER_MS)

struct count_run {
	struct tacho_counts *counts;
	struct tacho_target *target;
	const struct tacho_run_opts *opts;
	struct tacho_diagnostics *diagnostics;
	struct tacho_run_result *result;
	struct tacho_child child;
	struct tacho_exit_watch exit_watch;
	uint64_t start_ns;
	uint64_t enable_ns, interval_ns, timeout_ns; /* when each is next due, or NEVER */
	unsigned intervals;
	bool stopping, was_switched;
	bool outlived; /* --tree went on after the command, whose rusage lacks that time */
};

static struct tacho_error *notify(const struct count_run *run, enum tacho_run_phase phase)
{
	return run->opts->notify(run->opts->context, phase);
}

static uint64_t after(uint64_t time_ns, uint64_t ms)
{
	return ms ? time_ns + ms * TACHO_NS_PER_MS : NEVER;
}

static void start_clock(struct count_run *run)
{
	run->start_ns = tacho_clock_ns();
	run->interval_ns = after(run->start_ns, run->opts->interval_ms);
	run->timeout_ns = after(run->start_ns, run->opts->timeout_ms);
}

static struct tacho_error *switch_named(struct count_run *run, const char *name, bool on)
{
	bool found = false;

	tacho_vec_each(counter, &run->counts->counters) {
		if (strcmp(counter->event->name, name) == 0) {
			TACHO_TRY(tacho_counter_switch(counter, on));
			found = true;
		}
	}
	if (!found)
		tacho_warn(run->diagnostics, TACHO_WARN_IGNORED_REQUEST, name, "name it as -e does",
			   "a control command names '%s', which is not being counted", name);
	return NULL;
}

static struct tacho_error *handle_command(void *context, enum tacho_control_verb verb,
					  const char *event)
{
	struct count_run *run = context;
	bool on = verb == TACHO_CONTROL_ENABLE;

	if (verb == TACHO_CONTROL_STOP) {
		run->stopping = run->result->interrupted = true;
		return NULL;
	}
	run->was_switched = true;
	if (event)
		return switch_named(run, event, on);
	TACHO_TRY(tacho_counts_switch(run->counts, on));
	return notify(run, on ? TACHO_RUN_ENABLED : TACHO_RUN_DISABLED);
}

/* Counters that follow the command start at its exec; others must be running before that. */
static struct tacho_error *start_unless_on_exec(struct count_run *run, unsigned flags)
{
	if (!(flags & TACHO_OPEN_ON_EXEC))
		return tacho_counts_switch(run->counts, true);
	tacho_vec_each(counter, &run->counts->counters)
		if (counter->flags & TACHO_EVENT_UNCORE)
			TACHO_TRY(tacho_counter_switch(counter, true));
	return NULL;
}

static struct tacho_error *start(struct count_run *run)
{
	const struct tacho_run_opts *opts = run->opts;
	unsigned flags = opts->open_flags;

	if (opts->argv)
		TACHO_TRY(tacho_child_init(&run->child, opts->argv, opts->stdout_fd,
					   opts->inheritance));
	if (run->target->kind == TACHO_TARGET_COMMAND) {
		TACHO_TRY(tacho_target_set_child(run->target, run->child.pid));
		flags |= opts->delay_ms ? 0 : TACHO_OPEN_ON_EXEC;
	}
	TACHO_TRY(tacho_counts_open(run->counts, run->target, flags, run->diagnostics));
	TACHO_TRY(tacho_exit_watch_init(&run->exit_watch, run->target, flags & TACHO_OPEN_INHERIT));
	TACHO_TRY(notify(run, TACHO_RUN_OPENED));
	TACHO_TRY(opts->delay_ms ? notify(run, TACHO_RUN_DISABLED)
				 : start_unless_on_exec(run, flags));

	start_clock(run);
	run->enable_ns = after(run->start_ns, TACHO_MAX(opts->delay_ms, 0));
	if (run->enable_ns != NEVER)
		run->interval_ns = run->timeout_ns = NEVER;

	struct tacho_error *err = opts->argv ? tacho_child_release(&run->child) : NULL;
	run->result->not_run = err;
	return err;
}

static struct tacho_error *end_interval(struct count_run *run)
{
	TACHO_TRY(tacho_counts_read(run->counts));
	TACHO_TRY(notify(run, TACHO_RUN_INTERVAL));
	tacho_counts_mark(run->counts);
	run->intervals++;
	/* Keep to the grid, so that lateness does not add up. */
	while (run->interval_ns <= run->start_ns + run->counts->elapsed_ns)
		run->interval_ns = after(run->interval_ns, run->opts->interval_ms);
	return NULL;
}

static bool has_all_intervals(const struct count_run *run)
{
	return run->opts->interval_count && run->intervals >= run->opts->interval_count;
}

static struct tacho_error *do_what_is_due(struct count_run *run)
{
	uint64_t now = tacho_clock_ns();

	if (now >= run->enable_ns) {
		run->enable_ns = NEVER;
		TACHO_TRY(handle_command(run, TACHO_CONTROL_ENABLE, NULL));
		start_clock(run);
	}
	if (now >= run->interval_ns) {
		run->counts->elapsed_ns = now - run->start_ns;
		TACHO_TRY(end_interval(run));
	}
	run->stopping |= now >= run->timeout_ns || has_all_intervals(run);
	return NULL;
}

/* The command has the first signal to act on as it likes; a second ends the run regardless. */
static void take_signals(struct count_run *run)
{
	if (!tacho_signals_pass_on(run->opts->signal_fd, &run->child))
		return;
	run->stopping |= !run->child.pid || run->result->interrupted;
	run->result->interrupted = true;
}

static struct tacho_error *wait_for_input(struct count_run *run)
{
	struct pollfd inputs[] = { { run->opts->signal_fd, POLLIN, 0 },
				   { run->opts->control->fd, POLLIN, 0 },
				   { run->outlived ? tacho_exit_watch_fd(&run->exit_watch) : -1,
				     POLLIN, 0 } };
	uint64_t due = TACHO_MIN(run->enable_ns, TACHO_MIN(run->interval_ns, run->timeout_ns));
	uint64_t now = tacho_clock_ns(), wait_ns = due > now ? due - now : 0;

	wait_ns = TACHO_MIN(wait_ns, run->child.pid ? 3600 * TACHO_NS_PER_S : TARGET_CHECK_NS);

	struct timespec wait = { (time_t)(wait_ns / TACHO_NS_PER_S),
				 (long)(wait_ns % TACHO_NS_PER_S) };
	if (ppoll(inputs, TACHO_COUNT(inputs), &wait, NULL) < 0 && errno != EINTR)
		return tacho_error_os(errno, "cannot wait");
	if (inputs[0].revents)
		take_signals(run);
	return tacho_control_serve(run->opts->control, handle_command, run, run->diagnostics);
}

static bool has_ended(struct count_run *run)
{
	const struct tacho_target *target = run->target;

	if (!run->child.pid)
		return tacho_target_has_ended(target) &&
		       !tacho_exit_watch_running(&run->exit_watch);
	if (!tacho_child_has_ended(&run->child))
		return false;
	if (target->kind != TACHO_TARGET_COMMAND || !target->tree || run->result->interrupted ||
	    !tacho_exit_watch_running(&run->exit_watch))
		return true;
	run->outlived = true;
	return false;
}

static uint64_t to_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * TACHO_NS_PER_S + (uint64_t)time.tv_usec * 1000;
}

/* One that ignores SIGTERM is killed, after a time or at the next signal to us. */
static void end_command(struct count_run *run)
{
	const int patience_ms = 2000;
	struct pollfd signals = { run->opts->signal_fd, POLLIN, 0 };

	if (!run->child.pid || run->child.gate >= 0)
		return;
	tacho_child_signal(&run->child, SIGTERM);
	while (!tacho_child_has_ended(&run->child))
		if (poll(&signals, 1, patience_ms) == 0 || tacho_signals_take(signals.fd))
			tacho_child_signal(&run->child, SIGKILL);
}

static struct tacho_error *finish(struct count_run *run)
{
	const struct tacho_child *child = &run->child;
	struct tacho_counts *counts = run->counts;

	run->result->signal = child->signal;
	run->result->exit_status = child->exit_status;
	if (has_all_intervals(run))
		return NULL;
	counts->elapsed_ns = tacho_clock_ns() - run->start_ns;
	/* Stopping them all first makes the spans of many counters agree. */
	TACHO_TRY(tacho_counts_switch(counts, false));
	end_command(run);
	counts->has_usage = child->ended && !run->outlived;
	counts->user_ns = to_ns(child->usage.ru_utime);
	counts->system_ns = to_ns(child->usage.ru_stime);
	return run->opts->interval_ms ? end_interval(run) : tacho_counts_read(counts);
}

/* A counter is enabled for as long as the threads that have it run. */
static void check_coverage(const struct count_run *run)
{
	if (run->target->kind != TACHO_TARGET_COMMAND || run->opts->delay_ms || run->was_switched)
		return;
	tacho_vec_each(counter, &run->counts->counters) {
		const struct tacho_counter_instance *instance = counter->instances.items;

		if (counter->live.attr.inherit && counter->live.attr.enable_on_exec &&
		    !counter->live.attr.pinned && !tacho_counter_is_for_one_kind(counter) &&
		    instance->fd >= 0) {
			tacho_secure_exec_check(&run->child, instance->now.enabled_ns,
						run->diagnostics);
			return;
		}
	}
}

static struct tacho_error *measure(struct count_run *run)
{
	TACHO_TRY(start(run));
	while (!run->stopping && !has_ended(run)) {
		TACHO_TRY(wait_for_input(run));
		TACHO_TRY(do_what_is_due(run));
	}
	take_signals(run);

	const bool exited = run->outlived || (run->child.ended && !run->result->interrupted);
	TACHO_TRY(finish(run));
	if (exited && !has_all_intervals(run))
		check_coverage(run);
	if (exited)
		tacho_exit_watch_warn(&run->exit_watch, run->target, run->child.program,
				      run->diagnostics);
	return NULL;
}

struct tacho_error *tacho_counts_run(struct tacho_counts *counts, struct tacho_target *target,
				     const struct tacho_run_opts *opts,
				     struct tacho_diagnostics *diagnostics,
				     struct tacho_run_result *out)
{
	struct count_run run = { counts, target, opts, diagnostics, .result = out };

	*out = (struct tacho_run_result){ 0 };

	struct tacho_error *err = measure(&run);
	end_command(&run);
	tacho_child_fini(&run.child);
	tacho_exit_watch_fini(&run.exit_watch);
	return err;
}
