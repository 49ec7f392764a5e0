/* The paths at which an image's files may be. */
#ifndef TACHO_BINARY_LOCATE_SEARCH_PATHS_H
#define TACHO_BINARY_LOCATE_SEARCH_PATHS_H

#include <limits.h>

#include "base/file.h"
#include "base/mapped.h"
#include "binary/build_id.h"
#include "binary/image.h"

/**
 * The values of the fields in a pattern such as "%S/usr/lib/debug%D/%L". Empty or NULL is absent.
 *
 *	%S --symfs, which may be empty	%P the path	%D its directory	%F its last part
 *	%L the debug link		%I the build-id as ab/cdef	%V the kernel's release
 *	%H perf's build-id cache	%K --vmlinux
 *	%M `module_path`		%N the module's name
 *	%R the root directory of a process that maps it, while the recording goes on
 *	%C the cache's files of `build_id`, or else of the image's identity, without their suffix
 *	%B the image's files in the archive; %A those of `build_id`
 *
 * The last four come only at the start.
 */
struct tacho_search_keys {
	const struct tacho_image *image;
	struct tacho_build_id build_id;
	const char *debug_link, *module_path;
};

/** Open the regular file at a pattern. One that needs something absent is not found. */
TACHO_MUST_CHECK struct tacho_error *tacho_search_open(const struct tacho_search_keys *keys,
						       const char *pattern, char out_path[PATH_MAX],
						       int *out_fd, struct stat *out_status);

/** As tacho_search_open, but map it; false if that fails. */
bool tacho_search_map(const struct tacho_search_keys *keys, const char *pattern,
		      struct tacho_mapped *out, uid_t *out_owner);

/** What an archive calls an image's files, without their suffix. Returns `out`. */
char *tacho_image_archive_name(const struct tacho_image *image, char out[TACHO_BUILD_ID_TEXT]);

#endif
