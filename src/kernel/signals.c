#include "kernel/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>

struct tacho_error *tacho_signals_open(int *out_fd)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGCHLD);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	/* If our parent left this ignored, the kernel would discard our children's statuses. */
	signal(SIGCHLD, SIG_DFL);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	*out_fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return *out_fd < 0 ? tacho_error_os(errno, "cannot wait for signals") : NULL;
}

int tacho_signals_pass_on(int fd, const struct tacho_child *child)
{
	struct signalfd_siginfo info;
	int stop = 0;

	while (read(fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGCHLD)
			continue;
		stop = (int)info.ssi_signo;
		if (stop != SIGINT || info.ssi_code != SI_KERNEL)
			tacho_child_signal(child, stop);
	}
	return stop;
}

int tacho_signals_take(int fd)
{
	return tacho_signals_pass_on(fd, &(struct tacho_child){ 0 });
}
