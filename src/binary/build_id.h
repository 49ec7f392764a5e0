/* Build-ids: comparing them, and reading those of files and of the running kernel. */
#ifndef TACHO_BINARY_BUILD_ID_H
#define TACHO_BINARY_BUILD_ID_H

#include <tacho/records.h>

#include "base/macros.h"

/** Recordings hold no more bytes than this, so longer ids are cut. */
#define TACHO_BUILD_ID_MAX 20
#define TACHO_BUILD_ID_TEXT (2 * TACHO_BUILD_ID_MAX + 1)

/** Whether it has a byte that is not zero. */
bool tacho_build_id_is_set(const struct tacho_build_id *id);

/** Old recordings pad short ids with zeros, so those do not count. */
bool tacho_build_id_equal(const struct tacho_build_id *a, const struct tacho_build_id *b);

/** Write it in hexadecimal, without such padding. Returns `out`. */
char *tacho_build_id_text(const struct tacho_build_id *id, char out[TACHO_BUILD_ID_TEXT]);

/** Read the pairs of hexadecimal digits that a text begins with, and return what follows. */
const char *tacho_build_id_parse(const char *text, struct tacho_build_id *out);

/* Each of these gives an id of size 0 if there is none to read. */

struct Elf;

struct tacho_build_id tacho_build_id_of_elf(struct Elf *elf);
struct tacho_build_id tacho_build_id_of_fd(int fd);
struct tacho_build_id tacho_build_id_of_file(const char *path);
struct tacho_build_id tacho_build_id_of_kernel(void);
/** `name` is as in /proc/modules, with or without brackets around it. */
struct tacho_build_id tacho_build_id_of_module(const char *name);
struct tacho_build_id tacho_build_id_of_vdso(void);
struct tacho_build_id tacho_build_id_of_bytes(const void *bytes, size_t size);

/** A file in memory with a copy of this process's vDSO, or -1. */
int tacho_vdso_open(void);

#endif
