#include "format/block.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"

#define HEAP_BLOCK_BYTES ((size_t)1 << 20)
#define SPOOL_BLOCK_BYTES ((size_t)8 << 20)
#define MAX_HEAP_BYTES ((size_t)96 << 20)
/* Zeros after a mapped file: if it is overwritten, a record may claim to reach past its end. */
#define SLACK_BYTES ((size_t)128 << 10)

#define SPOOL_REMEDY "set TMPDIR to a directory with room for the uncompressed recording"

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

struct tacho_error *tacho_spool_write(int fd, const void *bytes, size_t size)
{
	struct tacho_error *err = tacho_file_write(fd, bytes, size, "a temporary file");

	return err ? tacho_error_advise(err, SPOOL_REMEDY) : NULL;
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
	TACHO_SCOPED(tacho_block) block = malloc(sizeof(*block));

	if (!block)
		return tacho_error_no_memory();
	*block = (struct tacho_block){ .size = size + SLACK_BYTES, .references = 1 };
	block->bytes = mmap(NULL, block->size, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (block->bytes == MAP_FAILED ||
	    mmap(block->bytes, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
		return tacho_error_os(errno, "cannot map %s", name);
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
	} else if (block->bytes != MAP_FAILED) {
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
