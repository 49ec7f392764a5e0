#include "kernel/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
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

static void map_zeros(int number, siginfo_t *info, void *context)
{
	const size_t page = (size_t)getpagesize();
	char *address = info->si_addr;

	(void)context;
	if (info->si_code != BUS_ADRERR ||
	    mmap(address - (uintptr_t)address % page, page, PROT_READ,
		 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void tacho_signals_survive_truncation(void)
{
	sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = map_zeros, .sa_flags = SA_SIGINFO },
		  NULL);
}
