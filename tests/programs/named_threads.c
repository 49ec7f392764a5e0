/* Starts a thread with each argument as its name. The Nth spins in the function spin_N. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define SPIN_NS 20000000

#define SPINNER(n)                                                                                 \
	static void *spin_##n(void *name)                                                          \
	{                                                                                          \
		struct timespec used = { 0 };                                                      \
                                                                                                   \
		prctl(PR_SET_NAME, name);                                                          \
		while (!used.tv_sec && used.tv_nsec < SPIN_NS) {                                   \
			for (volatile int i = 0; i < 200000 + (n); i++)                            \
				;                                                                  \
			clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);                             \
		}                                                                                  \
		return NULL;                                                                       \
	}

SPINNER(0)
SPINNER(1)
SPINNER(2)
SPINNER(3)
SPINNER(4)
SPINNER(5)
SPINNER(6)
SPINNER(7)
SPINNER(8)

int main(int argc, char **argv)
{
	static void *(*const spinners[])(void *) = { spin_0, spin_1, spin_2, spin_3, spin_4,
						     spin_5, spin_6, spin_7, spin_8 };

	for (int i = 1; i < argc && i <= 9; i++) {
		pthread_t thread;

		if (pthread_create(&thread, NULL, spinners[i - 1], argv[i]) != 0)
			return EXIT_FAILURE;
		pthread_join(thread, NULL);
	}
	return 0;
}
