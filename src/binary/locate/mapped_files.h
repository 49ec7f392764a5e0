/*
 * Identifying the file behind a mapping that has no build-id from the kernel.
 *
 * An inode does not do, as cp overwrites a file in place. So each version of a file is read once,
 * for its build-id or else its content id.
 */
#ifndef TACHO_BINARY_LOCATE_MAPPED_FILES_H
#define TACHO_BINARY_LOCATE_MAPPED_FILES_H

#include <limits.h>

#include "base/intern.h"
#include "base/table.h"
#include "binary/image.h"

/** All zeros is empty. */
struct tacho_mapped_files {
	struct tacho_table inodes;
	TACHO_VEC(struct tacho_file_version) versions;
	struct tacho_strings member_paths;
};

void tacho_mapped_files_fini(struct tacho_mapped_files *files);

/**
 * Give the mapping a build-id, or else a TACHO_MMAP_STAMP. If it is of a library in a zip, give it
 * that library's path and offset too; the path lasts as long as `files`. It is left as it is if its
 * file cannot be opened. Asking again later gives the same answer. False without memory.
 *
 * `*out_is_jit` says that the file holds a runtime's code, which only a perf map or jitdump names.
 */
bool tacho_mapped_files_identify(struct tacho_mapped_files *files,
				 const struct tacho_images *images, struct tacho_mmap *mmap,
				 bool *out_is_jit);

/**
 * For a recording that has not told what a mapping of `zip` is of: the library there, if the zip is
 * still the one that was mapped. The path is put in `path`.
 */
void tacho_mapped_member_identify(const struct tacho_image *zip, struct tacho_mmap *mmap,
				  char path[PATH_MAX]);

/**
 * Open the file behind a mapping, even if it is deleted or in another mount namespace. It has the
 * mapping's build-id, or else its inode. -1 on failure; errno is then EMFILE if that was why.
 */
int tacho_mapped_file_open(const struct tacho_mmap *mmap);

#endif
