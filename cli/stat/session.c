#include "stat/session.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernel/signals.h"

void stat_session_fini(struct stat_session *session)
{
	if (session->signal_fd > 0)
		close(session->signal_fd);
	tacho_control_fini(&session->control);
	tacho_count_store_fini(&session->store);
	tacho_aggregate_fini(&session->aggregate);
	tacho_metrics_fini(&session->metrics);
	tacho_counts_fini(&session->counts);
	tacho_target_fini(&session->target);
	tacho_catalog_free(session->catalog);
}

struct tacho_error *stat_session_prepare(struct stat_session *session)
{
	struct stat_settings *settings = session->settings;

	session->inheritance = tacho_inheritance_save();
	session->aggregate =
		(struct tacho_aggregate){ .counts = &session->counts,
					  .by = settings->shown.by_given ? settings->shown.by
									 : TACHO_BY_NOTHING,
					  .unscaled = settings->shown.no_scale,
					  .unmerged = settings->unmerged };
	TACHO_TRY(tacho_target_init(&session->target, &settings->target,
				    &settings->output.diagnostics));
	if (session->target.cgroups.count > TACHO_MAX(session->counts.counters.count, 1))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "to count every event in each, use --for-each-cgroup",
				       "-G names more cgroups than there are events");
	if (settings->shown.by_given)
		TACHO_TRY(tacho_topology_read(&session->counts.topology));
	TACHO_TRY(tacho_control_init(&session->control, settings->control));
	TACHO_TRY(stat_output_open(&settings->output));
	return tacho_signals_open(&session->signal_fd);
}

struct stat_view stat_session_view(struct stat_session *session)
{
	struct stat_settings *settings = session->settings;

	return (struct stat_view){
		.output = &settings->output,
		.aggregate = &session->aggregate,
		.metrics = &session->metrics,
		.span = settings->interval_ms ? STAT_SUMMARY : STAT_WHOLE,
		.repeated = settings->runs > 1,
		.busy_only = settings->target.all_threads && session->metrics.whole_cpus,
		.of_command = session->target.kind == TACHO_TARGET_COMMAND,
	};
}

static bool records_to_stdout(const struct stat_settings *settings)
{
	return settings->recording && strcmp(settings->recording, "-") == 0;
}

static struct tacho_error *open_store(struct stat_session *session)
{
	const struct stat_settings *settings = session->settings;
	const struct tacho_count_config config = { session->aggregate.by, settings->interval_ms,
						   session->aggregate.unscaled };
	const struct tacho_writer_opts output = { .path = records_to_stdout(settings)
								  ? NULL
								  : settings->recording,
						  .fd = STDOUT_FILENO };

	if (!output.path && isatty(STDOUT_FILENO))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "pipe it to 'tacho stat report -i -', or name a file",
				       "a recording cannot go to a terminal");
	return tacho_count_store_open(&session->store, &session->counts, session->catalog,
				      &session->target, config, &output, session->command_line);
}

static struct tacho_error *print_interval(struct stat_session *session)
{
	const struct tacho_aggregate *whole = &session->aggregate;
	TACHO_LOCAL(tacho_aggregate)
	aggregate = { .counts = whole->counts,
		      .by = whole->by,
		      .unscaled = whole->unscaled,
		      .unmerged = whole->unmerged };
	struct stat_view view = stat_session_view(session);

	view.aggregate = &aggregate;
	view.span = STAT_INTERVAL;
	TACHO_TRY(tacho_aggregate_add(&aggregate, true, &view.output->diagnostics));
	return stat_print_rows(&view);
}

static struct tacho_error *on_phase(void *context, enum tacho_run_phase phase)
{
	struct stat_session *session = context;
	struct stat_settings *settings = session->settings;
	struct stat_output *output = &settings->output;

	if (phase == TACHO_RUN_OPENED && settings->recording)
		TACHO_TRY(open_store(session));
	if (phase == TACHO_RUN_INTERVAL && settings->recording)
		TACHO_TRY(tacho_count_store_round(&session->store, &session->counts, false));
	if (phase == TACHO_RUN_INTERVAL)
		TACHO_TRY(print_interval(session));
	if ((phase == TACHO_RUN_ENABLED || phase == TACHO_RUN_DISABLED) && !output->quiet &&
	    stat_output_takes_messages(output))
		fprintf(stderr, "Events %s\n", phase == TACHO_RUN_ENABLED ? "enabled" : "disabled");
	return stat_output_flush(output);
}

static struct tacho_error *run_hook(const char *option, const char *command,
				    const struct tacho_run_opts *opts)
{
	char *const argv[] = { "/bin/sh", "-c", (char *)command, NULL };
	TACHO_LOCAL(tacho_child) child = { 0 };

	if (!command)
		return NULL;
	TACHO_TRY(tacho_child_init(&child, argv, opts->stdout_fd, opts->inheritance));
	TACHO_TRY(tacho_child_release(&child));
	tacho_child_wait(&child);
	if (child.exit_status)
		return tacho_error_new(TACHO_ERR_OS, "if that is no failure, end it with '|| true'",
				       "the %s command ended with status %d", option,
				       child.exit_status);
	return NULL;
}

static void print_readings(const struct tacho_counts *counts)
{
	tacho_vec_each(counter, &counts->counters)
		tacho_vec_each(instance, &counter->instances)
			fprintf(stderr, "%s: %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
				counter->live.name, instance->now.value, instance->now.enabled_ns,
				instance->now.running_ns);
}

struct tacho_error *stat_session_run(struct stat_session *session, char *const *argv)
{
	struct stat_settings *settings = session->settings;
	const struct tacho_run_opts opts = {
		.argv = argv,
		.stdout_fd =
			records_to_stdout(settings) || settings->gate.markdown ? STDERR_FILENO : -1,
		.inheritance = &session->inheritance,
		.open_flags = TACHO_OPEN_RESIDENCY |
			      (settings->no_inherit ? 0 : TACHO_OPEN_INHERIT) |
			      (session->aggregate.by == TACHO_BY_THREAD || settings->recording
				       ? TACHO_OPEN_THREAD_NAMES
				       : 0),
		.delay_ms = settings->delay_ms,
		.interval_ms = settings->interval_ms,
		.interval_count = settings->interval_count,
		.timeout_ms = settings->timeout_ms,
		.signal_fd = session->signal_fd,
		.control = &session->control,
		.notify = on_phase,
		.context = session,
	};

	TACHO_TRY(run_hook("--pre", settings->before, &opts));
	if (settings->sync)
		sync();
	TACHO_TRY(tacho_counts_run(&session->counts, &session->target, &opts,
				   &settings->output.diagnostics, &session->result));
	if (settings->output.verbosity)
		print_readings(&session->counts);
	if (settings->recording && !settings->interval_ms)
		TACHO_TRY(tacho_count_store_round(&session->store, &session->counts, true));
	if (settings->recording)
		TACHO_TRY(tacho_writer_finish(session->store.writer));
	TACHO_TRY(tacho_aggregate_add(&session->aggregate, false, &settings->output.diagnostics));
	return run_hook("--post", settings->after, &opts);
}
