#include "record_options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "kernel/open.h"
#include "kernel/proc.h"
#include "kernel/registers.h"
#include "kernel/signals.h"
#include "terminal.h"
#include "units.h"

#define AT(member) offsetof(struct cli_record_settings, recorder.member)
#define KIB 1024.0

void cli_record_settings_fini(struct cli_record_settings *settings)
{
	tacho_vec_fini(&settings->choices);
	tacho_vec_fini(&settings->filters);
	tacho_vec_fini(&settings->recorder.sampling.calls);
	tacho_vec_fini(&settings->command_line);
	tacho_target_opts_fini(&settings->target);
	tacho_event_list_free(settings->events);
	tacho_catalog_free(settings->recorder.catalog);
}

/* A table of these ends with { 0 }. */
struct unit {
	const char *suffix;
	double size;
};

static bool parse_amount(const char *text, const struct unit *units, uint64_t *out)
{
	char *end;
	double number = strtod(text, &end);

	end += strspn(end, " ");
	for (; units->suffix; units++) {
		double amount = number * units->size;

		if (strcasecmp(end, units->suffix) == 0 && amount >= 1 &&
		    amount < (double)INT64_MAX) {
			*out = (uint64_t)amount;
			return true;
		}
	}
	return false;
}

struct tacho_error *cli_parse_bytes(void *member, const char *text)
{
	static const struct unit units[] = {
		{ "", 1 },
		{ "B", 1 },
		{ "K", KIB },
		{ "KB", KIB },
		{ "KiB", KIB },
		{ "M", KIB * KIB },
		{ "MB", KIB * KIB },
		{ "MiB", KIB * KIB },
		{ "G", KIB * KIB * KIB },
		{ "GB", KIB * KIB * KIB },
		{ "GiB", KIB * KIB * KIB },
		{ 0 },
	};

	if (parse_amount(text, units, member))
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, "write it like 512K, 16M or 2G",
			       "'%s' is not a size above 0", text);
}

struct tacho_error *cli_parse_duration(void *member, const char *text)
{
	static const struct unit units[] = {
		{ "", 1e9 },   { "ns", 1 },	{ "us", 1e3 },	  { "ms", 1e6 }, { "s", 1e9 },
		{ "m", 60e9 }, { "h", 3600e9 }, { "d", 86400e9 }, { 0 },
	};

	if (parse_amount(text, units, member))
		return NULL;
	return tacho_error_new(TACHO_ERR_INVALID, "write it like 500ms, 2.5s, 10m, 1h or 1d",
			       "'%s' is not a time above 0", text);
}

static struct tacho_error *add_events(void *member, const char *text)
{
	struct cli_record_settings *settings = member;

	return tacho_vec_push(&settings->choices, (struct cli_event_choice){ text, NULL })
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *set_filter(void *member, const char *filter)
{
	struct cli_record_settings *settings = member;

	if (!settings->choices.count || tacho_vec_last(&settings->choices)->filter)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "write -e SYSTEM:NAME --filter 'THIS && THAT'",
				       "each filter must follow the -e of its own tracepoints");
	tacho_vec_last(&settings->choices)->filter = filter;
	return NULL;
}

static struct tacho_error *set_positive(void *member, const char *text)
{
	TACHO_TRY(cli_parse_u64(text, INT64_MAX, member));
	return *(uint64_t *)member ? NULL
				   : tacho_error_new(TACHO_ERR_INVALID, NULL, "it must be above 0");
}

static struct tacho_error *set_frequency(void *member, const char *text)
{
	*(uint64_t *)member = TACHO_MAX_FREQUENCY;
	return strcasecmp(text, "max") == 0 ? NULL : set_positive(member, text);
}

static struct tacho_error *want_stacks(void *member, const char *none)
{
	struct tacho_stack_choice *stacks = member;

	(void)none;
	if (!stacks->method)
		stacks->method = TACHO_STACKS_FP;
	return NULL;
}

struct tacho_error *cli_parse_stacks(void *member, const char *text)
{
	return tacho_stack_choice_parse(text, member);
}

struct tacho_error *cli_parse_ring_size(void *member, const char *text)
{
	uint64_t size = 0;

	if (strchr(text, ','))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "give one size",
				       "tacho has no buffer for hardware traces");
	TACHO_TRY(cli_parse_bytes(&size, text));
	size = TACHO_MIN(size, UINT32_MAX);
	if (isdigit((unsigned char)text[strlen(text) - 1]))
		size *= (uint64_t)getpagesize();
	*(size_t *)member = size;
	return NULL;
}

const struct cli_option cli_sampling_options[] = {
	{ 'e', "event", CLI_CALL, 0, "EVENTS",
	  "what to sample (default: cycles, or else cpu-clock); see 'tacho list'",
	  .call = add_events },
	{ 0, "pfm-events", CLI_CALL, 0, "EVENTS",
	  "the same as -e, which reads libpfm4's syntax too", .call = add_events },
	{ 0, "filter", CLI_CALL, 0, "TEST", "filter the tracepoints of the preceding -e",
	  .call = set_filter },
	{ 'F', "freq", CLI_CALL, AT(sampling.frequency), "HZ|max",
	  "samples per second (default: 4000)", .call = set_frequency },
	{ 'c', "count", CLI_CALL, AT(sampling.period), "N", "take a sample every N events",
	  .call = set_positive },
	{ 0, "strict-freq", CLI_FLAG, AT(sampling.strict_frequency),
	  .help = "fail if -F is above the kernel's limit, rather than lower it" },
	{ 'g', NULL, CLI_CALL, AT(sampling.stacks),
	  .help = "record stacks: by frame pointers, unless --call-graph says otherwise",
	  .call = want_stacks },
	{ 0, "call-graph", CLI_CALL, AT(sampling.stacks), "HOW",
	  "record stacks by fp[,FRAMES][,defer], dwarf[,BYTES] or lbr; dwarf needs no frame pointers",
	  .call = cli_parse_stacks },
	{ 0, "user-callchains", CLI_FLAG, AT(sampling.only_user_frames),
	  .help = "leave the kernel's frames out of stacks" },
	{ 0, "kernel-callchains", CLI_FLAG, AT(sampling.only_kernel_frames),
	  .help = "leave the program's frames out of stacks" },
	{ 0, "wall", CLI_FLAG, AT(sampling.wall),
	  .help = "add the time spent off the CPU, with each wait's stack, cause and waker" },
	{ 0, "off-cpu", CLI_FLAG, AT(sampling.wall), .help = "the same" },
	{ 0, "all-wakers", CLI_FLAG, AT(sampling.all_wakers),
	  .help = "with --wall, watch every CPU for wakers outside the target" },
	{ 0, "no-runtimes", CLI_FLAG, AT(sampling.no_runtimes),
	  .help = "do not read the frames of Python, Java and Node from their memory" },
	{ 0, "all-user", CLI_FLAG, AT(sampling.all_user), .help = "sample only in user space" },
	{ 0, "all-kernel", CLI_FLAG, AT(sampling.all_kernel), .help = "sample only in the kernel" },
	{ 'i', "no-inherit", CLI_FLAG, AT(sampling.no_inherit),
	  .help = "do not follow new threads and processes" },
	{ 0, "per-thread", CLI_FLAG, AT(sampling.no_inherit), .help = "the same" },
	{ 'm', "mmap-pages", CLI_CALL, AT(ring_size), "PAGES|SIZE",
	  "buffer size per CPU, such as 256 or 16M (default: to suit the events)",
	  .call = cli_parse_ring_size },
	{ 0 },
};

static struct tacho_error *add_timed_function(void *member, const char *spec)
{
	struct tacho_sampling *sampling = member;

	return tacho_vec_push(&sampling->calls, spec) ? NULL : tacho_error_no_memory();
}

const struct cli_option cli_record_call_options[] = {
	{ 0, "calls", CLI_CALL, AT(sampling), "[PATH:]FUNCTION",
	  "time each call of a function, for 'report --calls'; without -e, it implies --wall",
	  .call = add_timed_function },
	{ 0 },
};

static struct tacho_error *set_branches(void *member, const char *text)
{
	uint64_t branches;

	TACHO_TRY(tacho_branches_parse(text ? text : "any", &branches));
	*(uint64_t *)member |= branches;
	return NULL;
}

static struct tacho_error *set_registers(void *member, const char *names)
{
	return tacho_registers_parse(names, member);
}

static struct tacho_error *set_clock(void *member, const char *text)
{
	return tacho_clock_parse(text, member);
}

const struct cli_option cli_sample_field_options[] = {
	{ 'd', "data", CLI_FLAG, AT(sampling.addresses), .help = "the data's address and source" },
	{ 0, "sample-mem-info", CLI_FLAG, AT(sampling.data_source), .help = "only its source" },
	{ 0, "data-mmap", CLI_FLAG, AT(sampling.data_mappings),
	  .help = "also record mappings that hold no code, as -d does" },
	{ 0, "phys-data", CLI_FLAG, AT(sampling.physical_addresses),
	  .help = "the data's physical address" },
	{ 0, "data-page-size", CLI_FLAG, AT(sampling.data_page_size),
	  .help = "the size of the data's page" },
	{ 0, "code-page-size", CLI_FLAG, AT(sampling.code_page_size),
	  .help = "the size of the code's page" },
	{ 'W', "weight", CLI_FLAG, AT(sampling.weight),
	  .help = "the event's cost, such as a latency" },
	{ 0, "transaction", CLI_FLAG, AT(sampling.transaction),
	  .help = "why a transaction aborted" },
	{ 'b', "branch-any", CLI_CALL, AT(sampling.branches), .help = "the last branches taken",
	  .call = set_branches },
	{ 'j', "branch-filter", CLI_CALL, AT(sampling.branches), "KINDS",
	  "the last branches of some kinds, such as any_call,u", .call = set_branches },
	{ 0, "user-regs", CLI_CALL, AT(sampling.user_regs), "NAMES", "the program's registers",
	  set_registers, CLI_VALUE_ATTACHED },
	{ 'I', "intr-regs", CLI_CALL, AT(sampling.intr_regs), "NAMES", "the interrupted registers",
	  set_registers, CLI_VALUE_ATTACHED },
	{ 0, "sample-cpu", CLI_FLAG, AT(sampling.cpu), .help = "the CPU" },
	{ 'P', "period", CLI_FLAG, AT(sampling.with_period),
	  .help = "the period, even if it is fixed" },
	{ 'R', "raw-samples", CLI_FLAG, AT(sampling.raw), .help = "the event's raw data" },
	{ 'k', "clockid", CLI_CALL, AT(sampling.clock), "CLOCK",
	  "the clock for times: monotonic (default), monotonic_raw, realtime, boottime or tai",
	  .call = set_clock },
	{ 0, "switch-events", CLI_FLAG, AT(sampling.switch_events),
	  .help = "also record each context switch" },
	{ 0, "latency", CLI_FLAG, AT(sampling.switch_events),
	  .help = "the same, for 'report --latency'" },
	{ 's', "stat", CLI_FLAG, AT(sampling.thread_counts),
	  .help = "also record the counts of each new thread as it ends, for 'report -T'" },
	{ 0, "namespaces", CLI_FLAG, AT(sampling.namespaces),
	  .help = "also record the namespaces of new processes" },
	{ 0, "all-cgroups", CLI_FLAG, AT(sampling.cgroups),
	  .help = "record each sample's cgroup, for 'report -s cgroup'" },
	{ 0, "keep-stacks", CLI_FLAG, AT(sampling.keep_stacks),
	  .help = "store stack copies to unwind later, as perf does with dwarf" },
	{ 0 },
};

struct tacho_error *cli_parse_delay(void *member, const char *text)
{
	uint64_t *delay_ns = member;

	*delay_ns = TACHO_DELAY_FOREVER;
	if (strcmp(text, "-1") == 0)
		return NULL;
	TACHO_TRY(cli_parse_u64(text, INT_MAX, delay_ns));
	*delay_ns *= TACHO_NS_PER_MS;
	return NULL;
}

const struct cli_option cli_record_time_options[] = {
	{ 'D', "delay", CLI_CALL, AT(delay_ns), "MS",
	  "start sampling after MS milliseconds; -1 waits for --control", .call = cli_parse_delay },
	{ 0, "duration", CLI_CALL, AT(duration_ns), "TIME",
	  "stop, and end the command, after a time such as 30s or 5m", .call = cli_parse_duration },
	{ 0, "control", CLI_STRING, AT(control), "fifo:CTL[,ACK]",
	  .help = "read the commands enable, disable, snapshot, ping and stop from a FIFO, or from fd:CTL[,ACK]" },
	{ 0 },
};

static struct tacho_error *set_compression(void *member, const char *text)
{
	uint64_t level = 1;

	if (text)
		TACHO_TRY(cli_parse_u64(text, TACHO_MAX_COMPRESSION, &level));
	*(unsigned *)member = (unsigned)level;
	return NULL;
}

const struct cli_option cli_record_file_options[] = {
	{ 'o', "output", CLI_STRING, AT(output.writer.path), "FILE",
	  .help = "where to write (default: perf.data); for record, - is standard output" },
	{ 'z', "compression-level", CLI_CALL, AT(output.writer.compression), "LEVEL",
	  "compress with zstd, at a level from 1 (default) to 22", set_compression,
	  CLI_VALUE_ATTACHED },
	{ 0, "max-size", CLI_CALL, AT(max_bytes), "SIZE",
	  "stop once this much is written, such as 200M", .call = cli_parse_bytes },
	{ 'N', "no-buildid-cache", CLI_FLAG, AT(keeping.no_copies),
	  .help = "do not copy sampled binaries to the build-id cache" },
	{ 'B', "no-buildid", CLI_FLAG, AT(keeping.no_table),
	  .help = "do not record build-ids either" },
	{ 0, "buildid-all", CLI_FLAG, AT(keeping.unsampled),
	  .help = "also list and cache binaries without samples" },
	{ 0 },
};

static struct tacho_error *parse_choices(struct cli_record_settings *settings)
{
	tacho_event_list_free(settings->events);
	settings->filters.count = 0;
	settings->events = tacho_event_list_new();
	if (!settings->events)
		return tacho_error_no_memory();
	tacho_vec_each(choice, &settings->choices) {
		TACHO_TRY(tacho_event_list_parse(settings->events, settings->recorder.catalog,
						 choice->events, 0));
		while (settings->filters.count < tacho_event_list_count(settings->events))
			if (!tacho_vec_push(&settings->filters, choice->filter))
				return tacho_error_no_memory();
	}
	return NULL;
}

/* --wall compares waiting with the first event. A -c is meant for the user's events. */
static struct tacho_error *put_clock_first(struct cli_record_settings *settings)
{
	const char *clock = settings->recorder.sampling.period
				    ? "cpu-clock/freq=4000,name=cpu-clock/"
				    : "cpu-clock";

	TACHO_TRY(add_events(settings, clock));
	memmove(settings->choices.items + 1, settings->choices.items,
		(settings->choices.count - 1) * sizeof(*settings->choices.items));
	settings->choices.items[0] = (struct cli_event_choice){ clock, NULL };
	return parse_choices(settings);
}

static struct tacho_error *parse_events(struct cli_record_settings *settings)
{
	settings->default_event = !settings->choices.count;
	settings->recorder.sampling.default_event = settings->default_event;
	/* A slow call is as likely to be waiting as running. */
	settings->recorder.sampling.wall |= settings->recorder.sampling.calls.count &&
					    settings->default_event &&
					    !settings->recorder.sampling.keep_stacks;
	if (settings->default_event)
		TACHO_TRY(add_events(settings,
				     tacho_sampling_default_event(&settings->recorder.sampling)));
	TACHO_TRY(parse_choices(settings));
	return (settings->recorder.sampling.wall || settings->needs_clock) &&
			       !tacho_attr_is_clock(tacho_event_list_at(settings->events, 0)->attr)
		       ? put_clock_first(settings)
		       : NULL;
}

static bool copy_command_line(struct cli_record_settings *settings, char **argv)
{
	bool fits = tacho_vec_push(&settings->command_line, program_invocation_name);

	do
		fits = fits && tacho_vec_push(&settings->command_line, *argv);
	while (*argv++);
	return fits;
}

struct tacho_error *cli_record_prepare(struct cli_record_settings *settings, char **command,
				       char **argv)
{
	struct tacho_recorder_opts *recorder = &settings->recorder;
	struct tacho_target_opts *target = &settings->target;

	if (recorder->delay_ns == TACHO_DELAY_FOREVER && !recorder->control)
		return tacho_error_new(
			TACHO_ERR_INVALID, "add --control fifo:CTL",
			"with -D -1 and no control channel, sampling would never start");
	TACHO_TRY(cli_event_catalog(&settings->tables, &recorder->catalog));
	TACHO_TRY(parse_events(settings));
	if (!copy_command_line(settings, argv))
		return tacho_error_no_memory();
	recorder->events = settings->events;
	recorder->filters = settings->filters.items;
	recorder->command = command && *command ? command : NULL;
	recorder->command_line = settings->command_line.items;
	recorder->target = target;
	target->all_cpus |= !recorder->command && !target->pids && !target->tids && !target->user;
	return NULL;
}

bool cli_record_follows_command(const struct cli_record_settings *record)
{
	const struct tacho_target_opts *target = &record->target;

	return !(target->pids || target->tids || target->user || target->all_cpus || target->cpus);
}

static void name_processes(const char *kind, const char *list, struct tacho_text *out)
{
	char *end;
	const pid_t id = (pid_t)strtol(list, &end, 10);
	struct tacho_thread_status status;

	tacho_text_printf(out, "%s %s", kind, list);
	if (!*end && tacho_proc_thread_status(id, id, &status))
		tacho_text_printf(out, " (%s)", status.name);
}

void cli_record_name_target(const struct cli_record_settings *record, struct tacho_text *out)
{
	const struct tacho_target_opts *target = &record->target;

	if (target->pids)
		name_processes("process", target->pids, out);
	else if (target->tids)
		name_processes("thread", target->tids, out);
	else if (target->user)
		tacho_text_printf(out, "the processes of %s", target->user);
	else if (target->cpus)
		tacho_text_printf(out, "CPU %s", target->cpus);
	else if (target->all_cpus)
		tacho_text_add(out, "the whole system");
	for (char *const *word = record->recorder.command;
	     cli_record_follows_command(record) && *word; word++) {
		tacho_text_add(out, out->length ? " " : "");
		cli_add_shell_word(out, *word);
	}
}

void cli_record_drop_routine(const struct cli_record_settings *settings,
			     struct tacho_diagnostics *diagnostics)
{
	if (settings->default_event)
		tacho_diagnostics_drop(diagnostics, TACHO_WARN_EVENT_FALLBACK);
}

static void warn(struct tacho_error *warning)
{
	cli_warn(warning);
	tacho_error_free(warning);
}

void cli_record_summary(const struct tacho_recorded_file *file)
{
	const struct tacho_file_totals *totals = &file->totals;
	const double lost_percent =
		100.0 * (double)totals->lost / (double)(totals->lost + totals->samples);
	const bool large = file->output.bytes >= 1000000;
	TACHO_LOCAL(tacho_text) line = { 0 };

	if (file->cause) {
		tacho_text_add(&line, "tacho: triggered: ");
		tacho_text_name(&line, file->cause);
		tacho_text_char(&line, '\n');
	}
	tacho_text_add(&line, "tacho: wrote ");
	tacho_text_name(&line, file->output.path ? file->output.path : "-");
	tacho_text_printf(&line, ": %" PRIu64 " sample%s, %.1f %s, ", totals->samples,
			  totals->samples == 1 ? "" : "s",
			  (double)file->output.bytes / (large ? 1e6 : 1e3), large ? "MB" : "kB");
	if (totals->lost)
		tacho_text_printf(&line, "%" PRIu64 " lost (%.2f%%)\n", totals->lost, lost_percent);
	else
		tacho_text_add(&line, "0 lost\n");
	fputs(tacho_text_string(&line), stderr);
	if (file->loss)
		cli_warn(file->loss);
	if (totals->throttles)
		warn(tacho_error_new(TACHO_ERR_LIMIT,
				     "record with a lower frequency (-F) or a longer period (-c)",
				     "the kernel throttled sampling %" PRIu64 " times",
				     totals->throttles));
}
