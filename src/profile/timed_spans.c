#include "profile/timed_spans.h"

#include "format/call.h"
#include "profile/filter.h"
#include "stream/wait_names.h"

void tacho_timed_spans_fini(struct tacho_timed_spans *spans)
{
	tacho_vec_fini(&spans->list);
	tacho_strings_fini(&spans->strings);
	tacho_text_fini(&spans->scratch);
	*spans = (struct tacho_timed_spans){ .only_longest = spans->only_longest };
}

static int by_event_and_length(const void *left, const void *right)
{
	const struct tacho_timed_span *a = left, *b = right;
	int order = TACHO_CMP(a->input, b->input);

	order = order ? order : TACHO_CMP(a->event, b->event);
	order = order ? order : TACHO_CMP(tacho_timed_span_length(b), tacho_timed_span_length(a));
	order = order ? order : TACHO_CMP(a->began_ns, b->began_ns);
	return order ? order : TACHO_CMP(a->tid, b->tid);
}

static void keep_longest(struct tacho_timed_spans *spans)
{
	struct tacho_timed_span *kept = spans->list.items;
	size_t count = 0;

	tacho_vec_sort(&spans->list, by_event_and_length);
	tacho_vec_each(span, &spans->list)
		if (count < TACHO_LONGEST_SPANS ||
		    kept[count - TACHO_LONGEST_SPANS].event != span->event ||
		    kept[count - TACHO_LONGEST_SPANS].input != span->input)
			kept[count++] = *span;
	spans->trimmed_to = spans->list.count = count;
}

static uint32_t intern(struct tacho_timed_spans *spans, const char *name)
{
	return tacho_strings_add(&spans->strings, name, strlen(name));
}

static struct tacho_error *add(struct tacho_timed_spans *spans, struct tacho_timed_span span)
{
	for (size_t i = 0; i < TACHO_SPAN_NAMES; i++)
		if (span.names[i] == TACHO_NO_ID)
			return tacho_error_no_memory();
	if (!tacho_vec_push(&spans->list, span))
		return tacho_error_no_memory();
	if (spans->only_longest && spans->list.count > 2 * spans->trimmed_to + TACHO_LONGEST_SPANS)
		keep_longest(spans);
	return NULL;
}

static struct tacho_timed_span span_of(const struct tacho_record *record, struct tacho_span span)
{
	return (struct tacho_timed_span){ .span = span,
					  .began_ns = span.start_ns,
					  .pid = record->pid,
					  .tid = record->tid,
					  .entry = TACHO_NO_ID,
					  .event = (uint16_t)record->event->index };
}

struct tacho_error *tacho_timed_spans_add_call(struct tacho_timed_spans *spans,
					       const struct tacho_sample *sample,
					       const struct tacho_filter *filter)
{
	const struct tacho_record *record = sample->record;
	struct tacho_span rest = { record->time_ns - sample->period, record->time_ns }, piece;
	struct tacho_timed_span span = span_of(record, rest);
	struct tacho_call call;

	if (!tacho_call_of(sample, &call) || !tacho_call_is_timed(&call) ||
	    !tacho_filter_next_piece(filter, record, &rest, &piece))
		return NULL;
	span.is_call = true;
	span.names[TACHO_SPAN_CALLEE] = intern(spans, tacho_call_function(record->event));
	span.names[TACHO_SPAN_RESOURCE] = span.names[TACHO_SPAN_WAKER] = intern(spans, "");
	return add(spans, span);
}

struct tacho_error *tacho_timed_spans_add_wait(struct tacho_timed_spans *spans,
					       const struct tacho_sample *sample,
					       struct tacho_span piece, uint32_t entry,
					       const struct tacho_view *view)
{
	static tacho_wait_name *const spellers[TACHO_SPAN_NAMES] = {
		[TACHO_SPAN_CALLEE] = tacho_wait_call_name,
		[TACHO_SPAN_RESOURCE] = tacho_wait_resource_name,
		[TACHO_SPAN_WAKER] = tacho_wait_waker_name,
	};
	const struct tacho_record *record = sample->record;
	struct tacho_timed_span span = span_of(record, piece);
	struct tacho_wait wait;

	if (tacho_wait_of(sample, &wait) && wait.start_ns)
		span.began_ns = TACHO_MIN(wait.start_ns, piece.start_ns);
	span.entry = entry;
	span.waker_pid = wait.waker.pid;
	span.waker_tid = wait.waker.tid;
	span.wakeup_ns =
		wait.waker.time_ns ? TACHO_MIN(wait.waker.time_ns, piece.end_ns) : piece.end_ns;
	span.woken_by_thread = wait.waker.kind == TACHO_WAKER_THREAD &&
			       piece.end_ns == record->time_ns &&
			       strcmp(record->event->name, TACHO_EVENT_SLEEPING) == 0;
	if (spans->only_longest && !span.woken_by_thread)
		return NULL;
	for (size_t i = 0; i < TACHO_SPAN_NAMES; i++) {
		spans->scratch.length = 0;
		spellers[i](sample, view, &wait, &spans->scratch);
		span.names[i] = intern(spans, tacho_text_string(&spans->scratch));
	}
	TACHO_TRY(tacho_text_check(&spans->scratch));
	return add(spans, span);
}

struct tacho_error *tacho_timed_spans_merge(struct tacho_timed_spans *spans,
					    const struct tacho_timed_spans *from,
					    const uint32_t *entries, uint16_t input)
{
	tacho_vec_each(span, &from->list) {
		struct tacho_timed_span moved = *span;

		moved.input = input;
		moved.entry = span->entry == TACHO_NO_ID ? TACHO_NO_ID : entries[span->entry];
		for (size_t i = 0; i < TACHO_SPAN_NAMES; i++)
			moved.names[i] = intern(spans, tacho_timed_span_name(from, span, i));
		TACHO_TRY(add(spans, moved));
	}
	if (spans->only_longest)
		keep_longest(spans);
	return NULL;
}
