/* What one thread needs to decode samples and to find their threads, locations and stacks. */
#ifndef TACHO_STREAM_RESOLVER_H
#define TACHO_STREAM_RESOLVER_H

#include "stack/symbolizer.h"
#include "stream/stream.h"

#define TACHO_KEPT_VIEWS 16

struct tacho_resolver {
	struct tacho_stream *stream;
	struct tacho_decoder *decoder;
	void *state, *sample_state; /* for the tool's callbacks, and for its `sample` */
	tacho_moment moment;	    /* of the record being delivered */
	struct tacho_view views[TACHO_KEPT_VIEWS]; /* by thread */
	struct tacho_chain_builder chains;
	uint64_t damaged, without_event;
	bool expects_kernel;

	/* What the public functions last returned. */
	struct tacho_thread thread;
	char thread_name[TACHO_COMM_BUFFER];
	struct tacho_frame frame;
	struct tacho_stack stack;
	struct tacho_locations locations;
	struct tacho_symbolizer symbolizer;
	TACHO_VEC(struct tacho_frame) frames;
	TACHO_VEC(const struct tacho_frame *) frame_pointers;
};

/** NULL without memory. */
struct tacho_resolver *tacho_resolver_new(struct tacho_stream *stream, void *state);
void tacho_resolver_free(struct tacho_resolver *resolver);

/** Free a worker's, adding the records that it could not use to the stream's own. */
void tacho_resolver_retire(struct tacho_resolver *resolver);

/** Say that an image's symbols will be needed. The kernel's are slow, and start loading at once. */
void tacho_resolver_expect(struct tacho_resolver *resolver, const struct tacho_image *image);

/** Call when the machine may have changed. */
static inline void tacho_resolver_forget(struct tacho_resolver *resolver)
{
	for (size_t i = 0; i < TACHO_KEPT_VIEWS; i++)
		resolver->views[i].until = 0;
}

/** The machine that a record is about. */
static inline const struct tacho_machine *tacho_record_machine(const struct tacho_stream *stream,
							       const struct tacho_record *record)
{
	return TACHO_LIKELY(!tacho_is_guest_mode(tacho_cpumode(record->misc)))
		       ? stream->host
		       : tacho_machines_find(stream->machines, record->misc, record->pid);
}

/** A thread at the moment of the record being delivered. It lasts until the next is asked for. */
static inline const struct tacho_view *tacho_resolver_view(struct tacho_resolver *resolver,
							   const struct tacho_machine *machine,
							   int32_t pid, int32_t tid)
{
	struct tacho_view *view = &resolver->views[(uint32_t)tid % TACHO_KEPT_VIEWS];

	/* Samples come in long runs from one thread, or in time order, from one for each CPU. */
	if (TACHO_UNLIKELY(view->tid != tid || view->pid != pid || view->machine != machine ||
			   resolver->moment < view->since || resolver->moment >= view->until))
		tacho_machine_view(machine, pid, tid, resolver->moment, view);
	return view;
}

static inline const struct tacho_view *tacho_sample_view(const struct tacho_sample *sample,
							 const struct tacho_machine *machine)
{
	return tacho_resolver_view(sample->resolver, machine, sample->record->pid,
				   sample->record->tid);
}

/** Its instruction pointer, or the pseudo-address of the runtime's frame that takes its place. */
static inline uint64_t tacho_sample_address(const struct tacho_sample *sample)
{
	return TACHO_UNLIKELY(sample->record->misc & TACHO_MISC_OVERLAY)
		       ? tacho_overlay_leaf(sample, sample->resolver->chains.runtimes)
		       : sample->ip;
}

static inline struct tacho_location tacho_sample_location(const struct tacho_sample *sample,
							  const struct tacho_view *view)
{
	return tacho_location_at(view, tacho_cpumode(sample->record->misc),
				 tacho_sample_address(sample), sample->record->time_ns);
}

/** The id of a sample's labels, in its stream's history of them. */
static inline uint32_t tacho_sample_labels(const struct tacho_sample *sample)
{
	return tacho_label_history_at(tacho_machines_labels(sample->resolver->stream->machines),
				      sample->record->pid, sample->record->time_ns);
}

static inline const char *tacho_sample_label_text(const struct tacho_sample *sample)
{
	return tacho_label_history_text(tacho_machines_labels(sample->resolver->stream->machines),
					tacho_sample_labels(sample));
}

#endif
