/* The machine code in an image, and what kind it is. Any thread may ask. */
#ifndef TACHO_BINARY_CODE_H
#define TACHO_BINARY_CODE_H

#include "binary/image.h"

/** The bytes between two offsets, or as many as there are. They last as long as the image. */
struct tacho_bytes tacho_image_code(const struct tacho_image *image, uint64_t start, uint64_t end);

/** The address that listings give the code at an offset: as in its ELF file, or where it ran. */
uint64_t tacho_image_code_addr(const struct tacho_image *image, uint64_t offset);

/** The CPU that the code at an offset is for, as an EM_*; 0 if that is unknown. */
uint16_t tacho_image_machine(const struct tacho_image *image, uint64_t offset);

/** The linker's name for what the slot of the GOT at this address points to, or NULL. */
const char *tacho_image_got_name(const struct tacho_image *image, uint64_t elf_addr);

/** The offsets of the section of PLT stubs that holds this offset; false if it is in none. */
bool tacho_image_stubs(const struct tacho_image *image, uint64_t offset, uint64_t *out_start,
		       uint64_t *out_end);

/** Whether .init or .fini starts here. Neither has unwind rules, and both draw page faults. */
bool tacho_image_starts_hook(const struct tacho_image *image, uint64_t offset);

/** The offset at which a program starts; false if it has none. */
bool tacho_image_entry_point(const struct tacho_image *image, uint64_t *out_offset);

#endif
