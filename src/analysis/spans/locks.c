#include "analysis/spans/locks.h"

#include <fnmatch.h>

#include "binary/symtab.h"
#include "stream/resolver.h"

/* The flags of lock:contention_begin. */
enum {
	SPIN = 1 << 0,
	READ = 1 << 1,
	WRITE = 1 << 2,
	REAL_TIME = 1 << 3,
	PER_CPU = 1 << 4,
	MUTEX = 1 << 5,
	FLAG_SETS = 1 << 6,
};

static const char *const type_names[FLAG_SETS] = {
	[0] = "semaphore",
	[SPIN] = "spinlock",
	[SPIN | READ] = "rwlock:R",
	[SPIN | WRITE] = "rwlock:W",
	[READ] = "rwsem:R",
	[WRITE] = "rwsem:W",
	[REAL_TIME] = "rtmutex",
	[REAL_TIME | READ] = "rwlock-rt:R",
	[REAL_TIME | WRITE] = "rwlock-rt:W",
	[PER_CPU | READ] = "pcpu-sem:R",
	[PER_CPU | WRITE] = "pcpu-sem:W",
	[MUTEX] = "mutex",
	[MUTEX | SPIN] = "mutex",
};

void tacho_locks_fini(struct tacho_locks *locks)
{
	tacho_vec_fini(&locks->rows);
	tacho_vec_fini(&locks->frames);
	tacho_vec_fini(&locks->key);
	tacho_strings_fini(&locks->keys);
	tacho_span_stage_fini(&locks->stage);
}

struct tacho_error *tacho_lock_types_parse(const char *list, uint64_t *types)
{
	do {
		const size_t length = strcspn(list, ",");
		uint64_t found = 0;

		for (size_t flags = 0; flags < FLAG_SETS; flags++) {
			const char *name = type_names[flags];

			if (name && strncmp(name, list, length) == 0 &&
			    (!name[length] || name[length] == ':'))
				found |= UINT64_C(1) << flags;
		}
		if (!found)
			return tacho_error_new(
				TACHO_ERR_INVALID,
				"the types are spinlock, mutex, rtmutex, semaphore, and with or "
				"without :R or :W, rwsem, rwlock, rwlock-rt and pcpu-sem",
				"'%.*s' is not a type of lock", (int)length, list);
		*types |= found;
		list += length;
	} while (*list++);
	return NULL;
}

/* Those that take a lock or sleep for it, which no caller is named after. */
static bool takes_locks(const char *function)
{
	static const char *const patterns[] = {
		"*queued_*_lock_slowpath*",
		"_raw_*lock*",
		"do_raw_*lock*",
		"*mutex_lock*",
		"*rt_mutex_*",
		"rt_*_lock*",
		"rtlock_*",
		"*rwbase_*",
		"rwsem_down_*",
		"down",
		"down_*",
		"__down*",
		"___down*",
		"*percpu_down_*",
		"percpu_rwsem_wait",
		"*trace*_contention_begin*",
		"schedule*",
		"__schedule",
		"preempt_schedule*",
	};

	for (size_t i = 0; i < TACHO_COUNT(patterns); i++)
		if (fnmatch(patterns[i], function, 0) == 0)
			return true;
	return false;
}

static void name_row(struct tacho_lock_row *row, const struct tacho_location *location)
{
	const struct tacho_symbol *symbol =
		location->image ? tacho_image_symbol(location->image, tacho_location_code(location))
				: NULL;

	row->symbol = symbol ? tacho_symbol_name(location->image, symbol) : NULL;
	row->symbol_offset = symbol ? location->offset - symbol->start : 0;
}

static void name_caller(const struct tacho_locks *locks, struct tacho_lock_row *row)
{
	for (size_t i = locks->opts.stack_skip; i < locks->frames.count; i++) {
		name_row(row, &locks->frames.items[i]);
		if (row->symbol && !takes_locks(row->symbol))
			return;
	}
	row->symbol = NULL;
}

static void name_variable(const struct tacho_span_sample *sample, struct tacho_lock_row *row)
{
	const struct tacho_view *view = tacho_sample_view(sample->sample, sample->machine);
	const struct tacho_image *code = tacho_sample_location(sample->sample, view).image;
	struct tacho_location variable =
		tacho_location_at(view, PERF_RECORD_MISC_KERNEL, row->address, 0);

	/* The kernel's mapping may end with its code. */
	if (!variable.image && code && code->spec.kind == TACHO_IMAGE_KERNEL)
		variable.image = code;
	name_row(row, &variable);
	/* Without CONFIG_KALLSYMS_ALL, only such markers as _etext come before a variable. */
	if (row->symbol && (*row->symbol == '_' || tacho_is_boundary_name(row->symbol)))
		name_row(row, &(struct tacho_location){ 0 });
}

/* Leaves the frames in `frames`, and adds the addresses of those that count to `key`. */
static struct tacho_error *add_stack(struct tacho_locks *locks,
				     const struct tacho_span_sample *sample)
{
	const struct tacho_view *view = tacho_sample_view(sample->sample, sample->machine);
	struct tacho_chain chain;

	if (!tacho_event_has_stacks(sample->sample->record->event))
		return tacho_error_new(
			TACHO_ERR_INVALID, "use -t or -l, or record with 'tacho lock record'",
			"%s has no stacks, so the callers are unknown", locks->stage.stream->name);
	TACHO_TRY(
		tacho_chain_build(&sample->sample->resolver->chains, sample->sample, view, &chain));
	if (!tacho_chain_locations(&chain, view, sample->time_ns, &locks->frames))
		return tacho_error_no_memory();
	locks->frames.count = TACHO_MIN(locks->frames.count, locks->opts.max_stack);
	for (size_t i = locks->opts.stack_skip; i < locks->frames.count; i++)
		if (!tacho_vec_push(&locks->key, locks->frames.items[i].address))
			return tacho_error_no_memory();
	return NULL;
}

static struct tacho_error *add_row(struct tacho_locks *locks,
				   const struct tacho_span_sample *sample, const char *type)
{
	struct tacho_lock_row row = { .type = type,
				      .thread = sample->thread,
				      .address = sample->fields[0].number };

	if (locks->opts.grouping == TACHO_LOCKS_BY_STACK)
		name_caller(locks, &row);
	else if (locks->opts.grouping == TACHO_LOCKS_BY_ADDRESS)
		name_variable(sample, &row);
	return tacho_vec_push(&locks->rows, row) ? NULL : tacho_error_no_memory();
}

static struct tacho_error *take_begin(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_locks *locks = state;
	const uint64_t address = sample->fields[0].number, flags = sample->fields[1].number;
	const char *type = flags < FLAG_SETS && type_names[flags] ? type_names[flags] : "unknown";
	const uint64_t keys[] = { [TACHO_LOCKS_BY_STACK] = (uintptr_t)type,
				  [TACHO_LOCKS_BY_THREAD] = sample->thread->index,
				  [TACHO_LOCKS_BY_ADDRESS] = address };

	/* A mutex begins again each time that it changes between spinning and sleeping. */
	if (tacho_span_find(sample->thread, address) ||
	    (locks->opts.types && (flags >= FLAG_SETS || !(locks->opts.types >> flags & 1))))
		return NULL;
	locks->key.count = 0;
	if (!tacho_vec_push(&locks->key, keys[locks->opts.grouping]))
		return tacho_error_no_memory();
	if (locks->opts.grouping == TACHO_LOCKS_BY_STACK)
		TACHO_TRY(add_stack(locks, sample));

	const uint32_t row = tacho_strings_add(&locks->keys, locks->key.items,
					       locks->key.count * sizeof(uint64_t));
	if (row == TACHO_NO_ID)
		return tacho_error_no_memory();
	if (row == locks->rows.count)
		TACHO_TRY(add_row(locks, sample, type));
	locks->rows.items[row].contended++;
	return tacho_span_begin(sample->thread,
				(struct tacho_open_span){ address, sample->time_ns, row });
}

static struct tacho_error *take_end(void *state, const struct tacho_span_sample *sample)
{
	struct tacho_locks *locks = state;
	const uint64_t address = sample->fields[0].number;
	const struct tacho_open_span *open = tacho_span_find(sample->thread, address);
	struct tacho_lock_row *row = open ? &locks->rows.items[open->detail] : NULL;
	struct tacho_span wait;

	if (row && tacho_span_end(sample->thread, address, sample->time_ns, &wait))
		tacho_span_totals_add(&row->waits, wait);
	return NULL;
}

struct tacho_error *tacho_locks_run(struct tacho_locks *locks, struct tacho_stream *stream)
{
	static const struct tacho_span_source sources[] = {
		{ "lock:contention_begin", { "lock_addr", "flags" }, take_begin, .required = true },
		{ "lock:contention_end", { "lock_addr" }, take_end, .required = true },
		{ 0 },
	};
	static const struct tacho_span_kind kind = { sources,
						     .remedy = "record with 'tacho lock record'" };

	locks->stage = (struct tacho_span_stage){ &kind, .state = locks };
	return tacho_span_stage_run(&locks->stage, stream);
}
