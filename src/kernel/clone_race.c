#include "kernel/clone_race.h"

#include "base/clock.h"
#include "kernel/proc.h"

#define CLONE_CPU_NS TACHO_NS_PER_MS
#define LOOK_EVERY_US 200

struct parent {
	struct tacho_target_thread thread;
	uint64_t cpu_ns;
	unsigned readings; /* that differed: the first may be a whole tick old, and is no base */
};

typedef TACHO_VEC(struct parent) parents;

static bool may_be_in_clone(struct parent *parent)
{
	char state[32];

	if (!tacho_proc_status(parent->thread.tid, "State", state, sizeof(state)) ||
	    (*state != 'R' && *state != 'D'))
		return false;

	const uint64_t cpu_ns = tacho_proc_thread_cpu_ns(parent->thread.pid, parent->thread.tid);
	if (parent->readings >= 2)
		return cpu_ns - parent->cpu_ns < CLONE_CPU_NS;
	parent->readings += !parent->readings || cpu_ns != parent->cpu_ns;
	parent->cpu_ns = cpu_ns;
	return true;
}

static void await(parents *waiting, uint64_t until_ns)
{
	while (waiting->count && tacho_clock_ns() < until_ns) {
		size_t kept = 0;

		tacho_vec_each(parent, waiting)
			if (may_be_in_clone(parent))
				waiting->items[kept++] = *parent;
		waiting->count = kept;
		if (kept)
			usleep(LOOK_EVERY_US);
	}
}

static struct tacho_error *add(parents *waiting, struct tacho_target_thread thread)
{
	if (thread.tid < 0 || thread.pid == getpid() ||
	    tacho_vec_push(waiting, (struct parent){ .thread = thread }))
		return NULL;
	return tacho_error_no_memory();
}

struct tacho_error *tacho_clones_await(const struct tacho_target *target, size_t first,
				       uint64_t until_ns)
{
	TACHO_AUTOFREE parents waiting = { 0 };

	for (size_t i = first; i < target->threads.count; i++)
		TACHO_TRY(add(&waiting, target->threads.items[i]));
	await(&waiting, until_ns);
	return NULL;
}

static struct tacho_error *add_process(parents *waiting, pid_t pid)
{
	TACHO_AUTOFREE tacho_ids tids = { 0 };

	TACHO_TRY(tacho_proc_threads(pid, &tids));
	tacho_vec_each(tid, &tids)
		TACHO_TRY(add(waiting, (struct tacho_target_thread){ pid, *tid }));
	return NULL;
}

struct tacho_error *tacho_clones_await_all(const struct tacho_target *target, uint64_t until_ns)
{
	TACHO_AUTOFREE parents waiting = { 0 };

	tacho_vec_each(thread, &target->threads)
		if (thread->tid == thread->pid && thread->pid > 0)
			TACHO_TRY(add_process(&waiting, thread->pid));
	await(&waiting, until_ns);
	return NULL;
}
