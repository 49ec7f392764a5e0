/* What libFuzzer calls. TACHO_FUZZ_TARGET chooses the target; without it, they are listed. */
#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"

#define ROW(name) { #name, fuzz_##name },

static const struct {
	const char *name;
	void (*run)(const uint8_t *data, size_t size);
} targets[] = { FUZZ_TARGETS(ROW) };

static size_t chosen;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizer looks for this name */
const char *__lsan_default_suppressions(void);

/* That library leaks when it gives up on a damaged format. */
const char *__lsan_default_suppressions(void)
{
	return "leak:libtraceevent.so\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const char *wanted = getenv("TACHO_FUZZ_TARGET");

	(void)argc;
	(void)argv;
	for (chosen = 0; chosen < TACHO_COUNT(targets); chosen++) {
		if (!wanted)
			puts(targets[chosen].name);
		else if (strcmp(wanted, targets[chosen].name) == 0)
			return 0;
	}
	if (wanted)
		fprintf(stderr, "there is no fuzz target %s\n", wanted);
	exit(wanted != NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	targets[chosen].run(data, size);
	return 0;
}

struct fuzz_file fuzz_file_of(const void *data, size_t size)
{
	struct fuzz_file file = { .fd = memfd_create("fuzz", MFD_CLOEXEC) };

	if (!fuzz_ok(tacho_file_write(file.fd, data, size, "the input")))
		abort();
	lseek(file.fd, 0, SEEK_SET);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

void fuzz_file_fini(struct fuzz_file *file)
{
	close(file->fd);
}

char *fuzz_string_of(const uint8_t *data, size_t size)
{
	char *string = calloc(size + 1, 1);

	if (!string)
		abort();
	return memcpy(string, data, size);
}

void fuzz_read(const char *string)
{
	volatile size_t length = string ? strlen(string) : 0;

	(void)length;
}

bool fuzz_ok(struct tacho_error *err)
{
	if (!err)
		return true;
	fuzz_read(tacho_error_cause(err));
	fuzz_read(tacho_error_remedy(err));
	tacho_error_free(err);
	return false;
}
