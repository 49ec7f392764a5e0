/* A system call, what a tracer knows of its type, and so which calls it must record. */
#ifndef TACHO_ANALYSIS_SPANS_CALL_TYPE_H
#define TACHO_ANALYSIS_SPANS_CALL_TYPE_H

#include "analysis/spans/call_selection.h"
#include "analysis/spans/stage.h"
#include "format/syscall_arguments.h"

/** What a call does that bears on other calls. */
enum tacho_call_effect {
	TACHO_EFFECT_NONE,
	TACHO_EFFECT_FORK,
	TACHO_EFFECT_EXIT,
	TACHO_EFFECT_SIGNAL_RETURN,
	TACHO_EFFECT_EXIT_GROUP, /* from here on, they matter even if they are not selected */
	TACHO_EFFECT_EXEC,
	TACHO_EFFECT_CLONE, /* and from here on, only to the paths of descriptors */
	TACHO_EFFECT_UNSHARE,
	TACHO_EFFECT_OPEN,
	TACHO_EFFECT_CLOSE,
	TACHO_EFFECT_CLOSE_RANGE,
	TACHO_EFFECT_DUP,
	TACHO_EFFECT_FCNTL,
	TACHO_EFFECT_IOCTL,
};

struct tacho_call_type {
	char name[32]; /* "syscall_NUMBER" if it has none */
	struct tacho_syscall_arguments arguments;
	enum tacho_call_effect effect;
	bool selected;
};

struct tacho_system_call {
	enum {
		TACHO_CALL_UNFINISHED, /* it will be shown again if it ends */
		TACHO_CALL_RETURNED,
		TACHO_CALL_NEVER_RETURNS, /* its thread exits, or is killed */
	} state;
	const struct tacho_span_thread *thread;
	const struct tacho_call_type *type;
	bool has_start; /* else it began before the recording, or in a parent: it has no arguments
			 */
	bool continued; /* it was shown while it was unfinished */
	struct tacho_span span;
	uint64_t values[TACHO_SYSCALL_ARGUMENTS];
	const char *paths[TACHO_SYSCALL_ARGUMENTS]; /* of paths and descriptors; NULL: unknown */
	int64_t result;
	const struct tacho_sample *sample; /* of its return, if it has returned */
};

struct tacho_call_type tacho_call_type(const struct tacho_syscalls *syscalls, int64_t number,
				       const struct tacho_call_selection *selection);

/**
 * Append a filter for raw_syscalls, which lets through what is needed to trace the selected calls,
 * with their descriptors' paths or without; or nothing, if that is most calls.
 */
void tacho_call_types_filter(const struct tacho_syscalls *syscalls,
			     const struct tacho_call_selection *selection, bool with_paths,
			     struct tacho_text *out);

/** Whether the paths that this call is given are worth a tracepoint of their own. */
bool tacho_call_type_needs_paths(const struct tacho_call_type *type,
				 const struct tacho_call_selection *selection);

#endif
