/* How system calls change a process's descriptors. */
#ifndef TACHO_ANALYSIS_SPANS_DESCRIPTOR_EFFECTS_H
#define TACHO_ANALYSIS_SPANS_DESCRIPTOR_EFFECTS_H

#include "analysis/spans/call_type.h"
#include "analysis/spans/descriptor_paths.h"

/** Whether after it the threads of one process may differ in their descriptors, or two not. */
bool tacho_call_mixes_descriptors(const struct tacho_system_call *call);

/** When a call begins: another thread may get the descriptor that it closes before it returns. */
void tacho_descriptor_paths_before(struct tacho_descriptor_paths *paths,
				   const struct tacho_system_call *call);

/** When it has returned. */
TACHO_MUST_CHECK struct tacho_error *tacho_descriptor_paths_after(
	struct tacho_descriptor_paths *paths, const struct tacho_system_call *call);

#endif
