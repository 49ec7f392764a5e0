/* What the BPF program for the far parts of stacks and its loader agree on. */
#ifndef TACHO_CAPTURE_BPF_FAR_STACKS_MAPS_H
#define TACHO_CAPTURE_BPF_FAR_STACKS_MAPS_H

#include <stdint.h>

#define TACHO_FAR_BLOCK_BYTES 2048
#define TACHO_FAR_MAX_BLOCKS 48
#define TACHO_FAR_MAX_THREADS 1024

struct tacho_far_stacks_settings {
	uint64_t namespace_device, namespace_inode; /* of the recorder's pids; 0 for the first */
};

/** The blocks to copy at each sample of a thread. */
struct tacho_far_blocks {
	uint64_t count;
	uint64_t addresses[TACHO_FAR_MAX_BLOCKS];
};

/** Only `count` of its blocks are written. */
struct tacho_far_snapshot {
	uint64_t start_ns, end_ns;
	int32_t tid;
	uint32_t count;
	struct tacho_far_block {
		uint64_t address; /* 0 if it could not be read */
		unsigned char bytes[TACHO_FAR_BLOCK_BYTES];
	} blocks[TACHO_FAR_MAX_BLOCKS];
};

#endif
