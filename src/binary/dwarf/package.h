/*
 * A DWARF package (.dwp): all of an image's split units in one file. libdw reads none before 0.191,
 * and then only beside the program. Hold the image's lock while using what these return.
 */
#ifndef TACHO_BINARY_DWARF_PACKAGE_H
#define TACHO_BINARY_DWARF_PACKAGE_H

#include "binary/dwarf/split_ranges.h"
#include "binary/image.h"

#define TACHO_PACKAGE_SUFFIX "dwp"

/** The package that has most of the image's units, or NULL. */
struct Elf *tacho_image_package(const struct tacho_image *image, const char **out_path);

/** Whether there is a file where its package would be, even a damaged or stale one. */
bool tacho_image_has_package_file(const struct tacho_image *image);

/** Find the unit that a skeleton stands for. Returns its tables; NULL if the package lacks it. */
const struct tacho_split_tables *tacho_package_unit(const struct tacho_image *image,
						    Dwarf_Die *skeleton, Dwarf_Die *out_root);

#endif
