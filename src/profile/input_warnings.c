#include "profile/input_warnings.h"

#define MAX_INPUTS_PER_KIND 5

/* The inputs that have one warning; or, without one, those whose warnings of a kind are left out.
 */
struct warned_inputs {
	const struct tacho_error *warning;
	const struct tacho_stream *first, *last;
	size_t count;
};

struct warnings_of_kind {
	uint64_t kind;
	struct warned_inputs shown, hidden;
};

struct warning_groups {
	struct tacho_strings causes;
	TACHO_VEC(struct warned_inputs) groups; /* numbered as `causes` */
	struct tacho_table kinds;
};

static void warning_groups_fini(struct warning_groups *all)
{
	tacho_strings_fini(&all->causes);
	tacho_vec_fini(&all->groups);
	tacho_table_fini(&all->kinds);
}

static void count_input(struct warned_inputs *inputs, const struct tacho_stream *stream,
			const struct tacho_error *warning)
{
	if (!inputs->count)
		*inputs = (struct warned_inputs){ .warning = warning, .first = stream };
	inputs->count += inputs->last != stream;
	inputs->last = stream;
}

static bool add_warning(struct warning_groups *all, const struct tacho_stream *stream,
			const struct tacho_error *warning)
{
	const char *cause = tacho_error_cause(warning);
	struct warnings_of_kind *kind =
		tacho_table_get(&all->kinds, &(uint64_t){ tacho_warning_kind(warning) });
	uint32_t id = tacho_strings_find(&all->causes, cause, strlen(cause));

	if (!kind)
		return false;
	if (id == TACHO_NO_ID && kind->shown.count == MAX_INPUTS_PER_KIND &&
	    kind->shown.last != stream) {
		count_input(&kind->hidden, stream, warning);
		return true;
	}
	if (id == TACHO_NO_ID) {
		id = tacho_strings_add(&all->causes, cause, strlen(cause));
		if (id == TACHO_NO_ID || !tacho_vec_push(&all->groups, (struct warned_inputs){ 0 }))
			return false;
		count_input(&kind->shown, stream, warning);
	}
	count_input(&all->groups.items[id], stream, warning);
	return true;
}

static void show_group(struct tacho_diagnostics *diagnostics, const struct warned_inputs *group)
{
	TACHO_LOCAL(tacho_text) inputs = { 0 };

	tacho_text_add(&inputs, group->first->name);
	if (group->count == 2)
		tacho_text_printf(&inputs, " and %s", group->last->name);
	else if (group->count > 2)
		tacho_text_printf(&inputs, " and %zu more inputs", group->count - 1);
	tacho_diagnostics_add_copy(diagnostics, group->warning, tacho_text_string(&inputs));
}

static void merge_warnings(struct tacho_profile *profile)
{
	TACHO_LOCAL(warning_groups)
	all = { .kinds = TACHO_TABLE(uint64_t, struct warnings_of_kind) };
	bool complete = true;

	tacho_vec_each(input, &profile->inputs) {
		if (!input->stream)
			continue;
		tacho_diagnostics_sort(&input->stream->diagnostics);
		tacho_vec_each(warning, &input->stream->diagnostics.list)
			complete = complete && add_warning(&all, input->stream, *warning);
	}
	tacho_vec_each(group, &all.groups)
		show_group(&profile->diagnostics, group);
	for (uint32_t i = 0; i < all.kinds.count; i++) {
		const struct warnings_of_kind *kind = tacho_table_at(&all.kinds, i);

		if (kind->hidden.count)
			tacho_warn(&profile->diagnostics, (enum tacho_warning_kind)kind->kind,
				   "more inputs", "read an input alone to see its warnings",
				   "%s and later inputs, %zu in all, also have %s warnings",
				   kind->hidden.first->name, kind->hidden.count,
				   tacho_warning_kind_name((enum tacho_warning_kind)kind->kind));
	}
	if (!complete)
		tacho_warn_error(&profile->diagnostics, TACHO_WARN_OUT_OF_MEMORY, NULL,
				 tacho_error_no_memory());
}

void tacho_profile_take_input_warnings(struct tacho_profile *profile)
{
	struct tacho_stream *only =
		profile->inputs.count == 1 ? profile->inputs.items->stream : NULL;

	if (only) {
		tacho_diagnostics_sort(&only->diagnostics);
		tacho_diagnostics_copy(&profile->diagnostics, &only->diagnostics, NULL);
	} else {
		merge_warnings(profile);
	}
}
