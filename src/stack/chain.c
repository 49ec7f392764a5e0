#include "stack/chain.h"

#include "format/perf_off_cpu.h"
#include "stack/kernel_chain.h"

#define KERNEL_DEFAULT_MAX_STACK 127

void tacho_chain_builder_fini(struct tacho_chain_builder *builder)
{
	tacho_unwinder_free(builder->unwinder);
	tacho_vec_fini(&builder->words);
}

static bool has_raw_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_STACK_USER &&
	       attr->sample_type & PERF_SAMPLE_REGS_USER;
}

static bool has_branch_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

bool tacho_event_has_stacks(const struct tacho_recorded_event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN || has_raw_stacks(&event->attr) ||
	       has_branch_stacks(&event->attr) || tacho_event_is_perf_off_cpu(event);
}

static enum tacho_stack_end recorded_end(const struct tacho_sample *sample)
{
	const struct tacho_record *record = sample->record;
	const uint16_t asked = record->event->attr.sample_max_stack;
	const size_t limit = asked ? asked : KERNEL_DEFAULT_MAX_STACK;
	const unsigned stored =
		(record->misc & TACHO_MISC_STACK_END_MASK) >> TACHO_MISC_STACK_END_SHIFT;
	size_t frames = 0;

	if (stored && stored <= TACHO_STACK_TOO_DEEP && tacho_recorded_event_is_ours(record->event))
		return (enum tacho_stack_end)stored;
	if (sample->callchain_depth < limit)
		return TACHO_STACK_UNCHECKED;
	for (size_t i = 0; i < sample->callchain_depth; i++)
		frames += !tacho_is_chain_marker(sample->callchain[i]);
	return frames == limit ? TACHO_STACK_TOO_DEEP : TACHO_STACK_UNCHECKED;
}

/* Start the builder on the callchain's kernel part; *out_user is the rest, after its marker. */
static bool begin_user_part(struct tacho_chain_builder *builder, const struct tacho_sample *sample,
			    size_t *out_user)
{
	size_t count = 0;

	while (count < sample->callchain_depth &&
	       sample->callchain[count] != (uint64_t)PERF_CONTEXT_USER)
		count++;
	*out_user = count + 1;
	builder->words.count = 0;
	return tacho_vec_append(&builder->words, sample->callchain, count) &&
	       tacho_vec_push(&builder->words, (uint64_t)PERF_CONTEXT_USER);
}

/* The hardware keeps the call instructions; one more makes each pass for a return address. */
static bool add_branches(struct tacho_chain_builder *builder, const struct tacho_sample *sample)
{
	size_t user;

	if (!begin_user_part(builder, sample, &user) ||
	    !tacho_vec_push(&builder->words, user < sample->callchain_depth
						     ? sample->callchain[user]
						     : sample->branches[0].to))
		return false;
	for (size_t i = 0; i < sample->branch_count; i++)
		if (!tacho_vec_push(&builder->words, sample->branches[i].from + 1))
			return false;
	return true;
}

/*
 * Part way through execve the old program's stack is gone and the new one has none yet, so no frame
 * is missing. The registers are still those of the call, whose code a recording may never have
 * seen.
 */
static void allow_for_exec(struct tacho_chain_builder *builder, const struct tacho_view *view,
			   enum tacho_stack_end *end)
{
	const uint64_t pc = *tacho_vec_last(&builder->words);
	const struct tacho_map *map = tacho_maps_find(view->user, pc);
	const struct tacho_symbol *symbol = map && map->image->spec.kind == TACHO_IMAGE_ELF
						    ? tacho_image_symbol(map->image, pc - map->bias)
						    : NULL;

	if (!map)
		builder->words.count -= 2; /* with its marker */
	if (!map || (symbol && strstr(symbol->linker_name, "execve")))
		*end = TACHO_STACK_WHOLE;
}

static struct tacho_error *prepare_unwinder(struct tacho_chain_builder *builder,
					    const struct tacho_sample *sample)
{
	if (!builder->unwinder && !builder->cannot_unwind) {
		TACHO_SCOPED(tacho_error) err =
			tacho_unwinder_new(builder->arch, &builder->unwinder);

		if (err && tacho_error_code(err) != TACHO_ERR_UNSUPPORTED)
			return TACHO_STEAL(err);
		builder->cannot_unwind = err != NULL;
	}
	if (builder->unwinder)
		tacho_unwinder_set_moment(builder->unwinder, sample->record->time_ns,
					  builder->is_live ? sample->record->tid : 0);
	return NULL;
}

struct tacho_error *tacho_chain_build_from_leaf(struct tacho_chain_builder *builder,
						const struct tacho_sample *sample,
						const struct tacho_view *view,
						struct tacho_chain *out)
{
	struct tacho_kernel_chain rest = tacho_kernel_chain_of(sample);
	struct tacho_addresses *words = &builder->words;

	*out = (struct tacho_chain){ sample->callchain, sample->callchain_depth,
				     recorded_end(sample) };
	TACHO_TRY(prepare_unwinder(builder, sample));
	if (!rest.next || builder->cannot_unwind)
		return NULL;

	const size_t up_to_leaf = (size_t)(rest.next - sample->callchain);

	words->count = 0;
	if (!tacho_vec_append(words, sample->callchain, up_to_leaf))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_kernel_chain_find_skipped(builder->unwinder, view->user, sample, words,
						  &rest));
	if (words->count == up_to_leaf)
		return NULL;
	if (!tacho_vec_append(words, rest.next, rest.left))
		return tacho_error_no_memory();
	out->words = words->items;
	out->count = words->count;
	return NULL;
}

static struct tacho_error *add_unwound(struct tacho_chain_builder *builder,
				       const struct tacho_sample *sample,
				       const struct tacho_view *view, enum tacho_stack_end *out_end)
{
	size_t user;

	TACHO_TRY(prepare_unwinder(builder, sample));
	if (!begin_user_part(builder, sample, &user))
		return tacho_error_no_memory();
	*out_end = TACHO_STACK_NO_RULE;
	if (builder->cannot_unwind)
		return NULL;

	const size_t leaf = builder->words.count;
	if (builder->unwind)
		TACHO_TRY(builder->unwind(builder->unwind_context, builder->unwinder, sample, view,
					  &builder->words, out_end));
	else
		TACHO_TRY(tacho_unwind(builder->unwinder, view->user, sample, &builder->words,
				       out_end));
	if (leaf > 1 && !sample->user_stack.size && builder->words.count == leaf + 1)
		allow_for_exec(builder, view, out_end);
	return NULL;
}

struct tacho_error *tacho_chain_build(struct tacho_chain_builder *builder,
				      const struct tacho_sample *sample,
				      const struct tacho_view *view, struct tacho_chain *out)
{
	const struct perf_event_attr *attr = &sample->record->event->attr;
	struct tacho_overlay overlay;

	if (TACHO_UNLIKELY(sample->record->misc & TACHO_MISC_OVERLAY) &&
	    builder->runtimes != TACHO_RUNTIMES_HIDDEN &&
	    tacho_overlay_of(sample->record, &overlay)) {
		if (!tacho_overlay_merge(overlay, sample, builder->runtimes, &builder->words))
			return tacho_error_no_memory();
		out->end = overlay.end;
	} else if (has_raw_stacks(attr) && sample->user_regs.values) {
		TACHO_TRY(add_unwound(builder, sample, view, &out->end));
	} else if (has_branch_stacks(attr) && sample->branch_count) {
		if (!add_branches(builder, sample))
			return tacho_error_no_memory();
		out->end = TACHO_STACK_UNCHECKED;
	} else if (TACHO_UNLIKELY(sample->user_regs.values) &&
		   !tacho_recorded_event_is_ours(sample->record->event)) {
		return tacho_chain_build_from_leaf(builder, sample, view, out);
	} else {
		*out = (struct tacho_chain){ sample->callchain, sample->callchain_depth,
					     recorded_end(sample) };
		return NULL;
	}
	out->words = builder->words.items;
	out->count = builder->words.count;
	return NULL;
}

struct tacho_location tacho_location_anywhere(const struct tacho_view *view, uint64_t address,
					      uint64_t time_ns)
{
	struct tacho_location location =
		tacho_location_at(view, PERF_RECORD_MISC_USER, address, time_ns);

	if (!location.image)
		location = tacho_location_at(view, PERF_RECORD_MISC_KERNEL, address, time_ns);
	if (!location.image)
		location.cpumode = PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	return location;
}

bool tacho_chain_locations(const struct tacho_chain *chain, const struct tacho_view *view,
			   uint64_t time_ns, struct tacho_locations *out)
{
	struct tacho_chain_walk walk =
		tacho_chain_walk(chain, tacho_machine_is_guest(view->machine));

	out->count = 0;
	if (!tacho_vec_reserve(out, chain->count))
		return false;
	while (tacho_chain_step(&walk)) {
		out->items[out->count] =
			tacho_location_at(view, walk.cpumode, walk.address, time_ns);
		out->items[out->count++].is_return = walk.is_return;
	}
	return true;
}
