/*
 * In place of base/pool.c, to measure on a few CPUs what would happen on many. It runs the jobs one
 * after another, each as the worker that would be free first, and times them. Each run adds a line
 * to standard error: "pool", and the CPU seconds of all jobs, of the longest, and of the busiest
 * worker.
 */
#include <stdio.h>

#include "base/clock.h"
#include "base/pool.h"

#define PRETENDED_CPUS 16

struct tacho_pool {
	unsigned size;
};

unsigned tacho_allowed_cpus(void)
{
	return PRETENDED_CPUS;
}

struct tacho_pool *tacho_pool_new(unsigned workers)
{
	struct tacho_pool *pool = malloc(sizeof(*pool));

	if (pool)
		pool->size = workers ? TACHO_MIN(workers, TACHO_MAX_WORKERS) : PRETENDED_CPUS;
	return pool;
}

void tacho_pool_free(struct tacho_pool *pool)
{
	free(pool);
}

unsigned tacho_pool_workers(const struct tacho_pool *pool)
{
	return pool ? pool->size : 1;
}

struct tacho_error *tacho_pool_run(struct tacho_pool *pool, size_t count, tacho_job *run,
				   void *context)
{
	uint64_t busy_ns[TACHO_MAX_WORKERS] = { 0 }, all_ns = 0, longest_ns = 0, busiest_ns = 0;
	uint64_t now_ns = tacho_clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

	for (size_t job = 0; job < count; job++) {
		const uint64_t start_ns = now_ns;
		unsigned worker = 0;

		for (unsigned i = 1; i < tacho_pool_workers(pool); i++)
			worker = busy_ns[i] < busy_ns[worker] ? i : worker;
		TACHO_TRY(run(context, job, worker));
		now_ns = tacho_clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
		all_ns += now_ns - start_ns;
		busy_ns[worker] += now_ns - start_ns;
		longest_ns = TACHO_MAX(longest_ns, now_ns - start_ns);
		busiest_ns = TACHO_MAX(busiest_ns, busy_ns[worker]);
	}
	if (count)
		fprintf(stderr, "pool %.6f %.6f %.6f\n", (double)all_ns / 1e9,
			(double)longest_ns / 1e9, (double)busiest_ns / 1e9);
	return NULL;
}

/* The caller then does that work itself, so it counts as serial. */
bool tacho_pool_start_aside(struct tacho_pool *pool, tacho_aside *run, void *context)
{
	(void)pool;
	(void)run;
	(void)context;
	return false;
}

void tacho_pool_finish_aside(struct tacho_pool *pool)
{
	(void)pool;
}
