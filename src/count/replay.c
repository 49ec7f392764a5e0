/* Reading counts from perf.data, as a tool. */
#include "count/stored.h"

#include <math.h>

#include "event/generic.h"

struct instance_key {
	uint64_t counter;
	int32_t cpu;
	uint32_t thread;
};

struct instance_entry {
	struct instance_key key;
	size_t index;
};

struct replay {
	struct tacho_counts *counts;
	struct tacho_stream *stream;
	tacho_replay_round *round;
	void *context;
	struct tacho_count_config config;
	TACHO_VEC(int32_t) cpus;
	struct tacho_table instances;
	bool cpus_by_index, has_rounds;
};

static void replay_fini(struct replay *replay)
{
	tacho_vec_fini(&replay->cpus);
	tacho_table_fini(&replay->instances);
}

static struct tacho_error *damaged(const struct replay *replay, const char *what)
{
	return tacho_error_new(TACHO_ERR_FORMAT, "record the counts again", "%s is damaged: %s",
			       replay->stream->name, what);
}

static enum tacho_event_kind kind_of(const char *name)
{
	struct tacho_generic generic;

	return tacho_generic_find(name, &generic) ? generic.kind : TACHO_EVENT_COUNTER;
}

static struct tacho_error *add_counter(struct tacho_counts *counts,
				       const struct tacho_recorded_event *event)
{
	const size_t index = counts->counters.count;
	struct tacho_counter counter = {
		.live = { .attr = event->attr, .name = event->name },
		.kind = kind_of(event->name),
		.unit = event->unit ? event->unit : "",
		.scale = event->scale > 0 && isfinite(event->scale) ? event->scale : 1,
		.leader = event->leader,
		.first_instance = index,
		.first_peer = index,
		.unsupported = true,
	};
	const struct tacho_counter *last = index ? tacho_vec_last(&counts->counters) : NULL;

	/* One name on several PMUs in a row is one event of an uncore's boxes. */
	if (last && last->live.attr.type != event->attr.type &&
	    strcmp(last->live.name, event->name) == 0)
		counter.first_instance = last->first_instance;
	return tacho_vec_push(&counts->counters, counter) ? NULL : tacho_error_no_memory();
}

/* In the pipe form, the events and the features are known only once the counts begin. */
static struct tacho_error *begin(struct replay *replay)
{
	const struct tacho_recording *recording = &replay->stream->recording;

	if (replay->counts->counters.count)
		return NULL;
	if (!recording->events.count)
		return damaged(replay, "it has counts but no events");
	tacho_vec_each(event, &recording->events)
		TACHO_TRY(add_counter(replay->counts, *event));
	return tacho_topology_load(recording, &replay->counts->topology);
}

static struct tacho_error *take_threads(void *state, const struct tacho_thread_map *map,
					const struct tacho_machine *machine __attribute__((unused)))
{
	struct tacho_counts *counts = ((struct replay *)state)->counts;

	return counts->threads.count || tacho_vec_append(&counts->threads, map->threads, map->count)
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *take_cpus(void *state, const struct tacho_cpu_map *map,
				     const struct tacho_machine *machine __attribute__((unused)))
{
	struct replay *replay = state;

	return replay->cpus.count || tacho_vec_append(&replay->cpus, map->cpus, map->count)
		       ? NULL
		       : tacho_error_no_memory();
}

static struct tacho_error *take_config(void *state, const struct tacho_stat_config *given,
				       const struct tacho_machine *machine __attribute__((unused)))
{
	struct tacho_count_config *config = &((struct replay *)state)->config;

	for (size_t i = 0; i < given->count; i++) {
		uint64_t tag = given->terms[i].tag, value = given->terms[i].value;

		if (tag == TACHO_CONFIG_AGGREGATION &&
		    (value <= TACHO_BY_THREAD || value == TACHO_BY_NODE))
			config->by = (enum tacho_aggregation)value;
		else if (tag == TACHO_CONFIG_INTERVAL)
			config->interval_ms = (unsigned)value;
		else if (tag == TACHO_CONFIG_SCALE)
			config->unscaled = !value;
	}
	return NULL;
}

/* Before 5.19, perf wrote an index; then the first count's is 0, whatever the first CPU is. */
static int cpu_of(struct replay *replay, uint32_t stored)
{
	if (!replay->instances.count)
		replay->cpus_by_index =
			replay->cpus.count && stored == 0 && replay->cpus.items[0] > 0;
	return replay->cpus_by_index && stored < replay->cpus.count ? replay->cpus.items[stored]
								    : (int)stored;
}

static struct tacho_error *take_count(void *state, const struct tacho_stat *stat,
				      const struct tacho_machine *machine __attribute__((unused)))
{
	struct replay *replay = state;
	struct tacho_counts *counts = replay->counts;

	TACHO_TRY(begin(replay));
	if (!stat->event || stat->event->index >= counts->counters.count)
		return damaged(replay, "a count is for an unknown event");
	if (stat->thread_index >= counts->threads.count)
		return damaged(replay, "a count is for an unknown thread");

	struct tacho_counter *counter = &counts->counters.items[stat->event->index];
	struct instance_key key = { stat->event->index, cpu_of(replay, stat->cpu_index),
				    stat->thread_index };
	struct instance_entry *entry = tacho_table_find(&replay->instances, &key);
	if (!entry) {
		entry = tacho_table_get(&replay->instances, &key);
		if (!entry ||
		    !tacho_vec_push(&counter->instances,
				    (struct tacho_counter_instance){
					    .cpu = key.cpu, .thread = key.thread, .fd = -1 }))
			return tacho_error_no_memory();
		entry->index = counter->instances.count - 1;
	}
	counter->instances.items[entry->index].now =
		(struct tacho_reading){ stat->value, stat->enabled_ns, stat->running_ns };
	counter->unsupported = false;
	return NULL;
}

static struct tacho_error *take_round(void *state, const struct tacho_stat_round *round,
				      const struct tacho_machine *machine __attribute__((unused)))
{
	struct replay *replay = state;

	TACHO_TRY(begin(replay));
	replay->has_rounds = true;
	replay->counts->elapsed_ns = round->time_ns;
	TACHO_TRY(replay->round(replay->context, replay->config, round->final));
	tacho_counts_mark(replay->counts);
	return NULL;
}

struct tacho_error *tacho_counts_replay(struct tacho_counts *counts, struct tacho_stream *stream,
					tacho_replay_round *round, void *context)
{
	static const struct tacho_tool tool = { .size = sizeof(tool),
						.thread_map = take_threads,
						.cpu_map = take_cpus,
						.stat_config = take_config,
						.stat = take_count,
						.stat_round = take_round };
	TACHO_LOCAL(replay)
	replay = { counts,
		   stream,
		   round,
		   context,
		   .config.by = TACHO_BY_NOTHING,
		   .instances = TACHO_TABLE(struct instance_key, struct instance_entry) };

	TACHO_TRY(tacho_stream_run(stream, &tool, &replay));
	if (replay.has_rounds)
		return NULL;
	return tacho_error_new(TACHO_ERR_FORMAT,
			       "'tacho stat record' stores counts; 'tacho report' shows samples",
			       "%s holds no counts%s", stream->name,
			       stream->recording.incomplete ? " before it is truncated" : "");
}
