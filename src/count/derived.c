#include "count/derived.h"

#include <math.h>

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(name, result)                                                                        \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16

struct generic {
	uint32_t type;
	uint32_t config;
};

static const struct ratio {
	struct generic part, whole;
	double factor;
	const char *unit;
	int decimals;
	const char *suffix;
} ratios[] = {
	{ { HARDWARE(INSTRUCTIONS) }, { HARDWARE(CPU_CYCLES) }, 1, "insn per cycle", 2, " " },
	{ { HARDWARE(BRANCH_MISSES) },
	  { HARDWARE(BRANCH_INSTRUCTIONS) },
	  100,
	  "of all branches",
	  2,
	  "%" },
	{ { HARDWARE(CACHE_MISSES) },
	  { HARDWARE(CACHE_REFERENCES) },
	  100,
	  "of all cache refs",
	  3,
	  " %" },
	{ { HARDWARE(STALLED_CYCLES_FRONTEND) },
	  { HARDWARE(CPU_CYCLES) },
	  100,
	  "frontend cycles idle",
	  2,
	  "%" },
	{ { HARDWARE(STALLED_CYCLES_BACKEND) },
	  { HARDWARE(CPU_CYCLES) },
	  100,
	  "backend cycles idle",
	  2,
	  "%" },
	{ { CACHE(L1D, MISS) }, { CACHE(L1D, ACCESS) }, 100, "of all L1-dcache accesses", 2, "%" },
	{ { CACHE(L1I, MISS) }, { CACHE(L1I, ACCESS) }, 100, "of all L1-icache accesses", 2, "%" },
	{ { CACHE(LL, MISS) }, { CACHE(LL, ACCESS) }, 100, "of all LL-cache accesses", 2, "%" },
	{ { CACHE(DTLB, MISS) },
	  { CACHE(DTLB, ACCESS) },
	  100,
	  "of all dTLB cache accesses",
	  2,
	  "%" },
	{ { CACHE(ITLB, MISS) },
	  { CACHE(ITLB, ACCESS) },
	  100,
	  "of all iTLB cache accesses",
	  2,
	  "%" },
};

/* A generic event may have been opened by its PMU's own code. */
static const struct perf_event_attr *meaning_of(const struct tacho_counter *counter)
{
	return counter->event ? counter->event->attr : &counter->live.attr;
}

/* The upper half of config chooses among the kinds of core of a hybrid CPU. */
static bool is(const struct tacho_counter *counter, struct generic event)
{
	return meaning_of(counter)->type == event.type &&
	       (uint32_t)meaning_of(counter)->config == event.config;
}

static bool share_cgroup(const struct tacho_counter *a, const struct tacho_counter *b)
{
	return !a->cgroup || !b->cgroup || strcmp(a->cgroup, b->cgroup) == 0;
}

static bool see_the_same(const struct tacho_counter *a, const struct tacho_counter *b)
{
	const struct perf_event_attr *x = &a->live.attr, *y = &b->live.attr;

	return x->exclude_user == y->exclude_user && x->exclude_kernel == y->exclude_kernel &&
	       x->exclude_hv == y->exclude_hv && x->exclude_host == y->exclude_host &&
	       x->exclude_idle == y->exclude_idle &&
	       meaning_of(a)->config >> 32 == meaning_of(b)->config >> 32 && share_cgroup(a, b);
}

/* The counter to divide by, from the same group if there is one. A NULL `whole` is either clock. */
static const struct tacho_counter *find_whole(const struct tacho_counts *counts,
					      const struct tacho_counter *part,
					      const struct generic *whole)
{
	const struct tacho_counter *found = NULL;

	tacho_vec_each(other, &counts->counters) {
		bool fits = whole ? is(other, *whole) && see_the_same(part, other)
				  : tacho_counter_is_clock(other) && share_cgroup(part, other);

		if (fits && !other->unsupported && (!found || other->leader == part->leader))
			found = other;
	}
	return found;
}

static double whole_count(const struct tacho_aggregate *aggregate, size_t slot,
			  const struct tacho_counter *part, const struct generic *whole)
{
	const struct tacho_counter *found = find_whole(aggregate->counts, part, whole);
	const size_t index = (size_t)(part - aggregate->counts->counters.items);

	/* The clock also runs on the other kinds of core. */
	if (found && !whole && tacho_counter_is_for_one_kind(part))
		return (double)tacho_aggregate_figure(aggregate, slot, index)->resident_ns /
		       (double)aggregate->elapsed_ns.count;
	return found ? tacho_aggregate_count(aggregate, slot,
					     (size_t)(found - aggregate->counts->counters.items))
		     : NAN;
}

static const struct ratio *ratio_for(const struct tacho_counter *counter)
{
	for (size_t i = 0; i < TACHO_COUNT(ratios); i++)
		if (is(counter, ratios[i].part))
			return &ratios[i];
	return NULL;
}

static bool is_cycles(const struct tacho_counter *counter)
{
	return is(counter, (struct generic){ HARDWARE(CPU_CYCLES) });
}

const char *tacho_counter_ratio_unit(const struct tacho_counts *counts, size_t counter)
{
	const struct tacho_counter *own = &counts->counters.items[counter];
	const struct ratio *ratio = ratio_for(own);

	if (tacho_counter_is_clock(own))
		return "CPUs utilized";
	if (own->unsupported || !find_whole(counts, own, ratio ? &ratio->whole : NULL))
		return NULL;
	return ratio ? ratio->unit : is_cycles(own) ? "GHz" : NULL;
}

static const char *const rate_units[] = { "/sec", "K/sec", "M/sec", "G/sec" };

static struct tacho_derived rate(double per_second)
{
	size_t unit = 0;

	for (; per_second > 1000 && unit + 1 < TACHO_COUNT(rate_units); unit++)
		per_second /= 1000;
	return (struct tacho_derived){ per_second, rate_units[unit], 3, "" };
}

static struct tacho_derived derive(const struct tacho_aggregate *aggregate, size_t slot,
				   const struct tacho_counter *counter, double count)
{
	const struct ratio *ratio = ratio_for(counter);

	if (tacho_counter_is_clock(counter))
		return (struct tacho_derived){ count / aggregate->elapsed_ns.mean, "CPUs utilized",
					       3, "" };

	const double share =
		count / whole_count(aggregate, slot, counter, ratio ? &ratio->whole : NULL);
	if (ratio)
		return (struct tacho_derived){ ratio->factor * share, ratio->unit, ratio->decimals,
					       ratio->suffix };
	return is_cycles(counter) ? (struct tacho_derived){ share, "GHz", 3, "" }
				  : rate(share * 1e9);
}

bool tacho_aggregate_derive(const struct tacho_aggregate *aggregate, size_t slot, size_t counter,
			    struct tacho_derived *out)
{
	const struct tacho_counter *own = &aggregate->counts->counters.items[counter];

	*out = derive(aggregate, slot, own,
		      tacho_aggregate_count(aggregate, slot, counter) *
			      (tacho_counter_is_clock(own) ? 1 : own->scale));
	return isfinite(out->value) && !tacho_counter_is_timer(own);
}

void tacho_derived_name(const struct tacho_counter *counter, struct tacho_derived *figure)
{
	static const struct {
		struct generic event;
		const char *label;
		double scale; /* from the figure; for a rate, from one of so many a second */
		int decimals;
	} names[] = {
		{ { SOFTWARE(TASK_CLOCK) }, "CPUs  CPUs_utilized", 1, 3 },
		{ { SOFTWARE(CPU_CLOCK) }, "CPUs  CPUs_utilized", 1, 3 },
		{ { SOFTWARE(CONTEXT_SWITCHES) }, "cs/sec  cs_per_second", 1, 1 },
		{ { SOFTWARE(CPU_MIGRATIONS) }, "migrations/sec  migrations_per_second", 1, 1 },
		{ { SOFTWARE(PAGE_FAULTS) }, "faults/sec  page_faults_per_second", 1, 1 },
		{ { HARDWARE(CPU_CYCLES) }, "GHz  cycles_frequency", 1, 3 },
		{ { HARDWARE(STALLED_CYCLES_FRONTEND) }, "frontend_cycles_idle", 0.01, 2 },
		{ { HARDWARE(STALLED_CYCLES_BACKEND) }, "backend_cycles_idle", 0.01, 2 },
		{ { HARDWARE(INSTRUCTIONS) }, "instructions  insn_per_cycle", 1, 2 },
		{ { HARDWARE(BRANCH_INSTRUCTIONS) }, "M/sec  branch_frequency", 1e-6, 1 },
		{ { HARDWARE(BRANCH_MISSES) }, "%  branch_miss_rate", 1, 2 },
		{ { CACHE(L1D, MISS) }, "%  l1d_miss_rate", 1, 2 },
		{ { CACHE(L1I, MISS) }, "%  l1i_miss_rate", 1, 2 },
		{ { CACHE(LL, MISS) }, "%  llc_miss_rate", 1, 2 },
		{ { CACHE(DTLB, MISS) }, "%  dtlb_miss_rate", 1, 2 },
		{ { CACHE(ITLB, MISS) }, "%  itlb_miss_rate", 1, 2 },
	};
	double value = figure->value, step = 1;

	for (size_t unit = 0; unit < TACHO_COUNT(rate_units); unit++, step *= 1000)
		if (figure->unit == rate_units[unit])
			value *= step;
	for (size_t i = 0; i < TACHO_COUNT(names); i++)
		if (is(counter, names[i].event))
			*figure = (struct tacho_derived){ value * names[i].scale, names[i].label,
							  names[i].decimals, "" };
}
