#include "format/block.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"

#define HEAP_BLOCK_BYTES ((size_t)1 << 20)
#define SPOOL_BLOCK_BYTES ((size_t)8 << 20)
#define MAX_HEAP_BYTES ((size_t)96 << 20)

#define SPOOL_REMEDY "set TMPDIR to a folder with room for the uncompressed recording"

void tacho_block_store_fini(struct tacho_block_store *store)
{
	if (store->spool_fd >= 0)
		close(store->spool_fd);
	*store = TACHO_BLOCK_STORE;
}

struct tacho_error *tacho_spool_open(int *out_fd)
{
	const char *directory = secure_getenv("TMPDIR");

	if (!directory || !*directory)
		directory = "/var/tmp";
	*out_fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (*out_fd >= 0)
		return NULL;
	return tacho_error_advise(
		tacho_error_os(errno, "cannot make a temporary file in %s", directory),
		SPOOL_REMEDY);
}

static struct tacho_error *spool(struct tacho_block_store *store, struct tacho_block *block)
{
	if (store->spool_fd < 0)
		TACHO_TRY(tacho_spool_open(&store->spool_fd));
	block->size = TACHO_ALIGN(block->size, SPOOL_BLOCK_BYTES);

	/* Allocating first makes a full disk an error here, not a SIGBUS later. */
	int errnum =
		posix_fallocate(store->spool_fd, (off_t)store->spool_bytes, (off_t)block->size);
	void *bytes = errnum ? MAP_FAILED
			     : mmap(NULL, block->size, PROT_READ | PROT_WRITE, MAP_SHARED,
				    store->spool_fd, (off_t)store->spool_bytes);
	if (bytes == MAP_FAILED)
		return tacho_error_advise(
			tacho_error_os(errnum ? errnum : errno, "cannot grow a temporary file"),
			SPOOL_REMEDY);
	block->bytes = bytes;
	store->spool_bytes += block->size;
	return NULL;
}

struct tacho_error *tacho_block_new(struct tacho_block_store *store, size_t size,
				    struct tacho_block **out)
{
	TACHO_AUTOFREE struct tacho_block *block = malloc(sizeof(*block));

	if (!block)
		return tacho_error_no_memory();
	*block = (struct tacho_block){ .size = TACHO_MAX(size, HEAP_BLOCK_BYTES), .references = 1 };
	if (store->heap_bytes >= MAX_HEAP_BYTES) {
		TACHO_TRY(spool(store, block));
	} else {
		block->bytes = malloc(block->size);
		if (!block->bytes)
			return tacho_error_no_memory();
		block->heap_of = store;
		store->heap_bytes += block->size;
	}
	*out = TACHO_STEAL(block);
	return NULL;
}

struct tacho_error *tacho_block_map(int fd, size_t size, const char *name, struct tacho_block **out)
{
	TACHO_AUTOFREE struct tacho_block *block = malloc(sizeof(*block));
	struct tacho_mapped mapped;

	if (!block)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_mapped_init(&mapped, fd, size, name));
	*block = (struct tacho_block){ (unsigned char *)mapped.bytes, size, 1, NULL };
	*out = TACHO_STEAL(block);
	return NULL;
}

struct tacho_block *tacho_block_keep(struct tacho_block *block)
{
	block->references++;
	return block;
}

void tacho_block_release(struct tacho_block *block)
{
	if (!block || --block->references)
		return;
	if (block->heap_of) {
		block->heap_of->heap_bytes -= block->size;
		free(block->bytes);
	} else {
		munmap(block->bytes, block->size);
	}
	free(block);
}

void tacho_block_evict(const struct tacho_block *block, const void *start, size_t size)
{
	/* Rounding both ends down leaves no page out of a series of ranges, and spares the next
	 * one. */
	const uintptr_t page_mask = ~((uintptr_t)getpagesize() - 1);
	const uintptr_t first = (uintptr_t)start & page_mask,
			end = ((uintptr_t)start + size) & page_mask;

	if (!block->heap_of && end > first)
		madvise((void *)first, end - first, MADV_DONTNEED);
}
