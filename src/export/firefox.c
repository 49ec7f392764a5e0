/* The Firefox Profiler's "processed" format, version 56, which its later versions upgrade. */
#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"

#define MS_PLACES 6

/* The ids that one thread uses, numbered anew from 0: each thread has tables of its own. */
struct subset {
	uint32_t *number; /* by id: its new number plus 1, or 0 */
	uint32_t *ids;
	uint32_t count;
};

struct firefox_writer {
	struct tacho_stack_table stack_table;
	struct tacho_sink *sink;
	struct tacho_strings strings;
	struct subset nodes, sites, functions, modules;
	uint32_t *site_of_function, *path;
	const struct tacho_profile *profile;
	struct tacho_arena arena;
};

static void firefox_writer_fini(struct firefox_writer *writer)
{
	tacho_stack_table_fini(&writer->stack_table);
	tacho_strings_fini(&writer->strings);
	tacho_arena_fini(&writer->arena);
}

static uint32_t *new_ids(struct firefox_writer *writer, size_t count)
{
	return tacho_arena_alloc(&writer->arena, count + 1, sizeof(uint32_t));
}

static bool subset_init(struct subset *subset, struct firefox_writer *writer, size_t count)
{
	subset->number = new_ids(writer, count);
	subset->ids = new_ids(writer, count);
	return subset->number && subset->ids;
}

/* Whether it is new. */
static bool subset_add(struct subset *subset, uint32_t id)
{
	if (subset->number[id])
		return false;
	subset->ids[subset->count++] = id;
	subset->number[id] = subset->count;
	return true;
}

static void subset_clear(struct subset *subset)
{
	while (subset->count)
		subset->number[subset->ids[--subset->count]] = 0;
}

static uint32_t module_id(const struct firefox_writer *writer,
			  const struct tacho_stack_table_site *site)
{
	return (uint32_t)(site->module - writer->profile->modules.items);
}

static void choose_rows(struct firefox_writer *writer, const struct tacho_track *track)
{
	const struct tacho_stack_table *stack_table = &writer->stack_table;

	subset_clear(&writer->nodes);
	subset_clear(&writer->sites);
	subset_clear(&writer->functions);
	subset_clear(&writer->modules);
	tacho_track_each(sample, stack_table, track) {
		size_t missing = 0;

		for (uint32_t node = sample->node; node && !writer->nodes.number[node];
		     node = stack_table->nodes.items[node].parent)
			writer->path[missing++] = node;
		/* A stack must come after its prefix. */
		while (missing--) {
			const uint32_t id = stack_table->nodes.items[writer->path[missing]].site;
			const struct tacho_stack_table_site *site = &stack_table->sites.items[id];

			subset_add(&writer->nodes, writer->path[missing]);
			subset_add(&writer->sites, id);
			if (subset_add(&writer->functions, site->function))
				writer->site_of_function[site->function] = id;
			if (site->module)
				subset_add(&writer->modules, module_id(writer, site));
		}
	}
}

/* Columns. Each ends with a comma, as the table's length follows. */

static void begin_column(struct tacho_text *out, const char *name)
{
	tacho_text_char(out, '"');
	tacho_text_add(out, name);
	tacho_text_add(out, "\":[");
}

/* Each cell was followed by a comma, and there was at least one. */
static void end_column(struct tacho_text *out, size_t rows)
{
	out->length -= rows && !out->failed;
	tacho_text_add(out, "],");
}

static void add_cell(struct tacho_text *out, uint32_t value)
{
	if (value == TACHO_NO_ID)
		tacho_text_add(out, "null");
	else
		tacho_text_decimal(out, value, 0, 0);
	tacho_text_char(out, ',');
}

#define COLUMN(out, name, rows, row, value)                                                        \
	do {                                                                                       \
		begin_column(out, name);                                                           \
		for (size_t(row) = 0; (row) < (rows); (row)++)                                     \
			add_cell(out, value);                                                      \
		end_column(out, rows);                                                             \
	} while (0)

static void add_constant(struct tacho_text *out, const char *name, size_t rows, const char *cell)
{
	begin_column(out, name);
	for (size_t row = 0; row < rows; row++)
		tacho_text_add(out, cell);
	end_column(out, rows);
}

static void end_table(struct tacho_text *out, size_t rows)
{
	tacho_text_printf(out, "\"length\":%zu},\n", rows);
}

static uint32_t string_id(struct firefox_writer *writer, const char *string)
{
	const uint32_t id =
		string ? tacho_strings_add(&writer->strings, string, strlen(string)) : TACHO_NO_ID;

	writer->sink->text.failed |= string && id == TACHO_NO_ID;
	return id;
}

/* Tables. */

static struct tacho_error *write_samples(struct firefox_writer *writer,
					 const struct tacho_track *track)
{
	const struct tacho_stack_table *stack_table = &writer->stack_table;
	const bool time = stack_table->events.items[track->event].of->nanoseconds;
	struct tacho_text *out = &writer->sink->text;
	uint64_t last_ns = 0;

	tacho_text_printf(out, "\"samples\":{\"weightType\":\"%s\",",
			  time ? "tracing-ms" : "samples");
	begin_column(out, "stack");
	tacho_track_each(sample, stack_table, track) {
		TACHO_TRY(tacho_sink_drain(writer->sink));
		add_cell(out, writer->nodes.number[sample->node] - 1);
	}
	end_column(out, track->count);
	begin_column(out, "timeDeltas");
	tacho_track_each(sample, stack_table, track) {
		TACHO_TRY(tacho_sink_drain(writer->sink));
		tacho_text_fixed(out, sample->time_ns - last_ns, MS_PLACES);
		tacho_text_char(out, ',');
		last_ns = sample->time_ns;
	}
	end_column(out, track->count);
	begin_column(out, "weight");
	tacho_track_each(sample, stack_table, track) {
		TACHO_TRY(tacho_sink_drain(writer->sink));
		tacho_text_fixed(out, sample->period, time ? MS_PLACES : 0);
		tacho_text_char(out, ',');
	}
	end_column(out, track->count);
	end_table(out, track->count);
	return NULL;
}

static void add_stacks(struct firefox_writer *writer, struct tacho_text *out)
{
	const struct tacho_stack_table_node *nodes = writer->stack_table.nodes.items;
	const uint32_t *ids = writer->nodes.ids, rows = writer->nodes.count;

	tacho_text_add(out, "\"stackTable\":{");
	COLUMN(out, "prefix", rows, i, writer->nodes.number[nodes[ids[i]].parent] - 1);
	COLUMN(out, "frame", rows, i, writer->sites.number[nodes[ids[i]].site] - 1);
	end_table(out, rows);
}

static void add_frames(struct firefox_writer *writer, struct tacho_text *out)
{
	const struct tacho_stack_table_site *sites = writer->stack_table.sites.items;
	const uint32_t *ids = writer->sites.ids, rows = writer->sites.count;

	tacho_text_add(out, "\"frameTable\":{");
	COLUMN(out, "func", rows, i, writer->functions.number[sites[ids[i]].function] - 1);
	COLUMN(out, "category", rows, i, TACHO_MIN(sites[ids[i]].kind, TACHO_SITE_UNKNOWN));
	COLUMN(out, "line", rows, i, sites[ids[i]].line ? sites[ids[i]].line : TACHO_NO_ID);
	COLUMN(out, "inlineDepth", rows, i, sites[ids[i]].inlined);
	add_constant(out, "address", rows, "-1,");
	add_constant(out, "subcategory", rows, "0,");
	add_constant(out, "innerWindowID", rows, "0,");
	add_constant(out, "nativeSymbol", rows, "null,");
	add_constant(out, "column", rows, "null,");
	end_table(out, rows);
}

static const struct tacho_stack_table_site *function_at(const struct firefox_writer *writer,
							size_t row)
{
	return &writer->stack_table.sites
			.items[writer->site_of_function[writer->functions.ids[row]]];
}

static void add_functions(struct firefox_writer *writer, struct tacho_text *out)
{
	const uint32_t rows = writer->functions.count;

	tacho_text_add(out, "\"funcTable\":{");
	COLUMN(out, "name", rows, i, string_id(writer, function_at(writer, i)->name));
	COLUMN(out, "fileName", rows, i, string_id(writer, function_at(writer, i)->file));
	begin_column(out, "resource");
	for (size_t i = 0; i < rows; i++) {
		const struct tacho_stack_table_site *site = function_at(writer, i);

		if (site->module)
			add_cell(out, writer->modules.number[module_id(writer, site)] - 1);
		else
			tacho_text_add(out, "-1,");
	}
	end_column(out, rows);
	add_constant(out, "isJS", rows, "false,");
	add_constant(out, "relevantForJS", rows, "false,");
	add_constant(out, "lineNumber", rows, "null,");
	add_constant(out, "columnNumber", rows, "null,");
	end_table(out, rows);
}

static void add_resources(struct firefox_writer *writer, struct tacho_text *out)
{
	const struct tacho_module *modules = writer->profile->modules.items;
	const uint32_t rows = writer->modules.count;

	tacho_text_add(out, "\"resourceTable\":{");
	COLUMN(out, "name", rows, i, string_id(writer, modules[writer->modules.ids[i]].name));
	add_constant(out, "lib", rows, "null,");
	add_constant(out, "host", rows, "null,");
	add_constant(out, "type", rows, "0,");
	end_table(out, rows);
}

/* `first` is the first track of its process, which is the main thread's if that was sampled. */
static struct tacho_error *write_thread(struct firefox_writer *writer,
					const struct tacho_track *track,
					const struct tacho_track *first)
{
	const struct tacho_stack_table *stack_table = &writer->stack_table;
	const struct tacho_profile_event *event = stack_table->events.items[track->event].of;
	const ptrdiff_t input = track->input - writer->profile->inputs.items;
	struct tacho_text *out = &writer->sink->text;
	TACHO_LOCAL(tacho_text) name = { 0 }, copy = { 0 };

	/* The viewer knows no events, and wants unique ids: each event has processes of its own. */
	if (track->event != stack_table->tracks.items[0].event || input)
		tacho_text_printf(&copy, ".%zu",
				  (size_t)input * stack_table->events.count + track->event);
	for (int process = 0; process < 2; process++) {
		name.length = 0;
		tacho_text_add(&name, !track->input->stream ? track->input->name
				      : process		    ? first->name
							    : track->name);
		if (stack_table->sampled_events > 1)
			tacho_text_printf(&name, " (%s)", event->name);
		tacho_text_add(out, process ? ",\"processName\":" : "{\"name\":");
		tacho_text_json(out, tacho_text_string(&name));
	}
	out->failed |= name.failed || copy.failed;
	tacho_text_printf(out, ",\"pid\":\"%d%s\",\"tid\":\"%d%s\",\"isMainThread\":%s,",
			  track->pid, tacho_text_string(&copy), track->tid,
			  tacho_text_string(&copy),
			  track == first && track->pid == track->tid ? "true" : "false");
	tacho_text_add(out, "\"processType\":\"default\",\"processStartupTime\":0,"
			    "\"processShutdownTime\":null,\"registerTime\":0,"
			    "\"unregisterTime\":null,\"pausedRanges\":[],\n");
	choose_rows(writer, track);
	TACHO_TRY(write_samples(writer, track));
	add_stacks(writer, out);
	add_frames(writer, out);
	add_functions(writer, out);
	add_resources(writer, out);
	tacho_text_add(out, "\"markers\":{\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],"
			    "\"phase\":[],\"category\":[],\"length\":0},"
			    "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],"
			    "\"functionSize\":[],\"length\":0}}");
	return NULL;
}

/* How far apart samples are: as a timed event says, or else a guess that only affects drawing. */
static uint64_t interval_ns(const struct tacho_stack_table *stack_table)
{
	tacho_vec_each(event, &stack_table->events)
		if (event->of->nanoseconds && event->totals[0].count)
			return TACHO_MAX(event->totals[0].period / event->totals[0].count,
					 TACHO_MAX(stack_table->quantum_ns, 1));
	return TACHO_MAX(stack_table->quantum_ns, TACHO_NS_PER_MS);
}

static void add_meta(const struct tacho_stack_table *stack_table, const char *title,
		     struct tacho_text *out)
{
	/* By tacho_site_kind. The viewer needs a grey one. */
	static const char *const categories[][2] = { { "Program", "orange" },
						     { "Library", "yellow" },
						     { "JIT", "green" },
						     { "Kernel", "blue" },
						     { "Other", "grey" } };

	tacho_text_add(out, "{\"meta\":{\"version\":31,\"preprocessedProfileVersion\":56,"
			    "\"importedFrom\":\"tacho " TACHO_VERSION "\",\"product\":");
	tacho_text_json(out, title);
	tacho_text_add(out, ",\"interval\":");
	tacho_text_fixed(out, interval_ns(stack_table), MS_PLACES);
	tacho_text_add(out, ",\"startTime\":0,\"processType\":0,\"stackwalk\":1,"
			    "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
			    "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
			    "\"markerSchema\":[],\"categories\":[");
	for (size_t i = 0; i < TACHO_COUNT(categories); i++)
		tacho_text_printf(
			out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			i ? "," : "", categories[i][0], categories[i][1]);
	tacho_text_add(out, "]},\"libs\":[],\"threads\":[\n");
}

static struct tacho_error *write_firefox(const struct tacho_profile *profile,
					 const struct tacho_export_opts *opts,
					 struct tacho_sink *sink)
{
	const struct tacho_stack_table_opts wanted = { .granularity = TACHO_GRANULARITY_LINE,
						       .event = opts->event,
						       .by_thread = true,
						       .by_time = true,
						       .from_zero = true };
	TACHO_LOCAL(firefox_writer) writer = { .sink = sink, .profile = profile };
	const struct tacho_stack_table *stack_table = &writer.stack_table;
	const struct tacho_track *first = NULL;
	struct tacho_text *out = &sink->text;

	TACHO_TRY(tacho_stack_table_init(&writer.stack_table, profile, &wanted));
	writer.site_of_function = new_ids(&writer, stack_table->sites.count);
	writer.path = new_ids(&writer, stack_table->depth);
	if (!writer.site_of_function || !writer.path ||
	    !subset_init(&writer.nodes, &writer, stack_table->nodes.count) ||
	    !subset_init(&writer.sites, &writer, stack_table->sites.count) ||
	    !subset_init(&writer.functions, &writer, stack_table->sites.count) ||
	    !subset_init(&writer.modules, &writer, profile->modules.count))
		return tacho_error_no_memory();

	add_meta(stack_table, opts->title, out);
	tacho_vec_each(track, &stack_table->tracks) {
		if (first)
			tacho_text_add(out, ",\n");
		if (!first || first->event != track->event || first->input != track->input ||
		    first->pid != track->pid)
			first = track;
		TACHO_TRY(write_thread(&writer, track, first));
	}
	tacho_text_add(out, "],\n\"shared\":{\"stringArray\":[");
	tacho_vec_each(string, &writer.strings.list) {
		if (string != writer.strings.list.items)
			tacho_text_char(out, ',');
		tacho_text_json(out, string->text);
	}
	tacho_text_add(out, "]}}\n");
	return NULL;
}

const struct tacho_export_format tacho_export_firefox = {
	.name = "firefox",
	.summary = "for the Firefox Profiler, with each sample's time",
	.extensions = { ".json" },
	.needs =
		TACHO_FLAME_NEEDS | TACHO_NEED_THREAD | TACHO_NEED_TIMED_SAMPLES | TACHO_NEED_LINES,
	.takes = TACHO_TAKES_TITLE | TACHO_TAKES_QUANTUM,
	.write = write_firefox,
};
