/* Saying how far a profile can be trusted: how much is unnamed or cut short, why, and what to do.
 */
#include <inttypes.h>

#include "profile/input_warnings.h"
#include "stack/rules.h"

/* Every program has a few odd samples, as it starts and ends. */
#define WARNING_THRESHOLD 0.5
/* Frame pointers fail in the leaves of most libraries; past this share the callers are lost too. */
#define TOO_MANY_BROKEN 20.0
#define WORST_MODULES 3

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static void add_worst_modules(const struct tacho_profile *profile, uint64_t *samples,
			      uint64_t whole, struct tacho_text *out)
{
	for (unsigned shown = 0; shown < WORST_MODULES; shown++) {
		size_t worst = 0;

		for (size_t i = 1; i < profile->modules.count; i++)
			worst = samples[i] > samples[worst] ? i : worst;
		if (!samples[worst] ||
		    (shown && percent(samples[worst], whole) < WARNING_THRESHOLD))
			return;
		tacho_text_printf(out, "%s%.1f%% in %s", shown ? ", " : "",
				  percent(samples[worst], whole),
				  worst ? profile->modules.items[worst].name : "no known mapping");
		samples[worst] = 0;
	}
}

static void diagnose_symbols(struct tacho_profile *profile)
{
	TACHO_AUTOFREE uint64_t *unnamed = calloc(profile->modules.count, sizeof(*unnamed));
	TACHO_LOCAL(tacho_text) where = { 0 };
	uint64_t part = 0, whole = 0;

	for (uint32_t i = 0; unnamed && i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);
		const struct tacho_function *function =
			tacho_profile_function(profile, entry->key.frame);

		whole += entry->count;
		if (!function->name && entry->key.state == TACHO_ON_CPU) {
			unnamed[function->module] += entry->count;
			part += entry->count;
		}
	}
	if (!unnamed || percent(part, whole) < WARNING_THRESHOLD)
		return;
	add_worst_modules(profile, unnamed, whole, &where);
	tacho_warn(&profile->diagnostics, TACHO_WARN_UNSYMBOLIZED, NULL,
		   "install the debug symbols of that code, or try --debuginfod; "
		   "'report -s function' gives each unnamed function one row",
		   "%.1f%% of the samples are in code without names: %s", percent(part, whole),
		   tacho_text_string(&where));
}

/* A walk of frame pointers that met code without them goes astray, or stops at once. */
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

/* The stack may look sound, but it has skipped the callers of such a function. */
static bool starts_without_frame_pointer(const struct tacho_profile *profile, uint32_t frame,
					 int8_t *verdicts)
{
	const struct tacho_function *function = tacho_profile_function(profile, frame);
	int8_t *verdict = &verdicts[function - profile->functions.items];

	if (!*verdict)
		*verdict = function->symbol && tacho_rules_lack_frame_pointer(
						       function->image, function->symbol->start,
						       function->symbol->end)
				   ? 1
				   : -1;
	return *verdict > 0;
}

static bool has_frame_pointer_stacks(const struct tacho_profile *profile, uint32_t event)
{
	const struct tacho_recorded_event *recorded = profile->events.items[event].recorded;

	return recorded && !(recorded->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static const struct {
	const char *why, *remedy;
} cut_short[TACHO_STACK_ENDS] = {
	[TACHO_STACK_COPY_ENDED] = { "they are deeper than the stack memory that was copied",
				     "copy more: record with --call-graph dwarf,65528" },
	[TACHO_STACK_NO_RULE] = { "they pass through code without unwind rules",
				  "build it with -fasynchronous-unwind-tables, or install its debug file" },
	[TACHO_STACK_NO_IMAGE] = { "they pass through code whose file is missing",
				   "give the files with --symfs, or read an archive from 'tacho archive'" },
	[TACHO_STACK_BAD_FRAME] = { "an unwind rule could not be followed",
				    "check the CFI of hand-written assembly, or record with -g" },
	[TACHO_STACK_TOO_DEEP] = { "they reach the limit on frames",
				   "raise kernel.perf_event_max_stack, or record with --call-graph dwarf" },
};

void tacho_warn_truncated_stacks(const uint64_t ends[TACHO_STACK_ENDS],
				 struct tacho_diagnostics *diagnostics)
{
	uint64_t whole = 0;

	for (size_t end = 0; end < TACHO_STACK_ENDS; end++)
		whole += ends[end];
	for (size_t end = 0; end < TACHO_STACK_ENDS; end++)
		if (cut_short[end].why && percent(ends[end], whole) >= WARNING_THRESHOLD)
			tacho_warn(diagnostics, TACHO_WARN_TRUNCATED_STACKS, NULL,
				   cut_short[end].remedy, "%.1f%% of the stacks are cut short: %s",
				   percent(ends[end], whole), cut_short[end].why);
}

static void diagnose_stacks(struct tacho_profile *profile)
{
	uint64_t ends[TACHO_STACK_ENDS] = { 0 }, broken = 0, whole = 0;
	TACHO_AUTOFREE int8_t *verdicts = calloc(profile->functions.count, sizeof(*verdicts));

	for (uint32_t i = 0; verdicts && i < profile->entries.count; i++) {
		const struct tacho_entry *entry = tacho_profile_entry(profile, i);

		if (!entry->key.stack || !profile->inputs.items[entry->key.input].stream)
			continue;
		whole += entry->count;
		ends[entry->key.stack_end] += entry->count;
		if (entry->key.stack_end == TACHO_STACK_UNCHECKED && !profile->opts.max_stack &&
		    has_frame_pointer_stacks(profile, entry->key.event) &&
		    (looks_broken(profile, entry->key.stack) ||
		     starts_without_frame_pointer(profile, entry->key.frame, verdicts)))
			broken += entry->count;
	}
	tacho_warn_truncated_stacks(ends, &profile->diagnostics);
	if (percent(broken, whole) > TOO_MANY_BROKEN)
		tacho_warn(&profile->diagnostics, TACHO_WARN_UNRELIABLE_STACKS, NULL,
			   "record with --call-graph dwarf, or build with -fno-omit-frame-pointer",
			   "%.1f%% of the stacks cannot be trusted: their code seems to have no "
			   "frame pointers",
			   percent(broken, whole));
}

void tacho_profile_diagnose(struct tacho_profile *profile)
{
	tacho_profile_take_input_warnings(profile);
	if (profile->opts.needs & TACHO_NEED_SYMBOL)
		diagnose_symbols(profile);
	if (profile->opts.needs & TACHO_NEED_STACK)
		diagnose_stacks(profile);
	if (profile->hidden_guests)
		tacho_warn(&profile->diagnostics, TACHO_WARN_GUESTS_HIDDEN, NULL,
			   "--guest shows them",
			   "%" PRIu64 " samples in guests are left out of the rows",
			   profile->hidden_guests);
	tacho_filter_explain(profile->filter, &profile->diagnostics);
}
