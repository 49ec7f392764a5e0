/*
 * --focus, --ignore, --hide and --own-code: one stage that drops or rewrites each distinct stack of
 * a profile that has been read. It keeps the entries that it replaces, so it can be undone.
 */
#include "profile/frame_filter.h"
#include "profile/truncation.h"

/* With more than this of an event in no own code, the user is told why that may be. */
#define MOSTLY 0.5

struct tacho_unfiltered {
	struct tacho_table entries;
	TACHO_VEC(struct tacho_timed_sample) timed_samples;
	TACHO_VEC(uint32_t) span_entries;
	uint32_t *new_ids;		    /* as the rewriter had them */
	TACHO_VEC(struct tacho_total) kept; /* by event */
};

struct stack_fate {
	uint32_t stack;
	uint32_t self; /* the frame that gets its cost; TACHO_NO_ID if none is left */
	bool is_known, focused, ignored;
};

struct stack_rewriter {
	struct tacho_profile *profile;
	struct tacho_frame_fates frames;
	struct stack_fate *stacks; /* by the old ids */
	uint32_t *entries;    /* the new ids by the old; TACHO_NO_ID for those that are dropped */
	uint32_t no_own_code; /* its frame; TACHO_NO_ID without --own-code */
	TACHO_VEC(uint32_t) stack;
};

static void stack_rewriter_fini(struct stack_rewriter *rewriter)
{
	tacho_frame_fates_fini(&rewriter->frames);
	free(rewriter->stacks);
	free(rewriter->entries);
	tacho_vec_fini(&rewriter->stack);
}

void tacho_stack_filter_describe(const struct tacho_stack_filter_spec *spec, struct tacho_text *out)
{
	const char *const options[][2] = { { "focus", spec->focus },
					   { "ignore", spec->ignore },
					   { "hide", spec->hide } };
	const char *start = ", with";

	for (size_t i = 0; i < TACHO_COUNT(options); i++) {
		if (!options[i][1])
			continue;
		tacho_text_printf(out, "%s --%s %s", start, options[i][0], options[i][1]);
		start = "";
	}
}

/* Setting the entries aside, and bringing them back. */

static void tacho_unfiltered_free(struct tacho_unfiltered *old)
{
	if (!old)
		return;
	tacho_vec_fini(&old->span_entries);
	tacho_vec_fini(&old->kept);
	free(old->new_ids);
	free(old);
}

TACHO_DEFINE_SCOPED(tacho_unfiltered, tacho_unfiltered_free)

static bool set_aside(struct tacho_profile *profile)
{
	TACHO_SCOPED(tacho_unfiltered) old = calloc(1, sizeof(*old));

	if (!old)
		return false;
	tacho_vec_each(span, &profile->spans.list)
		if (!tacho_vec_push(&old->span_entries, span->entry))
			return false;
	tacho_vec_each(event, &profile->events)
		if (!tacho_vec_push(&old->kept, event->kept))
			return false;
	tacho_vec_each(event, &profile->events)
		event->kept = (struct tacho_total){ 0 };
	old->entries = profile->entries;
	profile->entries = (struct tacho_table){ .key_words = old->entries.key_words,
						 .entry_words = old->entries.entry_words };
	memcpy(&old->timed_samples, &profile->timed_samples, sizeof(old->timed_samples));
	memset(&profile->timed_samples, 0, sizeof(profile->timed_samples));
	profile->unfiltered = TACHO_STEAL(old);
	return true;
}

void tacho_profile_unfilter_stacks(struct tacho_profile *profile)
{
	TACHO_SCOPED(tacho_unfiltered) old = TACHO_STEAL(profile->unfiltered);

	if (!old)
		return;
	tacho_table_fini(&profile->entries);
	profile->entries = old->entries;
	tacho_vec_fini(&profile->timed_samples);
	memcpy(&profile->timed_samples, &old->timed_samples, sizeof(old->timed_samples));
	for (size_t i = 0; i < old->span_entries.count; i++)
		profile->spans.list.items[i].entry = old->span_entries.items[i];
	for (size_t i = 0; i < old->kept.count; i++)
		profile->events.items[i].kept = old->kept.items[i];
}

uint32_t tacho_profile_filtered_entry(const struct tacho_profile *profile, uint32_t entry)
{
	return profile->unfiltered && entry != TACHO_NO_ID ? profile->unfiltered->new_ids[entry]
							   : entry;
}

/* Rewriting. */

/* A wait's cause and waker lie beyond its leaf, so its own frames are those after the last mark. */
static bool rewrite_stack(struct stack_rewriter *rewriter, uint32_t id)
{
	struct tacho_profile *profile = rewriter->profile;
	struct stack_fate fate = { .self = TACHO_NO_ID, .is_known = true };
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, id, &depth);

	rewriter->stack.count = 0;
	for (size_t i = 0; i < depth; i++) {
		const struct tacho_frame_fate *frame = &rewriter->frames.of[frames[i]];

		fate.focused |= frame->focused;
		fate.ignored |= frame->ignored;
		if (tacho_profile_function(profile, frames[i])->is_mark)
			fate.self = TACHO_NO_ID;
		else if (fate.self == TACHO_NO_ID && frame->count)
			fate.self = frame->self;
		if (frame->count &&
		    !tacho_vec_append(&rewriter->stack, &rewriter->frames.kept.items[frame->first],
				      frame->count))
			return false;
	}
	if (fate.self == TACHO_NO_ID) {
		fate.self = rewriter->no_own_code;
		if (depth && fate.self != TACHO_NO_ID &&
		    !tacho_vec_push(&rewriter->stack, fate.self))
			return false;
	}
	if (rewriter->stack.count)
		fate.stack = tacho_strings_add(&profile->stacks, rewriter->stack.items,
					       rewriter->stack.count * sizeof(*frames));
	rewriter->stacks[id] = fate;
	return fate.stack != TACHO_NO_ID;
}

static bool rewrite_entry(struct stack_rewriter *rewriter, const struct tacho_entry *old,
			  uint32_t *out)
{
	struct tacho_profile *profile = rewriter->profile;
	const struct stack_fate *stack = &rewriter->stacks[old->key.stack];
	const struct tacho_frame_fate *leaf = &rewriter->frames.of[old->key.frame];
	struct tacho_entry_key key = old->key;

	*out = TACHO_NO_ID;
	if (!stack->is_known && !rewrite_stack(rewriter, key.stack))
		return false;
	key.frame = leaf->count ? leaf->self : stack->self;
	key.stack = stack->stack;
	if (key.frame == TACHO_NO_ID || stack->ignored || leaf->ignored ||
	    (rewriter->frames.has_focus && !stack->focused && !leaf->focused) ||
	    (profile->filters_late && !tacho_profile_keeps(profile, &key)))
		return true;

	struct tacho_entry *entry = tacho_table_get(&profile->entries, &key);
	if (!entry)
		return false;
	entry->period += old->period;
	entry->count += old->count;
	for (size_t i = 0; i < tacho_profile_sum_count(profile); i++)
		entry->sums[i] += old->sums[i];
	tacho_total_add(&profile->events.items[key.event].kept,
			(struct tacho_total){ old->period, old->count });
	*out = tacho_table_id(&profile->entries, entry);
	return true;
}

static bool rewrite_entries(struct stack_rewriter *rewriter)
{
	struct tacho_profile *profile = rewriter->profile;
	const struct tacho_unfiltered *old = profile->unfiltered;

	for (uint32_t id = 0; id < old->entries.count; id++)
		if (!rewrite_entry(rewriter, tacho_table_at(&old->entries, id),
				   &rewriter->entries[id]))
			return false;
	tacho_vec_each(each, &old->timed_samples) {
		struct tacho_timed_sample sample = *each;

		sample.entry = rewriter->entries[sample.entry];
		if (sample.entry != TACHO_NO_ID && !tacho_vec_push(&profile->timed_samples, sample))
			return false;
	}
	tacho_vec_each(span, &profile->spans.list)
		if (span->entry != TACHO_NO_ID)
			span->entry = rewriter->entries[span->entry];
	return true;
}

static bool add_no_own_code(struct stack_rewriter *rewriter)
{
	const struct tacho_profile_frame frame = {
		.function = tacho_profile_add_function(
			rewriter->profile,
			&(struct tacho_function){ .name = TACHO_NO_OWN_CODE_LABEL }),
		.cpumode = PERF_RECORD_MISC_USER,
	};

	if (frame.function != TACHO_NO_ID)
		rewriter->no_own_code = tacho_profile_add_frames(rewriter->profile, &frame, 1);
	return rewriter->no_own_code != TACHO_NO_ID;
}

/* Of the first event that has samples. Threads that only wait in a library are nothing strange. */
static void warn_of_no_own_code(const struct stack_rewriter *rewriter,
				struct tacho_diagnostics *diagnostics)
{
	struct tacho_profile *profile = rewriter->profile;
	uint64_t all = 0, without = 0, stackless = 0;
	uint32_t event = 0;

	while (event < profile->events.count && !profile->events.items[event].kept.count)
		event++;
	for (uint32_t id = 0; id < profile->entries.count; id++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, id);
		const uint64_t weight =
			entry->key.event == event && entry->key.state == TACHO_ON_CPU
				? tacho_entry_weight(profile, entry)
				: 0;

		all += weight;
		without += entry->key.frame == rewriter->no_own_code ? weight : 0;
		stackless +=
			entry->key.frame == rewriter->no_own_code && !entry->key.stack ? weight : 0;
	}

	const double share = (double)without / (double)TACHO_MAX(all, 1);
	if (stackless ? share >= TACHO_MIN_WARNING_SHARE : share > MOSTLY)
		tacho_warn_share(
			diagnostics, TACHO_WARN_NO_MATCH, "--own-code", share,
			stackless
				? "record with --call-graph dwarf, so that their callers are known"
			: profile->opts.stack_filter.own_pattern
				? "the pattern is tried on the names of functions, and the paths of their sources and images"
				: "build with -g (in Cargo, debug = 1) to find it where it is inlined into a library's; or say what is yours with --own-code=PATTERN",
			"%.1f%% of samples have no frame of your own code%s", 100 * share,
			stackless ? ", and no stack" : "");
}

static struct tacho_error *filter_stacks(struct tacho_profile *profile,
					 struct tacho_diagnostics *diagnostics)
{
	TACHO_LOCAL(stack_rewriter) rewriter = { .profile = profile, .no_own_code = TACHO_NO_ID };

	tacho_profile_unfilter_stacks(profile);
	if (!tacho_stack_filter_is_on(&profile->opts.stack_filter) && !profile->filters_late)
		return NULL;
	TACHO_TRY(tacho_filter_frames(profile, diagnostics, &rewriter.frames));
	rewriter.stacks = calloc(profile->stacks.list.count, sizeof(*rewriter.stacks));
	rewriter.entries = calloc(profile->entries.count + 1, sizeof(*rewriter.entries));
	if (!rewriter.stacks || !rewriter.entries ||
	    (profile->opts.stack_filter.own_code && !add_no_own_code(&rewriter)) ||
	    !set_aside(profile) || !rewrite_entries(&rewriter))
		return tacho_error_no_memory();
	profile->unfiltered->new_ids = TACHO_STEAL(rewriter.entries);
	if (profile->opts.stack_filter.own_code)
		warn_of_no_own_code(&rewriter, diagnostics);
	return NULL;
}

/* Code without a symbol matters only as far as it is still shown. */
static void renew_warnings(const struct tacho_profile *profile,
			   struct tacho_diagnostics *diagnostics)
{
	tacho_diagnostics_drop(diagnostics, TACHO_WARN_UNSYMBOLIZED);
	tacho_profile_diagnose_symbols(profile, diagnostics);
	tacho_filter_explain(profile->filter, diagnostics);
}

struct tacho_error *tacho_profile_filter_stacks(struct tacho_profile *profile)
{
	TACHO_TRY(filter_stacks(profile, &profile->diagnostics));
	if (profile->unfiltered)
		renew_warnings(profile, &profile->diagnostics);
	return NULL;
}

struct tacho_error *tacho_profile_show_own_code(struct tacho_profile *profile, bool own_code,
						struct tacho_diagnostics *diagnostics)
{
	if (!profile->filters_late && (profile->opts.filter.symbols || profile->opts.filter.dsos))
		return tacho_error_new(
			TACHO_ERR_INVALID, "start tacho again with --own-code",
			"--symbols or --dsos has left out the samples of other code");
	TACHO_TRY(tacho_profile_add_lines(profile));
	profile->opts.stack_filter.own_code = own_code;
	if (diagnostics)
		tacho_diagnostics_drop(diagnostics, TACHO_WARN_NO_MATCH);
	TACHO_TRY(filter_stacks(profile, diagnostics));
	if (diagnostics)
		renew_warnings(profile, diagnostics);
	return NULL;
}
