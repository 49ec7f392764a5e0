/* Where each CPU is, and the facts about the machine that metrics use. */
#ifndef TACHO_KERNEL_TOPOLOGY_H
#define TACHO_KERNEL_TOPOLOGY_H

#include "format/recording.h"

struct tacho_cpu_position {
	int socket, die, core, node; /* -1: unknown */
};

/** By CPU number. */
typedef TACHO_VEC(struct tacho_cpu_position) tacho_topology;

/** This machine's. Does nothing if `topology` is filled already. */
TACHO_MUST_CHECK struct tacho_error *tacho_topology_read(tacho_topology *topology);

struct tacho_cpu_position tacho_topology_position(const tacho_topology *topology, int cpu);

/** Set a recording's features, from this machine's topology; or read them, leaving nothing if they
 * are absent. */
TACHO_MUST_CHECK struct tacho_error *tacho_topology_store(const tacho_topology *topology,
							  struct tacho_recording *recording);
TACHO_MUST_CHECK struct tacho_error *tacho_topology_load(const struct tacho_recording *recording,
							 tacho_topology *out);

/** The value of a formula's #name, in any case. */
TACHO_MUST_CHECK struct tacho_error *tacho_topology_constant(const tacho_topology *topology,
							     const char *name, double *out);

/** Whether this is the Arm CPU with that MIDR, at the same revision or a later one. */
bool tacho_cpu_has_midr(uint64_t midr);

#endif
