#include "capture/drain.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "capture/drainer.h"
#include "format/decode.h"

#define FETCH_AHEAD ((size_t)16) /* records */
#define QUEUE_BYTES ((size_t)256 * 1024 * 1024)

/* A vector. */
struct drain_entries {
	struct tacho_drained *items;
	size_t count, capacity;
};

struct tacho_drain {
	const struct tacho_recording *events;
	int stop_fd, alert_fd;
	TACHO_VEC(struct tacho_drainer *) drainers;

	struct tacho_batch *batches; /* that the entries point into */
	struct drain_entries entries, spare_entries;
	size_t next;
	uint64_t due_ns, newest_ns;
};

/* Those that hold nothing newer than this. */
static void give_back_batches(struct tacho_drain *drain, uint64_t time_ns)
{
	for (struct tacho_batch **link = &drain->batches, *batch; (batch = *link);) {
		if (batch->newest_ns > time_ns) {
			link = &batch->next;
		} else {
			*link = batch->next;
			tacho_batch_give_back(batch);
		}
	}
}

void tacho_drain_close(struct tacho_drain *drain)
{
	if (!drain)
		return;
	eventfd_write(drain->stop_fd, 1);
	give_back_batches(drain, UINT64_MAX);
	tacho_vec_each(drainer, &drain->drainers)
		tacho_drainer_close(*drainer);
	tacho_vec_fini(&drain->drainers);
	tacho_vec_fini(&drain->entries);
	tacho_vec_fini(&drain->spare_entries);
	tacho_autoclose(&drain->stop_fd);
	tacho_autoclose(&drain->alert_fd);
	free(drain);
}

struct tacho_error *tacho_drain_open(struct tacho_rings *rings,
				     const struct tacho_recording *events,
				     struct tacho_rate_control *rate, bool is_realtime,
				     struct tacho_drain **out)
{
	size_t cpus = rings->cpus.count;
	size_t threads = TACHO_ALIGN(cpus, TACHO_CPUS_PER_DRAINER) / TACHO_CPUS_PER_DRAINER;
	TACHO_SCOPED(tacho_drain) drain = calloc(1, sizeof(*drain));

	if (!drain)
		return tacho_error_no_memory();
	drain->events = events;
	drain->stop_fd = eventfd(0, EFD_CLOEXEC);
	drain->alert_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (drain->stop_fd < 0 || drain->alert_fd < 0)
		return tacho_error_os(errno, "cannot make an eventfd");
	if (!tacho_vec_reserve(&drain->drainers, threads))
		return tacho_error_no_memory();

	for (size_t first = 0; first < cpus; first += TACHO_CPUS_PER_DRAINER) {
		struct tacho_drainer_opts opts = {
			.cpus = rings->cpus.items + first,
			.cpu_count = TACHO_MIN(cpus - first, TACHO_CPUS_PER_DRAINER),
			.events = events,
			.rate = rate,
			.is_sparse = rings->is_sparse,
			.is_realtime = is_realtime,
			.max_bytes = QUEUE_BYTES / threads,
			.stop_fd = drain->stop_fd,
			.alert_fd = drain->alert_fd,
		};

		TACHO_TRY(tacho_drainer_open(&opts, &drain->drainers.items[drain->drainers.count]));
		drain->drainers.count++;
	}
	*out = TACHO_STEAL(drain);
	return NULL;
}

int tacho_drain_fd(const struct tacho_drain *drain)
{
	return drain->alert_fd;
}

static void forget_delivered(struct tacho_drain *drain)
{
	if (!drain->next)
		return;
	drain->entries.count -= drain->next;
	memmove(drain->entries.items, drain->entries.items + drain->next,
		drain->entries.count * sizeof(struct tacho_drained));
	drain->next = 0;
	give_back_batches(drain,
			  drain->entries.count ? drain->entries.items[0].time_ns - 1 : UINT64_MAX);
}

static bool index_batch(struct tacho_drain *drain, struct tacho_batch *batch)
{
	batch->newest_ns = 0;
	for (size_t at = 0; at < batch->records.length;) {
		const struct perf_event_header *record = (const void *)(batch->records.bytes + at);
		uint64_t time_ns = tacho_peek_time(drain->events, record, *record);

		__builtin_prefetch(batch->records.bytes + TACHO_MIN(at + record->size * FETCH_AHEAD,
								    batch->records.length));
		time_ns += !time_ns; /* so that there is a time before any entry's */
		if (!tacho_vec_push(&drain->entries, (struct tacho_drained){ time_ns, record }))
			return false;
		batch->newest_ns = TACHO_MAX(batch->newest_ns, time_ns);
		at += record->size;
	}
	drain->newest_ns = TACHO_MAX(drain->newest_ns, batch->newest_ns);
	return true;
}

static struct tacho_error *take_batches(struct tacho_drain *drain)
{
	bool indexed = true;

	tacho_vec_each(drainer, &drain->drainers) {
		for (struct tacho_batch *batch = tacho_drainer_take(*drainer), *next; batch;
		     batch = next) {
			next = batch->next;
			batch->next = drain->batches;
			drain->batches = batch;
			indexed = indexed && index_batch(drain, batch);
		}
	}
	return indexed ? NULL : tacho_error_no_memory();
}

static size_t end_of_run(const struct drain_entries *entries, size_t at)
{
	while (++at < entries->count &&
	       entries->items[at - 1].time_ns <= entries->items[at].time_ns)
		;
	return TACHO_MIN(at, entries->count);
}

/* Each ring's records are in order already, so pairs of such runs are merged until one is left. */
static bool sort_entries(struct tacho_drain *drain)
{
	while (end_of_run(&drain->entries, 0) < drain->entries.count) {
		const struct drain_entries from = drain->entries;
		struct drain_entries *to = &drain->spare_entries;

		to->count = 0;
		if (!tacho_vec_reserve(to, from.count))
			return false;
		while (to->count < from.count) {
			const size_t middle = end_of_run(&from, to->count);
			const size_t end = end_of_run(&from, middle);

			for (size_t a = to->count, b = middle; to->count < end;) {
				const bool takes_first =
					b == end || (a < middle && from.items[a].time_ns <=
									   from.items[b].time_ns);

				to->items[to->count++] = from.items[takes_first ? a++ : b++];
			}
		}
		drain->entries = *to;
		*to = from;
	}
	return true;
}

struct tacho_error *tacho_drain_collect(struct tacho_drain *drain, tacho_drain_preview *preview,
					void *context)
{
	eventfd_t alerts;

	eventfd_read(drain->alert_fd, &alerts);
	forget_delivered(drain);
	drain->due_ns = drain->newest_ns;

	size_t known = drain->entries.count;
	TACHO_TRY(take_batches(drain));
	for (size_t i = known; i < drain->entries.count; i++)
		if (drain->entries.items[i].record->type == PERF_RECORD_MMAP2)
			TACHO_TRY(preview(context, drain->entries.items[i].record));
	return sort_entries(drain) ? NULL : tacho_error_no_memory();
}

uint64_t tacho_drain_oldest_ns(const struct tacho_drain *drain)
{
	return drain->next < drain->entries.count ? drain->entries.items[drain->next].time_ns
						  : UINT64_MAX;
}

const struct perf_event_header *tacho_drain_next(struct tacho_drain *drain)
{
	if (drain->next + FETCH_AHEAD < drain->entries.count) {
		const char *later =
			(const char *)drain->entries.items[drain->next + FETCH_AHEAD].record;

		__builtin_prefetch(later);
		__builtin_prefetch(later + 64);
	}
	return drain->entries.items[drain->next++].record;
}

struct tacho_due_records tacho_drain_due(const struct tacho_drain *drain)
{
	size_t low = drain->next, high = drain->entries.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (drain->entries.items[middle].time_ns <= drain->due_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return (struct tacho_due_records){ low ? drain->entries.items + drain->next : NULL,
					   low - drain->next };
}
