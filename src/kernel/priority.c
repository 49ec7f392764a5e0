#include "kernel/priority.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE_NS 100000

/* The kernel's struct sched_attr, whose header clashes with older C libraries'. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns, deadline_ns, period_ns;
};

static bool become_realtime(void)
{
	return pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }) == 0;
}

/* Since Linux 6.12 the thread with the shortest slice goes first. Earlier ones ignore it. */
void tacho_priority_make_prompt(void)
{
	const struct scheduling short_slices = { .size = sizeof(short_slices),
						 .policy = SCHED_OTHER,
						 .nice = getpriority(PRIO_PROCESS, 0),
						 .runtime_ns = SHORTEST_SLICE_NS };

	if (!become_realtime())
		syscall(SYS_sched_setattr, 0, &short_slices, 0);
}

static void *try_realtime(void *out_allowed)
{
	*(bool *)out_allowed = become_realtime();
	return NULL;
}

/* Capabilities, limits and cgroups all have a say, so a thread tries it. */
bool tacho_priority_is_realtime(void)
{
	bool allowed = false;
	pthread_t thread;

	if (pthread_create(&thread, NULL, try_realtime, &allowed) == 0)
		pthread_join(thread, NULL);
	return allowed;
}
