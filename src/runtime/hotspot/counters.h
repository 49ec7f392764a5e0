/* The counters that the VM keeps for jstat, unless it has -XX:-UsePerfData. */
#ifndef TACHO_RUNTIME_HOTSPOT_COUNTERS_H
#define TACHO_RUNTIME_HOTSPOT_COUNTERS_H

#include "runtime/hotspot/vm.h"

/** The address of a counter's 64 bits; 0 if there is none of that name. */
uint64_t tacho_jvm_counter_find(const struct tacho_jvm *vm, const char *name);

#endif
