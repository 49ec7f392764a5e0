/*
 * The names of samples that have no stack. A large program is sampled at so many addresses that
 * naming one misses the CPU's caches three times, so the names are put into their lines afterwards,
 * in batches, where those misses overlap.
 */
#ifndef TACHO_CLI_SCRIPT_LEAVES_H
#define TACHO_CLI_SCRIPT_LEAVES_H

#include "base/text.h"
#include "stack/recent_maps.h"

#define SCRIPT_LEAF_IMAGES 64

struct script_options;

/** For one thread. All zeros is empty. */
struct script_leaves {
	TACHO_VEC(struct script_leaf {
		size_t at; /* in the lines */
		uint64_t offset;
		const struct tacho_image *image;
		unsigned fields;
	}) waiting;
	struct tacho_recent_maps maps;
	struct script_leaf_image {
		const struct tacho_image *image;
		const struct tacho_symtab *symbols; /* to fetch ahead from, or NULL */
		struct tacho_text text;
	} images[SCRIPT_LEAF_IMAGES];
};

void script_leaves_fini(struct script_leaves *leaves);

/** Append `lines` to `out` with the names in their places, and forget those. */
void script_leaves_fill(struct script_leaves *leaves, const struct script_options *options,
			const struct tacho_text *lines, struct tacho_text *out);

#endif
