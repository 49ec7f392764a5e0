#include "session/live.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>

/* Room for the header, which is written before anything reads, and for a slow reader. */
#define PIPE_BYTES (1024 * 1024)

static void *record(void *context)
{
	struct tacho_live *live = context;

	live->failure = tacho_recorder_run(live->recorder, live->outcome);
	close(live->write_fd);
	return NULL;
}

static struct tacho_error *start_thread(struct tacho_live *live)
{
	TACHO_TRY(tacho_recorder_open(live->opts, &live->warnings, &live->recorder));
	if (live->opened)
		live->opened(live->context, live);

	const int errnum = pthread_create(&live->thread, NULL, record, live);
	live->running = !errnum;
	return errnum ? tacho_error_os(errnum, "cannot start a thread") : NULL;
}

struct tacho_error *tacho_live_start(struct tacho_live *live, const struct tacho_stream_opts *opts,
				     struct tacho_stream **out)
{
	struct tacho_output_opts *output = &live->opts->output;
	sigset_t all, old;
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return tacho_error_os(errno, "cannot create a pipe");
	fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
	live->fd = ends[0];
	live->write_fd = output->copy_fd = ends[1];
	output->has_copy = live->beside_output;
	live->opts->keeping.no_kernel = !live->beside_output || output->no_file;
	if (!live->beside_output) {
		output->writer.fd = ends[1];
		live->opts->live = true;
	}
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);

	struct tacho_error *err = start_thread(live);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (err)
		close(ends[1]);
	return err ? err : tacho_stream_open_fd(live->fd, "the live stream", opts, out);
}

struct tacho_error *tacho_live_stop(struct tacho_live *live)
{
	if (live->running)
		tacho_recorder_stop(live->recorder);
	tacho_autoclose(&live->fd);
	if (live->running)
		pthread_join(live->thread, NULL);
	tacho_recorder_close(live->recorder);
	if (live->failure && tacho_error_errno(live->failure) == EPIPE)
		tacho_error_free(TACHO_STEAL(live->failure));
	return live->failure;
}
