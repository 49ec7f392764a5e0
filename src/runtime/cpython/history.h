/* The runs of Python frames that have been read in a process, as a tree of calls. */
#ifndef TACHO_RUNTIME_CPYTHON_HISTORY_H
#define TACHO_RUNTIME_CPYTHON_HISTORY_H

#include "base/table.h"

struct tacho_python_call {
	struct tacho_python_call_key {
		uint64_t caller; /* its id; TACHO_NO_ID for a root */
		uint64_t name;	 /* a pseudo-address; a root's is of the frame outside the run */
	} key;
	uint64_t sample; /* the last that saw it */
	uint64_t streak; /* how many readings in a row have, between which its thread ran */
	uint64_t since_ns, read_ns; /* the first and the last of those */
	uint64_t address;	    /* of its frame, then */
};

/** A frame, as far as a sample's registers and native stack tell it from others. */
struct tacho_python_sighting {
	uint64_t outside; /* the name of the frame that its run was called from, or 0 */
	uint64_t address; /* 0 for a generator's, which says nothing of its callers */
	uint64_t name;
};

/** In a sighting's address: the frame is not the one there, but its caller or its callee. */
#define TACHO_PYTHON_NEXT_TO 1

struct tacho_python_history {
	struct tacho_table calls, sightings, threads;
	uint64_t sample, previous; /* numbers: of this sample, and of its thread's last */
	uint64_t sample_ns, now_ns;
};

void tacho_python_history_init(struct tacho_python_history *history);
void tacho_python_history_fini(struct tacho_python_history *history);

/** Go on to a thread's next sample. Ids of calls last until then. */
void tacho_python_history_begin(struct tacho_python_history *history, int64_t tid,
				uint64_t sample_ns, uint64_t now_ns);

/**
 * Note a frame that has just been read, and give the id of its call; TACHO_NO_ID without memory.
 * `caller` is the id of the frame before it in its run, or TACHO_NO_ID for the outermost.
 */
uint32_t tacho_python_history_add(struct tacho_python_history *history, uint32_t caller,
				  struct tacho_python_sighting frame);

/**
 * The innermost of a call and its callers that was there all around the sample, or TACHO_NO_ID.
 * `sampled` is the address of the sample's frame, or 0.
 */
uint32_t tacho_python_history_lasting(const struct tacho_python_history *history, uint32_t id,
				      uint64_t sampled);

/** The innermost of `lasting` and its callers that the last reading of a frame was within too. */
uint32_t tacho_python_history_agreed(const struct tacho_python_history *history,
				     struct tacho_python_sighting frame, uint32_t lasting);

/** Whether a frame has been read at the very line of its name. */
bool tacho_python_history_has(const struct tacho_python_history *history,
			      struct tacho_python_sighting frame);

/**
 * The call, at any line, whose callers a sampled frame should have; NULL if there is no telling.
 * It is within the function of the call `lasting`, unless that is TACHO_NO_ID.
 */
const struct tacho_python_call *tacho_python_history_match(
	const struct tacho_python_history *history, struct tacho_python_sighting frame,
	uint32_t lasting);

/** NULL for a root, and for TACHO_NO_ID. */
static inline const struct tacho_python_call *tacho_python_history_call(
	const struct tacho_python_history *history, uint64_t id)
{
	const struct tacho_python_call *call =
		id == TACHO_NO_ID ? NULL : tacho_table_at(&history->calls, (uint32_t)id);

	return call && call->key.caller != TACHO_NO_ID ? call : NULL;
}

/** A reading that is later than this says little about its sample. */
#define TACHO_PYTHON_MAX_LAG_NS UINT64_C(20000000)

#endif
