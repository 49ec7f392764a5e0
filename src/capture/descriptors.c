#include "capture/descriptors.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "capture/probe.h"
#include "kernel/clone_race.h"

/* Each pass finds fewer threads that no earlier one covers; with steady churn, never none at all.
 */
#define MAX_PASSES 16
#define MAX_CLONE_NS (200 * TACHO_NS_PER_MS)
#define TYPICAL_CYCLES_PER_S UINT64_C(3000000000)
#define MAX_GROUP_ATTEMPTS 50
#define MAX_GROUP_WORDS 2048 /* the kernel refuses a group that reads as more */

static void close_from(struct tacho_descriptors *descriptors, size_t first)
{
	while (descriptors->list.count > first)
		close(descriptors->list.items[--descriptors->list.count].fd);
}

void tacho_descriptors_fini(struct tacho_descriptors *descriptors)
{
	close_from(descriptors, 0);
	tacho_vec_fini(&descriptors->list);
}

static struct tacho_error *connect_descriptor(struct tacho_descriptor *descriptor,
					      const struct tacho_planned_event *event,
					      const struct tacho_ring *ring)
{
	if (event->filter && ioctl(descriptor->fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0)
		return errno != EINVAL || !event->parsed
			       ? tacho_error_os(errno, "cannot filter %s", event->live.name)
			       : tacho_error_advise(
					 tacho_error_os(errno, "cannot filter %s by '%s'",
							event->live.name, event->filter),
					 "compare the fields that /sys/kernel/tracing/events/%s/%s/format lists, as "
					 "in 'fd == 1 && count > 64'",
					 event->parsed->system, event->parsed->tracepoint);
	if (ioctl(descriptor->fd, PERF_EVENT_IOC_ID, &descriptor->id) != 0 ||
	    ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
		return tacho_error_os(errno, "cannot connect %s to its buffer", event->live.name);
	return NULL;
}

static bool is_at_level(const struct tacho_descriptors *descriptors,
			const struct tacho_planned_event *event)
{
	return event->role != TACHO_ROLE_SAMPLES || event->level == descriptors->level;
}

/* The user's event has been opened, so this takes over its fallbacks. */
static void settle_level(const struct tacho_plan *plan, struct tacho_planned_event *copy)
{
	const struct tacho_level level = plan->levels.items[copy->level];
	struct perf_event_attr *attr = &copy->live.attr;

	copy->live = plan->events.items[copy->parsed->index].live;
	attr->sample_stack_user = level.stack_bytes;
	attr->sample_freq = level.frequency;
	/* To find a frequency, the kernel starts each thread with a burst that could fill a ring.
	 */
	if (attr->type == PERF_TYPE_HARDWARE &&
	    (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES && copy->flexible_rate) {
		attr->freq = 0;
		attr->sample_period = TYPICAL_CYCLES_PER_S / level.frequency;
	}
}

/* Adds no descriptor if the thread has ended. */
static struct tacho_error *open_descriptor(struct tacho_descriptors *descriptors, size_t index,
					   struct tacho_event_scope scope,
					   const struct tacho_ring *ring)
{
	struct tacho_planned_event *event = &descriptors->plan->events.items[index];
	struct tacho_descriptor descriptor = { .tid = scope.tid, .cpu = scope.cpu, .event = index };

	if (event->level && !event->live.opened)
		settle_level(descriptors->plan, event);
	if (event->role != TACHO_ROLE_TRACKING)
		scope.cgroup_fd = tacho_target_cgroup(descriptors->sampled,
						      event->parsed ? event->parsed->index : 0)
					  .fd;
	if (!tacho_vec_reserve(&descriptors->list, 1))
		return tacho_error_no_memory();

	descriptor.on = event->live.attr.enable_on_exec;
	event->live.attr.enable_on_exec &= is_at_level(descriptors, event);

	struct tacho_error *err =
		tacho_live_event_open(&event->live, scope, &descriptors->plan->arena,
				      descriptors->diagnostics, &descriptor.fd);
	event->live.attr.enable_on_exec = descriptor.on;
	if (err)
		return event->parsed && event->parsed->function
			       ? tacho_probe_explain(event->parsed, err)
			       : err;
	if (descriptor.fd < 0)
		return NULL;
	descriptors->list.items[descriptors->list.count++] = descriptor;
	/* A tracepoint's or a probe's program would run for all of its users. Failing is no harm.
	 */
	if (descriptors->waits_bpf && event->role == TACHO_ROLE_SWITCHES)
		ioctl(descriptor.fd, PERF_EVENT_IOC_SET_BPF,
		      tacho_waits_bpf_program(descriptors->waits_bpf));
	else if (descriptors->bpf && event->unwinds && !event->only_leaf &&
		 event->live.attr.type != PERF_TYPE_TRACEPOINT &&
		 !(event->parsed && event->parsed->function))
		ioctl(descriptor.fd, PERF_EVENT_IOC_SET_BPF,
		      tacho_python_bpf_stub(descriptors->bpf));
	return connect_descriptor(tacho_vec_last(&descriptors->list), event, ring);
}

/* All of the group, or none. */
static struct tacho_error *try_group(struct tacho_descriptors *descriptors, size_t leader,
				     struct tacho_event_scope scope, const struct tacho_ring *ring)
{
	size_t first = descriptors->list.count;

	for (size_t i = 0; i < descriptors->plan->events.items[leader].members; i++) {
		struct tacho_error *err = open_descriptor(descriptors, leader + i, scope, ring);

		if (err || descriptors->list.count == first + i) {
			close_from(descriptors, first);
			return err;
		}
		scope.leader_fd = descriptors->list.items[first].fd;
	}
	return NULL;
}

static bool may_split(const struct tacho_planned_event *group)
{
	return group->parsed->flags & TACHO_EVENT_WEAK && !group[group->members - 1].live.opened &&
	       !(group->live.attr.sample_type & PERF_SAMPLE_READ);
}

static void split(struct tacho_planned_event *group)
{
	for (size_t i = group->members; i--;) {
		group[i].members = 1;
		group[i].live.attr.disabled = group->live.attr.disabled;
		group[i].live.attr.enable_on_exec = group->live.attr.enable_on_exec;
	}
}

/*
 * A running thread may swap events with a child that it has just started. Members are then refused,
 * as their leader is no longer where they are, and the group must be opened anew.
 */
static struct tacho_error *open_group(struct tacho_descriptors *descriptors, size_t leader,
				      struct tacho_event_scope scope, const struct tacho_ring *ring)
{
	struct tacho_planned_event *group = &descriptors->plan->events.items[leader];

	for (unsigned attempt = 1;; attempt++) {
		struct tacho_error *err = try_group(descriptors, leader, scope, ring);
		bool last = attempt >= MAX_GROUP_ATTEMPTS;

		/* As under lockdown. Waits are of use without their wakers. */
		if (err && tacho_role_is_wakeups(group->role) && !group->live.opened &&
		    !group->cpu_wide && tacho_error_code(err) != TACHO_ERR_LIMIT) {
			tacho_warn_error(descriptors->diagnostics, TACHO_WARN_NO_WAKERS, NULL,
					 tacho_error_within(err, "wakers are not recorded"));
			group->members = descriptors->plan->wakeups.id = 0;
			return NULL;
		}
		if (!err || tacho_error_code(err) != TACHO_ERR_UNSUPPORTED || group->members == 1 ||
		    (last && !may_split(group)))
			return err;
		tacho_error_free(err);
		if (last)
			split(group);
	}
}

static bool belongs_on(const struct tacho_descriptors *descriptors,
		       const struct tacho_planned_event *event, pid_t tid)
{
	const struct tacho_target *sampled = descriptors->sampled;

	if (event->cpu_wide != (tid < 0 && sampled->kind != TACHO_TARGET_CPUS))
		return false;
	return event->role == TACHO_ROLE_TRACKING || event->cpu_wide ||
	       sampled->kind != TACHO_TARGET_THREADS || tacho_ids_has(&sampled->ids, tid);
}

static struct tacho_error *open_thread(struct tacho_descriptors *descriptors, pid_t tid)
{
	for (size_t i = 0; i < descriptors->plan->events.count; i++) {
		const struct tacho_planned_event *event = &descriptors->plan->events.items[i];

		if (!event->members || !belongs_on(descriptors, event, tid))
			continue;
		tacho_vec_each(cpu, &descriptors->rings->cpus) {
			const struct tacho_ring *ring =
				event->role == TACHO_ROLE_TRACKING ? &cpu->tracking : &cpu->samples;

			if (ring->control && event->members &&
			    (!event->cpus.count || tacho_ids_has(&event->cpus, cpu->cpu)))
				TACHO_TRY(open_group(
					descriptors, i,
					(struct tacho_event_scope){ tid, cpu->cpu, -1, -1 }, ring));
		}
	}
	return NULL;
}

static struct tacho_error *open_tracked_thread(struct tacho_descriptors *descriptors,
					       struct tacho_target_thread thread)
{
	return tacho_target_skip_denied(descriptors->sampled, thread.pid,
					open_thread(descriptors, thread.tid),
					descriptors->diagnostics);
}

struct tacho_error *tacho_descriptors_open(struct tacho_descriptors *descriptors)
{
	struct tacho_target *tracked = descriptors->tracked;
	size_t done = 0, awaited = 0;

	pthread_mutex_init(&descriptors->lock, NULL);
	descriptors->first_late_thread = tracked->threads.count;
	for (unsigned pass = 1; done < tracked->threads.count; pass++) {
		/* The newest first, as they are the likeliest to be starting others. */
		for (size_t i = tracked->threads.count; i > done; i--)
			TACHO_TRY(open_tracked_thread(descriptors, tracked->threads.items[i - 1]));
		done = tracked->threads.count;
		if (pass == MAX_PASSES || tracked->kind == TACHO_TARGET_COMMAND)
			break;
		TACHO_TRY(tacho_target_scan(tracked));
		if (done < tracked->threads.count)
			continue;
		TACHO_TRY(tacho_clones_await(tracked, awaited, tacho_clock_ns() + MAX_CLONE_NS));
		awaited = done;
		TACHO_TRY(tacho_target_scan(tracked));
	}
	if (!descriptors->list.count)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "check that it runs, and is yours",
				       "the target has no thread left that may be measured");
	return tracked->kind == TACHO_TARGET_CPUS ? NULL : open_thread(descriptors, -1);
}

static const struct tacho_planned_event *event_of(const struct tacho_descriptors *descriptors,
						  const struct tacho_descriptor *descriptor)
{
	return &descriptors->plan->events.items[descriptor->event];
}

static void apply(const struct tacho_descriptors *descriptors,
		  const struct tacho_descriptor *descriptor)
{
	const bool on =
		descriptor->on && is_at_level(descriptors, event_of(descriptors, descriptor));

	ioctl(descriptor->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static void command(struct tacho_descriptors *descriptors, struct tacho_descriptor *descriptor,
		    bool on)
{
	pthread_mutex_lock(&descriptors->lock);
	descriptor->on = on;
	apply(descriptors, descriptor);
	pthread_mutex_unlock(&descriptors->lock);
	descriptor->unconfirmed = descriptor->tid >= 0;
}

bool tacho_descriptors_try_level(struct tacho_descriptors *descriptors, size_t level)
{
	if (pthread_mutex_trylock(&descriptors->lock) != 0)
		return false;

	const size_t old = descriptors->level;
	descriptors->level = level;
	tacho_vec_each(descriptor, &descriptors->list) {
		const struct tacho_planned_event *event = event_of(descriptors, descriptor);

		if (descriptor->on && event->role == TACHO_ROLE_SAMPLES &&
		    (level == old || event->level == level || event->level == old))
			apply(descriptors, descriptor);
	}
	pthread_mutex_unlock(&descriptors->lock);
	return true;
}

void tacho_descriptors_start(struct tacho_descriptors *descriptors)
{
	tacho_vec_each(descriptor, &descriptors->list) {
		const struct perf_event_attr *attr = &event_of(descriptors, descriptor)->live.attr;

		if (attr->disabled && !attr->enable_on_exec)
			command(descriptors, descriptor, true);
	}
}

bool tacho_descriptors_switch(struct tacho_descriptors *descriptors, bool on, const char *name)
{
	bool found = false;

	/* No call may be seen to begin once its end cannot be. */
	tacho_vec_each(descriptor, &descriptors->list) {
		const struct tacho_placed_probe *probe = event_of(descriptors, descriptor)->probe;

		if (!on && !name && probe && probe->roles & TACHO_PROBE_ENTRY)
			command(descriptors, descriptor, false);
	}
	tacho_vec_each(descriptor, &descriptors->list) {
		const struct tacho_planned_event *event = event_of(descriptors, descriptor);

		if (name ? event->parsed && (strcmp(name, event->parsed->name) == 0 ||
					     strcmp(name, event->live.name) == 0)
			 : event->role != TACHO_ROLE_TRACKING) {
			command(descriptors, descriptor, on);
			found = true;
		}
	}
	return found;
}

static const struct tacho_ring *sample_ring(const struct tacho_rings *rings, int number)
{
	const struct tacho_cpu_rings *cpu = rings->cpus.items;

	while (cpu->cpu != number)
		cpu++;
	return &cpu->samples;
}

/* Linux 6.1 samples a wake-up for the woken thread's events even if they are off, given a ring. */
void tacho_descriptors_switch_waker_stacks(struct tacho_descriptors *descriptors, bool on)
{
	tacho_vec_each(descriptor, &descriptors->list) {
		if (event_of(descriptors, descriptor)->role != TACHO_ROLE_WAKER_STACKS)
			continue;
		ioctl(descriptor->fd, PERF_EVENT_IOC_SET_OUTPUT,
		      on ? sample_ring(descriptors->rings, descriptor->cpu)->fd : -1);
		command(descriptors, descriptor, on);
	}
}

static bool repeat_commands(struct tacho_descriptors *descriptors)
{
	bool any = false;

	tacho_vec_each(descriptor, &descriptors->list)
		if (descriptor->unconfirmed) {
			command(descriptors, descriptor, descriptor->on);
			any = true;
		}
	return any;
}

struct tacho_error *tacho_descriptors_confirm(struct tacho_descriptors *descriptors,
					      uint64_t until_ns)
{
	if (!repeat_commands(descriptors))
		return NULL;
	TACHO_TRY(tacho_clones_await_all(descriptors->tracked,
					 TACHO_MIN(until_ns, tacho_clock_ns() + MAX_CLONE_NS)));
	repeat_commands(descriptors);
	tacho_vec_each(descriptor, &descriptors->list)
		descriptor->unconfirmed = false;
	return NULL;
}

void tacho_descriptors_stop(struct tacho_descriptors *descriptors)
{
	tacho_descriptors_switch(descriptors, false, NULL);
	tacho_vec_each(descriptor, &descriptors->list)
		if (event_of(descriptors, descriptor)->role == TACHO_ROLE_TRACKING)
			command(descriptors, descriptor, false);
	repeat_commands(descriptors);
}

uint64_t tacho_descriptors_lost(const struct tacho_descriptors *descriptors, size_t event)
{
	const struct perf_event_attr *attr = &descriptors->plan->events.items[event].live.attr;
	/* A reading is a value, any times, an id and the loss; a group's begins with a count. */
	size_t at = (attr->read_format & PERF_FORMAT_GROUP ? 3 : 2) +
		    (attr->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 0);
	uint64_t words[MAX_GROUP_WORDS], lost = 0;

	if (!(attr->read_format & PERF_FORMAT_LOST) ||
	    (attr->read_format & PERF_FORMAT_GROUP && !attr->sample_period))
		return 0;
	tacho_vec_each(descriptor, &descriptors->list)
		if (descriptor->event == event &&
		    read(descriptor->fd, words, sizeof(words)) > (ssize_t)(at * sizeof(*words)))
			lost += words[at];
	return lost;
}
