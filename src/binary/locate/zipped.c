#include "binary/locate/zipped.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

const char *tacho_zipped_split(const char *path, char out_zip[PATH_MAX])
{
	const char *separator = NULL;

	/* The last, as a directory's name may end in '!' too. */
	for (const char *at = path; (at = strstr(at, TACHO_ZIP_SEPARATOR)); at++)
		separator = at;
	if (!separator || separator - path >= PATH_MAX)
		return NULL;
	*(char *)mempcpy(out_zip, path, (size_t)(separator - path)) = '\0';
	return separator + strlen(TACHO_ZIP_SEPARATOR);
}

int tacho_zipped_copy(int zip_fd, const struct tacho_zip_member *member)
{
	const int fd = memfd_create("member", MFD_CLOEXEC);
	const off_t end = (off_t)(member->offset + member->size);

	for (off_t at = (off_t)member->offset; fd >= 0 && at < end;) {
		if (TEMP_FAILURE_RETRY(sendfile(fd, zip_fd, &at, (size_t)(end - at))) <= 0) {
			close(fd);
			return -1;
		}
	}
	return fd;
}

int tacho_zipped_open(int zip_fd, const char *name)
{
	TACHO_AUTOCLOSE const int fd = zip_fd;
	struct tacho_zip_member member;

	return tacho_zip_member_named(fd, name, &member) ? tacho_zipped_copy(fd, &member) : -1;
}
