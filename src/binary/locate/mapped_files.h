/*
 * For the recorder: identifying the file behind a mapping that has no build-id from the kernel.
 *
 * An inode does not do, as cp overwrites a file in place. So each version of a file is read once,
 * for its build-id or else its content id.
 */
#ifndef TACHO_BINARY_LOCATE_MAPPED_FILES_H
#define TACHO_BINARY_LOCATE_MAPPED_FILES_H

#include "base/table.h"
#include "binary/image.h"

/** All zeros is empty. */
struct tacho_mapped_files {
	struct tacho_table inodes;
	TACHO_VEC(struct tacho_file_version) versions;
};

void tacho_mapped_files_fini(struct tacho_mapped_files *files);

/**
 * Give the mapping a build-id, or else a TACHO_MMAP_STAMP. It is left as it is if its file cannot
 * be opened. Asking again later gives the same answer. False without memory.
 */
bool tacho_mapped_files_identify(struct tacho_mapped_files *files,
				 const struct tacho_images *images, struct tacho_mmap *mmap);

/**
 * Open the file behind a mapping, even if it is deleted or in another mount namespace. It has the
 * mapping's build-id, or else its inode. -1 on failure; errno is then EMFILE if that was why.
 */
int tacho_mapped_file_open(const struct tacho_mmap *mmap);

#endif
