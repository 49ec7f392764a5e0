/* How names and numbers are written in the formats. */
#ifndef TACHO_EXPORT_SPELLING_H
#define TACHO_EXPORT_SPELLING_H

#include "profile/stack_table.h"
#include "stack/short_name.h"

typedef void tacho_speller(struct tacho_text *out, const char *name);

/** As tacho_text_name, for XML or HTML text and attributes. */
void tacho_text_xml(struct tacho_text *out, const char *name);

/** value / 10^decimals, exactly, with no zeros at the end of a fraction. */
void tacho_text_fixed(struct tacho_text *out, uint64_t value, int decimals);

/** A track as users know it: "name (tid)". Not escaped. */
void tacho_text_track(struct tacho_text *out, const struct tacho_track *track);

/** Stacks as text, from pieces that are made once for each site. All zeros is none. */
struct tacho_spelling {
	const struct tacho_stack_table *stack_table;
	struct tacho_text pieces;
	size_t *starts;
	uint32_t *path;
};

/** With no speller, a site's piece is its number. */
TACHO_MUST_CHECK struct tacho_error *tacho_spelling_init(
	struct tacho_spelling *spelling, const struct tacho_stack_table *stack_table,
	tacho_speller *spell, char separator);
void tacho_spelling_fini(struct tacho_spelling *spelling);

/** Append a node's stack, the root first. */
void tacho_spelling_add(const struct tacho_spelling *spelling, uint32_t node,
			struct tacho_text *out);

#endif
