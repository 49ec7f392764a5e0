#include "count/inputs.h"

#include <math.h>

#include "base/clock.h"
#include "count/metric_table.h"
#include "event/parsed.h"

#define tacho_inputs_each(input, inputs)                                                           \
	for (struct tacho_metric_input * (input) = (inputs)->list.items + (inputs)->metric_start;  \
	     (input) < (inputs)->list.items + (inputs)->list.count; (input)++)

static void tacho_metric_input_fini(struct tacho_metric_input *input)
{
	tacho_event_list_free(input->events);
	tacho_vec_fini(&input->counters);
}

void tacho_inputs_fini(struct tacho_inputs *inputs)
{
	tacho_vec_each(input, &inputs->list)
		tacho_metric_input_fini(input);
	tacho_vec_fini(&inputs->list);
	tacho_vec_fini(&inputs->batches);
}

static struct tacho_counter_range counters_from(const struct tacho_inputs *inputs, size_t from)
{
	return (struct tacho_counter_range){ from, inputs->counts->counters.count };
}

struct tacho_error *tacho_inputs_restart(struct tacho_inputs *inputs, size_t first_counter)
{
	inputs->batches.count = 0;
	return tacho_vec_push(&inputs->batches, counters_from(inputs, first_counter))
		       ? NULL
		       : tacho_error_no_memory();
}

static bool serves(const struct tacho_counter *counter, const struct tacho_event *event)
{
	const struct perf_event_attr *a = &counter->live.attr, *b = event->attr;
	/* A recording may have had to leave the kernel out of everything. */
	bool any_level = !counter->event && !(event->flags & TACHO_EVENT_LEVELS_GIVEN);

	/* Uncore boxes that were named together have one figure, so a part of them is no use. */
	if (event->flags & TACHO_EVENT_UNCORE && (!counter->event || !counter->event->pmu ||
						  strcmp(counter->event->pmu, event->pmu) != 0 ||
						  strcasecmp(counter->live.name, event->name) != 0))
		return false;
	return counter->kind == event->kind && !counter->filter && a->type == b->type &&
	       a->config == b->config && a->config1 == b->config1 && a->config2 == b->config2 &&
	       a->bp_type == b->bp_type &&
	       (any_level ||
		(a->exclude_user == b->exclude_user && a->exclude_kernel == b->exclude_kernel &&
		 a->exclude_host == b->exclude_host));
}

/* The input has room for a counter for each of its events. */
static bool find_events(const struct tacho_inputs *inputs, struct tacho_metric_input *input,
			struct tacho_counter_range range)
{
	const struct tacho_event *event;

	for (input->counters.count = 0;
	     (event = tacho_event_list_at(input->events, input->counters.count));) {
		size_t i = range.from;

		while (i < range.to && !serves(&inputs->counts->counters.items[i], event))
			i++;
		if (i == range.to) {
			input->counters.count = 0;
			break;
		}
		input->counters.items[input->counters.count++] = i;
	}
	return input->counters.count;
}

static bool find_anywhere(const struct tacho_inputs *inputs, struct tacho_metric_input *input)
{
	return find_events(inputs, input, counters_from(inputs, inputs->batches.items[0].from));
}

static struct tacho_error *find_recorded_name(const struct tacho_inputs *inputs,
					      struct tacho_metric_input *input)
{
	tacho_vec_each(counter, &inputs->counts->counters)
		if (strcasecmp(counter->live.name, input->name) == 0 &&
		    (!input->counters.count ||
		     counter->first_instance == input->counters.items[0]) &&
		    !tacho_vec_push(&input->counters,
				    (size_t)(counter - inputs->counts->counters.items)))
			return tacho_error_no_memory();
	return NULL;
}

static struct tacho_error *look_up(const struct tacho_inputs *inputs,
				   struct tacho_metric_input *input)
{
	input->events = tacho_event_list_new();
	if (!input->events)
		return tacho_error_no_memory();
	if (inputs->replay)
		TACHO_TRY(find_recorded_name(inputs, input));
	if (input->counters.count)
		return NULL;

	TACHO_SCOPED(tacho_error) err = tacho_event_list_parse(input->events, inputs->catalog,
							       input->name, TACHO_PARSE_COUNTING);
	if (!tacho_vec_reserve(&input->counters, tacho_event_list_count(input->events)))
		return tacho_error_no_memory();
	if (!inputs->replay)
		return TACHO_STEAL(err);
	if (find_anywhere(inputs, input) || strcasecmp(input->name, "duration_time") == 0)
		return NULL;
	return tacho_error_new(TACHO_ERR_NOT_FOUND, "give 'tacho stat record' the same metric",
			       "the recording has no event %s", input->name);
}

struct tacho_error *tacho_inputs_want(struct tacho_inputs *inputs, const char *name, size_t *out)
{
	for (*out = inputs->metric_start; *out < inputs->list.count; ++*out)
		if (strcmp(inputs->list.items[*out].name, name) == 0)
			return NULL;
	if (!tacho_vec_push(&inputs->list, (struct tacho_metric_input){ .name = name }))
		return tacho_error_no_memory();
	return look_up(inputs, tacho_vec_last(&inputs->list));
}

bool tacho_inputs_exists(struct tacho_inputs *inputs, const char *name)
{
	TACHO_LOCAL(tacho_metric_input) input = { .name = name };
	TACHO_SCOPED(tacho_error) err = look_up(inputs, &input);

	return !err;
}

static struct tacho_error *add_counters(struct tacho_inputs *inputs, const char *text)
{
	size_t from = inputs->counts->counters.count;

	TACHO_TRY(tacho_counts_parse(inputs->counts, inputs->catalog, text, inputs->diagnostics));
	while (from < inputs->counts->counters.count)
		inputs->counts->counters.items[from++].for_metric = true;
	return NULL;
}

static bool is_slots_or_share(const struct tacho_metric_input *input)
{
	const struct tacho_parsed *parsed =
		tacho_event_parsed(tacho_event_list_at(input->events, 0));

	return tacho_parsed_is_slots(parsed) || tacho_parsed_is_share(parsed);
}

/* The shares open only in a group that `slots` leads, and one such group fills the counter. */
static struct tacho_error *add_slots_group(struct tacho_inputs *inputs,
					   const struct tacho_event *wanted)
{
	static const char *const names[] = { "slots",
					     "topdown-retiring",
					     "topdown-bad-spec",
					     "topdown-fe-bound",
					     "topdown-be-bound",
					     "topdown-heavy-ops",
					     "topdown-br-mispredict",
					     "topdown-fetch-lat",
					     "topdown-mem-bound" };
	TACHO_LOCAL(tacho_text) group = { 0 };

	for (size_t i = 0; i < TACHO_COUNT(names); i++) {
		const char *name = wanted->cpus
					   ? tacho_arena_printf(&inputs->counts->arena, "%s/%s/",
								wanted->pmu, names[i])
					   : names[i];

		if (!name)
			return tacho_error_no_memory();
		if (tacho_catalog_knows(inputs->catalog, name))
			tacho_text_printf(&group, "%c%s", group.length ? ',' : '{', name);
	}
	if (!group.length)
		return NULL;
	tacho_text_char(&group, '}');
	TACHO_TRY(tacho_text_check(&group));
	return add_counters(inputs, tacho_text_string(&group));
}

static bool takes_turns(const struct tacho_metric_input *input)
{
	return tacho_event_is_on_core(tacho_event_list_at(input->events, 0)) &&
	       !is_slots_or_share(input);
}

static bool find_together(struct tacho_inputs *inputs, struct tacho_counter_range range)
{
	tacho_inputs_each(input, inputs)
		if (takes_turns(input) && !find_events(inputs, input, range))
			return false;
	return true;
}

/* Events that are scheduled together give a true ratio, however the program's phases differ. */
static struct tacho_error *settle_group(struct tacho_inputs *inputs)
{
	TACHO_LOCAL(tacho_text) group = { 0 };
	size_t size = 0, from = inputs->counts->counters.count;

	tacho_inputs_each(input, inputs)
		if (takes_turns(input))
			tacho_text_printf(&group, "%c%s", size++ ? ',' : '{', input->name);
	if (inputs->ungrouped || size < 2 || size > TACHO_FREE_COUNTERS)
		return NULL;
	tacho_vec_each(batch, &inputs->batches)
		if (!inputs->unshared && find_together(inputs, *batch))
			return NULL;

	tacho_text_add(&group, "}:W");
	TACHO_TRY(tacho_text_check(&group));
	TACHO_TRY(add_counters(inputs, tacho_text_string(&group)));
	find_together(inputs, counters_from(inputs, from));
	return tacho_vec_push(&inputs->batches, counters_from(inputs, from))
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *settle_alone(struct tacho_inputs *inputs,
					struct tacho_metric_input *input)
{
	if (is_slots_or_share(input) && !find_anywhere(inputs, input))
		TACHO_TRY(add_slots_group(inputs, tacho_event_list_at(input->events, 0)));
	if (!find_anywhere(inputs, input))
		TACHO_TRY(add_counters(inputs, input->name));
	find_anywhere(inputs, input);
	return NULL;
}

struct tacho_error *tacho_inputs_finish(struct tacho_inputs *inputs, size_t *out_host)
{
	*out_host = 0;
	if (inputs->metric_start == inputs->list.count)
		TACHO_TRY(tacho_inputs_want(inputs, "duration_time", &(size_t){ 0 }));
	if (!inputs->replay) {
		TACHO_TRY(settle_group(inputs));
		tacho_inputs_each(input, inputs)
			if (!input->counters.count)
				TACHO_TRY(settle_alone(inputs, input));
	}

	const struct tacho_metric_input *first = &inputs->list.items[inputs->metric_start];
	if (first->counters.count)
		*out_host = first->counters.items[0];
	inputs->metric_start = inputs->list.count;
	return NULL;
}

size_t tacho_input_sources(const struct tacho_metric_input *input)
{
	return TACHO_MAX(tacho_event_list_count(input->events), input->counters.count);
}

double tacho_input_value(const struct tacho_metric_input *input,
			 const struct tacho_aggregate *aggregate, size_t slot)
{
	double sum = 0;
	bool present = false;

	/* Unlike its counter, the time holds for every slot. */
	if (strcasecmp(input->name, "duration_time") == 0)
		return aggregate->elapsed_ns.mean / (double)TACHO_NS_PER_S;
	tacho_vec_each(index, &input->counters) {
		const struct tacho_counter *counter = &aggregate->counts->counters.items[*index];

		if (tacho_aggregate_figure(aggregate, slot, *index)->instances) {
			sum += tacho_aggregate_count(aggregate, slot, *index) *
			       (tacho_counter_is_timer(counter) ? 1e-9 : counter->scale);
			present = true;
		}
	}
	return present ? sum : NAN;
}
