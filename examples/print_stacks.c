/*
 * print_stacks FILE [--mangled | --build-ids]: each sample's thread and why its stack ends, then a
 * line for each frame with its offset, image, function and source line. Tabs separate the fields.
 *
 * With --build-ids, each frame is only what a symbol server needs: a build-id and an offset.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <tacho/tacho.h>

static const char *describe(enum tacho_stack_end end)
{
	switch (end) {
	case TACHO_STACK_WHOLE:
		return "whole";
	case TACHO_STACK_COPY_ENDED:
		return "copy ended";
	case TACHO_STACK_NO_RULE:
		return "no rule";
	case TACHO_STACK_NO_IMAGE:
		return "no image";
	case TACHO_STACK_BAD_FRAME:
		return "bad frame";
	case TACHO_STACK_TOO_DEEP:
		return "too deep";
	default:
		return "unchecked";
	}
}

/* Names come from the profiled files, and may hold any bytes. */
static void print_name(FILE *out, const char *name)
{
	for (const char *at = name ? name : "?"; *at; at++)
		putc(iscntrl((unsigned char)*at) ? '?' : *at, out);
	putc('\t', out);
}

static struct tacho_error *on_sample(void *state, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	const struct tacho_stack *stack;
	struct tacho_error *err =
		tacho_sample_stack(sample, TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES, &stack);

	(void)event;
	(void)machine;
	if (err)
		return err;
	fprintf(state, "%" PRId32 "\t%s\n", tacho_sample_thread(sample)->tid, describe(stack->end));
	for (size_t i = 0; i < stack->depth; i++) {
		const struct tacho_frame *frame = stack->frames[i];

		fprintf(state, "\t%" PRIx64 "\t", frame->offset);
		print_name(state, frame->image);
		print_name(state, frame->symbol);
		print_name(state, frame->file);
		fprintf(state, "%" PRIu32 "\t%s\n", frame->line, frame->inlined ? "inlined" : "");
	}
	return NULL;
}

static struct tacho_error *on_sample_ids(void *state, const struct tacho_sample *sample,
					 const struct tacho_recorded_event *event,
					 const struct tacho_machine *machine)
{
	const struct tacho_stack *stack;
	struct tacho_error *err = tacho_sample_stack(sample, 0, &stack);

	(void)event;
	(void)machine;
	for (size_t i = 0; !err && i < stack->depth; i++) {
		const struct tacho_frame *frame = stack->frames[i];

		for (size_t at = 0; at < frame->build_id.size; at++)
			fprintf(state, "%02x", frame->build_id.bytes[at]);
		fprintf(state, "+%" PRIx64 "%c", frame->offset, i + 1 < stack->depth ? '\t' : '\n');
	}
	return err;
}

int main(int argc, char **argv)
{
	struct tacho_tool tool = { .size = sizeof(tool), .sample = on_sample };
	struct tacho_stream_opts opts = { .size = sizeof(opts) };
	struct tacho_stream *stream = NULL;

	if (argc > 2 && strcmp(argv[2], "--mangled") == 0)
		opts.flags = TACHO_STREAM_NO_DEMANGLE;
	if (argc > 2 && strcmp(argv[2], "--build-ids") == 0)
		tool.sample = on_sample_ids;

	struct tacho_error *err =
		tacho_stream_open(argc > 1 ? argv[1] : "perf.data", &opts, &stream);

	if (!err)
		err = tacho_stream_run(stream, &tool, stdout);
	for (size_t i = 0; !err && tacho_stream_warning(stream, i); i++)
		fprintf(stderr, "warning: %s\n",
			tacho_error_cause(tacho_stream_warning(stream, i)));
	if (err)
		fprintf(stderr, "%s\n", tacho_error_cause(err));

	const int status = err != NULL;

	tacho_error_free(err);
	tacho_stream_close(stream);
	return status;
}
