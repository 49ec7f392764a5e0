/* Copying files that may be overwritten in place, as by cp. */
#ifndef TACHO_BINARY_LOCATE_SNAPSHOT_H
#define TACHO_BINARY_LOCATE_SNAPSHOT_H

#include "binary/image.h"

/**
 * Write the bytes of a mapped file to an empty one; false, with errno, on failure. The page with
 * the build-id goes last, so a copy that still has the old id has nothing of a new file.
 */
bool tacho_copy_mapped(int fd, const void *bytes, size_t size);

/** Whether the recording is still going on, and the file at this path might change. */
bool tacho_image_needs_snapshot(const struct tacho_image *image, const char *path);

/**
 * Takes fd, which may be -1. Returns a copy in memory if it needs one; else fd itself.
 * Touching a mapped file that has been truncated is a SIGBUS.
 */
int tacho_image_snapshot(const struct tacho_image *image, int fd, const char *path);

/** A copy of the file that the recorder holds for an image, or -1. */
int tacho_image_copy_held(const struct tacho_image *image);

#endif
