/* One file's DWARF, with what libdw needs done to its sections first. */
#ifndef TACHO_BINARY_DWARF_DWARF_FILE_H
#define TACHO_BINARY_DWARF_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "binary/elf/elf_file.h"
#include "binary/image.h"

/** All zeros is none. */
struct tacho_dwarf_file {
	Dwarf *dwarf;
	TACHO_VEC(void *) unpacked;
	TACHO_VEC(struct tacho_bytes) spooled; /* likewise, but mapped from a temporary file */
	/** The file that dwz has moved shared entries to, or NULL, and what identifies it. */
	const char *shared_path;
	struct tacho_build_id shared_id;
};

/** False if it is damaged. The DWARF sections of `elf` are of no use after the file's end. */
bool tacho_dwarf_file_init(struct tacho_dwarf_file *file, Elf *elf,
			   const struct tacho_image *image);
void tacho_dwarf_file_fini(struct tacho_dwarf_file *file);

/** Let what is in temporary files leave resident memory. */
void tacho_dwarf_file_evict(const struct tacho_dwarf_file *file);

/** In place of tacho_dwarf_file_init: only decompress the sections. */
bool tacho_dwarf_file_unpack(struct tacho_dwarf_file *file, Elf *elf,
			     const struct tacho_image *image);

/** After either: the contents of .debug_NAME, which have overrun if there are none. */
struct tacho_cursor tacho_dwarf_section(Elf *elf, const char *name);

/** What others know a shared file by. */
struct tacho_build_id tacho_dwarf_shared_id(const struct tacho_elf_file *file);

#endif
