#include "count/residency.h"

#include <sys/ioctl.h>
#include <time.h>

#include "base/ids.h"
#include "kernel/open.h"

void tacho_residency_fini(struct tacho_residency *residency)
{
	tacho_vec_each(timer, &residency->timers)
		tacho_autoclose(&timer->fd);
	tacho_vec_fini(&residency->timers);
	residency->per_thread = 0;
}

struct tacho_error *tacho_residency_add_kind(struct tacho_residency *residency, const char *pmu,
					     const char *cpu_list)
{
	TACHO_AUTOFREE tacho_ids cpus = { 0 };

	tacho_vec_each(timer, &residency->timers)
		if (strcmp(timer->pmu, pmu) == 0)
			return NULL;
	TACHO_TRY(tacho_ids_parse(cpu_list, &cpus));
	tacho_vec_each(cpu, &cpus)
		if (!tacho_vec_push(&residency->timers,
				    (struct tacho_cpu_timer){ .pmu = pmu, .cpu = *cpu, .fd = -1 }))
			return tacho_error_no_memory();
	residency->per_thread = residency->timers.count;
	return NULL;
}

struct tacho_error *tacho_residency_open(struct tacho_residency *residency,
					 const struct tacho_thread_entry *threads, size_t count,
					 bool inherit, bool on_exec)
{
	struct tacho_live_event event = { .attr = tacho_idle_attr(CLOCK_MONOTONIC),
					  .name = "the event that times each kind of core" };
	TACHO_LOCAL(tacho_arena) names = { 0 };

	for (size_t i = 0; residency->timers.count < count * residency->per_thread; i++) {
		const struct tacho_cpu_timer timer = residency->timers.items[i];

		if (!tacho_vec_push(&residency->timers, timer))
			return tacho_error_no_memory();
	}
	event.attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	event.attr.inherit = inherit;
	event.attr.enable_on_exec = on_exec;
	for (size_t i = 0; i < residency->timers.count; i++) {
		struct tacho_cpu_timer *timer = &residency->timers.items[i];
		const pid_t tid = (pid_t)threads[i / residency->per_thread].tid;
		TACHO_SCOPED(tacho_error) err = tacho_live_event_open(
			&event, (struct tacho_event_scope){ tid, timer->cpu, -1, -1 }, &names, NULL,
			&timer->fd);

		/* A thread that may not be measured has no counts to scale. */
		if (err && tacho_error_code(err) != TACHO_ERR_DENIED)
			return TACHO_STEAL(err);
	}
	return NULL;
}

void tacho_residency_switch(const struct tacho_residency *residency, bool on)
{
	tacho_vec_each(timer, &residency->timers)
		if (timer->fd >= 0)
			ioctl(timer->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void tacho_residency_read(struct tacho_residency *residency)
{
	tacho_vec_each(timer, &residency->timers) {
		uint64_t count_and_time[2];

		if (timer->fd >= 0 && read(timer->fd, count_and_time, sizeof(count_and_time)) > 0)
			timer->now_ns = count_and_time[1];
	}
}

void tacho_residency_mark(struct tacho_residency *residency)
{
	tacho_vec_each(timer, &residency->timers)
		timer->mark_ns = timer->now_ns;
}

uint64_t tacho_residency_ns(const struct tacho_residency *residency, const char *pmu, size_t thread,
			    bool since_mark)
{
	const struct tacho_cpu_timer *timers =
		residency->timers.items + thread * residency->per_thread;
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < residency->per_thread; i++)
		if (!pmu || strcmp(timers[i].pmu, pmu) == 0)
			sum_ns += timers[i].now_ns - (since_mark ? timers[i].mark_ns : 0);
	return sum_ns;
}
