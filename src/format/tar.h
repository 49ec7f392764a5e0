/* The header of a member of a tar file, as in POSIX's ustar, with GNU's form for large sizes. */
#ifndef TACHO_FORMAT_TAR_H
#define TACHO_FORMAT_TAR_H

#include "base/macros.h"

#define TACHO_TAR_BLOCK 512
#define TACHO_TAR_NAME 100

struct tacho_tar_member {
	char name[TACHO_TAR_NAME + 1];
	uint64_t size;
	bool is_file; /* a regular one */
};

/** The header of a private, regular file whose name is shorter than TACHO_TAR_NAME. */
void tacho_tar_encode(const char *name, uint64_t size, uint64_t time_s,
		      unsigned char out[TACHO_TAR_BLOCK]);

/** False if the block is not a sound header. A leading "./" is taken off the name. */
bool tacho_tar_decode(const unsigned char block[TACHO_TAR_BLOCK], struct tacho_tar_member *out);

#endif
