#include "annotate/hot_functions.h"

#include "base/suggest.h"
#include "binary/build_id.h"
#include "stack/symbolizer.h"

void tacho_hot_functions_fini(struct tacho_hot_functions *hot)
{
	tacho_vec_fini(&hot->list);
	tacho_vec_fini(&hot->addresses);
	tacho_arena_fini(&hot->arena);
}

static bool find_bounds(const struct tacho_image *image, const struct tacho_symbol *symbol,
			struct tacho_address_hits *at)
{
	if (!symbol)
		return image &&
		       tacho_image_function_bounds(image, at->offset, &at->start, &at->end);
	at->start = symbol->start;
	at->end = symbol->end;
	return true;
}

static bool is_same_image(const struct tacho_image *a, const struct tacho_image *b)
{
	if (a == b || !a || !b)
		return a == b;

	const struct tacho_build_id left = tacho_image_build_id(a), right = tacho_image_build_id(b);
	return left.size && tacho_build_id_equal(&left, &right);
}

static int compare_functions(const struct tacho_address_hits *a, const struct tacho_address_hits *b)
{
	if (a->event != b->event)
		return TACHO_CMP(a->event, b->event);
	if (a->module != b->module)
		return TACHO_CMP(a->module, b->module);
	return a->start != b->start ? TACHO_CMP(a->start, b->start) : TACHO_CMP(a->end, b->end);
}

static int compare_addresses(const void *left, const void *right)
{
	const struct tacho_address_hits *a = left, *b = right;
	int order = compare_functions(a, b);

	return order ? order : TACHO_CMP(a->offset, b->offset);
}

static int compare_heat(const void *left, const void *right)
{
	const struct tacho_hot_function *a = left, *b = right;
	int order = strcmp(a->image->spec.path, b->image->spec.path);

	if (a->event != b->event)
		return TACHO_CMP(a->event, b->event);
	if (a->total.period != b->total.period)
		return TACHO_CMP(b->total.period, a->total.period);
	return order ? order : TACHO_CMP(a->start, b->start);
}

struct frame_hits {
	struct frame_key {
		uint32_t event, frame;
	} key;
	struct tacho_address_hits at;
	uint32_t function; /* in the gatherer's; TACHO_NO_ID if the frame is not wanted */
};

struct function_use {
	struct extent_key {
		uint64_t module, start;
	} key;
	uint32_t last_entry_plus_1; /* so that recursion counts once */
};

struct hit_gatherer {
	const struct tacho_profile *profile;
	const struct tacho_hot_function *only; /* NULL: all functions */
	struct tacho_table frames, functions;
};

static void hit_gatherer_fini(struct hit_gatherer *gatherer)
{
	tacho_table_fini(&gatherer->frames);
	tacho_table_fini(&gatherer->functions);
}

static bool locate_frame(struct hit_gatherer *gatherer, struct frame_hits *frame)
{
	const struct tacho_hot_function *only = gatherer->only;
	const struct tacho_function *function =
		tacho_profile_function(gatherer->profile, frame->key.frame);
	struct tacho_address_hits *at = &frame->at;

	*at = (struct tacho_address_hits){
		.event = frame->key.event,
		.module = only ? only->module : function->module,
		.offset = gatherer->profile->frames.items[frame->key.frame].offset,
		.function = function,
	};
	frame->function = TACHO_NO_ID;
	if (function->inlined || !(only ? at->offset >= only->start && at->offset < only->end &&
						   is_same_image(function->image, only->image)
					: find_bounds(function->image, function->symbol, at)))
		return true;

	const void *use = tacho_table_get(&gatherer->functions,
					  &(struct extent_key){ at->module, at->start });
	if (use)
		frame->function = tacho_table_id(&gatherer->functions, use);
	return use;
}

static bool add_hit(struct hit_gatherer *gatherer, uint32_t id, uint32_t frame_id)
{
	const struct tacho_entry *entry = tacho_profile_entry(gatherer->profile, id);
	struct frame_hits *frame = tacho_table_get(
		&gatherer->frames, &(struct frame_key){ entry->key.event, frame_id });

	if (!frame || (!frame->at.function && !locate_frame(gatherer, frame)))
		return false;
	if (frame->function == TACHO_NO_ID)
		return true;

	struct function_use *use = tacho_table_at(&gatherer->functions, frame->function);
	if (use->last_entry_plus_1 != id + 1)
		tacho_total_add(&frame->at.hits,
				(struct tacho_total){ entry->period, entry->count });
	use->last_entry_plus_1 = id + 1;
	return true;
}

/* With `only`, the addresses in that function of the entries that `zoom` keeps; else all. */
static bool list_addresses(struct tacho_hot_functions *hot, const struct tacho_profile *profile,
			   const struct tacho_hot_function *only, const struct tacho_zoom *zoom,
			   bool children)
{
	TACHO_LOCAL(hit_gatherer)
	gatherer = { profile, only, TACHO_TABLE(struct frame_key, struct frame_hits),
		     TACHO_TABLE(struct extent_key, struct function_use) };

	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		size_t depth;
		const uint32_t *frames =
			tacho_profile_stack(profile, children ? entry->key.stack : 0, &depth);

		if (zoom && !zoom->keeps(zoom->context, profile, entry))
			continue;
		for (size_t i = 0; i <= depth; i++)
			if (!add_hit(&gatherer, id, i ? frames[i - 1] : entry->key.frame))
				return false;
	}
	for (uint32_t id = 0; id < gatherer.frames.count; id++) {
		const struct frame_hits *frame = tacho_table_at(&gatherer.frames, id);

		if ((frame->at.hits.count || frame->at.hits.period) &&
		    !tacho_vec_push(&hot->addresses, frame->at))
			return false;
	}
	tacho_vec_sort(&hot->addresses, compare_addresses);
	return true;
}

static bool add_function(struct tacho_hot_functions *hot, const struct tacho_image *image,
			 const char *name, const struct tacho_address_hits *first)
{
	TACHO_LOCAL(tacho_text) scratch = { 0 };
	const struct tacho_hot_function function = {
		.event = first->event,
		.module = first->module,
		.image = image,
		.name = name ? name
			     : tacho_arena_printf(&hot->arena, "%s",
						  tacho_function_label(NULL, image->name,
								       first->start, &scratch)),
		.start = first->start,
		.end = first->end,
	};

	return function.name && !scratch.failed && tacho_vec_push(&hot->list, function);
}

static void add_hits(struct tacho_hot_function *function, const struct tacho_address_hits *at)
{
	if (!function->address_count++)
		function->addresses = at;
	tacho_total_add(&function->total, at->hits);
}

struct tacho_error *tacho_hot_functions_init(struct tacho_hot_functions *hot,
					     const struct tacho_profile *profile, bool children)
{
	if (!list_addresses(hot, profile, NULL, NULL, children))
		return tacho_error_no_memory();
	tacho_vec_each(at, &hot->addresses) {
		if ((!hot->list.count || compare_functions(at - 1, at) != 0) &&
		    !add_function(hot, at->function->image, at->function->name, at))
			return tacho_error_no_memory();
		add_hits(tacho_vec_last(&hot->list), at);
	}
	tacho_vec_sort(&hot->list, compare_heat);
	return NULL;
}

struct tacho_error *tacho_hot_functions_init_at(struct tacho_hot_functions *hot,
						const struct tacho_profile *profile,
						const struct tacho_zoom *zoom,
						const struct tacho_image *image, uint64_t offset,
						bool children)
{
	TACHO_LOCAL(tacho_symbolizer) symbolizer = { 0 };
	struct tacho_address_hits place = { .offset = offset };

	TACHO_TRY(tacho_symbolize(&symbolizer, image, offset, 0));
	if (!find_bounds(image, symbolizer.symbol, &place))
		return tacho_error_new(
			TACHO_ERR_NOT_FOUND, NULL,
			"cannot annotate this code: it has no symbol and no unwind information");
	if (!add_function(hot, image, symbolizer.frames.items->function, &place) ||
	    !list_addresses(hot, profile, hot->list.items, zoom, children))
		return tacho_error_no_memory();
	tacho_vec_each(at, &hot->addresses)
		add_hits(hot->list.items, at);
	return NULL;
}

const struct tacho_hot_function *tacho_hot_functions_find(const struct tacho_hot_functions *hot,
							  uint32_t event, uint32_t module,
							  uint64_t offset)
{
	tacho_vec_each(function, &hot->list)
		if (function->event == event && function->module == module &&
		    offset >= function->start && offset < function->end)
			return function;
	return NULL;
}

typedef bool name_test(const struct tacho_hot_function *function, const char *name);

static bool has_name(const struct tacho_hot_function *function, const char *name)
{
	const struct tacho_symbol *symbol = function->addresses->function->symbol;
	TACHO_LOCAL(tacho_text) scratch = { 0 };

	return strcmp(function->name, name) == 0 ||
	       (symbol && strcmp(symbol->linker_name, name) == 0) ||
	       strcmp(tacho_plain_name(function->image, symbol, function->name, &scratch), name) ==
		       0;
}

static bool ends_in_name(const char *qualified, const char *name)
{
	const size_t scope = strlen(qualified) - strlen(name);

	return *name && tacho_ends_with(qualified, name) &&
	       (!scope || strchr(":. *~^", qualified[scope - 1]));
}

static bool has_name_in_scope(const struct tacho_hot_function *function, const char *name)
{
	return ends_in_name(function->name, name);
}

static bool has_inlined(const struct tacho_hot_function *function, const char *name)
{
	TACHO_LOCAL(tacho_symbolizer) symbolizer = { 0 };

	for (size_t i = 0; i < function->address_count; i++) {
		tacho_error_free(tacho_symbolize(&symbolizer, function->image,
						 function->addresses[i].offset,
						 TACHO_FRAMES_INLINE));
		tacho_vec_each(frame, &symbolizer.frames)
			if (frame->function && ends_in_name(frame->function, name))
				return true;
	}
	return false;
}

/* If none passes, all are kept. */
static bool keep_if(struct tacho_hot_functions *hot, name_test *passes, const char *name)
{
	size_t kept = 0;

	tacho_vec_each(function, &hot->list)
		if (passes(function, name))
			hot->list.items[kept++] = *function;
	if (kept)
		hot->list.count = kept;
	return kept;
}

struct tacho_error *tacho_hot_functions_keep(struct tacho_hot_functions *hot, const char *name,
					     struct tacho_diagnostics *diagnostics)
{
	struct tacho_suggest suggest = { .wanted = name };

	if (keep_if(hot, has_name, name) || keep_if(hot, has_name_in_scope, name))
		return NULL;
	if (keep_if(hot, has_inlined, name)) {
		tacho_warn(diagnostics, TACHO_WARN_INLINED_FUNCTION, name, NULL,
			   "%s was inlined, so its callers are shown", name);
		return NULL;
	}
	tacho_vec_each(function, &hot->list)
		tacho_suggest_offer(&suggest, function->name);
	return tacho_suggest_advise(
		&suggest,
		tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"'tacho report -s function' lists the sampled functions; for one that only calls others, add --children",
			"no samples are in a function named '%s'", name));
}
