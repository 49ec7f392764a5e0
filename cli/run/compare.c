#include "run/compare.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "compare/commands.h"
#include "compare/markdown.h"
#include "format/block.h"
#include "input.h"
#include "kernel/signals.h"
#include "report/diff/function_changes.h"
#include "report/diff/noise.h"
#include "run/compare_summary.h"
#include "run/counters.h"
#include "terminal.h"

/* Every run's profile is kept. */
#define MOST_RUNS 1000

static struct tacho_error *set_runs(void *member, const char *text)
{
	uint64_t runs;

	TACHO_TRY(cli_parse_u64(text, MOST_RUNS, &runs));
	if (runs < 2)
		return tacho_error_new(TACHO_ERR_INVALID, "give 10 or more, or leave it out",
				       "it takes two runs or more to judge the noise");
	*(unsigned *)member = (unsigned)runs;
	return NULL;
}

const struct cli_option run_compare_options[] = {
	{ 0, "compare", CLI_FLAG, offsetof(struct run_compare_settings, wanted),
	  .help = "run two quoted commands in turns, and show what changed and in which functions" },
	{ 'r', "repeat", CLI_CALL, offsetof(struct run_compare_settings, runs), "N",
	  "run each N times (default: 10, and more if the machine is noisy)", .call = set_runs },
	{ 0 },
};

struct run_comparison {
	const struct run_compare_settings *settings;
	struct cli_record_settings *record;
	struct cli_compared commands;
	struct cli_input input;
	struct tacho_comparison totals;
	struct tacho_profile *profile; /* with an input for each run */
	struct tacho_function_changes functions;
	struct tacho_diagnostics diagnostics; /* the recorders' */
	struct cli_changes changes;
	int signal; /* that stopped it, or 0 */
};

static void run_comparison_fini(struct run_comparison *comparison)
{
	cli_changes_fini(&comparison->changes);
	tacho_diagnostics_fini(&comparison->diagnostics);
	tacho_function_changes_fini(&comparison->functions);
	tacho_profile_free(comparison->profile);
	tacho_comparison_fini(&comparison->totals);
	cli_input_fini(&comparison->input);
	cli_compared_fini(&comparison->commands);
}

static struct tacho_error *check(const struct run_compare_settings *settings,
				 const struct cli_record_settings *record, int operands)
{
	const struct tacho_recorder_opts *opts = &record->recorder;
	const struct {
		bool made;
		const char *mistake, *remedy;
	} mistakes[] = {
		{ !settings->wanted, "-r, --fail-above and --markdown are about a comparison",
		  "write it like: tacho run --compare 'OLD' 'NEW'" },
		{ operands != 2, "--compare takes two commands",
		  "quote each: tacho run --compare 'OLD' 'NEW'" },
		{ !cli_record_follows_command(record), "--compare measures only its two commands",
		  "leave out -p, -t, -u, -a and -C" },
		{ opts->delay_ns || opts->duration_ns || opts->control || opts->max_bytes,
		  "--compare measures whole runs",
		  "leave out -D, --duration, --control and --max-size" },
		{ opts->output.writer.path || settings->wants_page, "--compare writes no files",
		  "leave out -o, --html and --source-dir; for a page, record each and use 'tacho diff'" },
		{ settings->quiet + settings->json + settings->gate.markdown > 1,
		  "-q, --json and --markdown cannot be combined", "choose one" },
	};

	for (size_t i = 0; i < TACHO_COUNT(mistakes); i++)
		if (mistakes[i].made)
			return tacho_error_new(TACHO_ERR_INVALID, mistakes[i].remedy, "%s",
					       mistakes[i].mistake);
	return NULL;
}

static struct tacho_error *prepare(struct run_comparison *comparison, struct cli_operands operands,
				   char **argv)
{
	const struct run_compare_settings *settings = comparison->settings;
	struct cli_record_settings *record = comparison->record;

	TACHO_TRY(check(settings, record, operands.count));
	TACHO_TRY(tacho_stack_filter_check(&settings->stack_filter));
	TACHO_TRY(cli_compared_init(&comparison->commands, operands.words));
	TACHO_TRY(cli_record_prepare(record, comparison->commands.argv[0].items, argv));
	record->recorder.command_stdout = settings->gate.markdown ? STDERR_FILENO : -1;
	comparison->input.native = settings->native;
	comparison->input.no_runtimes = record->recorder.sampling.no_runtimes;
	comparison->totals = (struct tacho_comparison){ settings->gate.gate, !record->default_event,
							.fixed_runs = settings->runs };
	return NULL;
}

/* The next run, into `fd`. */
static struct tacho_error *record_run(struct run_comparison *comparison, int fd,
				      struct run_totals *out_totals, uint64_t *out_elapsed_ns)
{
	const unsigned side = tacho_comparison_side(&comparison->totals);
	struct tacho_recorder_opts *opts = &comparison->record->recorder;
	const int niceness = getpriority(PRIO_PROCESS, (id_t)gettid());
	TACHO_SCOPED(tacho_recorder) recorder = NULL;
	TACHO_SCOPED(run_counters) counters = NULL;
	struct tacho_recorder_outcome outcome;

	opts->command = comparison->commands.argv[side].items;
	opts->output.writer.fd = fd;
	TACHO_TRY(tacho_recorder_open(opts, &comparison->diagnostics, &recorder));
	TACHO_TRY(run_counters_open(opts->catalog, opts->target,
				    tacho_recorder_child(recorder)->pid, !opts->sampling.no_inherit,
				    &counters));
	TACHO_TRY(tacho_recorder_run(recorder, &outcome));
	/* The recorder has raised it, and the next command would inherit that. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), niceness);
	comparison->signal = outcome.signal;
	if (outcome.signal)
		return tacho_error_new(TACHO_ERR_OS, NULL, "interrupted, so nothing is compared");
	if (outcome.exit_status)
		return cli_compared_failure(&comparison->commands, side, outcome.exit_status);
	*out_elapsed_ns = outcome.elapsed_ns;
	return run_counters_read(counters, out_totals);
}

static struct tacho_error *read_run(struct run_comparison *comparison, int fd)
{
	struct tacho_input *file;
	struct tacho_stream *stream;

	TACHO_TRY(tacho_input_open_fd(
		fd, tacho_comparison_side(&comparison->totals) ? "new" : "old", &file));
	TACHO_TRY(cli_input_open_stream(&comparison->input, file, &stream));
	TACHO_TRY(tacho_profile_read(comparison->profile, stream));
	cli_input_done(&comparison->input);
	return NULL;
}

static struct tacho_error *take_events(struct run_comparison *comparison)
{
	const struct tacho_profile *profile = comparison->profile;
	const uint32_t input = comparison->totals.runs;

	for (uint32_t id = 0; id < profile->events.count; id++) {
		const struct tacho_profile_event *event = &profile->events.items[id];
		const struct tacho_quantity blank = {
			event->name, event->nanoseconds ? "ns" : "",
			.step = fmax(tacho_sample_period(profile, id, input), 1), .gated = true
		};

		if (!tacho_recorded_event_is_dummy(event->recorded))
			TACHO_TRY(tacho_comparison_take(
				&comparison->totals, blank,
				(double)tacho_profile_total(profile, id, input).period));
	}
	return NULL;
}

static struct tacho_error *add_run(struct run_comparison *comparison)
{
	struct tacho_comparison *totals = &comparison->totals;
	struct tacho_quantity time = { "CPU time", "ns", .step = 1,
				       .gated = !totals->gates_events };
	TACHO_AUTOCLOSE int fd = -1;
	struct run_totals counted = { 0 };
	uint64_t elapsed_ns = 0;

	TACHO_TRY(tacho_spool_open(&fd));
	TACHO_TRY(record_run(comparison, fd, &counted, &elapsed_ns));
	TACHO_TRY(read_run(comparison, fd));
	if (totals->gates_events)
		TACHO_TRY(take_events(comparison));
	TACHO_TRY(tacho_comparison_take(
		totals, time,
		counted.known[RUN_CPU_NS] ? (double)counted.counts[RUN_CPU_NS] : NAN));
	time.name = "elapsed";
	TACHO_TRY(tacho_comparison_take(totals, time, (double)elapsed_ns));
	tacho_comparison_end_run(totals);
	return NULL;
}

/* It leaves the profile ready for more runs. */
static struct tacho_error *judge_functions(struct run_comparison *comparison)
{
	struct tacho_profile *profile = comparison->profile;

	tacho_function_changes_fini(&comparison->functions);
	TACHO_TRY(tacho_profile_filter_stacks(profile));
	TACHO_TRY(tacho_function_changes_init(&comparison->functions, profile, 0));
	tacho_profile_unfilter_stacks(profile);
	tacho_diagnostics_drop(&profile->diagnostics, TACHO_WARN_NO_MATCH);
	return NULL;
}

static struct tacho_error *measure(struct run_comparison *comparison)
{
	const struct tacho_profile_opts opts = { .needs = TACHO_NEED_SYMBOL | TACHO_NEED_NO_OFFSETS,
						 .stack_filter = comparison->settings->stack_filter,
						 .merge_hybrid = true };
	const struct tacho_comparison *totals = &comparison->totals;
	const uint64_t start_ns = tacho_clock_ns();
	bool is_clear;

	TACHO_TRY(tacho_profile_new(&opts, &comparison->profile));
	TACHO_TRY(tacho_signals_open(&comparison->record->recorder.signal_fd));
	do {
		do
			TACHO_TRY(add_run(comparison));
		while (tacho_comparison_goes_on(totals, tacho_clock_ns() - start_ns));
		TACHO_TRY(judge_functions(comparison));
		is_clear = (totals->gate.is_set || tacho_comparison_is_precise(totals)) &&
			   tacho_function_changes_explain_total(&comparison->functions);
	} while (!is_clear && tacho_comparison_may_refine(totals, tacho_clock_ns() - start_ns));
	return NULL;
}

static struct tacho_error *gather_changes(struct run_comparison *comparison)
{
	struct cli_changes *changes = &comparison->changes;
	const char *unit = comparison->profile->events.items->nanoseconds ? "ns" : "";

	TACHO_TRY(cli_changes_take_runs(changes, &comparison->totals, comparison->commands.texts));
	changes->part_title = "function";
	tacho_vec_each(function, &comparison->functions.functions) {
		const struct cli_change part = { function->name ? function->name : "[no symbol]",
						 function->place, unit,
						 .change = function->change };

		if (tacho_change_is_real(part.change) && !tacho_vec_push(&changes->parts, part))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *show(struct run_comparison *comparison)
{
	const struct run_compare_settings *settings = comparison->settings;
	struct tacho_profile *profile = comparison->profile;
	TACHO_LOCAL(tacho_text) out = { 0 };

	tacho_profile_diagnose(profile);
	TACHO_TRY(tacho_profile_filter_stacks(profile));
	cli_record_drop_routine(comparison->record, &comparison->diagnostics);
	tacho_diagnostics_copy(&profile->diagnostics, &comparison->diagnostics, NULL);
	if (comparison->totals.gate.is_set && comparison->totals.gates_events)
		TACHO_TRY(tacho_check_totals(profile));
	TACHO_TRY(gather_changes(comparison));
	if (settings->quiet)
		return NULL;
	cli_show_diagnostics_as(&profile->diagnostics, settings->json);
	if (settings->gate.markdown) {
		cli_changes_markdown(&comparison->changes, &out);
		return cli_flush(&out);
	}
	if (settings->json)
		run_compare_json(&comparison->changes, profile->events.items, &out);
	else
		run_compare_text(&comparison->changes, profile->events.items, STDERR_FILENO, &out);
	return tacho_text_flush(&out, STDERR_FILENO, "standard error");
}

int run_compare(const struct run_compare_settings *settings, struct cli_record_settings *record,
		struct cli_operands operands, char **argv)
{
	TACHO_LOCAL(run_comparison) comparison = { .settings = settings, .record = record };
	struct tacho_error *err = prepare(&comparison, operands, argv);

	if (err)
		return cli_misuse("run", err);
	if (!settings->quiet && !settings->json && isatty(STDERR_FILENO))
		fputs("tacho: recording the two commands in turns\n", stderr);
	err = measure(&comparison);
	if (cli_fail(err ? err : show(&comparison))) {
		if (comparison.signal)
			cli_die_of(comparison.signal);
		return CLI_EXIT_FAILURE;
	}
	if (!settings->quiet || cli_gate_status(&comparison.changes))
		cli_gate_show(&comparison.changes, settings->json);
	return cli_gate_status(&comparison.changes);
}
