/* What a BPF program took at samples, waiting for those. Both come in time order, roughly. */
#ifndef TACHO_CAPTURE_BPF_SNAPSHOTS_H
#define TACHO_CAPTURE_BPF_SNAPSHOTS_H

#include "base/text.h"

/** All zeros is empty. Each snapshot begins with its start and end, in 64 bits, and its tid. */
struct tacho_snapshots {
	struct tacho_text queue; /* of each, its size and then its bytes */
	uint64_t time_ns;	 /* of the sample in hand */
	uint64_t newest_ns;	 /* of a snapshot */
};

void tacho_snapshots_fini(struct tacho_snapshots *snapshots);

/** Go on to a sample, dropping earlier ones' snapshots. Returns whether more should be added. */
bool tacho_snapshots_advance(struct tacho_snapshots *snapshots, uint64_t time_ns);

/**
 * Add one, for libbpf's ring. It stops that once one is later than needed: the rest can wait in the
 * ring, which bounds their memory.
 */
int tacho_snapshots_take(void *queue, void *bytes, size_t size);

/** That of the sample, or NULL. It lasts until the next call. */
const void *tacho_snapshots_find(struct tacho_snapshots *snapshots, int32_t tid);

#endif
