#include "catalog/pfm.h"

/* libpfm4 has a copy of the kernel's header, which must give way to the real one. */
#define __PERFMON_PERF_EVENT_H__ /* NOLINT(bugprone-reserved-identifier) */
#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>

#include "base/dynlib.h"
#include "catalog/sources.h"

#define FUNCTIONS(X)                                                                               \
	X(pfm_initialize)                                                                          \
	X(pfm_strerror)                                                                            \
	X(pfm_get_pmu_info)                                                                        \
	X(pfm_get_event_info)                                                                      \
	X(pfm_get_event_next) X(pfm_get_event_attr_info) X(pfm_get_os_event_encoding)

#define ANY_CPU_VARIABLE "LIBPFM_ENCODE_INACTIVE"

struct pfm_api {
	FUNCTIONS(TACHO_DYNLIB_MEMBER)
};

struct pfm_pmu {
	pfm_pmu_info_t info;
	struct tacho_event_set *set;
};

struct tacho_pfm {
	struct pfm_api api;
	struct pfm_pmu pmus[PFM_PMU_MAX];
};

/* libpfm4's state is the whole process's and has no lock, so this one cannot be a catalog's. */
static pthread_mutex_t pfm_lock = PTHREAD_MUTEX_INITIALIZER;

#define LOCKED(call)                                                                               \
	__extension__({                                                                            \
		pthread_mutex_lock(&pfm_lock);                                                     \
		int result_ = (call);                                                              \
		pthread_mutex_unlock(&pfm_lock);                                                   \
		result_;                                                                           \
	})

/* Only a variable makes it encode for other CPUs. Programs that we start must not inherit that. */
static int initialize(const struct pfm_api *api)
{
	pfm_pmu_info_t info = { .size = sizeof(info) };

	if (api->pfm_get_pmu_info(PFM_PMU_PERF_EVENT, &info) != PFM_ERR_NOINIT)
		return PFM_SUCCESS;

	bool ours = !getenv(ANY_CPU_VARIABLE) && setenv(ANY_CPU_VARIABLE, "1", 0) == 0;
	int result = api->pfm_initialize();
	if (ours)
		unsetenv(ANY_CPU_VARIABLE);
	return result;
}

static struct tacho_error *read_masks(struct tacho_catalog *catalog, const pfm_event_info_t *info,
				      struct tacho_catalog_event *event)
{
	struct tacho_unit_mask *mask = tacho_arena_new(&catalog->arena, struct tacho_unit_mask);
	struct tacho_mask_value *values =
		tacho_arena_alloc(&catalog->arena, info->nattrs + 1, sizeof(*values));

	if (!mask || !values)
		return tacho_error_no_memory();
	*mask = (struct tacho_unit_mask){ .name = info->name,
					  .kind = TACHO_MASK_BITMASK,
					  .values = values };
	for (int i = 0; i < info->nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (LOCKED(catalog->pfm->api.pfm_get_event_attr_info(info->idx, i, PFM_OS_NONE,
								     &attr)) ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		values[mask->count++] = (struct tacho_mask_value){ .name = attr.name,
								   .description = attr.desc,
								   .value = attr.code };
		mask->default_value |= attr.is_dfl ? attr.code : 0;
	}
	event->mask = mask->count ? mask : NULL;
	return NULL;
}

/* The strings are libpfm4's, which stays loaded. */
static struct tacho_error *load_events(struct tacho_catalog *catalog, struct tacho_event_set *set,
				       const char *wanted)
{
	const struct pfm_api *api = &catalog->pfm->api;
	const pfm_pmu_info_t *pmu = set->origin;

	if (wanted)
		TACHO_TRY(tacho_catalog_add_excerpt(catalog, set, wanted, &set));
	for (int index = pmu->first_event; index >= 0;
	     index = LOCKED(api->pfm_get_event_next(index))) {
		pfm_event_info_t info = { .size = sizeof(info) };

		if (LOCKED(api->pfm_get_event_info(index, PFM_OS_NONE, &info)) ||
		    (wanted && strcasecmp(info.name, wanted) != 0))
			continue;

		struct tacho_catalog_event event = { .name = info.name,
						     .description = info.desc,
						     .code = info.code };
		TACHO_TRY(read_masks(catalog, &info, &event));
		if (!tacho_vec_push(&set->events, event))
			return tacho_error_no_memory();
	}
	set->load = NULL;
	return NULL;
}

static uint64_t first_counters(int count)
{
	return count > 0 ? (UINT64_C(1) << TACHO_MIN(count, TACHO_FIRST_FIXED_COUNTER)) - 1 : 0;
}

static enum tacho_register_layout layout_of(const pfm_pmu_info_t *info)
{
	if (info->type != PFM_PMU_TYPE_CORE)
		return TACHO_LAYOUT_PLAIN;
	if (tacho_starts_with(info->name, "netburst"))
		return TACHO_LAYOUT_P4;
	if (tacho_starts_with(info->name, "amd64"))
		return TACHO_LAYOUT_AMD;
	return tacho_starts_with(info->desc, "Intel") ? TACHO_LAYOUT_INTEL : TACHO_LAYOUT_PLAIN;
}

static struct tacho_error *describe_pmu(struct tacho_catalog *catalog, struct pfm_pmu *pmu)
{
	TACHO_LOCAL(tacho_event_sets) made = { 0 };
	const pfm_pmu_info_t *info = &pmu->info;
	const struct tacho_event_set set = {
		.name = info->name,
		.cpu = info->desc,
		.source = TACHO_SOURCE_PFM,
		.layout = layout_of(info),
		.counters = first_counters(info->num_cntrs) | first_counters(info->num_fixed_cntrs)
								      << TACHO_FIRST_FIXED_COUNTER,
		.load = load_events,
		.origin = info,
	};

	TACHO_TRY(tacho_catalog_add_set(catalog, &set, &made));
	pmu->set = made.items[0];
	return NULL;
}

struct tacho_error *tacho_pfm_open(struct tacho_catalog *catalog)
{
	if (catalog->pfm)
		return NULL;

	struct tacho_pfm *pfm = tacho_arena_new(&catalog->arena, struct tacho_pfm);
	if (!pfm)
		return tacho_error_no_memory();
	TACHO_TRY(TACHO_DYNLIB_LOAD(PFM, FUNCTIONS, &pfm->api));

	int result = LOCKED(initialize(&pfm->api));
	if (result != PFM_SUCCESS)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL, "cannot start libpfm4: %s",
				       pfm->api.pfm_strerror(result));
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		struct pfm_pmu *pmu = &pfm->pmus[id];

		pmu->info.size = sizeof(pmu->info);
		if (LOCKED(pfm->api.pfm_get_pmu_info(id, &pmu->info)) == PFM_SUCCESS)
			TACHO_TRY(describe_pmu(catalog, pmu));
	}
	catalog->pfm = pfm;
	return NULL;
}

struct tacho_error *tacho_pfm_sets(struct tacho_catalog *catalog, const struct tacho_cpu *cpu,
				   struct tacho_event_sets *out)
{
	TACHO_SCOPED(tacho_error) err = tacho_pfm_open(catalog);

	if (err)
		return tacho_error_code(err) == TACHO_ERR_UNSUPPORTED ? NULL : TACHO_STEAL(err);

	const char *name = !cpu || cpu->host ? ""
			   : cpu->name	     ? cpu->name
					     : tacho_cpu_names(cpu)->pfm;
	for (const struct pfm_pmu *pmu = catalog->pfm->pmus; pmu < catalog->pfm->pmus + PFM_PMU_MAX;
	     pmu++) {
		/* Its names for the kernel's own events belong to no CPU. */
		if (!pmu->set || (!*name && pmu->info.type == PFM_PMU_TYPE_OS_GENERIC))
			continue;

		bool wanted = !cpu || (cpu->host ? pmu->info.is_present
						 : strcasecmp(name, pmu->info.name) == 0);
		if (wanted && !tacho_vec_push(out, pmu->set))
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_error *tacho_pfm_encode(struct tacho_catalog *catalog,
				     const struct tacho_event_set *set, const char *event,
				     struct perf_event_attr *out)
{
	const struct pfm_api *api = &catalog->pfm->api;
	pfm_perf_encode_arg_t arg = { .attr = out, .size = sizeof(arg) };
	TACHO_LOCAL(tacho_text) text = { 0 };

	tacho_text_printf(&text, "%s::%s", set->name, event);
	TACHO_TRY(tacho_text_check(&text));
	*out = (struct perf_event_attr){ .size = sizeof(*out) };

	int result = LOCKED(api->pfm_get_os_event_encoding(tacho_text_string(&text),
							   PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
							   PFM_OS_PERF_EVENT_EXT, &arg));
	if (result == PFM_SUCCESS)
		return NULL;
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_NOTSUPP)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
				       "libpfm4 finds no PMU on this machine for %s",
				       tacho_text_string(&text));
	return tacho_error_new(TACHO_ERR_INVALID, NULL, "libpfm4 refuses %s: %s",
			       tacho_text_string(&text), api->pfm_strerror(result));
}
