#include "stream/sampled_images.h"

struct tacho_error *tacho_sample_locations(const struct tacho_sample *sample,
					   const struct tacho_machine *machine,
					   const struct tacho_locations **out)
{
	struct tacho_locations *found = &sample->resolver->locations;
	const struct tacho_view *view = tacho_sample_view(sample, machine);
	const uint64_t time_ns = sample->record->time_ns;
	struct tacho_chain chain;

	*out = found;
	TACHO_TRY(tacho_chain_build(&sample->resolver->chains, sample, view, &chain));
	if (!tacho_chain_locations(&chain, view, time_ns, found) ||
	    !tacho_vec_reserve(found, 2 * sample->branch_count + 2))
		return tacho_error_no_memory();
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];

		found->items[found->count++] = tacho_location_anywhere(view, branch->from, time_ns);
		found->items[found->count++] = tacho_location_anywhere(view, branch->to, time_ns);
	}
	if (sample->record->event->attr.sample_type & PERF_SAMPLE_ADDR)
		found->items[found->count++] = tacho_location_anywhere(view, sample->addr, time_ns);
	found->items[found->count++] = tacho_sample_location(sample, view);
	return NULL;
}

void tacho_image_marks_fini(struct tacho_image_marks *marks)
{
	tacho_vec_fini(&marks->by_id);
}

struct tacho_error *tacho_image_mark(struct tacho_image_marks *marks,
				     const struct tacho_image *image)
{
	if (!image)
		return NULL;
	while (marks->by_id.count <= image->id)
		if (!tacho_vec_push(&marks->by_id, false))
			return tacho_error_no_memory();
	marks->by_id.items[image->id] = true;
	return NULL;
}

static struct tacho_error *mark_sample(void *marks, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	const struct tacho_locations *locations;

	(void)event;
	TACHO_TRY(tacho_sample_locations(sample, machine, &locations));
	tacho_vec_each(location, locations)
		TACHO_TRY(tacho_image_mark(marks, location->image));
	return NULL;
}

struct tacho_error *tacho_stream_mark_sampled(struct tacho_stream *stream,
					      struct tacho_image_marks *marks)
{
	const struct tacho_tool tool = { .size = sizeof(tool), .sample = mark_sample };

	return tacho_stream_run(stream, &tool, marks);
}
