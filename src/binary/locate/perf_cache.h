/*
 * perf's build-id cache: DIRECTORY/PATH/ID/ has a file's copies, and DIRECTORY/.build-id/I/D links
 * there. Nothing is ever evicted from it.
 */
#ifndef TACHO_BINARY_LOCATE_PERF_CACHE_H
#define TACHO_BINARY_LOCATE_PERF_CACHE_H

#include "base/text.h"
#include "binary/build_id.h"

/** An absolute path, in place of ~/.debug. tacho's own cache is then inside it. */
#define TACHO_BUILD_ID_DIR_VARIABLE "TACHO_BUILDID_DIR"

/** Whether that variable is set. */
bool tacho_perf_cache_is_chosen(void);

/** Append the directory's path; false if there is none. */
bool tacho_perf_cache_directory(struct tacho_text *out);

/** Whether it has a copy of the code, or of the kernel's symbols. */
bool tacho_perf_cache_has(const struct tacho_build_id *id);

struct tacho_perf_cache_file {
	const struct tacho_build_id *id;
	const char *path; /* of the original, or "[vdso]" */
	bool is_debug_file;
	struct tacho_bytes bytes;
	const char *copy; /* a file with those bytes that never changes, to link to; may be NULL */
	bool replaces;	  /* else one that is there stays */
};

TACHO_MUST_CHECK struct tacho_error *tacho_perf_cache_add(const struct tacho_perf_cache_file *file);

/** Remove all the copies with a build-id, if there are any. */
TACHO_MUST_CHECK struct tacho_error *tacho_perf_cache_remove(const struct tacho_build_id *id);

/** Is given the build-id of a cached file, and the path of its original. */
typedef struct tacho_error *tacho_cache_visitor(void *context, const struct tacho_build_id *id,
						const char *path);

TACHO_MUST_CHECK struct tacho_error *tacho_perf_cache_each(tacho_cache_visitor *visit,
							   void *context);

#endif
