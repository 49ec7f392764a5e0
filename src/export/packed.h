/* The bulk of the page: varints, deflated and in base64. web/profile.js reads them. */
#ifndef TACHO_EXPORT_PACKED_H
#define TACHO_EXPORT_PACKED_H

#include "export/excerpts.h"
#include "export/sink.h"
#include "profile/stack_steps.h"

/** Write the sites, the nodes and the samples. That gives the tracks their counts. */
TACHO_MUST_CHECK struct tacho_error *tacho_page_pack(const struct tacho_stack_table *stack_table,
						     struct tacho_stack_steps *steps,
						     const struct tacho_excerpts *excerpts,
						     struct tacho_sink *sink);

#endif
