#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

#define MAX_DEFAULT_WORKERS 16
#define ADDRESSES_PER_WORKER                                                                       \
	((rlim_t)64 << 20) /* its stack takes 8 MiB, and the work needs the rest */

struct worker {
	struct tacho_pool *pool;
	pthread_t thread;
};

struct tacho_pool {
	pthread_mutex_t lock; /* guards all below */
	pthread_cond_t work, idle;
	bool closing;

	tacho_job *run;
	void *context;
	size_t next, count, running;
	struct tacho_error *error;
	size_t failed_job;

	struct {
		pthread_t thread;
		pthread_cond_t changed;
		bool started;
		tacho_aside *run; /* NULL: it is free */
		void *context;
	} aside;

	unsigned size, started;
	struct worker workers[];
};

unsigned tacho_allowed_cpus(void)
{
	cpu_set_t cpus;

	/* It fails only if there are more than the set can hold. */
	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus)
							      : CPU_SETSIZE;
}

struct tacho_pool *tacho_pool_new(unsigned workers)
{
	const unsigned allowed = tacho_allowed_cpus();
	struct rlimit addresses;

	workers = workers ? TACHO_MIN(workers, TACHO_MAX_WORKERS)
			  : TACHO_MIN(allowed, MAX_DEFAULT_WORKERS);
	if (getrlimit(RLIMIT_AS, &addresses) == 0 &&
	    addresses.rlim_cur / ADDRESSES_PER_WORKER < workers)
		workers = (unsigned)TACHO_MAX(addresses.rlim_cur / ADDRESSES_PER_WORKER, 1);

	struct tacho_pool *pool = calloc(1, sizeof(*pool) + workers * sizeof(pool->workers[0]));
	if (!pool)
		return NULL;
	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work, NULL);
	pthread_cond_init(&pool->idle, NULL);
	pthread_cond_init(&pool->aside.changed, NULL);
	pool->size = workers;
	pool->started = 1;
	return pool;
}

void tacho_pool_free(struct tacho_pool *pool)
{
	if (!pool)
		return;
	tacho_pool_finish_aside(pool);
	pthread_mutex_lock(&pool->lock);
	pool->closing = true;
	pthread_cond_broadcast(&pool->work);
	pthread_cond_broadcast(&pool->aside.changed);
	pthread_mutex_unlock(&pool->lock);
	if (pool->aside.started)
		pthread_join(pool->aside.thread, NULL);
	pthread_cond_destroy(&pool->aside.changed);
	for (unsigned i = 1; i < pool->started; i++)
		pthread_join(pool->workers[i].thread, NULL);
	pthread_cond_destroy(&pool->idle);
	pthread_cond_destroy(&pool->work);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

unsigned tacho_pool_workers(const struct tacho_pool *pool)
{
	return pool ? pool->size : 1;
}

/* Run jobs until none is left to start. Called, and returns, with the lock held. */
static void drain(struct tacho_pool *pool, unsigned worker)
{
	while (pool->next < pool->count) {
		size_t job = pool->next++;

		pool->running++;
		pthread_mutex_unlock(&pool->lock);
		struct tacho_error *err = pool->run(pool->context, job, worker);
		pthread_mutex_lock(&pool->lock);
		pool->running--;

		if (err && (!pool->error || job < pool->failed_job)) {
			tacho_error_free(pool->error);
			pool->error = TACHO_STEAL(err);
			pool->failed_job = job;
			pool->next = pool->count;
		}
		tacho_error_free(err);
	}
}

static void *serve(void *argument)
{
	struct worker *worker = argument;
	struct tacho_pool *pool = worker->pool;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		drain(pool, (unsigned)(worker - pool->workers));
		pthread_cond_signal(&pool->idle);
		pthread_cond_wait(&pool->work, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* Signals are for the caller's threads, but for a worker's own faults and broken pipes. */
static bool start_thread(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t blocked, old;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGSEGV);
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &blocked, &old);

	const bool started = pthread_create(thread, NULL, run, context) == 0;
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return started;
}

struct tacho_error *tacho_pool_run(struct tacho_pool *pool, size_t count, tacho_job *run,
				   void *context)
{
	for (size_t job = 0; !pool && job < count; job++)
		TACHO_TRY(run(context, job, 0));
	if (!pool)
		return NULL;
	pthread_mutex_lock(&pool->lock);
	pool->run = run;
	pool->context = context;
	pool->next = 0;
	pool->count = count;

	/* If a thread cannot start, those that did share its work. */
	while (pool->started < TACHO_MIN(pool->size, count)) {
		struct worker *worker = &pool->workers[pool->started];

		worker->pool = pool;
		if (!start_thread(&worker->thread, serve, worker))
			break;
		pool->started++;
	}
	if (count > 1)
		pthread_cond_broadcast(&pool->work);
	drain(pool, 0);
	while (pool->running)
		pthread_cond_wait(&pool->idle, &pool->lock);

	struct tacho_error *err = TACHO_STEAL(pool->error);
	pthread_mutex_unlock(&pool->lock);
	return err;
}

static void *serve_aside(void *argument)
{
	struct tacho_pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (!pool->closing) {
		if (pool->aside.run) {
			pthread_mutex_unlock(&pool->lock);
			pool->aside.run(pool->aside.context);
			pthread_mutex_lock(&pool->lock);
			pool->aside.run = NULL;
			pthread_cond_broadcast(&pool->aside.changed);
		}
		pthread_cond_wait(&pool->aside.changed, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

bool tacho_pool_start_aside(struct tacho_pool *pool, tacho_aside *run, void *context)
{
	pthread_mutex_lock(&pool->lock);
	if (pool->size > 1 && !pool->aside.started)
		pool->aside.started = start_thread(&pool->aside.thread, serve_aside, pool);

	const bool taken = pool->aside.started && !pool->aside.run;
	if (taken) {
		pool->aside.run = run;
		pool->aside.context = context;
		pthread_cond_broadcast(&pool->aside.changed);
	}
	pthread_mutex_unlock(&pool->lock);
	return taken;
}

void tacho_pool_finish_aside(struct tacho_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	while (pool->aside.run)
		pthread_cond_wait(&pool->aside.changed, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}
