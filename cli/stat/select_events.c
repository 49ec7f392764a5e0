/* From the options of `stat` to its counters and metrics. */
#include "stat/session.h"

static struct tacho_error *add_named(struct stat_session *session,
				     const struct stat_event_option *option)
{
	struct tacho_counts *counts = &session->counts;
	size_t index = counts->counters.count;

	TACHO_TRY(tacho_counts_parse(counts, session->catalog, option->text,
				     &session->settings->output.diagnostics));
	if (!option->filter)
		return NULL;

	/* As in perf: the last event, with the rest of its wildcard. */
	const char *last = strrchr(option->text, ',');
	if (last && !strpbrk(last, "*?["))
		index = counts->counters.count - 1;
	for (; index < counts->counters.count; index++) {
		struct tacho_counter *counter = &counts->counters.items[index];

		if (counter->kind != TACHO_EVENT_TRACEPOINT)
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"give the tracepoint an -e of its own, just before --filter",
				"--filter is for tracepoints, and %s is not one",
				counter->live.name);
		counter->filter = option->filter;
	}
	return NULL;
}

static struct tacho_error *add_counters(struct stat_session *session)
{
	struct stat_settings *settings = session->settings;
	struct tacho_counts *counts = &session->counts;
	const size_t first = counts->counters.count;

	tacho_vec_each(option, &settings->events)
		TACHO_TRY(add_named(session, option));
	if (!settings->no_events && !settings->events.count &&
	    !settings->shown.metric_names.length && !settings->shown.formulas.count)
		TACHO_TRY(tacho_counts_add_usual(counts, session->catalog,
						 session->metrics.whole_cpus));
	TACHO_TRY(tacho_counts_add_details(counts, session->catalog, settings->details));
	for (size_t i = first; settings->one_group && i < counts->counters.count; i++)
		counts->counters.items[i].leader = first;
	return tacho_metrics_add(&session->metrics,
				 tacho_text_string(&settings->shown.metric_names), first);
}

static struct tacho_error *add_for_each_cgroup(struct stat_session *session)
{
	struct tacho_text *cgroups = &session->settings->target.cgroups;
	char *rest = tacho_arena_strdup(&session->counts.arena, session->settings->each_cgroup);

	if (!rest)
		return tacho_error_no_memory();
	for (const char *name; (name = strsep(&rest, ","));) {
		size_t index = session->counts.counters.count;

		TACHO_TRY(add_counters(session));
		while (index++ < session->counts.counters.count)
			tacho_text_printf(cgroups, "%s,", name);
	}
	return tacho_text_check(cgroups);
}

struct tacho_error *stat_session_choose(struct stat_session *session)
{
	struct stat_settings *settings = session->settings;
	const struct tacho_target_opts *target = &settings->target;

	TACHO_TRY(cli_event_catalog(&settings->tables, &session->catalog));
	session->counts.adds_slots = true;
	session->metrics = (struct tacho_metrics){
		.inputs = { .counts = &session->counts,
			    .catalog = session->catalog,
			    .diagnostics = &settings->output.diagnostics,
			    .ungrouped = settings->ungrouped_metrics,
			    .unshared = settings->unshared_metrics },
		.whole_cpus = !target->pids && !target->tids && !target->user &&
			      (target->all_cpus || target->cpus),
	};
	TACHO_TRY(stat_shown_define(&settings->shown, &session->metrics));
	TACHO_TRY(settings->each_cgroup ? add_for_each_cgroup(session) : add_counters(session));
	tacho_vec_each(counter, &session->counts.counters) {
		if (settings->all_user || settings->all_kernel) {
			counter->live.attr.exclude_kernel = settings->all_user;
			counter->live.attr.exclude_user = settings->all_kernel;
		}
	}
	return NULL;
}
