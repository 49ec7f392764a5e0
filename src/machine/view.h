/* A thread at a moment: its name and its address space. */
#ifndef TACHO_MACHINE_VIEW_H
#define TACHO_MACHINE_VIEW_H

#include "machine/maps.h"

/** A time, with the position in the stream to settle ties. */
typedef unsigned __int128 tacho_moment;

#define TACHO_END_OF_TIME (~(tacho_moment)0)

static inline tacho_moment tacho_moment_at(uint64_t time_ns, uint64_t position)
{
	return (tacho_moment)time_ns << 64 | position;
}

/** A thread's name is an id: of a string, or with this bit, of a thread that had no name yet. */
#define TACHO_COMM_UNNAMED (UINT32_C(1) << 31)
#define TACHO_COMM_BUFFER 16

/** The thread behind the id of an unnamed one. */
static inline int32_t tacho_comm_tid(uint32_t comm)
{
	return (int32_t)(comm << 1) >> 1;
}

/** A thread as it was from one moment until another. It lasts until records are next applied. */
struct tacho_view {
	tacho_moment since, until;
	const struct tacho_machine *machine;
	int32_t pid, tid;
	uint32_t comm;
	const struct tacho_maps *user, *kernel;
	/** The same in two views only if both their sets of maps are the same; never used again. */
	uint64_t user_version, kernel_version;
	uint32_t execs; /* a user map with another count is left from before an exec */
	bool is_guest;
};

#endif
