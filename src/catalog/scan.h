/* Reading what the sources are made of: folders, lines and numbers. */
#ifndef TACHO_CATALOG_SCAN_H
#define TACHO_CATALOG_SCAN_H

#include "base/arena.h"
#include "base/error.h"

struct tacho_names {
	const char **items;
	size_t count;
};

/** The sorted names in the folder at a formatted path, but hidden ones. None if it is unreadable.
 */
TACHO_MUST_CHECK TACHO_PRINTF(3, 4) struct tacho_error *tacho_scan_folder(struct tacho_arena *arena,
									  struct tacho_names *out,
									  const char *path, ...);

/** Whether anything exists at a formatted path. */
TACHO_PRINTF(1, 2) bool tacho_scan_exists(const char *path, ...);

/** Whether all of the text is a decimal or 0x number that fits. */
bool tacho_scan_number(const char *text, uint64_t *out);

/** Whether all of the text is hexadecimal, with or without 0x, and fits. */
bool tacho_scan_hex(const char *text, uint64_t *out);

/** Whether the text is a list such as "0-7,32" of numbers below 64; *out has a bit for each. */
bool tacho_scan_bits(const char *text, uint64_t *out);

/** Read the number that begins a text such as "6.1e-5MiB", in any locale; returns the rest. */
const char *tacho_scan_scale(const char *text, double *out);

/** Cut the white space from both ends, in place. */
char *tacho_scan_trim(char *text);

#endif
