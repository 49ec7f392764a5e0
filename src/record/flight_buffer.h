/* A flight recorder's memory: the latest of a file's records, as they would have been written. */
#ifndef TACHO_RECORD_FLIGHT_BUFFER_H
#define TACHO_RECORD_FLIGHT_BUFFER_H

#include "format/writer.h"
#include "machine/view.h"
#include "record/totals.h"

#define TACHO_DEFAULT_WINDOW_BYTES ((uint64_t)64 << 20)

/** How much to keep. All zeros is no window. */
struct tacho_flight_buffer_opts {
	uint64_t ns;	/* 0: as much as fits */
	uint64_t bytes; /* 0: the default */
};

/** Set `opts`, and leave the rest zero. */
struct tacho_flight_buffer {
	struct tacho_flight_buffer_opts opts;
	struct tacho_flight_segment *oldest, *newest;
	uint64_t bytes;
	/** The machine as it was then is what the records start from. */
	tacho_moment start;
	uint64_t start_ns; /* nothing that ended later has gone; 0 while nothing has */
	uint64_t full_ns;  /* when records last had to go before their time */
	/** Of runtimes' functions, from the records that have gone. */
	struct tacho_text definitions;
};

void tacho_flight_buffer_fini(struct tacho_flight_buffer *window);

/** Add the records up to `end`, and drop those that no longer fit. False without memory. */
bool tacho_flight_buffer_add(struct tacho_flight_buffer *window, const struct tacho_text *records,
			     bool ends_round, tacho_moment end, uint64_t now_ns);

/** Write them all, after what describes the machine at `start`. The recording has their events. */
TACHO_MUST_CHECK struct tacho_error *tacho_flight_buffer_write(
	const struct tacho_flight_buffer *window, const struct tacho_recording *recording,
	struct tacho_writer *writer, struct tacho_file_totals *out);

#endif
