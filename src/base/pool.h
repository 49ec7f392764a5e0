/* Worker threads. They start when there is first work for them; the caller is worker 0. */
#ifndef TACHO_BASE_POOL_H
#define TACHO_BASE_POOL_H

#include "base/error.h"

#define TACHO_MAX_WORKERS 64

struct tacho_pool;

typedef struct tacho_error *tacho_job(void *context, size_t job, unsigned worker);

/** How many CPUs this process may use. */
unsigned tacho_allowed_cpus(void);

/** 0 workers: one for each CPU that this process may use, up to 16. NULL without memory. */
struct tacho_pool *tacho_pool_new(unsigned workers);
void tacho_pool_free(struct tacho_pool *pool);
TACHO_DEFINE_SCOPED(tacho_pool, tacho_pool_free)

/* To these two, NULL is a pool of one. */

unsigned tacho_pool_workers(const struct tacho_pool *pool);

/**
 * Run jobs 0 to count - 1, started in that order, and wait for them. Not from within a job.
 *
 * After a failure no more start, and the error of the lowest failing job is returned.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_pool_run(struct tacho_pool *pool, size_t count,
						    tacho_job *run, void *context);

typedef void tacho_aside(void *context);

/**
 * Start work on a thread of its own, beside the caller and the jobs. From any thread.
 *
 * False, with nothing started, in a pool of one worker and while earlier such work goes on.
 */
bool tacho_pool_start_aside(struct tacho_pool *pool, tacho_aside *run, void *context);

/** Wait for that work, if there is any. Not from within a job. */
void tacho_pool_finish_aside(struct tacho_pool *pool);

#endif
