/* The default factory. */
#include "event/list.h"

#include "event/parsed.h"

struct tacho_event_list {
	struct tacho_arena arena;
	TACHO_VEC(const struct tacho_event *) events;
};

struct tacho_event_list *tacho_event_list_new(void)
{
	return calloc(1, sizeof(struct tacho_event_list));
}

void tacho_event_list_free(struct tacho_event_list *list)
{
	if (!list)
		return;
	tacho_vec_fini(&list->events);
	tacho_arena_fini(&list->arena);
	free(list);
}

static bool keep_strings(struct tacho_arena *arena, struct tacho_event *event)
{
	const char **strings[] = { &event->name,       &event->group_name, &event->pmu,
				   &event->cpus,       &event->unit,	   &event->system,
				   &event->tracepoint, &event->path,	   &event->function,
				   &event->warning };

	for (size_t i = 0; i < TACHO_COUNT(strings); i++)
		if (!tacho_scan_keep(arena, strings[i]))
			return false;
	if (!event->term_count)
		return true;

	struct tacho_event_term *terms =
		tacho_arena_copy(arena, event->terms, event->term_count * sizeof(*terms));
	event->terms = terms;
	for (size_t i = 0; i < event->term_count; i++)
		if (!terms || !tacho_scan_keep(arena, &terms[i].name) ||
		    !tacho_scan_keep(arena, &terms[i].value))
			return false;
	return true;
}

static struct tacho_error *create(void *state, const struct tacho_event *event)
{
	struct tacho_event_list *list = state;
	struct tacho_parsed *copy =
		tacho_arena_copy(&list->arena, tacho_event_parsed(event), sizeof(*copy));
	size_t earlier = list->events.count - event->index;

	if (!copy || !keep_strings(&list->arena, &copy->event) ||
	    !tacho_vec_push(&list->events, &copy->event))
		return tacho_error_no_memory();
	copy->event.attr = &copy->attr;
	copy->event.index += earlier;
	copy->event.leader += earlier;
	copy->event.first_instance += earlier;
	return NULL;
}

static void discard(void *state, size_t count)
{
	struct tacho_event_list *list = state;

	list->events.count -= count;
}

struct tacho_error *tacho_event_list_parse(struct tacho_event_list *list,
					   struct tacho_catalog *catalog, const char *text,
					   unsigned flags)
{
	static const struct tacho_event_factory factory = { sizeof(factory), create, discard };

	return tacho_event_parse(catalog, text, flags, &factory, list);
}

size_t tacho_event_list_count(const struct tacho_event_list *list)
{
	return list->events.count;
}

const struct tacho_event *tacho_event_list_at(const struct tacho_event_list *list, size_t index)
{
	return index < list->events.count ? list->events.items[index] : NULL;
}
