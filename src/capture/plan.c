#include "capture/plan.h"

#include <inttypes.h>

#include "capture/probe.h"
#include "event/parsed.h"
#include "format/layout.h"
#include "kernel/access.h"
#include "kernel/proc.h"
#include "kernel/registers.h"
#include "stack/unwind.h"

#define KIB ((size_t)1024)
#define LEAF_STACK_BYTES 256
/* Enough for the few frames around an unlock or a write, and cheap to copy at every wake-up. */
#define WAKER_STACK_BYTES 512

#define BASIC_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
/* The kernel lets a stack copy fill the record without leaving room for these. */
#define LATE_FIELDS                                                                                \
	(PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE |              \
	 PERF_SAMPLE_CODE_PAGE_SIZE)
#define STACK_COPY_WITH_LATE_FIELDS (60 * KIB)

void tacho_plan_fini(struct tacho_plan *plan)
{
	tacho_vec_each(event, &plan->events)
		tacho_vec_fini(&event->cpus);
	tacho_vec_fini(&plan->events);
	tacho_arena_fini(&plan->arena);
}

static struct tacho_error *check_sampling(const struct tacho_plan_opts *opts)
{
	const struct tacho_sampling *sampling = opts->sampling;
	const struct {
		bool applies;
		const char *cause, *remedy;
	} conflicts[] = {
		{ sampling->frequency && sampling->period, "-F and -c both say how often to sample",
		  "give one of them, or give each event its own: -e 'cycles/period=100000/'" },
		{ sampling->all_user && sampling->all_kernel,
		  "--all-user and --all-kernel exclude each other", "give neither to sample both" },
		{ sampling->only_user_frames && sampling->only_kernel_frames,
		  "--user-callchains and --kernel-callchains exclude each other",
		  "give neither to record both" },
		{ sampling->wall && sampling->keep_stacks,
		  "--wall needs its stacks unwound at once", "leave out --keep-stacks" },
		{ sampling->wall &&
			  !tacho_attr_is_clock(tacho_event_list_at(opts->events, 0)->attr),
		  "--wall needs a clock as the first event, to compare waiting with",
		  "put cpu-clock first in -e" },
		{ sampling->wall && sampling->stacks.deferred,
		  "--wall needs a wait's stack when the wait begins", "leave out ',defer'" },
		{ sampling->thread_counts &&
			  (sampling->no_inherit || opts->target == TACHO_TARGET_THREADS),
		  "-s counts the threads that the target starts, and those are not followed",
		  "give a command or -p, without --no-inherit; or use 'tacho stat --per-thread'" },
		{ sampling->thread_counts &&
			  tacho_event_list_at(opts->events, 0)->flags & TACHO_EVENT_SAMPLE_READ,
		  "-s and :S exclude each other", "leave out -s: the samples have the counts" },
		{ sampling->all_wakers && !sampling->wall, "--all-wakers needs --wall",
		  "add --wall" },
	};

	for (size_t i = 0; i < TACHO_COUNT(conflicts); i++)
		if (conflicts[i].applies)
			return tacho_error_new(TACHO_ERR_INVALID, conflicts[i].remedy, "%s",
					       conflicts[i].cause);
	return NULL;
}

static struct tacho_error *check_event(const struct tacho_event *parsed, const char *filter)
{
	static const char *const absent_terms[] = { "overwrite", "aux-output", "aux-sample-size",
						    "percore" };

	if (parsed->kind >= TACHO_EVENT_DURATION_TIME || parsed->flags & TACHO_EVENT_UNCORE)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "count it with 'tacho stat'",
				       "it cannot be sampled");
	if (filter && parsed->attr->type != PERF_TYPE_TRACEPOINT)
		return tacho_error_new(TACHO_ERR_INVALID,
				       "put --filter after the -e of a tracepoint",
				       "only tracepoints have filters");
	for (size_t i = 0; i < TACHO_COUNT(absent_terms); i++)
		if (tacho_event_term(parsed, absent_terms[i]))
			return tacho_error_new(TACHO_ERR_UNSUPPORTED, "leave it out",
					       "tacho cannot record with the term '%s'",
					       absent_terms[i]);
	return NULL;
}

static uint64_t number_term(const struct tacho_event *parsed, const char *name, uint64_t otherwise)
{
	const char *value = tacho_event_term(parsed, name);

	return value ? strtoull(value, NULL, 0) : otherwise;
}

static struct tacho_error *limit_frequency(struct perf_event_attr *attr, bool strict,
					   struct tacho_diagnostics *diagnostics)
{
	uint64_t maximum = (uint64_t)tacho_sysctl("perf_event_max_sample_rate", INT32_MAX);
	uint64_t wanted = attr->sample_freq;

	attr->sample_freq = TACHO_MIN(wanted, maximum);
	if (wanted <= maximum || wanted == TACHO_MAX_FREQUENCY)
		return NULL;

	/* The kernel refuses a new limit while its own adjustment of the limit is off. */
	const bool is_fixed = tacho_sysctl("perf_cpu_time_max_percent", 25) % 100 == 0;
	struct tacho_error *err =
		tacho_error_new(TACHO_ERR_LIMIT, "use -F max",
				"%" PRIu64 " Hz is above the kernel's limit of %" PRIu64 " Hz%s",
				wanted, maximum, strict ? "" : ", which is used instead");
	if (wanted <= INT32_MAX)
		err = tacho_error_advise(
			err, "sudo sysctl %skernel.perf_event_max_sample_rate=%" PRIu64,
			is_fixed ? "kernel.perf_cpu_time_max_percent=25 " : "", wanted);
	if (strict)
		return err;
	tacho_warn_error(diagnostics, TACHO_WARN_FREQUENCY_LOWERED, NULL, err);
	return NULL;
}

/* Tracepoints and the like come with a period of 1, and tables may give one. Only -F or -c
 * overrides it. */
static struct tacho_error *set_rate(struct perf_event_attr *attr, const struct tacho_event *parsed,
				    const struct tacho_sampling *sampling,
				    struct tacho_diagnostics *diagnostics)
{
	/* So does the period that a vendor's table suggests. */
	if (!(parsed->flags & TACHO_EVENT_RATE_GIVEN) && !attr->sample_period)
		attr->sample_period = parsed->default_period;
	if (!(parsed->flags & TACHO_EVENT_RATE_GIVEN) &&
	    (sampling->period || sampling->frequency || !attr->sample_period)) {
		const uint64_t period = sampling->period || sampling->frequency
						? sampling->period
						: parsed->default_period;

		attr->freq = !period;
		attr->sample_period = period			    ? period
				      : sampling->frequency	    ? sampling->frequency
				      : sampling->default_frequency ? sampling->default_frequency
								    : TACHO_DEFAULT_FREQUENCY;
	}
	if (attr->freq) {
		attr->sample_type |= PERF_SAMPLE_PERIOD;
		return limit_frequency(attr, sampling->strict_frequency, diagnostics);
	}
	if (attr->sample_period < parsed->minimum_period)
		return tacho_error_new(TACHO_ERR_INVALID, "raise -c, or use -F",
				       "its period must be at least %" PRIu64,
				       parsed->minimum_period);
	return NULL;
}

static void set_fields(struct perf_event_attr *attr, const struct tacho_sampling *sampling)
{
	const struct {
		bool wanted;
		uint64_t fields;
	} choices[] = {
		{ sampling->addresses, PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC },
		{ sampling->data_source, PERF_SAMPLE_DATA_SRC },
		{ sampling->physical_addresses, PERF_SAMPLE_PHYS_ADDR },
		{ sampling->data_page_size, PERF_SAMPLE_DATA_PAGE_SIZE },
		{ sampling->code_page_size, PERF_SAMPLE_CODE_PAGE_SIZE },
		{ sampling->weight, PERF_SAMPLE_WEIGHT_STRUCT },
		{ sampling->transaction, PERF_SAMPLE_TRANSACTION },
		{ sampling->cgroups, PERF_SAMPLE_CGROUP },
		{ sampling->with_period, PERF_SAMPLE_PERIOD },
		{ sampling->raw || attr->type == PERF_TYPE_TRACEPOINT,
		  PERF_SAMPLE_RAW | PERF_SAMPLE_CPU },
		{ attr->type == PERF_TYPE_TRACEPOINT, PERF_SAMPLE_PERIOD },
		{ sampling->user_regs, PERF_SAMPLE_REGS_USER },
		{ sampling->intr_regs, PERF_SAMPLE_REGS_INTR },
		{ attr->branch_sample_type, PERF_SAMPLE_BRANCH_STACK },
	};

	for (size_t i = 0; i < TACHO_COUNT(choices); i++)
		if (choices[i].wanted)
			attr->sample_type |= choices[i].fields;
	attr->sample_regs_user = sampling->user_regs;
	attr->sample_regs_intr = sampling->intr_regs;
	if (sampling->all_user || sampling->all_kernel) {
		attr->exclude_kernel = sampling->all_user;
		attr->exclude_user = sampling->all_kernel;
	}
}

static struct tacho_error *copy_stacks(struct tacho_planned_event *event, uint32_t bytes,
				       const struct tacho_sampling *sampling)
{
	struct perf_event_attr *attr = &event->live.attr;
	uint64_t registers = tacho_unwind_registers();

	if (!registers)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "use -g, for frame pointers",
				       "tacho cannot unwind this CPU's stacks");
	if (sampling->keep_stacks)
		TACHO_TRY(tacho_registers_parse(NULL, &registers));
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user |= registers;
	attr->sample_stack_user =
		TACHO_MIN(bytes ? bytes : TACHO_MAX_STACK_BYTES,
			  attr->sample_type & LATE_FIELDS ? STACK_COPY_WITH_LATE_FIELDS
							  : TACHO_MAX_STACK_BYTES);
	/* perf would show the kernel's chain beside its own frames. */
	attr->exclude_callchain_user = sampling->keep_stacks;
	event->unwinds = !sampling->keep_stacks;
	event->flexible_stack = !bytes;
	return NULL;
}

/* A leaf may have no frame, so the kernel's chain of frame pointers skips its caller. */
static void copy_leaves(struct tacho_planned_event *event)
{
	struct perf_event_attr *attr = &event->live.attr;

	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user |= tacho_unwind_leaf_registers();
	attr->sample_stack_user = LEAF_STACK_BYTES;
	event->unwinds = event->only_leaf = true;
}

static struct tacho_error *set_stacks(struct tacho_planned_event *event,
				      struct tacho_stack_choice stacks,
				      const struct tacho_sampling *sampling)
{
	struct perf_event_attr *attr = &event->live.attr;

	if (stacks.method == TACHO_STACKS_NONE)
		return NULL;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->sample_max_stack = stacks.frames;
	attr->exclude_callchain_kernel = sampling->only_user_frames || sampling->all_user;
	attr->exclude_callchain_user = sampling->only_kernel_frames;
	if (stacks.deferred)
		((unsigned char *)attr)[TACHO_ATTR_DEFER_BYTE] |= TACHO_ATTR_DEFER_BITS;
	if (stacks.method == TACHO_STACKS_DWARF && !sampling->only_kernel_frames)
		return copy_stacks(event, stacks.bytes, sampling);
	if (stacks.method == TACHO_STACKS_FP && !sampling->only_kernel_frames &&
	    !sampling->keep_stacks && tacho_unwind_registers())
		copy_leaves(event);
	if (stacks.method != TACHO_STACKS_LBR)
		return NULL;
	if (attr->branch_sample_type)
		return tacho_error_new(TACHO_ERR_INVALID, "use --call-graph fp or dwarf with -b",
				       "the branch buffer cannot hold both calls and branches");
	attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
				   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES |
				   PERF_SAMPLE_BRANCH_HW_INDEX;
	return NULL;
}

static struct tacho_error *apply_terms(const struct tacho_event *parsed,
				       struct tacho_sampling *sampling)
{
	const char *method = tacho_event_term(parsed, "call-graph");
	const char *branches = tacho_event_term(parsed, "branch_type");
	struct tacho_stack_choice *stacks = &sampling->stacks;

	if (method)
		TACHO_TRY(tacho_stack_choice_parse(method, stacks));
	if (branches && strcmp(branches, "no") == 0)
		sampling->branches = 0;
	else if (branches)
		TACHO_TRY(tacho_branches_parse(branches, &sampling->branches));

	uint64_t bytes = number_term(parsed, "stack-size", stacks->bytes);
	uint64_t frames = number_term(parsed, "max-stack", stacks->frames);
	stacks->bytes = TACHO_ALIGN(TACHO_MIN(bytes, TACHO_MAX_STACK_BYTES), 8);
	stacks->frames = TACHO_MIN(frames, UINT16_MAX);
	if (frames && !method && !stacks->method)
		stacks->method = TACHO_STACKS_FP;
	sampling->no_inherit = number_term(parsed, "no-inherit",
					   !number_term(parsed, "inherit", !sampling->no_inherit));
	return NULL;
}

/* The leader's samples carry the members' counts, and the members take none of their own. */
static void read_in_samples(struct perf_event_attr *attr, const struct tacho_event *parsed,
			    const struct perf_event_attr *leader)
{
	attr->sample_type |= PERF_SAMPLE_READ;
	attr->read_format |= parsed->group_size > 1 ? PERF_FORMAT_GROUP : 0;
	attr->inherit = 0; /* Linux before 6.12 refuses it, and perf 6.1 would mix the threads up */
	if (attr != leader) {
		attr->sample_type = leader->sample_type;
		attr->sample_regs_user = leader->sample_regs_user;
		attr->sample_regs_intr = leader->sample_regs_intr;
		attr->freq = 0;
		attr->sample_period = 0;
	}
}

static struct tacho_error *configure(struct tacho_plan *plan, struct tacho_planned_event *event,
				     struct tacho_sampling sampling,
				     struct tacho_diagnostics *diagnostics)
{
	const struct tacho_event *parsed = event->parsed;
	const struct tacho_planned_event *leader = &plan->events.items[parsed->leader];
	struct perf_event_attr *attr = &event->live.attr;

	TACHO_TRY(check_event(parsed, event->filter));
	TACHO_TRY(apply_terms(parsed, &sampling));
	TACHO_TRY(set_rate(attr, parsed, &sampling, diagnostics));
	event->flexible_rate =
		attr->freq && !sampling.frequency && !(parsed->flags & TACHO_EVENT_RATE_GIVEN);
	attr->branch_sample_type = sampling.branches;
	attr->inherit = !sampling.no_inherit;
	attr->inherit_stat = sampling.thread_counts;
	set_fields(attr, &sampling);
	TACHO_TRY(set_stacks(event, sampling.stacks, &sampling));
	/* AMD's IBS, and Intel's PEBS before Linux 6.15, replace only the instruction pointer. */
	if (attr->sample_stack_user && !event->only_leaf &&
	    (attr->precise_ip || event->live.most_precise))
		tacho_warn(diagnostics, TACHO_WARN_UNRELIABLE_STACKS, parsed->name,
			   "remove the p or P modifier, or use --call-graph fp",
			   "%s is a precise event: on many CPUs its address does not match the "
			   "copied stack, so callers may be wrong or missing",
			   parsed->name);
	if (leader->parsed->flags & TACHO_EVENT_SAMPLE_READ) {
		read_in_samples(attr, parsed, &leader->live.attr);
		event->unwinds = leader->unwinds;
		event->only_leaf = leader->only_leaf;
	}
	if (parsed->cpus)
		TACHO_TRY(tacho_ids_parse(parsed->cpus, &event->cpus));
	return parsed->function ? tacho_probe_resolve(parsed, &plan->arena, diagnostics, attr)
				: NULL;
}

static struct tacho_error *add_chosen(struct tacho_plan *plan, const struct tacho_event *parsed,
				      const char *filter, const struct tacho_sampling *sampling,
				      struct tacho_diagnostics *diagnostics)
{
	struct tacho_planned_event *event = tacho_vec_add(&plan->events);

	if (!event)
		return tacho_error_no_memory();
	*event = (struct tacho_planned_event){
		.live = { .name = parsed->name,
			  .most_precise = parsed->flags & TACHO_EVENT_MOST_PRECISE,
			  .native_config = tacho_event_parsed(parsed)->native_config,
			  .or_clock = true,
			  .by_default = sampling->default_event },
		.parsed = parsed,
		.filter = filter,
		.members = parsed->leader == parsed->index ? parsed->group_size : 0,
	};
	memcpy(&event->live.attr, parsed->attr,
	       TACHO_MIN(parsed->attr->size, sizeof(event->live.attr)));
	if (parsed->warning)
		tacho_warn(diagnostics, TACHO_WARN_EVENT_SYNTAX, NULL, NULL, "%s", parsed->warning);

	struct tacho_error *err = configure(plan, event, *sampling, diagnostics);
	return err ? tacho_error_within(err, "%s", parsed->name) : NULL;
}

static struct tacho_error *add_own(struct tacho_plan *plan, enum tacho_event_role role,
				   const char *name, struct perf_event_attr attr)
{
	struct tacho_planned_event event = { .live = { .attr = attr, .name = name },
					     .role = role,
					     .members = 1 };

	event.live.attr.type = PERF_TYPE_SOFTWARE;
	return tacho_vec_push(&plan->events, event) ? NULL : tacho_error_no_memory();
}

static struct tacho_error *add_switches(struct tacho_plan *plan,
					const struct tacho_sampling *sampling)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.inherit = !sampling->no_inherit,
		.context_switch = 1,
	};

	TACHO_TRY(add_own(plan, TACHO_ROLE_SWITCHES, "context-switches", attr));
	return set_stacks(tacho_vec_last(&plan->events), sampling->stacks, sampling);
}

static struct tacho_error *add_switch_times(struct tacho_plan *plan)
{
	struct tacho_planned_event *first = &plan->events.items[0];
	const struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_DUMMY,
		.inherit = first->live.attr.inherit,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.context_switch = 1,
	};

	first->live.attr.context_switch = !first->cpus.count;
	return first->cpus.count ? add_own(plan, TACHO_ROLE_SWITCH_TIMES,
					   "the event that tracks context switches", attr)
				 : NULL;
}

static struct tacho_planned_event *add_wakeup_event(struct tacho_plan *plan,
						    enum tacho_event_role role, bool inherit)
{
	const struct tacho_planned_event event = {
		.live = { .attr = { .type = PERF_TYPE_TRACEPOINT,
				    .config = plan->wakeups.id,
				    .sample_period = 1,
				    .sample_type = PERF_SAMPLE_RAW,
				    .inherit = inherit },
			  .name = "sched:sched_waking" },
		.role = role,
		.members = 1,
	};

	return tacho_vec_push(&plan->events, event) ? tacho_vec_last(&plan->events) : NULL;
}

static struct tacho_error *add_wakeups(struct tacho_plan *plan, const struct tacho_plan_opts *opts,
				       const struct tacho_sampling *sampling)
{
	const bool inherit = !sampling->no_inherit;
	const bool copies =
		tacho_vec_last(&plan->events)->unwinds && !tacho_vec_last(&plan->events)->only_leaf;
	struct tacho_planned_event *event = add_wakeup_event(plan, TACHO_ROLE_WAKEUPS, inherit);

	if (!event)
		return tacho_error_no_memory();
	TACHO_TRY(set_stacks(event, sampling->stacks, sampling));
	if (copies) {
		event->live.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
		event->live.attr.sample_stack_user = WAKER_STACK_BYTES;
		event->flexible_stack = false;
		if (!(event = add_wakeup_event(plan, TACHO_ROLE_WAKER_STACKS, inherit)))
			return tacho_error_no_memory();
		event->filter = TACHO_WAKEUP_NOT_HARD_INTERRUPT;
		TACHO_TRY(set_stacks(event, sampling->stacks, sampling));
	}
	if (!sampling->all_wakers || opts->target == TACHO_TARGET_CPUS)
		return NULL;
	if (!(event = add_wakeup_event(plan, TACHO_ROLE_WAKEUPS, false)))
		return tacho_error_no_memory();
	event->cpu_wide = true;
	return NULL;
}

/* The entry comes last, so that it is turned on last. */
static struct tacho_error *add_call_probes(struct tacho_plan *plan,
					   const struct tacho_plan_opts *opts,
					   const struct tacho_timed_function *function)
{
	const bool follows_threads = !opts->sampling->no_inherit &&
				     opts->target != TACHO_TARGET_THREADS &&
				     opts->target != TACHO_TARGET_CPUS;

	for (size_t i = function->placement.probes.count; i--;) {
		const struct tacho_placed_probe *probe = &function->placement.probes.items[i];
		const struct tacho_planned_event event = {
			.live = { .attr = tacho_timed_probe_attr(opts->timed, function, probe),
				  .name = function->event_name },
			.role = TACHO_ROLE_CALLS,
			.function = function,
			.probe = probe,
			.members = 1,
			.cpu_wide = follows_threads, /* see make_probes_cpu_wide */
		};

		if (!tacho_vec_push(&plan->events, event))
			return tacho_error_no_memory();
	}
	return NULL;
}

/*
 * While a thread and its child have the same events, the kernel may swap the two sets rather than
 * switch them. That mixes up their counts, and one event that is not inherited prevents it.
 */
static struct tacho_error *add_uninherited(struct tacho_plan *plan)
{
	const struct perf_event_attr attr = { .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = 1,
					      .exclude_hv = 1 };

	return add_own(plan, TACHO_ROLE_TRACKING, "the event that keeps counts apart", attr);
}

static struct tacho_error *add_tracking(struct tacho_plan *plan,
					const struct tacho_sampling *sampling)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_DUMMY,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.mmap = 1,
		.mmap2 = 1,
		/* perf finds where an image starts, to unwind it, by its first mapping. */
		.mmap_data =
			sampling->addresses || sampling->data_mappings || sampling->keep_stacks,
		.build_id = !sampling->no_build_ids,
		.ksymbol = 1,
		.namespaces = sampling->namespaces,
		.cgroup = sampling->cgroups,
	};

	return add_own(plan, TACHO_ROLE_TRACKING, "the event that tracks processes", attr);
}

/*
 * The kernel reads an inherited probe's name again at each fork, from the memory of the process
 * that forks, and so makes the fork fail. A probe therefore listens on whole CPUs, with its group.
 */
static void make_probes_cpu_wide(struct tacho_plan *plan)
{
	for (size_t i = 0; i < plan->chosen; i++) {
		const struct tacho_planned_event *event = &plan->events.items[i];
		struct tacho_planned_event *group = &plan->events.items[event->parsed->leader];

		if (event->parsed->function && event->live.attr.inherit)
			for (size_t member = 0; member < group->members; member++)
				group[member].cpu_wide = true;
	}
}

/* Every event gets the same trailer, as some readers parse them all by the first's. */
static void set_common(struct tacho_plan *plan, const struct tacho_plan_opts *opts)
{
	bool by_cpu = opts->target == TACHO_TARGET_CPUS;
	uint64_t fields = BASIC_FIELDS | (by_cpu || opts->sampling->cpu ? PERF_SAMPLE_CPU : 0);

	tacho_vec_each(event, &plan->events)
		fields |= event->live.attr.sample_type & PERF_SAMPLE_CPU;
	tacho_vec_each(event, &plan->events) {
		struct perf_event_attr *attr = &event->live.attr;
		bool tracks = event->role == TACHO_ROLE_TRACKING;
		bool follows_command = opts->target == TACHO_TARGET_COMMAND && !event->cpu_wide;

		attr->size = sizeof(*attr);
		attr->sample_type |= fields;
		attr->read_format |= PERF_FORMAT_ID | PERF_FORMAT_LOST;
		if (opts->sampling->thread_counts)
			attr->read_format |=
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
		attr->sample_id_all = 1;
		attr->use_clockid = 1;
		attr->clockid = opts->sampling->clock;
		attr->inherit &= !by_cpu && !event->cpu_wide;
		attr->disabled = event->members && (follows_command || !tracks);
		attr->enable_on_exec =
			event->members && follows_command && (tracks || !opts->starts_disabled);
	}
}

struct tacho_error *tacho_plan_init(struct tacho_plan *plan, const struct tacho_plan_opts *opts,
				    struct tacho_diagnostics *diagnostics)
{
	struct tacho_sampling sampling = *opts->sampling;

	*plan = (struct tacho_plan){ .chosen = tacho_event_list_count(opts->events),
				     .wakeups = opts->wakeups };
	TACHO_TRY(check_sampling(opts));
	if (!sampling.stacks.method && (sampling.wall || sampling.keep_stacks))
		sampling.stacks.method = TACHO_STACKS_DWARF;
	sampling.no_inherit |= opts->target == TACHO_TARGET_THREADS;

	for (size_t i = 0; i < plan->chosen; i++)
		TACHO_TRY(add_chosen(plan, tacho_event_list_at(opts->events, i),
				     opts->filters ? opts->filters[i] : NULL, &sampling,
				     diagnostics));
	if (sampling.wall)
		TACHO_TRY(add_switches(plan, &sampling));
	else if (sampling.switch_events)
		TACHO_TRY(add_switch_times(plan));
	if (sampling.wall && plan->wakeups.id)
		TACHO_TRY(add_wakeups(plan, opts, &sampling));
	for (size_t i = 0; opts->timed && i < opts->timed->list.count; i++)
		TACHO_TRY(add_call_probes(plan, opts, &opts->timed->list.items[i]));
	if (sampling.thread_counts)
		TACHO_TRY(add_uninherited(plan));
	TACHO_TRY(add_tracking(plan, &sampling));
	if (opts->target != TACHO_TARGET_CPUS)
		make_probes_cpu_wide(plan);
	set_common(plan, opts);
	return NULL;
}
