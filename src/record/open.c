/* Preparing a recorder, and taking it apart. */
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/pool.h"
#include "catalog/catalog.h"
#include "kernel/access.h"
#include "kernel/host.h"
#include "kernel/priority.h"
#include "kernel/topology.h"
#include "kernel/tracing.h"
#include "record/recorder_state.h"

#define CPUS_PER_UNWINDER 8

void tacho_recorder_close(struct tacho_recorder *recorder)
{
	if (!recorder)
		return;
	tacho_child_fini(&recorder->child);
	tacho_output_fini(&recorder->output);
	tacho_drain_close(recorder->drain);
	tacho_rate_control_free(recorder->rate);
	tacho_descriptors_fini(&recorder->descriptors);
	tacho_rings_fini(&recorder->rings);
	tacho_rewriter_free(recorder->rewriter);
	tacho_waits_bpf_close(recorder->waits_bpf);
	tacho_python_bpf_close(recorder->bpf);
	tacho_schema_fini(&recorder->schema);
	tacho_plan_fini(&recorder->plan);
	tacho_timed_functions_fini(&recorder->timed);
	tacho_exit_watch_fini(&recorder->exit_watch);
	tacho_vec_fini(&recorder->pending_execs);
	tacho_target_fini(&recorder->processes);
	tacho_target_fini(&recorder->sampled);
	tacho_control_fini(&recorder->control);
	tacho_autoclose(&recorder->child_fd);
	tacho_autoclose(&recorder->stop_fd);
	tacho_vec_fini(&recorder->lost_by_event);
	free(recorder);
}

static struct tacho_error *choose_processes(struct tacho_recorder *recorder)
{
	TACHO_LOCAL(tacho_text) pids = { 0 };
	struct tacho_target_opts opts = { 0 };

	if (recorder->sampled.kind == TACHO_TARGET_THREADS) {
		tacho_vec_each(thread, &recorder->sampled.threads)
			tacho_text_printf(&pids, "%d,", thread->pid);
		TACHO_TRY(tacho_text_check(&pids));
		opts.pids = pids.length ? tacho_text_string(&pids) : recorder->opts.target->tids;
	}
	return tacho_target_init(&recorder->processes, &opts, NULL);
}

static struct tacho_error *fork_command(struct tacho_recorder *recorder)
{
	const bool is_target = recorder->sampled.kind == TACHO_TARGET_COMMAND;
	struct tacho_child *child = &recorder->child;

	if (!recorder->opts.command)
		return is_target
			       ? tacho_error_new(TACHO_ERR_INVALID,
						 "give a command, or a target such as -p PID or -a",
						 "there is nothing to record")
			       : NULL;
	TACHO_TRY(tacho_child_init(child, recorder->opts.command, recorder->opts.command_stdout,
				   &recorder->opts.inheritance));
	child->wants_run_delay = true;
	recorder->child_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
	return is_target ? tacho_target_set_child(&recorder->sampled, child->pid) : NULL;
}

/* Without it, the causes of waits are read from /proc. */
static void load_waits_program(struct tacho_recorder *recorder)
{
	struct tacho_planned_event *switches = &recorder->plan.events.items[recorder->plan.chosen];
	struct perf_event_attr *attr = &switches->live.attr;
	const bool copies = switches->unwinds && !switches->only_leaf;
	struct tacho_error *err =
		recorder->opts.sampling.clock != CLOCK_MONOTONIC
			? tacho_error_new(TACHO_ERR_UNSUPPORTED, "leave out -k",
					  "BPF can only be used with the monotonic clock")
			: tacho_waits_bpf_open(
				  recorder->bpf ? tacho_python_bpf_stub(recorder->bpf) : -1,
				  copies && !attr->exclude_callchain_kernel, &recorder->waits_bpf);

	/* Other users are told of what else they lack. */
	if (err && recorder->plan.wakeups.id)
		tacho_warn_error(
			recorder->diagnostics, TACHO_WARN_NO_WAIT_CAUSES, NULL,
			tacho_error_within(err,
					   "only waits of about 10 ms or more get their causes"));
	else
		tacho_error_free(err);
	if (recorder->waits_bpf && copies)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
}

static struct tacho_error *open_events(struct tacho_recorder *recorder)
{
	const struct tacho_recorder_opts *opts = &recorder->opts;
	struct tacho_target *sampled = &recorder->sampled;
	const struct tacho_rings_opts rings = {
		.online = &recorder->processes.cpus,
		.sampled = &sampled->cpus,
		.clock = opts->sampling.clock,
		.size = opts->ring_size
				? opts->ring_size
				: tacho_plan_ring_size(&recorder->plan, recorder->contention),
		.size_given = opts->ring_size,
		.is_sparse = !opts->live && tacho_plan_is_sparse(&recorder->plan),
	};

	TACHO_TRY(tacho_rings_init(&recorder->rings, &rings, recorder->diagnostics));
	TACHO_TRY(tacho_plan_fit(&recorder->plan, &recorder->rings, recorder->contention,
				 recorder->diagnostics));
	/* Without BPF, Python's frames are read just after each sample. */
	if (tacho_sampling_reads_runtimes(&opts->sampling))
		tacho_error_free(tacho_python_bpf_open(&recorder->python, &recorder->bpf));
	if (opts->sampling.wall)
		load_waits_program(recorder);
	recorder->descriptors = (struct tacho_descriptors){
		.plan = &recorder->plan,
		.rings = &recorder->rings,
		.sampled = sampled,
		.tracked = sampled->kind == TACHO_TARGET_THREADS ? &recorder->processes : sampled,
		.diagnostics = recorder->diagnostics,
		.bpf = recorder->bpf,
		.waits_bpf = recorder->waits_bpf,
		.level = tacho_levels_choose(&recorder->plan.levels,
					     tacho_contention_wait_ms(recorder->contention), false),
	};
	TACHO_TRY(tacho_descriptors_open(&recorder->descriptors));
	if (recorder->plan.levels.count && !(recorder->rate = tacho_rate_control_new(
						     &recorder->descriptors, recorder->contention)))
		return tacho_error_no_memory();
	return NULL;
}

static void warn_of_limits(const struct tacho_recorder *recorder)
{
	const bool wants_children = !recorder->opts.sampling.no_inherit &&
				    recorder->sampled.kind != TACHO_TARGET_CPUS &&
				    recorder->sampled.kind != TACHO_TARGET_THREADS;
	bool in_kernel = false;

	tacho_vec_each(event, &recorder->plan.events) {
		const struct perf_event_attr *attr = &event->live.attr;

		in_kernel |= !attr->exclude_kernel;
		if (event->role == TACHO_ROLE_SWITCHES && attr->exclude_kernel)
			tacho_warn(
				recorder->diagnostics, TACHO_WARN_NO_OFF_CPU_STACKS, NULL,
				"run as root; 'sudo sysctl kernel.perf_event_paranoid=1' gives all stacks",
				"only waits of about 10 ms or more get stacks and causes, and none gets "
				"its waker: this user may not sample in the kernel");
		if (wants_children && attr->sample_type & PERF_SAMPLE_READ)
			tacho_warn(recorder->diagnostics, TACHO_WARN_TASKS_NOT_MEASURED, NULL,
				   "remove :S, or as root use -a",
				   "events with :S do not follow new threads and processes");
	}
	if (in_kernel)
		tacho_warn_error(recorder->diagnostics, TACHO_WARN_KERNEL_HIDDEN, NULL,
				 tacho_access_check_kernel_symbols());
}

static struct tacho_error *describe_tracepoints(struct tacho_recorder *recorder)
{
	TACHO_LOCAL_VEC(struct tacho_tracepoint_name) names = { 0 };
	const char *root;

	tacho_vec_each(event, &recorder->plan.events)
		if (event->parsed && event->parsed->tracepoint &&
		    !tacho_vec_push(&names,
				    (struct tacho_tracepoint_name){ event->parsed->system,
								    event->parsed->tracepoint }))
			return tacho_error_no_memory();
	if (!names.count)
		return NULL;
	TACHO_TRY(tacho_catalog_tracefs(recorder->opts.catalog, &root));
	return tacho_tracing_describe(&recorder->schema.stored, root, names.items, names.count);
}

static struct tacho_error *describe_topology(struct tacho_recording *stored)
{
	TACHO_AUTOFREE tacho_topology topology = { 0 };

	TACHO_TRY(tacho_topology_read(&topology));
	return tacho_topology_store(&topology, stored);
}

static struct tacho_error *describe(struct tacho_recorder *recorder)
{
	struct tacho_recording *stored = &recorder->schema.stored;
	TACHO_LOCAL(tacho_text) nothing = { 0 };
	bool has_branches = false;

	tacho_vec_each(event, &stored->events)
		has_branches |=
			(*event)->attr.branch_sample_type &&
			!((*event)->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	if (has_branches)
		TACHO_TRY(tacho_encode_feature(stored, TACHO_FEATURE_BRANCH_STACK, &nothing));
	TACHO_TRY(tacho_host_describe(stored, recorder->opts.command_line));
	TACHO_TRY(describe_topology(stored));
	TACHO_TRY(tacho_host_describe_clock(stored, recorder->opts.sampling.clock));
	return describe_tracepoints(recorder);
}

static struct tacho_error *find_wakeups(const struct tacho_recorder *recorder,
					struct tacho_wakeup_format *out)
{
	struct tacho_error *err = tacho_wakeup_format_find(recorder->opts.catalog, out);

	if (!err)
		return NULL;
	if (recorder->opts.sampling.all_wakers)
		return tacho_error_within(err, "cannot record --all-wakers");

	/* A user who may not sample the kernel at all is told more than this. */
	TACHO_SCOPED(tacho_error) denied = tacho_access_check_paranoia(TACHO_PARANOIA_KERNEL);
	if (denied)
		tacho_error_free(err);
	else
		tacho_warn_error(recorder->diagnostics, TACHO_WARN_NO_WAKERS, NULL,
				 tacho_error_within(err, "wakers are not recorded"));
	return NULL;
}

static unsigned unwinding_jobs(const struct tacho_recorder *recorder)
{
	const size_t cpus = TACHO_MIN(recorder->rings.sampled_cpus, tacho_allowed_cpus());
	bool unwinds = false;

	tacho_vec_each(event, &recorder->plan.events)
		unwinds |= event->unwinds;
	if (!unwinds)
		return 1;
	if (recorder->opts.jobs)
		return recorder->opts.jobs;
	return recorder->rings.is_sparse ? 1 : (unsigned)(cpus / CPUS_PER_UNWINDER);
}

static struct tacho_error *prepare(struct tacho_recorder *recorder)
{
	const struct tacho_recorder_opts *opts = &recorder->opts;

	TACHO_TRY(tacho_control_init(&recorder->control, opts->control));
	recorder->control.takes_snapshots =
		opts->output.timestamped || tacho_output_has_window(&opts->output);
	TACHO_TRY(tacho_target_init(&recorder->sampled, opts->target, recorder->diagnostics));
	TACHO_TRY(choose_processes(recorder));

	const struct tacho_timed_opts timed = { opts->sampling.calls.items,
						opts->sampling.calls.count, opts->catalog,
						&recorder->sampled,
						opts->command ? *opts->command : NULL };
	TACHO_TRY(tacho_timed_functions_init(&recorder->timed, &timed));

	struct tacho_plan_opts plan = { .events = opts->events,
					.filters = opts->filters,
					.sampling = &opts->sampling,
					.target = recorder->sampled.kind,
					.starts_disabled = opts->delay_ns,
					.timed = &recorder->timed };
	if (opts->sampling.wall)
		TACHO_TRY(find_wakeups(recorder, &plan.wakeups));
	TACHO_TRY(tacho_plan_init(&recorder->plan, &plan, recorder->diagnostics));
	TACHO_TRY(fork_command(recorder));
	recorder->contention =
		(struct tacho_contention){ .matters = !tacho_priority_is_realtime(),
					   .threads = recorder->sampled.threads.count,
					   .cpus = tacho_allowed_cpus() };
	TACHO_TRY(open_events(recorder));
	TACHO_TRY(tacho_exit_watch_init(&recorder->exit_watch, &recorder->sampled,
					!opts->sampling.no_inherit));
	warn_of_limits(recorder);

	TACHO_TRY(tacho_schema_init(&recorder->schema, &recorder->descriptors, &opts->sampling));
	TACHO_TRY(tacho_drain_open(&recorder->rings, &recorder->schema.live, recorder->rate,
				   !recorder->contention.matters, &recorder->drain));
	TACHO_TRY(tacho_rewriter_new(&recorder->schema, &opts->sampling, &opts->keeping,
				     recorder->diagnostics, &recorder->rewriter));
	if (!tacho_rewriter_set_jobs(recorder->rewriter, unwinding_jobs(recorder)))
		return tacho_error_no_memory();
	tacho_rewriter_set_python(recorder->rewriter, &recorder->python, recorder->bpf);
	tacho_rewriter_set_waits(recorder->rewriter, recorder->waits_bpf);
	if (recorder->rings.is_sparse)
		tacho_rewriter_be_frugal(recorder->rewriter);
	tacho_rewriter_set_rate_control(recorder->rewriter, recorder->rate);
	TACHO_TRY(describe(recorder));
	recorder->triggers = (struct tacho_triggers){ .opts = &opts->triggers,
						      .window_ns = opts->output.last.ns };
	if (opts->triggers.count)
		tacho_rewriter_set_triggers(recorder->rewriter, &recorder->triggers);
	if (tacho_output_has_window(&opts->output))
		tacho_rewriter_keep_from(recorder->rewriter, 0);
	return tacho_output_open(&recorder->output);
}

struct tacho_error *tacho_recorder_open(const struct tacho_recorder_opts *opts,
					struct tacho_diagnostics *diagnostics,
					struct tacho_recorder **out)
{
	TACHO_SCOPED(tacho_recorder) recorder = malloc(sizeof(*recorder));

	if (!recorder)
		return tacho_error_no_memory();
	*recorder = (struct tacho_recorder){
		.opts = *opts,
		.diagnostics = diagnostics,
		.stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.child_fd = -1,
		.output = { .opts = opts->output, .recording = &recorder->schema.stored },
	};
	if (recorder->stop_fd < 0)
		return tacho_error_os(errno, "cannot make an eventfd");
	/* A sample that waits for its frames would hold up a live view. */
	recorder->opts.sampling.stacks.deferred &= !opts->live;
	recorder->opts.sampling.no_build_ids = opts->keeping.no_table;
	TACHO_TRY(prepare(recorder));
	*out = TACHO_STEAL(recorder);
	return NULL;
}

const struct tacho_recording *tacho_recorder_events(const struct tacho_recorder *recorder)
{
	return &recorder->schema.stored;
}

const struct tacho_child *tacho_recorder_child(const struct tacho_recorder *recorder)
{
	return &recorder->child;
}

size_t tacho_recorder_ring_size(const struct tacho_recorder *recorder)
{
	return recorder->rings.sample_size;
}
