/*
 * The one way to write a file.
 *
 * Another user's symbolic link is followed only into a directory of that user's own. Otherwise it
 * is replaced if it is the last part of the path, and refused if it is not.
 */
#ifndef TACHO_BASE_OUTPUT_FILE_H
#define TACHO_BASE_OUTPUT_FILE_H

#include <sys/stat.h>

#include "base/error.h"

/** A file that has no name until it is published. All zeros is none. */
struct tacho_draft {
	int fd;
	char *path;    /* after the links that its last part leads through */
	bool in_place; /* it is a device, a FIFO or a descriptor, and needs no publishing */

	/* Private. */
	int directory;
	const char *name; /* the end of `path` */
	bool published;
};

/** The mode is limited by the umask, and by that of a file that it will replace. */
TACHO_MUST_CHECK struct tacho_error *tacho_draft_init(struct tacho_draft *draft, const char *path,
						      mode_t mode);
/** Leaves no trace unless the file was published. */
void tacho_draft_fini(struct tacho_draft *draft);

/** Give the file its name, in place of what had it. */
TACHO_MUST_CHECK struct tacho_error *tacho_draft_publish(struct tacho_draft *draft);

/**
 * The same, but what had the name is kept as PATH with `suffix`; or, if its draft is still open, as
 * PATH.NUMBER.part. Call it again at the end to take the name back from whoever has it by then.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_draft_publish_keeping(struct tacho_draft *draft,
								 const char *suffix);

/** Move the file to PATH with `suffix`. If that exists, it fails with EEXIST and does nothing. */
TACHO_MUST_CHECK struct tacho_error *tacho_draft_publish_as(struct tacho_draft *draft,
							    const char *suffix);

/** For a log, which others may have open: write in the file itself, emptied unless `append`. */
TACHO_MUST_CHECK struct tacho_error *tacho_log_open(const char *path, bool append, int *out_fd);

#endif
