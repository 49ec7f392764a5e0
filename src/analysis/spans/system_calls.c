#include "analysis/spans/system_calls.h"

#include "analysis/spans/descriptor_effects.h"
#include "analysis/spans/path_arguments.h"
#include "format/syscall_text.h"

#define REMEDY "record with 'tacho trace record'"
#define CALL 0 /* the key of a thread's one span */

struct traced_process {
	struct tacho_descriptor_paths descriptors;
	bool is_32_bit;
	bool exiting;
	bool mixed_descriptors;		   /* so they cannot be followed */
	struct tacho_span_thread *in_exec; /* a thread, or NULL */
};

struct tacho_known_process {
	int32_t pid;
	struct tacho_descriptor_paths descriptors;
};

struct traced_thread {
	struct tacho_system_call call; /* the latest, whose span is open until it ends */
	struct traced_process *process;
	uint64_t events;

	/* Its arguments' paths. Those from memory may come before the call's entry, or after. */
	struct tacho_text paths[TACHO_SYSCALL_ARGUMENTS];
	struct traced_argument {
		const struct tacho_call_type *of; /* NULL: the text is of no use */
		uint64_t value;
	} known[TACHO_SYSCALL_ARGUMENTS];
};

struct traced_process_slot {
	int64_t pid;
	struct traced_process *process;
};

struct traced_type_slot {
	struct traced_type_key {
		int64_t number;
		uint64_t is_32_bit;
	} key;
	const struct tacho_call_type *type;
};

static void thread_fini(void *own)
{
	struct traced_thread *traced = own;

	for (size_t i = 0; i < TACHO_SYSCALL_ARGUMENTS; i++)
		tacho_text_fini(&traced->paths[i]);
}

/* Any of their calls may be missing. */
static void forget_descriptors(void *state)
{
	const struct tacho_system_calls *calls = state;

	for (uint32_t i = 0; i < calls->processes.count; i++) {
		const struct traced_process_slot *slot = tacho_table_at(&calls->processes, i);

		if (slot->process)
			tacho_descriptor_paths_fini(&slot->process->descriptors);
	}
}

void tacho_system_calls_fini(struct tacho_system_calls *calls)
{
	forget_descriptors(calls);
	tacho_vec_each(known, &calls->known)
		tacho_descriptor_paths_fini(&known->descriptors);
	for (uint32_t i = 0; i < calls->totals.count; i++)
		tacho_vec_fini(
			&((struct tacho_call_totals *)tacho_table_at(&calls->totals, i))->errnos);
	tacho_vec_fini(&calls->known);
	tacho_table_fini(&calls->totals);
	tacho_table_fini(&calls->types);
	tacho_table_fini(&calls->processes);
	tacho_span_stage_fini(&calls->stage);
	tacho_arena_fini(&calls->arena);
	tacho_call_selection_fini(&calls->opts.selection);
	tacho_vec_fini(&calls->opts.hidden_pids);
}

/* These return NULL without memory. */

static struct traced_process *find_process(struct tacho_system_calls *calls, int32_t pid)
{
	struct traced_process_slot *slot = tacho_table_get(&calls->processes, &(int64_t){ pid });

	if (slot && !slot->process)
		slot->process = tacho_arena_new(&calls->arena, struct traced_process);
	return slot ? slot->process : NULL;
}

static struct traced_process *process_of(struct tacho_system_calls *calls,
					 const struct tacho_span_thread *thread)
{
	struct traced_thread *traced = thread->own;

	if (!traced->process)
		traced->process = find_process(calls, thread->pid);
	return traced->process;
}

static const struct tacho_call_type *find_type(struct tacho_system_calls *calls,
					       const struct tacho_span_sample *sample)
{
	const struct traced_process *process = process_of(calls, sample->thread);
	const int64_t number = (int32_t)sample->fields[0].number;
	struct traced_type_slot *slot =
		process ? tacho_table_get(&calls->types,
					  &(struct traced_type_key){ number, process->is_32_bit })
			: NULL;

	if (slot && !slot->type) {
		const struct tacho_call_type type =
			tacho_call_type(process->is_32_bit ? tacho_syscalls_compat(calls->syscalls)
							   : calls->syscalls,
					number, &calls->opts.selection);

		slot->type = tacho_arena_copy(&calls->arena, &type, sizeof(type));
	}
	return slot ? slot->type : NULL;
}

static bool is_wanted(const struct tacho_system_calls *calls, const struct tacho_system_call *call)
{
	return call->type->selected &&
	       (!calls->opts.hidden_pids.count ||
		!tacho_ids_has(&calls->opts.hidden_pids, call->thread->pid));
}

static void count_event(struct tacho_system_calls *calls, const struct tacho_span_sample *sample)
{
	struct traced_thread *traced = sample->thread->own;

	traced->events++;
	if (!calls->events++)
		calls->first_ns = sample->time_ns;
}

uint64_t tacho_system_calls_events_of(const struct tacho_span_thread *thread)
{
	return ((const struct traced_thread *)thread->own)->events;
}

static void find_paths(struct traced_thread *traced)
{
	struct tacho_system_call *call = &traced->call;

	for (size_t i = 0; i < TACHO_SYSCALL_ARGUMENTS; i++)
		call->paths[i] = call->has_start && traced->known[i].of == call->type &&
						 traced->known[i].value == call->values[i]
					 ? tacho_text_string(&traced->paths[i])
					 : NULL;
}

static struct tacho_error *keep_path(struct traced_thread *traced, size_t index,
				     struct traced_argument argument, struct tacho_bytes path)
{
	traced->known[index] = path.data ? argument : (struct traced_argument){ 0 };
	traced->paths[index].length = 0;
	tacho_text_append(&traced->paths[index], path.data, path.data ? path.size : 0);
	return tacho_text_check(&traced->paths[index]);
}

struct tacho_error *tacho_system_calls_show_unfinished(struct tacho_system_calls *calls)
{
	if (!calls->newest)
		return NULL;

	struct traced_thread *traced = TACHO_STEAL(calls->newest)->own;
	find_paths(traced);
	TACHO_TRY(calls->opts.show(calls->opts.context, &traced->call));
	traced->call.continued = true;
	return NULL;
}

static struct tacho_error *show_end(struct tacho_system_calls *calls,
				    const struct tacho_span_thread *thread)
{
	struct traced_thread *traced = thread->own;

	if (calls->newest == thread)
		calls->newest = NULL;
	find_paths(traced);
	memset(traced->known, 0, sizeof(traced->known));
	return is_wanted(calls, &traced->call)
		       ? calls->opts.show(calls->opts.context, &traced->call)
		       : NULL;
}

static struct tacho_error *follow_descriptors(struct traced_thread *traced)
{
	const struct tacho_system_call *call = &traced->call;
	const struct tacho_syscall_arguments *arguments = &call->type->arguments;
	struct tacho_descriptor_paths *descriptors = &traced->process->descriptors;

	for (size_t i = 0; i < arguments->count; i++) {
		const enum tacho_argument_kind kind = arguments->items[i].kind;
		const struct tacho_descriptor_path *known =
			kind == TACHO_ARGUMENT_FD || kind == TACHO_ARGUMENT_DIRFD
				? tacho_descriptor_paths_find(descriptors,
							      (uint32_t)call->values[i],
							      call->span.start_ns)
				: NULL;

		if (known)
			TACHO_TRY(keep_path(
				traced, i, (struct traced_argument){ call->type, call->values[i] },
				(struct tacho_bytes){ known->path, strlen(known->path) }));
		else if (kind != TACHO_ARGUMENT_PATH)
			traced->known[i].of = NULL;
	}
	tacho_descriptor_paths_before(descriptors, call);
	if (tacho_call_mixes_descriptors(call)) {
		traced->process->mixed_descriptors = true;
		tacho_descriptor_paths_fini(descriptors);
	}
	return NULL;
}

static void read_values(const struct tacho_span_sample *sample, bool is_32_bit, uint64_t *out)
{
	const struct tacho_bytes bytes = sample->fields[1].bytes;
	const bool is_wide = bytes.size >= TACHO_SYSCALL_ARGUMENTS * sizeof(uint64_t);
	struct tacho_cursor cur = { bytes.data, bytes.size, sample->sample->record->swapped,
				    false };

	for (size_t i = 0; i < TACHO_SYSCALL_ARGUMENTS; i++)
		out[i] = (is_wide ? tacho_cursor_u64(&cur) : tacho_cursor_u32(&cur)) &
			 (is_32_bit ? UINT32_MAX : UINT64_MAX);
}

static struct tacho_error *show_entry(struct tacho_system_calls *calls,
				      const struct tacho_span_sample *sample)
{
	struct traced_thread *traced = sample->thread->own;
	const enum tacho_call_effect effect = traced->call.type->effect;

	read_values(sample, traced->process->is_32_bit, traced->call.values);
	if (calls->follows_descriptors)
		TACHO_TRY(follow_descriptors(traced));
	if (!is_wanted(calls, &traced->call))
		return NULL;
	TACHO_TRY(tacho_system_calls_show_unfinished(calls));
	calls->newest = sample->thread;
	if (effect != TACHO_EFFECT_EXIT && effect != TACHO_EFFECT_EXIT_GROUP)
		return NULL;
	traced->call.state = TACHO_CALL_NEVER_RETURNS;
	return show_end(calls, sample->thread);
}

static struct tacho_error *take_entry(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_system_calls *calls = state;
	struct traced_thread *traced = sample->thread->own;
	const struct tacho_call_type *type = find_type(calls, sample);

	if (!type)
		return tacho_error_no_memory();
	if (calls->newest == sample->thread)
		TACHO_TRY(tacho_system_calls_show_unfinished(calls));
	traced->call = (struct tacho_system_call){ .thread = sample->thread,
						   .type = type,
						   .has_start = true,
						   .span = { sample->time_ns, sample->time_ns } };
	traced->process->exiting |= type->effect == TACHO_EFFECT_EXIT_GROUP;
	if (type->effect == TACHO_EFFECT_EXEC)
		traced->process->in_exec = sample->thread;
	if (is_wanted(calls, &traced->call))
		count_event(calls, sample);
	TACHO_TRY(tacho_span_begin(sample->thread,
				   (struct tacho_open_span){ CALL, sample->time_ns, 0 }));
	return calls->opts.show ? show_entry(calls, sample) : NULL;
}

static struct tacho_error *take_paths(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_system_calls *calls = state;
	const struct tacho_call_type *type = find_type(calls, sample);

	if (!type)
		return tacho_error_no_memory();
	for (size_t i = 0; calls->opts.show && i < type->arguments.count; i++) {
		struct traced_argument argument = { .of = type };

		if (type->arguments.items[i].kind != TACHO_ARGUMENT_PATH)
			continue;

		const struct tacho_bytes path = tacho_path_argument(sample, i, &argument.value);
		TACHO_TRY(keep_path(sample->thread->own, i, argument, path));
	}
	return NULL;
}

static bool count_errno(struct tacho_call_totals *totals, int errnum)
{
	totals->errors++;
	tacho_vec_each(known, &totals->errnos) {
		if (known->errnum == errnum) {
			known->count++;
			return true;
		}
	}
	return tacho_vec_push(&totals->errnos, (struct tacho_errno_count){ errnum, 1 });
}

static struct tacho_error *add_to_totals(struct tacho_system_calls *calls,
					 const struct tacho_system_call *call)
{
	const enum tacho_call_effect effect = call->type->effect;
	const struct tacho_call_totals_key key = {
		calls->opts.totals == TACHO_TOTALS_BY_THREAD ? call->thread : NULL, call->type
	};
	const int errnum = tacho_syscall_errno(call->result);

	/* A new thread returns from its parent's call. */
	if (!call->has_start && !call->result &&
	    (effect == TACHO_EFFECT_FORK || effect == TACHO_EFFECT_CLONE))
		return NULL;

	struct tacho_call_totals *totals = tacho_table_get(&calls->totals, &key);
	if (!totals || (errnum && !count_errno(totals, errnum)))
		return tacho_error_no_memory();
	totals->calls++;
	if (call->has_start)
		tacho_span_totals_add(&totals->durations, call->span);
	return NULL;
}

/* exec returns under the number that it has in the new program, and sigreturn under -1. */
static bool ends(const struct tacho_call_type *begun, const struct tacho_call_type *returned,
		 int32_t number)
{
	return begun == returned || (begun->effect == TACHO_EFFECT_SIGNAL_RETURN && number < 0) ||
	       (begun->effect == TACHO_EFFECT_EXEC && returned->effect == TACHO_EFFECT_EXEC);
}

/* When one thread exits its process or calls exec, the kernel breaks off the calls of the others.
 */
static bool is_killed(const struct traced_process *process, const struct tacho_system_call *call)
{
	return (process->exiting || (process->in_exec && process->in_exec != call->thread)) &&
	       tacho_syscall_was_interrupted(call->result);
}

static struct tacho_error *take_return(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_system_calls *calls = state;
	struct traced_thread *traced = sample->thread->own;
	struct tacho_system_call *call = &traced->call;
	const struct tacho_call_type *type = find_type(calls, sample);
	const int32_t number = (int32_t)sample->fields[0].number;

	if (!type)
		return tacho_error_no_memory();
	if (!tacho_span_end(sample->thread, CALL, sample->time_ns, &call->span) ||
	    !ends(call->type, type, number)) {
		if (number < 0)
			return NULL;
		if (calls->newest == sample->thread)
			TACHO_TRY(tacho_system_calls_show_unfinished(calls));
		*call = (struct tacho_system_call){ .thread = sample->thread,
						    .type = type,
						    .span = { sample->time_ns, sample->time_ns } };
	}
	call->result = (int64_t)sample->fields[1].number;
	if (traced->process->is_32_bit && tacho_syscall_errno((int32_t)call->result))
		call->result = (int32_t)call->result;
	call->sample = sample->sample;
	call->state =
		is_killed(traced->process, call) ? TACHO_CALL_NEVER_RETURNS : TACHO_CALL_RETURNED;
	if (traced->process->in_exec == sample->thread)
		traced->process->in_exec = NULL;
	if (is_wanted(calls, call)) {
		count_event(calls, sample);
		if (calls->opts.totals && call->state == TACHO_CALL_RETURNED)
			TACHO_TRY(add_to_totals(calls, call));
	}
	if (!calls->opts.show)
		return NULL;
	TACHO_TRY(show_end(calls, sample->thread));
	return calls->follows_descriptors && !traced->process->mixed_descriptors
		       ? tacho_descriptor_paths_after(&traced->process->descriptors, call)
		       : NULL;
}

static struct tacho_error *take_fork(void *state, const struct tacho_task *task)
{
	struct tacho_system_calls *calls = state;

	if (task->pid == task->parent_pid)
		return NULL;

	const struct traced_process *parent = find_process(calls, task->parent_pid);
	struct traced_process *child = find_process(calls, task->pid);
	if (!parent || !child)
		return tacho_error_no_memory();
	tacho_descriptor_paths_fini(&child->descriptors);
	*child = (struct traced_process){ .is_32_bit = parent->is_32_bit,
					  .mixed_descriptors = parent->mixed_descriptors };
	return tacho_descriptor_paths_inherit(&child->descriptors, &parent->descriptors,
					      task->record->time_ns);
}

/* A thread that calls exec takes its leader's tid, and returns under that. */
static struct tacho_error *pass_call(struct tacho_system_calls *calls,
				     struct tacho_span_thread *from, struct tacho_span_thread *to)
{
	struct traced_thread *giver = from->own, *taker = to->own;
	struct tacho_span span;

	TACHO_TRY(tacho_system_calls_show_unfinished(calls));
	taker->call = giver->call;
	taker->call.thread = to;
	to->open.count = 0;
	return tacho_span_end(from, CALL, UINT64_MAX, &span)
		       ? tacho_span_begin(to, (struct tacho_open_span){ CALL, span.start_ns, 0 })
		       : NULL;
}

static struct tacho_error *take_exec(void *state, struct tacho_span_thread *thread)
{
	struct traced_process *process = process_of(state, thread);

	if (!process)
		return tacho_error_no_memory();

	struct tacho_span_thread *caller = TACHO_STEAL(process->in_exec);
	process->mixed_descriptors = false;
	tacho_descriptor_paths_close(&process->descriptors, 0, UINT32_MAX, true);
	return caller && caller != thread ? pass_call(state, caller, thread) : NULL;
}

static struct tacho_error *take_exit(void *state, struct tacho_span_thread *thread)
{
	struct tacho_system_calls *calls = state;
	struct traced_thread *traced = thread->own;

	if (calls->newest == thread)
		TACHO_TRY(tacho_system_calls_show_unfinished(calls));
	if (traced->process && traced->process->exiting)
		tacho_descriptor_paths_fini(&traced->process->descriptors);
	if (traced->process && traced->process->in_exec == thread)
		traced->process->in_exec = NULL;
	thread_fini(traced);
	memset(traced->paths, 0, sizeof(traced->paths));
	memset(traced->known, 0, sizeof(traced->known));
	return NULL;
}

/* Only the place of its vDSO shows that a process has 32 bits. */
static struct tacho_error *take_mmap(void *state, const struct tacho_mmap *mmap)
{
	struct tacho_system_calls *calls = state;
	const char *arch = calls->stage.stream->recording.arch;

	if (!tacho_starts_with(mmap->path, "[vdso"))
		return NULL;

	struct traced_process *process = find_process(calls, mmap->pid);
	if (!process)
		return tacho_error_no_memory();
	process->is_32_bit = mmap->start <= UINT32_MAX && arch && strstr(arch, "64");
	return NULL;
}

struct tacho_error *tacho_system_calls_look_at(struct tacho_system_calls *calls, int32_t pid)
{
	struct tacho_known_process *known = tacho_vec_add(&calls->known);

	if (!known)
		return tacho_error_no_memory();
	known->pid = pid;
	return tacho_descriptor_paths_read(&known->descriptors, pid);
}

static struct tacho_error *start(void *state)
{
	struct tacho_system_calls *calls = state;
	const struct tacho_stream *stream = calls->stage.stream;

	calls->syscalls = tacho_syscalls_find(stream->recording.arch);
	if (!calls->syscalls)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "'tacho script' shows their numbers",
			"the system calls of %s are not known: its architecture is %s",
			stream->name,
			stream->recording.arch ? stream->recording.arch : "not given");
	/* Else a thread that is not recorded may close them. */
	calls->follows_descriptors = true;
	tacho_vec_each(event, &stream->recording.events)
		if ((*event)->attr.type == PERF_TYPE_TRACEPOINT && !(*event)->attr.inherit)
			calls->follows_descriptors = false;
	tacho_vec_each(known, &calls->known) {
		struct traced_process *process = find_process(calls, known->pid);

		if (!process)
			return tacho_error_no_memory();
		tacho_descriptor_paths_fini(&process->descriptors);
		process->descriptors = known->descriptors;
		known->descriptors = (struct tacho_descriptor_paths){ 0 };
	}
	return tacho_call_selection_check(&calls->opts.selection, calls->syscalls);
}

struct tacho_error *tacho_system_calls_run(struct tacho_system_calls *calls,
					   struct tacho_stream *stream)
{
	static const struct tacho_span_source sources[] = {
		{ "raw_syscalls:sys_enter", { "id", "args" }, take_entry, .required = true },
		{ "raw_syscalls:sys_exit", { "id", "ret" }, take_return, .required = true },
		{ "syscalls:sys_enter_*", { "__syscall_nr" }, .take = take_paths },
		{ 0 },
	};
	static const struct tacho_span_kind kind = {
		sources,
		REMEDY,
		sizeof(struct traced_thread),
		thread_fini,
		.start = start,
		.fork = take_fork,
		.exec = take_exec,
		.exit = take_exit,
		.mmap = take_mmap,
		.lost = forget_descriptors,
	};

	calls->stage = (struct tacho_span_stage){ &kind, .state = calls };
	calls->totals = TACHO_TABLE(struct tacho_call_totals_key, struct tacho_call_totals);
	calls->types = TACHO_TABLE(struct traced_type_key, struct traced_type_slot);
	calls->processes = TACHO_TABLE(int64_t, struct traced_process_slot);
	TACHO_TRY(tacho_span_stage_run(&calls->stage, stream));
	return tacho_system_calls_show_unfinished(calls);
}
