/*
 * family MODE: processes that each take FAULTS page faults in work(), when standard input ends.
 *
 * "prefork" has a child, a grandchild and a child of a second thread. "breed" starts children until
 * its input ends, and prints how many. "daemon" forks twice and leaves the last process to work.
 * "single" works itself, and then uses some CPU time. Each prints "ok" once it is ready.
 */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FAULTS 200
#define MAX_CHILDREN 150

static void ready(void)
{
	if (write(STDOUT_FILENO, "ok\n", 3) != 3)
		_exit(1);
}

/* NOLINTNEXTLINE(*unknown-attributes): the tests build this with GCC */
__attribute__((noipa)) static void work(void)
{
	const long page = getpagesize();
	char *memory = mmap(NULL, FAULTS * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1);
	for (int i = 0; i < FAULTS; i++)
		((volatile char *)memory)[i * page] = 1;
}

static _Noreturn void work_and_exit(void)
{
	work();
	while (wait(NULL) > 0)
		;
	_exit(0);
}

static void *fork_from_thread(void *unused)
{
	if (!fork()) {
		if (!fork())
			ready();
		work_and_exit();
	}
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int children = 0;

	if (argc < 2)
		return 2;
	if (strcmp(argv[1], "prefork") == 0) {
		if (!fork())
			work_and_exit();
		pthread_create(&thread, NULL, fork_from_thread, NULL);
		poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, -1);
	} else if (strcmp(argv[1], "breed") == 0) {
		ready();
		while (!poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 1))
			if (children < MAX_CHILDREN && (children++, !fork()))
				work_and_exit();
		printf("%d\n", children);
	} else if (strcmp(argv[1], "daemon") == 0) {
		if (fork())
			return 3;
		setsid();
		if (fork())
			return 0;
		ready();
		close(STDOUT_FILENO);
		close(STDERR_FILENO);
		work_and_exit();
	} else {
		ready();
		work();
		while (clock() < CLOCKS_PER_SEC / 5)
			;
	}
	while (wait(NULL) > 0)
		;
	return 0;
}
