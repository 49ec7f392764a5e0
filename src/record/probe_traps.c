#include "record/probe_traps.h"

#include "kernel/registers.h"

/* Starting afresh leaves at most a few samples as they were. */
#define MAX_PLACES 65536

struct trap_place {
	int64_t id; /* of the process or the thread */
	uint64_t ip, sp;
};

void tacho_probe_traps_fini(struct tacho_probe_traps *traps)
{
	tacho_table_fini(&traps->places);
	tacho_table_fini(&traps->last_hits);
}

bool tacho_probe_traps_add(struct tacho_probe_traps *traps, const struct tacho_probe_hit *hit)
{
	if (!traps->places.count || traps->places.count + traps->last_hits.count > MAX_PLACES) {
		tacho_probe_traps_fini(traps);
		traps->places = TACHO_TABLE(struct trap_place, struct trap_place);
		traps->last_hits = TACHO_TABLE(int64_t, struct trap_place);
	}

	const struct trap_place place = { hit->record->tid, hit->ip, hit->sp };
	struct trap_place *last = tacho_table_get(&traps->last_hits, &place);
	if (last)
		*last = place;
	return last && tacho_table_get(&traps->places,
				       &(struct trap_place){ hit->record->pid, hit->ip, hit->sp });
}

static bool is_stepping(const struct tacho_maps *maps, uint64_t ip)
{
	const struct tacho_map *map = tacho_maps_find(maps, ip);

	return map && strcmp(map->image->name, "[uprobes]") == 0;
}

void tacho_probe_traps_undo(struct tacho_probe_traps *traps, const struct tacho_maps *maps,
			    struct tacho_sample *sample)
{
	if (!traps->places.count)
		return;

	const uint64_t position = tacho_registers_position(), sp_bit = position & -position;
	const struct tacho_record *record = sample->record;
	struct tacho_registers *regs = &sample->user_regs;

	if (!regs->values || (regs->mask & position) != position)
		return;

	uint64_t *sp = &traps->registers[__builtin_popcountll(regs->mask & (sp_bit - 1))];
	uint64_t *ip =
		&traps->registers[__builtin_popcountll(regs->mask & (position - sp_bit - 1))];
	const struct trap_place *last =
		tacho_table_find(&traps->last_hits, &(int64_t){ record->tid });
	const bool in_kernel =
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;

	memcpy(traps->registers, regs->values, __builtin_popcountll(regs->mask) * sizeof(*sp));
	regs->values = traps->registers;
	if (!last || (last->ip == *ip && last->sp == *sp))
		return;
	if (last->sp - *sp <= sample->user_stack.size && is_stepping(maps, *ip)) {
		sample->user_stack.data = (const char *)sample->user_stack.data + (last->sp - *sp);
		sample->user_stack.size -= last->sp - *sp;
		sample->ip = in_kernel ? sample->ip : last->ip;
		*ip = last->ip;
		*sp = last->sp;
	} else if (in_kernel &&
		   tacho_table_find(&traps->places,
				    &(struct trap_place){ record->pid, *ip - 1, *sp })) {
		--*ip;
	}
}
