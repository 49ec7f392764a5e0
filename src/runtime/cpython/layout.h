/* Which version of CPython a process runs, and where that keeps things. */
#ifndef TACHO_RUNTIME_CPYTHON_LAYOUT_H
#define TACHO_RUNTIME_CPYTHON_LAYOUT_H

#include "runtime/cpython/snapshot.h"
#include "runtime/runtime.h"

TACHO_PYTHON_INLINE bool tacho_python_fetch(const void *process, uint64_t address, void *out,
					    uint32_t size)
{
	return tacho_runtime_read(process, address, out, size);
}

/** Fails for a version or build that is not known. `out->minor` is 0 if it is too early to tell. */
TACHO_MUST_CHECK struct tacho_error *tacho_python_layout_find(
	const struct tacho_runtime_target *target, struct tacho_python_layout *out);

#endif
