#include "capture/bpf/snapshots.h"

#include <errno.h>

/* The kernel reads the clock for a sample just before the program runs, or just after. */
#define MAX_GAP_NS UINT64_C(100000)
/* CPUs write theirs when they are done, so not quite in order. */
#define MAX_DISORDER_NS UINT64_C(1000000)

void tacho_snapshots_fini(struct tacho_snapshots *snapshots)
{
	tacho_text_fini(&snapshots->queue);
}

struct snapshot_head {
	uint64_t start_ns, end_ns;
	int32_t tid;
};

static struct snapshot_head *snapshot_at(const struct tacho_snapshots *snapshots, size_t offset)
{
	return offset < snapshots->queue.length
		       ? (void *)(snapshots->queue.bytes + offset + sizeof(uint64_t))
		       : NULL;
}

static size_t size_of(const struct snapshot_head *snapshot)
{
	return sizeof(uint64_t) + ((const uint64_t *)snapshot)[-1];
}

static bool is_past(const struct tacho_snapshots *snapshots, const struct snapshot_head *snapshot)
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
	for (const struct snapshot_head *first;
	     (first = snapshot_at(snapshots, past)) && is_past(snapshots, first);)
		past += size_of(first);
	queue->length -= past;
	if (past)
		memmove(queue->bytes, queue->bytes + past, queue->length);
	return wants_more(snapshots);
}

int tacho_snapshots_take(void *queue, void *bytes, size_t size)
{
	struct tacho_snapshots *snapshots = queue;
	const struct snapshot_head *snapshot = bytes;
	const uint64_t padded = TACHO_ALIGN(size, sizeof(padded));
	char *room = is_past(snapshots, snapshot)
			     ? NULL
			     : tacho_text_extend(&snapshots->queue, sizeof(padded) + padded);

	if (room) {
		memcpy(room, &padded, sizeof(padded));
		memcpy(room + sizeof(padded), bytes, size);
	}
	snapshots->newest_ns = TACHO_MAX(snapshots->newest_ns, snapshot->start_ns);
	return wants_more(snapshots) ? 0 : -EAGAIN;
}

const void *tacho_snapshots_find(struct tacho_snapshots *snapshots, int32_t tid)
{
	const uint64_t time_ns = snapshots->time_ns;
	struct snapshot_head *nearest = NULL, *at;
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
