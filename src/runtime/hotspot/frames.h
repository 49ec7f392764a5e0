/* Leaving one frame of generated code on x86-64. */
#ifndef TACHO_RUNTIME_HOTSPOT_FRAMES_H
#define TACHO_RUNTIME_HOTSPOT_FRAMES_H

#include "runtime/hotspot/vm.h"

/** As a runtime's `step`, for a walk that is in the code cache. */
void tacho_jvm_step(struct tacho_jvm *vm, struct tacho_runtime_walk *walk);

/**
 * For a leaf in the VM's library: its routines in assembly, which copy memory and spin, have
 * neither unwind rules nor frames. False, changing nothing, for any other code.
 */
bool tacho_jvm_step_in_assembly(struct tacho_jvm *vm, struct tacho_runtime_walk *walk);

#endif
