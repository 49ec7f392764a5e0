/* Six named threads have most of the time, and their main thread none. A child works, then execs.
 */
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define THREADS 6

static inline __attribute__((always_inline)) void spin_for(long ns)
{
	struct timespec now;

	do {
		for (volatile int i = 0; i < 100000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	} while (now.tv_nsec < ns && !now.tv_sec);
}

static void *serve(void *name)
{
	pthread_setname_np(pthread_self(), name);
	spin_for(30000000);
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	char names[THREADS][16];

	if (fork() == 0) {
		spin_for(20000000);
		execlp("sh", "sh", "-c", "i=0; while [ $i -lt 3000 ]; do i=$((i + 1)); done", NULL);
		return 1;
	}
	for (int i = 0; i < THREADS; i++) {
		snprintf(names[i], sizeof(names[i]), "pool-%d", i);
		pthread_create(&threads[i], NULL, serve, names[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return wait(NULL) < 0;
}
