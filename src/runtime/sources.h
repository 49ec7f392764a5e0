/* Noting which source files a process has loaded, so that no other text is shown as theirs. */
#ifndef TACHO_RUNTIME_SOURCES_H
#define TACHO_RUNTIME_SOURCES_H

#include "runtime/functions.h"

/** What holds for every file that a process names. */
struct tacho_source_origin tacho_source_origin_of_process(int32_t pid);

/** Set the origin of the functions from the `first` on, which that process has just given. */
void tacho_runtime_functions_set_origin(struct tacho_runtime_functions *functions, uint32_t first,
					int32_t pid, struct tacho_source_origin of_process);

#endif
