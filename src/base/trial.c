#include "base/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

#define CPU_LIMIT_US 250000
#define FIRST_WAIT_MS 1000
#define LAST_WAIT_MS 16000

/* Exiting, unlike dying of the signal, leaves no core dump and no line in the kernel's log. */
static void give_up(int number)
{
	(void)number;
	_exit(1);
}

static _Noreturn void run_child(bool (*attempt)(void *context), void *context, int verdict_fd)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF };
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < TACHO_COUNT(fatal); i++) {
		sigaction(fatal[i], &(struct sigaction){ .sa_handler = give_up }, NULL);
		sigdelset(&blocked, fatal[i]);
	}
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	if (verdict_fd != STDERR_FILENO)
		close(STDERR_FILENO);
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = CPU_LIMIT_US }, NULL);
	_exit(attempt(context) && write(verdict_fd, "", 1) == 1 ? 0 : 1);
}

/* The verdict comes by pipe, as the caller's program may ignore SIGCHLD or reap any child. */
static struct tacho_error *try_once(bool (*attempt)(void *context), void *context, int wait_ms,
				    bool *out_ended, bool *out_passed)
{
	int ends[2], ready;
	char verdict;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return tacho_error_os(errno, "cannot make a pipe");

	TACHO_AUTOCLOSE int fd = ends[0];
	const pid_t child = fork();
	const int errnum = errno;

	if (child == 0)
		run_child(attempt, context, ends[1]);
	close(ends[1]);
	if (child < 0)
		return tacho_error_os(errnum, "cannot start a process");
	ready = (int)TEMP_FAILURE_RETRY(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, wait_ms));
	*out_ended = ready > 0;
	*out_passed = ready > 0 && read(fd, &verdict, 1) == 1;
	if (ready <= 0)
		kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return NULL;
}

struct tacho_error *tacho_trial(bool (*attempt)(void *context), void *context, bool *out_passed)
{
	bool ended = false;

	/* A child may be starved of CPU, or inherit a lock that another thread held. */
	for (int wait_ms = FIRST_WAIT_MS; !ended && wait_ms <= LAST_WAIT_MS; wait_ms *= 4)
		TACHO_TRY(try_once(attempt, context, wait_ms, &ended, out_passed));
	return NULL;
}
