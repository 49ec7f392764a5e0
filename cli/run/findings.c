#include "run/findings.h"

#include <inttypes.h>

#include "annotate/sources.h"
#include "export/spelling.h"
#include "report/report.h"

/* Less than this, in percent, is not worth a line. */
#define LEAST_SHARE 0.5
/* A path ends where it would go on with less than one part in so many. */
#define PATH_FADES 10

struct findings_search {
	const struct tacho_profile *profile;
	struct run_findings *findings;
	uint32_t event;
	struct tacho_text text, scratch;
	bool failed;
};

static void findings_search_fini(struct findings_search *search)
{
	tacho_text_fini(&search->text);
	tacho_text_fini(&search->scratch);
}

void run_findings_fini(struct run_findings *findings)
{
	tacho_vec_fini(&findings->functions);
	tacho_vec_fini(&findings->lines);
	tacho_vec_fini(&findings->waits);
	tacho_vec_fini(&findings->path);
	tacho_arena_fini(&findings->arena);
}

/* Empties the search's text. */
static const char *take_text(struct findings_search *search)
{
	const char *copy =
		tacho_arena_strdup(&search->findings->arena, tacho_text_string(&search->text));

	search->text.length = 0;
	search->failed |= !copy;
	return copy ? copy : "";
}

static void add_short_name(struct findings_search *search, const char *name)
{
	search->scratch.length = 0;
	tacho_text_short_name(&search->scratch, name);
	tacho_text_name(&search->text, tacho_text_string(&search->scratch));
}

static void add_frame_name(struct findings_search *search, uint32_t frame)
{
	const struct tacho_profile *profile = search->profile;
	const struct tacho_function *function = tacho_profile_function(profile, frame);

	if (function->name) {
		add_short_name(search, function->name);
		return;
	}
	tacho_text_name(&search->text, profile->modules.items[function->module].name);
	if (function->module)
		tacho_text_printf(&search->text, "+0x%" PRIx64,
				  profile->frames.items[frame].extent);
}

static double share_of(const struct findings_search *search, uint64_t period)
{
	return tacho_percent(period, search->findings->event->all.period);
}

static void add_finding(struct findings_search *search, struct run_list *list,
			struct run_finding finding)
{
	finding.share = share_of(search, finding.period);
	search->failed |= !tacho_vec_push(list, finding);
}

static bool has_room(const struct run_list *list, uint64_t period, uint64_t whole)
{
	return list->count < RUN_MAX_FINDINGS && period &&
	       tacho_percent(period, whole) >= LEAST_SHARE;
}

/* Functions and lines are the rows of `tacho report`, so that the numbers agree. */

static bool is_running(const void *context, const struct tacho_profile *profile,
		       const struct tacho_entry *entry)
{
	(void)profile;
	return entry->key.event == *(const uint32_t *)context && entry->key.state == TACHO_ON_CPU;
}

static void add_function(struct findings_search *search, uint32_t frame, const uint64_t *figures)
{
	const struct tacho_profile *profile = search->profile;
	struct run_finding finding = {
		.period = figures[TACHO_FIGURE_PERIOD],
		.with_callees = share_of(search, figures[TACHO_FIGURE_CHILDREN]),
	};
	const struct tacho_module *module =
		&profile->modules.items[tacho_profile_function(profile, frame)->module];

	add_frame_name(search, frame);
	finding.name = take_text(search);
	tacho_text_name(&search->text,
			module->image && module->image->spec.kind == TACHO_IMAGE_KERNEL
				? "[kernel]"
				: module->name);
	finding.detail = take_text(search);
	add_finding(search, &search->findings->functions, finding);
}

/* With its text if the file is here, and else with its function. */
static struct tacho_error *add_line(struct findings_search *search, struct tacho_sources *sources,
				    uint32_t holder, uint64_t period)
{
	const struct tacho_profile *profile = search->profile;
	const uint32_t id = profile->frames.items[holder].innermost;
	const struct tacho_profile_frame *frame = &profile->frames.items[id];
	struct run_finding finding = { .period = period };

	if (!frame->file || !frame->line)
		return NULL;
	tacho_line_text(profile, id, false, &search->text);
	finding.name = take_text(search);
	TACHO_TRY(tacho_sources_line(sources, tacho_profile_function(profile, id)->image,
				     frame->file, frame->line, &search->text));
	if (!search->text.length) {
		tacho_text_add(&search->text, "in ");
		add_frame_name(search, id);
	}
	finding.detail = take_text(search);
	finding.detail += strspn(finding.detail, " ");
	add_finding(search, &search->findings->lines, finding);
	return NULL;
}

static struct tacho_error *find_rows(struct findings_search *search, bool of_lines)
{
	const struct tacho_profile *profile = search->profile;
	const struct tacho_layout_opts opts = {
		.profile = profile->opts,
		.fields = of_lines ? "overhead,srcline" : "overhead,function",
		.graph.form = TACHO_NO_GRAPH,
		.children = of_lines ? TACHO_NO : TACHO_AUTO,
		.group = TACHO_NO,
		.branches = TACHO_NO,
		.full_paths = true,
	};
	const struct run_list *list =
		of_lines ? &search->findings->lines : &search->findings->functions;
	/* A missing source file is no news to someone who did not ask for it. */
	TACHO_LOCAL(tacho_diagnostics) unheard = { 0 };
	TACHO_SCOPED(tacho_sources) sources = tacho_sources_new(NULL, &unheard);
	TACHO_SCOPED(tacho_layout) layout = NULL;
	TACHO_SCOPED(tacho_report) report = NULL;

	if (!sources)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_layout_new(&opts, &profile->inputs.items->stream->recording, &layout));
	TACHO_TRY(tacho_report_new(layout, profile,
				   &(struct tacho_zoom){ is_running, &search->event }, &report));
	search->findings->has_stacks = layout->has_stacks;
	tacho_vec_each(table, &report->tables) {
		tacho_vec_each(row, &table->rows) {
			const uint64_t *figures = tacho_row_figures(table, row, 0);
			const uint64_t whole =
				of_lines || list->count ? table->members.items->kept.period : 1;

			if (!has_room(list, figures[TACHO_FIGURE_PERIOD], whole))
				break;
			if (of_lines)
				TACHO_TRY(add_line(search, sources, tacho_row_frame(report, row),
						   figures[TACHO_FIGURE_PERIOD]));
			else
				add_function(search, tacho_row_frame(report, row), figures);
		}
	}
	return NULL;
}

/* Waits and the path come from the page's tree. */

static const struct tacho_stack_table_site *site_of(const struct tacho_stack_table *stack_table,
						    uint32_t node)
{
	return &stack_table->sites.items[stack_table->nodes.items[node].site];
}

static uint32_t leave_kernel(const struct tacho_stack_table *stack_table, uint32_t node)
{
	while (node && site_of(stack_table, node)->kind == TACHO_SITE_KERNEL)
		node = stack_table->nodes.items[node].parent;
	return node;
}

struct wait {
	struct wait_key {
		uint32_t caller, callee; /* sites plus 1; 0: none */
		uint64_t state;
	} key;
	uint64_t period;
};

/* All waits end in the scheduler: what tells them apart is the program's call to a library. */
static struct wait_key wait_at(const struct tacho_stack_table *stack_table,
			       const struct tacho_stack_table_sample *sample)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;
	const uint32_t last = leave_kernel(stack_table, sample->node);
	uint32_t caller = last, callee = 0;

	while (caller && site_of(stack_table, caller)->kind == TACHO_SITE_LIBRARY) {
		callee = caller;
		caller = nodes[caller].parent;
	}
	if (!caller || site_of(stack_table, caller)->kind > TACHO_SITE_KERNEL) {
		caller = last;
		callee = 0;
	}
	if (!caller || site_of(stack_table, caller)->kind == TACHO_SITE_UNKNOWN)
		return (struct wait_key){ .state = sample->state };
	return (struct wait_key){ nodes[caller].site + 1,
				  callee && sample->state == TACHO_SLEEPING ? nodes[callee].site + 1
									    : 0,
				  sample->state };
}

static int by_falling_period(const void *a, const void *b)
{
	return TACHO_CMP(((const struct wait *)b)->period, ((const struct wait *)a)->period);
}

static void add_waits(struct findings_search *search, const struct tacho_stack_table *stack_table,
		      struct tacho_table *waits)
{
	const struct tacho_stack_table_site *sites = stack_table->sites.items;

	if (waits->count)
		qsort(waits->words.items, waits->count, sizeof(struct wait), by_falling_period);
	for (uint32_t i = 0; i < waits->count; i++) {
		const struct wait *wait = tacho_table_at(waits, i);
		struct run_finding finding = { .period = wait->period };

		if (!has_room(&search->findings->waits, wait->period,
			      search->findings->event->all.period))
			return;
		add_short_name(search,
			       wait->key.caller ? sites[wait->key.caller - 1].name : "[no stack]");
		finding.name = take_text(search);
		tacho_text_add(&search->text, tacho_state_name((unsigned)wait->key.state));
		if (wait->key.callee) {
			tacho_text_add(&search->text, " in ");
			add_short_name(search, sites[wait->key.callee - 1].name);
		}
		finding.detail = take_text(search);
		add_finding(search, &search->findings->waits, finding);
	}
}

/* The node's heaviest child, or 0 if the node itself has more of its own. */
static uint32_t next_on_path(const struct tacho_stack_table *stack_table, const uint64_t *periods,
			     uint32_t node)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;
	uint64_t own = periods[node];
	uint32_t best = 0;

	for (uint32_t child = node + 1; child < nodes[node].end; child = nodes[child].end) {
		own -= periods[child];
		best = !best || periods[child] > periods[best] ? child : best;
	}
	return best && periods[best] > own ? best : 0;
}

static bool starts_the_program(const char *name)
{
	static const char *const names[] = { "__libc_start_main", "__libc_start_call_main",
					     "start_thread" };

	for (size_t i = 0; i < TACHO_COUNT(names); i++)
		if (tacho_starts_with(name, names[i]))
			return true;
	return false;
}

static void add_path(struct findings_search *search, const struct tacho_stack_table *stack_table,
		     uint64_t *periods)
{
	struct run_list *path = &search->findings->path;
	const char *previous = "";
	unsigned repeats = 0;
	bool restart = false;

	for (size_t node = stack_table->nodes.count; --node;)
		periods[stack_table->nodes.items[node].parent] += periods[node];
	for (uint32_t node = 0; (node = next_on_path(stack_table, periods, node));) {
		const char *name = site_of(stack_table, node)->name;

		repeats = name == previous ? repeats + 1 : 1;
		previous = name;
		if (repeats > 1) {
			tacho_text_printf(&search->text, " (%u deep)", repeats);
			tacho_vec_last(path)->detail = take_text(search);
			continue;
		}
		if (path->count && periods[node] < tacho_vec_last(path)->period / PATH_FADES)
			return;
		/* What the C library does before a program or a thread begins is always the same.
		 */
		if (restart || strcmp(name, "main") == 0)
			path->count = 0;
		restart = starts_the_program(name);
		add_short_name(search, name);
		add_finding(search, path,
			    (struct run_finding){ .name = take_text(search),
						  .detail = "",
						  .period = periods[node] });
		if (search->failed)
			return;
	}
}

static struct tacho_error *find_in_tree(struct findings_search *search)
{
	struct run_findings *findings = search->findings;
	TACHO_LOCAL(tacho_table) waits = TACHO_TABLE(struct wait_key, struct wait);
	TACHO_LOCAL(tacho_stack_table) stack_table = { 0 };

	TACHO_TRY(tacho_stack_table_init(
		&stack_table, search->profile,
		&(struct tacho_stack_table_opts){ .granularity = TACHO_GRANULARITY_FUNCTION,
						  .event = findings->event->name,
						  .by_state = true }));

	TACHO_AUTOFREE uint64_t *periods = calloc(stack_table.nodes.count, sizeof(*periods));
	if (!periods)
		return tacho_error_no_memory();
	tacho_vec_each(sample, &stack_table.samples) {
		findings->by_state[sample->state] += sample->period;
		if (sample->state == TACHO_ON_CPU) {
			periods[sample->node] += sample->period;
			continue;
		}

		const struct wait_key key = wait_at(&stack_table, sample);
		struct wait *wait = tacho_table_get(&waits, &key);
		if (!wait)
			return tacho_error_no_memory();
		wait->period += sample->period;
		periods[leave_kernel(&stack_table, sample->node)] += sample->period;
	}
	add_waits(search, &stack_table, &waits);
	if (findings->has_stacks)
		add_path(search, &stack_table, periods);
	return NULL;
}

struct tacho_error *run_findings_init(struct run_findings *findings,
				      const struct tacho_profile *profile)
{
	TACHO_LOCAL(findings_search) search = { .profile = profile, .findings = findings };

	while (search.event < profile->events.count &&
	       !profile->events.items[search.event].kept.count)
		search.event++;
	if (search.event == profile->events.count)
		return NULL;
	findings->event = &profile->events.items[search.event];
	TACHO_TRY(find_rows(&search, false));
	TACHO_TRY(find_rows(&search, true));
	TACHO_TRY(find_in_tree(&search));
	return search.failed || search.text.failed || search.scratch.failed
		       ? tacho_error_no_memory()
		       : NULL;
}
