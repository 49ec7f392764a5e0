/* Guarding a long run against files that are overwritten in place, as by cp. */
#ifndef TACHO_BINARY_LOCATE_SNAPSHOT_H
#define TACHO_BINARY_LOCATE_SNAPSHOT_H

#include "binary/image.h"

/**
 * Takes fd, which may be -1. Returns a copy in memory if the recording is still going on and the
 * file might change; else fd itself. Touching a mapped file that has been cut is a SIGBUS.
 */
int tacho_image_snapshot(const struct tacho_image *image, int fd, const char *path);

#endif
