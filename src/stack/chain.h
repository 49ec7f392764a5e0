/* A sample's stack as addresses, from whichever form it was recorded in, and as places in images.
 */
#ifndef TACHO_STACK_CHAIN_H
#define TACHO_STACK_CHAIN_H

#include "format/recording.h"
#include "machine/machine.h"
#include "machine/mapping.h"
#include "stack/unwind.h"

/** Addresses with PERF_CONTEXT_* markers, leaf first. Empty if the sample has no stack. */
struct tacho_chain {
	const uint64_t *words;
	size_t count;
	enum tacho_stack_end end;
};

/** For one thread. Set `arch`, and leave the rest zero. */
struct tacho_chain_builder {
	const char *arch;
	struct tacho_unwinder *unwinder;
	bool cannot_unwind;
	struct tacho_addresses words;
};

void tacho_chain_builder_fini(struct tacho_chain_builder *builder);

/** Whether this event's samples have stacks, in any form. */
bool tacho_event_has_stacks(const struct tacho_recorded_event *event);

/** The chain lasts as long as the sample, or until the builder is next used. */
TACHO_MUST_CHECK struct tacho_error *tacho_chain_build(struct tacho_chain_builder *builder,
						       const struct tacho_sample *sample,
						       const struct tacho_view *view,
						       struct tacho_chain *out);

struct tacho_place {
	const struct tacho_image *image; /* NULL if nothing was mapped there */
	uint64_t offset;		 /* in the image; without one, the address */
	uint64_t address;
	uint8_t cpumode;
	/** It follows a call, which may have been the function's last instruction: name offset - 1.
	 */
	bool is_return;
};

/** Where an address was at the time of a view. The CPU's mode chooses the maps, as in perf. */
static inline struct tacho_place tacho_place_at(const struct tacho_view *view, unsigned cpumode,
						uint64_t address, uint64_t time_ns)
{
	const bool user =
		cpumode == PERF_RECORD_MISC_USER || cpumode == PERF_RECORD_MISC_GUEST_USER;
	const struct tacho_map *map = tacho_maps_find(user			      ? view->user
						      : tacho_is_kernel_mode(cpumode) ? view->kernel
										      : NULL,
						      address);
	struct tacho_place place = { NULL, address, address, (uint8_t)cpumode, false };

	if (map) {
		place.image = map->image;
		place.offset = TACHO_UNLIKELY(map->image->spec.kind == TACHO_IMAGE_JIT)
				       ? tacho_image_jit_offset(map->image, address, time_ns)
				       : address - map->bias;
	}
	return place;
}

/** As tacho_place_at, for an address that may be the kernel's or the process's, such as a branch's.
 */
struct tacho_place tacho_place_anywhere(const struct tacho_view *view, uint64_t address,
					uint64_t time_ns);

/** The offset at which to look for a place's names. */
static inline uint64_t tacho_place_code(const struct tacho_place *place)
{
	return place->offset - (place->is_return && place->offset);
}

/** A vector. */
struct tacho_places {
	struct tacho_place *items;
	size_t count, capacity;
};

/** Replace `out` with the chain's frames, leaf first. False without memory. */
bool tacho_chain_places(const struct tacho_chain *chain, const struct tacho_view *view,
			uint64_t time_ns, struct tacho_places *out);

#endif
