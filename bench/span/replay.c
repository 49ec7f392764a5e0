/*
 * Replays a recording that has raw stacks into the recorder, through the rings of 64 made-up CPUs.
 * Prints the number of samples, and the CPU seconds that the recorder's own thread took for them.
 * Usage: replay RAW_DATA OUTPUT JOBS REPEATS
 */
#include <stdio.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "catalog/catalog.h"
#include "event/list.h"
#include "record/recorder_state.h"
#include "stream/stream.h"

#define CPUS 64
#define RING_BYTES ((size_t)1 << 20)
#define RECORDS_PER_STEP (CPUS * 64)

struct made_up_ring {
	struct perf_event_mmap_page control;
	unsigned char data[RING_BYTES];
};

struct replay {
	struct tacho_recorder *recorder;
	struct tacho_cpu_rings cpus[CPUS];
	struct made_up_ring rings[CPUS];
	struct tacho_text record;
	uint64_t records, samples, start_ns, cpu_ns;
};

static void await_drainers(const struct replay *replay)
{
	for (const struct made_up_ring *ring = replay->rings; ring < replay->rings + CPUS; ring++)
		while (__atomic_load_n(&ring->control.data_tail, __ATOMIC_ACQUIRE) !=
		       ring->control.data_head)
			usleep(500);
}

static struct tacho_error *step(struct replay *replay)
{
	await_drainers(replay);

	const uint64_t start_ns = tacho_clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	TACHO_TRY(tacho_pipeline_catch_up(replay->recorder));
	replay->cpu_ns += tacho_clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	return NULL;
}

/* Pass the record that has been encoded to the next CPU's ring. */
static struct tacho_error *put(struct replay *replay)
{
	struct made_up_ring *ring = &replay->rings[replay->records++ % CPUS];
	const uint64_t head = ring->control.data_head;
	const size_t at = head % RING_BYTES, size = replay->record.length;
	const size_t before_end = TACHO_MIN(size, RING_BYTES - at);

	TACHO_TRY(tacho_text_check(&replay->record));
	if (head + size - __atomic_load_n(&ring->control.data_tail, __ATOMIC_ACQUIRE) > RING_BYTES)
		await_drainers(replay);
	memcpy(ring->data + at, replay->record.bytes, before_end);
	memcpy(ring->data, replay->record.bytes + before_end, size - before_end);
	__atomic_store_n(&ring->control.data_head, head + size, __ATOMIC_RELEASE);
	replay->record.length = 0;
	return replay->records % RECORDS_PER_STEP ? NULL : step(replay);
}

static struct tacho_record as_live(const struct replay *replay, const struct tacho_record *record,
				   const struct tacho_recorded_event *event)
{
	struct tacho_record live = *record;

	live.event = event;
	live.id = event->ids.items[0];
	live.time_ns = replay->start_ns + replay->records;
	return live;
}

static struct tacho_error *on_sample(void *state, const struct tacho_sample *given,
				     const struct tacho_recorded_event *recorded,
				     const struct tacho_machine *machine)
{
	struct replay *replay = state;
	const struct tacho_recorded_event *event = replay->recorder->schema.live.events.items[0];
	const struct tacho_record record = as_live(replay, given->record, event);
	const uint64_t wanted = event->attr.sample_regs_user, *value = given->user_regs.values;
	struct tacho_sample sample = *given;
	uint64_t registers[64], *next = registers;

	(void)recorded;
	(void)machine;
	if (!value || wanted & ~given->user_regs.mask)
		return NULL;
	for (uint64_t mask = given->user_regs.mask; mask; mask &= mask - 1, value++)
		if (wanted & mask & -mask)
			*next++ = *value;
	sample.record = &record;
	sample.user_regs = (struct tacho_registers){ .abi = given->user_regs.abi,
						     .mask = wanted,
						     .values = registers };
	replay->samples += tacho_encode_sample(&replay->record, event, &sample);
	return put(replay);
}

static struct tacho_error *on_mmap(void *state, const struct tacho_mmap *given,
				   const struct tacho_machine *machine)
{
	struct replay *replay = state;
	const struct tacho_record record =
		as_live(replay, given->record, replay->recorder->schema.tracking);
	struct tacho_mmap mmap = *given;

	(void)machine;
	mmap.record = &record;
	tacho_encode_mmap(&replay->record, &mmap);
	return put(replay);
}

static struct tacho_error *on_fork(void *state, const struct tacho_task *given,
				   const struct tacho_machine *machine)
{
	struct replay *replay = state;
	const struct tacho_record record =
		as_live(replay, given->record, replay->recorder->schema.tracking);
	struct tacho_task task = *given;

	(void)machine;
	task.record = &record;
	task.time_ns = record.time_ns;
	tacho_encode_task(&replay->record, &task);
	return put(replay);
}

/* A drainer whose tracking ring is always readable looks at all of its rings every few ms. */
static struct tacho_error *replace_rings(struct replay *replay)
{
	struct tacho_recorder *recorder = replay->recorder;
	struct tacho_rings rings = { .cpus = { replay->cpus, CPUS, CPUS } };
	const int readable = eventfd(1, 0);

	for (int cpu = 0; cpu < CPUS; cpu++)
		replay->cpus[cpu] =
			(struct tacho_cpu_rings){ .cpu = cpu,
						  .tracking.fd = readable,
						  .samples = { -1, &replay->rings[cpu].control,
							       replay->rings[cpu].data, RING_BYTES,
							       0, 0 } };
	tacho_drain_close(TACHO_STEAL(recorder->drain));
	return tacho_drain_open(&rings, &recorder->schema.live, NULL, false, &recorder->drain);
}

static struct tacho_error *run(struct replay *replay, char **argv)
{
	static const struct tacho_tool tool = { .size = sizeof(tool),
						.ordered_events = true,
						.sample = on_sample,
						.mmap2 = on_mmap,
						.fork = on_fork };
	char *const command[] = { "true", NULL };
	TACHO_LOCAL(tacho_diagnostics) diagnostics = { 0 };
	struct tacho_target_opts target = { 0 };
	struct tacho_recorder_opts opts = {
		.sampling = { .clock = CLOCK_MONOTONIC,
			      .stacks = { TACHO_STACKS_DWARF, .bytes = 8192, .is_chosen = true } },
		.jobs = (unsigned)strtoul(argv[3], NULL, 10),
		.target = &target,
		.command = command,
		.command_line = command,
		.command_stdout = -1,
		.inheritance = tacho_inheritance_save(),
		.output.writer.path = argv[2],
		.keeping.no_copies = true,
		.signal_fd = -1,
		.switch_fd = -1,
	};
	TACHO_SCOPED(tacho_catalog) catalog = NULL;
	TACHO_SCOPED(tacho_event_list) events = tacho_event_list_new();
	TACHO_SCOPED(tacho_recorder) recorder = NULL;

	TACHO_TRY(tacho_catalog_new(NULL, &catalog));
	if (!events)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_event_list_parse(events, catalog, "cpu-clock", 0));
	opts.catalog = catalog;
	opts.events = events;
	TACHO_TRY(tacho_recorder_open(&opts, &diagnostics, &recorder));
	replay->recorder = recorder;
	replay->start_ns = tacho_pipeline_now(recorder);
	TACHO_TRY(replace_rings(replay));
	TACHO_TRY(tacho_pipeline_start(recorder));
	TACHO_TRY(tacho_writer_install(recorder->output.writer));
	for (unsigned long repeats = strtoul(argv[4], NULL, 10); repeats; repeats--) {
		TACHO_SCOPED(tacho_stream) stream = NULL;

		TACHO_TRY(tacho_stream_open(argv[1], NULL, &stream));
		TACHO_TRY(tacho_stream_run(stream, &tool, replay));
	}
	TACHO_TRY(step(replay));
	return tacho_files_end(recorder, true, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("usage: replay RAW_DATA OUTPUT JOBS REPEATS\n", stderr);
		return 2;
	}

	TACHO_AUTOFREE struct replay *replay = calloc(1, sizeof(*replay));
	TACHO_SCOPED(tacho_error) err = replay ? run(replay, argv) : tacho_error_no_memory();

	if (err)
		fprintf(stderr, "replay: %s\n", tacho_error_cause(err));
	else
		printf("%llu %.6f\n", (unsigned long long)replay->samples,
		       (double)replay->cpu_ns / 1e9);
	if (replay)
		tacho_text_fini(&replay->record);
	return err != NULL;
}
