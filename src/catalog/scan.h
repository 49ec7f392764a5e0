/* Reading what the sources are made of: directories, lines and numbers. */
#ifndef TACHO_CATALOG_SCAN_H
#define TACHO_CATALOG_SCAN_H

#include "base/arena.h"
#include "base/text.h"

struct tacho_names {
	const char **items;
	size_t count;
};

/** The sorted names in the directory at a formatted path, but hidden ones. None if it is
 * unreadable.
 */
TACHO_MUST_CHECK TACHO_PRINTF(3,
			      4) struct tacho_error *tacho_scan_directory(struct tacho_arena *arena,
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

/** A table as a user saved it. The text has no byte order mark, and its lines end with \n. */
struct tacho_table_file {
	const char *path;
	struct tacho_text text;
	char *rest; /* what is not read yet; NULL past the end */
	unsigned line;
};

/** Read the file at `path`; or, unless it is NULL, take `content` for what that holds. */
TACHO_MUST_CHECK struct tacho_error *tacho_table_file_init(struct tacho_table_file *file,
							   const char *path, const char *content);
void tacho_table_file_fini(struct tacho_table_file *file);

/** The next line that is neither blank nor a # comment, trimmed; NULL at the end. */
char *tacho_table_file_line(struct tacho_table_file *file);

/** Put the path and the current line before err's cause. Takes err, or NULL, and returns it. */
TACHO_MUST_CHECK struct tacho_error *tacho_table_file_blame(const struct tacho_table_file *file,
							    struct tacho_error *err);

/** A new error about the current line, from a remedy, which may be NULL, and a formatted cause. */
#define tacho_table_file_refuse(file, remedy, ...)                                                 \
	tacho_table_file_blame(file, tacho_error_new(TACHO_ERR_FORMAT, remedy, __VA_ARGS__))

/** Replace a string, unless it is NULL, with a copy in the arena; false without memory. */
bool tacho_scan_keep(struct tacho_arena *arena, const char **string);

/** Cut the white space from both ends, in place. */
char *tacho_scan_trim(char *text);

#endif
