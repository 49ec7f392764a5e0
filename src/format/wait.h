/*
 * What a thread waited in, what for, and what ended the wait: the raw data of a sample of time off
 * the CPU. docs/formats.md gives the layout.
 */
#ifndef TACHO_FORMAT_WAIT_H
#define TACHO_FORMAT_WAIT_H

#include "format/overlay.h"

/* Recordings store the values of these three. */

enum tacho_wait_cause {
	TACHO_WAIT_UNKNOWN,
	TACHO_WAIT_SYSCALL,
	TACHO_WAIT_PAGE_FAULT,
};

enum tacho_resource_kind {
	TACHO_RESOURCE_NONE,
	TACHO_RESOURCE_FILE,
	TACHO_RESOURCE_PIPE,
	TACHO_RESOURCE_SOCKET,
	TACHO_RESOURCE_CHILD, /* `number` is its pid, or 0 for any */
	TACHO_RESOURCE_LOCK,  /* `number` is its address */
};

enum tacho_waker_kind {
	TACHO_WAKER_UNKNOWN,
	TACHO_WAKER_THREAD,
	TACHO_WAKER_TIMER,
	TACHO_WAKER_INTERRUPT,
};

struct tacho_resource {
	enum tacho_resource_kind kind;
	uint64_t number;
	const char *name; /* "" for a child or a lock. Not escaped. */
};

struct tacho_waker {
	enum tacho_waker_kind kind;
	int32_t pid, tid; /* of a thread, which may be outside the target */
	uint64_t time_ns; /* of the wake-up; 0 if that is unknown */
	/** Where the thread was: 64-bit words, as a sample's callchain and overlay. May be empty.
	 */
	struct tacho_cursor callchain;
	struct tacho_overlay overlay; /* its `end` is the stack's, even without words */
};

/** The span from a wake-up to the switch in has the same members as the sleep before it. */
struct tacho_wait {
	/** When the span began. A long one is stored in pieces, which all have the same start. */
	uint64_t start_ns;
	/** This piece is not the last, so its waker is still unknown. */
	bool continues;
	enum tacho_wait_cause cause;
	uint32_t syscall; /* its number on the recording's architecture */
	struct tacho_resource resource;
	struct tacho_waker waker;
};

/**
 * False, with `out` all unknown, if the sample is no wait, is from before tacho stored these, or is
 * damaged. `out` points into the sample.
 */
bool tacho_wait_of(const struct tacho_sample *sample, struct tacho_wait *out);

/** Append a sample's raw data. The waker's words are in this machine's byte order. */
void tacho_encode_wait(struct tacho_text *out, const struct tacho_wait *wait);

#endif
