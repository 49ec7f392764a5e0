#include "report/layout.h"

#include <strings.h>

#include "base/suggest.h"
#include "format/call.h"
#include "format/features.h"
#include "profile/schedule.h"
#include "report/columns/trace.h"
#include "stream/spans.h"

#define SEPARATORS ", \t"
#define DEFAULT_PARENT "^sys_|^do_page_fault"
#define DEFAULT_THRESHOLD 0.5
#define DEFAULT_TIME_QUANTUM_NS UINT64_C(100000000)
#define MAX_WIDTH 4096

const struct tacho_column *tacho_column_at(size_t index)
{
	/* A prefix means the first column that has it, so this order is a promise. */
	const struct tacho_column *const tables[] = { tacho_sample_columns,  tacho_code_columns,
						      tacho_figure_columns,  tacho_trace_columns,
						      tacho_branch_columns,  tacho_memory_columns,
						      tacho_latency_columns, tacho_wait_columns,
						      tacho_label_columns };

	for (size_t i = 0; i < TACHO_COUNT(tables); i++)
		for (const struct tacho_column *column = tables[i]; column->name; column++)
			if (!index--)
				return column;
	return NULL;
}

static const struct tacho_column *offered_column(const struct tacho_layout *layout, size_t index)
{
	for (const struct tacho_column *more = layout->opts.more_columns; more && more->name;
	     more++)
		if (!index--)
			return more;
	return tacho_column_at(index);
}

/* An exact name goes before a tracepoint's field, and that before the start of a name. */
static struct tacho_error *find_columns(struct tacho_layout *layout,
					const struct tacho_recording *recording, const char *name,
					struct tacho_columns *out)
{
	struct tacho_suggest suggest = { .wanted = name };
	const struct tacho_column *column, *begun = NULL;

	out->count = 0;
	if (tacho_starts_with(name, TACHO_LABEL_COLUMN_PREFIX) && strchr(name, ':')[1]) {
		column = tacho_label_column_new(strchr(name, ':') + 1, &layout->arena);
		return column && tacho_vec_push(out, column) ? NULL : tacho_error_no_memory();
	}
	/* The one prefix that everybody types. */
	if (strcasecmp(name, "s") == 0 || strcasecmp(name, "sym") == 0)
		name = "symbol";
	for (size_t i = 0; (column = offered_column(layout, i)); i++) {
		if (strcasecmp(column->name, name) == 0)
			return tacho_vec_push(out, column) ? NULL : tacho_error_no_memory();
		if (!begun && strncasecmp(column->name, name, strlen(name)) == 0)
			begun = column;
		tacho_suggest_offer(&suggest, column->name);
	}
	TACHO_TRY(tacho_trace_columns_find(recording, name, layout->opts.raw_trace, &layout->arena,
					   &suggest, out));
	if (!out->count && begun)
		return tacho_vec_push(out, begun) ? NULL : tacho_error_no_memory();
	return out->count ? NULL
			  : tacho_suggest_advise(&suggest,
						 tacho_error_new(TACHO_ERR_INVALID,
								 "--help lists the columns",
								 "unknown column '%s'", name));
}

static uint64_t recorded_fields(const struct tacho_recording *recording)
{
	uint64_t sample_type = 0;

	tacho_vec_each(event, &recording->events)
		sample_type |= (*event)->attr.sample_type;
	return sample_type;
}

static struct tacho_error *check_recorded(const struct tacho_recording *recording,
					  uint64_t sample_type, const char *what, const char *flag)
{
	if (!sample_type || (recording && recorded_fields(recording) & sample_type))
		return NULL;
	return tacho_error_advise(tacho_error_new(TACHO_ERR_INVALID, NULL,
						  "the samples lack the data for column '%s'",
						  what),
				  "record with %s", flag);
}

static struct tacho_error *take_slot(struct tacho_profile_opts *opts, struct tacho_field *field)
{
	const struct tacho_slot *slot = &field->column->slot;
	unsigned index = 0, sums = 0;

	if (!slot->number && !slot->text && !slot->location)
		return NULL;
	for (; index < opts->slot_count; sums += opts->slots[index++].summed) {
		const struct tacho_slot *old = &opts->slots[index];

		if (old->number == slot->number && old->text == slot->text &&
		    old->location == slot->location && old->summed == slot->summed &&
		    old->data == slot->data)
			break;
	}
	if (index == TACHO_MAX_SLOTS)
		return tacho_error_new(TACHO_ERR_LIMIT, "use fewer columns in -s and -F",
				       "more than %d columns need a sample field", TACHO_MAX_SLOTS);
	if (index == opts->slot_count)
		opts->slots[opts->slot_count++] = *slot;
	field->slot = slot->summed ? sums : index;
	return NULL;
}

/* A layout being made. */
struct plan {
	struct tacho_layout *layout;
	const struct tacho_recording *recording;
	bool sorts[TACHO_MAX_FIELDS]; /* by field: it has its place in the order */
	unsigned order_count;
	bool by_default; /* the columns being added are: what was not recorded shows as 0 */
};

static bool has_causes(const struct plan *plan)
{
	return plan->recording && tacho_recording_has_causes(plan->recording);
}

static struct tacho_error *add_field(struct plan *plan, const struct tacho_column *column,
				     unsigned *out_index)
{
	struct tacho_layout *layout = plan->layout;

	for (*out_index = 0; *out_index < layout->field_count; ++*out_index) {
		if (strcmp(layout->fields[*out_index].column->name, column->name) == 0) {
			layout->fields[*out_index].hidden = false;
			return NULL;
		}
	}
	if (layout->field_count == TACHO_MAX_FIELDS)
		return tacho_error_new(TACHO_ERR_LIMIT, "use fewer columns in -s and -F",
				       "there are more than %d columns", TACHO_MAX_FIELDS);
	if (!plan->by_default)
		TACHO_TRY(check_recorded(plan->recording, column->sample_type, column->name,
					 column->record_flag));
	if (column->of_waits && !has_causes(plan))
		return tacho_error_new(TACHO_ERR_INVALID, "record with --wall",
				       "the samples lack the data for column '%s'", column->name);
	if (column->sample_type == PERF_SAMPLE_BRANCH_STACK && layout->opts.branches != TACHO_YES)
		return tacho_error_new(TACHO_ERR_INVALID, "use -b",
				       "column '%s' is only for branch reports", column->name);

	struct tacho_field *field = &layout->fields[layout->field_count++];
	*field = (struct tacho_field){ .column = column, .layout = layout };
	if (column->kind != TACHO_FIGURE)
		field->key = layout->key_count++;
	layout->opts.profile.needs |= column->needs;
	return take_slot(&layout->opts.profile, field);
}

static void sort_by(struct plan *plan, unsigned index)
{
	if (!plan->sorts[index])
		plan->layout->order[plan->order_count++] = (uint8_t)index;
	plan->sorts[index] = true;
}

enum use {
	SHOW,
	SHOW_AND_SORT,
	GROUP /* and show and sort */
};

static struct tacho_error *add_named(struct plan *plan, const char *name, enum use use)
{
	struct tacho_layout *layout = plan->layout;
	TACHO_AUTOFREE struct tacho_columns columns = { 0 };

	TACHO_TRY(find_columns(layout, plan->recording, name, &columns));
	tacho_vec_each(column, &columns) {
		unsigned index;

		TACHO_TRY(add_field(plan, *column, &index));
		if (use != SHOW)
			sort_by(plan, index);

		const unsigned before = layout->field_count;
		if (use == GROUP && (*column)->grouped_by)
			TACHO_TRY(add_named(plan, (*column)->grouped_by, SHOW));
		if (layout->field_count > before)
			layout->fields[before].hidden = true;
	}
	return NULL;
}

static struct tacho_error *add_list(struct plan *plan, const char *list, enum use use)
{
	TACHO_AUTOFREE char *copy = strdup(list);
	char *rest = NULL;

	if (!copy)
		return tacho_error_no_memory();
	for (char *name = strtok_r(copy, SEPARATORS, &rest); name;
	     name = strtok_r(NULL, SEPARATORS, &rest))
		TACHO_TRY(add_named(plan, name, use));
	return NULL;
}

static bool is_strict(const char *list)
{
	return list && *list != '+';
}

static bool has_event(const struct tacho_recording *recording, const char *name)
{
	for (size_t i = 0; recording && i < recording->events.count; i++)
		if (strcmp(recording->events.items[i]->name, name) == 0)
			return true;
	return false;
}

static const char *default_sort(const struct plan *plan)
{
	const struct tacho_layout_opts *opts = &plan->layout->opts;

	if (opts->default_sort)
		return opts->default_sort;
	if (opts->branches == TACHO_YES)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	if (opts->memory)
		return TACHO_MEMORY_SORT;
	if (opts->profile.wall == TACHO_WALL_OFF && has_causes(plan))
		return "comm,symbol,syscall,resource";
	if (tacho_is_all_tracepoints(plan->recording))
		return opts->raw_trace ? "trace_fields" : "trace";
	return plan->recording ? "comm,dso,symbol" : "symbol";
}

static bool lists(const char *list, const char *name)
{
	for (const char *at = list; at && *at; at += strcspn(at, SEPARATORS)) {
		at += strspn(at, SEPARATORS "+");
		if (strncasecmp(at, name, strlen(name)) == 0 &&
		    strcspn(at, SEPARATORS) == strlen(name))
			return true;
	}
	return false;
}

static bool is_from_perf_with_latency(const struct tacho_recording *recording)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_VERSION);
	const char *version = tacho_feature_string(&cur);

	return !cur.overrun && strverscmp(version, "6.15") >= 0;
}

/* Since 6.15, perf shows the latency of any recording with context switches; 6.1 never does. */
static bool was_recorded_for_latency(const struct tacho_recording *recording)
{
	if (!recording || recording->pipe_form || !tacho_recording_has_schedule(recording))
		return false;
	if (is_from_perf_with_latency(recording))
		return true;

	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_CMDLINE);
	for (uint32_t words = tacho_cursor_u32(&cur); words; words--) {
		const char *word = tacho_feature_string(&cur);

		if (cur.overrun || strcmp(word, "--") == 0)
			return false;
		if (strcmp(word, "--latency") == 0)
			return true;
	}
	return false;
}

static struct tacho_error *add_shares(struct plan *plan)
{
	static const char *const shares[][2] = {
		{ "overhead", "overhead_children,overhead" },
		{ "overhead,latency", "overhead_children,latency_children,overhead,latency" },
		{ "latency,overhead", "latency_children,overhead_children,latency,overhead" },
	};
	const struct tacho_layout_opts *opts = &plan->layout->opts;
	const bool children = opts->children == TACHO_YES;
	const size_t choice = opts->latency ? 2
					    : opts->latency_as_recorded &&
						      was_recorded_for_latency(plan->recording);

	/* Named in -s, a share sorts where it is named. */
	return add_list(plan, shares[choice][children],
			!children && (lists(opts->sort, "overhead") || lists(opts->sort, "latency"))
				? SHOW
				: SHOW_AND_SORT);
}

static struct tacho_error *add_states(struct plan *plan)
{
	if (plan->layout->opts.profile.wall == TACHO_WALL_BOTH)
		TACHO_TRY(add_list(plan, "on_cpu", SHOW));
	return add_list(plan,
			has_event(plan->recording, TACHO_EVENT_RUNNABLE)
				? "sleeping,runnable,preempted"
				: "sleeping,preempted",
			SHOW);
}

static struct tacho_error *add_default_figures(struct plan *plan)
{
	const struct tacho_layout_opts *opts = &plan->layout->opts;

	TACHO_TRY(add_shares(plan));
	if (has_event(plan->recording, TACHO_EVENT_SLEEPING) && opts->profile.wall != TACHO_WALL_ON)
		TACHO_TRY(add_states(plan));
	if (opts->show_modes)
		TACHO_TRY(add_list(plan, "overhead_sys,overhead_us", SHOW));
	if (opts->show_modes && opts->profile.with_guests)
		TACHO_TRY(add_list(plan, "overhead_guest_sys,overhead_guest_us", SHOW));
	if (opts->show_count)
		TACHO_TRY(add_list(plan, "sample", SHOW));
	if (opts->show_period)
		TACHO_TRY(add_list(plan, "period", SHOW));
	return NULL;
}

static struct tacho_error *choose_fields(struct plan *plan)
{
	const struct tacho_layout_opts *opts = &plan->layout->opts;

	if (is_strict(opts->fields)) {
		if (opts->latency && !lists(opts->fields, "latency") &&
		    !lists(opts->fields, "latency_children"))
			TACHO_TRY(add_list(plan, "latency", SHOW_AND_SORT));
		TACHO_TRY(add_list(plan, opts->fields, SHOW_AND_SORT));
		TACHO_TRY(add_list(plan, opts->show_count ? "sample" : "", SHOW));
		TACHO_TRY(add_list(plan, opts->show_period ? "period" : "", SHOW));
		TACHO_TRY(add_list(plan, opts->show_modes ? "overhead_sys,overhead_us" : "", SHOW));
	} else {
		TACHO_TRY(add_default_figures(plan));
		TACHO_TRY(add_list(plan, opts->fields ? opts->fields + 1 : "", SHOW));
	}
	plan->by_default = true;
	if (opts->sort ? !is_strict(opts->sort) : !is_strict(opts->fields))
		TACHO_TRY(add_list(plan, default_sort(plan), SHOW_AND_SORT));
	plan->by_default = false;
	if (opts->sort)
		TACHO_TRY(add_list(plan, opts->sort + !is_strict(opts->sort), GROUP));
	if (opts->parent)
		TACHO_TRY(add_list(plan, "parent", SHOW_AND_SORT));
	for (unsigned i = 0; i < plan->layout->field_count; i++)
		sort_by(plan, i);
	if (!plan->layout->field_count)
		return tacho_error_new(TACHO_ERR_INVALID, "list columns, as in -F overhead,symbol",
				       "the list of columns is empty");
	return NULL;
}

static struct tacho_error *set_widths(struct tacho_layout *layout)
{
	const char *at = layout->opts.widths;

	for (unsigned i = 0; at && *at && i < layout->field_count; i++) {
		char *end;
		const unsigned long width = strtoul(at, &end, 10);

		end += strspn(end, " ");
		if (width > MAX_WIDTH || (*end && *end != ','))
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"give numbers up to 4096, as in -w 0,20,30; 0 is automatic",
				"invalid column widths '%s'", layout->opts.widths);
		layout->fields[i].width = (unsigned)width;
		at = end + (*end == ',');
	}
	return NULL;
}

static struct tacho_field *field_named(struct tacho_layout *layout, const char *name)
{
	for (unsigned i = 0; i < layout->field_count; i++)
		if (strcmp(layout->fields[i].column->name, name) == 0)
			return &layout->fields[i];
	return NULL;
}

/* A filter with one value makes its column pointless, unless no other key would be left. */
static void hide_filtered(struct tacho_layout *layout)
{
	const struct tacho_filter_spec *filter = &layout->opts.profile.filter;
	const char *const lists[][2] = { { "comm", filter->comms },
					 { "dso", filter->dsos },
					 { "symbol", filter->symbols } };
	unsigned hidden = 0;

	for (size_t i = 0; i < TACHO_COUNT(lists); i++) {
		struct tacho_field *field = field_named(layout, lists[i][0]);

		/* Callers have rows of their own, in any image. */
		if (field && tacho_filter_is_single(lists[i][1]) &&
		    (field->column->kind == TACHO_KEY || layout->opts.children != TACHO_YES)) {
			field->hidden = true;
			hidden++;
		}
	}
	for (unsigned i = 0; hidden == layout->key_count && i < layout->field_count; i++)
		layout->fields[i].hidden = false;
}

static struct tacho_error *compile_parent(struct tacho_layout *layout)
{
	const char *pattern = layout->opts.parent ? layout->opts.parent : DEFAULT_PARENT;
	const int status = regcomp(&layout->parent, pattern, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (status) {
		regerror(status, &layout->parent, reason, sizeof(reason));
		return tacho_error_new(TACHO_ERR_INVALID, "give an extended regular expression",
				       "invalid parent pattern '%s': %s", pattern, reason);
	}
	layout->has_parent = true;
	layout->opts.profile.needs |= TACHO_NEED_STACK | TACHO_NEED_SYMBOL;
	return NULL;
}

static struct tacho_error *settle_levels(struct tacho_layout *layout)
{
	struct tacho_field field = { .column = &tacho_latency_columns[0] };
	struct tacho_error *err = tacho_ids_parse(layout->opts.parallelism, &layout->levels);

	if (err)
		return tacho_error_within(err, "--parallelism");
	if (!layout->levels.count)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "give numbers of threads, such as 1 or 2-4",
				       "--parallelism is an empty list");
	TACHO_TRY(take_slot(&layout->opts.profile, &field));
	layout->opts.profile.needs |= field.column->needs;
	layout->parallelism_slot = field.slot;
	return NULL;
}

static bool has_stacks(const struct tacho_recording *recording)
{
	for (size_t i = 0; recording && i < recording->events.count; i++)
		if (tacho_event_has_stacks(recording->events.items[i]) &&
		    !tacho_event_has_calls(recording->events.items[i]))
			return true;
	return !recording;
}

/* Branches that are a call stack are shown as one. */
static bool has_branches(const struct tacho_recording *recording)
{
	for (size_t i = 0; recording && i < recording->events.count; i++) {
		const struct perf_event_attr *attr = &recording->events.items[i]->attr;

		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
		    !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			return true;
	}
	return false;
}

static struct tacho_error *choose_mode(struct tacho_layout *layout,
				       const struct tacho_recording *recording)
{
	struct tacho_layout_opts *opts = &layout->opts;

	if (opts->branches == TACHO_YES && opts->memory)
		return tacho_error_new(TACHO_ERR_INVALID, "choose one",
				       "-b cannot be combined with --mem-mode");
	if (opts->branches == TACHO_YES)
		TACHO_TRY(check_recorded(recording, PERF_SAMPLE_BRANCH_STACK, "--branch-stack",
					 "-b"));
	if (opts->memory)
		TACHO_TRY(check_recorded(recording, PERF_SAMPLE_DATA_SRC, "--mem-mode", "-d -W"));
	if (opts->has_socket)
		TACHO_TRY(check_recorded(recording, PERF_SAMPLE_CPU, "--socket-filter",
					 "--sample-cpu"));
	if (opts->graph.with_branches && has_branches(recording))
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED,
			"remove 'branch' from -g; for a report of recorded branches, use -b",
			"call graphs cannot include branch records");
	if (opts->branches == TACHO_AUTO)
		opts->branches = !opts->memory && has_branches(recording) ? TACHO_YES : TACHO_NO;
	opts->profile.weighing = opts->branches == TACHO_YES ? TACHO_BY_BRANCH
				 : opts->memory		     ? TACHO_BY_WEIGHT
							     : TACHO_BY_PERIOD;

	layout->has_stacks =
		has_stacks(recording) && !opts->ignore_stacks && opts->branches != TACHO_YES;
	if (!layout->has_stacks)
		opts->graph.form = TACHO_NO_GRAPH;
	/* Own code already includes what it calls in libraries, and main would always lead. */
	if (opts->children == TACHO_AUTO && opts->profile.stack_filter.own_code)
		opts->children = TACHO_NO;
	opts->children = layout->has_stacks && opts->children != TACHO_NO && !opts->memory
				 ? TACHO_YES
				 : TACHO_NO;
	if (!opts->graph.order)
		opts->graph.order =
			opts->children == TACHO_YES ? TACHO_CALLER_FIRST : TACHO_CALLEE_FIRST;
	if (opts->hierarchy)
		opts->children = TACHO_NO;
	if (!opts->graph.has_threshold)
		opts->graph.threshold =
			opts->percent_limit > 0 ? opts->percent_limit : DEFAULT_THRESHOLD;
	return NULL;
}

static void add_needs(struct tacho_layout *layout)
{
	struct tacho_layout_opts *opts = &layout->opts;
	unsigned *needs = &opts->profile.needs;
	unsigned sums = 0;
	bool detailed = false, frames = false;

	for (unsigned i = 0; i < layout->field_count; i++) {
		const struct tacho_column *column = layout->fields[i].column;

		if (tacho_starts_with(column->name, "latency") &&
		    column->needs & TACHO_NEED_PARALLELISM) {
			layout->has_latency = true;
			layout->latency_sum = layout->fields[i].slot;
		}
		detailed |= column->detailed;
		frames |= column->kind == TACHO_FRAME_KEY;
		opts->profile.with_guests |= strstr(column->name, "_guest_") != NULL;
		if (column->cumulative && layout->has_stacks && !opts->hierarchy)
			opts->children = TACHO_YES;
	}
	for (unsigned i = 0; i < opts->profile.slot_count; i++)
		sums += opts->profile.slots[i].summed;
	layout->figure_words =
		detailed || sums ? TACHO_FIGURE_SUMS + sums : TACHO_FIGURE_CHILDREN + 1;

	if (opts->children == TACHO_YES && frames)
		*needs |= TACHO_NEED_STACK;
	if (opts->graph.form != TACHO_NO_GRAPH)
		*needs |= TACHO_NEED_STACK | TACHO_NEED_SYMBOL |
			  (opts->graph.key == TACHO_BY_FUNCTION ? 0 : TACHO_NEED_LINES);
	if (*needs & TACHO_NEED_STACK && *needs & TACHO_NEED_SYMBOL && opts->inlines != TACHO_NO)
		*needs |= TACHO_NEED_INLINE;
	opts->profile.stack_filter.no_inline = opts->inlines == TACHO_NO;
	opts->by_extent |= opts->profile.stack_filter.own_code;
	*needs |= opts->has_socket ? TACHO_NEED_CPU : 0;
	*needs |= opts->symbol_part ? TACHO_NEED_SYMBOL : 0;
	if (!opts->verbose && !opts->profile.slot_count && !opts->keep_offsets)
		*needs |= TACHO_NEED_NO_OFFSETS;
	if (!opts->profile.time_quantum_ns)
		opts->profile.time_quantum_ns = DEFAULT_TIME_QUANTUM_NS;
}

struct tacho_error *tacho_layout_new(const struct tacho_layout_opts *opts,
				     const struct tacho_recording *recording,
				     struct tacho_layout **out)
{
	TACHO_SCOPED(tacho_layout) layout = calloc(1, sizeof(*layout));
	struct plan plan = { .layout = layout, .recording = recording };

	if (!layout)
		return tacho_error_no_memory();
	layout->opts = *opts;
	layout->opts.latency |= lists(opts->sort, "latency") && !is_strict(opts->fields);
	TACHO_TRY(choose_mode(layout, recording));
	TACHO_TRY(choose_fields(&plan));
	TACHO_TRY(set_widths(layout));
	if (field_named(layout, "parent") || opts->exclude_other)
		TACHO_TRY(compile_parent(layout));
	if (opts->parallelism)
		TACHO_TRY(settle_levels(layout));
	if (opts->hierarchy && !layout->key_count)
		return tacho_error_new(TACHO_ERR_INVALID, "give sort keys with -s",
				       "a hierarchy needs keys");
	add_needs(layout);
	hide_filtered(layout);
	*out = TACHO_STEAL(layout);
	return NULL;
}

void tacho_layout_free(struct tacho_layout *layout)
{
	if (!layout)
		return;
	if (layout->has_parent)
		regfree(&layout->parent);
	tacho_vec_fini(&layout->levels);
	tacho_arena_fini(&layout->arena);
	free(layout);
}

bool tacho_layout_reads_twice(const struct tacho_layout_opts *opts)
{
	bool named = false;

	for (const struct tacho_column *column = tacho_latency_columns; column->name; column++)
		named |= lists(opts->sort, column->name) || lists(opts->fields, column->name);
	return named || opts->latency || opts->parallelism ||
	       opts->profile.filter.selection.count || opts->profile.wakers;
}

const char *tacho_field_header(const struct tacho_field *field)
{
	return field->layout->opts.children == TACHO_YES &&
			       strcmp(field->column->name, "overhead") == 0
		       ? "Self"
		       : field->column->header;
}
