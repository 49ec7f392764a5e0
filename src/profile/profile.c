/* A profile's tables, and adding to them. */
#include "profile/profile.h"

struct module_entry {
	struct module_key {
		uint32_t name, identity; /* strings */
	} key;
	uint32_t id_plus_1;
};

struct total_entry {
	struct total_key {
		uint32_t event, input;
	} key;
	struct tacho_total total;
	uint64_t sums[];
};

/* What the options and filters need, and what each need stands on. */
static unsigned all_needs(const struct tacho_profile_opts *opts)
{
	const struct tacho_filter_spec *filter = &opts->filter;
	unsigned needs = opts->needs;

	if (tacho_stack_filter_is_on(&opts->stack_filter))
		needs |=
			TACHO_NEED_STACK | TACHO_NEED_INLINE | TACHO_NEED_LINES | TACHO_NEED_BOUNDS;
	needs |= filter->comms ? TACHO_NEED_COMM : 0;
	needs |= filter->pids || filter->tids ? TACHO_NEED_THREAD : 0;
	needs |= filter->labels[0] ? TACHO_NEED_LABELS : 0;
	needs |= filter->dsos ? TACHO_NEED_IMAGE : 0;
	if (filter->symbols || opts->hide_unnamed ||
	    needs & (TACHO_NEED_INLINE | TACHO_NEED_LINES | TACHO_NEED_BOUNDS))
		needs |= TACHO_NEED_SYMBOL;
	if (needs & (TACHO_NEED_SYMBOL | TACHO_NEED_STACK))
		needs |= TACHO_NEED_IMAGE;
	if (filter->pids || filter->tids || opts->slot_count || opts->weighing != TACHO_BY_PERIOD)
		needs &= ~(unsigned)TACHO_NEED_TIMELINES;
	if (filter->symbols || needs & TACHO_NEED_LINES)
		needs &= ~(unsigned)TACHO_NEED_NO_OFFSETS;
	return needs;
}

static bool add_first_entries(struct tacho_profile *profile)
{
	static const uint64_t no_values[TACHO_MAX_SLOTS];

	return tacho_strings_add(&profile->strings, "", 0) != TACHO_NO_ID &&
	       tacho_strings_add(&profile->stacks, "", 0) != TACHO_NO_ID &&
	       tacho_strings_add(&profile->values, no_values,
				 profile->opts.slot_count * sizeof(*no_values)) != TACHO_NO_ID &&
	       tacho_vec_push(&profile->modules,
			      (struct tacho_module){ .name = "[unknown]", .path = "[unknown]" }) &&
	       tacho_profile_add_function(profile, &(struct tacho_function){ 0 }) != TACHO_NO_ID &&
	       tacho_profile_add_frames(profile, &(struct tacho_profile_frame){ 0 }, 1) !=
		       TACHO_NO_ID;
}

struct tacho_error *tacho_profile_new(const struct tacho_profile_opts *opts,
				      struct tacho_profile **out)
{
	TACHO_SCOPED(tacho_profile) profile = calloc(1, sizeof(*profile));

	if (!profile)
		return tacho_error_no_memory();
	profile->opts = *opts;
	profile->opts.needs = all_needs(opts);
	profile->opts.causes |= opts->wakers;
	if (profile->opts.causes)
		profile->opts.needs |= TACHO_NEED_WHOLE_WAITS;
	profile->entries = TACHO_TABLE(struct tacho_entry_key, struct tacho_entry);
	for (unsigned i = 0; i < opts->slot_count; i++)
		profile->entries.entry_words += opts->slots[i].summed;
	profile->totals = TACHO_TABLE(struct total_key, struct total_entry);
	profile->totals.entry_words += (uint32_t)tacho_profile_sum_count(profile);
	tacho_profile_init_frames(profile);
	profile->module_ids = TACHO_TABLE(struct module_key, struct module_entry);
	if (!add_first_entries(profile))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_filter_new(&opts->filter, &profile->filter));
	TACHO_TRY(tacho_stack_filter_check(&opts->stack_filter));
	profile->filters_late = tacho_stack_filter_is_on(&opts->stack_filter) &&
				(opts->filter.symbols || opts->filter.dsos);
	*out = TACHO_STEAL(profile);
	return NULL;
}

void tacho_profile_free(struct tacho_profile *profile)
{
	if (!profile)
		return;
	tacho_profile_unfilter_stacks(profile);
	/* The last may still be loading symbols into an image that an earlier one owns. */
	for (size_t i = profile->inputs.count; i--;)
		tacho_stream_close(profile->inputs.items[i].stream);
	tacho_vec_fini(&profile->inputs);
	tacho_vec_fini(&profile->events);
	tacho_vec_fini(&profile->modules);
	tacho_vec_fini(&profile->functions);
	tacho_vec_fini(&profile->frames);
	tacho_strings_fini(&profile->stacks);
	tacho_strings_fini(&profile->values);
	tacho_strings_fini(&profile->strings);
	tacho_table_fini(&profile->entries);
	tacho_vec_fini(&profile->timed_samples);
	tacho_timelines_fini(&profile->timelines);
	tacho_timed_spans_fini(&profile->spans);
	tacho_thread_counts_fini(&profile->thread_counts);
	tacho_table_fini(&profile->totals);
	tacho_table_fini(&profile->namesakes);
	tacho_table_fini(&profile->module_ids);
	tacho_table_fini(&profile->named_ids);
	tacho_hash_fini(&profile->unnamed_ids.hash);
	tacho_hash_fini(&profile->frame_ids.hash);
	tacho_diagnostics_fini(&profile->diagnostics);
	tacho_filter_free(profile->filter);
	free(profile);
}

static uint32_t add_string(struct tacho_profile *profile, const char *string)
{
	return tacho_strings_add(&profile->strings, string, strlen(string));
}

uint32_t tacho_profile_add_module(struct tacho_profile *profile, const struct tacho_image *image)
{
	if (!image)
		return 0;

	const struct tacho_build_id id = tacho_image_identity(image);
	/* Without an id, a file goes by its path, and JIT code by its process. */
	const struct tacho_bytes identity =
		id.size ? (struct tacho_bytes){ id.bytes, id.size }
		: image->spec.life
			? (struct tacho_bytes){ &image->spec.life, sizeof(void *) }
			: (struct tacho_bytes){ image->spec.path, strlen(image->spec.path) };
	const struct module_key key = { add_string(profile, image->name),
					tacho_strings_add(&profile->strings, identity.data,
							  identity.size) };
	if (key.name == TACHO_NO_ID || key.identity == TACHO_NO_ID)
		return TACHO_NO_ID;

	struct module_entry *entry = tacho_table_get(&profile->module_ids, &key);
	if (!entry)
		return TACHO_NO_ID;
	if (!entry->id_plus_1) {
		if (!tacho_vec_push(&profile->modules,
				    (struct tacho_module){
					    .image = image,
					    .name = tacho_strings_at(&profile->strings, key.name),
					    .path = image->spec.path }))
			return TACHO_NO_ID;
		entry->id_plus_1 = (uint32_t)profile->modules.count;
	}
	return entry->id_plus_1 - 1;
}

bool tacho_profile_keeps(struct tacho_profile *profile, const struct tacho_entry_key *key)
{
	const struct tacho_function *function = tacho_profile_function(profile, key->frame);
	const struct tacho_module *module = &profile->modules.items[function->module];
	TACHO_LOCAL(tacho_text) scratch = { 0 };
	const struct tacho_filter_subject subject = {
		.comm = tacho_strings_at(&profile->strings, key->comm),
		.pid = key->pid,
		.tid = key->tid,
		.image = function->module ? module->name : NULL,
		.image_path = function->module ? module->path : NULL,
		.symbol = function->name,
		.plain_symbol = profile->opts.filter.symbols
					? tacho_function_plain_name(function, &scratch)
					: NULL,
		.offset = profile->frames.items[key->frame].offset,
		.labels = tacho_strings_at(&profile->strings, key->labels),
	};

	return tacho_filter_keeps(profile->filter, &subject);
}

static bool is_shown(enum tacho_wall wall, enum tacho_thread_state state)
{
	return wall == TACHO_WALL_BOTH || (wall == TACHO_WALL_ON) == (state == TACHO_ON_CPU);
}

struct tacho_error *tacho_profile_add_entry(struct tacho_profile *profile,
					    const struct tacho_entry_key *key,
					    struct tacho_total total, const uint64_t *sums)
{
	const struct tacho_profile_opts *opts = &profile->opts;
	struct tacho_profile_event *event = &profile->events.items[key->event];

	if ((opts->hide_unnamed && !tacho_profile_function(profile, key->frame)->name) ||
	    !is_shown(opts->wall, key->state))
		return NULL;

	struct total_entry *of_input =
		tacho_table_get(&profile->totals, &(struct total_key){ key->event, key->input });
	if (!of_input)
		return tacho_error_no_memory();
	tacho_total_add(&of_input->total, total);
	for (size_t i = 0; sums && i < tacho_profile_sum_count(profile); i++)
		of_input->sums[i] += sums[i];
	tacho_total_add(&event->all, total);
	if (!opts->with_guests && (key->cpumode == PERF_RECORD_MISC_GUEST_KERNEL ||
				   key->cpumode == PERF_RECORD_MISC_GUEST_USER)) {
		profile->hidden_guests += total.count;
		return NULL;
	}
	if (profile->filter && !profile->filters_late && !tacho_profile_keeps(profile, key))
		return NULL;
	tacho_total_add(&event->kept, total);

	struct tacho_entry *entry = tacho_table_get(&profile->entries, key);
	if (!entry)
		return tacho_error_no_memory();
	entry->period += total.period;
	entry->count += total.count;
	for (size_t i = 0; sums && i < tacho_profile_sum_count(profile); i++)
		entry->sums[i] += sums[i];
	return NULL;
}

void tacho_profile_scale_event(struct tacho_profile *profile, uint32_t event, uint64_t factor)
{
	profile->events.items[event].all.period *= factor;
	profile->events.items[event].kept.period *= factor;
	for (uint32_t i = 0; i < profile->totals.count; i++) {
		struct total_entry *of_input = tacho_table_at(&profile->totals, i);

		of_input->total.period *= of_input->key.event == event ? factor : 1;
	}
	for (uint32_t i = 0; i < profile->entries.count; i++) {
		struct tacho_entry *entry = tacho_profile_entry(profile, i);

		entry->period *= entry->key.event == event ? factor : 1;
	}
}

struct tacho_total tacho_profile_total(const struct tacho_profile *profile, uint32_t event,
				       uint32_t input)
{
	const struct total_entry *entry =
		tacho_table_find(&profile->totals, &(struct total_key){ event, input });

	return entry ? entry->total : (struct tacho_total){ 0 };
}

uint64_t tacho_profile_total_sum(const struct tacho_profile *profile, uint32_t event,
				 uint32_t input, unsigned sum)
{
	const struct total_entry *entry =
		tacho_table_find(&profile->totals, &(struct total_key){ event, input });

	return entry ? entry->sums[sum] : 0;
}
