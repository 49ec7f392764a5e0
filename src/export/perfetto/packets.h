/* The packets of a Perfetto trace. Names are written as text, and once for each sequence. */
#ifndef TACHO_EXPORT_PERFETTO_PACKETS_H
#define TACHO_EXPORT_PERFETTO_PACKETS_H

#include "profile/stack_table.h"

/** Set the first two members, and leave the rest zero. */
struct tacho_packets {
	const struct tacho_stack_table *stack_table;
	struct tacho_text *out;

	uint32_t sequence;
	uint64_t last_track;
	struct tacho_text packet, body, part, interned, item, name;
	struct tacho_strings strings; /* of this sequence, each after the number of its field */
	struct tacho_table written;   /* its mappings, frames and stacks */
};

void tacho_packets_fini(struct tacho_packets *packets);

/** Start a sequence: of the samples of an event, or with NULL, of tracks and their events. */
void tacho_packets_begin(struct tacho_packets *packets, const char *event);

/** Say what time of day the trace's times stand for. */
void tacho_packets_clock(struct tacho_packets *packets, uint64_t time_ns, uint64_t unix_ns);

/* Each of these returns the id of the new track. A process's name may be NULL. */
uint64_t tacho_packets_process(struct tacho_packets *packets, int32_t pid, const char *name);
uint64_t tacho_packets_thread(struct tacho_packets *packets, int32_t pid, int32_t tid,
			      const char *name);
uint64_t tacho_packets_track(struct tacho_packets *packets, uint64_t parent, const char *name);

struct tacho_slice {
	uint64_t track, time_ns;
	const char *category, *name;
	bool is_instant;
	uint64_t starts_flow, ends_flow; /* 0: none */
	struct {
		const char *name, *value; /* NULL or "": it is left out */
	} arguments[3];
};

/** The slices of a track must nest, and begin and end in time order. */
void tacho_packets_slice(struct tacho_packets *packets, const struct tacho_slice *slice);
void tacho_packets_slice_end(struct tacho_packets *packets, uint64_t track, uint64_t time_ns);

void tacho_packets_sample(struct tacho_packets *packets, const struct tacho_track *track,
			  const struct tacho_stack_table_sample *sample);

#endif
