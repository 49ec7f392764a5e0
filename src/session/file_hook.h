/* Running the user's command for each finished file, one at a time, beside the recording. */
#ifndef TACHO_SESSION_FILE_HOOK_H
#define TACHO_SESSION_FILE_HOOK_H

#include "base/diagnostics.h"
#include "kernel/child.h"

#define TACHO_MAX_WAITING_FILES 1024

struct tacho_file_hook_opts {
	const char *command; /* for the shell, which gives it the path as a last argument */
	struct tacho_inheritance inheritance;
	/** Called on any thread. */
	void (*warn)(void *context, const struct tacho_error *warning);
	void *context;
};

struct tacho_file_hook;

/** Commands have the calling thread's priority. */
TACHO_MUST_CHECK struct tacho_error *tacho_file_hook_open(const struct tacho_file_hook_opts *opts,
							  struct tacho_file_hook **out);
/**
 * Waits until every file has had its command. A signal on that descriptor, from tacho_signals_open,
 * ends the one that runs, and skips the rest. Returns that signal, or 0.
 */
int tacho_file_hook_close(struct tacho_file_hook *hook, int signal_fd);

/** Never waits. */
void tacho_file_hook_add(struct tacho_file_hook *hook, const char *path);

/** Remove a file that was added, once it has had its command. Never waits. */
void tacho_file_hook_remove(struct tacho_file_hook *hook, const char *path);

#endif
