/* A profile's warnings: how much has no symbol or a bad stack, why, and what would help. */
#include <inttypes.h>

#include "binary/jit/runtime_image.h"
#include "profile/input_warnings.h"
#include "profile/profile.h"
#include "profile/runtime_warnings.h"
#include "profile/truncation.h"
#include "stack/calls.h"
#include "stack/rules.h"

#define NAMED_MODULES 3

enum unsymbolized_cause {
	STRIPPED,
	BETWEEN_SYMBOLS,
	NO_FILE,
	JIT_CODE,
	OTHER_JIT_CODE,
	KERNEL_CODE,
	NO_MAPPING,
	UNSYMBOLIZED_CAUSES
};

#define GROUP_BY_FUNCTION "'tacho report -s function' gives each such function one row"

/* Where a file or a symbol map is missing, its own warning has the remedy. */
static const struct {
	const char *reason, *remedy;
} unsymbolized[UNSYMBOLIZED_CAUSES] = {
	[STRIPPED] = { "stripped",
		       "install the debug symbols, use 'tacho report --debuginfod', or profile a build "
		       "that is not stripped; " GROUP_BY_FUNCTION },
	[BETWEEN_SYMBOLS] = { "code outside any symbol", NULL },
	[NO_FILE] = { "the file could not be used", NULL },
	[JIT_CODE] = { "JIT code that no perf map or jitdump lists", NULL },
	[OTHER_JIT_CODE] = { "generated code that is not Python, Java or JavaScript",
			     "ask its runtime for a perf map; for WebAssembly, run node with --perf-basic-prof" },
	[KERNEL_CODE] = { "kernel code whose symbols are hidden or missing", NULL },
	[NO_MAPPING] = { "addresses outside any recorded mapping", NULL },
};

static enum unsymbolized_cause cause_in(const struct tacho_image *image)
{
	if (!image)
		return NO_MAPPING;
	switch (image->spec.kind) {
	case TACHO_IMAGE_JIT:
		return tacho_image_is_beside_runtimes(image) ? OTHER_JIT_CODE : JIT_CODE;
	case TACHO_IMAGE_KERNEL:
	case TACHO_IMAGE_MODULE:
		return KERNEL_CODE;
	case TACHO_IMAGE_ELF:
		if (!tacho_image_files(image))
			return NO_FILE;
		return tacho_image_files(image)->debug ? BETWEEN_SYMBOLS : STRIPPED;
	default:
		return BETWEEN_SYMBOLS;
	}
}

struct unsymbolized_module {
	struct unsymbolized_key {
		uint32_t event, module;
	} key;
	uint64_t weight;
	double share;
	enum unsymbolized_cause cause;
};

static int by_falling_share(const void *left, const void *right)
{
	const struct unsymbolized_module *a = left, *b = right;
	int order = TACHO_CMP(b->share, a->share);

	order = order ? order : TACHO_CMP(a->key.event, b->key.event);
	return order ? order : TACHO_CMP(a->key.module, b->key.module);
}

/* Of the modules that share the first one's cause and event. False if they are too light. */
static bool warn_unsymbolized(const struct tacho_profile *profile,
			      struct tacho_diagnostics *diagnostics,
			      const struct unsymbolized_module *first,
			      const struct unsymbolized_module *end)
{
	TACHO_LOCAL(tacho_text) where = { 0 };
	size_t named = 0, sampled_events = 0;
	double share = 0;

	for (const struct unsymbolized_module *item = first; item < end; item++) {
		if (item->cause != first->cause || item->key.event != first->key.event)
			continue;
		share += item->share;
		if (item->key.module && named < NAMED_MODULES &&
		    (!named || item->share >= TACHO_MIN_WARNING_SHARE))
			tacho_text_printf(&where, "%s%.1f%% in %s", named++ ? ", " : ": ",
					  100 * item->share,
					  profile->modules.items[item->key.module].name);
	}
	if (share < TACHO_MIN_WARNING_SHARE)
		return false;
	tacho_vec_each(event, &profile->events)
		sampled_events += event->kept.count != 0;
	tacho_warn_share(diagnostics, TACHO_WARN_UNSYMBOLIZED,
			 profile->modules.items[first->key.module].name, share,
			 unsymbolized[first->cause].remedy,
			 "%.1f%% of %s%ssamples have no symbol (%s)%s", 100 * share,
			 sampled_events > 1 ? profile->events.items[first->key.event].name : "",
			 sampled_events > 1 ? " " : "", unsymbolized[first->cause].reason,
			 tacho_text_string(&where));
	return true;
}

void tacho_profile_diagnose_symbols(const struct tacho_profile *profile,
				    struct tacho_diagnostics *diagnostics)
{
	TACHO_LOCAL(tacho_table)
	table = TACHO_TABLE(struct unsymbolized_key, struct unsymbolized_module);
	bool warned[UNSYMBOLIZED_CAUSES] = { 0 };

	for (uint32_t i = 0; i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const struct tacho_function *function =
			tacho_profile_function(profile, entry->key.frame);

		/* A wait without a stack has no address. */
		if (function->name || (entry->key.state != TACHO_ON_CPU && !function->module))
			continue;

		struct unsymbolized_module *module = tacho_table_get(
			&table, &(struct unsymbolized_key){ entry->key.event, function->module });
		if (module)
			module->weight += tacho_entry_weight(profile, entry);
	}
	if (!table.count)
		return;

	struct unsymbolized_module *modules = tacho_table_at(&table, 0),
				   *end = modules + table.count;
	for (struct unsymbolized_module *module = modules; module < end; module++) {
		const struct tacho_total total = profile->events.items[module->key.event].kept;

		module->share = (double)module->weight /
				(double)(total.period ? total.period : TACHO_MAX(total.count, 1));
		module->cause = cause_in(profile->modules.items[module->key.module].image);
	}
	qsort(modules, table.count, sizeof(*modules), by_falling_share);
	for (const struct unsymbolized_module *module = modules; module < end; module++)
		if (!warned[module->cause])
			warned[module->cause] =
				warn_unsymbolized(profile, diagnostics, module, end);
}

/* In code without frame pointers, a walk of them leaves mapped code, or stops at once. */
static bool looks_broken(const struct tacho_profile *profile, uint32_t stack)
{
	size_t depth, in_user = 0;
	const uint32_t *frames = tacho_profile_stack(profile, stack, &depth);

	for (size_t i = 0; i < depth; i++) {
		const struct tacho_function *function = tacho_profile_function(profile, frames[i]);

		if (profile->frames.items[frames[i]].cpumode != PERF_RECORD_MISC_USER ||
		    function->inlined)
			continue;
		/* A C library without frame pointers leaves a stray frame above main: allow that.
		 */
		if (!function->module ||
		    (function->image && function->image->spec.kind == TACHO_IMAGE_OTHER))
			return in_user < 3;
		in_user++;
	}
	return in_user == 1;
}

/* The stack may look valid, but it has skipped the callers of a function for which this is not 0.
 */
static int32_t frame_without_pointer(const struct tacho_profile *profile, uint32_t frame,
				     int32_t *verdicts)
{
	const struct tacho_function *function = tacho_profile_function(profile, frame);
	int32_t *verdict = &verdicts[function - profile->functions.items];

	if (!*verdict && function->symbol)
		*verdict = tacho_rules_frame_without_pointer(
			function->image, function->symbol->start, function->symbol->end);
	if (!*verdict)
		*verdict = -1;
	return TACHO_MAX(*verdict, 0);
}

static bool has_frame_pointer_stacks(const struct tacho_profile *profile, uint32_t event)
{
	const struct tacho_recorded_event *recorded = profile->events.items[event].recorded;

	return recorded && !(recorded->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static bool is_in_c_library(const struct tacho_profile *profile, uint32_t frame)
{
	const struct tacho_image *image = tacho_profile_function(profile, frame)->image;

	return image && tacho_is_c_library(image);
}

/* tacho's recorder finds the caller of such a leaf, which leaves a gap only if it is another such.
 */
static bool skips_callers(const struct tacho_profile *profile, const struct tacho_entry_key *key,
			  int32_t *verdicts)
{
	size_t depth, at = 0;
	const uint32_t *frames = tacho_profile_stack(profile, key->stack, &depth);
	const uint32_t copied = profile->events.items[key->event].recorded->attr.sample_stack_user;

	if ((uint32_t)frame_without_pointer(profile, key->frame, verdicts) > copied)
		return true;
	if (!copied)
		return false;
	for (unsigned passed = 0; at < depth; at++)
		if (!tacho_profile_function(profile, frames[at])->inlined && passed++)
			break;
	/* The C library's frames are above main, or small enough to be found. */
	return at < depth && frame_without_pointer(profile, frames[at], verdicts) &&
	       !is_in_c_library(profile, frames[at]);
}

static bool is_unreliable(const struct tacho_profile *profile, const struct tacho_entry_key *key,
			  int32_t *verdicts)
{
	return key->stack_end == TACHO_STACK_UNCHECKED && key->stack && !profile->opts.max_stack &&
	       has_frame_pointer_stacks(profile, key->event) &&
	       (looks_broken(profile, key->stack) || skips_callers(profile, key, verdicts));
}

static void add_bad_stack(const struct tacho_profile *profile, const struct tacho_entry *entry,
			  struct tacho_locations *scratch, struct tacho_truncations *truncations)
{
	size_t depth;
	const uint32_t *frames = tacho_profile_stack(profile, entry->key.stack, &depth);

	scratch->count = 0;
	if (!tacho_vec_reserve(scratch, depth + 1) || !scratch->items)
		return;
	for (size_t i = 0; i < depth; i++) {
		const struct tacho_function *function = tacho_profile_function(profile, frames[i]);
		const struct tacho_profile_frame *frame = &profile->frames.items[frames[i]];

		if (!function->inlined)
			scratch->items[scratch->count++] =
				(struct tacho_location){ .image = function->image,
							 .offset = frame->offset,
							 .cpumode = frame->cpumode };
	}
	/* What --max-stack has cut off is not missed. */
	if (profile->opts.max_stack && scratch->count >= profile->opts.max_stack)
		return;
	tacho_truncations_add(truncations,
			      &(struct tacho_bad_stack){
				      .stream = profile->inputs.items[entry->key.input].stream,
				      .recorded = profile->events.items[entry->key.event].recorded,
				      .event = entry->key.event,
				      .end = entry->key.stack_end,
				      .from_memory = entry->key.from_memory,
				      .frames = scratch->items,
				      .depth = scratch->count,
			      },
			      tacho_entry_weight(profile, entry));
}

static void diagnose_stacks(struct tacho_profile *profile)
{
	TACHO_AUTOFREE int32_t *verdicts = calloc(profile->functions.count, sizeof(*verdicts));
	TACHO_LOCAL(tacho_truncations) truncations = { 0 };
	struct tacho_locations scratch = { 0 };

	for (uint32_t i = 0; verdicts && i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const struct tacho_profile_event *event = &profile->events.items[entry->key.event];

		if (!event->recorded || !profile->inputs.items[entry->key.input].stream)
			continue;
		tacho_truncations_count(&truncations, entry->key.event, event->name,
					tacho_entry_weight(profile, entry));
		if (entry->key.stack_end > TACHO_STACK_WHOLE ||
		    is_unreliable(profile, &entry->key, verdicts))
			add_bad_stack(profile, entry, &scratch, &truncations);
	}
	tacho_vec_fini(&scratch);
	tacho_truncations_warn(&truncations, &profile->diagnostics);
}

void tacho_profile_diagnose(struct tacho_profile *profile)
{
	tacho_profile_take_input_warnings(profile);
	if (profile->opts.needs & TACHO_NEED_SYMBOL)
		tacho_profile_diagnose_symbols(profile, &profile->diagnostics);
	if (profile->opts.needs & TACHO_NEED_IMAGE)
		tacho_profile_diagnose_runtimes(profile);
	if (profile->opts.needs & TACHO_NEED_STACK)
		diagnose_stacks(profile);
	if (profile->hidden_guests)
		tacho_warn(&profile->diagnostics, TACHO_WARN_GUESTS_HIDDEN, NULL,
			   "--guest shows them",
			   "%" PRIu64 " samples in guests are left out of the rows",
			   profile->hidden_guests);
	tacho_filter_explain(profile->filter, &profile->diagnostics);
}
