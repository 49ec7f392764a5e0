#include "machine/process.h"

static bool is_running(const struct tacho_process *process)
{
	return process->threads || process->children;
}

struct tacho_process *tacho_process_new(uint64_t start_ns, struct tacho_process *parent)
{
	struct tacho_process *process = malloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct tacho_process){ .threads = 1, .references = 1, .start_ns = start_ns };
	if (parent && is_running(parent)) {
		process->parent = parent;
		parent->children++;
		parent->references++;
	}
	return process;
}

void tacho_process_release(struct tacho_process *process)
{
	while (process && !--process->references) {
		struct tacho_process *parent = process->parent;

		free(process);
		process = parent;
	}
}

void tacho_process_exit(struct tacho_process *process, uint32_t threads, uint64_t time_ns)
{
	if (!process->threads)
		return;
	process->threads -= TACHO_MIN(threads, process->threads);
	for (; process && !is_running(process); process = process->parent) {
		if (process->life) {
			process->life->end.time_ns = time_ns;
			process->life->end.reached = true;
		}
		if (process->parent && process->parent->children)
			process->parent->children--;
	}
}
