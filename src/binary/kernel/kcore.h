/* The code of the running kernel, which root may read. */
#ifndef TACHO_BINARY_KERNEL_KCORE_H
#define TACHO_BINARY_KERNEL_KCORE_H

#include "binary/image.h"

/** As tacho_image_code; empty unless the image is the kernel that is running, where it now is. */
struct tacho_bytes tacho_kcore_code(const struct tacho_image *image, uint64_t start, uint64_t end);

/** Its EM_*, or 0 if it has no code to give. */
uint16_t tacho_kcore_machine(const struct tacho_image *image);

#endif
