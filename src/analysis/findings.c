#include "analysis/findings.h"

#include "profile/stack_table.h"

/* A smaller share is not worth a row. */
#define MIN_SHARE 0.005
/* A path ends where its next step would have less than this fraction of the last. */
#define MIN_PATH_FRACTION 10
/* The user's own functions are news if one of them gains this share of the time. */
#define MIN_OWN_GAIN 0.05

struct findings_search {
	const struct tacho_profile *profile;
	struct tacho_findings *findings;
	uint32_t event;
	bool has_stacks, failed;
};

void tacho_findings_fini(struct tacho_findings *findings)
{
	tacho_vec_fini(&findings->functions);
	tacho_vec_fini(&findings->own_functions);
	tacho_vec_fini(&findings->lines);
	tacho_vec_fini(&findings->path);
	tacho_arena_fini(&findings->arena);
}

static const char *copy_name(struct findings_search *search, const char *name)
{
	const char *copy = tacho_arena_strdup(&search->findings->arena, name);

	search->failed |= !copy;
	return copy;
}

static void add_finding(struct findings_search *search, struct tacho_finding_list *list,
			struct tacho_finding finding)
{
	search->failed |= !tacho_vec_push(list, finding);
}

static bool has_room(const struct tacho_finding_list *list, uint64_t period, uint64_t total)
{
	return list->count < TACHO_MAX_FINDINGS && period &&
	       (double)period >= MIN_SHARE * (double)total;
}

/* Functions and lines: the time on the CPU, grouped as `report -s function` and `-s srcline` do. */

struct hot_spot {
	struct hot_spot_key {
		uint64_t scope, position;
	} key;
	uint64_t period, with_callees;
	uint32_t frame;
	uint32_t last_entry_plus_1; /* so that recursion counts once */
};

static struct hot_spot_key function_key(const struct tacho_profile *profile, uint32_t frame)
{
	const struct tacho_function *function = tacho_profile_function(profile, frame);

	if (function->name)
		return (struct hot_spot_key){ 0, profile->frames.items[frame].function };
	return (struct hot_spot_key){ (uint64_t)function->module + 1,
				      function->module ? profile->frames.items[frame].extent : 0 };
}

static bool is_running(const struct findings_search *search, const struct tacho_entry *entry)
{
	return entry->key.event == search->event && entry->key.state == TACHO_ON_CPU;
}

static void add_own_time(struct findings_search *search, struct tacho_table *spots,
			 struct hot_spot_key key, uint32_t frame, uint64_t period)
{
	struct hot_spot *spot = tacho_table_get(spots, &key);

	search->failed |= !spot;
	if (!spot)
		return;
	spot->frame = spot->period ? TACHO_MIN(spot->frame, frame) : frame;
	spot->period += period;
}

static void add_callee_time(const struct findings_search *search, struct tacho_table *functions,
			    uint32_t id)
{
	const struct tacho_entry *entry = tacho_profile_entry(search->profile, id);
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(search->profile, entry->key.stack, &depth);

	for (size_t i = 0; i <= depth; i++) {
		const struct hot_spot_key key =
			function_key(search->profile, i < depth ? frames[i] : entry->key.frame);
		struct hot_spot *spot = tacho_table_find(functions, &key);

		if (spot && spot->last_entry_plus_1 != id + 1) {
			spot->last_entry_plus_1 = id + 1;
			spot->with_callees += entry->period;
		}
	}
}

static int hottest_first(const void *left, const void *right)
{
	const struct hot_spot *a = left, *b = right;

	return a->period != b->period ? TACHO_CMP(b->period, a->period)
				      : TACHO_CMP(a->frame, b->frame);
}

/* The table is useless afterwards. */
static void add_hottest(struct findings_search *search, struct tacho_table *spots, uint64_t total,
			struct tacho_finding_list *list)
{
	if (spots->count)
		qsort(spots->words.items, spots->count, sizeof(struct hot_spot), hottest_first);
	for (uint32_t i = 0; i < spots->count; i++) {
		const struct hot_spot *spot = tacho_table_at(spots, i);

		if (!has_room(list, spot->period, total))
			return;
		add_finding(search, list,
			    (struct tacho_finding){ .period = spot->period,
						    .frame = spot->frame,
						    .with_callees = spot->with_callees });
	}
}

static void find_hot_spots(struct findings_search *search)
{
	const struct tacho_profile *profile = search->profile;
	TACHO_LOCAL(tacho_table) functions = TACHO_TABLE(struct hot_spot_key, struct hot_spot);
	TACHO_LOCAL(tacho_table) lines = TACHO_TABLE(struct hot_spot_key, struct hot_spot);
	uint64_t total = 0;

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		const uint32_t innermost = profile->frames.items[entry->key.frame].innermost;
		const struct tacho_profile_frame *line = &profile->frames.items[innermost];

		search->has_stacks |= entry->key.event == search->event && entry->key.stack;
		if (!is_running(search, entry))
			continue;
		total += entry->period;
		add_own_time(search, &functions, function_key(profile, entry->key.frame),
			     entry->key.frame, entry->period);
		if (line->file && line->line)
			add_own_time(search, &lines,
				     (struct hot_spot_key){ (uintptr_t)line->file, line->line },
				     innermost, entry->period);
	}
	for (uint32_t id = 0; id < profile->entries.count; id++)
		if (is_running(search, tacho_profile_entry(profile, id)))
			add_callee_time(search, &functions, id);
	add_hottest(search, &functions, total, &search->findings->functions);
	add_hottest(search, &lines, total, &search->findings->lines);
}

/* The path comes from the stack table. */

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

static bool is_recursive(const struct tacho_stack_table *stack_table, uint32_t node)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;

	for (uint32_t caller = nodes[node].parent; caller; caller = nodes[caller].parent)
		if (nodes[caller].site == nodes[node].site)
			return true;
	return false;
}

static void add_path(struct findings_search *search, const struct tacho_stack_table *stack_table,
		     uint64_t *periods)
{
	struct tacho_finding_list *path = &search->findings->path;
	const char *previous = "";
	bool restart = false;

	for (size_t node = stack_table->nodes.count; --node;)
		periods[stack_table->nodes.items[node].parent] += periods[node];
	for (uint32_t node = 0; (node = next_on_path(stack_table, periods, node));) {
		const char *name = site_of(stack_table, node)->name;

		if (name == previous) {
			tacho_vec_last(path)->repeats++;
			continue;
		}
		previous = "";
		if (path->count && is_recursive(stack_table, node))
			continue;
		previous = name;
		if (path->count && periods[node] < tacho_vec_last(path)->period / MIN_PATH_FRACTION)
			return;
		/* Leave out the C library's startup code, which is always the same. */
		if (restart || strcmp(name, "main") == 0)
			path->count = 0;
		restart = starts_the_program(name);
		add_finding(search, path,
			    (struct tacho_finding){ .period = periods[node],
						    .name = copy_name(search, name),
						    .repeats = 1 });
		if (search->failed)
			return;
	}
}

static struct tacho_error *find_in_tree(struct findings_search *search)
{
	struct tacho_findings *findings = search->findings;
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
		if (sample->state == TACHO_ON_CPU)
			periods[sample->node] += sample->period;
		else if (findings->with_waits)
			periods[leave_kernel(&stack_table, sample->node)] += sample->period;
	}
	findings->total = findings->event->wall && !findings->with_waits
				  ? findings->by_state[TACHO_ON_CPU]
				  : findings->event->all.period;
	if (search->has_stacks)
		add_path(search, &stack_table, periods);
	return NULL;
}

struct tacho_error *tacho_findings_init(struct tacho_findings *findings,
					const struct tacho_profile *profile, bool with_waits)
{
	struct findings_search search = { .profile = profile, .findings = findings };

	while (search.event < profile->events.count &&
	       !profile->events.items[search.event].kept.count)
		search.event++;
	if (search.event == profile->events.count)
		return NULL;
	findings->event = &profile->events.items[search.event];
	findings->with_waits = with_waits && findings->event->wall;
	find_hot_spots(&search);
	TACHO_TRY(find_in_tree(&search));
	return search.failed ? tacho_error_no_memory() : NULL;
}

/* Own code. */

static uint64_t period_among(const struct tacho_profile *profile,
			     const struct tacho_finding_list *functions, uint32_t frame)
{
	const struct hot_spot_key wanted = function_key(profile, frame);

	tacho_vec_each(finding, functions) {
		const struct hot_spot_key key = function_key(profile, finding->frame);

		if (key.scope == wanted.scope && key.position == wanted.position)
			return finding->period;
	}
	return 0;
}

static bool is_news(const struct tacho_profile *profile, const struct tacho_findings *findings,
		    const struct tacho_finding *own)
{
	const char *name = tacho_profile_function(profile, own->frame)->name;

	return (!name || strcmp(name, TACHO_NO_OWN_CODE_LABEL) != 0) &&
	       (double)own->period >=
		       (double)period_among(profile, &findings->functions, own->frame) +
			       MIN_OWN_GAIN * (double)findings->by_state[TACHO_ON_CPU];
}

struct tacho_error *tacho_findings_add_own(struct tacho_findings *findings,
					   struct tacho_profile *profile)
{
	TACHO_LOCAL(tacho_findings) own = { 0 };
	struct findings_search search = { .profile = profile, .findings = &own };
	bool differs = false;

	if (!findings->event || profile->opts.stack_filter.own_code)
		return NULL;
	search.event = (uint32_t)(findings->event - profile->events.items);
	TACHO_TRY(tacho_profile_show_own_code(profile, true, NULL));
	find_hot_spots(&search);
	TACHO_TRY(tacho_profile_show_own_code(profile, false, NULL));
	tacho_vec_each(finding, &own.functions)
		differs |= is_news(profile, findings, finding);
	if (search.failed ||
	    (differs &&
	     !tacho_vec_append(&findings->own_functions, own.functions.items, own.functions.count)))
		return tacho_error_no_memory();
	return NULL;
}
