#include "session/file_hook.h"

#include <ctype.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/text.h"
#include "kernel/signals.h"

#define CHECK_MS 20
#define PATIENCE_NS (2 * TACHO_NS_PER_S)

struct waiting_file {
	char *path;
	bool is_expired;
};

struct tacho_file_hook {
	struct tacho_file_hook_opts opts;
	struct tacho_text script;
	pthread_t thread;
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	struct waiting_file waiting[TACHO_MAX_WAITING_FILES];
	size_t added, done;
	pid_t group; /* of the command that runs; 0: none */
	bool closing, gives_up;
};

static void warn(const struct tacho_file_hook *hook, struct tacho_error *err)
{
	TACHO_SCOPED(tacho_error) warning =
		tacho_warning_of(err, TACHO_WARN_COMMAND_FAILED, NULL, 0);

	if (warning)
		hook->opts.warn(hook->opts.context, warning);
}

static struct waiting_file *file_at(struct tacho_file_hook *hook, size_t number)
{
	return &hook->waiting[number % TACHO_MAX_WAITING_FILES];
}

/*
 * Called with the lock held. The command has a process group of its own, so that the Ctrl-C that
 * ends the recording spares it. It may hold a secret, so no message repeats it.
 */
static struct tacho_error *run_for(struct tacho_file_hook *hook, char *path)
{
	char *const argv[] = { "/bin/sh", "-c", hook->script.bytes, "sh", path, NULL };
	TACHO_LOCAL(tacho_child) child = { 0 };

	if (hook->gives_up)
		return tacho_error_new(TACHO_ERR_STOPPED,
				       "run it by hand, with that path at its end",
				       "the command of --on-file was not run for %s", path);
	TACHO_TRY(tacho_child_init(&child, argv, -1, &hook->opts.inheritance));
	setpgid(child.pid, child.pid);
	TACHO_TRY(tacho_child_release(&child));
	hook->group = child.pid;
	pthread_mutex_unlock(&hook->lock);
	waitid(P_PID, (id_t)child.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	pthread_mutex_lock(&hook->lock);
	hook->group = 0;
	tacho_child_wait(&child);
	return child.exit_status
		       ? tacho_error_new(TACHO_ERR_OS, "run it by hand, with that path at its end",
					 "the command of --on-file exited with %d for %s",
					 child.exit_status, path)
		       : NULL;
}

static void *run(void *argument)
{
	struct tacho_file_hook *hook = argument;

	pthread_mutex_lock(&hook->lock);
	while (hook->done < hook->added || !hook->closing) {
		struct waiting_file *file = file_at(hook, hook->done);

		if (hook->done == hook->added) {
			pthread_cond_wait(&hook->changed, &hook->lock);
			continue;
		}
		warn(hook, run_for(hook, file->path));
		if (file->is_expired && !hook->gives_up)
			unlink(file->path);
		free(file->path);
		hook->done++;
	}
	pthread_mutex_unlock(&hook->lock);
	return NULL;
}

struct tacho_error *tacho_file_hook_open(const struct tacho_file_hook_opts *opts,
					 struct tacho_file_hook **out)
{
	size_t length = strlen(opts->command);

	/* After any of these, the shell would take the path for a command. */
	while (length && isspace((unsigned char)opts->command[length - 1]))
		length--;
	if (!length || strchr(";&|", opts->command[length - 1]))
		return tacho_error_new(TACHO_ERR_INVALID,
				       "end it with a program, which gets the file as an argument",
				       "the command of --on-file is unfinished");

	struct tacho_file_hook *hook = malloc(sizeof(*hook));
	if (!hook)
		return tacho_error_no_memory();
	*hook = (struct tacho_file_hook){ .opts = *opts,
					  .lock = PTHREAD_MUTEX_INITIALIZER,
					  .changed = PTHREAD_COND_INITIALIZER };
	tacho_text_printf(&hook->script, "exec </dev/null; %.*s \"$1\"", (int)length,
			  opts->command);
	tacho_text_string(&hook->script);

	const int errnum = hook->script.failed ? 0 : pthread_create(&hook->thread, NULL, run, hook);
	if (!errnum && !hook->script.failed) {
		*out = hook;
		return NULL;
	}
	tacho_text_fini(&hook->script);
	free(hook);
	return errnum ? tacho_error_os(errnum, "cannot start a thread") : tacho_error_no_memory();
}

/* A command that ignores the first signal does not survive the second. */
static void give_up(struct tacho_file_hook *hook)
{
	pthread_mutex_lock(&hook->lock);
	if (hook->group)
		kill(-hook->group, hook->gives_up ? SIGKILL : SIGTERM);
	hook->gives_up = true;
	pthread_mutex_unlock(&hook->lock);
}

static size_t begin_closing(struct tacho_file_hook *hook)
{
	pthread_mutex_lock(&hook->lock);

	const size_t left = hook->added - hook->done;
	hook->closing = true;
	pthread_cond_signal(&hook->changed);
	pthread_mutex_unlock(&hook->lock);
	return left;
}

int tacho_file_hook_close(struct tacho_file_hook *hook, int signal_fd)
{
	uint64_t notice_ns = tacho_clock_ns() + PATIENCE_NS;
	int last_signal = 0;

	if (!hook)
		return 0;
	for (size_t left; (left = begin_closing(hook));) {
		poll(&(struct pollfd){ signal_fd, POLLIN, 0 }, 1, CHECK_MS);

		const int signal = tacho_signals_take(signal_fd);
		if (signal) {
			last_signal = signal;
			give_up(hook);
		} else if (tacho_clock_ns() >= notice_ns) {
			notice_ns = UINT64_MAX;
			warn(hook,
			     tacho_error_new(
				     TACHO_ERR_LIMIT, "Ctrl-C or SIGTERM gives up",
				     "waiting for the command of --on-file, with %zu file%s to go",
				     left, left == 1 ? "" : "s"));
		}
	}
	pthread_join(hook->thread, NULL);
	tacho_text_fini(&hook->script);
	free(hook);
	return last_signal;
}

void tacho_file_hook_remove(struct tacho_file_hook *hook, const char *path)
{
	bool is_waiting = false;

	pthread_mutex_lock(&hook->lock);
	for (size_t i = hook->done; i < hook->added && !is_waiting; i++) {
		struct waiting_file *file = file_at(hook, i);

		is_waiting = strcmp(file->path + (*path == '-' ? strlen("./") : 0), path) == 0;
		file->is_expired |= is_waiting;
	}
	pthread_mutex_unlock(&hook->lock);
	if (!is_waiting)
		unlink(path);
}

void tacho_file_hook_add(struct tacho_file_hook *hook, const char *path)
{
	char *copy = NULL;

	pthread_mutex_lock(&hook->lock);

	const bool fits = hook->added - hook->done < TACHO_MAX_WAITING_FILES &&
			  asprintf(&copy, "%s%s", *path == '-' ? "./" : "", path) >= 0;
	if (fits)
		*file_at(hook, hook->added++) = (struct waiting_file){ copy, false };
	pthread_cond_signal(&hook->changed);
	pthread_mutex_unlock(&hook->lock);
	if (!fits)
		warn(hook,
		     tacho_error_new(TACHO_ERR_LIMIT, "see whether the command hangs",
				     "--on-file skips %s, as too many files are waiting", path));
}
