#include "machine/machine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/intern.h"
#include "binary/jit/runtime_image.h"
#include "machine/history.h"
#include "machine/mapping.h"

#define HOST_PID (-1)
#define NO_EXIT UINT64_MAX
/* A thread is still sampled on its way out, after its EXIT record. */
#define EXIT_GRACE_NS (10 * TACHO_NS_PER_S)
#define LAST_SAMPLES_NS (TACHO_NS_PER_S / 2) /* as a rule */
#define RETIRED_WORTH_FORGETTING 4096

struct machine_thread {
	int64_t tid;
	struct tacho_history *history; /* NULL once it is retired */
	uint32_t first_comm, last_comm;
	uint64_t exit_position; /* of its EXIT record, if nothing has happened to it since */
	uint64_t exit_ns;
};

struct tacho_machine {
	const struct tacho_machines *all;
	int32_t pid;
	struct tacho_table threads;
	uint32_t retired; /* of those, at most */
	struct tacho_history *kernel;
	TACHO_VEC(struct tacho_map) modules;
};

/* Something to tidy once its moment has been retired: a history that changed, or a thread's exit.
 */
struct chore {
	tacho_moment moment;
	struct tacho_history *history;
	struct tacho_machine *machine;
	int32_t tid;
};

struct chores {
	TACHO_VEC(struct chore) list;
	size_t done;
};

/* An entry of a table from a number to something else. */
struct machine_pair {
	int64_t key;
	void *value;
};

struct tacho_machines {
	struct tacho_images *images;
	struct tacho_machine *host, *unknown_guest;
	struct tacho_table by_pid;			      /* every machine */
	struct tacho_table cgroups;			      /* paths by id */
	const struct tacho_image *languages[TACHO_LANGUAGES]; /* once a function is defined */
	struct tacho_strings names;
	struct tacho_label_history labels;
	uint64_t retired_ns;
	uint64_t versions;
	struct chores changes, exits;
};

enum {
	COMM_SWAPPER
};

static uint32_t comm_on_demand(int32_t tid)
{
	return tid ? (uint32_t)tid | TACHO_COMM_UNNAMED : COMM_SWAPPER;
}

static struct tacho_machine *get_machine(struct tacho_machines *machines, int32_t pid)
{
	struct machine_pair *entry = tacho_table_get(&machines->by_pid, &(int64_t){ pid });

	if (!entry || entry->value)
		return entry ? entry->value : NULL;

	struct tacho_machine *machine = malloc(sizeof(*machine));
	if (!machine)
		return NULL;
	*machine = (struct tacho_machine){ .all = machines,
					   .pid = pid,
					   .threads = TACHO_TABLE(int64_t, struct machine_thread),
					   .kernel = tacho_history_new(true) };
	if (!machine->kernel)
		free(TACHO_STEAL(machine));
	entry->value = machine;
	return machine;
}

static void forget_histories(struct tacho_machine *machine)
{
	for (uint32_t i = 0; i < machine->threads.count; i++) {
		struct machine_thread *thread = tacho_table_at(&machine->threads, i);

		tacho_history_release(TACHO_STEAL(thread->history));
	}
	tacho_history_release(TACHO_STEAL(machine->kernel));
	tacho_vec_fini(&machine->modules);
}

struct tacho_machines *tacho_machines_new(struct tacho_images *images)
{
	TACHO_SCOPED(tacho_machines) machines = calloc(1, sizeof(*machines));

	if (!machines)
		return NULL;
	machines->images = images;
	machines->by_pid = machines->cgroups = TACHO_TABLE(int64_t, struct machine_pair);
	machines->host = get_machine(machines, HOST_PID);
	machines->unknown_guest = get_machine(machines, 0);
	if (!machines->host || !machines->unknown_guest ||
	    !tacho_strings_intern(&machines->names, "swapper"))
		return NULL;
	return TACHO_STEAL(machines);
}

static struct machine_thread *find_thread(const struct tacho_machine *machine, int32_t tid)
{
	return tacho_table_find(&machine->threads, &(int64_t){ tid });
}

static struct tacho_history *thread_history(const struct tacho_machine *machine, int32_t tid)
{
	const struct machine_thread *thread = find_thread(machine, tid);

	return thread ? thread->history : NULL;
}

static void do_chore(const struct chore *chore, tacho_moment moment)
{
	if (chore->history) {
		tacho_history_prune(chore->history, moment);
		tacho_history_release(chore->history);
		return;
	}

	/* Unless its id has been used again since. */
	struct machine_thread *thread = find_thread(chore->machine, chore->tid);
	if (thread && thread->exit_position == (uint64_t)chore->moment) {
		tacho_history_release(TACHO_STEAL(thread->history));
		chore->machine->retired++;
	}
}

static void do_chores(struct chores *chores, tacho_moment moment)
{
	while (chores->done < chores->list.count &&
	       chores->list.items[chores->done].moment <= moment)
		do_chore(&chores->list.items[chores->done++], moment);
	if (chores->done > chores->list.count / 2) {
		chores->list.count -= chores->done;
		memmove(chores->list.items, chores->list.items + chores->done,
			chores->list.count * sizeof(struct chore));
		chores->done = 0;
	}
}

void tacho_machines_retire(struct tacho_machines *machines, tacho_moment moment)
{
	const tacho_moment grace = tacho_moment_at(EXIT_GRACE_NS, 0);

	machines->retired_ns = (uint64_t)(moment >> 64);
	do_chores(&machines->changes, moment);
	if (moment > grace)
		do_chores(&machines->exits, moment - grace);
}

void tacho_machines_forget_retired(struct tacho_machines *machines)
{
	struct tacho_machine *host = machines->host;
	TACHO_LOCAL(tacho_table) living = TACHO_TABLE(int64_t, struct machine_thread);

	if (host->retired < RETIRED_WORTH_FORGETTING || host->retired < host->threads.count / 2)
		return;
	for (uint32_t i = 0; i < host->threads.count; i++) {
		const struct machine_thread *thread = tacho_table_at(&host->threads, i);
		struct machine_thread *copy =
			thread->history ? tacho_table_get(&living, thread) : NULL;

		if (copy)
			*copy = *thread;
		else if (thread->history)
			return;
	}
	tacho_table_fini(&host->threads);
	host->threads = living;
	host->retired = 0;
	tacho_label_history_prune(&machines->labels, machines->retired_ns, &living);
	living = (struct tacho_table){ 0 };
}

void tacho_machines_keep_only_names(struct tacho_machines *machines)
{
	do_chores(&machines->changes, TACHO_END_OF_TIME);
	tacho_vec_fini(&machines->changes.list);
	tacho_vec_fini(&machines->exits.list);
	machines->exits.done = 0;
	for (uint32_t i = 0; i < machines->by_pid.count; i++) {
		const struct machine_pair *entry = tacho_table_at(&machines->by_pid, i);

		if (entry->value)
			forget_histories(entry->value);
	}
}

void tacho_machines_free(struct tacho_machines *machines)
{
	if (!machines)
		return;
	tacho_machines_keep_only_names(machines);
	for (uint32_t i = 0; i < machines->by_pid.count; i++) {
		struct tacho_machine *machine =
			((struct machine_pair *)tacho_table_at(&machines->by_pid, i))->value;

		if (machine)
			tacho_table_fini(&machine->threads);
		free(machine);
	}
	tacho_table_fini(&machines->by_pid);
	tacho_table_fini(&machines->cgroups);
	tacho_strings_fini(&machines->names);
	tacho_label_history_fini(&machines->labels);
	free(machines);
}

/* One record being applied. The functions that take it return false without memory. */
struct change {
	struct tacho_machines *machines;
	struct tacho_machine *machine;
	tacho_moment moment;
	uint64_t time_ns; /* the record's own; 0 if it has none, or was synthesized */
};

static bool add_state(const struct change *change, struct tacho_history *history,
		      struct tacho_state state)
{
	struct chore chore = { .moment = change->moment, .history = history };

	state.since = change->moment;
	if (!tacho_history_add(history, state))
		return false;
	if (history->states.count == 1)
		return true;
	return tacho_vec_push(&change->machines->changes.list, chore) &&
	       tacho_history_keep(history);
}

static bool set_thread(const struct change *change, int32_t tid, struct tacho_state state)
{
	uint32_t known = change->machine->threads.count;
	struct machine_thread *thread =
		tacho_table_get(&change->machine->threads, &(int64_t){ tid });

	if (!thread)
		return false;
	if (change->machine->threads.count > known)
		thread->first_comm = comm_on_demand(tid);
	thread->last_comm = state.comm;
	thread->exit_position = NO_EXIT;
	if (!thread->history)
		thread->history = tacho_history_new(false);
	return thread->history && add_state(change, thread->history, state);
}

/* Start a process: by a fork of `parent`'s address space, or, if that is NULL, at some past time.
 */
static bool start_process(const struct change *change, int32_t tid, struct tacho_state state,
			  const struct tacho_history *parent)
{
	const struct tacho_state *maps = tacho_history_latest(parent);

	state.space = tacho_history_new(true);
	if (!state.space)
		return false;
	state.space->process = parent ? tacho_process_new(change->time_ns, parent->process)
				      : tacho_process_new(0, NULL);
	if (state.space->process && parent)
		state.space->process->labels.placement_plus_1 =
			parent->process->labels.placement_plus_1;

	bool started = state.space->process && (!maps || add_state(change, state.space, *maps)) &&
		       set_thread(change, tid, state);
	tacho_history_release(state.space);
	return started;
}

static bool get_thread(const struct change *change, int32_t pid, int32_t tid,
		       struct tacho_state *out);

static bool start_thread(const struct change *change, int32_t pid, int32_t tid, uint32_t comm)
{
	struct tacho_state state = { .pid = pid, .comm = comm }, leader;

	if (pid == tid || pid == -1)
		return start_process(change, tid, state, NULL);
	if (!get_thread(change, pid, pid, &leader))
		return false;
	state.space = leader.space;
	state.space->process->threads++;
	return set_thread(change, tid, state);
}

/* The latest state of a thread, which starts now if it is unknown or belonged to another process.
 */
static bool get_thread(const struct change *change, int32_t pid, int32_t tid,
		       struct tacho_state *out)
{
	const struct tacho_state *latest =
		tacho_history_latest(thread_history(change->machine, tid));

	if (!latest || (latest->pid != pid && pid != -1)) {
		bool same_thread = latest && latest->pid == -1;

		if (!start_thread(change, pid, tid,
				  same_thread ? latest->comm : comm_on_demand(tid)))
			return false;
		latest = tacho_history_latest(thread_history(change->machine, tid));
	}
	*out = *latest;
	return true;
}

/* The old mappings stay, as in perf: samples taken during the exec still point into them. */
static bool apply_exec(const struct change *change, struct tacho_history *space)
{
	struct tacho_process *process = tacho_process_new(change->time_ns, NULL);
	const struct tacho_state *latest = tacho_history_latest(space);

	if (!process)
		return false;
	process->labels.placement_plus_1 = space->process->labels.placement_plus_1;
	tacho_process_exit(space->process, UINT32_MAX, change->time_ns);
	tacho_process_release(space->process);
	space->process = process;
	return !latest || add_state(change, space,
				    (struct tacho_state){ .maps = latest->maps,
							  .version = latest->version,
							  .execs = latest->execs + 1 });
}

static bool apply_comm(const struct change *change, const struct tacho_comm *comm)
{
	uint32_t name = tacho_strings_add(&change->machines->names, comm->name, strlen(comm->name));
	struct tacho_state state;

	if (name == TACHO_NO_ID || !get_thread(change, comm->pid, comm->tid, &state) ||
	    (comm->exec && !apply_exec(change, state.space)))
		return false;

	struct machine_thread *thread = find_thread(change->machine, comm->tid);
	if (state.comm & thread->first_comm & TACHO_COMM_UNNAMED)
		thread->first_comm = name;
	state.comm = name;
	return set_thread(change, comm->tid, state);
}

static bool apply_fork(const struct change *change, const struct tacho_task *task)
{
	struct tacho_state parent;

	if (!get_thread(change, task->parent_pid, task->parent_tid, &parent))
		return false;

	uint32_t comm = parent.comm & TACHO_COMM_UNNAMED ? comm_on_demand(task->tid) : parent.comm;
	struct tacho_state child = { .space = parent.space, .comm = comm, .pid = task->pid };
	if (task->pid == task->parent_pid) {
		child.space->process->threads++;
		return set_thread(change, task->tid, child);
	}
	if (task->pid != task->tid)
		return start_thread(change, task->pid, task->tid, comm);

	/* A fork that was synthesized from /proc is followed by the child's own mappings. */
	bool synthetic = task->record->misc & PERF_RECORD_MISC_FORK_EXEC;
	return start_process(change, task->tid, child, synthetic ? NULL : parent.space);
}

static bool apply_exit(const struct change *change, int32_t tid)
{
	const struct chore chore = { .moment = change->moment,
				     .machine = change->machine,
				     .tid = tid };
	struct machine_thread *thread = find_thread(change->machine, tid);
	const struct tacho_state *latest = thread ? tacho_history_latest(thread->history) : NULL;

	/* One that comes late may be about an earlier owner of the id. */
	if (!latest || latest->since > change->moment)
		return true;
	if (thread->exit_position == NO_EXIT)
		tacho_process_exit(latest->space->process, 1, change->time_ns);
	thread->exit_position = (uint64_t)change->moment;
	thread->exit_ns = (uint64_t)(change->moment >> 64);
	return tacho_vec_push(&change->machines->exits.list, chore);
}

static bool add_map(const struct change *change, struct tacho_history *space,
		    const struct tacho_map *map)
{
	const struct tacho_state *latest = tacho_history_latest(space);

	if (map->start >= map->end)
		return true;

	struct tacho_map counted = *map;

	counted.execs = latest ? latest->execs : 0;

	struct tacho_state state = { .maps = tacho_maps_with(latest ? latest->maps : NULL,
							     &counted),
				     .version = ++change->machines->versions,
				     .execs = counted.execs };
	bool added = state.maps && add_state(change, space, state);
	tacho_maps_release(state.maps);
	return added;
}

/* The lowest address in (after, before) at which a module or a KSYMBOL starts; else `before`. */
static uint64_t next_load_addr(const struct tacho_maps *maps, uint64_t after, uint64_t before)
{
	if (!maps)
		return before;
	if (maps->map.start > after) {
		before = next_load_addr(maps->lower, after, before);
		if (maps->map.start == maps->map.bias)
			return TACHO_MIN(before, maps->map.start);
	}
	return maps->map.start < before ? next_load_addr(maps->higher, after, before) : before;
}

/* Since Linux 6.4 a module's size includes data that is elsewhere, so it overlaps other code. */
static bool add_module_map(const struct change *change, struct tacho_map map)
{
	const struct tacho_state *latest = tacho_history_latest(change->machine->kernel);

	map.end = next_load_addr(latest ? latest->maps : NULL, map.start, map.end);
	return add_map(change, change->machine->kernel, &map);
}

static bool add_kernel_map(const struct change *change, const struct tacho_map *map)
{
	struct tacho_machine *machine = change->machine;

	if (map->image->spec.kind != TACHO_IMAGE_KERNEL)
		return add_module_map(change, *map) && tacho_vec_push(&machine->modules, *map);
	if (!add_map(change, machine->kernel, map))
		return false;

	/* Recorders often let the kernel's text run to the end of memory, over its modules. */
	tacho_vec_each(module, &machine->modules)
		if (!add_module_map(change, *module))
			return false;
	machine->modules.count = 0;
	return true;
}

static struct tacho_error *memory_error(bool succeeded)
{
	return succeeded ? NULL : tacho_error_no_memory();
}

static struct tacho_error *apply_mmap(struct change *change, const struct tacho_mmap *mmap)
{
	unsigned cpumode = tacho_cpumode(mmap->record->misc);
	struct tacho_state thread;
	struct tacho_map map;

	if (tacho_is_guest_mode(cpumode))
		change->machine = get_machine(change->machines, TACHO_MAX(mmap->pid, 0));
	if (!change->machine)
		return tacho_error_no_memory();
	if (tacho_is_kernel_mode(cpumode)) {
		TACHO_TRY(tacho_map_from_mmap(change->machines->images, NULL, mmap, &map));
		return memory_error(add_kernel_map(change, &map));
	}
	if (!get_thread(change, mmap->pid, mmap->tid, &thread))
		return tacho_error_no_memory();
	TACHO_TRY(tacho_map_from_mmap(change->machines->images,
				      tacho_is_guest_mode(cpumode) ? NULL : thread.space->process,
				      mmap, &map));
	return memory_error(add_map(change, thread.space, &map));
}

static struct tacho_error *apply_ksymbol(const struct change *change,
					 const struct tacho_ksymbol *ksymbol)
{
	struct tacho_map map;

	/* Code that has gone is not sampled, and what takes its place is mapped over it. */
	if (ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return NULL;
	TACHO_TRY(tacho_map_from_ksymbol(change->machines->images, ksymbol, &map));
	return memory_error(add_map(change, change->machine->kernel, &map));
}

static bool apply_cgroup(struct tacho_machines *machines, const struct tacho_cgroup *cgroup)
{
	struct machine_pair *entry = tacho_table_get(&machines->cgroups, &cgroup->id);

	if (entry)
		entry->value = (void *)tacho_strings_intern(&machines->names, cgroup->path);
	return entry && entry->value;
}

struct tacho_error *tacho_machines_define(struct tacho_machines *machines,
					  const struct tacho_runtime_function *function)
{
	const enum tacho_language language = tacho_address_language(function->address);
	const struct tacho_image **image = &machines->languages[language];
	char path[32];

	snprintf(path, sizeof(path), "[%s]", tacho_language_name(language));
	if (!*image)
		*image = tacho_images_get(machines->images,
					  &(struct tacho_image_spec){ .kind = TACHO_IMAGE_RUNTIME,
								      .language = language,
								      .path = path });
	return *image && tacho_runtime_image_define(*image, function) ? NULL
								      : tacho_error_no_memory();
}

const struct tacho_image *tacho_machine_language(const struct tacho_machine *machine,
						 enum tacho_language language)
{
	return machine->all->languages[language];
}

bool tacho_machines_use(uint32_t record_type)
{
	const uint32_t used = 1 << PERF_RECORD_MMAP | 1 << PERF_RECORD_MMAP2 |
			      1 << PERF_RECORD_COMM | 1 << PERF_RECORD_FORK |
			      1 << PERF_RECORD_EXIT | 1 << PERF_RECORD_KSYMBOL |
			      1 << PERF_RECORD_CGROUP;

	return record_type < 32 && used >> record_type & 1;
}

struct tacho_error *tacho_machines_apply(struct tacho_machines *machines,
					 const struct tacho_decoder *decoded, tacho_moment moment)
{
	const struct tacho_record *record = &decoded->record;
	const union tacho_decoded *as = &decoded->as;
	struct change change = {
		machines,
		(struct tacho_machine *)tacho_machines_find(machines, record->misc, record->pid),
		moment,
		record->time_ns,
	};

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return apply_mmap(&change, &as->mmap);
	case PERF_RECORD_COMM:
		return memory_error(apply_comm(&change, &as->comm));
	case PERF_RECORD_FORK:
		return memory_error(apply_fork(&change, &as->task));
	case PERF_RECORD_EXIT:
		return memory_error(apply_exit(&change, as->task.tid));
	case PERF_RECORD_KSYMBOL:
		return apply_ksymbol(&change, &as->ksymbol);
	case PERF_RECORD_CGROUP:
		return memory_error(apply_cgroup(machines, &as->cgroup));
	default:
		return NULL;
	}
}

const struct tacho_machine *tacho_machines_find(const struct tacho_machines *machines,
						uint16_t misc, int32_t pid)
{
	if (!tacho_is_guest_mode(tacho_cpumode(misc)))
		return machines->host;

	const struct machine_pair *entry =
		tacho_table_find(&machines->by_pid, &(int64_t){ TACHO_MAX(pid, 0) });
	return entry && entry->value ? entry->value : machines->unknown_guest;
}

static struct tacho_state space_at(const struct tacho_history *space, tacho_moment moment,
				   struct tacho_view *view)
{
	const struct tacho_state *state = tacho_history_at(space, moment, view);

	return state ? *state : (struct tacho_state){ 0 };
}

void tacho_machine_view(const struct tacho_machine *machine, int32_t pid, int32_t tid,
			tacho_moment moment, struct tacho_view *out)
{
	*out = (struct tacho_view){ .until = TACHO_END_OF_TIME,
				    .machine = machine,
				    .pid = pid,
				    .tid = tid,
				    .comm = comm_on_demand(tid),
				    .is_guest = tacho_machine_is_guest(machine) };

	const struct tacho_state *thread =
		tacho_history_at(thread_history(machine, tid), moment, out);
	/* Its id has gone to another process's thread, whose fork was not recorded. */
	if (thread && thread->pid != pid && thread->pid > 0 && pid > 0)
		thread = NULL;

	const struct tacho_state *named = thread;
	/* A guest's samples carry the ids of the host's thread that ran it. */
	if (tacho_machine_is_guest(machine) && (!named || named->comm & TACHO_COMM_UNNAMED))
		named = tacho_history_at(thread_history(machine->all->host, tid), moment, out);
	if (named)
		out->comm = named->comm;
	if (!thread)
		thread = tacho_history_at(thread_history(machine, pid), moment, out);

	const struct tacho_state user = space_at(thread ? thread->space : NULL, moment, out);
	const struct tacho_state kernel = space_at(machine->kernel, moment, out);

	out->user = user.maps;
	out->user_version = user.version;
	out->execs = user.execs;
	out->kernel = kernel.maps;
	out->kernel_version = kernel.version;
}

/* The first thread stands for its process while any other lives. */
static bool has_gone(const struct machine_thread *thread, const struct tacho_state *state,
		     tacho_moment moment)
{
	return thread->exit_position != NO_EXIT &&
	       thread->exit_ns + LAST_SAMPLES_NS < (uint64_t)(moment >> 64) &&
	       (state->pid != thread->tid || !state->space->process->threads);
}

void tacho_machines_each_thread(const struct tacho_machines *machines, tacho_moment moment,
				void (*visit)(void *context, const struct tacho_view *thread),
				void *context)
{
	for (uint32_t i = 0; i < machines->host->threads.count; i++) {
		const struct machine_thread *thread = tacho_table_at(&machines->host->threads, i);
		struct tacho_view view = { 0 };
		const struct tacho_state *state = tacho_history_at(thread->history, moment, &view);

		if (!state || has_gone(thread, state, moment))
			continue;
		tacho_machine_view(machines->host, state->pid, (int32_t)thread->tid, moment, &view);
		visit(context, &view);
	}
}

static void each_mapping(const struct tacho_maps *maps,
			 void (*visit)(void *context, const struct tacho_map *map), void *context)
{
	for (; maps; maps = maps->higher) {
		each_mapping(maps->lower, visit, context);
		visit(context, &maps->map);
	}
}

void tacho_machines_each_mapping(const struct tacho_machines *machines,
				 void (*visit)(void *context, const struct tacho_map *map),
				 void *context)
{
	for (uint32_t i = 0; i < machines->host->threads.count; i++) {
		const struct machine_thread *thread = tacho_table_at(&machines->host->threads, i);
		const struct tacho_state *latest = thread->exit_position == NO_EXIT
							   ? tacho_history_latest(thread->history)
							   : NULL;
		const struct tacho_state *space =
			latest ? tacho_history_latest(latest->space) : NULL;

		if (!space)
			continue;

		/* The first thread stands for the others, unless it has exited before them. */
		const struct machine_thread *leader = find_thread(machines->host, latest->pid);
		if (!leader || leader == thread || leader->exit_position != NO_EXIT)
			each_mapping(space->maps, visit, context);
	}
}

struct tacho_process *tacho_machines_process(const struct tacho_machines *machines, int32_t pid)
{
	const struct tacho_state *latest =
		tacho_history_latest(thread_history(machines->host, pid));

	return latest ? latest->space->process : NULL;
}

struct tacho_life *tacho_machines_life(const struct tacho_machines *machines, int32_t pid)
{
	const struct tacho_process *process = tacho_machines_process(machines, pid);

	return process ? process->life : NULL;
}

struct tacho_label_history *tacho_machines_labels(const struct tacho_machines *machines)
{
	return (struct tacho_label_history *)&machines->labels;
}

const char *tacho_machines_comm(const struct tacho_machines *machines, uint32_t comm,
				char buffer[TACHO_COMM_BUFFER])
{
	if (!(comm & TACHO_COMM_UNNAMED))
		return tacho_strings_at(&machines->names, comm);
	snprintf(buffer, TACHO_COMM_BUFFER, ":%d", tacho_comm_tid(comm));
	return buffer;
}

uint32_t tacho_machines_first_comm(const struct tacho_machines *machines, int32_t tid)
{
	const struct machine_thread *thread = find_thread(machines->host, tid);

	return thread ? thread->first_comm : comm_on_demand(tid);
}

uint32_t tacho_machines_last_comm(const struct tacho_machines *machines, int32_t tid)
{
	const struct machine_thread *thread = find_thread(machines->host, tid);

	return thread ? thread->last_comm : comm_on_demand(tid);
}

const char *tacho_machines_cgroup(const struct tacho_machines *machines, uint64_t id)
{
	const struct machine_pair *entry = tacho_table_find(&machines->cgroups, &id);

	return entry ? entry->value : NULL;
}

bool tacho_machine_is_guest(const struct tacho_machine *machine)
{
	return machine->pid != HOST_PID;
}

int32_t tacho_machine_pid(const struct tacho_machine *machine)
{
	return machine->pid;
}
