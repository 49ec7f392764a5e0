#include "analysis/findings.h"

#include "profile/stack_table.h"

/* A smaller share is not worth a row. */
#define MIN_SHARE 0.005
/* A path ends where its next step would have less than this fraction of the last. */
#define MIN_PATH_FRACTION 10

struct findings_search {
	const struct tacho_profile *profile;
	struct tacho_findings *findings;
	uint32_t event;
	bool has_stacks, failed;
};

void tacho_findings_fini(struct tacho_findings *findings)
{
	tacho_vec_fini(&findings->functions);
	tacho_vec_fini(&findings->lines);
	tacho_vec_fini(&findings->waits);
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

/* Waits and the path come from the stack table. */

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

static bool is_in_library(const struct tacho_stack_table_site *site)
{
	static const char *const starts[] = {
		"<frozen ", "node:", "java/", "javax/", "jdk/", "sun/"
	};
	static const char *const parts[] = { "/lib/python3", "/node_modules/" };

	if (!tacho_site_has_language(site))
		return site->kind == TACHO_SITE_LIBRARY;
	for (size_t i = 0; site->file && i < TACHO_COUNT(starts); i++)
		if (tacho_starts_with(site->file, starts[i]))
			return true;
	for (size_t i = 0; site->file && i < TACHO_COUNT(parts); i++)
		if (strstr(site->file, parts[i]))
			return true;
	return !site->file;
}

/* Whatever a runtime's frame calls is a library, even if it is linked into the interpreter. */
static uint32_t innermost_of_runtime(const struct tacho_stack_table *stack_table, uint32_t node)
{
	while (node && !tacho_site_has_language(site_of(stack_table, node)))
		node = stack_table->nodes.items[node].parent;
	return node;
}

/* All waits end in the scheduler: what tells them apart is the program's call to a library. */
static struct wait_key wait_at(const struct tacho_stack_table *stack_table,
			       const struct tacho_stack_table_sample *sample)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;
	const uint32_t last = leave_kernel(stack_table, sample->node);
	uint32_t caller = last, callee = 0;

	for (const uint32_t of_runtime = innermost_of_runtime(stack_table, last);
	     of_runtime && caller != of_runtime; caller = nodes[caller].parent)
		callee = caller;
	while (caller && is_in_library(site_of(stack_table, caller))) {
		callee = caller;
		caller = nodes[caller].parent;
	}
	if (!caller || site_of(stack_table, caller)->kind > TACHO_SITE_KERNEL) {
		/* A library's own thread, such as a JVM's: show where it leaves that library. */
		for (caller = last, callee = 0;
		     caller &&
		     site_of(stack_table, caller)->module == site_of(stack_table, last)->module;
		     caller = nodes[caller].parent)
			callee = caller;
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
		struct tacho_finding finding = { .period = wait->period,
						 .state =
							 (enum tacho_thread_state)wait->key.state };

		if (!has_room(&search->findings->waits, wait->period,
			      search->findings->event->all.period))
			return;
		if (wait->key.caller)
			finding.name = copy_name(search, sites[wait->key.caller - 1].name);
		if (wait->key.callee)
			finding.callee = copy_name(search, sites[wait->key.callee - 1].name);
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
	if (search->has_stacks)
		add_path(search, &stack_table, periods);
	return NULL;
}

struct tacho_error *tacho_findings_init(struct tacho_findings *findings,
					const struct tacho_profile *profile)
{
	struct findings_search search = { .profile = profile, .findings = findings };

	while (search.event < profile->events.count &&
	       !profile->events.items[search.event].kept.count)
		search.event++;
	if (search.event == profile->events.count)
		return NULL;
	findings->event = &profile->events.items[search.event];
	find_hot_spots(&search);
	TACHO_TRY(find_in_tree(&search));
	return search.failed ? tacho_error_no_memory() : NULL;
}
