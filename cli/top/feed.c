#include "top/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/* Room for the header, which is written before anything reads, and for a slow refresh. */
#define PIPE_BYTES (1024 * 1024)

static void *record(void *context)
{
	struct top_feed *feed = context;

	feed->failure = tacho_recorder_run(feed->recorder, &feed->outcome);
	return NULL;
}

static struct tacho_error *start(struct top_feed *feed, const struct tacho_recorder_opts *opts)
{
	TACHO_TRY(tacho_recorder_open(opts, &feed->diagnostics, &feed->recorder));

	const int errnum = pthread_create(&feed->thread, NULL, record, feed);
	feed->running = !errnum;
	return errnum ? tacho_error_os(errnum, "cannot start a thread") : NULL;
}

struct tacho_error *top_feed_start(struct top_feed *feed, struct tacho_recorder_opts *opts)
{
	sigset_t all, old;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return tacho_error_os(errno, "cannot make a pipe");
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	feed->fd = ends[0];
	opts->output.writer.fd = ends[1];
	opts->keeping.no_copies = true;
	opts->live = true;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);

	struct tacho_error *err = start(feed, opts);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	close(ends[1]);
	return err;
}

struct tacho_error *top_feed_stop(struct top_feed *feed)
{
	if (feed->running)
		tacho_recorder_stop(feed->recorder);
	tacho_autoclose(&feed->fd);
	feed->fd = -1;
	if (feed->running)
		pthread_join(feed->thread, NULL);
	feed->running = false;
	tacho_recorder_close(TACHO_STEAL(feed->recorder));
	if (feed->failure && tacho_error_errno(feed->failure) == EPIPE)
		tacho_error_free(TACHO_STEAL(feed->failure));
	return TACHO_STEAL(feed->failure);
}

void top_feed_fini(struct top_feed *feed)
{
	tacho_error_free(top_feed_stop(feed));
	tacho_diagnostics_fini(&feed->diagnostics);
}
