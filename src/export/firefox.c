/* The Firefox Profiler's "processed" format, version 56, which its later versions upgrade. */
#include "base/json.h"
#include "export/export.h"
#include "export/sink.h"
#include "export/spelling.h"
#include "profile/wall_time.h"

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
	struct tacho_json json;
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

/* Columns. */

static void add_cell(struct tacho_json *json, uint32_t value)
{
	if (value == TACHO_NO_ID)
		tacho_json_raw(json, NULL, "null");
	else
		tacho_text_decimal(tacho_json_value(json, NULL), value, 0, 0);
}

#define COLUMN(json, name, rows, row, value)                                                       \
	do {                                                                                       \
		tacho_json_open(json, name, '[');                                                  \
		for (size_t(row) = 0; (row) < (rows); (row)++)                                     \
			add_cell(json, value);                                                     \
		tacho_json_close(json, "]");                                                       \
	} while (0)

static void add_constant(struct tacho_json *json, const char *name, size_t rows, const char *cell)
{
	tacho_json_open(json, name, '[');
	for (size_t row = 0; row < rows; row++)
		tacho_json_raw(json, NULL, cell);
	tacho_json_close(json, "]");
}

static void end_table(struct tacho_json *json, size_t rows)
{
	tacho_json_unsigned(json, "length", rows);
	tacho_json_close(json, "}");
	tacho_json_break(json);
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
	struct tacho_json *json = &writer->json;
	uint64_t last_ns = 0;

	tacho_json_open(json, "samples", '{');
	tacho_json_string(json, "weightType", time ? "tracing-ms" : "samples");
	tacho_json_open(json, "stack", '[');
	tacho_track_each(sample, stack_table, track) {
		TACHO_TRY(tacho_sink_drain(writer->sink));
		add_cell(json, writer->nodes.number[sample->node] - 1);
	}
	tacho_json_close(json, "]");
	tacho_json_open(json, "timeDeltas", '[');
	tacho_track_each(sample, stack_table, track) {
		TACHO_TRY(tacho_sink_drain(writer->sink));
		tacho_text_fixed(tacho_json_value(json, NULL), sample->time_ns - last_ns,
				 MS_PLACES);
		last_ns = sample->time_ns;
	}
	tacho_json_close(json, "]");
	tacho_json_open(json, "weight", '[');
	tacho_track_each(sample, stack_table, track) {
		TACHO_TRY(tacho_sink_drain(writer->sink));
		tacho_text_fixed(tacho_json_value(json, NULL), sample->period,
				 time ? MS_PLACES : 0);
	}
	tacho_json_close(json, "]");
	end_table(json, track->count);
	return NULL;
}

static void add_stacks(struct firefox_writer *writer, struct tacho_json *json)
{
	const struct tacho_stack_table_node *nodes = writer->stack_table.nodes.items;
	const uint32_t *ids = writer->nodes.ids, rows = writer->nodes.count;

	tacho_json_open(json, "stackTable", '{');
	COLUMN(json, "prefix", rows, i, writer->nodes.number[nodes[ids[i]].parent] - 1);
	COLUMN(json, "frame", rows, i, writer->sites.number[nodes[ids[i]].site] - 1);
	end_table(json, rows);
}

/* The viewer needs a grey one. Those of languages are listed only for a profile that has one. */
static const char *const categories[][2] = { { "Program", "orange" }, { "Library", "yellow" },
					     { "JIT", "green" },      { "Kernel", "blue" },
					     { "Other", "grey" },     { "Python", "lightgreen" },
					     { "Java", "brown" },     { "JavaScript", "purple" } };
#define NATIVE_CATEGORIES 5

static unsigned category_of(const struct tacho_stack_table_site *site)
{
	if (tacho_site_has_language(site))
		return NATIVE_CATEGORIES + site->kind - TACHO_SITE_PYTHON;
	return site->kind <= TACHO_SITE_JIT ? site->kind : site->kind == TACHO_SITE_KERNEL ? 3 : 4;
}

static void add_frames(struct firefox_writer *writer, struct tacho_json *json)
{
	const struct tacho_stack_table_site *sites = writer->stack_table.sites.items;
	const uint32_t *ids = writer->sites.ids, rows = writer->sites.count;

	tacho_json_open(json, "frameTable", '{');
	COLUMN(json, "func", rows, i, writer->functions.number[sites[ids[i]].function] - 1);
	COLUMN(json, "category", rows, i, category_of(&sites[ids[i]]));
	COLUMN(json, "line", rows, i, sites[ids[i]].line ? sites[ids[i]].line : TACHO_NO_ID);
	COLUMN(json, "inlineDepth", rows, i, sites[ids[i]].inlined);
	add_constant(json, "address", rows, "-1");
	add_constant(json, "subcategory", rows, "0");
	add_constant(json, "innerWindowID", rows, "0");
	add_constant(json, "nativeSymbol", rows, "null");
	add_constant(json, "column", rows, "null");
	end_table(json, rows);
}

static const struct tacho_stack_table_site *function_at(const struct firefox_writer *writer,
							size_t row)
{
	return &writer->stack_table.sites
			.items[writer->site_of_function[writer->functions.ids[row]]];
}

static void add_functions(struct firefox_writer *writer, struct tacho_json *json)
{
	const uint32_t rows = writer->functions.count;

	tacho_json_open(json, "funcTable", '{');
	COLUMN(json, "name", rows, i, string_id(writer, function_at(writer, i)->name));
	COLUMN(json, "fileName", rows, i, string_id(writer, function_at(writer, i)->file));
	tacho_json_open(json, "resource", '[');
	for (size_t i = 0; i < rows; i++) {
		const struct tacho_stack_table_site *site = function_at(writer, i);

		if (site->module)
			add_cell(json, writer->modules.number[module_id(writer, site)] - 1);
		else
			tacho_json_signed(json, NULL, -1);
	}
	tacho_json_close(json, "]");
	add_constant(json, "isJS", rows, "false");
	add_constant(json, "relevantForJS", rows, "false");
	add_constant(json, "lineNumber", rows, "null");
	add_constant(json, "columnNumber", rows, "null");
	end_table(json, rows);
}

static void add_resources(struct firefox_writer *writer, struct tacho_json *json)
{
	const struct tacho_module *modules = writer->profile->modules.items;
	const uint32_t rows = writer->modules.count;

	tacho_json_open(json, "resourceTable", '{');
	COLUMN(json, "name", rows, i, string_id(writer, modules[writer->modules.ids[i]].name));
	add_constant(json, "lib", rows, "null");
	add_constant(json, "host", rows, "null");
	add_constant(json, "type", rows, "0");
	end_table(json, rows);
}

/* `first` is the first track of its process, which is the main thread's if that was sampled. */
static struct tacho_error *write_thread(struct firefox_writer *writer,
					const struct tacho_track *track,
					const struct tacho_track *first)
{
	const struct tacho_stack_table *stack_table = &writer->stack_table;
	const struct tacho_profile_event *event = stack_table->events.items[track->event].of;
	const ptrdiff_t input = track->input - writer->profile->inputs.items;
	struct tacho_json *json = &writer->json;
	TACHO_LOCAL(tacho_text) name = { 0 }, copy = { 0 };

	/* The viewer knows no events, and wants unique ids: each event has processes of its own. */
	if (track->event != stack_table->tracks.items[0].event || input)
		tacho_text_printf(&copy, ".%zu",
				  (size_t)input * stack_table->events.count + track->event);
	tacho_json_break(json);
	tacho_json_open(json, NULL, '{');
	for (int process = 0; process < 2; process++) {
		name.length = 0;
		tacho_text_add(&name, !track->input->stream ? track->input->name
				      : process		    ? first->name
							    : track->name);
		if (stack_table->sampled_events > 1)
			tacho_text_printf(&name, " (%s)", event->name);
		tacho_json_string(json, process ? "processName" : "name", tacho_text_string(&name));
	}
	json->text->failed |= name.failed || copy.failed;
	tacho_text_printf(tacho_json_value(json, "pid"), "\"%d%s\"", track->pid,
			  tacho_text_string(&copy));
	tacho_text_printf(tacho_json_value(json, "tid"), "\"%d%s\"", track->tid,
			  tacho_text_string(&copy));
	tacho_json_bool(json, "isMainThread", track == first && track->pid == track->tid);
	tacho_json_raw(json, NULL,
		       "\"processType\":\"default\",\"processStartupTime\":0,"
		       "\"processShutdownTime\":null,\"registerTime\":0,"
		       "\"unregisterTime\":null,\"pausedRanges\":[]");
	tacho_json_break(json);
	choose_rows(writer, track);
	TACHO_TRY(write_samples(writer, track));
	add_stacks(writer, json);
	add_frames(writer, json);
	add_functions(writer, json);
	add_resources(writer, json);
	tacho_json_raw(json, NULL,
		       "\"markers\":{\"data\":[],\"name\":[],\"startTime\":[],\"endTime\":[],"
		       "\"phase\":[],\"category\":[],\"length\":0},"
		       "\"nativeSymbols\":{\"libIndex\":[],\"address\":[],\"name\":[],"
		       "\"functionSize\":[],\"length\":0}");
	tacho_json_close(json, "}");
	return NULL;
}

/* How far apart samples are: as a timed event says, or else a guess that only affects drawing. */
static uint64_t interval_ns(const struct tacho_stack_table *stack_table)
{
	tacho_vec_each(event, &stack_table->events) {
		const struct tacho_total total = event->totals[0];

		/* A wait is one sample, but many rows. */
		if (event->of->nanoseconds && total.count)
			return TACHO_MAX(total.period / (event->of->wall
								 ? stack_table->samples.count
								 : total.count),
					 TACHO_MAX(stack_table->quantum_ns, 1));
	}
	return TACHO_MAX(stack_table->quantum_ns, TACHO_NS_PER_MS);
}

static void add_meta(const struct tacho_stack_table *stack_table, const char *title,
		     struct tacho_json *json)
{
	const struct tacho_track *first =
		stack_table->tracks.count ? stack_table->tracks.items : NULL;
	size_t category_count = NATIVE_CATEGORIES;

	tacho_vec_each(site, &stack_table->sites)
		if (tacho_site_has_language(site))
			category_count = TACHO_COUNT(categories);
	tacho_json_open(json, "meta", '{');
	tacho_json_unsigned(json, "version", 31);
	tacho_json_unsigned(json, "preprocessedProfileVersion", 56);
	tacho_json_string(json, "importedFrom", "tacho " TACHO_VERSION);
	tacho_json_string(json, "product", title);
	tacho_text_fixed(tacho_json_value(json, "interval"), interval_ns(stack_table), MS_PLACES);
	tacho_text_fixed(tacho_json_value(json, "startTime"),
			 first ? tacho_input_unix_ns(first->input, first->origin_ns) : 0,
			 MS_PLACES);
	tacho_json_raw(json, NULL,
		       "\"processType\":0,\"stackwalk\":1,"
		       "\"symbolicated\":true,\"symbolicationNotSupported\":true,"
		       "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		       "\"markerSchema\":[]");
	tacho_json_open(json, "categories", '[');
	for (size_t i = 0; i < category_count; i++) {
		tacho_json_open(json, NULL, '{');
		tacho_json_string(json, "name", categories[i][0]);
		tacho_json_string(json, "color", categories[i][1]);
		tacho_json_raw(json, "subcategories", "[\"Other\"]");
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]}");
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
	TACHO_LOCAL(firefox_writer)
	writer = { .sink = sink, .json.text = &sink->text, .profile = profile };
	const struct tacho_stack_table *stack_table = &writer.stack_table;
	const struct tacho_track *first = NULL;
	struct tacho_json *json = &writer.json;

	TACHO_TRY(tacho_stack_table_init(&writer.stack_table, profile, &wanted));
	writer.site_of_function = new_ids(&writer, stack_table->sites.count);
	writer.path = new_ids(&writer, stack_table->depth);
	if (!writer.site_of_function || !writer.path ||
	    !subset_init(&writer.nodes, &writer, stack_table->nodes.count) ||
	    !subset_init(&writer.sites, &writer, stack_table->sites.count) ||
	    !subset_init(&writer.functions, &writer, stack_table->sites.count) ||
	    !subset_init(&writer.modules, &writer, profile->modules.count))
		return tacho_error_no_memory();

	tacho_json_open(json, NULL, '{');
	add_meta(stack_table, opts->title, json);
	tacho_json_raw(json, "libs", "[]");
	tacho_json_open(json, "threads", '[');
	tacho_vec_each(track, &stack_table->tracks) {
		if (!first || first->event != track->event || first->input != track->input ||
		    first->pid != track->pid)
			first = track;
		TACHO_TRY(write_thread(&writer, track, first));
	}
	tacho_json_close(json, "]");
	tacho_json_break(json);
	tacho_json_open(json, "shared", '{');
	tacho_json_open(json, "stringArray", '[');
	tacho_vec_each(string, &writer.strings.list)
		tacho_json_string(json, NULL, string->text);
	tacho_json_close(json, "]}");
	tacho_json_end_line(json);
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
