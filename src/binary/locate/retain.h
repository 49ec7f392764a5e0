/* For the recorder: making names outlast the files, processes and kernel that they come from. */
#ifndef TACHO_BINARY_LOCATE_RETAIN_H
#define TACHO_BINARY_LOCATE_RETAIN_H

#include "binary/image.h"

/**
 * Open the file that a running process has mapped at [start, end), even if it is deleted or in
 * another mount namespace. The image reads it from then on, and takes its build-id if it had none.
 *
 * Call it for each mapping as that arrives; it is cheap once it has worked. It costs a descriptor.
 */
void tacho_image_hold(const struct tacho_image *image, int32_t pid, uint64_t start, uint64_t end);

/**
 * Copy what a sampled image needs into the cache, unless it is there. Any thread may call it.
 *
 * The sooner the better, as a file can be overwritten in place; but JIT code last of all. Then list
 * tacho_image_build_id, if it has a size, in the recording under the image's path: the copies are
 * found by it. An error is only worth a warning.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_image_keep(const struct tacho_image *image);

#endif
