/* Gives way to a second thread many times, which counts as being preempted, and then sleeps. */
#include <poll.h>
#include <pthread.h>
#include <sched.h>

static void *give_way(void *unused)
{
	for (int i = 0; i < 100; i++)
		sched_yield();
	return unused;
}

int main(void)
{
	cpu_set_t one = { 0 };
	pthread_t other;

	CPU_SET(sched_getcpu(), &one);
	if (sched_setaffinity(0, sizeof(one), &one) || pthread_create(&other, NULL, give_way, NULL))
		return 1;
	give_way(NULL);
	return pthread_join(other, NULL) || poll(NULL, 0, 600);
}
