/* A file's bytes in memory. */
#ifndef TACHO_BASE_MAPPED_H
#define TACHO_BASE_MAPPED_H

#include "base/error.h"

/** Mapped or copied: see mapped_guard.h. All zeros is empty. */
struct tacho_mapped {
	const unsigned char *bytes;
	size_t size;
	struct tacho_mapped_watch *watch;
};

TACHO_MUST_CHECK struct tacho_error *tacho_mapped_init(struct tacho_mapped *mapped, int fd,
						       size_t size, const char *name);
void tacho_mapped_fini(struct tacho_mapped *mapped);

#endif
