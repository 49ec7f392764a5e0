#include "record/taps.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "binary/probe.h"
#include "kernel/births.h"

/* Each pass finds fewer threads that no earlier one covers; with steady churn, never none at all.
 */
#define MOST_PASSES 16
#define MOST_BIRTH_NS (200 * TACHO_NS_PER_MS)
#define MOST_GROUP_ATTEMPTS 50
#define MOST_GROUP_WORDS 2048 /* the kernel refuses a group that reads as more */

static void close_from(struct tacho_taps *taps, size_t first)
{
	while (taps->list.count > first)
		close(taps->list.items[--taps->list.count].fd);
}

void tacho_taps_fini(struct tacho_taps *taps)
{
	close_from(taps, 0);
	tacho_vec_fini(&taps->list);
}

static struct tacho_error *connect_tap(struct tacho_tap *tap,
				       const struct tacho_planned_event *event,
				       const struct tacho_ring *ring)
{
	if (event->filter && ioctl(tap->fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0)
		return tacho_error_advise(
			tacho_error_os(errno, "cannot filter %s by '%s'", event->live.name,
				       event->filter),
			"compare the fields that /sys/kernel/tracing/events/%s/%s/format lists, as "
			"in 'fd == 1 && count > 64'",
			event->parsed->system, event->parsed->tracepoint);
	if (ioctl(tap->fd, PERF_EVENT_IOC_ID, &tap->id) != 0 ||
	    ioctl(tap->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0)
		return tacho_error_os(errno, "cannot connect %s to its buffer", event->live.name);
	return NULL;
}

/* Adds no tap if the thread has ended. */
static struct tacho_error *open_tap(struct tacho_taps *taps, size_t index, struct tacho_place place,
				    const struct tacho_ring *ring)
{
	struct tacho_planned_event *event = &taps->plan->events.items[index];
	struct tacho_tap tap = { .tid = place.tid, .cpu = place.cpu, .event = index };

	if (event->duty != TACHO_DUTY_TRACKING)
		place.cgroup_fd = tacho_target_cgroup(taps->sampled, event->parsed ? index : 0).fd;
	if (!tacho_vec_reserve(&taps->list, 1))
		return tacho_error_no_memory();

	struct tacho_error *err = tacho_live_event_open(&event->live, place, &taps->plan->arena,
							taps->notes, &tap.fd);
	if (err)
		return event->parsed && event->parsed->function
			       ? tacho_probe_explain(event->parsed, err)
			       : err;
	if (tap.fd < 0)
		return NULL;
	taps->list.items[taps->list.count++] = tap;
	return connect_tap(tacho_vec_last(&taps->list), event, ring);
}

/* All of the group, or none. */
static struct tacho_error *try_group(struct tacho_taps *taps, size_t leader,
				     struct tacho_place place, const struct tacho_ring *ring)
{
	size_t first = taps->list.count;

	for (size_t i = 0; i < taps->plan->events.items[leader].members; i++) {
		struct tacho_error *err = open_tap(taps, leader + i, place, ring);

		if (err || taps->list.count == first + i) {
			close_from(taps, first);
			return err;
		}
		place.leader_fd = taps->list.items[first].fd;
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
static struct tacho_error *open_group(struct tacho_taps *taps, size_t leader,
				      struct tacho_place place, const struct tacho_ring *ring)
{
	struct tacho_planned_event *group = &taps->plan->events.items[leader];

	for (unsigned attempt = 1;; attempt++) {
		struct tacho_error *err = try_group(taps, leader, place, ring);
		bool last = attempt >= MOST_GROUP_ATTEMPTS;

		if (!err || tacho_error_code(err) != TACHO_ERR_UNSUPPORTED || group->members == 1 ||
		    (last && !may_split(group)))
			return err;
		tacho_error_free(err);
		if (last)
			split(group);
	}
}

static bool belongs_on(const struct tacho_taps *taps, const struct tacho_planned_event *event,
		       pid_t tid)
{
	const struct tacho_target *sampled = taps->sampled;

	if (event->overheard != (tid < 0 && sampled->kind != TACHO_TARGET_CPUS))
		return false;
	return event->duty == TACHO_DUTY_TRACKING || event->overheard ||
	       sampled->kind != TACHO_TARGET_THREADS || tacho_ids_has(&sampled->ids, tid);
}

static struct tacho_error *open_thread(struct tacho_taps *taps, pid_t tid)
{
	for (size_t i = 0; i < taps->plan->events.count; i++) {
		const struct tacho_planned_event *event = &taps->plan->events.items[i];

		if (!event->members || !belongs_on(taps, event, tid))
			continue;
		tacho_vec_each(cpu, &taps->rings->cpus) {
			const struct tacho_ring *ring =
				event->duty == TACHO_DUTY_TRACKING ? &cpu->tracking : &cpu->samples;

			if (ring->control &&
			    (!event->cpus.count || tacho_ids_has(&event->cpus, cpu->cpu)))
				TACHO_TRY(open_group(taps, i,
						     (struct tacho_place){ tid, cpu->cpu, -1, -1 },
						     ring));
		}
	}
	return NULL;
}

/* A user's processes may include some that cannot be traced, such as ssh-agent. */
static struct tacho_error *open_tracked_thread(struct tacho_taps *taps, pid_t tid)
{
	struct tacho_error *err = open_thread(taps, tid);

	if (!err || taps->sampled->kind != TACHO_TARGET_USER ||
	    tacho_error_code(err) != TACHO_ERR_DENIED)
		return err;
	tacho_error_free(err);
	tacho_notes_add(taps->notes, "run as root",
			"some of the user's processes may not be traced, and are left out");
	return NULL;
}

struct tacho_error *tacho_taps_open(struct tacho_taps *taps)
{
	struct tacho_target *tracked = taps->tracked;
	size_t done = 0, awaited = 0;

	taps->first_late_thread = tracked->threads.count;
	for (unsigned pass = 1; done < tracked->threads.count; pass++) {
		/* The newest first, as they are the likeliest to be starting others. */
		for (size_t i = tracked->threads.count; i > done; i--)
			TACHO_TRY(open_tracked_thread(taps, tracked->threads.items[i - 1].tid));
		done = tracked->threads.count;
		if (pass == MOST_PASSES || tracked->kind == TACHO_TARGET_COMMAND)
			break;
		TACHO_TRY(tacho_target_scan(tracked));
		if (done < tracked->threads.count)
			continue;
		TACHO_TRY(tacho_births_await(tracked, awaited, tacho_clock_ns() + MOST_BIRTH_NS));
		awaited = done;
		TACHO_TRY(tacho_target_scan(tracked));
	}
	if (!taps->list.count)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, "check that it runs, and is yours",
				       "the target has no thread left that may be measured");
	return tracked->kind == TACHO_TARGET_CPUS ? NULL : open_thread(taps, -1);
}

static const struct tacho_planned_event *event_of(const struct tacho_taps *taps,
						  const struct tacho_tap *tap)
{
	return &taps->plan->events.items[tap->event];
}

static void command(struct tacho_tap *tap, unsigned long request)
{
	ioctl(tap->fd, request, 0);
	if (tap->tid >= 0)
		tap->unconfirmed = request;
}

void tacho_taps_start(struct tacho_taps *taps)
{
	tacho_vec_each(tap, &taps->list) {
		const struct perf_event_attr *attr = &event_of(taps, tap)->live.attr;

		if (attr->disabled && !attr->enable_on_exec)
			command(tap, PERF_EVENT_IOC_ENABLE);
	}
}

bool tacho_taps_switch(struct tacho_taps *taps, bool on, const char *name)
{
	bool found = false;

	tacho_vec_each(tap, &taps->list) {
		const struct tacho_planned_event *event = event_of(taps, tap);

		if (name ? event->parsed && (strcmp(name, event->parsed->name) == 0 ||
					     strcmp(name, event->live.name) == 0)
			 : event->duty != TACHO_DUTY_TRACKING) {
			command(tap, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
			found = true;
		}
	}
	return found;
}

static bool repeat_commands(const struct tacho_taps *taps)
{
	bool any = false;

	tacho_vec_each(tap, &taps->list)
		if (tap->unconfirmed) {
			ioctl(tap->fd, tap->unconfirmed, 0);
			any = true;
		}
	return any;
}

struct tacho_error *tacho_taps_confirm(struct tacho_taps *taps, uint64_t until_ns)
{
	if (!repeat_commands(taps))
		return NULL;
	TACHO_TRY(tacho_births_await_all(taps->tracked,
					 TACHO_MIN(until_ns, tacho_clock_ns() + MOST_BIRTH_NS)));
	repeat_commands(taps);
	tacho_vec_each(tap, &taps->list)
		tap->unconfirmed = 0;
	return NULL;
}

void tacho_taps_stop(struct tacho_taps *taps)
{
	tacho_taps_switch(taps, false, NULL);
	tacho_vec_each(tap, &taps->list)
		if (event_of(taps, tap)->duty == TACHO_DUTY_TRACKING)
			command(tap, PERF_EVENT_IOC_DISABLE);
	repeat_commands(taps);
}

uint64_t tacho_taps_lost(const struct tacho_taps *taps, size_t event)
{
	const struct perf_event_attr *attr = &taps->plan->events.items[event].live.attr;
	/* A reading is a value, an id and the loss; a group's has a count, then its leader's. */
	size_t at = attr->read_format & PERF_FORMAT_GROUP ? 3 : 2;
	uint64_t words[MOST_GROUP_WORDS], lost = 0;

	if (!(attr->read_format & PERF_FORMAT_LOST) ||
	    (attr->read_format & PERF_FORMAT_GROUP && !attr->sample_period))
		return 0;
	tacho_vec_each(tap, &taps->list)
		if (tap->event == event &&
		    read(tap->fd, words, sizeof(words)) > (ssize_t)(at * sizeof(*words)))
			lost += words[at];
	return lost;
}
