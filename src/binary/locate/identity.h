/* Telling without a build-id or a content id whether a file is the one that was mapped. */
#ifndef TACHO_BINARY_LOCATE_IDENTITY_H
#define TACHO_BINARY_LOCATE_IDENTITY_H

#include "binary/symbol_failures.h"

/** Whether the open file has the inode and generation that the mapping had. */
bool tacho_file_has_inode(int fd, const struct tacho_image_spec *spec);

/** What speaks against the file that is now at the image's path, if anything. */
enum tacho_symbol_failure tacho_image_check_identity(const struct tacho_image *image, int fd);

/**
 * Whether the file now at the image's path took its place during the recording. perf reads
 * build-ids when it ends, so its table then describes the newcomer.
 */
bool tacho_image_was_replaced_early(const struct tacho_image *image);

#endif
