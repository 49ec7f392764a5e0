#include "stat/settings.h"

#include <limits.h>

#define AT(member) offsetof(struct stat_settings, member)
#define SHOWN(member) offsetof(struct stat_shown, member)
#define COMPARISON_RUNS 10
#define DEEPEST_TOPDOWN_LEVEL 6

void stat_shown_fini(struct stat_shown *shown)
{
	tacho_text_fini(&shown->metric_names);
	tacho_vec_fini(&shown->formulas);
}

void stat_settings_fini(struct stat_settings *settings)
{
	tacho_vec_fini(&settings->events);
	tacho_target_opts_fini(&settings->target);
	stat_shown_fini(&settings->shown);
	stat_output_fini(&settings->output);
}

static struct tacho_error *add_events(void *member, const char *text)
{
	struct stat_settings *settings = member;

	return tacho_vec_push(&settings->events, (struct stat_event_option){ text, NULL })
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *add_filter(void *member, const char *filter)
{
	struct stat_settings *settings = member;

	if (!settings->events.count || tacho_vec_last(&settings->events)->filter)
		return tacho_error_new(TACHO_ERR_INVALID, "join several conditions with &&",
				       "give it once, after the -e of its tracepoint");
	tacho_vec_last(&settings->events)->filter = filter;
	return NULL;
}

const struct cli_option stat_event_options[] = {
	{ 'e', "event", CLI_CALL, 0, "EVENT,...", "what to count; 'tacho list' shows the events",
	  .call = add_events },
	{ 0, "filter", CLI_CALL, 0, "CONDITION", "filter the preceding tracepoint",
	  .call = add_filter },
	{ 'd', "detailed", CLI_COUNTER, AT(details),
	  .help = "add cache events; -dd and -ddd add more" },
	{ 'n', "null", CLI_FLAG, AT(no_events),
	  .help = "count nothing, and only measure the time" },
	{ 'g', "group", CLI_FLAG, AT(one_group), .help = "put all the events in one group" },
	{ 0, "all-user", CLI_FLAG, AT(all_user), .help = "count in user space only" },
	{ 0, "all-kernel", CLI_FLAG, AT(all_kernel), .help = "count in the kernel only" },
	{ 'i', "no-inherit", CLI_FLAG, AT(no_inherit),
	  .help = "leave out new threads and processes" },
	{ 0, "for-each-cgroup", CLI_STRING, AT(each_cgroup), "NAME,...",
	  .help = "with -a or -C, count every event in each of these cgroups" },
	{ 0, "no-merge", CLI_FLAG, AT(unmerged),
	  .help = "do not merge the instances of an uncore PMU" },
	{ 0, "metric-no-group", CLI_FLAG, AT(ungrouped_metrics),
	  .help = "do not group a metric's events" },
	{ 0, "metric-no-merge", CLI_FLAG, AT(unshared_metrics),
	  .help = "give each metric a group of its own" },
	{ 0 },
};

static struct tacho_error *set_runs(void *member, const char *text)
{
	struct stat_settings *settings = member;
	uint64_t runs;

	TACHO_TRY(cli_parse_u64(text, UINT_MAX / 2, &runs));
	settings->runs = (unsigned)runs;
	settings->runs_given = true;
	return NULL;
}

static struct tacho_error *set_delay(void *member, const char *text)
{
	uint64_t ms = 0;
	const bool until_enabled = strcmp(text, "-1") == 0;

	if (!until_enabled)
		TACHO_TRY(cli_parse_u64(text, INT_MAX, &ms));
	*(int *)member = until_enabled ? -1 : (int)ms;
	return NULL;
}

const struct cli_option stat_run_options[] = {
	{ 'r', "repeat", CLI_CALL, 0, "N",
	  "run N times, and show means and standard errors; 0: print each run, forever",
	  .call = set_runs },
	{ 0, "compare", CLI_FLAG, AT(compare),
	  .help = "run two quoted commands alternately (default: -r 10), and show what changed" },
	{ 0, "table", CLI_FLAG, AT(table), .help = "with -r, show the time of each run" },
	{ 'I', "interval-print", CLI_UNSIGNED, AT(interval_ms), "MS",
	  .help = "print what was counted in each interval" },
	{ 0, "interval-count", CLI_UNSIGNED, AT(interval_count), "N",
	  .help = "stop after N intervals" },
	{ 0, "timeout", CLI_UNSIGNED, AT(timeout_ms), "MS", .help = "stop after this time" },
	{ 'D', "delay", CLI_CALL, AT(delay_ms), "MS",
	  "start counting after this time; -1: when --control says so", .call = set_delay },
	{ 0, "control", CLI_STRING, AT(control), "fifo:CTL[,ACK]",
	  .help = "read the commands enable, disable and stop; also fd:CTL[,ACK]" },
	{ 0, "pre", CLI_STRING, AT(before), "COMMAND",
	  .help = "a shell command to run before each run" },
	{ 0, "post", CLI_STRING, AT(after), "COMMAND",
	  .help = "a shell command to run after each run" },
	{ 'S', "sync", CLI_FLAG, AT(sync), .help = "call sync before each run" },
	{ 'v', "verbose", CLI_COUNTER, AT(output.verbosity),
	  .help = "also show each raw count and its times, and warnings even among -x or -j" },
	{ 0 },
};

#define AGGREGATION(function, value)                                                               \
	static struct tacho_error *function(void *member,                                          \
					    const char *none __attribute__((unused)))              \
	{                                                                                          \
		((struct stat_shown *)member)->by = value;                                         \
		((struct stat_shown *)member)->by_given = true;                                    \
		return NULL;                                                                       \
	}
AGGREGATION(per_cpu, TACHO_BY_CPU)
AGGREGATION(per_core, TACHO_BY_CORE)
AGGREGATION(per_die, TACHO_BY_DIE)
AGGREGATION(per_socket, TACHO_BY_SOCKET)
AGGREGATION(per_node, TACHO_BY_NODE)
AGGREGATION(per_thread, TACHO_BY_THREAD)

static struct tacho_error *add_metrics(void *member, const char *names)
{
	tacho_text_printf(member, "%s,", names ? names : "TopdownL1");
	return tacho_text_check(member);
}

static struct tacho_error *add_levels(void *member, const char *text)
{
	uint64_t deepest;

	TACHO_TRY(cli_parse_u64(text, DEEPEST_TOPDOWN_LEVEL, &deepest));
	for (unsigned level = 1; level <= TACHO_MAX(deepest, 1); level++)
		tacho_text_printf(member, "TopdownL%u,", level);
	return tacho_text_check(member);
}

static struct tacho_error *add_formula(void *member, const char *text)
{
	struct stat_shown *shown = member;

	return tacho_vec_push(&shown->formulas, text) ? NULL : tacho_error_no_memory();
}

const struct cli_option stat_shown_options[] = {
	{ 'M', "metrics", CLI_CALL, SHOWN(metric_names), "NAME,...",
	  "metrics, or groups of them; 'tacho list metric' shows them", .call = add_metrics },
	{ 0, "metric", CLI_CALL, 0, "NAME=FORMULA", "a metric of your own", .call = add_formula },
	{ 0, "topdown", CLI_CALL, SHOWN(metric_names), NULL, "the same as -M TopdownL1",
	  .call = add_metrics },
	{ 0, "td-level", CLI_CALL, SHOWN(metric_names), "N",
	  "the top-down metrics of levels 1 to N", .call = add_levels },
	{ 'A', "no-aggr", CLI_CALL, 0, NULL, "show each CPU", .call = per_cpu },
	{ 0, "per-core", CLI_CALL, 0, NULL, "show each core", .call = per_core },
	{ 0, "per-die", CLI_CALL, 0, NULL, "show each die", .call = per_die },
	{ 0, "per-socket", CLI_CALL, 0, NULL, "show each socket", .call = per_socket },
	{ 0, "per-node", CLI_CALL, 0, NULL, "show each NUMA node", .call = per_node },
	{ 0, "per-thread", CLI_CALL, 0, NULL, "show each thread of -p, -t, -u or -a",
	  .call = per_thread },
	{ 0, "no-scale", CLI_FLAG, SHOWN(no_scale), .help = "do not scale multiplexed events" },
	{ 0, "summary", CLI_FLAG, SHOWN(summary), .help = "after the intervals, show the totals" },
	{ 0 },
};

struct tacho_error *stat_shown_define(const struct stat_shown *shown, struct tacho_metrics *metrics)
{
	tacho_vec_each(formula, &shown->formulas)
		TACHO_TRY(tacho_metrics_define(metrics, *formula));
	return NULL;
}

struct tacho_error *stat_settings_check(struct stat_settings *settings,
					struct cli_operands operands)
{
	struct tacho_target_opts *target = &settings->target;
	const struct stat_shown *shown = &settings->shown;
	const bool has_threads = target->pids || target->tids || target->user;
	const bool per_thread = shown->by == TACHO_BY_THREAD;

	target->all_cpus |= !operands.count && !has_threads;
	target->all_threads = per_thread;
	if (!settings->runs_given)
		settings->runs = settings->compare ? COMPARISON_RUNS : 1;

	const bool has_cpus = !has_threads && (target->all_cpus || target->cpus);
	const bool has_cgroups = target->cgroups.length || settings->each_cgroup;
	const struct {
		bool made;
		const char *mistake, *remedy;
	} mistakes[] = {
		{ settings->compare && operands.count != 2, "--compare takes two commands",
		  "quote each: tacho stat --compare 'CMD A' 'CMD B'" },
		{ settings->compare && settings->runs < 2,
		  "--compare needs two runs or more to judge the noise",
		  "give -r 10, or more for small changes" },
		{ settings->compare && (settings->interval_ms || shown->by_given ||
					settings->table || settings->recording ||
					settings->output.metrics_only || settings->each_cgroup),
		  "--compare shows only the totals of whole runs",
		  "leave out record, -I, -A, --per-*, --table, --metric-only and --for-each-cgroup" },
		{ !settings->compare && (settings->gate.gate.is_set || settings->gate.markdown),
		  "--fail-above and --markdown are about a comparison",
		  "write it like: tacho stat --compare 'CMD A' 'CMD B'" },
		{ settings->gate.gate.is_set && settings->timeout_ms,
		  "--timeout would hide a slower run from --fail-above",
		  "put 'timeout' in the commands, so that a run that hangs fails" },
		{ settings->gate.markdown &&
			  (!stat_output_is_table(&settings->output) || settings->output.quiet),
		  "--markdown, -x, -j and --quiet are different forms", "give only one of them" },
		{ settings->runs != 1 && !operands.count, "-r needs a command to repeat",
		  "end with one, such as: -- sleep 1" },
		{ settings->runs != 1 && settings->recording, "a recording holds one run",
		  "leave out -r" },
		{ settings->table &&
			  (settings->runs < 2 || !stat_output_is_table(&settings->output)),
		  "--table lists repeated runs, in the text form",
		  "add -r N, and leave out -x and -j" },
		{ (settings->interval_count || shown->summary || settings->output.clear) &&
			  !settings->interval_ms,
		  "--interval-count, --interval-clear and --summary are about intervals",
		  "add -I MS" },
		{ settings->delay_ms < 0 && !settings->control,
		  "with -D -1, nothing would start the counters",
		  "add --control fifo:CTL, and write 'enable' to it" },
		{ per_thread && !has_threads && (!target->all_cpus || target->cpus),
		  "--per-thread needs existing threads", "add -p, -t or -a, and leave out -C" },
		{ shown->by_given && !per_thread && !has_cpus,
		  "-A and the --per- options divide up whole CPUs",
		  "add -a or -C, and leave out -p and -t" },
		{ settings->all_user && settings->all_kernel,
		  "--all-user and --all-kernel leave nothing to count", "give only one of them" },
		{ settings->no_events && (settings->events.count || settings->details ||
					  shown->metric_names.length || shown->formulas.count ||
					  settings->recording),
		  "-n counts nothing", "leave it out, or else record, -e, -d and the metrics" },
		{ settings->each_cgroup && target->cgroups.length,
		  "-G and --for-each-cgroup both choose cgroups", "give only one of them" },
		{ settings->recording && has_cgroups, "a recording of counts cannot hold cgroups",
		  "print them to a file with -x or -j, and -o" },
	};

	for (size_t i = 0; i < TACHO_COUNT(mistakes); i++)
		if (mistakes[i].made)
			return tacho_error_new(TACHO_ERR_INVALID, mistakes[i].remedy, "%s",
					       mistakes[i].mistake);
	settings->output.markdown = settings->gate.markdown;
	return stat_output_check(&settings->output);
}
