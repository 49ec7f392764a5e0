/* Libraries that are mapped straight from a zip. Their paths are as on Android: "ZIP!/MEMBER". */
#ifndef TACHO_BINARY_LOCATE_ZIPPED_H
#define TACHO_BINARY_LOCATE_ZIPPED_H

#include "format/zip.h"

#define TACHO_ZIP_SEPARATOR "!/"

/** The member's name in such a path, or NULL for any other. */
const char *tacho_zipped_split(const char *path, char out_zip[PATH_MAX]);

/** A file in memory with a copy of a member, or -1. */
int tacho_zipped_copy(int zip_fd, const struct tacho_zip_member *member);

/** The same by its name. Takes `zip_fd`, which may be -1. */
int tacho_zipped_open(int zip_fd, const char *name);

#endif
