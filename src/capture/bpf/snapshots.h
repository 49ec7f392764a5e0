/* Snapshots of Python's frames, waiting for their samples. Both come in time order, roughly. */
#ifndef TACHO_CAPTURE_BPF_SNAPSHOTS_H
#define TACHO_CAPTURE_BPF_SNAPSHOTS_H

#include "base/text.h"
#include "runtime/cpython/layout.h"

/** All zeros is empty. */
struct tacho_snapshots {
	struct tacho_text queue;
	uint64_t time_ns;   /* of the sample in hand */
	uint64_t newest_ns; /* of a snapshot */
};

void tacho_snapshots_fini(struct tacho_snapshots *snapshots);

/** Go on to a sample, dropping earlier ones' snapshots. Returns whether more should be added. */
bool tacho_snapshots_advance(struct tacho_snapshots *snapshots, uint64_t time_ns);

/** Returns the same. */
bool tacho_snapshots_add(struct tacho_snapshots *snapshots,
			 const struct tacho_python_snapshot *snapshot, size_t size);

/** That of the sample, or NULL. It lasts until the next call. */
const struct tacho_python_snapshot *tacho_snapshots_find(struct tacho_snapshots *snapshots,
							 int32_t tid);

#endif
