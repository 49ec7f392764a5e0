/*
 * The image of one language in one recording: the functions that the recording defines for it.
 * An offset holds a function and a line, as in format/overlay.h. Any thread may ask.
 */
#ifndef TACHO_BINARY_JIT_RUNTIME_IMAGE_H
#define TACHO_BINARY_JIT_RUNTIME_IMAGE_H

#include "base/path_access.h"
#include "binary/image.h"
#include "format/overlay.h"

/** False without memory. The first definition of a function holds. */
bool tacho_runtime_image_define(const struct tacho_image *image,
				const struct tacho_runtime_function *function);

const struct tacho_symbol *tacho_runtime_image_symbol(const struct tacho_image *image,
						      uint64_t offset);

/** False if the file is unknown. It lasts as long as the image. */
bool tacho_runtime_image_line(const struct tacho_image *image, uint64_t offset,
			      const char **out_file, uint32_t *out_line);

/** The file of the function at an offset; NULL if it is unknown, or the image is no language's. */
const char *tacho_runtime_image_file(const struct tacho_image *image, uint64_t offset);

/** 0 if it is unknown. */
uint32_t tacho_runtime_image_first_line(const struct tacho_image *image, uint64_t offset);

/** What a file must be like to be the one that ran: see struct tacho_source_origin. */
struct tacho_runtime_source {
	uint64_t latest_ns, size;
	struct tacho_users authors;
};

struct tacho_runtime_source tacho_runtime_image_source(const struct tacho_image *image,
						       const char *path);

/** Whether the image's recording has any runtime's frames. */
bool tacho_image_is_beside_runtimes(const struct tacho_image *image);

static inline bool tacho_image_offset_is_unread(const struct tacho_image *image, uint64_t offset)
{
	return image->spec.language && offset >> TACHO_RUNTIME_LINE_BITS == TACHO_RUNTIME_UNREAD;
}

#endif
