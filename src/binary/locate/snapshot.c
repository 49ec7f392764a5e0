#include "binary/locate/snapshot.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "binary/image_state.h"
#include "binary/symbol_failures.h"
#include "format/block.h"

#define HEAD_BYTES 4096
#define MAX_BYTES_EACH (64 << 20)
#define MAX_BYTES_IN_ALL (256 << 20)

/* Package managers replace files, and never write to them. */
static bool is_installed(const char *path)
{
	return tacho_starts_with(path, "/usr/") && !tacho_starts_with(path, "/usr/local/");
}

static bool write_range(int fd, const char *bytes, size_t start, size_t end)
{
	for (ssize_t put; start < end; start += (size_t)put)
		if ((put = TEMP_FAILURE_RETRY(
			     pwrite(fd, bytes + start, end - start, (off_t)start))) <= 0)
			return false;
	return true;
}

bool tacho_copy_mapped(int fd, const void *bytes, size_t size)
{
	return write_range(fd, bytes, HEAD_BYTES, size) &&
	       write_range(fd, bytes, 0, TACHO_MIN(size, HEAD_BYTES));
}

/* A file in memory, if the images' share of that has room for this many bytes; else -1. */
static int open_in_memory(const struct tacho_image *image, size_t size)
{
	struct tacho_images *set = image->state->set;

	if (size > MAX_BYTES_EACH || set->snapshot_bytes > MAX_BYTES_IN_ALL)
		return -1;
	set->snapshot_bytes += size;
	image->state->snapshot_bytes += size;
	return memfd_create("image", MFD_CLOEXEC);
}

bool tacho_image_needs_snapshot(const struct tacho_image *image, const char *path)
{
	return !image->state->set->end.tv_sec && !is_installed(path);
}

int tacho_image_snapshot(const struct tacho_image *image, int fd, const char *path)
{
	struct stat status;

	if (!tacho_image_needs_snapshot(image, path) || fstat(fd, &status) != 0)
		return fd;

	const size_t size = (size_t)status.st_size;
	const int copy = open_in_memory(image, size);
	if (copy < 0)
		return fd;

	/* The kernel writes a probe's breakpoint into any private mapping that is read-only. */
	void *bytes = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	const bool copied = bytes != MAP_FAILED && tacho_copy_mapped(copy, bytes, size);
	if (bytes != MAP_FAILED)
		munmap(bytes, size);
	close(copied ? fd : copy);
	return copied ? copy : fd;
}

int tacho_image_copy_held(const struct tacho_image *image)
{
	const struct tacho_bytes held = image->state->held;
	int fd = held.data ? open_in_memory(image, held.size) : -1;

	if (held.data && fd < 0)
		tacho_image_warn(image, TACHO_WARN_NOT_CACHED, tacho_spool_open(&fd));
	if (fd < 0 || tacho_copy_mapped(fd, held.data, held.size))
		return fd;
	close(fd);
	return -1;
}
