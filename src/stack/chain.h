/* A sample's stack as addresses, from whichever form it was recorded in, and as places in images.
 */
#ifndef TACHO_STACK_CHAIN_H
#define TACHO_STACK_CHAIN_H

#include "format/recording.h"
#include "machine/machine.h"
#include "machine/mapping.h"
#include "stack/runtime_frames.h"
#include "stack/unwind.h"

/** Addresses with PERF_CONTEXT_* markers, leaf first. Empty if the sample has no stack. */
struct tacho_chain {
	const uint64_t *words;
	size_t count;
	enum tacho_stack_end end;
};

/** For one thread. Set any of the first five members, and leave the rest zero. */
struct tacho_chain_builder {
	const char *arch;
	enum tacho_runtime_view runtimes;
	/** To call in place of tacho_unwind. */
	struct tacho_error *(*unwind)(void *context, struct tacho_unwinder *unwinder,
				      const struct tacho_sample *sample,
				      const struct tacho_view *view, struct tacho_addresses *out,
				      enum tacho_stack_end *out_end);
	void *unwind_context;
	bool is_live; /* the samples' processes may still be running here */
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

/** The sample's callchain, with the callers after its leaf that only its registers and stack show.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_chain_build_from_leaf(
	struct tacho_chain_builder *builder, const struct tacho_sample *sample,
	const struct tacho_view *view, struct tacho_chain *out);

static inline bool tacho_is_chain_marker(uint64_t word)
{
	return word >= (uint64_t)PERF_CONTEXT_MAX;
}

/** Stepping through a chain's frames. The first three members describe the current one. */
struct tacho_chain_walk {
	uint64_t address;
	unsigned cpumode;
	bool is_return;
	bool guest, started;
	const uint64_t *next;
	size_t left;
};

static inline struct tacho_chain_walk tacho_chain_walk(const struct tacho_chain *chain, bool guest)
{
	return (struct tacho_chain_walk){ .cpumode = PERF_RECORD_MISC_USER,
					  .guest = guest,
					  .next = chain->words,
					  .left = chain->count };
}

static inline unsigned tacho_cpumode_after(uint64_t marker, bool guest)
{
	if (marker == (guest ? PERF_CONTEXT_GUEST_KERNEL : PERF_CONTEXT_KERNEL))
		return guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL;
	if (marker == (guest ? PERF_CONTEXT_GUEST_USER : PERF_CONTEXT_USER))
		return guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER;
	return marker == PERF_CONTEXT_HV ? PERF_RECORD_MISC_HYPERVISOR
					 : PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/** False past the last. It leaves out another machine's frames, and a deferred chain's cookie. */
static TACHO_HOT_INLINE bool tacho_chain_step(struct tacho_chain_walk *walk)
{
	while (walk->left) {
		walk->left--;
		walk->address = *walk->next++;
		if (TACHO_UNLIKELY(tacho_is_chain_marker(walk->address))) {
			walk->cpumode = tacho_cpumode_after(walk->address, walk->guest);
			walk->started = false;
		} else if (walk->cpumode != PERF_RECORD_MISC_CPUMODE_UNKNOWN) {
			walk->is_return = walk->started;
			walk->started = true;
			return true;
		}
	}
	return false;
}

/** The same, for a caller that caches what it finds for a frame. */
struct tacho_context_walk {
	uint64_t address;
	/**
	 * With the address, this tells which code it is, unless that is JIT code. It is never 0.
	 * Bits 0 to 2 are the CPU's mode, bit 3 is `is_return`, and the rest the version of the
	 * maps.
	 */
	uint64_t context;
	uint64_t next_context;
	const uint64_t *next, *end;
};

#define TACHO_CONTEXT_IS_RETURN 8

static TACHO_HOT_INLINE uint64_t tacho_context_of(const struct tacho_view *view, unsigned cpumode)
{
	const uint64_t version =
		tacho_is_kernel_mode(cpumode) ? view->kernel_version : view->user_version;

	return cpumode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? 0 : version << 4 | cpumode;
}

static TACHO_HOT_INLINE struct tacho_context_walk tacho_context_walk(
	const struct tacho_chain *chain, const struct tacho_view *view)
{
	return (struct tacho_context_walk){
		.next_context = tacho_context_of(view, PERF_RECORD_MISC_USER),
		.next = chain->words,
		.end = chain->count ? chain->words + chain->count : chain->words
	};
}

static TACHO_HOT_INLINE bool tacho_context_step(struct tacho_context_walk *walk,
						const struct tacho_view *view)
{
	while (walk->next != walk->end) {
		walk->address = *walk->next++;
		if (TACHO_UNLIKELY(tacho_is_chain_marker(walk->address))) {
			walk->next_context = tacho_context_of(
				view, tacho_cpumode_after(walk->address, view->is_guest));
		} else if (TACHO_LIKELY(walk->next_context)) {
			walk->context = walk->next_context;
			walk->next_context |= TACHO_CONTEXT_IS_RETURN;
			return true;
		}
	}
	return false;
}

/** Use its high bits. */
static TACHO_HOT_INLINE uint64_t tacho_context_hash(const struct tacho_context_walk *walk)
{
	return (walk->address + (walk->context << 20)) * 0x9e3779b97f4a7c15;
}

struct tacho_location {
	const struct tacho_image *image; /* NULL if nothing was mapped there */
	uint64_t offset;		 /* in the image; without one, the address */
	uint64_t address;
	uint8_t cpumode;
	/** It follows a call, which may have been the function's last instruction: name offset - 1.
	 */
	bool is_return;
};

/** What held an address at the time of a view, or NULL. The CPU's mode chooses the maps, as in
 * perf. */
static inline const struct tacho_map *tacho_map_at(const struct tacho_view *view, unsigned cpumode,
						   uint64_t address)
{
	if (cpumode == PERF_RECORD_MISC_USER || cpumode == PERF_RECORD_MISC_GUEST_USER)
		return tacho_maps_find(view->user, address);
	return tacho_is_kernel_mode(cpumode) ? tacho_maps_find(view->kernel, address) : NULL;
}

static inline struct tacho_location tacho_location_at(const struct tacho_view *view,
						      unsigned cpumode, uint64_t address,
						      uint64_t time_ns)
{
	const struct tacho_map *map = tacho_map_at(view, cpumode, address);
	struct tacho_location location = { NULL, address, address, (uint8_t)cpumode, false };

	if (map) {
		location.image = map->image;
		location.offset = TACHO_UNLIKELY(map->image->spec.kind == TACHO_IMAGE_JIT)
					  ? tacho_image_jit_offset(map->image, address, time_ns)
					  : address - map->bias;
	} else if (tacho_address_language(address)) {
		location.image =
			tacho_machine_language(view->machine, tacho_address_language(address));
		location.offset = tacho_runtime_offset(address);
	}
	return location;
}

static inline struct tacho_location tacho_location_in_context(const struct tacho_view *view,
							      uint64_t context, uint64_t address,
							      uint64_t time_ns)
{
	struct tacho_location location =
		tacho_location_at(view, context & PERF_RECORD_MISC_CPUMODE_MASK, address, time_ns);

	location.is_return = context & TACHO_CONTEXT_IS_RETURN;
	return location;
}

/** As tacho_location_at, for an address that may be the kernel's or the process's, such as a
 * branch's.
 */
struct tacho_location tacho_location_anywhere(const struct tacho_view *view, uint64_t address,
					      uint64_t time_ns);

/** The offset at which to look for a place's names. */
static inline uint64_t tacho_location_code(const struct tacho_location *location)
{
	return location->offset - (location->is_return && location->offset);
}

/** A vector. */
struct tacho_locations {
	struct tacho_location *items;
	size_t count, capacity;
};

/** Replace `out` with the chain's frames, leaf first. False without memory. */
bool tacho_chain_locations(const struct tacho_chain *chain, const struct tacho_view *view,
			   uint64_t time_ns, struct tacho_locations *out);

#endif
