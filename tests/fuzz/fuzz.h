/* Fuzz targets: each gives arbitrary bytes to one parser, and asks for all that it can answer. */
#ifndef TACHO_TESTS_FUZZ_H
#define TACHO_TESTS_FUZZ_H

#include "base/error.h"

/* clang-format off */
#define FUZZ_TARGETS(X) \
	X(recording) X(spans) X(archive) X(folded) X(zip) \
	X(elf) X(go) X(lines) X(unwind) X(perf_map) X(jitdump) X(kallsyms) X(stored_symbols) \
	X(names) X(package) X(module) X(events) X(formula) X(oprofile_tables) X(vendor_tables) \
	X(cpython) X(hotspot) X(v8)
/* clang-format on */

#define FUZZ_TARGET(name) void fuzz_##name(const uint8_t *data, size_t size)
#define FUZZ_DECLARE(name) FUZZ_TARGET(name);
FUZZ_TARGETS(FUZZ_DECLARE)

/** A file in memory. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file_of(const void *data, size_t size);
void fuzz_file_fini(struct fuzz_file *file);

/** A copy that ends with NUL, for the caller to free. */
char *fuzz_string_of(const uint8_t *data, size_t size);

/** Read all of a string, which may be NULL, so that the sanitizer checks it. */
void fuzz_read(const char *string);

/** Read and free an error; true if there was none. */
bool fuzz_ok(struct tacho_error *err);

#endif
