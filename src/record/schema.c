#include "record/schema.h"

#include "capture/descriptors.h"
#include "format/call.h"

#define WORD sizeof(uint64_t)
#define TRAILER_FIELDS                                                                             \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

void tacho_schema_fini(struct tacho_schema *schema)
{
	tacho_recording_fini(&schema->live);
	tacho_recording_fini(&schema->stored);
	tacho_table_fini(&schema->routes);
}

static struct tacho_error *add_event(struct tacho_recording *recording,
				     const struct perf_event_attr *attr, const char *name)
{
	struct tacho_recorded_event *event;

	TACHO_TRY(tacho_recording_add_event(recording, attr, sizeof(*attr), &event));
	return tacho_recording_name_event(recording, event, name);
}

static struct perf_event_attr stored_attr(const struct tacho_schema *schema,
					  const struct tacho_planned_event *event,
					  const struct tacho_sampling *sampling)
{
	struct perf_event_attr attr = event->live.attr;

	attr.sig_data = TACHO_ATTR_MARK;
	((unsigned char *)&attr)[TACHO_ATTR_DEFER_BYTE] &= ~TACHO_ATTR_DEFER_BITS;
	if (!schema->has_ids)
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
	if (event->parsed && event->parsed->function)
		attr.config1 = 0; /* it pointed into our memory */
	if (event->unwinds) {
		/* sample_stack_user stays, so that a reader knows whether more could be copied. */
		attr.sample_type &= ~(uint64_t)(PERF_SAMPLE_STACK_USER |
						(sampling->user_regs ? 0 : PERF_SAMPLE_REGS_USER));
		attr.sample_regs_user = sampling->user_regs;
		attr.exclude_callchain_user = 0;
	}
	return attr;
}

/* Readers look to the first event to learn which records of threads and mappings there are. */
static void take_on_tracking(struct perf_event_attr *attr, const struct perf_event_attr *tracking)
{
	attr->task = attr->comm = attr->comm_exec = attr->mmap = attr->mmap2 = 1;
	attr->ksymbol = tracking->ksymbol;
	attr->mmap_data = tracking->mmap_data;
	attr->build_id = tracking->build_id;
	attr->namespaces = tracking->namespaces;
	attr->cgroup = tracking->cgroup;
}

static struct tacho_error *add_chosen(struct tacho_schema *schema, const struct tacho_plan *plan,
				      size_t index, const struct tacho_sampling *sampling)
{
	const struct tacho_planned_event *event = &plan->events.items[index];
	const struct tacho_event *parsed = event->parsed;
	struct perf_event_attr attr = stored_attr(schema, event, sampling);

	if (!index) {
		take_on_tracking(&attr, &schema->tracking->attr);
		attr.context_switch = sampling->switch_events;
	}
	TACHO_TRY(add_event(&schema->stored, &attr, event->live.name));

	struct tacho_recorded_event *stored = *tacho_vec_last(&schema->stored.events);
	stored->leader = (uint32_t)(event->members ? index : parsed->leader);
	stored->members = (uint32_t)event->members;
	stored->group_name = parsed->group_name;
	stored->unit = parsed->unit && *parsed->unit && parsed->pmu ? parsed->unit : NULL;
	stored->scale = stored->unit ? parsed->scale : 1;
	return NULL;
}

/* They pass for clocks, so that any reader takes their periods for nanoseconds. */
static struct tacho_error *add_off_cpu(struct tacho_schema *schema,
				       const struct tacho_descriptors *descriptors,
				       const struct tacho_sampling *sampling)
{
	const struct tacho_plan *plan = descriptors->plan;
	const struct tacho_planned_event *switches = &plan->events.items[plan->chosen];
	struct perf_event_attr attr = stored_attr(schema, switches, sampling);

	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_type = (attr.sample_type & TRAILER_FIELDS) | PERF_SAMPLE_IP |
			   PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
	attr.sample_regs_user = 0;
	attr.context_switch = 0;
	TACHO_TRY(add_event(&schema->stored, &attr, TACHO_EVENT_SLEEPING));
	schema->sleeping = *tacho_vec_last(&schema->stored.events);
	TACHO_TRY(add_event(&schema->stored, &attr, TACHO_EVENT_PREEMPTED));
	schema->preempted = *tacho_vec_last(&schema->stored.events);
	schema->wakeups = plan->wakeups;
	schema->has_wait_stacks = !attr.exclude_kernel;
	if (!plan->wakeups.id && !descriptors->waits_bpf)
		return NULL;
	TACHO_TRY(add_event(&schema->stored, &attr, TACHO_EVENT_RUNNABLE));
	schema->runnable = *tacho_vec_last(&schema->stored.events);
	return NULL;
}

/* So do calls. A function's probes are adjacent in the plan. */
static struct tacho_error *add_calls(struct tacho_schema *schema, const struct tacho_plan *plan)
{
	const struct perf_event_attr *tracking = &schema->tracking->attr;
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.config1 = TACHO_CALL_EVENT_MARK,
		.sample_period = 1,
		.sample_type = (tracking->sample_type & TRAILER_FIELDS) | PERF_SAMPLE_IP |
			       PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
		.read_format = schema->stored.events.items[0]->attr.read_format,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = tracking->clockid,
		.sig_data = TACHO_ATTR_MARK,
	};

	tacho_vec_each(event, &plan->events)
		if (event->function && event->function != event[-1].function)
			TACHO_TRY(add_event(&schema->stored, &attr, event->live.name));
	return NULL;
}

static const struct tacho_recorded_event *calls_of(const struct tacho_schema *schema,
						   const struct tacho_timed_function *function)
{
	tacho_vec_each(event, &schema->stored.events)
		if (tacho_event_has_calls(*event) &&
		    strcmp((*event)->name, function->event_name) == 0)
			return *event;
	return NULL;
}

size_t tacho_schema_stored_index(const struct tacho_plan *plan, size_t event)
{
	const enum tacho_event_role role = plan->events.items[event].role;

	if (role == TACHO_ROLE_SWITCHES || tacho_role_is_wakeups(role))
		return plan->chosen;
	return role == TACHO_ROLE_SAMPLES ? plan->events.items[event].parsed->index : 0;
}

static struct tacho_error *add_route(struct tacho_schema *schema, const struct tacho_plan *plan,
				     const struct tacho_descriptor *descriptor)
{
	const struct tacho_planned_event *event = &plan->events.items[descriptor->event];
	const bool tracks = event->role == TACHO_ROLE_TRACKING;
	struct tacho_recorded_event *stored =
		schema->stored.events.items[tacho_schema_stored_index(plan, descriptor->event)];
	const bool own_id =
		!tracks && !event->probe &&
		(stored->attr.sample_type & PERF_SAMPLE_READ || stored->attr.inherit_stat);
	struct tacho_route *route = tacho_table_get(&schema->routes, &descriptor->id);

	if (!route)
		return tacho_error_no_memory();
	if (own_id || !stored->ids.count)
		TACHO_TRY(tacho_recording_add_id(&schema->stored, stored, descriptor->id));
	*route = (struct tacho_route){
		.id = descriptor->id,
		.stored = stored,
		.stored_id = own_id ? descriptor->id : stored->ids.items[0],
		.lane = (uint32_t)(descriptor->cpu * plan->events.count + descriptor->event),
		.tracks = tracks,
		.switches = event->role == TACHO_ROLE_SWITCHES,
		.wakes = tacho_role_is_wakeups(event->role),
		.unwinds = event->unwinds,
		.only_leaf = event->only_leaf,
		.reaches_far = event->flexible_stack && event->role == TACHO_ROLE_SAMPLES &&
			       event->live.attr.type != PERF_TYPE_TRACEPOINT &&
			       !event->parsed->function,
		.cpu_wide = event->cpu_wide,
		.calls = event->function ? calls_of(schema, event->function) : NULL,
		.function = event->function,
		.probe = event->probe,
	};
	return tacho_recording_add_id(&schema->live, schema->live.events.items[descriptor->event],
				      descriptor->id);
}

static struct tacho_error *add_routes(struct tacho_schema *schema,
				      const struct tacho_descriptors *descriptors)
{
	uint64_t last_id = 0;

	tacho_vec_each(descriptor, &descriptors->list) {
		TACHO_TRY(add_route(schema, descriptors->plan, descriptor));
		last_id = TACHO_MAX(last_id, descriptor->id);
	}
	tacho_vec_each(event, &schema->stored.events)
		if (!(*event)->ids.count)
			TACHO_TRY(tacho_recording_add_id(&schema->stored, *event, ++last_id));
	schema->synthetic =
		(struct tacho_route){ .stored = schema->stored.events.items[0], .tracks = true };
	return NULL;
}

struct tacho_error *tacho_schema_init(struct tacho_schema *schema,
				      const struct tacho_descriptors *descriptors,
				      const struct tacho_sampling *sampling)
{
	const struct tacho_plan *plan = descriptors->plan;

	*schema = (struct tacho_schema){
		.routes = TACHO_TABLE(uint64_t, struct tacho_route),
		.has_ids = plan->chosen > 1 || sampling->wall || sampling->calls.count,
		.may_repeat = descriptors->tracked->threads.count > descriptors->first_late_thread,
	};
	tacho_recording_init(&schema->live);
	tacho_recording_init(&schema->stored);
	tacho_vec_each(event, &plan->events)
		TACHO_TRY(add_event(&schema->live, &event->live.attr, event->live.name));
	schema->tracking = *tacho_vec_last(&schema->live.events);

	for (size_t i = 0; i < plan->chosen; i++)
		TACHO_TRY(add_chosen(schema, plan, i, sampling));
	if (sampling->wall)
		TACHO_TRY(add_off_cpu(schema, descriptors, sampling));
	TACHO_TRY(add_calls(schema, plan));
	return add_routes(schema, descriptors);
}

void tacho_schema_copy(const struct tacho_schema *schema, const struct tacho_route *route,
		       const struct tacho_record *record, struct tacho_text *out)
{
	/* The id is a sample's first word, and any other record's last. */
	const bool is_sample = record->type == PERF_RECORD_SAMPLE;
	const size_t header = sizeof(struct perf_event_header);
	const size_t start = tacho_encode_begin(out, record->type, record->misc);

	if (schema->has_ids && is_sample)
		tacho_encode_u64(out, route->stored_id);
	tacho_text_append(out, (const char *)record->bytes + header + (is_sample ? WORD : 0),
			  record->size - header - WORD);
	if (schema->has_ids && !is_sample)
		tacho_encode_u64(out, route->stored_id);
	tacho_encode_end(out, start);
}
