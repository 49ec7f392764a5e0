#include "runtime/processes.h"

#include <errno.h>

#include "base/clock.h"
#include "binary/elf/exports.h"
#include "kernel/access.h"
#include "kernel/proc.h"
#include "runtime/cpython/capture.h"
#include "runtime/readers.h"
#include "runtime/sources.h"

#define LINGER_NS (TACHO_NS_PER_S / 2)

static const struct tacho_runtime_ops *const kinds[TACHO_RUNTIME_KINDS] = { &tacho_hotspot,
									    &tacho_v8,
									    &tacho_cpython };

static void free_process(struct tacho_runtime_process *process)
{
	for (struct tacho_attached *at = process->runtimes;
	     at < process->runtimes + TACHO_RUNTIME_KINDS; at++)
		if (at->reader)
			at->ops->detach(at->reader);
	free(process);
}

void tacho_runtime_processes_fini(struct tacho_runtime_processes *processes)
{
	tacho_vec_each(process, &processes->by_pid)
		free_process(*process);
	tacho_vec_fini(&processes->by_pid);
	for (size_t kind = 0; kind < TACHO_RUNTIME_KINDS; kind++)
		if (processes->shared[kind])
			kinds[kind]->free_shared(TACHO_STEAL(processes->shared[kind]));
}

bool tacho_runtime_processes_expect(struct tacho_runtime_processes *processes, const char *name)
{
	const struct tacho_python_capture *python = processes->python;

	for (size_t kind = 0; kind < TACHO_RUNTIME_KINDS; kind++) {
		if (!tacho_starts_with(name, kinds[kind]->library) &&
		    !tacho_starts_with(name, kinds[kind]->program))
			continue;
		if (kinds[kind] == &tacho_cpython && python && python->context)
			python->prepare(python->context);
		return true;
	}
	return false;
}

/* Any program may have one linked in. Other libraries are not opened: most have no samples. */
static void *find_markers(const struct tacho_image *image)
{
	uintptr_t found = 0;
	uint64_t elf_addr, size;

	for (size_t kind = 0; kind < TACHO_RUNTIME_KINDS; kind++)
		if ((!strstr(image->name, ".so") ||
		     tacho_starts_with(image->name, kinds[kind]->library)) &&
		    tacho_image_find_symbol(image, kinds[kind]->marker, &elf_addr, &size))
			found |= 1U << kind;
	return (void *)found;
}

static void keep_markers(void *found)
{
	(void)found;
}

static size_t read_memory(const struct tacho_runtime_target *target, uint64_t runtime_addr,
			  void *out, size_t size)
{
	return tacho_proc_read_memory(target->pid, runtime_addr, out, size);
}

static uint64_t find_symbol(const struct tacho_runtime_target *target, const char *name,
			    uint64_t *out_size)
{
	uint64_t elf_addr, size;

	return tacho_image_find_symbol(target->image, name, &elf_addr, out_size ? out_size : &size)
		       ? elf_addr + target->load_bias
		       : 0;
}

struct process_search {
	struct tacho_runtime_processes *processes;
	struct tacho_runtime_process *process;
	const struct tacho_arch *arch;
	uint32_t execs;
};

static void search_map(const struct process_search *search, const struct tacho_map *map)
{
	static const struct tacho_image_part part = { TACHO_PART_RUNTIMES, find_markers,
						      keep_markers };
	const uintptr_t markers = map->image->spec.kind == TACHO_IMAGE_ELF
					  ? (uintptr_t)tacho_image_part(map->image, &part)
					  : 0;
	/* A mapping starts at a page, which may be before its segment does. */
	const uint64_t middle = map->start + (map->end - map->start) / 2;
	uint64_t elf_addr;

	for (size_t kind = 0; markers && kind < TACHO_RUNTIME_KINDS; kind++) {
		struct tacho_attached *attached = &search->process->runtimes[kind];

		/* V8 maps a part of its own code a second time, so go by the largest mapping. */
		if (!(markers >> kind & 1) || attached->reader || attached->refused ||
		    map->end - map->start <= attached->mapped_bytes ||
		    !tacho_image_elf_addr(map->image, middle - map->bias, &elf_addr))
			continue;
		attached->ops = kinds[kind];
		attached->mapped_bytes = map->end - map->start;
		attached->target = (struct tacho_runtime_target){
			.pid = search->process->pid,
			.arch = search->arch,
			.image = map->image,
			.functions = search->processes->functions,
			.shared = &search->processes->shared[kind],
			.python = search->processes->python,
			.read = read_memory,
			.symbol = find_symbol,
			.load_bias = middle - elf_addr,
		};
	}
}

static void search_maps(const struct process_search *search, const struct tacho_maps *maps)
{
	for (; maps; maps = maps->higher) {
		search_maps(search, maps->lower);
		if (maps->map.execs == search->execs)
			search_map(search, &maps->map);
	}
}

static void attach(struct tacho_attached *attached, struct tacho_diagnostics *diagnostics)
{
	const struct tacho_runtime_target *target = &attached->target;
	struct tacho_error *err = NULL;
	char byte;

	errno = 0;
	if (tacho_runtime_read(target, find_symbol(target, attached->ops->marker, NULL), &byte, 1))
		err = attached->ops->attach(target, &attached->reader);
	else if (errno == EPERM)
		err = tacho_access_explain_memory_denial();
	attached->refused = err;
	if (err)
		tacho_warn_error(diagnostics, TACHO_WARN_RUNTIME_UNSUPPORTED,
				 target->image->spec.path,
				 tacho_error_within(err, "no %s frames from %s",
						    attached->ops->name, target->image->spec.path));
}

/* Where the pid is in the list, or would be. */
static size_t position_of(const struct tacho_runtime_processes *processes, int32_t pid)
{
	size_t low = 0, high = processes->by_pid.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (processes->by_pid.items[middle]->pid < pid)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct tacho_runtime_process *get_process(struct tacho_runtime_processes *processes,
						 int32_t pid)
{
	const size_t at = position_of(processes, pid), after = processes->by_pid.count - at;

	if (after && processes->by_pid.items[at]->pid == pid)
		return processes->by_pid.items[at];

	struct tacho_runtime_process *process = calloc(1, sizeof(*process));
	if (!process || !tacho_vec_push(&processes->by_pid, process)) {
		free(process);
		return NULL;
	}
	memmove(processes->by_pid.items + at + 1, processes->by_pid.items + at,
		after * sizeof(void *));
	process->pid = pid;
	return processes->by_pid.items[at] = process;
}

const struct tacho_runtime_process *tacho_runtime_processes_find(
	struct tacho_runtime_processes *processes, const struct tacho_view *thread,
	const struct tacho_arch *arch)
{
	struct tacho_runtime_process *process = get_process(processes, thread->pid);
	bool has_runtime = false;

	if (!process)
		return NULL;
	if (process->searched_version != thread->user_version)
		search_maps(&(struct process_search){ processes, process, arch, thread->execs },
			    thread->user);
	process->searched_version = thread->user_version;
	for (struct tacho_attached *at = process->runtimes;
	     at < process->runtimes + TACHO_RUNTIME_KINDS; at++) {
		if (at->ops && !process->origin.latest_ns)
			process->origin = tacho_source_origin_of_process(process->pid);
		if (at->ops && !at->reader && !at->refused)
			attach(at, processes->diagnostics);
		has_runtime |= at->ops && !at->refused;
	}
	return has_runtime ? process : NULL;
}

bool tacho_runtime_processes_is_native(const struct tacho_runtime_processes *processes,
				       const struct tacho_view *thread)
{
	const size_t at = position_of(processes, thread->pid);
	const struct tacho_runtime_process *process =
		at < processes->by_pid.count ? processes->by_pid.items[at] : NULL;

	if (!process || process->pid != thread->pid ||
	    process->searched_version != thread->user_version)
		return false;
	for (size_t kind = 0; kind < TACHO_RUNTIME_KINDS; kind++)
		if (process->runtimes[kind].ops && !process->runtimes[kind].refused)
			return false;
	return true;
}

void tacho_runtime_processes_forget(struct tacho_runtime_processes *processes, int32_t pid)
{
	const size_t at = position_of(processes, pid);

	if (at == processes->by_pid.count || processes->by_pid.items[at]->pid != pid)
		return;
	free_process(processes->by_pid.items[at]);
	memmove(processes->by_pid.items + at, processes->by_pid.items + at + 1,
		(--processes->by_pid.count - at) * sizeof(void *));
}

void tacho_runtime_processes_exit(struct tacho_runtime_processes *processes, int32_t pid,
				  uint64_t time_ns)
{
	const size_t at = position_of(processes, pid);

	if (at < processes->by_pid.count && processes->by_pid.items[at]->pid == pid)
		processes->by_pid.items[at]->exited_ns = time_ns;
}

void tacho_runtime_processes_retire(struct tacho_runtime_processes *processes, uint64_t time_ns)
{
	size_t kept = 0;

	tacho_vec_each(process, &processes->by_pid)
		if ((*process)->exited_ns && (*process)->exited_ns + LINGER_NS < time_ns)
			free_process(*process);
		else
			processes->by_pid.items[kept++] = *process;
	processes->by_pid.count = kept;
}
