/* The paths at which an image's files may be. */
#ifndef TACHO_BINARY_PLACES_H
#define TACHO_BINARY_PLACES_H

#include <limits.h>

#include "binary/build_id.h"
#include "binary/image.h"

/**
 * The values of the fields in a pattern such as "%S/usr/lib/debug%D/%L". Empty or NULL is absent.
 *
 *	%S --symfs, which may be empty	%P the path	%D its folder	%F its last part
 *	%L the debug link		%I the build-id as ab/cdef	%V the kernel's release
 *	%H the home folder		%K --vmlinux
 *	%C, %B the image's files in the cache and in the archive, without their suffix
 */
struct tacho_places {
	const struct tacho_image *image;
	struct tacho_build_id build_id;
	const char *debug_link;
};

/** False if the pattern needs something absent, or the path is too long. */
bool tacho_places_expand(const struct tacho_places *places, const char *pattern,
			 char out[PATH_MAX]);

/** What an archive calls an image's files, without their suffix. Returns `out`. */
char *tacho_image_bundle_name(const struct tacho_image *image, char out[TACHO_BUILD_ID_TEXT]);

#endif
