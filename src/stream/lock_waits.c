#include "stream/lock_waits.h"

#include "stream/resolver.h"

#define FRAMES_TRIED 4

bool tacho_function_takes_lock(const char *name)
{
	static const char *const parts[] = { "mutex_lock",	    "mutex_timedlock",
					     "mutex_clocklock",	    "rwlock_",
					     "lll_lock_wait",	    "lock_contended",
					     "ObjectMonitor::Enter" };

	for (size_t i = 0; i < TACHO_COUNT(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

bool tacho_wait_takes_lock(const struct tacho_sample *sample, const struct tacho_machine *machine,
			   const struct tacho_wait *wait)
{
	if (wait->resource.kind != TACHO_RESOURCE_LOCK)
		return false;

	const struct tacho_view *view = tacho_sample_view(sample, machine);
	const struct tacho_chain chain = { .words = sample->callchain,
					   .count = sample->callchain_depth };
	struct tacho_chain_walk walk = tacho_chain_walk(&chain, false);

	for (unsigned tried = 0; tried < FRAMES_TRIED && tacho_chain_step(&walk);) {
		if (walk.cpumode != PERF_RECORD_MISC_USER)
			continue;
		tried++;

		const struct tacho_location at = tacho_location_at(
			view, walk.cpumode, walk.address - walk.is_return, sample->record->time_ns);
		const struct tacho_symbol *symbol =
			at.image && at.image->spec.kind == TACHO_IMAGE_ELF
				? tacho_image_symbol(at.image, at.offset)
				: NULL;
		if (symbol && tacho_function_takes_lock(tacho_symbol_name(at.image, symbol)))
			return true;
	}
	return false;
}
