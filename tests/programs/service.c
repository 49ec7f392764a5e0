/*
 * A server that says "ok" when it is ready, and after each line that it is told:
 *
 *	early MS, late MS	spin in that function
 *	serve COUNT		handle so many quick requests
 *	stall MS		handle one that sleeps in flush_log()
 *	hang			say "ok" from within a request, which lasts until the next line
 *	worker TITLE		fork a child that takes this title, and spins for 300 ms
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))

static volatile long work_done;

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000L + now.tv_nsec / 1000;
}

FRAME static void spin(long us)
{
	for (const long end = cpu_us() + us; cpu_us() < end;)
		for (int i = 0; i < 50000; i++)
			work_done++;
}

FRAME static void early(long ms)
{
	spin(ms * 1000);
	work_done += 1;
}

FRAME static void late(long ms)
{
	spin(ms * 1000);
	work_done += 2;
}

FRAME static void flush_log(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
	work_done++;
}

static int answer_and_listen(char *line, int size)
{
	puts("ok");
	fflush(stdout);
	return fgets(line, size, stdin) != NULL;
}

FRAME static void handle(long stall_ms)
{
	char line[16];

	if (stall_ms < 0)
		answer_and_listen(line, sizeof(line));
	else if (stall_ms)
		flush_log(stall_ms);
	spin(100);
}

/* The title takes the place of all the arguments. */
static void run_worker(char **argv, int argc, const char *title)
{
	const size_t room = (size_t)(strchr(argv[argc - 1], '\0') - argv[0]);

	if (fork()) {
		wait(NULL);
		return;
	}
	memset(argv[0], 0, room);
	snprintf(argv[0], room, "%.*s", (int)strcspn(title, "\n"), title);
	late(300);
	flush_log(400);
	_exit(0);
}

int main(int argc, char **argv)
{
	char line[256];

	while (answer_and_listen(line, sizeof(line))) {
		const char *rest = line + strcspn(line, " \n") + 1;
		const long number = strtol(rest, NULL, 10);

		if (strncmp(line, "early", 5) == 0)
			early(number);
		else if (strncmp(line, "late", 4) == 0)
			late(number);
		else if (strncmp(line, "stall", 5) == 0)
			handle(number);
		else if (strncmp(line, "hang", 4) == 0)
			handle(-1);
		else if (strncmp(line, "worker", 6) == 0)
			run_worker(argv, argc, rest);
		for (long i = 0; strncmp(line, "serve", 5) == 0 && i < number; i++)
			handle(0);
	}
	return 0;
}
