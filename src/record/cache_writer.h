/*
 * The recorder's care of images: identifying each as it is mapped, holding its file while it is,
 * and making sure that those with samples keep their symbols, in the file's table and the cache.
 */
#ifndef TACHO_RECORD_CACHE_WRITER_H
#define TACHO_RECORD_CACHE_WRITER_H

#include "format/recording.h"
#include "machine/machine.h"

struct tacho_cache_writer_opts {
	bool no_table; /* nor any ids in mappings, nor the copies that are found by them */
	bool no_copies;
	bool no_kernel; /* copy all but the kernel's symbols: they will not be needed after a reboot
			 */
	bool unsampled; /* keep every image that is mapped */
};

/** It copies on a thread of its own. Its functions are for one other. */
struct tacho_cache_writer;

/** NULL without memory. Build-ids go to `recording`, and failures to copy to `diagnostics`. */
struct tacho_cache_writer *tacho_cache_writer_new(const struct tacho_cache_writer_opts *opts,
						  struct tacho_images *images,
						  struct tacho_recording *recording,
						  struct tacho_diagnostics *diagnostics);
/** Waits for the copies. */
void tacho_cache_writer_free(struct tacho_cache_writer *cache_writer);

/** Add to a mapping what identifies its file, and hold that. The sooner the better; repeatable. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_writer_identify(
	struct tacho_cache_writer *cache_writer, struct tacho_mmap *mmap, struct tacho_map *out);

/** Follow the JIT files of a process that has just mapped something. `life` may be NULL. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_writer_follow(
	struct tacho_cache_writer *cache_writer, struct tacho_life *life);

/** Keep an image. It is cheap to ask again. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_writer_add(struct tacho_cache_writer *cache_writer,
							    const struct tacho_image *image);

/** All records up to this time are applied: copy JIT files, and release what is no longer mapped.
 */
void tacho_cache_writer_advance(struct tacho_cache_writer *cache_writer,
				const struct tacho_machines *machines, uint64_t settled_ns);

/** Keep the symbols of the kernel, and of JIT code as they are now, just before a file ends. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_writer_add_last(
	struct tacho_cache_writer *cache_writer);

#endif
