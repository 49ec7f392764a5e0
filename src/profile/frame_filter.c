#include "profile/frame_filter.h"

#include "base/regex.h"
#include "profile/call_tree.h"
#include "profile/own_code/owners.h"
#include "profile/running_time.h"
#include "stack/symbolizer.h"

enum pattern_id {
	FOCUS,
	IGNORE,
	HIDE,
	PATTERNS
};

#define IS_TRIED (1U << PATTERNS)

static const char *const options[PATTERNS] = { "--focus", "--ignore", "--hide" };

/* The patterns that match a name or a path, as bits. */
struct tried_text {
	const char *text;
	uint64_t matches;
};

/* The functions that have a symbol, by name. */
struct symbol_entry {
	struct symbol_key {
		const char *name;
		uint64_t module;
	} key;
	uint32_t function, count;
};

struct frame_filter {
	struct tacho_profile *profile;
	const struct tacho_stack_filter_spec *spec;
	struct tacho_regex *patterns[PATTERNS];
	struct tacho_frame_fates *fates;
	unsigned matched;
	bool *own;	  /* by frame; NULL without --own-code */
	uint32_t *wholes; /* by frame: the one at its address that has the inlined frames too */
	struct tacho_table texts, symbols;
	TACHO_VEC(struct tacho_profile_frame) group;
	struct tacho_symbolizer symbolizer;
	struct tacho_text scratch;
};

static void frame_filter_fini(struct frame_filter *filter)
{
	for (size_t i = 0; i < PATTERNS; i++)
		tacho_regex_free(filter->patterns[i]);
	free(filter->own);
	free(filter->wholes);
	tacho_table_fini(&filter->texts);
	tacho_table_fini(&filter->symbols);
	tacho_vec_fini(&filter->group);
	tacho_symbolizer_fini(&filter->symbolizer);
	tacho_text_fini(&filter->scratch);
}

void tacho_frame_fates_fini(struct tacho_frame_fates *fates)
{
	free(fates->of);
	tacho_vec_fini(&fates->kept);
}

static const char *pattern_of(const struct tacho_stack_filter_spec *spec, enum pattern_id id)
{
	return id == FOCUS ? spec->focus : id == IGNORE ? spec->ignore : spec->hide;
}

struct tacho_error *tacho_stack_filter_check(const struct tacho_stack_filter_spec *spec)
{
	for (size_t i = 0; i <= PATTERNS; i++) {
		TACHO_SCOPED(tacho_regex) regex = NULL;

		TACHO_TRY(i < PATTERNS ? tacho_regex_new(options[i], pattern_of(spec, i), &regex)
				       : tacho_regex_new("--own-code", spec->own_pattern, &regex));
	}
	return NULL;
}

/* Matching. */

static unsigned try_patterns(const struct frame_filter *filter, const char *text)
{
	unsigned matches = 0;

	for (unsigned i = 0; i < PATTERNS; i++)
		matches |= (unsigned)tacho_regex_matches(filter->patterns[i], text) << i;
	return matches;
}

/* For a text that lasts. Without memory to remember it, it is only slower. */
static unsigned try_once(struct frame_filter *filter, const char *text)
{
	struct tried_text *tried = text ? tacho_table_get(&filter->texts, &text) : NULL;

	if (tried && !tried->matches)
		tried->matches = IS_TRIED | try_patterns(filter, text);
	return tried ? (unsigned)tried->matches : try_patterns(filter, text);
}

/* As in pprof: by its function's name, its source file or its image. */
static unsigned match_frame(struct frame_filter *filter, uint32_t id)
{
	const struct tacho_profile *profile = filter->profile;
	const struct tacho_function *function = tacho_profile_function(profile, id);

	if (!filter->patterns[FOCUS] && !filter->patterns[IGNORE] && !filter->patterns[HIDE])
		return 0;

	const char *label = function->name ? tacho_function_plain_name(function, &filter->scratch)
					   : tacho_frame_label(profile, id, &filter->scratch);
	return try_once(filter, function->name) |
	       (label == function->name ? 0 : try_patterns(filter, label)) |
	       try_once(filter, profile->frames.items[id].file) |
	       try_once(filter,
			function->module ? profile->modules.items[function->module].path : NULL);
}

/* Rewriting. */

/* Always as new frames, since an old one of that function and offset may have another line. */
static bool append_frames(struct tacho_profile *profile, struct tacho_profile_frame *frames,
			  size_t count)
{
	for (size_t i = 0; i < count; i++)
		frames[i].innermost = (uint32_t)profile->frames.count;
	return tacho_vec_append(&profile->frames, frames, count);
}

/* For a profile that was read without inlined frames. */
static struct tacho_error *add_inlined(struct frame_filter *filter, uint32_t id)
{
	struct tacho_profile *profile = filter->profile;
	const struct tacho_function holder = *tacho_profile_function(profile, id);
	const struct tacho_source_frames *source = &filter->symbolizer.frames;

	TACHO_TRY(tacho_symbolize(&filter->symbolizer, holder.image,
				  profile->frames.items[id].offset,
				  TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES));
	if (source->count == 1)
		return NULL;
	filter->group.count = 0;
	tacho_vec_each(call, source) {
		struct tacho_profile_frame frame = profile->frames.items[id];

		frame.file =
			call->file ? tacho_strings_intern(&profile->strings, call->file) : NULL;
		frame.line = call->line;
		if (call != tacho_vec_last(source))
			frame.function = tacho_profile_add_function(
				profile, &(struct tacho_function){ .module = holder.module,
								   .inlined = true,
								   .image = holder.image,
								   .name = call->function });
		if (frame.function == TACHO_NO_ID || (call->file && !frame.file) ||
		    !tacho_vec_push(&filter->group, frame))
			return tacho_error_no_memory();
	}
	if (!append_frames(profile, filter->group.items, source->count))
		return tacho_error_no_memory();
	filter->wholes[id] = (uint32_t)profile->frames.count - 1;
	return NULL;
}

static bool index_symbols(struct frame_filter *filter)
{
	const struct tacho_profile *profile = filter->profile;

	for (uint32_t id = 0; id < profile->functions.count; id++) {
		const struct tacho_function *function = &profile->functions.items[id];

		if (!function->symbol)
			continue;

		struct symbol_entry *entry = tacho_table_get(
			&filter->symbols, &(struct symbol_key){ function->name, function->module });
		if (!entry)
			return false;
		entry->function = id;
		entry->count++;
	}
	return true;
}

/* Have a frame stand without its holder: as a call, in one row with its function's real calls. */
static bool make_call(struct frame_filter *filter, struct tacho_profile_frame *frame)
{
	struct tacho_function function = filter->profile->functions.items[frame->function];

	if (!function.inlined)
		return true;

	const struct symbol_entry *entry = tacho_table_find(
		&filter->symbols, &(struct symbol_key){ function.name, function.module });
	function.inlined = false;
	frame->function = entry && entry->count == 1
				  ? entry->function
				  : tacho_profile_add_function(filter->profile, &function);
	return frame->function != TACHO_NO_ID;
}

static bool is_label(const struct tacho_function *function)
{
	return function->is_mark || (!function->module && function->name &&
				     (strcmp(function->name, TACHO_NO_STACK_LABEL) == 0 ||
				      strcmp(function->name, TACHO_UNSAMPLED) == 0));
}

/* Leave in the group those frames at an address that stay. */
static bool choose_frames(struct frame_filter *filter, uint32_t holder,
			  struct tacho_frame_fate *out)
{
	const struct tacho_profile *profile = filter->profile;

	filter->group.count = 0;
	for (uint32_t id = profile->frames.items[holder].innermost; id <= holder; id++) {
		const unsigned matches = match_frame(filter, id);

		filter->matched |= matches;
		out->focused |= matches >> FOCUS & 1;
		out->ignored |= matches >> IGNORE & 1;
		if (matches >> HIDE & 1 || (filter->own && !filter->own[id] &&
					    !is_label(tacho_profile_function(profile, id))))
			continue;
		if (filter->spec->no_inline)
			filter->group.count = 0;
		if (!tacho_vec_push(&filter->group, profile->frames.items[id]))
			return false;
	}
	return true;
}

/* Own code is a view of the source, so there each inlined function has its own cost. */
static bool decide(struct frame_filter *filter, uint32_t holder, struct tacho_frame_fate *out)
{
	struct tacho_profile *profile = filter->profile;
	uint32_t first = profile->frames.items[holder].innermost;

	if (!choose_frames(filter, holder, out))
		return false;

	const uint32_t count = (uint32_t)filter->group.count;
	const uint32_t together = filter->own ? 1 : count;
	if (count != holder - first + 1 || together != count) {
		first = (uint32_t)profile->frames.count;
		for (uint32_t i = 0; i < count; i += together)
			if (!make_call(filter, &filter->group.items[i + together - 1]) ||
			    !append_frames(profile, &filter->group.items[i], together))
				return false;
	}
	out->first = (uint32_t)filter->fates->kept.count;
	out->count = count;
	out->self = first + together - 1;
	for (uint32_t i = 0; i < count; i++)
		if (!tacho_vec_push(&filter->fates->kept, first + i))
			return false;
	return true;
}

/* An earlier filter leaves frames and stacks behind. */
static bool find_used(const struct tacho_profile *profile, struct tacho_frame_fate *fates)
{
	TACHO_AUTOFREE bool *seen = calloc(profile->stacks.list.count, sizeof(*seen));

	for (uint32_t id = 0; seen && id < profile->entries.count; id++) {
		const struct tacho_entry_key *key = &tacho_profile_entry(profile, id)->key;
		size_t depth;
		const uint32_t *frames = tacho_profile_stack(profile, key->stack, &depth);

		fates[key->frame].is_used = true;
		for (size_t i = 0; !seen[key->stack] && i < depth; i++)
			fates[frames[i]].is_used =
				!tacho_profile_function(profile, frames[i])->inlined;
		seen[key->stack] = true;
	}
	return seen;
}

static void warn_unmatched(const struct frame_filter *filter, struct tacho_diagnostics *diagnostics)
{
	for (unsigned i = 0; i < PATTERNS; i++)
		if (filter->patterns[i] && !(filter->matched >> i & 1))
			tacho_warn(
				diagnostics, TACHO_WARN_NO_MATCH, options[i],
				"it is tried on the names of functions, and the paths of their sources and images",
				"%s: no frame matches '%s'", options[i],
				pattern_of(filter->spec, i));
}

struct tacho_error *tacho_filter_frames(struct tacho_profile *profile,
					struct tacho_diagnostics *diagnostics,
					struct tacho_frame_fates *out)
{
	const uint32_t count = (uint32_t)profile->frames.count;
	struct tacho_frame_fate *fates = out->of = calloc(count, sizeof(*fates));
	TACHO_LOCAL(frame_filter)
	filter = { .profile = profile,
		   .spec = &profile->opts.stack_filter,
		   .fates = out,
		   .wholes = calloc(count, sizeof(*filter.wholes)),
		   .texts = TACHO_TABLE(const char *, struct tried_text),
		   .symbols = TACHO_TABLE(struct symbol_key, struct symbol_entry) };

	if (!fates || !filter.wholes || !find_used(profile, fates) || !index_symbols(&filter))
		return tacho_error_no_memory();
	for (unsigned i = 0; i < PATTERNS; i++)
		TACHO_TRY(tacho_regex_new(options[i], pattern_of(filter.spec, i),
					  &filter.patterns[i]));
	for (uint32_t id = 0; id < count; id++) {
		filter.wholes[id] = id;
		if (fates[id].is_used && !(profile->opts.needs & TACHO_NEED_INLINE))
			TACHO_TRY(add_inlined(&filter, id));
	}
	if (filter.spec->own_code)
		TACHO_TRY(tacho_profile_find_own(profile, &filter.own));
	for (uint32_t id = 0; id < count; id++)
		if (fates[id].is_used && !decide(&filter, filter.wholes[id], &fates[id]))
			return tacho_error_no_memory();
	warn_unmatched(&filter, diagnostics);
	out->has_focus = filter.patterns[FOCUS];
	return tacho_text_check(&filter.scratch);
}
