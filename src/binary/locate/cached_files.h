/* perf's build-id cache and tacho's own as one, for a user who manages them by hand. */
#ifndef TACHO_BINARY_LOCATE_CACHED_FILES_H
#define TACHO_BINARY_LOCATE_CACHED_FILES_H

#include "base/arena.h"
#include "base/vec.h"
#include "binary/image.h"
#include "binary/locate/perf_cache.h"

struct tacho_cached_file {
	struct tacho_build_id id;
	const char *path; /* of the original; of the copy, if that is not known */
};

/** All zeros is empty. */
struct tacho_cached_files {
	TACHO_VEC(struct tacho_cached_file) list; /* by build-id */
	struct tacho_arena arena;
};

/** Fill an empty list: with all, or with those that were copied from `path`, which may be gone. */
TACHO_MUST_CHECK struct tacho_error *tacho_cached_files_init(struct tacho_cached_files *files,
							     const char *path);
void tacho_cached_files_fini(struct tacho_cached_files *files);

/** Whether its original still has this build-id. */
bool tacho_cached_file_is_current(const struct tacho_cached_file *file);

/** Fails, saying why, if the file has none. */
TACHO_MUST_CHECK struct tacho_error *tacho_require_build_id(const char *path,
							    struct tacho_build_id *out);

bool tacho_caches_have(const struct tacho_build_id *id);

/** Copy an ELF file, and its installed debug file, to perf's cache. */
TACHO_MUST_CHECK struct tacho_error *tacho_caches_add_file(const char *path, bool replaces,
							   struct tacho_build_id *out);

/** The same for the files that are found of a recording's image. *out_added: there were some. */
TACHO_MUST_CHECK struct tacho_error *tacho_caches_add_image(const struct tacho_image *image,
							    bool replaces, bool *out_added);

TACHO_MUST_CHECK struct tacho_error *tacho_caches_remove(const struct tacho_build_id *id);

#endif
