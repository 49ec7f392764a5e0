#include "event/memory_events.h"

#define NEVER "0x100000000000" /* a period: the companion only has to be counting */
#define FAULTS_INSTEAD "'tacho record -e page-faults -d' shows which data is touched first"

static struct tacho_error *lists(struct tacho_catalog *catalog, struct tacho_pmu *pmu,
				 const char *name, bool *out)
{
	struct tacho_catalog_event alias;

	TACHO_TRY(tacho_pmu_alias(&catalog->arena, pmu, name, &alias));
	*out = alias.name;
	return NULL;
}

static struct tacho_error *refuse_latency(const struct tacho_pmu *pmu)
{
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, "leave out --ldlat",
			       "the PMU %s cannot choose loads by their latency", pmu->name);
}

static struct tacho_error *add_loads(struct tacho_catalog *catalog, struct tacho_pmu *pmu,
				     unsigned latency, struct tacho_text *out)
{
	bool needs_companion;

	if (latency && !tacho_pmu_field(pmu, "ldlat"))
		return refuse_latency(pmu);
	/* From Golden Cove on, the kernel gives no data source unless this one leads the group. */
	TACHO_TRY(lists(catalog, pmu, "mem-loads-aux", &needs_companion));
	tacho_text_add(out, out->length ? "," : "");
	if (needs_companion)
		tacho_text_printf(out, "{%s/mem-loads-aux,period=" NEVER "/,", pmu->name);
	tacho_text_printf(out, "%s/mem-loads", pmu->name);
	if (tacho_pmu_field(pmu, "ldlat"))
		tacho_text_printf(out, ",ldlat=%u", latency ? latency : TACHO_DEFAULT_LOAD_LATENCY);
	tacho_text_add(out, needs_companion ? "/P}" : "/P");
	return NULL;
}

static struct tacho_error *add_on_core(struct tacho_catalog *catalog, struct tacho_pmu *pmu,
				       struct tacho_memory_choice choice, struct tacho_text *out)
{
	bool has_loads, has_stores;

	TACHO_TRY(lists(catalog, pmu, "mem-loads", &has_loads));
	TACHO_TRY(lists(catalog, pmu, "mem-stores", &has_stores));
	if (choice.loads && has_loads)
		TACHO_TRY(add_loads(catalog, pmu, choice.latency, out));
	if (choice.stores && has_stores)
		tacho_text_printf(out, "%s%s/mem-stores/P", out->length ? "," : "", pmu->name);
	return NULL;
}

/* AMD's IBS samples operations of every kind. Later kernels can filter them, by these terms. */
static struct tacho_error *add_ibs(const struct tacho_pmu *ibs, struct tacho_memory_choice choice,
				   struct tacho_text *out)
{
	const bool filters_levels = tacho_pmu_field(ibs, "swfilt");

	if (!choice.loads || !choice.stores)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "leave out -t",
				       "AMD's IBS cannot sample loads or stores alone");
	if (choice.latency && !tacho_pmu_field(ibs, "ldlat"))
		return refuse_latency(ibs);
	tacho_text_printf(out, "%s/%s", ibs->name, filters_levels ? "swfilt=1" : "");
	if (choice.latency)
		tacho_text_printf(out, "%sldlat=%u", filters_levels ? "," : "", choice.latency);
	tacho_text_char(out, '/');
	return tacho_text_check(out);
}

static struct tacho_error *explain_absence(const struct tacho_pmus *pmus)
{
	tacho_vec_each(pmu, pmus)
		if (tacho_pmu_matches(pmu, "arm_spe"))
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED, "use 'perf mem'; " FAULTS_INSTEAD,
				"this CPU samples memory accesses as a trace (SPE), which tacho does not decode");
	return tacho_error_new(
		TACHO_ERR_UNSUPPORTED,
		"it takes Intel's PEBS or AMD's IBS, which most virtual machines lack; " FAULTS_INSTEAD,
		"this machine cannot sample these memory accesses");
}

struct tacho_error *tacho_memory_events(struct tacho_catalog *catalog,
					struct tacho_memory_choice choice, struct tacho_text *out)
{
	const struct tacho_core_kinds *kinds;
	struct tacho_pmu *core, *ibs;

	TACHO_TRY(tacho_catalog_pmu(catalog, "ibs_op", &ibs));
	if (ibs)
		return add_ibs(ibs, choice, out);
	TACHO_TRY(tacho_catalog_core_kinds(catalog, &kinds));
	TACHO_TRY(tacho_catalog_core_pmu(catalog, &core));
	tacho_vec_each(kind, kinds)
		TACHO_TRY(add_on_core(catalog, *kind, choice, out));
	if (core && !kinds->count)
		TACHO_TRY(add_on_core(catalog, core, choice, out));
	TACHO_TRY(tacho_text_check(out));
	return out->length ? NULL : explain_absence(&catalog->pmus);
}
