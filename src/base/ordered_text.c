#include "base/ordered_text.h"

#include <pthread.h>

#define PIECES_PER_WORKER 4

struct ordered_run {
	struct tacho_ordered_text *of;
	size_t window;
	pthread_mutex_t lock; /* for all below, and the spares */
	pthread_cond_t passed;
	size_t next, failed_piece;
	bool is_passing;
	struct ready_piece {
		struct tacho_text text;
		bool is_ready;
	} ready[PIECES_PER_WORKER * TACHO_MAX_WORKERS];
};

void tacho_ordered_text_fini(struct tacho_ordered_text *text)
{
	tacho_vec_each(spare, &text->spares)
		tacho_text_fini(spare);
	tacho_vec_fini(&text->spares);
}

static void keep_spare(struct ordered_run *run, struct tacho_text text)
{
	text.length = 0;
	if (text.failed || !tacho_vec_push(&run->of->spares, text))
		tacho_text_fini(&text);
}

static struct tacho_error *fail_at(struct ordered_run *run, size_t piece, struct tacho_error *err)
{
	if (err)
		run->failed_piece = TACHO_MIN(run->failed_piece, piece);
	pthread_cond_broadcast(&run->passed);
	return err;
}

/* Whoever finds the next piece ready passes it on, so the others need not wait for their turn. */
static struct tacho_error *pass_on_ready(struct ordered_run *run)
{
	for (struct ready_piece *piece; !run->is_passing && run->next < run->failed_piece &&
					(piece = &run->ready[run->next % run->window])->is_ready;) {
		struct tacho_text text = piece->text;

		*piece = (struct ready_piece){ 0 };
		run->is_passing = true;
		pthread_mutex_unlock(&run->lock);

		struct tacho_error *err = run->of->pass_on(run->of->context, &text);

		pthread_mutex_lock(&run->lock);
		run->is_passing = false;
		keep_spare(run, text);
		TACHO_TRY(fail_at(run, run->next++, err));
	}
	return NULL;
}

static struct tacho_error *make_piece(void *context, size_t piece, unsigned worker)
{
	struct ordered_run *run = context;
	struct tacho_ordered_text *of = run->of;
	struct tacho_text text = { 0 };

	pthread_mutex_lock(&run->lock);
	while (piece < run->failed_piece && piece >= run->next + run->window)
		pthread_cond_wait(&run->passed, &run->lock);

	const bool is_wanted = piece < run->failed_piece;
	/* The last to be given back is the likeliest to be in this CPU's cache. */
	if (is_wanted && of->spares.count)
		text = of->spares.items[--of->spares.count];
	pthread_mutex_unlock(&run->lock);
	if (!is_wanted)
		return NULL;

	struct tacho_error *err = of->make(of->context, piece, worker, &text);

	err = err ? err : tacho_text_check(&text);
	pthread_mutex_lock(&run->lock);
	run->ready[piece % run->window] = (struct ready_piece){ text, true };
	err = err ? fail_at(run, piece, err) : pass_on_ready(run);
	pthread_mutex_unlock(&run->lock);
	return err;
}

struct tacho_error *tacho_ordered_text_run(struct tacho_ordered_text *text, size_t count)
{
	struct ordered_run run = {
		.of = text,
		.window = (size_t)PIECES_PER_WORKER * tacho_pool_workers(text->pool),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.passed = PTHREAD_COND_INITIALIZER,
		.failed_piece = SIZE_MAX,
	};
	struct tacho_error *err = tacho_pool_run(text->pool, count, make_piece, &run);

	for (size_t i = 0; i < run.window; i++)
		tacho_text_fini(&run.ready[i].text);
	pthread_cond_destroy(&run.passed);
	pthread_mutex_destroy(&run.lock);
	return err;
}
