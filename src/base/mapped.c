#include "base/mapped.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/mapped_guard.h"

static struct tacho_error *read_all(int fd, unsigned char *bytes, size_t size, const char *name)
{
	for (size_t done = 0; done < size;) {
		const ssize_t got =
			TEMP_FAILURE_RETRY(pread(fd, bytes + done, size - done, (off_t)done));

		if (got < 0)
			return tacho_error_os(errno, "cannot read %s", name);
		if (!got)
			return tacho_error_new(TACHO_ERR_OS, "run the command again",
					       "%s was truncated while it was being read", name);
		done += (size_t)got;
	}
	return NULL;
}

struct tacho_error *tacho_mapped_init(struct tacho_mapped *mapped, int fd, size_t size,
				      const char *name)
{
	const bool map = tacho_mapped_guard_should_map(size);
	void *bytes = !size ? NULL
		      : map ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0)
			    : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);

	if (bytes == MAP_FAILED)
		return tacho_error_os(errno, "cannot map %s", name);
	*mapped = (struct tacho_mapped){ bytes, size, map ? tacho_mapped_watch_new(fd) : NULL };

	struct tacho_error *err = map ? NULL : read_all(fd, bytes, size, name);
	if (err)
		tacho_mapped_fini(mapped);
	return err;
}

void tacho_mapped_fini(struct tacho_mapped *mapped)
{
	tacho_mapped_watch_free(mapped->watch);
	if (mapped->bytes)
		munmap((void *)mapped->bytes, mapped->size);
	*mapped = (struct tacho_mapped){ 0 };
}
