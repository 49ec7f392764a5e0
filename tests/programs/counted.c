/*
 * Does a known amount of work. Usage: counted WHAT N
 *
 * WHAT is "faults", on N new pages; "calls", of getppid, and as many of getpgid(1 to N); "hits",
 * which are writes to `watched` in hit(); "steps", of a loop; "family", for N faults here, in a
 * thread and in a child; or "serve", for N faults here and 2N in a thread at each line of input.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long watched;
static long amount;
static pthread_barrier_t turn;

__attribute__((noinline)) static void hit(void)
{
	watched = 1;
}

static void *fault(void *unused)
{
	const long page = getpagesize(), size = (amount + 1) * page;
	volatile char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, size, MADV_NOHUGEPAGE);
	for (long i = 0; i < amount; i++)
		pages[i * page] = 1;
	munmap((void *)pages, size);
	return unused;
}

static void *assist(void *unused)
{
	for (;;) {
		pthread_barrier_wait(&turn);
		fault(fault(unused));
		pthread_barrier_wait(&turn);
	}
	return unused;
}

/* The first round comes unasked, so that later ones fault on nothing but their new pages. */
static void serve(void)
{
	pthread_t thread;
	char line[2];

	pthread_barrier_init(&turn, NULL, 2);
	pthread_create(&thread, NULL, assist, NULL);
	pthread_setname_np(thread, "a,\"b\n\033");
	line[0] = 0;
	do {
		pthread_barrier_wait(&turn);
		fault(NULL);
		pthread_barrier_wait(&turn);
	} while (write(STDOUT_FILENO, "ok\n", 3) == 3 && read(STDIN_FILENO, line, 1) == 1);
}

static void raise_family(void)
{
	pthread_t thread;

	if (fork() == 0)
		_exit(fault(NULL) != NULL);
	pthread_create(&thread, NULL, fault, NULL);
	fault(NULL);
	pthread_join(thread, NULL);
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;

	const char *what = argv[1];
	amount = strtol(argv[2], NULL, 10);
	if (strcmp(what, "faults") == 0) {
		fault(NULL);
	} else if (strcmp(what, "family") == 0) {
		raise_family();
	} else if (strcmp(what, "serve") == 0) {
		serve();
	} else if (strcmp(what, "steps") == 0) {
		for (long i = 0, x = 1; i < amount; i++) {
			x = (x ^ i) % 1000003;
			__asm__ volatile("" : "+r"(x));
		}
	} else {
		for (long i = 1; i <= amount; i++)
			*what == 'h' ? hit() : (void)(getppid() + getpgid((pid_t)i));
	}
	return 0;
}
