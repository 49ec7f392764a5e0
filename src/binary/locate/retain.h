/* For the recorder: making symbols outlast the files and the kernel that they come from. */
#ifndef TACHO_BINARY_LOCATE_RETAIN_H
#define TACHO_BINARY_LOCATE_RETAIN_H

#include "binary/image.h"

/**
 * Keep hold of the file behind a mapping until tacho_image_unload, so that it can be read even if
 * it is deleted, or its container is gone. It costs no descriptor, and is cheap once it has worked.
 */
void tacho_image_hold(const struct tacho_image *image, const struct tacho_mmap *mmap);

/** The same for an image that has no file, given its bytes. */
void tacho_image_hold_bytes(const struct tacho_image *image, struct tacho_bytes bytes);

/**
 * Copy what a sampled image needs into the cache, unless it is there. Any thread may call it.
 *
 * The sooner the better, as a file can be overwritten in place. The copies are found by
 * tacho_image_identity. An error is only worth a warning. For JIT code, see jit_copies.h.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_image_keep(const struct tacho_image *image);

#endif
