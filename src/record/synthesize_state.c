#include "record/synthesize_state.h"

#include "kernel/synthesize.h"
#include "machine/mapping.h"

struct statement {
	const struct tacho_machines *machines;
	const struct tacho_recorded_event *event;
	struct tacho_text *out;
	uint64_t time_ns;
	bool of_leaders; /* they come first, as other threads join their address spaces */
};

static void add_mapping(const struct statement *statement, int32_t pid, const struct tacho_map *map)
{
	const struct tacho_record record = { .type = PERF_RECORD_MMAP2,
					     .misc = PERF_RECORD_MISC_USER,
					     .event = statement->event };
	struct tacho_mmap mmap = tacho_mmap_of_map(map);

	mmap.record = &record;
	mmap.pid = mmap.tid = pid;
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
	if (!statement->of_leaders)
		return;
	add_mappings(statement, thread->pid, thread->user);

	const struct tacho_label_history *history = tacho_machines_labels(statement->machines);
	const uint32_t set = tacho_label_history_at(history, thread->pid, statement->time_ns);
	if (set)
		tacho_encode_labels(
			statement->out, statement->event->ids.items[0],
			(struct tacho_labels_change){ thread->pid, 0,
						      tacho_label_history_text(history, set) });
}

void tacho_synthesize_state(const struct tacho_machines *machines, tacho_moment moment,
			    const struct tacho_recorded_event *event, struct tacho_text *out)
{
	const uint64_t time_ns = (uint64_t)(moment >> 64);

	tacho_synthesize_kernel(out, event);
	tacho_synthesize_cgroups(out, event);
	tacho_machines_each_thread(machines, moment, add_thread,
				   &(struct statement){ machines, event, out, time_ns, true });
	tacho_machines_each_thread(machines, moment, add_thread,
				   &(struct statement){ machines, event, out, time_ns, false });
}
