/* Recognising the processes that hold a runtime, and keeping a reader for each. For one thread. */
#ifndef TACHO_RUNTIME_PROCESSES_H
#define TACHO_RUNTIME_PROCESSES_H

#include "machine/machine.h"
#include "runtime/runtime.h"

#define TACHO_RUNTIME_KINDS 3

/** A process may hold a runtime of each kind. */
struct tacho_runtime_process {
	int32_t pid;
	uint64_t exited_ns;		   /* when its main thread did; 0 until then */
	uint64_t searched_version;	   /* of its maps */
	struct tacho_source_origin origin; /* once it has a runtime */
	struct tacho_attached runtimes[TACHO_RUNTIME_KINDS];
};

/** Set the first two members, and leave the rest zero. */
struct tacho_runtime_processes {
	struct tacho_runtime_functions *functions;
	struct tacho_diagnostics *diagnostics;
	struct tacho_python_capture *python; /* may be set too */
	TACHO_VEC(struct tacho_runtime_process *) by_pid;
	void *shared[TACHO_RUNTIME_KINDS];
};

void tacho_runtime_processes_fini(struct tacho_runtime_processes *processes);

/** The process of a thread that has been sampled, with readers attached; NULL if it has no runtime.
 */
const struct tacho_runtime_process *tacho_runtime_processes_find(
	struct tacho_runtime_processes *processes, const struct tacho_view *thread,
	const struct tacho_arch *arch);

/** Whether that is known to give NULL. Many threads may ask, while nothing else is called. */
bool tacho_runtime_processes_is_native(const struct tacho_runtime_processes *processes,
				       const struct tacho_view *thread);

/** Say that a process has run exec, or that its pid has gone to another. */
void tacho_runtime_processes_forget(struct tacho_runtime_processes *processes, int32_t pid);

/** If the name of a program or library suggests a runtime, get ready to read it, and say so. */
bool tacho_runtime_processes_expect(struct tacho_runtime_processes *processes, const char *name);

/** Its other threads may be sampled for a little longer, so it is kept until it is retired. */
void tacho_runtime_processes_exit(struct tacho_runtime_processes *processes, int32_t pid,
				  uint64_t time_ns);
/** Forget those that exited well before this time. */
void tacho_runtime_processes_retire(struct tacho_runtime_processes *processes, uint64_t time_ns);

#endif
