/* Call frame information: how to get from a frame to its caller's. Any thread may ask. */
#ifndef TACHO_BINARY_DWARF_CFI_H
#define TACHO_BINARY_DWARF_CFI_H

#include <elfutils/libdw.h>

#include "binary/image.h"

/** Rules cover the registers that DWARF numbers below this: all the general ones. */
#define TACHO_CFI_REGISTERS 32

/* More numbers, for use in rules. */
enum {
	TACHO_CFI_CFA = TACHO_CFI_REGISTERS, /* the frame's address: the caller's stack pointer */
	TACHO_CFI_PC,			     /* the return address */
	TACHO_CFI_LOST,			     /* as a base: the value cannot be known */
};

/** `target` gets `base + offset` or the expression's value; with `load`, the word found there. */
struct tacho_cfi_rule {
	uint8_t target, base;
	bool load;
	uint8_t op_count; /* 0: no expression */
	int32_t offset;
	const Dwarf_Op *ops; /* lasts as long as the image */
};

/**
 * The rules at one instruction: the CFA's, the return address's, and those of other registers.
 * A register without a rule keeps its value.
 */
struct tacho_cfi_row {
	bool outermost; /* there is no caller */
	bool signal;	/* the caller was interrupted; it made no call */
	uint8_t count;
	uint32_t age; /* for how many bytes of code before this the row has held */
	struct tacho_cfi_rule rules[TACHO_CFI_PC + 1];
};

/** The row at an offset, from .eh_frame or .debug_frame; false if they have none. */
bool tacho_image_cfi_row(const struct tacho_image *image, uint64_t offset,
			 struct tacho_cfi_row *out);

/** The same in any table. Its expressions last as long as that. */
bool tacho_cfi_row_at(Dwarf_CFI *cfi, uint64_t elf_addr, struct tacho_cfi_row *out);

/** Where the lowest function of a file's .eh_frame starts; false if it has none. */
bool tacho_eh_frame_first_addr(Elf *elf, uint64_t *out_elf_addr);

#endif
