#include "capture/bpf/snapshots.h"

/* The kernel reads the clock for a sample just before the program runs, or just after. */
#define MAX_GAP_NS UINT64_C(100000)
/* CPUs write theirs when they are done, so not quite in order. */
#define MAX_DISORDER_NS UINT64_C(1000000)

void tacho_snapshots_fini(struct tacho_snapshots *snapshots)
{
	tacho_text_fini(&snapshots->queue);
}

static struct tacho_python_snapshot *snapshot_at(const struct tacho_snapshots *snapshots,
						 size_t offset)
{
	return offset < snapshots->queue.length ? (void *)(snapshots->queue.bytes + offset) : NULL;
}

static size_t size_of(const struct tacho_python_snapshot *snapshot)
{
	return sizeof(*snapshot) + snapshot->count * sizeof(*snapshot->frames);
}

static bool is_past(const struct tacho_snapshots *snapshots,
		    const struct tacho_python_snapshot *snapshot)
{
	return !snapshot->tid || snapshot->end_ns + MAX_GAP_NS < snapshots->time_ns;
}

static bool wants_more(const struct tacho_snapshots *snapshots)
{
	return snapshots->newest_ns <= snapshots->time_ns + MAX_DISORDER_NS;
}

bool tacho_snapshots_advance(struct tacho_snapshots *snapshots, uint64_t time_ns)
{
	struct tacho_text *queue = &snapshots->queue;
	size_t past = 0;

	snapshots->time_ns = time_ns;
	for (const struct tacho_python_snapshot *first;
	     (first = snapshot_at(snapshots, past)) && is_past(snapshots, first);)
		past += size_of(first);
	queue->length -= past;
	if (past)
		memmove(queue->bytes, queue->bytes + past, queue->length);
	return wants_more(snapshots);
}

bool tacho_snapshots_add(struct tacho_snapshots *snapshots,
			 const struct tacho_python_snapshot *snapshot, size_t size)
{
	if (size == size_of(snapshot) && !is_past(snapshots, snapshot))
		tacho_text_append(&snapshots->queue, snapshot, size);
	snapshots->newest_ns = TACHO_MAX(snapshots->newest_ns, snapshot->start_ns);
	return wants_more(snapshots);
}

const struct tacho_python_snapshot *tacho_snapshots_find(struct tacho_snapshots *snapshots,
							 int32_t tid)
{
	const uint64_t time_ns = snapshots->time_ns;
	struct tacho_python_snapshot *nearest = NULL, *at;
	uint64_t least_ns = MAX_GAP_NS;

	for (size_t offset = 0; (at = snapshot_at(snapshots, offset)); offset += size_of(at)) {
		const uint64_t gap_ns =
			TACHO_MAX(at->start_ns, time_ns) - TACHO_MIN(at->end_ns, time_ns);

		if (at->tid == tid && gap_ns < least_ns) {
			least_ns = gap_ns;
			nearest = at;
		}
	}
	if (nearest)
		nearest->tid = 0; /* it serves one sample */
	return nearest;
}
