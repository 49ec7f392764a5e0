/* Makes system calls whose counts and paths are known. The first argument says which. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"

static atomic_int paused;

static void repeat(long number, long times)
{
	while (times--)
		syscall(number, -1, 0, 0);
}

static void *work(void *unused)
{
	repeat(SYS_getppid, 500);
	repeat(SYS_fsync, 7);
	return unused;
}

static void *wait_forever(void *unused)
{
	paused++;
	poll(NULL, 0, -1);
	return unused;
}

static void leave_a_thread_waiting(void)
{
	const int before = paused;
	pthread_t thread;

	pthread_create(&thread, NULL, wait_forever, NULL);
	while (paused == before)
		;
}

static void *replace_process(void *unused)
{
	while (!paused)
		;
	execl(SELF, SELF, "last", NULL);
	return unused;
}

static void handle(int number)
{
	(void)number;
}

/* A pending signal breaks the call off. If no handler runs, the kernel makes it again. */
static void interrupt(int number)
{
	const struct timespec moment = { 0, 1000 };
	sigset_t one, none;

	sigemptyset(&none);
	sigemptyset(&one);
	sigaddset(&one, number);
	sigprocmask(SIG_BLOCK, &one, NULL);
	raise(number);
	ppoll(NULL, 0, &moment, &none);
}

static void run_threads(void *(*start)(void *))
{
	pthread_t threads[3];

	for (size_t i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, start, NULL);
	for (size_t i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static void have_a_family(void)
{
	pthread_t thread;
	sigset_t children;

	signal(SIGUSR1, handle);
	interrupt(SIGUSR1);
	interrupt(SIGURG);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	if (fork() == 0) {
		pthread_create(&thread, NULL, replace_process, NULL);
		wait_forever(NULL);
	}
	run_threads(work);
	wait(NULL);
	leave_a_thread_waiting();
}

/* One buffer holds each path in turn, and one descriptor is each file and then a pipe. */
static void reuse_paths(void)
{
	char path[32];
	int ends[2];

	for (int i = 0; i < 50; i++) {
		snprintf(path, sizeof(path), "file%d", i);

		const int fd = open(path, O_WRONLY | O_CREAT, 0600);
		strcpy(path, "overwritten");
		lseek(fd, 1000 + i, SEEK_SET);
		close(fd);
	}
	if (pipe(ends) != 0)
		abort();
	lseek(ends[0], 2000, SEEK_SET);
	dup2(open("/dev/null", O_RDONLY), 50);
	dup3(open("/dev/zero", O_RDONLY), 51, O_CLOEXEC);
	lseek(openat(open("/dev", O_DIRECTORY), "null", O_RDONLY), 3000, SEEK_SET);
	execl(SELF, SELF, "inherited", NULL);
}

static void *map_and_unmap(void *unused)
{
	const size_t size = 1 << 20;

	for (int i = 0; i < 200; i++)
		munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
			    0),
		       size);
	return unused;
}

int main(int argc, char **argv)
{
	const char *task = argc > 1 ? argv[1] : "";

	if (strcmp(task, "family") == 0) {
		have_a_family();
	} else if (strcmp(task, "last") == 0) {
		work(NULL);
		leave_a_thread_waiting();
	} else if (strcmp(task, "paths") == 0) {
		reuse_paths();
	} else if (strcmp(task, "inherited") == 0) {
		lseek(50, 4000, SEEK_SET);
		lseek(51, 5000, SEEK_SET);
	} else if (strcmp(task, "mappings") == 0) {
		run_threads(map_and_unmap);
	} else {
		repeat(SYS_getppid, strtol(task, NULL, 10));
	}
	return 0;
}
