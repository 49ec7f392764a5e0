#include "count/metrics.h"

#include <math.h>

#include "base/file.h"
#include "base/suggest.h"
#include "count/available_metrics.h"

/* A metric that is being written out, within the one that names it. */
struct scope {
	const struct tacho_metric_entry *entry;
	const struct scope *outer;
};

struct binder {
	struct tacho_metrics *metrics;
	unsigned terms, depth;
};

void tacho_metrics_fini(struct tacho_metrics *metrics)
{
	tacho_inputs_fini(&metrics->inputs);
	tacho_vec_fini(&metrics->shown);
	tacho_vec_fini(&metrics->table);
	tacho_arena_fini(&metrics->arena);
}

struct tacho_error *tacho_metrics_define(struct tacho_metrics *metrics, const char *text)
{
	TACHO_TRY(tacho_metric_table_define(&metrics->table, text, &metrics->arena));
	metrics->defined++;
	return NULL;
}

static bool knows(void *context, const char *name)
{
	struct tacho_metrics *metrics = context;

	return tacho_metric_table_find(&metrics->table, name, NULL) ||
	       tacho_inputs_exists(&metrics->inputs, name);
}

/* Takes err, of which only the first line is kept, and puts a mark under the node. */
static struct tacho_error *point(struct tacho_error *err, const struct scope *scope,
				 const struct tacho_formula *node)
{
	TACHO_SCOPED(tacho_error) plain = err;

	if (!plain)
		return NULL;

	const char *cause = tacho_error_cause(plain);
	return tacho_formula_point(tacho_error_new(tacho_error_code(plain),
						   tacho_error_remedy(plain), "metric %s: %.*s",
						   scope->entry->metric.name,
						   (int)strcspn(cause, "\n"), cause),
				   scope->entry->metric.formula, node->offset);
}

static struct tacho_error *bind(struct binder *binder, const struct scope *scope,
				struct tacho_formula *node);

static struct tacho_error *write_out(struct binder *binder, const struct scope *scope,
				     struct tacho_formula *out)
{
	const struct tacho_metric_entry *entry = scope->entry;
	struct tacho_formula *root;
	/* Vendors escape their hyphens. */
	struct tacho_error *err = tacho_formula_parse(
		entry->metric.formula, entry->source == TACHO_METRIC_VENDOR ? NULL : knows,
		binder->metrics, &binder->metrics->arena, &root);

	if (err)
		return tacho_error_within(err, "metric %s", entry->metric.name);
	*out = *root;
	return bind(binder, scope, out);
}

/* In a metric for one kind of core, an event that several kinds have means that kind's. */
static const char *name_in(struct tacho_metrics *metrics, const struct scope *scope,
			   const char *name)
{
	const char *pmu = scope->entry->metric.pmu;
	const int length = (int)strcspn(name, ":");

	if (!pmu || strchr(name, '/'))
		return name;

	const char *own = tacho_arena_printf(&metrics->arena, "%s/%.*s/%s", pmu, length, name,
					     name + length + (name[length] == ':'));
	return own && tacho_inputs_exists(&metrics->inputs, own) ? own : name;
}

static struct tacho_error *bind_name(struct binder *binder, const struct scope *scope,
				     struct tacho_formula *node)
{
	struct tacho_metrics *metrics = binder->metrics;
	const struct scope inner = { tacho_metric_table_find(&metrics->table, node->name,
							     scope->entry->metric.pmu),
				     scope };
	bool circular = false;

	for (const struct scope *outer = scope; outer; outer = outer->outer)
		circular |= outer->entry == inner.entry;
	if (inner.entry && !circular)
		return write_out(binder, &inner, node);
	if (circular && !tacho_inputs_exists(&metrics->inputs, node->name))
		return point(tacho_error_new(TACHO_ERR_INVALID,
					     "write one of the formulas with events",
					     "%s is defined by itself", node->name),
			     scope, node);
	return point(tacho_inputs_want(&metrics->inputs, name_in(metrics, scope, node->name),
				       &node->binding),
		     scope, node);
}

/* How many operations an Arm core can issue in a cycle. */
static struct tacho_error *find_slots(struct tacho_catalog *catalog, const char *kind, double *out)
{
	struct tacho_pmu *pmu;
	char slots[32];

	TACHO_TRY(kind ? tacho_catalog_pmu(catalog, kind, &pmu)
		       : tacho_catalog_core_pmu(catalog, &pmu));
	*out = pmu && tacho_file_line(slots, sizeof(slots), "%s/caps/slots", pmu->path)
		       ? strtod(slots, NULL)
		       : 0;
	return *out != 0 ? NULL
			 : tacho_error_new(TACHO_ERR_UNSUPPORTED, "write its value instead",
					   "this machine has no #slots");
}

static struct tacho_error *find_constant(struct tacho_metrics *metrics, const char *kind,
					 const char *name, double *out)
{
	tacho_topology *topology = &metrics->inputs.counts->topology;
	bool core_wide = strcasecmp(name, "core_wide") == 0;

	if (strcasecmp(name, "target_cpu") == 0) {
		*out = metrics->whole_cpus;
		return NULL;
	}
	if (!metrics->inputs.replay)
		TACHO_TRY(tacho_topology_read(topology));
	else if (!core_wide && strncasecmp(name, "num_", 4) != 0 && strcasecmp(name, "smt_on") != 0)
		tacho_warn(metrics->inputs.diagnostics, TACHO_WARN_METRIC, name,
			   "on another machine, write its value in a --metric",
			   "#%s is this machine's: a recording does not store it", name);
	if (strcasecmp(name, "slots") == 0)
		return find_slots(metrics->inputs.catalog, kind, out);
	if (!topology->count)
		return tacho_error_new(TACHO_ERR_NOT_FOUND,
				       "write the constant's value in a --metric",
				       "the recording does not describe its machine");
	TACHO_TRY(tacho_topology_constant(topology, core_wide ? "smt_on" : name, out));
	if (core_wide)
		*out = metrics->whole_cpus || *out == 0;
	return NULL;
}

static struct tacho_error *find_number(struct tacho_metrics *metrics, const struct scope *scope,
				       const struct tacho_formula *node, double *out)
{
	size_t input;

	if (node->op == TACHO_OP_CONSTANT)
		return find_constant(metrics, scope->entry->metric.pmu, node->name, out);
	if (node->op == TACHO_OP_SOURCE_COUNT) {
		TACHO_TRY(tacho_inputs_want(&metrics->inputs, node->name, &input));
		*out = (double)tacho_input_sources(&metrics->inputs.list.items[input]);
	} else if (node->op == TACHO_OP_HAS_EVENT) {
		*out = tacho_inputs_exists(&metrics->inputs, node->name);
	} else {
		*out = tacho_catalog_cpu_is(metrics->inputs.catalog, node->name);
	}
	return NULL;
}

/* What does not depend on counts becomes a number, so that a branch not taken needs no events. */
static struct tacho_error *bind_operands(struct binder *binder, const struct scope *scope,
					 struct tacho_formula *node)
{
	bool constant = true;

	for (size_t i = 0; i < TACHO_COUNT(node->operands) && node->operands[i]; i++) {
		TACHO_TRY(bind(binder, scope, node->operands[i]));
		constant &= node->operands[i]->op == TACHO_OP_NUMBER;
		if (constant && node->op == TACHO_OP_IF && !isnan(node->operands[0]->number)) {
			*node = *node->operands[node->operands[0]->number != 0 ? 1 : 2];
			return bind(binder, scope, node);
		}
	}
	if (constant)
		*node = (struct tacho_formula){ TACHO_OP_NUMBER,
						.number = tacho_formula_value(node, NULL, NULL) };
	return NULL;
}

static struct tacho_error *bind(struct binder *binder, const struct scope *scope,
				struct tacho_formula *node)
{
	double number = 0;

	if (++binder->terms > TACHO_METRIC_MAX_TERMS || ++binder->depth > TACHO_METRIC_MAX_DEPTH)
		return tacho_error_new(
			TACHO_ERR_LIMIT, "split it into several metrics",
			"metric %s: written out, a formula may have %d terms, %d deep",
			scope->entry->metric.name, TACHO_METRIC_MAX_TERMS, TACHO_METRIC_MAX_DEPTH);
	if (node->op == TACHO_OP_NAME) {
		TACHO_TRY(bind_name(binder, scope, node));
	} else if (node->name) {
		TACHO_TRY(point(find_number(binder->metrics, scope, node, &number), scope, node));
		*node = (struct tacho_formula){ TACHO_OP_NUMBER, .number = number };
	} else {
		TACHO_TRY(bind_operands(binder, scope, node));
	}
	binder->depth--;
	return NULL;
}

/* As perf labels it: "100%" scales by 100, and gives "%  NAME". */
static struct tacho_error *label(struct tacho_metric *metric, struct tacho_arena *arena)
{
	const struct tacho_catalog_metric *source = &metric->entry->metric;
	char *unit;

	metric->scale = strtod(source->scale_unit, &unit);
	if (unit == source->scale_unit)
		metric->scale = 1;
	metric->label = tacho_arena_printf(arena, "%s%s%s%s%s", unit, *unit ? "  " : "",
					   source->pmu ? source->pmu : "", source->pmu ? "/" : "",
					   source->name);
	return metric->label ? NULL : tacho_error_no_memory();
}

static bool share_cores(const struct tacho_catalog_metric *a, const struct tacho_catalog_metric *b)
{
	return !a->pmu || !b->pmu || strcmp(a->pmu, b->pmu) == 0;
}

static bool is_same(const struct tacho_catalog_metric *a, const struct tacho_catalog_metric *b)
{
	return strcmp(a->name, b->name) == 0 && share_cores(a, b);
}

static struct tacho_error *show(struct tacho_metrics *metrics,
				const struct tacho_metric_entry *entry, size_t first_shown)
{
	struct tacho_metric metric = { entry, .formula = tacho_arena_new(&metrics->arena,
									 struct tacho_formula) };

	for (size_t i = first_shown; i < metrics->shown.count; i++)
		if (is_same(&metrics->shown.items[i].entry->metric, &entry->metric))
			return NULL;
	if (!metric.formula)
		return tacho_error_no_memory();
	TACHO_TRY(label(&metric, &metrics->arena));
	TACHO_TRY(write_out(&(struct binder){ .metrics = metrics },
			    &(struct scope){ .entry = entry }, metric.formula));
	TACHO_TRY(tacho_inputs_finish(&metrics->inputs, &metric.host));
	return tacho_vec_push(&metrics->shown, metric) ? NULL : tacho_error_no_memory();
}

static bool is_known(const struct tacho_metrics *metrics, const char *name)
{
	tacho_vec_each(entry, &metrics->table)
		if (tacho_metric_answers_to(&entry->metric, name))
			return true;
	return false;
}

static struct tacho_error *explain_unknown(struct tacho_metrics *metrics, const char *name)
{
	struct tacho_suggest suggest = { .wanted = name };

	if (tacho_topdown_level(name) > 1 && is_known(metrics, "TopdownL1"))
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED,
			"ask for a lower level; if 'tacho list metric' shows no vendor's metrics, --event-dir adds them",
			"there are no top-down metrics of level %u for this CPU",
			tacho_topdown_level(name));
	if (tacho_topdown_level(name))
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED,
			"they need a PMU, on Intel since Sandy Bridge, AMD since Zen 4, or Arm with slot events; 'tacho doctor' says if there is one",
			"this machine has no top-down counters");
	tacho_vec_each(entry, &metrics->table) {
		char *groups = tacho_arena_strdup(&metrics->arena, entry->metric.groups);

		tacho_suggest_offer(&suggest, entry->metric.name);
		while (groups && *groups)
			tacho_suggest_offer(&suggest, strsep(&groups, ";"));
	}
	return tacho_suggest_advise(
		&suggest,
		tacho_error_new(
			TACHO_ERR_NOT_FOUND,
			"'tacho list metric' shows the metrics; --event-dir adds a vendor's",
			"unknown metric or group '%s'", name));
}

/* Vendors add to perf's default metrics, rather than replace them. */
static bool is_shared_group(const char *name)
{
	return strcasecmp(name, "Default") == 0;
}

/* For each kind of core, a name means what the first source that has it says. */
static bool is_overridden(const struct tacho_metrics *metrics,
			  const struct tacho_metric_entry *entry, const char *name)
{
	for (const struct tacho_metric_entry *other = metrics->table.items;
	     other->source != entry->source; other++)
		if (share_cores(&other->metric, &entry->metric) &&
		    tacho_metric_answers_to(&other->metric, name))
			return true;
	return false;
}

/* A hybrid CPU's table is also that of models, or machines, with only some of its kinds of core. */
static struct tacho_error *check_cores(struct tacho_metrics *metrics,
				       const struct tacho_catalog_metric *metric, bool *out)
{
	const struct tacho_core_kinds *kinds;

	TACHO_TRY(tacho_catalog_core_kinds(metrics->inputs.catalog, &kinds));
	*out = !metric->pmu || !kinds->count;
	tacho_vec_each(kind, kinds)
		*out = *out || strcmp((*kind)->name, metric->pmu) == 0;
	return NULL;
}

static struct tacho_error *show_named(struct tacho_metrics *metrics, const char *name,
				      size_t first_shown)
{
	bool found = false, has_cores;

	tacho_vec_each(entry, &metrics->table) {
		if (!tacho_metric_answers_to(&entry->metric, name) ||
		    (!is_shared_group(name) && is_overridden(metrics, entry, name)))
			continue;
		TACHO_TRY(check_cores(metrics, &entry->metric, &has_cores));
		found |= has_cores;

		struct tacho_error *err = has_cores ? show(metrics, entry, first_shown) : NULL;
		/* As in a virtual machine, whose CPU has a table but not all of its counters. */
		if (err && tacho_topdown_level(name) &&
		    tacho_error_code(err) == TACHO_ERR_NOT_FOUND) {
			tacho_error_free(err);
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED,
				"a virtual machine may hide them; 'tacho doctor' says what can be measured",
				"this machine lacks the counters for the top-down metric %s",
				entry->metric.name);
		}
		TACHO_TRY(err);
	}
	return found ? NULL : explain_unknown(metrics, name);
}

struct tacho_error *tacho_metrics_add(struct tacho_metrics *metrics, const char *names,
				      size_t first_counter)
{
	const size_t first_shown = metrics->shown.count;
	char *rest = tacho_arena_strdup(&metrics->arena, names);

	if (!rest)
		return tacho_error_no_memory();
	if (!*names && !metrics->defined)
		return NULL;
	if (metrics->table.count == metrics->defined)
		TACHO_TRY(tacho_metrics_available(metrics->inputs.catalog, &metrics->table));
	TACHO_TRY(tacho_inputs_restart(&metrics->inputs, first_counter));
	for (const char *name; (name = strsep(&rest, ", \t"));)
		if (*name)
			TACHO_TRY(show_named(metrics, name, first_shown));
	tacho_vec_each(entry, &metrics->table)
		if (entry->source == TACHO_METRIC_USER)
			TACHO_TRY(show(metrics, entry, first_shown));
	return NULL;
}

struct metrics_evaluation {
	const struct tacho_inputs *inputs;
	const struct tacho_aggregate *aggregate;
	size_t slot;
	const char *missing;
};

static double read_input(void *context, const struct tacho_formula *named)
{
	struct metrics_evaluation *evaluation = context;
	double value = tacho_input_value(&evaluation->inputs->list.items[named->binding],
					 evaluation->aggregate, evaluation->slot);

	if (isnan(value))
		evaluation->missing = named->name;
	return value;
}

double tacho_metric_value(const struct tacho_metrics *metrics, const struct tacho_metric *metric,
			  const struct tacho_aggregate *aggregate, size_t slot)
{
	struct metrics_evaluation evaluation = { &metrics->inputs, aggregate, slot, NULL };
	double value =
		metric->scale * tacho_formula_value(metric->formula, read_input, &evaluation);
	const char *name = metric->entry->metric.name;

	if (isfinite(value))
		return value;
	/* Nothing ran on its kind of core. */
	if (metric->entry->metric.pmu &&
	    !aggregate->counts->counters.items[metric->host].unsupported &&
	    !tacho_aggregate_figure(aggregate, slot, metric->host)->resident_ns)
		return NAN;
	if (evaluation.missing)
		tacho_warn(metrics->inputs.diagnostics, TACHO_WARN_METRIC, name, NULL,
			   "metric %s has no value: %s was not counted", name, evaluation.missing);
	else
		tacho_warn(metrics->inputs.diagnostics, TACHO_WARN_METRIC, name, NULL,
			   "metric %s has no value: it divides by zero, or overflows", name);
	return NAN;
}
