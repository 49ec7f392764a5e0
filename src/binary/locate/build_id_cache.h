/*
 * Copies of profiled files, named BUILD-ID.KIND, in one directory of bounded size.
 *
 * A file appears whole or not at all and is never changed in place, so any number of processes may
 * share it.
 */
#ifndef TACHO_BINARY_LOCATE_BUILD_ID_CACHE_H
#define TACHO_BINARY_LOCATE_BUILD_ID_CACHE_H

#include "binary/locate/symbol_files.h"

/** Append the directory's path; false if the user has no cache directory. */
bool tacho_cache_directory(struct tacho_text *out);

/** Mark an entry as just used; false unless it is there, with at least `size` bytes. */
bool tacho_cache_touch(const struct tacho_build_id *id, const char *suffix, size_t size);

/** Add or replace a file, and drop those used longest ago if the directory gets too large. */
TACHO_MUST_CHECK struct tacho_error *tacho_cache_store(const struct tacho_build_id *id,
						       const struct tacho_symbol_file *file);

void tacho_cache_drop(const struct tacho_build_id *id, const char *suffix);

#endif
