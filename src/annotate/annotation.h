/* One function's samples, by instruction or by source line: rows for any front end to show. */
#ifndef TACHO_ANNOTATE_ANNOTATION_H
#define TACHO_ANNOTATE_ANNOTATION_H

#include "annotate/hot_functions.h"
#include "annotate/sources.h"
#include "base/arena.h"
#include "binary/disassembler.h"

enum tacho_annotation_view {
	TACHO_VIEW_MIXED,  /* instructions, under the source lines that they come from */
	TACHO_VIEW_CODE,   /* instructions alone */
	TACHO_VIEW_SOURCE, /* the function's own lines; inlined code counts for its call */
	TACHO_VIEW_LINES,  /* the innermost lines that have samples, hottest first */
};

#define TACHO_NO_ROW SIZE_MAX

struct tacho_annotation_row {
	enum {
		TACHO_ROW_INSTRUCTION,
		TACHO_ROW_SOURCE,
		TACHO_ROW_GAP, /* source lines are left out here, or another file begins */
	} kind;
	struct tacho_total hits; /* in the mixed view, only instructions have any */
	const char *text;	 /* fit for a terminal; empty for source that is missing */
	const char *file;	 /* NULL: unknown */
	uint32_t line;		 /* 0: unknown */
	const char *inlined;	 /* the inlined function that the line is in, or NULL */

	/* Of instructions. */
	uint64_t address; /* as in the ELF file, if there is one */
	struct tacho_bytes code;
	enum tacho_flow flow;
	size_t target_row;	/* of a jump within the function, else TACHO_NO_ROW */
	uint64_t target_offset; /* in the image, of a direct jump or call; else 0 */
};

/** All zeros is empty. */
struct tacho_annotation {
	enum tacho_annotation_view view; /* a runtime's function has only its source to show */
	TACHO_VEC(struct tacho_annotation_row) rows;
	struct tacho_arena arena;
};

struct tacho_annotation_opts {
	enum tacho_annotation_view view;
	bool intel_syntax;
	struct tacho_sources *sources;
};

/**
 * Fill an empty annotation, which must not outlive the images.
 *
 * Fails with TACHO_ERR_NOT_FOUND if the function's code, or the lines that the view is made of,
 * cannot be had, and with TACHO_ERR_UNSUPPORTED if the code cannot be disassembled.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_annotate(const struct tacho_hot_function *function,
						    const struct tacho_annotation_opts *opts,
						    struct tacho_annotation *out);
void tacho_annotation_fini(struct tacho_annotation *annotation);

#endif
