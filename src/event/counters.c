#include "event/counters.h"

#include "catalog/sets.h"
#include "event/registers.h"

#define COUNTERS 64
#define BIT(n) (UINT64_C(1) << (n))
#define FIXED(n) BIT(TACHO_FIRST_FIXED_COUNTER + (n))
#define GENERAL (FIXED(0) - 1)
#define OFFCORE_REGISTERS 2

struct member {
	const struct tacho_parsed *parsed;
	uint64_t allowed;
	int *counter;
	bool involved; /* in the latest search */
};

struct group {
	TACHO_VEC(struct member) members; /* those that need a counter */
	struct member *holders[COUNTERS];
	enum tacho_register_layout layout;
	uint64_t counters;
};

static void group_fini(struct group *group)
{
	tacho_vec_fini(&group->members);
}

static bool needs_counter(const struct tacho_parsed *parsed)
{
	uint32_t type = parsed->attr.type;

	if (parsed->pmu)
		return parsed->pmu->core || parsed->pmu->uncore;
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

static bool is_for(const struct tacho_catalog_event *event, const struct tacho_pmu *pmu)
{
	return event->pmu ? pmu && tacho_pmu_matches(pmu, event->pmu) : !pmu || pmu->core;
}

/* Where a table does not say what counters there are, those that its events name tell. */
static struct tacho_error *survey(struct tacho_catalog *catalog, struct tacho_event_set *set,
				  const struct tacho_pmu *pmu, struct group *group)
{
	TACHO_LOCAL(tacho_set_contents) contents = { 0 };
	bool core = !pmu || pmu->core, silent = false;

	group->layout = core ? set->layout : TACHO_LAYOUT_PLAIN;
	group->counters = set->counters;
	if (set->counters)
		return NULL;
	TACHO_TRY(tacho_set_gather(catalog, set, NULL, &contents));
	tacho_vec_each(event, &contents.events) {
		group->counters |= is_for(*event, pmu) ? (*event)->counters : 0;
		silent |= !(*event)->counters;
	}
	/* OProfile leaves the number to CPUID: 4 and 3 from Nehalem on. AMD's Zen has 6. */
	if (silent && set->source == TACHO_SOURCE_OPROFILE && group->layout == TACHO_LAYOUT_INTEL)
		group->counters |= 0xf | FIXED(0);
	/* Tables before Sandy Bridge number the fixed counters from 1. */
	if (group->layout == TACHO_LAYOUT_INTEL && group->counters & ~GENERAL)
		group->counters |= FIXED(0) | FIXED(1) | FIXED(2);
	if (!group->counters && group->layout == TACHO_LAYOUT_AMD)
		group->counters = 0x3f;
	return NULL;
}

static struct tacho_error *find_counters(struct tacho_catalog *catalog, struct group *group)
{
	const struct tacho_pmu *pmu = group->members.items[0].parsed->pmu;
	TACHO_LOCAL(tacho_event_sets) sets = { 0 };
	struct tacho_event_set *set = NULL;

	tacho_vec_each(member, &group->members)
		set = set ? set : member->parsed->set;
	if (!set && (!pmu || pmu->core)) {
		TACHO_TRY(tacho_catalog_cpu_sets(catalog, &sets));
		set = sets.count ? sets.items[0] : NULL;
	}
	if (set)
		TACHO_TRY(survey(catalog, set, pmu, group));
	if (!group->counters)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
				       "no table says what counters %s has",
				       pmu ? pmu->name : "this CPU");
	return NULL;
}

/* The code under which Linux knows an Intel event, where a fixed counter can count it. */
static uint64_t intel_code(const struct perf_event_attr *attr)
{
	uint64_t generic = attr->config & PERF_HW_EVENT_MASK;

	if (attr->type != PERF_TYPE_HARDWARE)
		return attr->type == PERF_TYPE_HW_CACHE ? 0 : attr->config;
	if (generic == PERF_COUNT_HW_REF_CPU_CYCLES)
		return 0x300;
	return generic == PERF_COUNT_HW_INSTRUCTIONS ? 0xc0
	       : generic == PERF_COUNT_HW_CPU_CYCLES ? 0x3c
						     : 0;
}

static uint64_t allowed_for(const struct group *group, const struct tacho_parsed *parsed)
{
	uint64_t own = parsed->entry ? parsed->entry->counters : 0;
	uint64_t allowed = own ? own : group->counters & GENERAL;
	uint64_t code = group->layout == TACHO_LAYOUT_INTEL ? intel_code(&parsed->attr) : 0;

	if (code == 0xc0 || code == 0x3c)
		return (own & GENERAL ? own : group->counters & GENERAL) |
		       (group->counters & FIXED(code == 0x3c));
	/* With no event code, the unit mask numbers a fixed counter from 1. */
	if (code && code <= 0x400 && !(code & 0xff))
		return FIXED((code >> 8) - 1);
	return allowed;
}

/* Intel's top-down shares are read from beside the slots counter. */
static bool is_share(const struct group *group, const struct tacho_parsed *parsed)
{
	return group->layout == TACHO_LAYOUT_INTEL &&
	       (intel_code(&parsed->attr) & ~UINT64_C(0x700)) == 0x8000;
}

/* Find a counter, moving other events if that frees one. *tried gathers those that it looked at. */
static bool place(struct group *group, struct member *member, uint64_t *tried)
{
	member->involved = true;
	/* First the fixed counters that are free, then any that is, then the others. */
	for (int pass = 0; pass < 3; pass++) {
		for (int counter = pass ? 0 : TACHO_FIRST_FIXED_COUNTER; counter < COUNTERS;
		     counter++) {
			struct member *holder = group->holders[counter];

			if (!(member->allowed & ~*tried & BIT(counter)) || (holder && pass < 2))
				continue;
			*tried |= BIT(counter);
			if (holder && !place(group, holder, tried))
				continue;
			group->holders[counter] = member;
			*member->counter = counter;
			return true;
		}
	}
	return false;
}

static struct tacho_error *refuse(const struct group *group, const char *why, const char *detail)
{
	TACHO_LOCAL(tacho_text) names = { 0 };

	tacho_vec_each(member, &group->members)
		if (member->involved)
			tacho_text_printf(&names, "%s%s", names.length ? ", " : "",
					  member->parsed->event.name);
	return tacho_error_new(TACHO_ERR_LIMIT, NULL, "%s %s%s", tacho_text_string(&names), why,
			       detail);
}

static void involve(struct group *group, uint64_t counters)
{
	tacho_vec_each(member, &group->members)
		member->involved = member->allowed & counters;
}

static struct tacho_error *match(struct group *group)
{
	tacho_vec_each(member, &group->members) {
		TACHO_LOCAL(tacho_text) counters = { 0 };
		uint64_t tried = 0;

		involve(group, 0);
		if (!member->allowed || place(group, member, &tried))
			continue;
		tacho_counters_format(&counters, tried);
		return refuse(group,
			      tried & (tried - 1)
				      ? "are too many for the only counters that take them: "
				      : "can only use counter ",
			      tacho_text_string(&counters));
	}
	return NULL;
}

static bool clashes(const struct group *group, const struct member *member)
{
	struct tacho_escr_name own, other;

	for (const struct member *earlier = group->members.items; earlier < member; earlier++) {
		if (!earlier->involved)
			continue;
		if (*earlier->counter == *member->counter)
			return true;
		if (tacho_escr_for(member->parsed, *member->counter, &own) &&
		    tacho_escr_for(earlier->parsed, *earlier->counter, &other) &&
		    strcmp(own.text, other.text) == 0)
			return true;
	}
	return false;
}

static bool route(struct group *group, size_t index)
{
	if (index == group->members.count)
		return true;

	struct member *member = &group->members.items[index];
	if (!member->involved)
		return route(group, index + 1);
	for (uint64_t left = member->allowed; left; left &= left - 1) {
		*member->counter = __builtin_ctzll(left);
		if (!clashes(group, member) && route(group, index + 1))
			return true;
	}
	return false;
}

/* On a Pentium 4, each event also takes one of the ESCRs that feed its block of counters. */
static struct tacho_error *route_escrs(struct group *group)
{
	static const uint64_t blocks[] = { 0xf, 0xf0, 0xf00, 0x3f000 };

	tacho_vec_each(member, &group->members)
		if (!member->parsed->entry || !member->parsed->entry->escr.name)
			return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
					       "no table says which ESCRs take %s",
					       member->parsed->event.name);
	for (size_t i = 0; i < TACHO_COUNT(blocks); i++) {
		involve(group, blocks[i]);
		if (!route(group, 0))
			return refuse(group, "cannot each have an ESCR of their own", "");
	}
	return NULL;
}

static struct tacho_error *check_shared_registers(struct group *group)
{
	uint64_t responses[OFFCORE_REGISTERS] = { 0 };
	size_t general = 0, used = 0;

	tacho_vec_each(member, &group->members)
		general += *member->counter >= 0 && *member->counter < TACHO_FIRST_FIXED_COUNTER;
	tacho_vec_each(member, &group->members) {
		const struct tacho_parsed *parsed = member->parsed;
		uint64_t code = parsed->attr.config & 0xff, value = parsed->attr.config1;

		if (general > 1 && parsed->entry && parsed->entry->taken_alone)
			return tacho_error_new(
				TACHO_ERR_LIMIT, NULL,
				"its table says that %s must have the general counters to itself",
				parsed->event.name);
		member->involved = group->layout == TACHO_LAYOUT_INTEL && value &&
				   (code == 0xb7 || code == 0xbb || code == 0x2a || code == 0x2b);
		if (member->involved && value != responses[0] && value != responses[1] &&
		    used++ < OFFCORE_REGISTERS)
			responses[used - 1] = value;
	}
	return used > OFFCORE_REGISTERS
		       ? refuse(group, "are too many for the 2 offcore response registers", "")
		       : NULL;
}

struct tacho_error *tacho_counters_assign(struct tacho_catalog *catalog,
					  const struct tacho_event *const *events, size_t count,
					  int *out)
{
	TACHO_LOCAL(group) group = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct member member = { .parsed = tacho_event_parsed(events[i]),
					 .counter = &out[i] };

		out[i] = TACHO_NO_COUNTER;
		if (needs_counter(member.parsed) && !tacho_vec_push(&group.members, member))
			return tacho_error_no_memory();
	}
	if (!group.members.count)
		return NULL;
	TACHO_TRY(find_counters(catalog, &group));
	tacho_vec_each(member, &group.members)
		member->allowed =
			is_share(&group, member->parsed) ? 0 : allowed_for(&group, member->parsed);
	TACHO_TRY(match(&group));
	return group.layout == TACHO_LAYOUT_P4 ? route_escrs(&group)
					       : check_shared_registers(&group);
}
