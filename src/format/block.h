/*
 * Memory that holds records until they have been delivered. It is a mapped file, or heap, or, once
 * too much is held, a temporary file: so resident memory stays bounded whatever the input.
 */
#ifndef TACHO_FORMAT_BLOCK_H
#define TACHO_FORMAT_BLOCK_H

#include "base/error.h"

/** Where blocks come from. Start it with TACHO_BLOCK_STORE. */
struct tacho_block_store {
	size_t heap_bytes;
	int spool_fd;
	uint64_t spool_bytes;
};

#define TACHO_BLOCK_STORE ((struct tacho_block_store){ .spool_fd = -1 })

/** After all its blocks have been released. */
void tacho_block_store_fini(struct tacho_block_store *store);

struct tacho_block {
	unsigned char *bytes;
	size_t size;
	size_t references;
	struct tacho_block_store *heap_of; /* NULL if it is mapped */
};

/** A writable block of at least this size. */
TACHO_MUST_CHECK struct tacho_error *tacho_block_new(struct tacho_block_store *store, size_t size,
						     struct tacho_block **out);

/** A read-only block that starts with the `size` bytes of a file, which is not empty. */
TACHO_MUST_CHECK struct tacho_error *tacho_block_map(int fd, size_t size, const char *name,
						     struct tacho_block **out);

struct tacho_block *tacho_block_keep(struct tacho_block *block);
void tacho_block_release(struct tacho_block *block);
TACHO_DEFINE_SCOPED(tacho_block, tacho_block_release)

/** Let a range leave resident memory, if it can come back. Any thread may do this at any time. */
void tacho_block_evict(const struct tacho_block *block, const void *start, size_t size);

/** An empty file without a name, in TMPDIR. */
TACHO_MUST_CHECK struct tacho_error *tacho_spool_open(int *out_fd);
TACHO_MUST_CHECK struct tacho_error *tacho_spool_write(int fd, const void *bytes, size_t size);

#endif
