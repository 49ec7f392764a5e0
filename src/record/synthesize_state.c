#include "record/synthesize_state.h"

#include <sys/mman.h>

#include "kernel/synthesize.h"

struct statement {
	const struct tacho_machines *machines;
	const struct tacho_recorded_event *event;
	struct tacho_text *out;
	bool of_leaders; /* they come first, as other threads join their address spaces */
};

static void add_mapping(const struct statement *statement, int32_t pid, const struct tacho_map *map)
{
	const struct tacho_image_spec *spec = &map->image->spec;
	const struct tacho_record record = { .type = PERF_RECORD_MMAP2,
					     .misc = PERF_RECORD_MISC_USER,
					     .event = statement->event };
	const bool is_jit = spec->kind == TACHO_IMAGE_JIT;
	const bool is_data =
		spec->kind == TACHO_IMAGE_OTHER && !tacho_ends_with(spec->path, ".dump");
	struct tacho_mmap mmap = {
		.record = &record,
		.pid = pid,
		.tid = pid,
		.start = map->start,
		.length = map->end - map->start,
		.file_offset = map->start - map->bias,
		.path = is_jit ? "//anon" : spec->path,
		.major = spec->major,
		.minor = spec->minor,
		.inode = spec->inode,
		.generation = spec->generation | (spec->stamped ? TACHO_MMAP_STAMP : 0),
		.build_id = is_jit ? spec->build_id : tacho_image_build_id(map->image),
		.prot = PROT_READ | (is_data ? PROT_WRITE : PROT_EXEC),
		.flags = MAP_PRIVATE,
	};

	if (spec->life)
		tacho_life_stamp(spec->life, &mmap);
	tacho_encode_mmap(statement->out, &mmap);
}

static void add_mappings(const struct statement *statement, int32_t pid,
			 const struct tacho_maps *maps)
{
	for (; maps; maps = maps->higher) {
		add_mappings(statement, pid, maps->lower);
		add_mapping(statement, pid, &maps->map);
	}
}

static void add_thread(void *context, const struct tacho_view *thread)
{
	const struct statement *statement = context;
	const struct tacho_record record = { .type = PERF_RECORD_COMM, .event = statement->event };
	char buffer[TACHO_COMM_BUFFER];
	const struct tacho_comm comm = {
		&record, thread->pid, thread->tid,
		tacho_machines_comm(statement->machines, thread->comm, buffer), false
	};

	if (statement->of_leaders != (thread->pid == thread->tid))
		return;
	if (!(thread->comm & TACHO_COMM_UNNAMED))
		tacho_encode_comm(statement->out, &comm);
	if (statement->of_leaders)
		add_mappings(statement, thread->pid, thread->user);
}

void tacho_synthesize_state(const struct tacho_machines *machines,
			    const struct tacho_recorded_event *event, struct tacho_text *out)
{
	tacho_synthesize_kernel(out, event);
	tacho_synthesize_cgroups(out, event);
	tacho_machines_each_thread(machines, add_thread,
				   &(struct statement){ machines, event, out, true });
	tacho_machines_each_thread(machines, add_thread,
				   &(struct statement){ machines, event, out, false });
}
