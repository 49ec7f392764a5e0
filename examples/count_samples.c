/* Read a recording with a tool: print each sample's thread and stack, then the totals. */
#include <inttypes.h>
#include <stdio.h>

#include <tacho/tacho.h>

struct totals {
	uint64_t samples, period, mappings;
};

static struct tacho_error *on_sample(void *state, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	const struct tacho_thread *thread = tacho_sample_thread(sample);
	const struct tacho_stack *stack;
	struct totals *totals = state;
	struct tacho_error *err = tacho_sample_stack(sample, TACHO_FRAMES_INLINE, &stack);

	if (err)
		return err;
	printf("%s %s%s:", tacho_recorded_event_name(event), thread->name,
	       tacho_machine_is_guest(machine) ? " (guest)" : "");
	for (size_t i = 0; i < stack->depth; i++)
		printf("%s %s", i ? " <" : "",
		       stack->frames[i]->symbol ? stack->frames[i]->symbol : "?");
	putchar('\n');
	totals->samples++;
	totals->period += sample->period;
	return NULL;
}

static struct tacho_error *on_mmap(void *state, const struct tacho_mmap *mmap,
				   const struct tacho_machine *machine)
{
	(void)mmap;
	(void)machine;
	((struct totals *)state)->mappings++;
	return NULL;
}

int main(int argc, char **argv)
{
	const struct tacho_tool tool = {
		.size = sizeof(tool),
		.ordered_events = true,
		.ordering_requires_timestamps = true,
		.sample = on_sample,
		.mmap = on_mmap,
		.mmap2 = on_mmap,
	};
	struct tacho_stream *stream = NULL;
	struct totals totals = { 0 };
	struct tacho_error *err =
		tacho_stream_open(argc > 1 ? argv[1] : "perf.data", NULL, &stream);

	if (!err)
		err = tacho_stream_run(stream, &tool, &totals);
	if (err) {
		fprintf(stderr, "%s\n", tacho_error_cause(err));
		tacho_error_free(err);
		tacho_stream_close(stream);
		return 1;
	}
	printf("%" PRIu64 " samples, period %" PRIu64 ", %" PRIu64 " mappings\n", totals.samples,
	       totals.period, totals.mappings);
	for (size_t i = 0; tacho_stream_warning(stream, i); i++)
		fprintf(stderr, "warning: %s\n",
			tacho_error_cause(tacho_stream_warning(stream, i)));
	tacho_stream_close(stream);
	return 0;
}
