/* The source lines that the page carries: those with samples, and a few around them. */
#ifndef TACHO_EXPORT_EXCERPTS_H
#define TACHO_EXPORT_EXCERPTS_H

#include "annotate/sources.h"
#include "base/json.h"
#include "profile/stack_table.h"

/** All zeros is none. */
struct tacho_excerpts {
	struct tacho_table files;
	TACHO_VEC(struct excerpt_line) lines;
	bool by_module;
};

/** With `by_module`, a path is a file for each module: in a comparison, it has two versions. */
TACHO_MUST_CHECK struct tacho_error *tacho_excerpts_init(
	struct tacho_excerpts *excerpts, const struct tacho_profile *profile,
	const struct tacho_stack_table *stack_table, bool by_module);
void tacho_excerpts_fini(struct tacho_excerpts *excerpts);

/** A site's file as an index into the JSON array; TACHO_NO_ID if it has none. */
uint32_t tacho_excerpts_file(const struct tacho_excerpts *excerpts,
			     const struct tacho_stack_table_site *site);

/**
 * Write {path, changed, lines: {number: text}} for each file; no lines without source_paths.
 *
 * True if one of the files is private.
 */
bool tacho_excerpts_add_json(const struct tacho_excerpts *excerpts,
			     const struct tacho_source_paths *source_paths,
			     struct tacho_json *json);

#endif
