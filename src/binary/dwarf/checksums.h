/* The MD5 checksums of source files that DWARF 5 line tables may have. Any thread may ask. */
#ifndef TACHO_BINARY_DWARF_CHECKSUMS_H
#define TACHO_BINARY_DWARF_CHECKSUMS_H

#include "binary/image.h"

enum tacho_checksum_result {
	TACHO_CHECKSUM_ABSENT,
	TACHO_CHECKSUM_EQUAL,
	TACHO_CHECKSUM_DIFFERENT,
};

/** Compare a text with the source file at `path`, which tacho_image_frames has given. */
enum tacho_checksum_result tacho_image_compare_source(const struct tacho_image *image,
						      const char *path, struct tacho_bytes text);

#endif
