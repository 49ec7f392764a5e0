#include "profile/events.h"

#include "format/perf_off_cpu.h"
#include "kernel/open.h"
#include "stream/spans.h"

#include "format/call.h"

static enum tacho_thread_state state_of(const struct tacho_recorded_event *event)
{
	if (strcmp(event->name, TACHO_EVENT_SLEEPING) == 0)
		return TACHO_SLEEPING;
	if (strcmp(event->name, TACHO_EVENT_RUNNABLE) == 0)
		return TACHO_RUNNABLE;
	return strcmp(event->name, TACHO_EVENT_PREEMPTED) == 0 ? TACHO_PREEMPTED : TACHO_ON_CPU;
}

static bool is_wall_recording(const struct tacho_recording *recording)
{
	tacho_vec_each(event, &recording->events)
		if (state_of(*event) != TACHO_ON_CPU)
			return true;
	return false;
}

bool tacho_event_name_has_core_kind(const char *name)
{
	return strchr(name, '/') != strrchr(name, '/') &&
	       (tacho_starts_with(name, "cpu_") || tacho_starts_with(name, "armv") ||
		tacho_starts_with(name, "apple_"));
}

/* "cpu_atom/cycles/u" and "cpu_core/cycles:u/" are both "cycles:u". False for any other form. */
static bool add_hybrid_name(const char *name, struct tacho_text *out)
{
	const char *first = strchr(name, '/'), *last = strrchr(name, '/');

	if (!tacho_event_name_has_core_kind(name))
		return false;
	tacho_text_append(out, first + 1, (size_t)(last - first - 1));
	if (last[1])
		tacho_text_printf(out, ":%s", last + 1 + (last[1] == ':'));
	return true;
}

static bool is_linked(const struct tacho_event_links *links, size_t event)
{
	tacho_vec_each(link, links)
		if (link->event == event)
			return true;
	return false;
}

/* Two events of one recording stay apart even under one name, unless they are `alike`. */
static size_t find_event(const struct tacho_profile *profile, const struct tacho_event_links *links,
			 const char *name, bool alike)
{
	size_t i = 0;

	while (i < profile->events.count &&
	       (profile->events.items[i].name != name || (!alike && is_linked(links, i))))
		i++;
	return i;
}

static bool counts_the_same(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
	/* The numbers of tracepoints and of other PMUs change from boot to boot. */
	return a->type == b->type && a->type < PERF_TYPE_MAX && a->type != PERF_TYPE_TRACEPOINT &&
	       a->config == b->config && a->config1 == b->config1 && a->config2 == b->config2;
}

/* An earlier input's event that differs in name, such as "cycles:P" from "cycles". */
static size_t find_same_counter(struct tacho_profile *profile,
				const struct tacho_event_links *links,
				const struct tacho_recorded_event *recorded, bool wall)
{
	for (size_t i = 0; profile->opts.match_by_attr && i < profile->events.count; i++) {
		const struct tacho_profile_event *event = &profile->events.items[i];

		if (!event->recorded || event->wall != wall || is_linked(links, i) ||
		    !counts_the_same(&event->recorded->attr, &recorded->attr))
			continue;
		if (event->recorded->attr.exclude_kernel != recorded->attr.exclude_kernel ||
		    event->recorded->attr.exclude_user != recorded->attr.exclude_user)
			tacho_warn(&profile->diagnostics, TACHO_WARN_EVENTS_DIFFER, NULL,
				   "record each with the same -e, as the same user",
				   "%s is compared with %s, but they cover the kernel and user "
				   "space differently",
				   event->name, recorded->name);
		return i;
	}
	return profile->events.count;
}

static struct tacho_error *link_event(struct tacho_profile *profile,
				      const struct tacho_recorded_event *recorded, bool wall,
				      struct tacho_event_links *links)
{
	static const char *const wall_names[] = {
		[TACHO_WALL_BOTH] = "wall-clock", [TACHO_WALL_OFF] = "off-cpu"
	};
	TACHO_LOCAL(tacho_text) text = { 0 };
	const bool is_perfs = tacho_event_is_perf_off_cpu(recorded);
	const bool hybrid = profile->opts.merge_hybrid && add_hybrid_name(recorded->name, &text);

	if (!hybrid)
		tacho_text_add(&text, wall && profile->opts.wall != TACHO_WALL_ON
					      ? wall_names[profile->opts.wall]
					      : recorded->name);

	const char *name = tacho_strings_intern(&profile->strings, tacho_text_string(&text));
	size_t index = find_event(profile, links, name, hybrid);
	if (index == profile->events.count)
		index = find_same_counter(profile, links, recorded, wall);
	if (!name || text.failed ||
	    !tacho_vec_push(links,
			    (struct tacho_event_link){ (uint16_t)index,
						       is_perfs ? TACHO_SLEEPING : TACHO_ON_CPU }))
		return tacho_error_no_memory();
	if (index < profile->events.count)
		return NULL;
	if (index >= TACHO_MAX_EVENTS)
		return tacho_error_new(TACHO_ERR_LIMIT, "read fewer recordings at once",
				       "the recordings have more than %d events", TACHO_MAX_EVENTS);

	const uint32_t leader = recorded->leader < recorded->index
					? links->items[recorded->leader].event
					: (uint32_t)index;
	if (!tacho_vec_push(&profile->events,
			    (struct tacho_profile_event){
				    .name = name,
				    .recorded = recorded,
				    .leader = leader,
				    .nanoseconds = tacho_attr_is_clock(&recorded->attr) || is_perfs,
				    .wall = wall }))
		return tacho_error_no_memory();
	profile->events.items[leader].members++;
	return NULL;
}

struct tacho_error *tacho_link_events(struct tacho_profile *profile,
				      const struct tacho_recording *recording,
				      struct tacho_event_links *links)
{
	while (links->count < recording->events.count) {
		const struct tacho_recorded_event *recorded = recording->events.items[links->count];
		const enum tacho_thread_state state = state_of(recorded);

		if ((state == TACHO_ON_CPU && !tacho_event_has_calls(recorded)) || !links->count)
			TACHO_TRY(link_event(profile, recorded,
					     !links->count && is_wall_recording(recording), links));
		else if (!tacho_vec_push(links, (struct tacho_event_link){ links->items[0].event,
									   (uint8_t)state }))
			return tacho_error_no_memory();
	}
	if (profile->opts.wall == TACHO_WALL_OFF && !is_wall_recording(recording) &&
	    !tacho_recording_has_perf_off_cpu(recording))
		return tacho_error_new(TACHO_ERR_INVALID, "record with --wall",
				       "this recording has no off-CPU time");
	if (profile->opts.causes && !tacho_recording_has_causes(recording))
		return tacho_error_new(TACHO_ERR_INVALID, "record with --wall",
				       "this recording has no causes or wakers of waits");
	return NULL;
}
