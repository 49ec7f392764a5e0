/*
 * Copies of profiled files, named BUILD-ID.KIND, in one folder of bounded size.
 *
 * A file appears whole or not at all and never changes, so any number of processes may share it.
 */
#ifndef TACHO_BINARY_CACHE_H
#define TACHO_BINARY_CACHE_H

#include "base/text.h"

/** Append the folder's path; false if the user has no cache folder. */
bool tacho_cache_folder(struct tacho_text *out);

#endif
