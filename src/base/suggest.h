/* "Did you mean": the names nearest to one that was not found. */
#ifndef TACHO_BASE_SUGGEST_H
#define TACHO_BASE_SUGGEST_H

#include "base/error.h"

#define TACHO_SUGGESTIONS 3

/** Set `wanted` and leave the rest zero. The names offered must outlive it. */
struct tacho_suggest {
	const char *wanted;
	const char *names[TACHO_SUGGESTIONS]; /* nearest first */
	unsigned distances[TACHO_SUGGESTIONS];
	unsigned count;
};

/** Keep the name if it is among the nearest so far. Case plays no part. */
void tacho_suggest_offer(struct tacho_suggest *suggest, const char *name);

/** Begin err's remedy with "did you mean ...?" if any name was near. Takes err and returns it. */
TACHO_NEW_ERROR struct tacho_error *tacho_suggest_advise(const struct tacho_suggest *suggest,
							 struct tacho_error *err);

#endif
