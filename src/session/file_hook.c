#include "session/file_hook.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

struct tacho_file_hook {
	struct tacho_file_hook_opts opts;
	struct tacho_text script;
	pthread_t thread;
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	char *waiting[TACHO_MAX_WAITING_FILES];
	size_t added, taken;
	bool closing;
};

static void warn(const struct tacho_file_hook *hook, struct tacho_error *err)
{
	TACHO_SCOPED(tacho_error) warning =
		tacho_warning_of(err, TACHO_WARN_COMMAND_FAILED, NULL, 0);

	if (warning)
		hook->opts.warn(hook->opts.context, warning);
}

/* NULL once there will be no more. */
static char *await_path(struct tacho_file_hook *hook)
{
	pthread_mutex_lock(&hook->lock);
	while (hook->taken == hook->added && !hook->closing)
		pthread_cond_wait(&hook->changed, &hook->lock);

	char *path = hook->taken < hook->added
			     ? hook->waiting[hook->taken++ % TACHO_MAX_WAITING_FILES]
			     : NULL;
	pthread_mutex_unlock(&hook->lock);
	return path;
}

/* The command may hold a secret, so no message repeats it. */
static struct tacho_error *run_for(const struct tacho_file_hook *hook, char *path)
{
	char *const argv[] = { "/bin/sh", "-c", hook->script.bytes, "sh", path, NULL };
	TACHO_LOCAL(tacho_child) child = { 0 };

	TACHO_TRY(tacho_child_init(&child, argv, -1, &hook->opts.inheritance));
	TACHO_TRY(tacho_child_release(&child));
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

	for (char *path; (path = await_path(hook)); free(path))
		warn(hook, run_for(hook, path));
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
	tacho_text_printf(&hook->script, "%.*s \"$1\"", (int)length, opts->command);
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

void tacho_file_hook_close(struct tacho_file_hook *hook)
{
	if (!hook)
		return;
	pthread_mutex_lock(&hook->lock);
	hook->closing = true;
	pthread_cond_signal(&hook->changed);
	pthread_mutex_unlock(&hook->lock);
	pthread_join(hook->thread, NULL);
	tacho_text_fini(&hook->script);
	free(hook);
}

void tacho_file_hook_add(struct tacho_file_hook *hook, const char *path)
{
	char *copy = NULL;

	pthread_mutex_lock(&hook->lock);

	const bool fits = hook->added - hook->taken < TACHO_MAX_WAITING_FILES &&
			  asprintf(&copy, "%s%s", *path == '-' ? "./" : "", path) >= 0;
	if (fits)
		hook->waiting[hook->added++ % TACHO_MAX_WAITING_FILES] = copy;
	pthread_cond_signal(&hook->changed);
	pthread_mutex_unlock(&hook->lock);
	if (!fits)
		warn(hook,
		     tacho_error_new(TACHO_ERR_LIMIT, "see whether the command hangs",
				     "--on-file skips %s, as too many files are waiting", path));
}
