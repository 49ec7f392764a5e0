/* Writing counts to perf.data. */
#include "count/stored.h"

#include "catalog/catalog.h"
#include "kernel/host.h"
#include "kernel/tracing.h"

/* The kernel's ids would do, but an event that did not open has none. */
static uint64_t id_of(const struct tacho_counts *counts, const struct tacho_counter *counter)
{
	return (uint64_t)(counter - counts->counters.items) + 1;
}

static struct tacho_error *add_event(struct tacho_recording *recording,
				     const struct tacho_counts *counts,
				     const struct tacho_counter *counter)
{
	struct perf_event_attr attr = counter->live.attr;
	struct tacho_recorded_event *event;

	attr.sample_type = PERF_SAMPLE_IDENTIFIER;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	TACHO_TRY(tacho_recording_add_event(recording, &attr, sizeof(attr), &event));
	TACHO_TRY(tacho_recording_name_event(recording, event, counter->live.name));
	event->unit = *counter->unit ? counter->unit : NULL;
	event->scale = counter->scale;
	return tacho_recording_add_id(recording, event, id_of(counts, counter));
}

static void add_own_cpus(struct tacho_text *out, const struct tacho_counts *counts,
			 const struct tacho_counter *counter)
{
	const uint16_t list_header[] = { 0 /* a plain list */, (uint16_t)counter->instances.count };
	size_t start = tacho_encode_begin(out, TACHO_RECORD_EVENT_UPDATE, 0);

	tacho_encode_u64(out, TACHO_UPDATE_CPUS);
	tacho_encode_u64(out, id_of(counts, counter));
	tacho_text_append(out, list_header, sizeof(list_header));
	tacho_vec_each(instance, &counter->instances)
		tacho_text_append(out, &(uint16_t){ (uint16_t)instance->cpu }, sizeof(uint16_t));
	tacho_encode_end(out, start);
}

static struct tacho_error *add_preamble(struct tacho_count_store *store,
					const struct tacho_counts *counts,
					const struct tacho_target *target,
					struct tacho_count_config config)
{
	struct tacho_text *out = tacho_writer_records(store->writer);
	struct tacho_thread_map threads = { .count = counts->threads.count,
					    .threads = counts->threads.items };
	struct tacho_cpu_map cpus = { .count = 1, .cpus = &(int32_t){ -1 } };
	const struct tacho_stat_term terms[] = { { TACHO_CONFIG_AGGREGATION, config.by },
						 { TACHO_CONFIG_INTERVAL, config.interval_ms },
						 { TACHO_CONFIG_SCALE, !config.unscaled } };

	if (target->kind == TACHO_TARGET_CPUS)
		cpus = (struct tacho_cpu_map){ .count = target->cpus.count,
					       .cpus = target->cpus.items };
	for (size_t i = 0; i < counts->counters.count; i++) {
		const struct tacho_counter *counter = &counts->counters.items[i];

		tacho_encode_event_updates(out, store->recording.events.items[i]);
		if (counter->instances.count && counter->instances.items[0].cpu >= 0 &&
		    counter->event->cpus)
			add_own_cpus(out, counts, counter);
	}
	if (!tacho_encode_thread_map(out, &threads) || !tacho_encode_cpu_map(out, &cpus))
		return tacho_error_new(TACHO_ERR_LIMIT, "name fewer with -t, or count CPUs with -a",
				       "a recording of counts cannot list %zu threads",
				       threads.count);
	tacho_encode_stat_config(
		out, &(struct tacho_stat_config){ .count = TACHO_COUNT(terms), .terms = terms });
	return NULL;
}

/* Counts need no formats, but perf opens no file that has a tracepoint without one. */
static struct tacho_error *describe_tracepoints(struct tacho_recording *recording,
						const struct tacho_counts *counts,
						struct tacho_catalog *catalog)
{
	TACHO_LOCAL_VEC(struct tacho_tracepoint_name) names = { 0 };
	const char *root;

	tacho_vec_each(counter, &counts->counters)
		if (counter->event->tracepoint &&
		    !tacho_vec_push(&names,
				    (struct tacho_tracepoint_name){ counter->event->system,
								    counter->event->tracepoint }))
			return tacho_error_no_memory();
	if (!names.count)
		return NULL;
	TACHO_TRY(tacho_catalog_tracefs(catalog, &root));
	return tacho_tracing_describe(recording, root, names.items, names.count);
}

struct tacho_error *tacho_count_store_open(
	struct tacho_count_store *store, struct tacho_counts *counts, struct tacho_catalog *catalog,
	const struct tacho_target *target, struct tacho_count_config config,
	const struct tacho_writer_opts *output, char *const *command_line)
{
	struct tacho_recording *recording = &store->recording;

	tacho_recording_init(recording);
	tacho_vec_each(counter, &counts->counters)
		TACHO_TRY(add_event(recording, counts, counter));
	TACHO_TRY(describe_tracepoints(recording, counts, catalog));
	TACHO_TRY(tacho_host_describe(recording, command_line));
	TACHO_TRY(tacho_topology_read(&counts->topology));
	TACHO_TRY(tacho_topology_store(&counts->topology, recording));
	TACHO_TRY(tacho_encode_feature(recording, TACHO_FEATURE_STAT, &(struct tacho_text){ 0 }));
	TACHO_TRY(tacho_writer_open(recording, output, &store->writer));
	return add_preamble(store, counts, target, config);
}

void tacho_count_store_fini(struct tacho_count_store *store)
{
	tacho_writer_close(TACHO_STEAL(store->writer));
	tacho_recording_fini(&store->recording);
}

struct tacho_error *tacho_count_store_round(struct tacho_count_store *store,
					    const struct tacho_counts *counts, bool final)
{
	struct tacho_text *out = tacho_writer_records(store->writer);

	tacho_vec_each(counter, &counts->counters) {
		for (size_t i = 0; !counter->unsupported && i < counter->instances.count; i++) {
			const struct tacho_counter_instance *instance =
				&counter->instances.items[i];
			struct tacho_reading now = tacho_counter_reading(counts, counter, i, false);

			tacho_encode_stat(
				out, &(struct tacho_stat){ .id = id_of(counts, counter),
							   .cpu_index = (uint32_t)instance->cpu,
							   .thread_index = instance->thread,
							   .value = now.value,
							   .enabled_ns = now.enabled_ns,
							   .running_ns = now.running_ns });
		}
	}
	tacho_encode_stat_round(
		out, &(struct tacho_stat_round){ .final = final, .time_ns = counts->elapsed_ns });
	if (!store->installed)
		TACHO_TRY(tacho_writer_install(store->writer));
	store->installed = true;
	return tacho_writer_flush(store->writer);
}
