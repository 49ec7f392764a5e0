/* tacho top */
#include <signal.h>

#include "base/clock.h"
#include "commands.h"
#include "report_options.h"
#include "stack/unwind.h"
#include "top/display.h"
#include "tui/browser.h"

#define DEFAULT_DELAY_NS (2 * TACHO_NS_PER_S)
#define MIN_DELAY_NS (100 * TACHO_NS_PER_MS)
#define LEAF_STACK_BYTES 4096
#define MIN_RING_FOR_STACKS (64 * (size_t)LEAF_STACK_BYTES)
#define AT(member) offsetof(struct top_settings, member)

static const struct cli_option view_options[] = {
	{ 'd', "delay", CLI_CALL, AT(delay_ns), "TIME",
	  "time between refreshes, such as 1 or 500ms (default: 2 seconds)",
	  .call = cli_parse_duration },
	{ 'z', "zero", CLI_FLAG, AT(zero),
	  .help = "show only the latest interval (default: older samples decay by 1/8 per refresh)" },
	{ 0, "duration", CLI_CALL, AT(record.recorder.duration_ns), "TIME",
	  "stop after a time such as 30s or 5m", .call = cli_parse_duration },
	{ 0, "tui", CLI_FLAG, AT(tui), .help = "open the browser (default, on a terminal)" },
	{ 0, "stdio", CLI_FLAG, AT(stdio), .help = "print a table at each refresh" },
	{ 'E', "entries", CLI_UNSIGNED, AT(entries), "N",
	  .help = "print N rows, as --stdio does (default: what fits, or 20)" },
	{ 0, "source-dir", CLI_CALL, AT(sources), "[OLD=]DIR",
	  "where the browser looks for source files", .call = cli_add_source_directory },
	{ 0 },
};

static const struct cli_option column_options[] = {
	{ 0, "fields", CLI_STRING, AT(layout.fields), "COLUMN,...",
	  .help = "the columns to show, which also order the rows; a leading + adds" },
	{ 'n', "show-nr-samples", CLI_FLAG, AT(layout.show_count),
	  .help = "add the number of samples" },
	{ 0, "show-total-period", CLI_FLAG, AT(layout.show_period),
	  .help = "add the total period" },
	{ 'w', "column-widths", CLI_STRING, AT(layout.widths), "N,...",
	  .help = "widths; 0 is automatic" },
	{ 'H', "hierarchy", CLI_FLAG, AT(layout.hierarchy),
	  .help = "nest the rows, one level for each sort key" },
	{ 0, "group-sort-idx", CLI_UNSIGNED, AT(layout.group_sort_index), "N",
	  .help = "sort by this event of the group, from 0" },
	{ 0, "max-stack", CLI_UNSIGNED, AT(layout.profile.max_stack), "N",
	  .help = "keep N frames of each stack, from the leaf (default: all)" },
	{ 0 },
};

static const struct cli_option filter_options[] = {
	{ 0, "comms", CLI_STRING, AT(layout.profile.filter.comms), "NAME,...",
	  .help = "only threads with these names" },
	{ 0, "dsos", CLI_STRING, AT(layout.profile.filter.dsos), "NAME,...",
	  .help = "only these programs and libraries" },
	{ 0, "symbols", CLI_STRING, AT(layout.profile.filter.symbols), "NAME,...",
	  .help = "only these symbols" },
	CLI_STACK_FILTER_OPTIONS(AT(layout.profile.stack_filter)),
	{ 'K', "hide_kernel_symbols", CLI_FLAG, AT(layout.hide_kernel),
	  .help = "hide the samples in the kernel" },
	{ 'U', "hide_user_symbols", CLI_FLAG, AT(layout.hide_user),
	  .help = "hide the samples in user space" },
	{ 0, "force", CLI_FLAG, AT(names.force),
	  .help = "trust JIT maps that belong to another user" },
	{ 0 },
};

/* A runtime's function is found from the top of the stack, so copy that even for a flat view. */
static void sample_for_runtimes(struct top_settings *settings)
{
	struct tacho_sampling *sampling = &settings->record.recorder.sampling;

	/* Small buffers from -m have no room for that. */
	if (settings->record.recorder.ring_size &&
	    settings->record.recorder.ring_size < MIN_RING_FOR_STACKS)
		return;
	if (sampling->stacks.method || sampling->wall || sampling->no_runtimes ||
	    !tacho_unwind_registers())
		return;
	sampling->stacks =
		(struct tacho_stack_choice){ TACHO_STACKS_DWARF, .bytes = LEAF_STACK_BYTES };
	settings->layout.ignore_stacks = true;
}

static struct tacho_error *prepare(struct top_settings *settings, char **argv)
{
	const char *keys[] = { settings->layout.sort, settings->layout.fields };
	struct tacho_stack_choice *stacks = &settings->record.recorder.sampling.stacks;

	if (settings->tui && (settings->stdio || settings->entries))
		return tacho_error_new(TACHO_ERR_INVALID, "choose one",
				       "--tui cannot be combined with --stdio or -E");
	if (settings->delay_ns < MIN_DELAY_NS)
		return tacho_error_new(TACHO_ERR_INVALID, "use -d 100ms or more",
				       "samples arrive only ten times a second");
	settings->tui |= !settings->stdio && !settings->entries && tui_is_possible();
	if (tacho_stack_filter_is_on(&settings->layout.profile.stack_filter) && !stacks->method)
		stacks->method = tacho_unwind_registers() ? TACHO_STACKS_DWARF : TACHO_STACKS_FP;
	sample_for_runtimes(settings);
	settings->layout.default_sort = "dso,symbol";
	settings->layout.profile.merge_hybrid = true;
	if (settings->tui)
		tui_add_needs(&settings->layout);
	for (size_t i = 0; i < TACHO_COUNT(keys); i++)
		settings->record.recorder.sampling.cpu |=
			keys[i] && (strcasestr(keys[i], "cpu") || strcasestr(keys[i], "socket"));
	TACHO_TRY(tacho_stack_filter_check(&settings->layout.profile.stack_filter));
	return cli_record_prepare(&settings->record, NULL, argv);
}

static int run(int argc, char **argv)
{
	struct top_settings settings = { .record = CLI_RECORD_SETTINGS,
					 .delay_ns = DEFAULT_DELAY_NS };
	int signal = 0;

	cli_parse(&cli_command_top, argc, argv, &settings, NULL);

	struct tacho_error *err = prepare(&settings, argv);
	const int status =
		err ? cli_misuse("top", err) : cli_fail(top_display_run(&settings, &signal));
	cli_record_settings_fini(&settings.record);
	tacho_vec_fini(&settings.sources.directories);
	/* Ctrl-C is the usual way out. */
	if (signal && signal != SIGINT)
		cli_die_of(signal);
	return status;
}

const struct cli_command cli_command_top = {
	.name = "top",
	.summary = "watch where the time goes, live",
	.usage = "[OPTIONS]",
	.details =
		"Watches the whole system, unless a target is given. On a terminal it opens the browser,\n"
		"where ? lists the keys. It writes no file.\n",
	.examples =
		"  tacho top                             the whole system\n"
		"  tacho top -p 1234 --call-graph dwarf  one process, with callers and a flame graph\n"
		"  tacho top -e page-faults -s comm,dso\n"
		"  tacho top --stdio -d 1 -E 10 --duration 5s\n",
	.groups = (const struct cli_group[]){ { "The view", view_options, 0 },
					      CLI_RECORD_GROUPS(AT(record)),
					      { "Rows", cli_layout_options, AT(layout) },
					      { "Columns", column_options, 0 },
					      { "Filters", filter_options, 0 },
					      { "Symbols", cli_symbol_options, AT(names) },
					      { 0 } },
	.more_help = cli_help_columns,
	.run = run,
};
