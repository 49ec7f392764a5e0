#include "stream/resolver.h"

#include "binary/locate/files.h"

struct tacho_resolver *tacho_resolver_new(struct tacho_stream *stream, void *state)
{
	struct tacho_resolver *resolver = malloc(sizeof(*resolver));
	struct tacho_decoder *decoder = tacho_decoder_new(&stream->recording);

	if (!resolver || !decoder) {
		free(resolver);
		free(decoder);
		return NULL;
	}
	*resolver = (struct tacho_resolver){ .stream = stream,
					     .decoder = decoder,
					     .state = state,
					     .sample_state = state,
					     .chains = { .arch = stream->recording.arch,
							 .runtimes = stream->runtimes } };
	decoder->sample.resolver = resolver;
	return resolver;
}

void tacho_resolver_free(struct tacho_resolver *resolver)
{
	if (!resolver)
		return;
	tacho_chain_builder_fini(&resolver->chains);
	tacho_vec_fini(&resolver->locations);
	tacho_symbolizer_fini(&resolver->symbolizer);
	tacho_vec_fini(&resolver->frames);
	tacho_vec_fini(&resolver->frame_pointers);
	free(resolver->decoder);
	free(resolver);
}

void tacho_resolver_retire(struct tacho_resolver *resolver)
{
	if (!resolver)
		return;
	resolver->stream->resolver->damaged += resolver->damaged;
	resolver->stream->resolver->without_event += resolver->without_event;
	tacho_resolver_free(resolver);
}

static const struct tacho_view *view_of(const struct tacho_sample *sample)
{
	return tacho_sample_view(sample,
				 tacho_record_machine(sample->resolver->stream, sample->record));
}

const struct tacho_thread *tacho_sample_thread(const struct tacho_sample *sample)
{
	struct tacho_resolver *resolver = sample->resolver;
	const struct tacho_view *view = view_of(sample);

	resolver->thread =
		(struct tacho_thread){ view->pid, view->tid,
				       tacho_machines_comm(resolver->stream->machines, view->comm,
							   resolver->thread_name) };
	return &resolver->thread;
}

/* A recording without build-ids leaves only that of the file which gave the symbols. */
static struct tacho_build_id build_id_of(const struct tacho_image *image)
{
	if (!image || image->spec.kind == TACHO_IMAGE_JIT)
		return (struct tacho_build_id){ 0 };

	const struct tacho_build_id recorded = tacho_image_build_id(image);
	const struct tacho_found_files *found =
		!recorded.size && image->spec.kind == TACHO_IMAGE_ELF
			? tacho_image_found_files(image)
			: NULL;
	return found ? found->open[0].build_id : recorded;
}

const struct tacho_frame *tacho_sample_frame(const struct tacho_sample *sample)
{
	const struct tacho_location location = tacho_sample_location(sample, view_of(sample));

	sample->resolver->frame = tacho_location_frame(&location);
	sample->resolver->frame.build_id = build_id_of(location.image);
	return &sample->resolver->frame;
}

static struct tacho_error *add_frames(struct tacho_resolver *resolver,
				      const struct tacho_location *location, unsigned flags)
{
	struct tacho_symbolizer *symbolizer = &resolver->symbolizer;

	TACHO_TRY(
		tacho_symbolize(symbolizer, location->image, tacho_location_code(location), flags));
	for (size_t i = 0; i < symbolizer->frames.count; i++) {
		struct tacho_frame frame = tacho_symbolizer_frame(symbolizer, location, i);

		frame.build_id = build_id_of(location->image);
		if (!tacho_vec_push(&resolver->frames, frame))
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_error *tacho_sample_stack(const struct tacho_sample *sample, unsigned flags,
				       const struct tacho_stack **out)
{
	struct tacho_resolver *resolver = sample->resolver;
	const struct tacho_view *view = view_of(sample);
	struct tacho_chain chain;

	if (flags & ~(unsigned)(TACHO_FRAMES_INLINE | TACHO_FRAMES_LINES))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use a newer libtacho",
				       "unknown frame flags 0x%x", flags);
	TACHO_TRY(tacho_chain_build(&resolver->chains, sample, view, &chain));
	if (!tacho_chain_locations(&chain, view, sample->record->time_ns, &resolver->locations) ||
	    (!resolver->locations.count &&
	     !tacho_vec_push(&resolver->locations, tacho_sample_location(sample, view))))
		return tacho_error_no_memory();

	resolver->frames.count = resolver->frame_pointers.count = 0;
	tacho_vec_each(location, &resolver->locations)
		TACHO_TRY(add_frames(resolver, location, flags));
	tacho_vec_each(frame, &resolver->frames)
		if (!tacho_vec_push(&resolver->frame_pointers, frame))
			return tacho_error_no_memory();
	resolver->stack = (struct tacho_stack){ resolver->frames.count,
						resolver->frame_pointers.items, chain.end };
	*out = &resolver->stack;
	return NULL;
}

static void load_symbols(void *image)
{
	(void)tacho_image_symbol(image, 0);
}

void tacho_resolver_expect(struct tacho_resolver *resolver, const struct tacho_image *image)
{
	/* A pipe may yet say which kernel it was. */
	if (image && image->spec.kind == TACHO_IMAGE_KERNEL && !resolver->expects_kernel &&
	    !resolver->stream->recording.pipe_form) {
		resolver->expects_kernel = true;
		tacho_pool_start_aside(resolver->stream->pool, load_symbols, (void *)image);
	}
}
