/* tacho lock */
#include <inttypes.h>
#include <limits.h>

#include "analysis/spans/locks.h"
#include "base/file.h"
#include "commands.h"
#include "presets.h"

#define DEFAULT_FRAMES 8
#define DEFAULT_SKIPPED_FRAMES 3
#define MAX_FIELDS 16

enum lock_figure {
	CONTENDED,
	TOTAL_WAIT,
	MAX_WAIT,
	MIN_WAIT,
	MEAN_WAIT,
	FIGURES
};

static const struct {
	const char *name, *heading;
	int width;
} figures[FIGURES] = {
	[CONTENDED] = { "contended", "contended", 10 },
	[TOTAL_WAIT] = { "wait_total", "total wait", 12 },
	[MAX_WAIT] = { "wait_max", "max wait", 12 },
	[MIN_WAIT] = { "wait_min", "min wait", 12 },
	[MEAN_WAIT] = { "avg_wait", "avg wait", 12 },
};

struct lock_fields {
	enum lock_figure items[MAX_FIELDS + 1];
	size_t count;
};

struct lock_settings {
	struct cli_input input;
	struct tacho_locks locks;
	struct lock_fields fields;
	enum lock_figure key;
	const char *separator, *output;
	unsigned entries;
	bool quiet, by_thread, by_address;
};

#define AT(member) offsetof(struct lock_settings, member)

static uint64_t figure_of(const struct tacho_lock_row *row, enum lock_figure figure)
{
	const uint64_t values[FIGURES] = {
		[CONTENDED] = row->contended,
		[TOTAL_WAIT] = row->waits.total_ns,
		[MAX_WAIT] = tacho_span_totals_max_ns(&row->waits),
		[MIN_WAIT] = row->waits.min_ns,
		[MEAN_WAIT] = tacho_span_totals_mean_ns(&row->waits),
	};

	return values[figure];
}

static struct tacho_error *find_figure(const char *name, size_t length, enum lock_figure *out)
{
	for (*out = 0; *out < FIGURES; ++*out)
		if (strlen(figures[*out].name) == length &&
		    strncmp(figures[*out].name, name, length) == 0)
			return NULL;
	return tacho_error_new(TACHO_ERR_INVALID,
			       "use contended, wait_total, wait_max, wait_min or avg_wait",
			       "'%.*s' is not a field", (int)length, name);
}

static struct tacho_error *set_key(void *member, const char *name)
{
	return find_figure(name, strlen(name), member);
}

static struct tacho_error *set_fields(void *member, const char *list)
{
	struct lock_fields *fields = member;

	fields->count = 0;
	do {
		const size_t length = strcspn(list, ",");

		if (fields->count == MAX_FIELDS)
			return tacho_error_new(TACHO_ERR_INVALID, "give each once",
					       "there are too many fields");
		TACHO_TRY(find_figure(list, length, &fields->items[fields->count++]));
		list += length;
	} while (*list++);
	return NULL;
}

static struct tacho_error *add_types(void *member, const char *list)
{
	return tacho_lock_types_parse(list, member);
}

static int by_figure(const void *left, const void *right, void *key)
{
	const enum lock_figure figure = *(const enum lock_figure *)key;
	const struct tacho_lock_row *a = left, *b = right;

	if (figure_of(a, figure) != figure_of(b, figure))
		return TACHO_CMP(figure_of(b, figure), figure_of(a, figure));
	return TACHO_CMP(b->waits.total_ns, a->waits.total_ns);
}

static void add_wait(struct tacho_text *out, uint64_t ns, int width)
{
	static const struct {
		float ns; /* as precise as in perf, so that it rounds alike */
		const char *name;
	} units[] = {
		{ 3600e9F, "h " }, { 60e9F, "m " }, { 1e9F, "s " }, { 1e6F, "ms" }, { 1e3F, "us" }
	};

	for (size_t i = 0; i < TACHO_COUNT(units); i++) {
		if ((float)ns >= units[i].ns) {
			tacho_text_printf(out, "%*.2f %s ", width - 3,
					  (double)((float)ns / units[i].ns), units[i].name);
			return;
		}
	}
	tacho_text_printf(out, "%*" PRIu64 " ns ", width - 3, ns);
}

static void add_heading(struct tacho_text *out, const struct lock_settings *settings)
{
	static const struct {
		const char *table, *names[3];
	} ends[] = {
		[TACHO_LOCKS_BY_STACK] = { "        type   caller", { "type", "caller" } },
		[TACHO_LOCKS_BY_THREAD] = { "         pid   comm", { "pid", "comm" } },
		[TACHO_LOCKS_BY_ADDRESS] = { "           address   symbol",
					     { "address", "symbol", "type" } },
	};
	const char *const *names = ends[settings->locks.opts.grouping].names;
	const char *separator = settings->separator;

	tacho_text_add(out, separator ? "# output: " : "");
	for (size_t i = 0; i < settings->fields.count; i++) {
		const enum lock_figure figure = settings->fields.items[i];

		tacho_text_printf(out, "%*s%s ", separator ? 0 : figures[figure].width,
				  figures[figure].heading, separator ? separator : "");
	}
	if (!separator) {
		tacho_text_printf(out, "%s\n\n", ends[settings->locks.opts.grouping].table);
		return;
	}
	tacho_text_add(out, names[0]);
	for (size_t i = 1; i < TACHO_COUNT(ends->names) && names[i]; i++)
		tacho_text_printf(out, "%s %s", separator, names[i]);
	tacho_text_char(out, '\n');
}

static void add_gap(struct tacho_text *out, const char *separator)
{
	tacho_text_printf(out, "%s ", separator ? separator : "  ");
}

static void add_subject(struct tacho_text *out, const struct lock_settings *settings,
			const struct tacho_lock_row *row)
{
	const char *separator = settings->separator;
	const int width = separator ? 0 : 12, type_length = (int)strcspn(row->type, ":");

	if (settings->by_thread) {
		tacho_text_printf(out, "%*d", width, row->thread->tid);
		add_gap(out, separator);
		tacho_text_name(out, row->thread->name);
	} else if (settings->by_address) {
		tacho_text_printf(out, "%s%016" PRIx64, separator ? "" : "  ", row->address);
		add_gap(out, separator);
		tacho_text_name(out, row->symbol ? row->symbol : "");
		if (row->symbol_offset)
			tacho_text_printf(out, "+%#" PRIx64, row->symbol_offset);
		if (separator)
			tacho_text_printf(out, "%s %.*s", separator, type_length, row->type);
		else
			tacho_text_printf(out, " (%.*s)", type_length, row->type);
	} else {
		tacho_text_printf(out, "%*s", width, row->type);
		add_gap(out, separator);
		tacho_text_name(out, row->symbol ? row->symbol : "Unknown");
		if (row->symbol && row->symbol_offset)
			tacho_text_printf(out, "+%#" PRIx64, row->symbol_offset);
	}
}

static void add_row(struct tacho_text *out, const struct lock_settings *settings,
		    const struct tacho_lock_row *row)
{
	for (size_t i = 0; i < settings->fields.count; i++) {
		const enum lock_figure figure = settings->fields.items[i];
		const uint64_t value = figure_of(row, figure);

		if (settings->separator)
			tacho_text_printf(out, "%" PRIu64 "%s ", value, settings->separator);
		else if (figure == CONTENDED)
			tacho_text_printf(out, "%*" PRIu64 " ", figures[figure].width, value);
		else
			add_wait(out, value, figures[figure].width);
	}
	add_subject(out, settings, row);
	tacho_text_char(out, '\n');
}

/* As in perf, the rows' order is always shown. */
static void add_key_to_fields(struct lock_settings *settings)
{
	struct lock_fields *fields = &settings->fields;

	for (size_t i = 0; i < fields->count; i++)
		if (fields->items[i] == settings->key)
			return;
	fields->items[fields->count++] = settings->key;
}

static struct tacho_error *show_contention(struct lock_settings *settings, struct tacho_text *out)
{
	struct tacho_locks *locks = &settings->locks;
	TACHO_SCOPED(tacho_stream) stream = NULL;
	TACHO_AUTOCLOSE int fd = -1;
	unsigned left = settings->entries;

	if (settings->by_thread && settings->by_address)
		return tacho_error_new(TACHO_ERR_INVALID, "choose one",
				       "-t and -l both say what a row is");
	if (settings->by_thread || settings->by_address)
		locks->opts.grouping =
			settings->by_thread ? TACHO_LOCKS_BY_THREAD : TACHO_LOCKS_BY_ADDRESS;
	TACHO_TRY(cli_input_open_one(&settings->input, &stream));
	TACHO_TRY(tacho_locks_run(locks, stream));
	cli_input_done(&settings->input);
	tacho_vec_sort_with(&locks->rows, by_figure, &settings->key);
	add_key_to_fields(settings);
	if (!settings->quiet)
		add_heading(out, settings);
	tacho_vec_each(row, &locks->rows) {
		if (row->waits.spread.count && left) {
			add_row(out, settings, row);
			left--;
		}
	}
	TACHO_TRY(cli_preset_open_output(settings->output, &fd));
	TACHO_TRY(tacho_text_flush(out, fd, settings->output ? settings->output : "the output"));
	if (!settings->quiet)
		cli_show_diagnostics(&stream->diagnostics);
	return NULL;
}

static const struct cli_option shared_options[] = {
	{ 'q', "quiet", CLI_FLAG, AT(quiet), .help = "print no heading and no warnings" },
	{ 0, "kallsyms", CLI_STRING, AT(input.kallsyms), "FILE",
	  .help = "a copy of the profiled kernel's /proc/kallsyms" },
	{ 0, "vmlinux", CLI_STRING, AT(input.vmlinux), "FILE",
	  .help = "the profiled kernel's ELF file" },
	{ 0, "output", CLI_STRING, AT(output), "FILE",
	  .help = "where to print (default: standard error); - is standard output" },
	{ 0 },
};

static const struct cli_option contention_options[] = {
	{ 't', "threads", CLI_FLAG, AT(by_thread), .help = "a row for each thread" },
	{ 'l', "lock-addr", CLI_FLAG, AT(by_address), .help = "a row for each lock" },
	{ 'k', "key", CLI_CALL, AT(key), "contended|wait_total|wait_max|wait_min|avg_wait",
	  "order the rows by this (default: wait_total)", .call = set_key },
	{ 'F', "field", CLI_CALL, AT(fields), "contended|wait_total|wait_max|wait_min|avg_wait",
	  "show a list of these (default: all but wait_min)", .call = set_fields },
	{ 'E', "entries", CLI_UNSIGNED, AT(entries), "N", .help = "show the first N rows" },
	{ 'Y', "type-filter", CLI_CALL, AT(locks.opts.types), "TYPE,...",
	  "only locks of these types, such as mutex, spinlock or rwsem:W", .call = add_types },
	{ 'x', "field-separator", CLI_STRING, AT(separator), "TEXT",
	  .help = "separate the fields with this, and give times in nanoseconds" },
	{ 0, "max-stack", CLI_UNSIGNED, AT(locks.opts.max_stack), "N",
	  .help = "tell stacks apart by their first N frames (default: 8)" },
	{ 0, "stack-skip", CLI_UNSIGNED, AT(locks.opts.stack_skip), "N",
	  .help = "look for the caller past N frames (default: 3); 0 gives the direct one" },
	{ 0 },
};

static const struct cli_command contention_command = {
	.name = "lock contention",
	.summary = "sum up the waits for the kernel's locks",
	.usage = "[OPTIONS]",
	.details =
		"Shows a row for each stack that waited for a lock, named after a function in it.\n",
	.examples = "  tacho lock contention --stack-skip 0 -E 10\n"
		    "  tacho lock contention -t -k wait_max\n",
	.groups = (const struct cli_group[]){ { "Options", contention_options, 0 },
					      { NULL, shared_options, 0 },
					      { NULL, cli_preset_input_options, AT(input) },
					      { 0 } },
};

static const struct cli_command record_command = {
	.name = "lock record",
	.summary = "record the waits for the kernel's locks",
	.usage = "[OPTIONS] [--] [COMMAND [ARGUMENTS]]",
	.details =
		"Records each wait for one of the kernel's locks, with its stack. It needs Linux 5.19, and\n"
		"takes the options of 'tacho record'.\n",
	.examples = "  tacho lock record -- make -j8\n"
		    "  tacho lock record -a --duration 5s\n",
};

static struct tacho_error *choose_events(struct tacho_catalog *catalog, struct tacho_text *list)
{
	TACHO_TRY(cli_preset_add_tracepoints(catalog, "lock", "contention_*", list));
	return list->length
		       ? NULL
		       : tacho_error_new(TACHO_ERR_UNSUPPORTED,
					 "use Linux 5.19 or later, or 'tacho record --wall'",
					 "this kernel has no lock:contention_begin tracepoint");
}

static int run_with(struct lock_settings *settings, int argc, char **argv)
{
	static const char *const options[] = { "--call-graph", "fp,8", NULL };
	TACHO_LOCAL(tacho_text) out = { 0 };
	struct cli_operands words;

	cli_parse(&cli_command_lock, argc, argv, settings, &words);

	const struct cli_command *command = cli_preset_choose(&cli_command_lock, words);
	if (command == &record_command)
		return cli_preset_record(
			&(struct cli_record_preset){ command, options, choose_events }, argc,
			words);
	cli_parse(command, words.count, words.words, settings, NULL);
	return cli_fail(show_contention(settings, &out));
}

static int run(int argc, char **argv)
{
	struct lock_settings settings = {
		.locks.opts = { .max_stack = DEFAULT_FRAMES, .stack_skip = DEFAULT_SKIPPED_FRAMES },
		.fields = { { CONTENDED, TOTAL_WAIT, MAX_WAIT, MEAN_WAIT }, 4 },
		.key = TOTAL_WAIT,
		.entries = UINT_MAX,
	};
	const int status = run_with(&settings, argc, argv);

	tacho_locks_fini(&settings.locks);
	cli_input_fini(&settings.input);
	return status;
}

const struct cli_command cli_command_lock = {
	.name = "lock",
	.summary = "measure contention for the kernel's locks",
	.usage = "[OPTIONS] record|contention [OPTIONS]",
	.details = "For a program's own locks, use 'tacho record --wall'.\n",
	.examples = "  tacho lock record -- make -j8\n"
		    "  tacho lock contention --stack-skip 0     which code waited longest?\n",
	.groups = (const struct cli_group[]){ { "Options", shared_options, 0 },
					      { NULL, cli_preset_input_options, AT(input) },
					      { 0 } },
	.runs_command = true,
	.run = run,
	.subcommands =
		(const struct cli_command *const[]){ &record_command, &contention_command, NULL },
};
