/* An image's DWARF, opened with libdw. Hold the image's lock while using what these return. */
#ifndef TACHO_BINARY_DWARF_DWARF_H
#define TACHO_BINARY_DWARF_DWARF_H

#include <elfutils/libdw.h>

#include "binary/elf/elf_file.h"
#include "binary/image.h"

/** After reading its lines: in a frugal set, let its files leave resident memory. */
void tacho_image_rest(const struct tacho_image *image);

/** NULL if it has none. */
Dwarf *tacho_image_dwarf(const struct tacho_image *image);

/** The same, but only if it has a .debug_frame: opening DWARF can mean inflating megabytes. */
Dwarf *tacho_image_frame_dwarf(const struct tacho_image *image);

/** The file to which dwz has moved a part of it, or NULL. */
Elf *tacho_image_shared_dwarf(const struct tacho_image *image, struct tacho_build_id *out_id,
			      const char **out_path);

/** The unit in a skeleton's .dwo file; false if that cannot be had. */
bool tacho_dwarf_follow_skeleton(const struct tacho_image *image, Dwarf_Die *skeleton,
				 Dwarf_Die *out_root);

/** Warn that it lacks inline frames, for a reason such as "cannot find its .dwo files". */
void tacho_image_warn_no_inlines(const struct tacho_image *image, const char *reason,
				 const char *remedy);

/** The value of an attribute that is a string, or NULL. */
const char *tacho_dwarf_string(Dwarf_Die *die, unsigned attribute);

#define TACHO_UNWIND_TABLES "unwind tables"
#define TACHO_DEBUG_TABLES "debug tables"

/** Warn that these tables are damaged; saying so again adds nothing. */
void tacho_image_warn_damaged(const struct tacho_image *image, const char *tables);

#endif
