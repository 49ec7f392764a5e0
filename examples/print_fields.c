/* print_fields FILE: a line for each sample, with its tracepoint's fields. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include <tacho/tacho.h>

static void print_value(struct tacho_trace_value value)
{
	const unsigned char *bytes = value.bytes.data;

	if (value.kind == TACHO_TRACE_SIGNED)
		printf("%" PRId64, (int64_t)value.number);
	if (value.kind == TACHO_TRACE_UNSIGNED)
		printf("%" PRIu64, value.number);
	if (value.kind == TACHO_TRACE_POINTER)
		printf("0x%" PRIx64, value.number);
	for (size_t i = 0; i < value.bytes.size; i++) {
		if (value.kind == TACHO_TRACE_STRING)
			putchar(iscntrl(bytes[i]) ? '?' : bytes[i]);
		else
			printf("%02x", bytes[i]);
	}
}

static struct tacho_error *on_sample(void *state, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	const char *name;

	(void)state;
	(void)event;
	(void)machine;
	for (size_t i = 0; (name = tacho_sample_field_name(sample, i)); i++) {
		printf("%s%s=", i ? " " : "", name);
		print_value(tacho_sample_field(sample, name));
	}
	putchar('\n');
	return NULL;
}

/* Try it on: sudo tacho record -e sched:sched_process_exec -- true */
int main(int argc, char **argv)
{
	const struct tacho_tool tool = { .size = sizeof(tool), .sample = on_sample };
	struct tacho_stream *stream = NULL;
	struct tacho_error *err =
		tacho_stream_open(argc > 1 ? argv[1] : "perf.data", NULL, &stream);

	if (!err)
		err = tacho_stream_run(stream, &tool, NULL);

	const int status = err != NULL;

	if (err)
		fprintf(stderr, "%s\n", tacho_error_cause(err));
	tacho_error_free(err);
	tacho_stream_close(stream);
	return status;
}
