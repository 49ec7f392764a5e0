/* Finding an image's ELF files, and making sure that they describe the code that ran. */
#ifndef TACHO_BINARY_LOCATE_FILES_H
#define TACHO_BINARY_LOCATE_FILES_H

#include "binary/elf/elf_file.h"
#include "binary/image.h"

/** What a file is needed for. One file may have several roles. */
enum tacho_role {
	TACHO_ROLE_CODE,
	TACHO_ROLE_SYMTAB,
	TACHO_ROLE_DWARF,
	TACHO_ROLE_COUNT
};

struct tacho_found_files {
	struct tacho_image_files summary;
	const struct tacho_elf_file *roles[TACHO_ROLE_COUNT]; /* NULL: not found */
	const char *paths[TACHO_ROLE_COUNT];
	struct tacho_segments segments;
	struct tacho_elf_file open[TACHO_ROLE_COUNT];
	size_t open_count; /* at least 1 */
};

/** NULL if there are none. */
const struct tacho_found_files *tacho_image_found_files(const struct tacho_image *image);

#endif
