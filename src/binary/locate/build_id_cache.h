/*
 * Copies of profiled files, named IDENTITY.KIND, in one directory of bounded size.
 *
 * A file appears complete or not at all and is never changed in place, so any number of processes
 * may share it.
 */
#ifndef TACHO_BINARY_LOCATE_BUILD_ID_CACHE_H
#define TACHO_BINARY_LOCATE_BUILD_ID_CACHE_H

#include <sys/types.h>

#include "binary/image.h"
#include "binary/locate/perf_cache.h"

/** It lasts for the call that it is given to. */
struct tacho_symbol_file {
	/** "elf", "symtab", "debug", "dwp", "symbols", "map", "jitdump" or "origin". */
	const char *suffix;
	const void *bytes;
	size_t size;
	const char *elf_path;		     /* where an ELF file was found; else NULL */
	uid_t owner;			     /* it is trusted no more than this user */
	const struct tacho_build_id *own_id; /* to file it under, if not the image's; else NULL */
	bool replaces;			     /* the copy in the cache is out of date */
};

/** Append the directory's path; false if the user has no cache directory. */
bool tacho_cache_directory(struct tacho_text *out);

/** Mark an entry as just used; false unless it is there, with at least `size` bytes. */
bool tacho_cache_touch(const struct tacho_build_id *id, const char *suffix, size_t size);

/** Whether a file of this size would be stored. One that would evict most others is not. */
bool tacho_cache_takes(size_t size);

/** Add or replace a file, and evict those used longest ago if the directory gets too large. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_store(struct tacho_images *images,
						       const struct tacho_build_id *id,
						       const struct tacho_symbol_file *file);

/**
 * Store a file of the image at `path`, unless it is there, and note that path for listings. In a
 * directory that the user chose, put it where perf looks too.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_keep(struct tacho_images *images,
						      const struct tacho_build_id *id,
						      const struct tacho_symbol_file *file,
						      const char *path);

/** Whether it has a copy of the code, or of the symbols of the kernel or a module. */
bool tacho_cache_has(const struct tacho_build_id *id);

/** Visit each of those that has a real build-id. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_each(tacho_cache_visitor *visit, void *context);

/** Remove every entry with an identity, or with NULL, every entry. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_remove(const struct tacho_build_id *id);

/** Change an entry's suffix, if it exists; or remove it, if `new_suffix` is NULL. */
void tacho_cache_move(const struct tacho_build_id *id, const char *suffix, const char *new_suffix);

#endif
