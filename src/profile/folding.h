/*
 * Where only functions matter, a function's start can stand for all of its offsets, which makes far
 * fewer keys. The profile is the same whether or not a sample is folded.
 */
#ifndef TACHO_PROFILE_FOLDING_H
#define TACHO_PROFILE_FOLDING_H

#include "binary/symtab.h"

/** For one worker. All zeros folds nothing. The images must stay loaded. */
struct tacho_folding {
	bool is_on;
	TACHO_VEC(struct tacho_image_folding {
		bool is_known;
		const struct tacho_symtab *symbols;
	}) images;
};

void tacho_folding_fini(struct tacho_folding *folding);

/**
 * The symbols to fold an image's offsets by, or NULL. It does not wait for another worker to load
 * them, and then returns false, as it is worth asking again.
 */
bool tacho_folding_find(struct tacho_folding *folding, const struct tacho_image *image,
			const struct tacho_symtab **out);

#endif
