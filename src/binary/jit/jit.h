/* Code that a process made while it ran, as its perf map and jitdump files describe it. */
#ifndef TACHO_BINARY_JIT_JIT_H
#define TACHO_BINARY_JIT_JIT_H

#include "base/cursor.h"
#include "base/file.h"
#include "base/mapped.h"
#include "binary/symtab.h"

enum tacho_jit_file {
	TACHO_JIT_MAP,
	TACHO_JIT_DUMP,
	TACHO_JIT_FILE_COUNT
};

/** What the cache and archives end the file's name with. */
const char *tacho_jit_suffix(enum tacho_jit_file file);

/** Where the process wrote it; NULL if it has no such file. */
const char *tacho_jit_path(const struct tacho_image *image, enum tacho_jit_file file);

/**
 * Map the best copy of one of the files; false if there is none.
 *
 * With `out_owner`, it may be anyone's. Without, another user's needs `force`, or leaves a warning.
 */
bool tacho_jit_map_file(const struct tacho_image *image, enum tacho_jit_file file,
			struct tacho_mapped *out, uid_t *out_owner);

/** The symbol of the perf map's last line that covers an address, or NULL. */
const struct tacho_symbol *tacho_perf_map_symbol(const struct tacho_image *image, uint64_t address);

/** Read what running processes have added to maps that are loaded. No symbol may be in lookup. */
void tacho_perf_maps_follow(const struct tacho_images *images);

/* These answer for offsets that tacho_image_jit_offset found in a jitdump, and for no others. */

const struct tacho_symbol *tacho_jitdump_symbol(const struct tacho_image *image, uint64_t offset);

struct tacho_jit_code {
	const unsigned char *bytes; /* of the whole function; they last as long as the image */
	uint64_t size, offset, runtime_addr;
	uint16_t machine;	     /* EM_* */
	struct tacho_bytes eh_frame; /* empty: none */
	bool maps_eh_frame;	     /* the process left room for it, after the code */
};

bool tacho_jitdump_code(const struct tacho_image *image, uint64_t offset,
			struct tacho_jit_code *out);

/** Stepping through a function's lines. The first three members describe the current one. */
struct tacho_jit_lines {
	uint64_t offset; /* in the function; the line holds from there on */
	const char *file;
	uint32_t line;
	bool is_damaged; /* so it is unknown where the current one ends */
	uint64_t code_size, base, left;
	struct tacho_cursor cur;
};

struct tacho_jit_lines tacho_jitdump_lines(const struct tacho_image *image, uint64_t offset);

/** False past the last. */
bool tacho_jit_lines_next(struct tacho_jit_lines *lines);

/** The file lasts as long as the image. */
bool tacho_jitdump_line(const struct tacho_image *image, uint64_t offset, const char **out_file,
			uint32_t *out_line);

#endif
