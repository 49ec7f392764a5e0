#include "count/counts.h"

#include "event/parsed.h"

void tacho_counts_close(struct tacho_counts *counts)
{
	tacho_vec_each(counter, &counts->counters) {
		tacho_vec_each(instance, &counter->instances)
			tacho_autoclose(&instance->fd);
		tacho_vec_fini(&counter->instances);
	}
	tacho_vec_fini(&counts->leaders);
	tacho_residency_fini(&counts->residency);
	counts->elapsed_ns = counts->mark_ns = 0;
	counts->has_usage = false;
}

void tacho_counts_fini(struct tacho_counts *counts)
{
	tacho_counts_close(counts);
	tacho_vec_fini(&counts->counters);
	tacho_vec_fini(&counts->threads);
	tacho_vec_fini(&counts->topology);
	tacho_vec_fini(&counts->read_buffer);
	tacho_event_list_free(TACHO_STEAL(counts->events));
	tacho_arena_fini(&counts->arena);
}

static struct tacho_counter counter_for(const struct tacho_event *event)
{
	struct tacho_counter counter = {
		.live = { .name = event->name,
			  .native_config = tacho_event_parsed(event)->native_config,
			  .most_precise = event->flags & TACHO_EVENT_MOST_PRECISE },
		.event = event,
		.kind = event->kind,
		.flags = event->flags,
		.unit = event->unit ? event->unit : "",
		.scale = event->scale,
		.leader = event->leader,
		.first_instance = event->first_instance,
		.first_peer = event->index,
	};
	const char *per_core = tacho_event_term(event, "percore");

	memcpy(&counter.live.attr, event->attr,
	       TACHO_MIN(event->attr->size, sizeof(counter.live.attr)));
	counter.per_core = per_core && strcmp(per_core, "0") != 0;
	if (tacho_counter_is_clock(&counter)) {
		counter.unit = "msec";
		counter.scale = 1e-6;
	}
	return counter;
}

bool tacho_event_is_on_core(const struct tacho_event *event)
{
	const struct tacho_pmu *pmu = tacho_event_parsed(event)->pmu;

	return pmu ? pmu->core : tacho_attr_is_hardware(event->attr);
}

/* What follows the kind of core in a name such as cpu_atom/cycles/; NULL on other CPUs. */
static const char *hybrid_name(const struct tacho_event *event)
{
	return event->cpus && !(event->flags & TACHO_EVENT_UNCORE) ? strchr(event->name, '/')
								   : NULL;
}

static void link_peers(struct tacho_counts *counts, size_t from, struct tacho_counter *counter)
{
	const char *name = hybrid_name(counter->event);

	for (size_t i = from; name && i < counter->event->index; i++) {
		struct tacho_counter *peer = &counts->counters.items[i];
		const char *other = hybrid_name(peer->event);

		if (peer->first_peer != i || !other || strcmp(name, other) != 0)
			continue;
		while (peer->next_peer && strcmp(peer->event->pmu, counter->event->pmu) != 0)
			peer = &counts->counters.items[peer->next_peer];
		if (strcmp(peer->event->pmu, counter->event->pmu) != 0) {
			peer->next_peer = counter->event->index;
			counter->first_peer = i;
			return;
		}
	}
}

struct tacho_error *tacho_counts_parse(struct tacho_counts *counts, struct tacho_catalog *catalog,
				       const char *text, struct tacho_diagnostics *diagnostics)
{
	const size_t from = counts->counters.count;
	const struct tacho_event *event;

	if (!counts->events)
		counts->events = tacho_event_list_new();
	if (!counts->events)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_event_list_parse(counts->events, catalog, text,
					 TACHO_PARSE_COUNTING |
						 (counts->adds_slots ? TACHO_PARSE_SLOTS : 0)));
	while ((event = tacho_event_list_at(counts->events, counts->counters.count))) {
		if (!tacho_vec_push(&counts->counters, counter_for(event)))
			return tacho_error_no_memory();
		link_peers(counts, from, tacho_vec_last(&counts->counters));
		if (event->warning)
			tacho_warn(diagnostics, TACHO_WARN_EVENT_SYNTAX, NULL, NULL, "%s",
				   event->warning);
	}
	counts->core_kinds = catalog->kinds.count;
	return NULL;
}

static bool counts_threads_on_one_kind(const struct tacho_counter *counter)
{
	return tacho_counter_is_for_one_kind(counter) && !counter->unsupported &&
	       counter->instances.count && counter->instances.items[0].cpu < 0;
}

static bool has_working_peers(const struct tacho_counts *counts,
			      const struct tacho_counter *counter)
{
	const struct tacho_counter *peer = &counts->counters.items[counter->first_peer];
	size_t working = !peer->unsupported;

	while (peer->next_peer) {
		peer = &counts->counters.items[peer->next_peer];
		working += !peer->unsupported;
	}
	return working == counts->core_kinds;
}

/* If no counter has to wait, and each has peers, their running times add up to the whole. */
static bool needs_residency(const struct tacho_counts *counts)
{
	size_t events = 0;

	tacho_vec_each(counter, &counts->counters) {
		if (!counts_threads_on_one_kind(counter))
			continue;
		if (!has_working_peers(counts, counter))
			return true;
		events += counter->first_peer == counter->event->index;
	}
	return events > TACHO_FREE_COUNTERS;
}

struct tacho_error *tacho_counts_time_kinds(struct tacho_counts *counts, bool inherit, bool on_exec)
{
	if (!needs_residency(counts))
		return NULL;
	tacho_vec_each(counter, &counts->counters)
		if (counts_threads_on_one_kind(counter))
			TACHO_TRY(tacho_residency_add_kind(&counts->residency, counter->event->pmu,
							   counter->event->cpus));
	return tacho_residency_open(&counts->residency, counts->threads.items,
				    counts->threads.count, inherit, on_exec);
}

void tacho_counts_mark(struct tacho_counts *counts)
{
	tacho_vec_each(counter, &counts->counters)
		tacho_vec_each(instance, &counter->instances)
			instance->at_mark = instance->now;
	tacho_residency_mark(&counts->residency);
	counts->mark_ns = counts->elapsed_ns;
}

/* Context switches and most tracepoints happen in the kernel, so without it they read 0. */
static bool is_blind(const struct tacho_counter *counter)
{
	const struct perf_event_attr *attr = &counter->live.attr;
	const uint64_t kernel_only = 1 << PERF_COUNT_SW_CONTEXT_SWITCHES |
				     1 << PERF_COUNT_SW_CPU_MIGRATIONS |
				     1 << PERF_COUNT_SW_CGROUP_SWITCHES;

	if (!counter->live.user_only)
		return false;
	if (attr->type == PERF_TYPE_TRACEPOINT)
		return !tacho_starts_with(counter->live.name, "syscalls:");
	return attr->type == PERF_TYPE_SOFTWARE && kernel_only >> attr->config % 64 & 1;
}

static struct tacho_reading read_instance(const struct tacho_counter *counter, size_t instance,
					  bool since_mark)
{
	return since_mark ? tacho_instance_span(counter, &counter->instances.items[instance])
			  : counter->instances.items[instance].now;
}

static uint64_t running_on_all_kinds(const struct tacho_counts *counts,
				     const struct tacho_counter *counter, size_t instance,
				     bool since_mark)
{
	const struct tacho_counter *peer = &counts->counters.items[counter->first_peer];
	uint64_t running_ns = read_instance(peer, instance, since_mark).running_ns;

	while (peer->next_peer) {
		peer = &counts->counters.items[peer->next_peer];
		running_ns += read_instance(peer, instance, since_mark).running_ns;
	}
	return running_ns;
}

static uint64_t times_ratio(uint64_t value, uint64_t part, uint64_t whole)
{
	return (uint64_t)((unsigned __int128)value * part / whole);
}

static bool has_peers(const struct tacho_counts *counts, const struct tacho_counter *counter)
{
	return counts->counters.items[counter->first_peer].next_peer;
}

uint64_t tacho_counter_resident_ns(const struct tacho_counts *counts,
				   const struct tacho_counter *counter, size_t instance,
				   bool since_mark)
{
	const struct tacho_reading reading = read_instance(counter, instance, since_mark);
	const struct tacho_counter_instance *place = &counter->instances.items[instance];

	if (place->cpu >= 0 || !tacho_counter_is_for_one_kind(counter))
		return reading.enabled_ns;
	if (counts->residency.per_thread && !counter->unsupported)
		return TACHO_MAX(reading.running_ns,
				 tacho_residency_ns(&counts->residency, counter->event->pmu,
						    place->thread, since_mark));
	if (!reading.running_ns || !has_peers(counts, counter))
		return 0;

	/* The enabled time may lack that of a child which never came to this kind of core. */
	const uint64_t all_ns = running_on_all_kinds(counts, counter, instance, since_mark);
	return times_ratio(reading.running_ns, TACHO_MAX(reading.enabled_ns, all_ns), all_ns);
}

struct tacho_reading tacho_counter_reading(const struct tacho_counts *counts,
					   const struct tacho_counter *counter, size_t instance,
					   bool since_mark)
{
	struct tacho_reading reading = read_instance(counter, instance, since_mark);

	if (!reading.value && is_blind(counter))
		return (struct tacho_reading){ 0 };
	if (counter->instances.items[instance].cpu >= 0 || !tacho_counter_is_for_one_kind(counter))
		return reading;
	if (counts->residency.per_thread) {
		const uint64_t resident_ns =
			tacho_counter_resident_ns(counts, counter, instance, since_mark);

		/* If only children ran, and never here, it lacks their time, but 0 is their count.
		 */
		if (!resident_ns && !reading.enabled_ns && !counter->unsupported)
			reading.enabled_ns = tacho_residency_ns(
				&counts->residency, NULL, counter->instances.items[instance].thread,
				since_mark);
		reading.running_ns = resident_ns ? times_ratio(reading.enabled_ns,
							       reading.running_ns, resident_ns)
						 : reading.enabled_ns;
	} else if (has_peers(counts, counter)) {
		reading.running_ns =
			TACHO_MIN(running_on_all_kinds(counts, counter, instance, since_mark),
				  reading.enabled_ns);
	}
	return reading;
}
