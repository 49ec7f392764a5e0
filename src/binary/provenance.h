/* When an image was built, and who could have written the source paths in it. */
#ifndef TACHO_BINARY_PROVENANCE_H
#define TACHO_BINARY_PROVENANCE_H

#include "base/path_access.h"
#include "binary/image.h"

#define TACHO_PROVENANCE_SUFFIX "origin"

/** The latest time at which it can have been built, even if it is a copy now; 0 if unknown. */
struct timespec tacho_image_build_time(const struct tacho_image *image);

/** Add the users who could have written its line tables. This reads all of their file. */
void tacho_image_add_authors(const struct tacho_image *image, struct tacho_users *users);

/**
 * Append what a copy of the image would lose of those two; nothing if it has no lines of its own.
 * Returns whether the cache has something else.
 */
bool tacho_image_write_provenance(const struct tacho_image *image, struct tacho_text *out);

#endif
