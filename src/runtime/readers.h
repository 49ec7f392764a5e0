/* The runtimes that tacho can read. Each has a directory here. */
#ifndef TACHO_RUNTIME_READERS_H
#define TACHO_RUNTIME_READERS_H

#include "runtime/runtime.h"

extern const struct tacho_runtime_ops tacho_cpython, tacho_hotspot, tacho_v8;

#endif
