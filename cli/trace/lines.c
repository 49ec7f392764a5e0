/* A line for each system call. */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "format/syscall_text.h"
#include "stack/chain.h"
#include "trace/settings.h"

#define CALL_WIDTH 69
#define NAME_BYTES 14
#define STACK_INDENT 39
#define FULL_BYTES (64 * 1024)

struct tacho_error *trace_flush(void *context)
{
	struct trace_settings *settings = context;

	return tacho_text_flush(&settings->text, settings->fd,
				settings->output ? settings->output : "the output");
}

static void add_ms(struct tacho_text *out, uint64_t ns, int width)
{
	const uint64_t us = ns / 1000 + (ns % 1000 >= 500);

	tacho_text_decimal(out, us / 1000, width - 4, ' ');
	tacho_text_char(out, '.');
	tacho_text_decimal(out, us % 1000, 3, '0');
}

static void add_head(struct trace_settings *settings, const struct tacho_system_call *call)
{
	const uint64_t origin_ns = settings->absolute_time ? 0 : settings->calls.first_ns;
	struct tacho_text *out = &settings->text;

	if (call->has_start)
		add_ms(out, call->span.start_ns - TACHO_MIN(origin_ns, call->span.start_ns), 10);
	else
		tacho_text_add(out, "         ?");
	tacho_text_add(out, " (");
	if (call->has_start && call->state != TACHO_CALL_UNFINISHED && call->sample) {
		add_ms(out, tacho_span_length(call->span), 6);
		tacho_text_add(out, " ms): ");
	} else {
		tacho_text_add(out, "         ): ");
	}
	if (!settings->with_thread)
		return;
	if (settings->names) {
		char name[NAME_BYTES + 1];

		snprintf(name, sizeof(name), "%.*s", NAME_BYTES, call->thread->name);
		tacho_text_name(out, name);
		tacho_text_char(out, '/');
	}
	tacho_text_decimal(out, (uint32_t)call->thread->tid, 0, ' ');
	tacho_text_char(out, ' ');
}

static struct tacho_error *add_stack(struct trace_settings *settings,
				     const struct tacho_sample *sample)
{
	struct tacho_text *out = &settings->text;
	const struct tacho_stack *stack;

	TACHO_TRY(tacho_sample_stack(sample, TACHO_FRAMES_INLINE, &stack));
	for (size_t i = 0; i < stack->depth && i < settings->max_stack; i++) {
		const struct tacho_frame *frame = stack->frames[i];

		tacho_text_repeat(out, ' ', STACK_INDENT);
		if (frame->symbol)
			tacho_text_name(out, frame->symbol);
		else
			tacho_text_printf(out, "[%#llx]", (unsigned long long)frame->offset);
		tacho_text_add(out, " (");
		tacho_text_name(out, frame->inlined	 ? "inlined"
				     : frame->image_path ? frame->image_path
							 : "[unknown]");
		tacho_text_add(out, ")\n");
	}
	return NULL;
}

static void add_call(struct trace_settings *settings, const struct tacho_system_call *call,
		     bool is_continued)
{
	static const char *const no_paths[TACHO_SYSCALL_ARGUMENTS];
	struct tacho_text *out = &settings->text;
	const size_t start = out->length;

	tacho_text_add(out, is_continued ? " ... [continued]: " : "");
	tacho_text_add(out, call->type->name);
	tacho_text_char(out, '(');
	if (is_continued)
		tacho_text_char(out, ')');
	else
		tacho_syscall_add_arguments(out, &call->type->arguments, call->values,
					    settings->no_paths ? no_paths : call->paths);
	tacho_text_char(out, ')');

	const ptrdiff_t padding = CALL_WIDTH - (ptrdiff_t)(out->length - start);
	if (call->state == TACHO_CALL_UNFINISHED) {
		tacho_text_repeat(out, ' ', padding - 3);
		tacho_text_add(out, " ...\n");
		return;
	}
	tacho_text_repeat(out, ' ', padding);
	tacho_text_add(out, " = ");
	if (call->state == TACHO_CALL_RETURNED)
		tacho_syscall_add_result(out, &call->type->arguments, call->result);
	else
		tacho_text_char(out, '?');
	tacho_text_char(out, '\n');
}

static bool passes(const struct trace_settings *settings, const struct tacho_system_call *call)
{
	if (settings->only_failures &&
	    (call->state != TACHO_CALL_RETURNED || !tacho_syscall_errno(call->result)))
		return false;
	return settings->min_duration_ms <= 0 ||
	       (double)tacho_span_length(call->span) >= settings->min_duration_ms * TACHO_NS_PER_MS;
}

struct tacho_error *trace_show_call(void *context, const struct tacho_system_call *call)
{
	struct trace_settings *settings = context;
	/* A filter lets no call through before it ends, so each is then on one line. */
	const bool is_filtered = settings->only_failures || settings->min_duration_ms > 0;

	if (!passes(settings, call))
		return NULL;
	add_head(settings, call);
	add_call(settings, call, !call->has_start || (call->continued && !is_filtered));
	if (call->sample && tacho_event_has_stacks(call->sample->record->event))
		TACHO_TRY(add_stack(settings, call->sample));
	if (++settings->lines == settings->max_lines)
		return tacho_error_new(TACHO_ERR_STOPPED, NULL, "--max-events was reached");
	return settings->text.length >= (size_t)FULL_BYTES ? trace_flush(settings) : NULL;
}
