#include "capture/pending_loss.h"

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "format/layout.h"
#include "kernel/open.h"

#define MAX_TRACKING_RECORD_SIZE (PATH_MAX + 256)

struct loss_survey {
	struct tacho_rings *rings;
	clockid_t clock;
	struct tacho_pending_loss found;
	uint64_t joined[(TACHO_MAX_RECORD_SIZE + 1) / sizeof(uint64_t)];
};

static bool move_to(int cpu)
{
	const size_t size = CPU_ALLOC_SIZE(cpu + 1);
	TACHO_AUTOFREE cpu_set_t *set = calloc(1, size);

	if (!set)
		return false;
	CPU_SET_S((size_t)cpu, size, set);
	return sched_setaffinity(0, size, set) == 0;
}

/* Any user may watch a thread of their own take a new name. */
static void provoke_record(const struct tacho_ring *ring, int cpu, clockid_t clock)
{
	struct tacho_live_event event = { .attr = tacho_idle_attr(clock),
					  .name = "the event that counts lost records",
					  .opened = true };
	TACHO_AUTOCLOSE int fd = -1;

	event.attr.disabled = 0;
	event.attr.comm = 1;
	tacho_error_free(tacho_live_event_open(&event, (struct tacho_event_scope){ 0, cpu, -1, -1 },
					       NULL, NULL, &fd));
	if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0)
		prctl(PR_SET_NAME, "tacho");
}

static uint64_t take_from(struct loss_survey *survey, struct tacho_ring *ring, int cpu,
			  size_t max_record_size)
{
	const bool may_have_filled = ring->control && ring->head + max_record_size >= ring->size;
	uint64_t lost = 0;

	if (!may_have_filled || !move_to(cpu))
		return 0;
	provoke_record(ring, cpu, survey->clock);
	tacho_ring_refresh(ring);
	for (const struct perf_event_header *record;
	     (record = tacho_ring_peek(ring, survey->joined)); tacho_ring_release(ring, record))
		if (record->type == PERF_RECORD_LOST)
			lost += ((const uint64_t *)record)[2]; /* after the header and an id */
	return lost;
}

static void *visit_cpus(void *argument)
{
	struct loss_survey *survey = argument;

	tacho_vec_each(cpu, &survey->rings->cpus) {
		survey->found.samples +=
			take_from(survey, &cpu->samples, cpu->cpu, TACHO_MAX_RECORD_SIZE);
		survey->found.tracking +=
			take_from(survey, &cpu->tracking, cpu->cpu, MAX_TRACKING_RECORD_SIZE);
	}
	return NULL;
}

struct tacho_pending_loss tacho_pending_loss_take(struct tacho_rings *rings, clockid_t clock)
{
	TACHO_AUTOFREE struct loss_survey *survey = calloc(1, sizeof(*survey));
	pthread_t thread; /* of its own, so that the caller's keeps its name and CPUs */

	if (!survey)
		return (struct tacho_pending_loss){ 0 };
	survey->rings = rings;
	survey->clock = clock;
	if (pthread_create(&thread, NULL, visit_cpus, survey) == 0)
		pthread_join(thread, NULL);
	return survey->found;
}
