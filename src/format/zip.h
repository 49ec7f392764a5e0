/* The members of a zip file that are stored as they are, and so can be mapped. */
#ifndef TACHO_FORMAT_ZIP_H
#define TACHO_FORMAT_ZIP_H

#include <limits.h>

#include "base/macros.h"

struct tacho_zip_member {
	uint64_t offset, size; /* of its content in the file */
	char name[PATH_MAX];
};

bool tacho_file_is_zip(int fd);

/* These are false if the file has no such member, or is damaged. */

bool tacho_zip_member_at(int fd, uint64_t offset, struct tacho_zip_member *out);
bool tacho_zip_member_named(int fd, const char *name, struct tacho_zip_member *out);

#endif
