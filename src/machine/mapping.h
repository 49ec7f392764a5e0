/* What a mapping record means: which image it brings, and how addresses become offsets in it. */
#ifndef TACHO_MACHINE_MAPPING_H
#define TACHO_MACHINE_MAPPING_H

#include "machine/maps.h"
#include "machine/process.h"

static inline unsigned tacho_cpumode(uint16_t misc)
{
	return misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool tacho_is_kernel_mode(unsigned cpumode)
{
	return cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

static inline bool tacho_is_guest_mode(unsigned cpumode)
{
	return cpumode == PERF_RECORD_MISC_GUEST_USER || cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

/** Whether it maps code from shared memory, which a JIT compiler writes through another mapping. */
bool tacho_mmap_is_shared_code(const struct tacho_mmap *mmap);

/** Whether it maps a file of user space that may be a program or a library. */
bool tacho_mmap_is_program(const struct tacho_mmap *mmap);

/** `process` may be NULL; then JIT code belongs to no life, and has no files. */
TACHO_MUST_CHECK struct tacho_error *tacho_map_from_mmap(struct tacho_images *images,
							 struct tacho_process *process,
							 const struct tacho_mmap *mmap,
							 struct tacho_map *out);

/** What a record would say to give this map of user space, but for `record` and the thread. */
struct tacho_mmap tacho_mmap_of_map(const struct tacho_map *map);

TACHO_MUST_CHECK struct tacho_error *tacho_map_from_ksymbol(struct tacho_images *images,
							    const struct tacho_ksymbol *ksymbol,
							    struct tacho_map *out);

#endif
