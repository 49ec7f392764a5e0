#include "kernel/countable.h"

#include "catalog/sets.h"
#include "event/list.h"
#include "kernel/open.h"

#define NO_COUNTERS "no hardware counters here"

static struct tacho_error *try_to_open(struct tacho_catalog *host, const char *name,
				       const char **out)
{
	TACHO_SCOPED(tacho_event_list) list = tacho_event_list_new();
	TACHO_LOCAL(tacho_arena) names = { 0 };
	TACHO_AUTOCLOSE int fd = -1;

	TACHO_TRY(list ? tacho_event_list_parse(list, host, name, 0) : tacho_error_no_memory());

	struct tacho_live_event event = { .attr = *tacho_event_list_at(list, 0)->attr,
					  .name = name };
	event.attr.disabled = 1;

	TACHO_SCOPED(tacho_error) refusal = tacho_live_event_open(
		&event, (struct tacho_event_scope){ 0, -1, -1, -1 }, &names, NULL, &fd);
	if (refusal)
		*out = tacho_error_code(refusal) == TACHO_ERR_DENIED ? "not permitted"
								     : "not supported here";
	return NULL;
}

static struct tacho_error *check_table(struct tacho_catalog *host, const struct tacho_item *item,
				       const struct tacho_pmu *core, const char **out)
{
	const struct tacho_catalog_event *event = item->event;
	const struct tacho_pmus *pmus;
	bool own;

	TACHO_TRY(tacho_catalog_has_set(host, item->set, &own));
	TACHO_TRY(tacho_catalog_pmus(host, &pmus));
	if (item->set->driver_shortage || (event->escr.name && event->escr.linux_index < 0)) {
		*out = "no driver in Linux";
	} else if (!own) {
		*out = "for another CPU";
	} else if (!event->pmu) {
		*out = core ? NULL : NO_COUNTERS;
	} else {
		*out = "no such PMU here";
		tacho_vec_each(pmu, pmus)
			*out = tacho_pmu_matches(pmu, event->pmu) ? NULL : *out;
	}
	return NULL;
}

struct tacho_error *tacho_item_obstacle(struct tacho_catalog *host, const struct tacho_item *item,
					const char **out)
{
	struct tacho_pmu *core;

	*out = NULL;
	if (item->kind == TACHO_ITEM_SOFTWARE)
		return try_to_open(host, item->event->name, out);
	if (item->kind != TACHO_ITEM_HARDWARE && item->kind != TACHO_ITEM_CACHE &&
	    item->kind != TACHO_ITEM_TABLE)
		return NULL;
	TACHO_TRY(tacho_catalog_core_pmu(host, &core));
	if (item->kind == TACHO_ITEM_TABLE)
		return check_table(host, item, core, out);
	*out = core ? NULL : NO_COUNTERS;
	return core ? try_to_open(host, item->event->name, out) : NULL;
}
