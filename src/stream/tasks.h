/* A recording's threads as a tree of who started whom, each with its last name and mappings. */
#ifndef TACHO_STREAM_TASKS_H
#define TACHO_STREAM_TASKS_H

#include "stream/stream.h"

/** It lasts for the call that it is given to. */
struct tacho_listed_task {
	int32_t pid, tid;
	int32_t parent_tid; /* -1: its start was not recorded */
	size_t depth;	    /* how many ancestors it has */
	const char *name;
	const struct tacho_maps *maps; /* of its process */
};

typedef struct tacho_error *tacho_task_visitor(void *context, const struct tacho_listed_task *task);

/** Run the stream. Then visit each of the host's threads, and after it its children by their ids.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_stream_each_task(struct tacho_stream *stream,
							    tacho_task_visitor *visit,
							    void *context);

#endif
