#include "count/live.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "capture/probe.h"
#include "kernel/access.h"
#include "kernel/clone_race.h"
#include "kernel/proc.h"

#define MAX_ATTACH_NS (100 * TACHO_NS_PER_MS)
#define MAX_GROUP_ATTEMPTS 20

struct opener {
	struct tacho_counts *counts;
	const struct tacho_target *target;
	unsigned flags;
	struct tacho_diagnostics *diagnostics;
};

/* A thread that has exited keeps no name. */
static void read_name(struct tacho_thread_entry *thread)
{
	struct tacho_thread_status status;

	if (tacho_proc_thread_status(thread->tid, thread->tid, &status))
		snprintf(thread->name, sizeof(thread->name), "%.*s", (int)sizeof(thread->name) - 1,
			 status.name);
}

static struct tacho_error *list_threads(const struct opener *opener)
{
	opener->counts->threads.count = 0;
	tacho_vec_each(thread, &opener->target->threads) {
		struct tacho_thread_entry entry = { .tid = thread->tid };

		if (opener->flags & TACHO_OPEN_THREAD_NAMES)
			read_name(&entry);
		if (!tacho_vec_push(&opener->counts->threads, entry))
			return tacho_error_no_memory();
	}
	return NULL;
}

static struct tacho_error *add_instance(struct tacho_counter *counter, int cpu, size_t thread)
{
	struct tacho_counter_instance instance = { .cpu = cpu,
						   .thread = (uint32_t)thread,
						   .fd = -1 };

	return tacho_vec_push(&counter->instances, instance) ? NULL : tacho_error_no_memory();
}

static bool has_instance_in_package(const struct tacho_counter *counter,
				    const tacho_topology *topology, int cpu)
{
	tacho_vec_each(instance, &counter->instances)
		if (tacho_topology_position(topology, instance->cpu).socket ==
		    tacho_topology_position(topology, cpu).socket)
			return true;
	return false;
}

static struct tacho_error *add_cpu_instances(const struct opener *opener,
					     struct tacho_counter *counter)
{
	TACHO_AUTOFREE tacho_ids served = { 0 };
	tacho_topology *topology = &opener->counts->topology;
	bool per_package = counter->flags & TACHO_EVENT_PER_PACKAGE;

	if (counter->event->cpus)
		TACHO_TRY(tacho_ids_parse(counter->event->cpus, &served));
	if (per_package)
		TACHO_TRY(tacho_topology_read(topology));
	tacho_vec_each(cpu, &opener->target->cpus)
		if ((!served.count || tacho_ids_has(&served, *cpu)) &&
		    !(per_package && has_instance_in_package(counter, topology, *cpu)))
			TACHO_TRY(add_instance(counter, *cpu, 0));
	return NULL;
}

static struct tacho_error *add_instances(const struct opener *opener, struct tacho_counter *counter)
{
	const struct tacho_target *target = opener->target;
	bool whole_cpus = target->kind == TACHO_TARGET_CPUS;

	if (tacho_counter_is_timer(counter))
		return add_instance(counter, whole_cpus ? target->cpus.items[0] : -1, 0);
	if (whole_cpus || counter->flags & TACHO_EVENT_UNCORE)
		return add_cpu_instances(opener, counter);
	for (size_t i = 0; i < target->threads.count; i++)
		TACHO_TRY(add_instance(counter, -1, i));
	return NULL;
}

static void configure(struct perf_event_attr *attr, unsigned flags, bool leads, bool on_thread)
{
	attr->size = sizeof(*attr);
	attr->read_format =
		PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr->sample_type = attr->sample_period = attr->freq = 0;
	attr->inherit = on_thread && flags & TACHO_OPEN_INHERIT;
	attr->disabled = leads;
	attr->enable_on_exec = leads && on_thread && flags & TACHO_OPEN_ON_EXEC;
}

static struct tacho_error *join_group(struct tacho_counts *counts,
				      struct tacho_counter_instance *instance,
				      struct tacho_counter_instance *leader)
{
	if (!leader)
		return tacho_vec_push(&counts->leaders, instance) ? NULL : tacho_error_no_memory();
	while (leader->next_in_group)
		leader = leader->next_in_group;
	leader->next_in_group = instance;
	return NULL;
}

static struct tacho_error *set_filter(const struct tacho_counter *counter, int fd)
{
	if (fd < 0 || !counter->filter ||
	    ioctl(fd, PERF_EVENT_IOC_SET_FILTER, counter->filter) == 0)
		return NULL;
	return errno != EINVAL
		       ? tacho_error_os(errno, "cannot filter %s", counter->live.name)
		       : tacho_error_new(TACHO_ERR_INVALID,
					 "compare the fields of its format file in tracefs, as in "
					 "'fd == 1 && count > 0'",
					 "the kernel refuses the filter '%s' for %s",
					 counter->filter, counter->live.name);
}

/* *out_fd stays -1 if the thread has ended, or may not be measured. */
static struct tacho_error *open_descriptor(const struct opener *opener,
					   struct tacho_counter *counter, size_t index,
					   int leader_fd, int *out_fd)
{
	struct tacho_counts *counts = opener->counts;
	const struct tacho_counter_instance *instance = &counter->instances.items[index];
	struct tacho_event_scope scope = {
		.tid = instance->cpu < 0 ? (pid_t)counts->threads.items[instance->thread].tid : -1,
		.cpu = instance->cpu,
		.cgroup_fd = tacho_target_cgroup(opener->target, counter->event->index).fd,
		.leader_fd = leader_fd,
	};

	configure(&counter->live.attr,
		  opener->flags & ~(counter->event->function ? TACHO_OPEN_INHERIT : 0),
		  leader_fd < 0, scope.tid >= 0);

	struct tacho_error *err = tacho_live_event_open(&counter->live, scope, &counts->arena,
							opener->diagnostics, out_fd);
	/* Once it has opened somewhere, a denial is about the thread and not the event. */
	if (counter->live.opened && scope.tid > 0)
		err = tacho_target_skip_denied(opener->target,
					       opener->target->threads.items[instance->thread].pid,
					       err, opener->diagnostics);
	return err ? err : set_filter(counter, *out_fd);
}

static bool is_open(const struct tacho_counter *counter, size_t index)
{
	return index < counter->instances.count && counter->instances.items[index].fd >= 0;
}

/*
 * Open one instance of the counters from `leader` up to `end` anew: all of them, or none.
 * False if its thread has ended.
 */
static bool reopen_group(const struct opener *opener, struct tacho_counter *leader,
			 const struct tacho_counter *end, size_t index)
{
	TACHO_AUTOFREE TACHO_VEC(int) fds = { 0 };
	bool complete = tacho_vec_reserve(&fds, (size_t)(end - leader)), has_ended = false;

	for (struct tacho_counter *member = leader; complete && member < end; member++) {
		int *fd = &fds.items[fds.count++];

		*fd = -1;
		if (!is_open(member, index))
			continue;

		TACHO_SCOPED(tacho_error) err = open_descriptor(
			opener, member, index, member == leader ? -1 : fds.items[0], fd);
		has_ended = !err && *fd < 0;
		complete = !err && !has_ended;
	}
	for (size_t i = 0; i < fds.count; i++) {
		if (complete && fds.items[i] >= 0)
			dup3(fds.items[i], leader[i].instances.items[index].fd, O_CLOEXEC);
		tacho_autoclose(&fds.items[i]);
	}
	return !has_ended;
}

/*
 * A running thread may swap events with a child that it has just started. Members are then refused,
 * as their leader is no longer where they are, and the group must be opened anew.
 */
static struct tacho_error *open_instance(const struct opener *opener, struct tacho_counter *counter,
					 struct tacho_counter *leader, size_t index)
{
	struct tacho_counter_instance *instance = &counter->instances.items[index];
	struct tacho_counter_instance *first = leader ? &leader->instances.items[index] : NULL;
	const bool may_clone = first && instance->cpu < 0 && opener->flags & TACHO_OPEN_INHERIT;

	if (first && first->fd < 0)
		return NULL;
	for (unsigned attempt = 1;; attempt++) {
		struct tacho_error *err = open_descriptor(opener, counter, index,
							  first ? first->fd : -1, &instance->fd);

		if (!err)
			return instance->fd < 0 ? NULL
						: join_group(opener->counts, instance, first);
		if (!may_clone || tacho_error_code(err) != TACHO_ERR_UNSUPPORTED ||
		    attempt == MAX_GROUP_ATTEMPTS)
			return err;
		tacho_error_free(err);
		if (!reopen_group(opener, leader, counter, index))
			return NULL;
	}
}

static struct tacho_error *open_instances(const struct opener *opener,
					  struct tacho_counter *counter,
					  struct tacho_counter *leader)
{
	for (size_t i = 0; i < counter->instances.count; i++)
		TACHO_TRY(open_instance(opener, counter, leader, i));
	return NULL;
}

/* Takes the reason. */
static void give_up(const struct opener *opener, struct tacho_counter *counter,
		    struct tacho_error *reason)
{
	struct tacho_error *no_pmu =
		tacho_attr_is_hardware(&counter->live.attr) ? tacho_access_check_pmu() : NULL;

	counter->unsupported = true;
	tacho_warn_error(no_pmu || counter->by_default ? NULL : opener->diagnostics,
			 TACHO_WARN_EVENT_UNSUPPORTED, NULL, reason);
	/* Nobody asked for it, so one line is enough. */
	if (no_pmu && counter->by_default)
		tacho_warn(opener->diagnostics, TACHO_WARN_EVENT_UNSUPPORTED, NULL, NULL, "%s",
			   tacho_error_cause(no_pmu));
	tacho_warn_error(counter->by_default ? NULL : opener->diagnostics,
			 TACHO_WARN_EVENT_UNSUPPORTED, NULL, no_pmu);
}

/* A group runs only on the CPUs where all its members can. */
static bool share_cpus(const struct tacho_counter *a, const struct tacho_counter *b)
{
	const char *x = tacho_counter_is_for_one_kind(a) ? a->event->pmu : "";
	const char *y = tacho_counter_is_for_one_kind(b) ? b->event->pmu : "";

	return a->instances.count == b->instances.count && strcmp(x, y) == 0;
}

/* *leader heads the group so far, or is NULL. A counter that cannot join may replace it. */
static struct tacho_error *open_counter(const struct opener *opener, struct tacho_counter *counter,
					struct tacho_counter **leader)
{
	if (*leader && (!share_cpus(*leader, counter) || (*leader)->event->function))
		*leader = NULL;

	struct tacho_error *err = open_instances(opener, counter, *leader);
	if (err && counter->event->function)
		return tacho_probe_explain(counter->event, err);
	if (!err && !*leader)
		*leader = counter;
	if (!err || tacho_error_code(err) != TACHO_ERR_UNSUPPORTED ||
	    (counter->instances.count > 1 && counter->instances.items[0].fd >= 0))
		return err;

	if (*leader && counter->flags & TACHO_EVENT_WEAK) {
		tacho_error_free(err);
		*leader = NULL;
		return open_counter(opener, counter, leader);
	}
	if (opener->flags & TACHO_OPEN_ALL_OR_FAIL)
		return err;
	give_up(opener, counter, err);
	return NULL;
}

/* At each fork the kernel would read an inherited probe's name again, and make the fork fail. */
static struct tacho_error *resolve_probes(const struct opener *opener)
{
	struct tacho_counts *counts = opener->counts;

	tacho_vec_each(counter, &counts->counters) {
		if (!counter->event->function || counter->live.opened)
			continue;
		TACHO_TRY(tacho_probe_resolve(counter->event, &counts->arena, opener->diagnostics,
					      &counter->live.attr));
		counter->leader = counter->event->index;
		if (opener->flags & TACHO_OPEN_INHERIT && opener->target->kind != TACHO_TARGET_CPUS)
			tacho_warn(opener->diagnostics, TACHO_WARN_TASKS_NOT_MEASURED,
				   counter->live.name, "use -a to count it in all processes",
				   "%s is not counted in new threads and processes",
				   counter->live.name);
	}
	return NULL;
}

static struct tacho_error *open_all(struct tacho_counts *counts, const struct tacho_target *target,
				    unsigned flags, struct tacho_diagnostics *diagnostics)
{
	struct opener opener = { counts, target, flags, diagnostics };
	struct tacho_counter *leader = NULL;

	tacho_counts_close(counts);
	TACHO_TRY(list_threads(&opener));
	TACHO_TRY(resolve_probes(&opener));
	if (!tacho_vec_reserve(&counts->read_buffer, TACHO_READ_VALUES + counts->counters.count))
		return tacho_error_no_memory();
	tacho_vec_each(counter, &counts->counters) {
		if (counter->leader == counter->event->index)
			leader = NULL;
		if (target->cgroups.count)
			counter->cgroup = tacho_target_cgroup(target, counter->event->index).name;
		TACHO_TRY(add_instances(&opener, counter));
		if (!counter->unsupported && !tacho_counter_is_timer(counter))
			TACHO_TRY(open_counter(&opener, counter, &leader));
	}
	return flags & TACHO_OPEN_RESIDENCY
		       ? tacho_counts_time_kinds(counts, flags & TACHO_OPEN_INHERIT,
						 flags & TACHO_OPEN_ON_EXEC)
		       : NULL;
}

/*
 * A thread that starts meanwhile may or may not have inherited counters, and must count only once.
 * Closing them removes the inherited copies, so start again until the list stays the same. Later
 * runs keep the first one's list, as their counts are added up by thread.
 */
struct tacho_error *tacho_counts_open(struct tacho_counts *counts, struct tacho_target *target,
				      unsigned flags, struct tacho_diagnostics *diagnostics)
{
	const bool attaches = target->kind == TACHO_TARGET_PROCESSES && !counts->threads.count;
	const uint64_t until_ns = attaches ? tacho_clock_ns() + MAX_ATTACH_NS : 0;

	for (;;) {
		const size_t known = target->threads.count;

		TACHO_TRY(open_all(counts, target, flags, diagnostics));
		if (!attaches)
			return NULL;
		TACHO_TRY(tacho_clones_await(target, 0, until_ns));
		TACHO_TRY(tacho_target_scan(target));
		if (target->threads.count == known)
			return NULL;
		if (tacho_clock_ns() >= until_ns) {
			tacho_warn(
				diagnostics, TACHO_WARN_TASKS_NOT_MEASURED, "attaching",
				"start the program under tacho stat",
				"%zu of the threads and processes started while attaching, and may not be counted",
				target->threads.count - known);
			target->threads.count = known;
			return NULL;
		}
		tacho_target_drop_exited(target);
	}
}

static struct tacho_error *switch_instance(const struct tacho_counter_instance *instance, bool on)
{
	if (instance->fd < 0 ||
	    ioctl(instance->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) == 0)
		return NULL;
	return tacho_error_os(errno, "cannot %s a counter", on ? "start" : "stop");
}

struct tacho_error *tacho_counts_switch(struct tacho_counts *counts, bool on)
{
	/* The timers run within the counters' time, so that the difference is never scaled up. */
	if (!on)
		tacho_residency_switch(&counts->residency, false);
	tacho_vec_each(leader, &counts->leaders)
		TACHO_TRY(switch_instance(*leader, on));
	if (on)
		tacho_residency_switch(&counts->residency, true);
	return NULL;
}

struct tacho_error *tacho_counter_switch(struct tacho_counter *counter, bool on)
{
	tacho_vec_each(instance, &counter->instances)
		TACHO_TRY(switch_instance(instance, on));
	return NULL;
}

/* Since Linux 6.6, a read fails while a child's copy of the group is half made or gone. */
struct tacho_error *tacho_counts_read_again(struct tacho_counts *counts, int fd, ssize_t *out_size)
{
	const unsigned max_tries = 1000;

	for (unsigned tries = 0; errno == ECHILD && tries < max_tries; tries++) {
		usleep(100);
		*out_size = read(fd, counts->read_buffer.items,
				 counts->read_buffer.capacity * sizeof(uint64_t));
		if (*out_size >= 0)
			return NULL;
	}
	return tacho_error_os(errno, "cannot read a counter");
}

static struct tacho_reading read_timer(const struct tacho_counts *counts,
				       enum tacho_event_kind kind)
{
	uint64_t elapsed = counts->elapsed_ns;

	if (kind == TACHO_EVENT_DURATION_TIME)
		return (struct tacho_reading){ elapsed, elapsed, elapsed };
	if (!counts->has_usage)
		return (struct tacho_reading){ 0 };
	return (struct tacho_reading){ kind == TACHO_EVENT_USER_TIME ? counts->user_ns
								     : counts->system_ns,
				       elapsed, elapsed };
}

struct tacho_error *tacho_counts_read(struct tacho_counts *counts)
{
	tacho_residency_read(&counts->residency);
	tacho_vec_each(leader, &counts->leaders)
		TACHO_TRY(tacho_counts_read_group(counts, *leader));
	tacho_vec_each(counter, &counts->counters)
		if (tacho_counter_is_timer(counter))
			counter->instances.items[0].now = read_timer(counts, counter->kind);
	return NULL;
}
