/* The table of each thread's calls. */
#include <inttypes.h>

#include "base/clock.h"
#include "format/syscall_text.h"
#include "trace/settings.h"

static double ms(double ns)
{
	return ns / TACHO_NS_PER_MS;
}

/* As in perf, the busiest thread comes last, and its longest calls first. */
static int by_thread_and_time(const void *left, const void *right)
{
	const struct tacho_call_totals *a = *(void *const *)left, *b = *(void *const *)right;
	const struct tacho_span_thread *first = a->key.thread, *second = b->key.thread;

	if (first != second) {
		const int order = TACHO_CMP(tacho_system_calls_events_of(first),
					    tacho_system_calls_events_of(second));

		return order ? order : TACHO_CMP(first->index, second->index);
	}
	if (a->durations.total_ns != b->durations.total_ns)
		return TACHO_CMP(b->durations.total_ns, a->durations.total_ns);
	return strcmp(a->key.type->name, b->key.type->name);
}

static int by_errno(const void *left, const void *right)
{
	const struct tacho_errno_count *a = left, *b = right;

	return TACHO_CMP(a->errnum, b->errnum);
}

static void add_heading(struct trace_settings *settings, const struct tacho_span_thread *thread)
{
	const uint64_t all = settings->calls.events;
	struct tacho_text *out = &settings->text;

	if (thread) {
		const uint64_t events = tacho_system_calls_events_of(thread);

		tacho_text_char(out, ' ');
		tacho_text_name(out, thread->name);
		tacho_text_printf(out, " (%d), %" PRIu64 " events, %.1f%%\n", thread->tid, events,
				  100.0 * (double)events / (double)all);
	} else {
		tacho_text_printf(out, " total, %" PRIu64 " events\n", all);
	}
	tacho_text_add(
		out,
		"\n   syscall            calls  errors  total       min       avg       max       stddev\n"
		"                                     (msec)    (msec)    (msec)    (msec)        (%)\n"
		"   --------------- --------  ------ -------- --------- --------- ---------     ------\n");
}

static void add_row(struct trace_settings *settings, struct tacho_call_totals *row)
{
	const struct tacho_span_totals *durations = &row->durations;
	struct tacho_text *out = &settings->text;

	tacho_text_printf(
		out, "   %-15s %8" PRIu64 " %6" PRIu64 " %9.3f %9.3f %9.3f %9.3f %9.2f%%\n",
		row->key.type->name, row->calls, row->errors, ms((double)durations->total_ns),
		ms((double)durations->min_ns), ms(durations->spread.mean),
		ms((double)tacho_span_totals_max_ns(durations)),
		tacho_spread_percent(&durations->spread));
	if (!settings->errno_summary)
		return;
	tacho_vec_sort(&row->errnos, by_errno);
	tacho_vec_each(failure, &row->errnos) {
		tacho_text_add(out, "\t\t\t\t");
		tacho_syscall_add_errno(out, failure->errnum);
		tacho_text_printf(out, ": %" PRIu64 "\n", failure->count);
	}
}

struct tacho_error *trace_add_summary(struct trace_settings *settings)
{
	const struct tacho_table *totals = &settings->calls.totals;
	TACHO_LOCAL_VEC(struct tacho_call_totals *) rows = { 0 };

	for (uint32_t i = 0; i < totals->count; i++)
		if (!tacho_vec_push(&rows, tacho_table_at(totals, i)))
			return tacho_error_no_memory();
	tacho_vec_sort(&rows, by_thread_and_time);
	tacho_text_add(&settings->text, "\n Summary of events:\n\n");
	tacho_vec_each(row, &rows) {
		const struct tacho_span_thread *thread = (*row)->key.thread;

		if (row == rows.items || row[-1]->key.thread != thread)
			add_heading(settings, thread);
		add_row(settings, *row);
		if (row == tacho_vec_last(&rows) || row[1]->key.thread != thread)
			tacho_text_add(&settings->text, "\n\n");
	}
	return NULL;
}
