/*
 * For inject --jit: an ELF file for each sampled function of a jitdump, and a mapping of it before
 * each sample that would not otherwise find it.
 *
 * Mappings follow the samples, not the jitdump's times, so a reader of the result names each
 * address as tacho does in the original, whatever else is mapped over it meanwhile.
 */
#ifndef TACHO_RECORD_INJECT_JITTED_H
#define TACHO_RECORD_INJECT_JITTED_H

#include "stream/resolver.h"

struct tacho_jitted;

/**
 * NULL without memory. The files' build-ids are added to the stream's recording. A file goes beside
 * its jitdump, or where that cannot be written, in the working directory.
 */
struct tacho_jitted *tacho_jitted_new(struct tacho_stream *stream, bool caches);
void tacho_jitted_free(struct tacho_jitted *jitted);

/** Append the records that must come before a sample with these locations. */
TACHO_MUST_CHECK struct tacho_error *tacho_jitted_map(struct tacho_jitted *jitted,
						      const struct tacho_record *sample,
						      const struct tacho_locations *locations,
						      struct tacho_text *out);

/** Say that the output has mapped something else in a process, from `start` up to `end`. */
TACHO_MUST_CHECK struct tacho_error *tacho_jitted_unmap(struct tacho_jitted *jitted, int32_t pid,
							uint64_t start, uint64_t end);

/** How many files it has written. */
size_t tacho_jitted_count(const struct tacho_jitted *jitted);

#endif
