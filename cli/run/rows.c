#include "run/rows.h"

#include <inttypes.h>

#include "export/spelling.h"
#include "report/report.h"
#include "run/causes.h"

#define MIN_REST_PERCENT 1

struct row_maker {
	const struct tacho_profile *profile;
	struct run_rows *rows;
	uint64_t total;
	struct tacho_text text, scratch;
	bool failed;
};

static void row_maker_fini(struct row_maker *maker)
{
	tacho_text_fini(&maker->text);
	tacho_text_fini(&maker->scratch);
}

void run_rows_fini(struct run_rows *rows)
{
	tacho_vec_fini(&rows->functions);
	tacho_vec_fini(&rows->own_functions);
	tacho_vec_fini(&rows->lines);
	tacho_vec_fini(&rows->critical);
	tacho_vec_fini(&rows->waits);
	tacho_vec_fini(&rows->path);
	tacho_vec_fini(&rows->states);
	tacho_arena_fini(&rows->arena);
}

/* Empties the maker's text. */
static const char *take_text(struct row_maker *maker)
{
	const char *copy = tacho_arena_strdup(&maker->rows->arena, tacho_text_string(&maker->text));

	maker->text.length = 0;
	maker->failed |= !copy;
	return copy ? copy : "";
}

static void add_short_name(struct row_maker *maker, const char *name)
{
	maker->scratch.length = 0;
	tacho_text_short_name(&maker->scratch, name);
	tacho_text_name(&maker->text, tacho_text_string(&maker->scratch));
}

static void add_frame_name(struct row_maker *maker, uint32_t frame)
{
	const struct tacho_profile *profile = maker->profile;
	const struct tacho_function *function = tacho_profile_function(profile, frame);

	if (function->name) {
		TACHO_LOCAL(tacho_text) plain = { 0 };

		add_short_name(maker, tacho_function_plain_name(function, &plain));
		return;
	}
	tacho_text_name(&maker->text, profile->modules.items[function->module].name);
	if (function->module)
		tacho_text_printf(&maker->text, "+0x%" PRIx64, profile->frames.items[frame].extent);
}

static void add_row(struct row_maker *maker, struct run_list *list, const char *name,
		    const struct tacho_finding *finding)
{
	const char *detail = take_text(maker);

	maker->failed |= !tacho_vec_push(
		list, (struct run_row){
			      tacho_percent(finding->period, maker->total), name,
			      detail + (list == &maker->rows->lines ? strspn(detail, " ") : 0),
			      .with_callees = tacho_percent(finding->with_callees, maker->total) });
}

static void add_function(struct row_maker *maker, struct run_list *list,
			 const struct tacho_finding *finding)
{
	const struct tacho_profile *profile = maker->profile;
	const struct tacho_function *function = tacho_profile_function(profile, finding->frame);
	const struct tacho_module *module = &profile->modules.items[function->module];

	add_frame_name(maker, finding->frame);

	const char *name = take_text(maker);
	maker->scratch.length = 0;
	tacho_function_where(profile, function, &maker->scratch);
	tacho_text_name(&maker->text,
			maker->scratch.length ? tacho_text_string(&maker->scratch)
			: module->image && module->image->spec.kind == TACHO_IMAGE_KERNEL
				? "[kernel]"
			: function->name && !function->module ? ""
							      : module->name);
	add_row(maker, list, name, finding);
}

/* With its text if the file is here, and else with its function. */
static struct tacho_error *add_line(struct row_maker *maker, struct tacho_sources *sources,
				    const struct tacho_finding *finding)
{
	const struct tacho_profile *profile = maker->profile;
	const struct tacho_profile_frame *frame = &profile->frames.items[finding->frame];

	tacho_line_text(profile, finding->frame, false, &maker->text);

	const char *name = take_text(maker);
	TACHO_TRY(tacho_sources_line(sources,
				     tacho_profile_function(profile, finding->frame)->image,
				     frame->file, frame->line, &maker->text));
	if (!maker->text.length) {
		tacho_text_add(&maker->text, "in ");
		add_frame_name(maker, finding->frame);
	}
	add_row(maker, &maker->rows->lines, name, finding);
	return NULL;
}

static void add_cause(struct row_maker *maker, struct run_list *list,
		      const struct tacho_cause *cause, const struct tacho_elapsed *elapsed)
{
	run_cause_text(cause, &maker->text);
	if (cause->threads > 1 && list == &maker->rows->waits)
		tacho_text_printf(&maker->text, " (%" PRIu32 " threads)", cause->threads);

	const char *words = take_text(maker);
	maker->failed |=
		!tacho_vec_push(list, (struct run_row){ tacho_percent(cause->ns, elapsed->ns),
							words, "", .state = cause->state });
}

static void add_state(struct row_maker *maker, const struct tacho_elapsed *elapsed,
		      enum tacho_thread_state state, const char *rest)
{
	const uint64_t ns = elapsed->ns_by_state[state] +
			    (state == TACHO_RUNNABLE ? elapsed->ns_by_state[TACHO_PREEMPTED] : 0);

	maker->failed |= !tacho_vec_push(
		&maker->rows->states,
		(struct run_row){ tacho_percent(ns, elapsed->ns), rest, "", .state = state });
}

/* A lone thread's path is all of it, and its running time is among the hottest functions. */
static void add_causes(struct row_maker *maker, const struct tacho_elapsed *elapsed)
{
	struct run_rows *rows = maker->rows;

	tacho_vec_each(cause, &elapsed->path)
		if (elapsed->threads > 1 || cause->state != TACHO_ON_CPU)
			add_cause(maker, elapsed->threads > 1 ? &rows->critical : &rows->waits,
				  cause, elapsed);
	tacho_vec_each(cause, &elapsed->waits)
		add_cause(maker, &rows->waits, cause, elapsed);
	if (!elapsed->has_path)
		return;
	if (elapsed->threads > 1)
		add_state(maker, elapsed, TACHO_ON_CPU, "running other code");
	add_state(maker, elapsed, TACHO_SLEEPING, "in other sleeps");
	add_state(maker, elapsed, TACHO_RUNNABLE, "waiting for a CPU");
}

static int largest_first(const void *a, const void *b)
{
	return TACHO_CMP(((const struct run_row *)b)->share, ((const struct run_row *)a)->share);
}

bool run_rows_abridge(const struct run_rows *rows, const struct run_list *causes, size_t count,
		      struct run_list *out)
{
	count = TACHO_MIN(count, causes->count);
	if (count && !tacho_vec_append(out, causes->items, count))
		return false;
	tacho_vec_each(state, &rows->states) {
		struct run_row rest = *state;
		const struct run_row *next = NULL;

		for (size_t i = 0; i < causes->count && !next; i++) {
			if (causes->items[i].state != state->state)
				continue;
			if (i < count)
				rest.share -= causes->items[i].share;
			else
				next = &causes->items[i];
		}
		/* In the same line, the one cause that is left says more. */
		if (next && rest.share - next->share < MIN_REST_PERCENT)
			rest = *next;
		if (rest.share >= MIN_REST_PERCENT && !tacho_vec_push(out, rest))
			return false;
	}
	tacho_vec_sort(out, largest_first);
	return true;
}

static void add_step(struct row_maker *maker, const struct tacho_finding *finding)
{
	add_short_name(maker, finding->name);

	const char *name = take_text(maker);
	if (finding->repeats > 1)
		tacho_text_printf(&maker->text, " (%u deep)", finding->repeats);
	add_row(maker, &maker->rows->path, name, finding);
}

struct tacho_error *run_rows_init(struct run_rows *rows, const struct tacho_profile *profile,
				  const struct tacho_findings *findings,
				  const struct tacho_elapsed *elapsed,
				  const struct tacho_source_paths *source_paths)
{
	TACHO_LOCAL(row_maker) maker = { .profile = profile, .rows = rows };
	/* A missing source file is no news to someone who did not ask for it. */
	TACHO_LOCAL(tacho_diagnostics) ignored = { 0 };
	TACHO_SCOPED(tacho_sources) sources = tacho_sources_new(source_paths, &ignored);

	if (!sources)
		return tacho_error_no_memory();
	maker.total = findings->total;
	tacho_vec_each(finding, &findings->functions)
		add_function(&maker, &rows->functions, finding);
	tacho_vec_each(finding, &findings->own_functions)
		add_function(&maker, &rows->own_functions, finding);
	tacho_vec_each(finding, &findings->lines)
		TACHO_TRY(add_line(&maker, sources, finding));
	add_causes(&maker, elapsed);
	tacho_vec_each(finding, &findings->path)
		add_step(&maker, finding);
	return maker.failed || maker.text.failed || maker.scratch.failed ? tacho_error_no_memory()
									 : NULL;
}
