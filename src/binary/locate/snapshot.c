#include "binary/locate/snapshot.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "binary/image_state.h"

#define MAX_BYTES_EACH (64 << 20)
#define MAX_BYTES_IN_ALL (256 << 20)

/* Package managers replace files, and never write to them. */
static bool is_installed(const char *path)
{
	return tacho_starts_with(path, "/usr/") && !tacho_starts_with(path, "/usr/local/");
}

int tacho_image_snapshot(const struct tacho_image *image, int fd, const char *path)
{
	struct tacho_images *set = image->state->set;
	struct stat status;
	off_t done = 0;

	if (set->end.tv_sec || is_installed(path) || fstat(fd, &status) != 0 ||
	    status.st_size > MAX_BYTES_EACH ||
	    atomic_fetch_add(&set->snapshot_bytes, (uint64_t)status.st_size) > MAX_BYTES_IN_ALL)
		return fd;

	int copy = memfd_create("image", MFD_CLOEXEC);
	if (copy < 0)
		return fd;
	while (done < status.st_size &&
	       sendfile(copy, fd, &done, (size_t)(status.st_size - done)) > 0)
		continue;
	close(done == status.st_size ? fd : copy);
	return done == status.st_size ? copy : fd;
}
