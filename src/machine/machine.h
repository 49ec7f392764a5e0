/*
 * Threads, their names and their address spaces, over time, for the host and each guest.
 *
 * One thread applies records, in time order. Between applying, any thread may look at any moment
 * that has not been retired.
 */
#ifndef TACHO_MACHINE_MACHINE_H
#define TACHO_MACHINE_MACHINE_H

#include <tacho/stream.h>

#include "binary/life.h"
#include "format/decode.h"
#include "format/overlay.h"
#include "machine/label_history.h"
#include "machine/process.h"
#include "machine/view.h"

struct tacho_machines;

/** NULL without memory. The images must outlive it. */
struct tacho_machines *tacho_machines_new(struct tacho_images *images);
void tacho_machines_free(struct tacho_machines *machines);
TACHO_DEFINE_SCOPED(tacho_machines, tacho_machines_free)

/** Whether tacho_machines_apply has a use for records of this type. */
bool tacho_machines_use(uint32_t record_type);

/** Apply the record that was last decoded. A late one cannot go before later changes to its thread.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_machines_apply(struct tacho_machines *machines,
							  const struct tacho_decoder *decoded,
							  tacho_moment moment);

/** Take in the definition of a runtime's function. It holds for every process, and for all time. */
TACHO_MUST_CHECK struct tacho_error *tacho_machines_define(
	struct tacho_machines *machines, const struct tacho_runtime_function *function);

/** The image of a language's functions; NULL if none has been defined. */
const struct tacho_image *tacho_machine_language(const struct tacho_machine *machine,
						 enum tacho_language language);

/** Forget what ended before this moment, and threads that exited well before it. */
void tacho_machines_retire(struct tacho_machines *machines, tacho_moment moment);

/**
 * For a stream without end: free what is left of the host's retired threads, which is their first
 * and last names. It does nothing until there are many.
 */
void tacho_machines_forget_retired(struct tacho_machines *machines);

/** After the last record: free all but the first and last names of threads. */
void tacho_machines_keep_only_names(struct tacho_machines *machines);

/** The machine that a record with this misc and pid is about. Never NULL. */
const struct tacho_machine *tacho_machines_find(const struct tacho_machines *machines,
						uint16_t misc, int32_t pid);

/** Look at a thread, known or not. */
void tacho_machine_view(const struct tacho_machine *machine, int32_t pid, int32_t tid,
			tacho_moment moment, struct tacho_view *out);

/** Look at each of the host's threads that lived at a moment, or just before. */
void tacho_machines_each_thread(const struct tacho_machines *machines, tacho_moment moment,
				void (*visit)(void *context, const struct tacho_view *thread),
				void *context);

/** Visit each mapping of each of the host's processes that has not exited. */
void tacho_machines_each_mapping(const struct tacho_machines *machines,
				 void (*visit)(void *context, const struct tacho_map *map),
				 void *context);

/** The process that has one of the host's pids now, or NULL. */
struct tacho_process *tacho_machines_process(const struct tacho_machines *machines, int32_t pid);

/** Those of the host's processes. Changes need no order among the other records. */
struct tacho_label_history *tacho_machines_labels(const struct tacho_machines *machines);

/** The life that one of the host's processes has now; NULL if it has needed none. */
struct tacho_life *tacho_machines_life(const struct tacho_machines *machines, int32_t pid);

/** The text of a name's id. ":TID" is written to `buffer`. */
const char *tacho_machines_comm(const struct tacho_machines *machines, uint32_t comm,
				char buffer[TACHO_COMM_BUFFER]);

/** The first and last names that a thread was given, as ids; unnamed if it never had one. */
uint32_t tacho_machines_first_comm(const struct tacho_machines *machines, int32_t tid);
uint32_t tacho_machines_last_comm(const struct tacho_machines *machines, int32_t tid);

/** The path of a cgroup, or NULL. */
const char *tacho_machines_cgroup(const struct tacho_machines *machines, uint64_t id);

#endif
