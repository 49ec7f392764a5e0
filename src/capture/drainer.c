#include "capture/drainer.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "format/decode.h"
#include "format/encode.h"
#include "kernel/priority.h"

#define BATCH_BYTES ((size_t)256 * 1024)
#define MAX_SPARE_BATCHES 32
#define BATCHES_WORTH_AN_ALERT 16
/* Tracking rings wake it for each record; after one, they are left alone for this long. */
#define TRACKING_PAUSE_MS 4
#define SPARSE_INTERVAL_MS 150
#define PAUSE_WITH_RATE_CONTROL_MS 1 /* a program can start 50 threads in that time */

struct tacho_drainer {
	struct tacho_drainer_opts opts;
	pthread_t thread;
	bool running;

	pthread_mutex_t lock; /* for the rings, and all below */
	struct tacho_batch *first, *last, *spares;
	size_t batches_out, batches_waiting, spare_count;
	bool is_urgent;
	struct tacho_decoder *decoder;
	uint64_t joined[(TACHO_MAX_RECORD_SIZE + 1) / sizeof(uint64_t)];
};

static void free_batches(struct tacho_batch *batch)
{
	while (batch) {
		struct tacho_batch *next = batch->next;

		tacho_text_fini(&batch->records);
		free(batch);
		batch = next;
	}
}

static struct tacho_batch *get_batch(struct tacho_drainer *drainer)
{
	struct tacho_batch *batch = drainer->spares;

	if (batch) {
		drainer->spares = TACHO_STEAL(batch->next);
		drainer->spare_count--;
		batch->records.length = 0;
		return batch;
	}
	batch = calloc(1, sizeof(*batch));
	if (batch && tacho_text_grow(&batch->records, BATCH_BYTES - 1))
		batch->owner = drainer;
	else
		free(TACHO_STEAL(batch));
	return batch;
}

void tacho_batch_give_back(struct tacho_batch *batch)
{
	struct tacho_drainer *drainer = batch->owner;

	batch->next = NULL;
	pthread_mutex_lock(&drainer->lock);
	drainer->batches_out--;
	if (drainer->spare_count < MAX_SPARE_BATCHES) {
		batch->next = drainer->spares;
		drainer->spares = TACHO_STEAL(batch);
		drainer->spare_count++;
	}
	pthread_mutex_unlock(&drainer->lock);
	free_batches(batch);
}

/* NULL if the queue is full. */
static struct tacho_text *find_room(struct tacho_drainer *drainer, size_t size)
{
	struct tacho_batch *batch = drainer->last;

	if (batch && batch->records.length + size < BATCH_BYTES)
		return &batch->records;
	if (drainer->batches_out * BATCH_BYTES >= drainer->opts.max_bytes)
		return NULL;
	batch = get_batch(drainer);
	if (!batch)
		return NULL;
	*(drainer->last ? &drainer->last->next : &drainer->first) = batch;
	drainer->last = batch;
	drainer->batches_out++;
	drainer->batches_waiting++;
	return &batch->records;
}

/* Encoding a sample anew leaves out the part of its stack copy that the kernel did not fill. */
static bool copy_compactly(struct tacho_drainer *drainer, const struct perf_event_header *record,
			   struct tacho_text *out)
{
	struct tacho_decoder *decoder = drainer->decoder;
	const struct tacho_recorded_event *event =
		tacho_peek_event(drainer->opts.events, record, *record);

	if (!event || !(event->attr.sample_type & PERF_SAMPLE_STACK_USER) ||
	    tacho_decode_sample(decoder, record, 0) != TACHO_DECODED)
		return false;
	/* The stack may go on, and only the unwinder can tell whether copies must grow. */
	drainer->is_urgent |=
		drainer->opts.rate && decoder->sample.user_stack.size == TACHO_SHORT_COPY_BYTES;
	return tacho_encode_sample(out, event, &decoder->sample);
}

static void empty_ring(struct tacho_drainer *drainer, struct tacho_ring *ring,
		       struct tacho_rate_control *rate)
{
	const struct perf_event_header *record;
	struct tacho_text *out;

	if (!ring->control)
		return;
	tacho_ring_refresh(ring);
	if (rate)
		tacho_rate_control_measure(rate, ring);
	while ((record = tacho_ring_peek(ring, drainer->joined)) &&
	       (out = find_room(drainer, record->size))) {
		if (record->type != PERF_RECORD_SAMPLE || !copy_compactly(drainer, record, out))
			tacho_text_append(out, record, record->size);
		drainer->is_urgent |= record->type == PERF_RECORD_MMAP2;
		if (drainer->opts.rate && record->type != PERF_RECORD_SAMPLE)
			tacho_rate_control_track(
				drainer->opts.rate, record,
				tacho_peek_time(drainer->opts.events, record, *record));
		tacho_ring_release(ring, record);
	}
}

static void empty_rings(struct tacho_drainer *drainer)
{
	for (size_t i = 0; i < drainer->opts.cpu_count; i++)
		empty_ring(drainer, &drainer->opts.cpus[i].tracking, NULL);
	for (size_t i = 0; i < drainer->opts.cpu_count; i++)
		empty_ring(drainer, &drainer->opts.cpus[i].samples, drainer->opts.rate);
}

struct tacho_batch *tacho_drainer_take(struct tacho_drainer *drainer)
{
	pthread_mutex_lock(&drainer->lock);
	empty_rings(drainer);

	struct tacho_batch *batches = TACHO_STEAL(drainer->first);
	drainer->last = NULL;
	drainer->batches_waiting = 0;
	drainer->is_urgent = false;
	pthread_mutex_unlock(&drainer->lock);
	return batches;
}

static void drain_once(struct tacho_drainer *drainer)
{
	pthread_mutex_lock(&drainer->lock);
	empty_rings(drainer);

	bool urgent = (drainer->is_urgent && !drainer->opts.is_sparse) ||
		      drainer->batches_waiting >= BATCHES_WORTH_AN_ALERT;
	pthread_mutex_unlock(&drainer->lock);
	if (drainer->opts.rate)
		tacho_rate_control_update(drainer->opts.rate);
	if (urgent)
		eventfd_write(drainer->opts.alert_fd, 1);
}

static void *run(void *argument)
{
	struct tacho_drainer *drainer = argument;
	size_t cpus = drainer->opts.cpu_count;
	struct pollfd fds[1 + 2 * TACHO_CPUS_PER_DRAINER] = { { drainer->opts.stop_fd, POLLIN,
								0 } };
	struct pollfd *samples = fds + 1, *tracking = samples + cpus;
	const int pause_ms = drainer->opts.rate ? PAUSE_WITH_RATE_CONTROL_MS : TRACKING_PAUSE_MS;
	const bool is_sparse = drainer->opts.is_sparse;
	const int idle_ms = is_sparse ? SPARSE_INTERVAL_MS : -1;
	bool paused = false;

	for (size_t i = 0; i < cpus; i++) {
		const struct tacho_cpu_rings *cpu = &drainer->opts.cpus[i];

		samples[i] =
			(struct pollfd){ cpu->samples.control && !is_sparse ? cpu->samples.fd : -1,
					 POLLIN, 0 };
		tracking[i] = (struct pollfd){ cpu->tracking.fd, POLLIN, 0 };
	}
	tacho_priority_make_prompt();

	while (!fds[0].revents) {
		bool tracked = false;

		poll(fds, 1 + (paused ? cpus : 2 * cpus), paused ? pause_ms : idle_ms);
		for (size_t i = 0; i < cpus && !paused; i++)
			tracked |= tracking[i].revents != 0;
		paused = tracked;
		drain_once(drainer);
	}
	return NULL;
}

struct tacho_error *tacho_drainer_open(const struct tacho_drainer_opts *opts,
				       struct tacho_drainer **out)
{
	struct tacho_drainer *drainer = calloc(1, sizeof(*drainer));
	pthread_mutexattr_t inheriting;

	if (!drainer)
		return tacho_error_no_memory();
	drainer->opts = *opts;
	pthread_mutexattr_init(&inheriting);
	/* Such a lock is handed to a waiter, which among equals may not run for a long time. */
	if (opts->is_realtime)
		pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&drainer->lock, &inheriting);
	pthread_mutexattr_destroy(&inheriting);

	drainer->decoder = tacho_decoder_new(opts->events);
	int errnum =
		drainer->decoder ? pthread_create(&drainer->thread, NULL, run, drainer) : ENOMEM;
	drainer->running = !errnum;
	if (errnum) {
		tacho_drainer_close(drainer);
		return tacho_error_os(errnum, "cannot start a thread to read the buffers");
	}
	*out = drainer;
	return NULL;
}

void tacho_drainer_close(struct tacho_drainer *drainer)
{
	if (drainer->running)
		pthread_join(drainer->thread, NULL);
	free_batches(drainer->first);
	free_batches(drainer->spares);
	pthread_mutex_destroy(&drainer->lock);
	free(drainer->decoder);
	free(drainer);
}
