#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

struct tacho_error *tacho_file_open(const char *path, int *out_fd, struct stat *out_status)
{
	if (stat(path, out_status) != 0)
		return tacho_error_os(errno, "cannot open %s", path);
	if (S_ISREG(out_status->st_mode)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

		if (fd < 0)
			return tacho_error_os(errno, "cannot open %s", path);
		if (fstat(fd, out_status) == 0 && S_ISREG(out_status->st_mode)) {
			*out_fd = fd;
			return NULL;
		}
		close(fd);
	}
	return tacho_error_new(TACHO_ERR_INVALID, NULL, "%s is not a regular file", path);
}

struct tacho_error *tacho_file_read_fd(int fd, const char *name, struct tacho_text *out)
{
	const size_t step = 64 * 1024;

	for (;;) {
		char *to = tacho_text_extend(out, step);
		if (!to)
			return tacho_error_no_memory();

		ssize_t got = TEMP_FAILURE_RETRY(read(fd, to, step));
		out->length -= step - (got > 0 ? (size_t)got : 0);
		if (got <= 0)
			return got ? tacho_error_os(errno, "cannot read %s", name) : NULL;
	}
}

struct tacho_error *tacho_file_read(const char *path, struct tacho_text *out)
{
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;

	TACHO_TRY(tacho_file_open(path, &fd, &status));
	return tacho_file_read_fd(fd, path, out);
}

bool tacho_file_line(char *out, size_t size, const char *path, ...)
{
	char name[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);

	TACHO_AUTOCLOSE int fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t got = fd < 0 ? -1 : read(fd, out, size - 1);
	out[got < 0 ? 0 : got] = '\0';
	out[strcspn(out, "\r\n")] = '\0';
	return got >= 0;
}

struct tacho_error *tacho_file_write(int fd, const void *bytes, size_t size, const char *name)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (put < 0)
			return tacho_error_os(errno, "cannot write %s", name);
		done += (size_t)put;
	}
	return NULL;
}

struct tacho_error *tacho_text_flush(struct tacho_text *text, int fd, const char *name)
{
	size_t length = text->length;

	TACHO_TRY(tacho_text_check(text));
	text->length = 0;
	return tacho_file_write(fd, text->bytes, length, name);
}

bool tacho_file_path(int fd, char out[PATH_MAX])
{
	char link[32];

	snprintf(link, sizeof(link), TACHO_FD_PATH, fd);

	const ssize_t length = readlink(link, out, PATH_MAX - 1);
	out[TACHO_MAX(length, 0)] = '\0';
	return out[0] == '/';
}

void tacho_make_directories(const char *path)
{
	TACHO_AUTOFREE char *copy = strdup(path);

	for (char *slash = copy; slash && *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(copy, 0700);
		*slash = '/';
	}
}
