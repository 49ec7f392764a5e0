#include "analysis/calls.h"

#include "stream/resolver.h"
#include <inttypes.h>

#include "base/clock.h"
#include "base/suggest.h"
#include "format/pause.h"

struct calls_reader {
	struct tacho_calls *calls;
	const char *input;
	bool symbolizes, has_seen_pause;
	TACHO_VEC(size_t) functions; /* by event; SIZE_MAX for one that is not wanted */
};

static void calls_reader_fini(struct calls_reader *reader)
{
	tacho_vec_fini(&reader->functions);
}

void tacho_calls_fini(struct tacho_calls *calls)
{
	tacho_vec_each(function, &calls->functions) {
		tacho_histogram_fini(&function->durations);
		tacho_vec_fini(&function->slowest);
	}
	tacho_vec_fini(&calls->functions);
	tacho_strings_fini(&calls->names);
}

static int slowest_first(const void *left, const void *right)
{
	const struct tacho_slow_call *a = left, *b = right;
	int order = TACHO_CMP(tacho_span_length(b->span), tacho_span_length(a->span));

	order = order ? order : TACHO_CMP(a->span.start_ns, b->span.start_ns);
	return order ? order : TACHO_CMP(a->tid, b->tid);
}

static void keep_slowest(struct tacho_function_calls *function, size_t count)
{
	tacho_vec_sort(&function->slowest, slowest_first);
	if (function->slowest.count < count)
		return;
	function->slowest.count = count;
	function->threshold_ns = tacho_span_length(tacho_vec_last(&function->slowest)->span);
}

static struct tacho_error *find_caller(const struct tacho_sample *sample,
				       const struct tacho_frame **out)
{
	static const struct tacho_frame unknown;
	const struct tacho_stack *stack;

	TACHO_TRY(tacho_sample_stack(sample, 0, &stack));
	*out = stack->depth > 1 ? stack->frames[1] : &unknown;
	return NULL;
}

static struct tacho_error *name_caller(struct tacho_calls *calls, const struct tacho_sample *sample,
				       const char **out)
{
	TACHO_LOCAL(tacho_text) name = { 0 };
	const struct tacho_frame *caller;

	TACHO_TRY(find_caller(sample, &caller));
	if (caller->symbol || !caller->image)
		tacho_text_add(&name, caller->symbol ? caller->symbol : "[unknown]");
	else
		tacho_text_printf(&name, "%s+0x%" PRIx64, caller->image, caller->offset);
	*out = tacho_strings_intern(&calls->names, tacho_text_string(&name));
	return *out ? tacho_text_check(&name) : tacho_error_no_memory();
}

static struct tacho_error *add_slow(struct calls_reader *reader,
				    struct tacho_function_calls *function,
				    const struct tacho_sample *sample, struct tacho_call call)
{
	struct tacho_calls *calls = reader->calls;
	const struct tacho_record *record = sample->record;
	struct tacho_slow_call slow = {
		.span = { record->time_ns - sample->period, record->time_ns },
		.call = call,
		.pid = record->pid,
		.tid = record->tid,
		.thread = tacho_strings_intern(&calls->names, tacho_sample_thread(sample)->name),
		.input = reader->input,
	};

	if (reader->symbolizes)
		TACHO_TRY(name_caller(calls, sample, &slow.caller));
	if (!slow.thread || !tacho_vec_push(&function->slowest, slow))
		return tacho_error_no_memory();
	if (function->slowest.count / 2 >= calls->slowest_count)
		keep_slowest(function, calls->slowest_count);
	return NULL;
}

static struct tacho_error *apply_filter(struct tacho_filter *filter,
					const struct tacho_sample *sample, bool *out_kept)
{
	const struct tacho_thread *thread = tacho_sample_thread(sample);
	const struct tacho_frame *frame;

	TACHO_TRY(find_caller(sample, &frame));
	*out_kept = tacho_filter_covers(filter, sample->record) &&
		    tacho_filter_keeps(filter, &(struct tacho_filter_subject){
						       .comm = thread->name,
						       .pid = thread->pid,
						       .tid = thread->tid,
						       .image = frame->image,
						       .image_path = frame->image_path,
						       .symbol = frame->symbol,
						       .offset = frame->offset,
						       .labels = tacho_sample_label_text(sample) });
	return NULL;
}

static struct tacho_error *take_sample(void *state, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	struct calls_reader *reader = state;
	struct tacho_call call;
	bool kept = event->index < reader->functions.count &&
		    reader->functions.items[event->index] != SIZE_MAX &&
		    tacho_call_of(sample, &call);

	(void)machine;
	if (kept && reader->calls->filter)
		TACHO_TRY(apply_filter(reader->calls->filter, sample, &kept));
	if (!kept)
		return NULL;

	struct tacho_function_calls *function =
		&reader->calls->functions.items[reader->functions.items[event->index]];
	function->outcomes[call.outcome]++;
	if (!tacho_call_is_timed(&call))
		return NULL;
	if (call.outcome != TACHO_CALL_RUNNING &&
	    !tacho_histogram_add(&function->durations, sample->period))
		return tacho_error_no_memory();
	return sample->period >= function->threshold_ns ? add_slow(reader, function, sample, call)
							: NULL;
}

static struct tacho_error *take_update(void *state, const struct tacho_event_update *update,
				       const struct tacho_machine *machine)
{
	struct calls_reader *reader = state;
	struct tacho_pause_change change;

	(void)machine;
	if (!reader->has_seen_pause && tacho_pause_change_of(update, &change)) {
		reader->has_seen_pause = true;
		reader->calls->start_ns = change.resumes ? change.time_ns : 0;
	}
	return NULL;
}

static struct tacho_error *find_function(struct tacho_calls *calls, const char *name, size_t *out)
{
	const struct tacho_function_calls function = { .name = tacho_strings_intern(&calls->names,
										    name) };

	for (*out = 0; *out < calls->functions.count; ++*out)
		if (calls->functions.items[*out].name == function.name)
			return NULL;
	return function.name && tacho_vec_push(&calls->functions, function)
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *link_functions(struct calls_reader *reader,
					  const struct tacho_recording *recording)
{
	const char *only = reader->calls->only;
	struct tacho_suggest suggest = { .wanted = only };
	bool found = false;

	tacho_vec_each(event, &recording->events) {
		const char *name = tacho_call_function(*event);
		size_t index = SIZE_MAX;

		if (tacho_event_has_calls(*event) && only && strcmp(name, only) != 0)
			tacho_suggest_offer(&suggest, name);
		else if (tacho_event_has_calls(*event))
			TACHO_TRY(find_function(reader->calls, name, &index));
		if (!tacho_vec_push(&reader->functions, index))
			return tacho_error_no_memory();
		found |= index != SIZE_MAX;
	}
	if (found)
		return NULL;

	struct tacho_error *err = tacho_error_new(
		TACHO_ERR_NOT_FOUND, "record with --calls FUNCTION", "%s has no timed calls%s%s",
		reader->input, only ? " of " : "", only ? only : "");
	return only ? tacho_suggest_advise(&suggest, err) : err;
}

static struct tacho_error *read_calls(struct tacho_calls *calls, struct tacho_stream *stream,
				      bool symbolizes)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .sample = take_sample,
					 .event_update = take_update };
	TACHO_LOCAL(calls_reader)
	reader = { .calls = calls,
		   .input = tacho_strings_intern(&calls->names, stream->name),
		   .symbolizes = symbolizes };

	if (!reader.input)
		return tacho_error_no_memory();
	TACHO_TRY(link_functions(&reader, &stream->recording));
	TACHO_TRY(tacho_stream_run(stream, &tool, &reader));
	tacho_vec_each(function, &calls->functions)
		keep_slowest(function, calls->slowest_count);
	return NULL;
}

struct tacho_error *tacho_calls_read(struct tacho_calls *calls, struct tacho_stream *stream)
{
	struct tacho_span extent = { 0 };

	if (calls->filter)
		TACHO_TRY(tacho_stream_extent(stream, &extent));
	TACHO_TRY(tacho_filter_bind(calls->filter, &stream->recording, extent));
	return read_calls(calls, stream, true);
}

static void diagnose_function(const struct tacho_calls *calls,
			      const struct tacho_function_calls *function,
			      struct tacho_diagnostics *diagnostics)
{
	const uint64_t *outcomes = function->outcomes;
	const uint64_t all = function->durations.count + outcomes[TACHO_CALL_NO_RETURN] +
			     outcomes[TACHO_CALL_LOST] + outcomes[TACHO_CALL_RUNNING];

	if (!all && !calls->filter)
		tacho_warn(diagnostics, TACHO_WARN_FEW_SAMPLES, function->name,
			   "if it was inlined, time its caller, or mark it noinline",
			   "%s was not called while it was recorded", function->name);
	if (outcomes[TACHO_CALL_LOST])
		tacho_warn_share(diagnostics, TACHO_WARN_LOST_RECORDS, function->name,
				 (double)outcomes[TACHO_CALL_LOST] / (double)all,
				 "record with a larger -m, or with -g, which copies no stacks",
				 "%" PRIu64
				 " of the calls of %s went untimed, and others may be missing: "
				 "records were lost",
				 outcomes[TACHO_CALL_LOST], function->name);
	if (outcomes[TACHO_CALL_TAIL_CALL])
		tacho_warn_share(diagnostics, TACHO_WARN_INEXACT_CALLS, function->name,
				 (double)outcomes[TACHO_CALL_TAIL_CALL] / (double)all,
				 "time its caller, or build it with -fno-optimize-sibling-calls",
				 "%" PRIu64
				 " of the calls of %s could be timed only up to a tail call, "
				 "whose target is not probed",
				 outcomes[TACHO_CALL_TAIL_CALL], function->name);
}

void tacho_calls_diagnose(const struct tacho_calls *calls, struct tacho_diagnostics *diagnostics)
{
	tacho_vec_each(function, &calls->functions)
		diagnose_function(calls, function, diagnostics);
	tacho_filter_explain(calls->filter, diagnostics);
}

static struct tacho_error *select_calls(const struct tacho_function_calls *all, uint64_t start_ns,
					struct tacho_diagnostics *diagnostics,
					struct tacho_thread_ranges *out)
{
	bool on_goroutine = false;

	tacho_vec_each(slow, &all->slowest) {
		const struct tacho_span kept = { TACHO_MIN(TACHO_MAX(slow->span.start_ns, start_ns),
							   slow->span.end_ns),
						 slow->span.end_ns };

		on_goroutine |= slow->call.on_goroutine;
		if (!tacho_thread_ranges_add(out, slow->tid, kept) ||
		    !tacho_thread_ranges_add(out, slow->call.first_tid, kept))
			return tacho_error_no_memory();
		if (kept.start_ns != slow->span.start_ns)
			tacho_warn(
				diagnostics, TACHO_WARN_INEXACT_CALLS, TACHO_SLOWEST_OPTION,
				"record with a longer --last or --switch-output",
				"a call of %.1f s began before this file did, which has its last %.1f s",
				(double)tacho_span_length(slow->span) / TACHO_NS_PER_S,
				(double)tacho_span_length(kept) / TACHO_NS_PER_S);
	}
	if (on_goroutine)
		tacho_warn(
			diagnostics, TACHO_WARN_INEXACT_CALLS, NULL,
			"look under the function's own frame, or call runtime.LockOSThread",
			"--slowest shows the threads on which a goroutine's call began and ended: "
			"while it waited, they did other work");
	return NULL;
}

static struct tacho_error *select_slowest(const struct tacho_selector *selector,
					  struct tacho_stream *pass,
					  struct tacho_diagnostics *diagnostics,
					  struct tacho_thread_ranges *out)
{
	TACHO_LOCAL(tacho_calls)
	calls = { .slowest_count = selector->argument, .only = selector->name };

	TACHO_TRY(read_calls(&calls, pass, false));
	tacho_calls_diagnose(&calls, diagnostics);

	struct tacho_function_calls *all = calls.functions.items;
	for (size_t i = 1; i < calls.functions.count; i++)
		if (!tacho_vec_append(&all->slowest, all[i].slowest.items, all[i].slowest.count))
			return tacho_error_no_memory();
	keep_slowest(all, calls.slowest_count);
	if (all->slowest.count && !tacho_recording_has_spans(&pass->recording))
		tacho_warn(diagnostics, TACHO_WARN_MOSTLY_OFF_CPU, NULL, "record with --wall",
			   "--slowest shows none of the time that those calls spent waiting");
	if (!all->slowest.count)
		tacho_warn(diagnostics, TACHO_WARN_NO_MATCH, NULL,
			   "'tacho report --calls' counts those that did not return",
			   "--slowest: no call in %s has a time", pass->name);
	return select_calls(all, calls.start_ns, diagnostics, out);
}

struct tacho_selector tacho_slowest_selector(uint64_t count, const char *function)
{
	return (struct tacho_selector){ .option = TACHO_SLOWEST_OPTION,
					.select = select_slowest,
					.adds_up = true,
					.argument = count,
					.name = function };
}
