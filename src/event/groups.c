/* Arranging events in groups that the kernel accepts, and that count all that was asked for. */
#include "event/parser.h"

/* Software events can join any group; of the others, a group holds those of one PMU. */
static bool joins_any_group(const struct tacho_parsed *parsed)
{
	return parsed->pmu ? !parsed->pmu->core && !parsed->pmu->uncore
			   : parsed->attr.type == PERF_TYPE_SOFTWARE ||
				     parsed->attr.type == PERF_TYPE_TRACEPOINT ||
				     parsed->attr.type == PERF_TYPE_BREAKPOINT;
}

static const char *home_of(const struct tacho_parsed *parsed)
{
	return parsed->event.cpus ? parsed->event.pmu : "";
}

static void move(struct tacho_parsed *events, size_t from, size_t to)
{
	const struct tacho_parsed moved = events[from];

	memmove(events + to + 1, events + to, (from - to) * sizeof(*events));
	events[to] = moved;
}

/* Move to the front, in their order, the events that can share a group. Returns how many. */
static size_t gather_group(struct tacho_parsed *events, size_t count)
{
	const char *home = NULL;
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		if (events[i].event.cpus || !joins_any_group(&events[i])) {
			home = home ? home : home_of(&events[i]);
			if (strcmp(home, home_of(&events[i])) != 0)
				continue;
		}
		move(events, i, size++);
	}
	return size;
}

/* Give the events from `start` on the indices of the places that they have moved to. */
static void renumber(struct tacho_parser *parser, size_t start)
{
	struct tacho_parsed *events = parser->events.items;

	/* From the end, so that the earlier events still have their old numbers. */
	for (size_t i = parser->events.count; i-- > start;) {
		size_t first = start;

		while (events[first].event.first_instance != events[i].event.first_instance)
			first++;
		events[i].event.first_instance = first;
		events[i].event.index = i;
	}
}

static struct tacho_error *insert(struct tacho_parser *parser, size_t at, struct tacho_parsed copy)
{
	copy.event.first_instance = parser->events.count;
	if (!copy.event.name || !tacho_vec_push(&parser->events, copy))
		return tacho_error_no_memory();
	move(parser->events.items, parser->events.count - 1, at);
	return NULL;
}

static size_t find_kinds(const struct tacho_parser *parser, size_t start,
			 const struct tacho_pmu **out)
{
	size_t count = 0;

	for (size_t i = start; i < parser->events.count && count < TACHO_MAX_CORE_KINDS; i++) {
		const struct tacho_pmu *pmu = parser->events.items[i].pmu;
		size_t known = 0;

		while (known < count && out[known] != pmu)
			known++;
		if (pmu && pmu->hybrid && known == count)
			out[count++] = pmu;
	}
	return count;
}

/* A group runs only on its kind of core, so each kind's group needs a copy of a software event. */
static struct tacho_error *copy_for_each_kind(struct tacho_parser *parser, size_t start)
{
	const struct tacho_pmu *kinds[TACHO_MAX_CORE_KINDS];
	const size_t count = find_kinds(parser, start, kinds);

	for (size_t i = parser->events.count; count && i-- > start;) {
		const struct tacho_parsed given = parser->events.items[i];

		for (size_t kind = 0; joins_any_group(&given) && kind < count; kind++) {
			struct tacho_parsed copy = given;

			copy.event.pmu = kinds[kind]->name;
			copy.event.cpus = kinds[kind]->cpus;
			if (count > 1)
				copy.event.name = tacho_arena_printf(
					&parser->arena, "%s/%s/", copy.event.pmu, given.event.name);
			if (kind || !copy.event.name)
				TACHO_TRY(insert(parser, i + kind, copy));
			else
				parser->events.items[i] = copy;
		}
	}
	return NULL;
}

struct tacho_error *tacho_form_groups(struct tacho_parser *parser, size_t start, const char *name,
				      struct tacho_word modifiers)
{
	TACHO_TRY(copy_for_each_kind(parser, start));
	for (size_t leader = start, size; leader < parser->events.count; leader += size) {
		struct tacho_parsed *members = parser->events.items + leader;

		size = gather_group(members, parser->events.count - leader);
		for (size_t i = 0; i < size; i++) {
			members[i].event.leader = leader;
			members[i].event.group_size = size;
			members[i].event.group_name = *name ? name : NULL;
			members[i].event.flags |= TACHO_EVENT_GROUPED;
			TACHO_TRY(tacho_add_modifiers(parser, modifiers, i == 0, &members[i]));
		}
	}
	renumber(parser, start);
	return NULL;
}

/* From here on, until relabel, `leader` is only a label that the members of a group share. */
static void relabel(struct tacho_parser *parser)
{
	struct tacho_parsed *events = parser->events.items;

	for (size_t first = 0, end = 0; first < parser->events.count; first = end) {
		while (end < parser->events.count &&
		       events[end].event.leader == events[first].event.leader)
			end++;
		for (size_t i = first; i < end; i++) {
			events[i].event.leader = first;
			events[i].event.group_size = end - first;
		}
	}
	renumber(parser, 0);
}

static bool may_move_to(const struct tacho_parsed *loose, const struct tacho_parsed *share)
{
	return !(loose->event.flags & TACHO_EVENT_GROUPED) && loose->pmu == share->pmu &&
	       loose->attr.exclude_user == share->attr.exclude_user &&
	       loose->attr.exclude_kernel == share->attr.exclude_kernel;
}

/* Bring to the share at `first` the later ones that are in no group. */
static void gather_shares(struct tacho_parser *parser, size_t first)
{
	struct tacho_parsed *events = parser->events.items;
	const struct tacho_parsed share = events[first];
	unsigned taken = 0;

	for (size_t i = first, end = first; i < parser->events.count; i++) {
		const unsigned bit = 1U << (events[i].attr.config >> 8 & 7);

		if (!tacho_parsed_is_share(&events[i]) || !may_move_to(&events[i], &share) ||
		    taken & bit)
			continue;
		taken |= bit;
		events[i].event.leader = share.event.leader;
		events[i].event.flags |= TACHO_EVENT_GROUPED;
		move(events, i, end++);
	}
}

/* The group's own, else one that is in no group, else a new one at the end. */
static struct tacho_error *find_slots(struct tacho_parser *parser, struct tacho_parsed share,
				      size_t *out)
{
	for (int pass = 0; pass < 2; pass++) {
		for (*out = 0; *out < parser->events.count; ++*out) {
			const struct tacho_parsed *other = &parser->events.items[*out];

			if (tacho_parsed_is_slots(other) &&
			    (pass ? may_move_to(other, &share)
				  : other->event.leader == share.event.leader))
				return NULL;
		}
	}

	const char *levels = share.attr.exclude_kernel == share.attr.exclude_user ? ""
			     : share.attr.exclude_kernel			  ? "u"
										  : "k";
	share.attr.config = TACHO_INTEL_SLOTS;
	share.event.name = share.pmu->hybrid ? tacho_arena_printf(&parser->arena, "%s/slots/%s",
								  share.pmu->name, levels)
					     : tacho_arena_printf(&parser->arena, "slots%s%s",
								  *levels ? ":" : "", levels);
	return insert(parser, *out, share);
}

static struct tacho_error *lead_by_slots(struct tacho_parser *parser, size_t first,
					 const struct tacho_parsed *share)
{
	size_t at;

	TACHO_TRY(find_slots(parser, *share, &at));

	struct tacho_parsed *events = parser->events.items, *slots = &events[at];
	if (at == first)
		return NULL;
	/* These belong to whichever leads. */
	slots->attr.pinned |= events[first].attr.pinned;
	slots->attr.exclusive |= events[first].attr.exclusive;
	events[first].attr.pinned = events[first].attr.exclusive = 0;
	slots->event.leader = events[first].event.leader;
	slots->event.group_name = events[first].event.group_name;
	slots->event.flags |= TACHO_EVENT_GROUPED;
	if (at > first)
		move(events, at, first);
	for (; at + 1 < first; at++)
		move(events, at + 1, at);
	return NULL;
}

struct tacho_error *tacho_group_shares(struct tacho_parser *parser)
{
	bool any = false;

	for (size_t i = 0; i < parser->events.count; i++) {
		const struct tacho_parsed *events = parser->events.items;
		size_t first = i;

		if (!tacho_parsed_is_share(&events[i]))
			continue;
		any = true;
		if (!(events[i].event.flags & TACHO_EVENT_GROUPED))
			gather_shares(parser, i);
		while (first && events[first - 1].event.leader == events[i].event.leader)
			first--;
		TACHO_TRY(lead_by_slots(parser, first, &events[i]));
	}
	if (any)
		relabel(parser);
	return NULL;
}
