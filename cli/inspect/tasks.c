/* The tree of threads, and their mappings, as text. */
#include <inttypes.h>
#include <sys/mman.h>

#include "format/describe.h"
#include "inspect/inspect.h"
#include "stream/tasks.h"
#include "terminal.h"

struct task_printer {
	struct tacho_text *out;
	bool with_maps;
};

static void print_maps(const struct tacho_maps *maps, size_t indent, struct tacho_text *out)
{
	for (; maps; maps = maps->higher) {
		const struct tacho_map *map = &maps->map;

		print_maps(maps->lower, indent, out);
		tacho_text_repeat(out, ' ', (ptrdiff_t)indent);
		tacho_text_printf(out, "%" PRIx64 "-%" PRIx64 " %c%c%c%c %08" PRIx64 " ",
				  map->start, map->end, map->prot & PROT_READ ? 'r' : '-',
				  map->prot & PROT_WRITE ? 'w' : '-',
				  map->prot & PROT_EXEC ? 'x' : '-', map->is_shared ? 's' : 'p',
				  map->start - map->bias);
		if (map->image->spec.build_id.size)
			tacho_describe_build_id(out, &map->image->spec.build_id);
		else
			tacho_text_decimal(out, map->image->spec.inode, 0, ' ');
		tacho_text_char(out, ' ');
		tacho_text_name(out, map->image->spec.path);
		tacho_text_char(out, '\n');
	}
}

static struct tacho_error *print_task(void *context, const struct tacho_listed_task *task)
{
	const struct task_printer *printer = context;
	struct tacho_text *out = printer->out;
	const size_t start = out->length;

	tacho_text_printf(out, "  %8d %8d %8d |", task->pid, task->tid, task->parent_tid);
	tacho_text_repeat(out, ' ', (ptrdiff_t)task->depth);

	const size_t indent = out->length - start + 2;
	tacho_text_name(out, task->name);
	tacho_text_char(out, '\n');
	if (printer->with_maps)
		print_maps(task->maps, indent, out);
	return cli_flush_if_full(out);
}

struct tacho_error *cli_print_tasks(struct tacho_stream *stream, bool with_maps,
				    struct tacho_text *out)
{
	tacho_text_printf(out, "# %8s %8s %8s  comm\n", "pid", "tid", "ppid");
	return tacho_stream_each_task(stream, print_task, &(struct task_printer){ out, with_maps });
}
