#include "record/unsampled.h"

#include "base/clock.h"
#include "format/decode.h"
#include "stream/spans.h"

/* A whole CPU's events can sample a process for a moment after its exit. */
#define LAST_SAMPLE_NS (10 * TACHO_NS_PER_MS)

struct passing_process {
	int64_t pid;
	uint64_t exit_ns; /* 0: it goes on */
	int32_t parent;
	bool is_born, is_needed;
};

/* How the bodies of FORK and EXIT start. Those of COMM, MMAP and MMAP2 start with `pid` too. */
struct task_ids {
	int32_t pid, parent_pid, tid;
};

static bool is_about_a_life(uint32_t type)
{
	return type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
}

static struct task_ids ids_in(const char *record)
{
	struct task_ids ids;

	memcpy(&ids, record + sizeof(struct perf_event_header), sizeof(ids));
	return ids;
}

/* 0 if it has none. */
static int32_t sampled_pid(const struct tacho_recording *recording, const char *record,
			   struct perf_event_header header)
{
	const struct tacho_recorded_event *event = tacho_peek_event(recording, record, header);
	const uint64_t type = event ? event->attr.sample_type : 0;
	const size_t words = !!(type & PERF_SAMPLE_IDENTIFIER) + !!(type & PERF_SAMPLE_IP);

	return type & PERF_SAMPLE_TID ? ids_in(record + words * sizeof(uint64_t)).pid : 0;
}

static bool take(struct tacho_table *processes, uint32_t type, struct task_ids ids,
		 uint64_t time_ns)
{
	const uint32_t known = processes->count;
	struct passing_process *process = tacho_table_get(processes, &(int64_t){ ids.pid });

	if (!process)
		return false;
	if (type == PERF_RECORD_FORK && processes->count > known && ids.pid == ids.tid) {
		process->is_born = true;
		process->parent = ids.parent_pid;
	} else if (type == PERF_RECORD_EXIT && ids.pid == ids.tid) {
		process->exit_ns = time_ns;
	} else if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_FORK) {
		/* A second fork is of a thread, which may outlive the first, or a new life. */
		process->is_needed = true;
		process = type == PERF_RECORD_FORK
				  ? tacho_table_get(processes, &(int64_t){ ids.parent_pid })
				  : process;
		if (process)
			process->is_needed = true;
	}
	return process;
}

static bool find_needed(const struct tacho_recording *recording, const struct tacho_text *records,
			struct tacho_table *processes)
{
	struct perf_event_header header;
	uint64_t newest_ns = 0;

	for (size_t at = 0; at < records->length; at += header.size) {
		const char *record = records->bytes + at;

		header = tacho_peek_header(record, false);
		if (header.type != PERF_RECORD_SAMPLE && !is_about_a_life(header.type))
			continue;

		const struct task_ids ids =
			header.type == PERF_RECORD_SAMPLE
				? (struct task_ids){ .pid = sampled_pid(recording, record, header) }
				: ids_in(record);
		const uint64_t time_ns = tacho_peek_time(recording, record, header);

		newest_ns = TACHO_MAX(newest_ns, time_ns);
		if (!take(processes, header.type, ids, time_ns))
			return false;
	}
	/* A child comes after its parent, whose name and mappings it starts with. */
	for (uint32_t id = processes->count; id--;) {
		struct passing_process *process = tacho_table_at(processes, id);
		struct passing_process *parent =
			tacho_table_find(processes, &(int64_t){ process->parent });

		process->is_needed |= !process->is_born || !process->exit_ns ||
				      process->exit_ns + LAST_SAMPLE_NS > newest_ns;
		if (process->is_needed && process->is_born && parent)
			parent->is_needed = true;
	}
	return true;
}

void tacho_copy_without_unsampled(const struct tacho_recording *recording,
				  const struct tacho_text *records, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_table) processes = TACHO_TABLE(int64_t, struct passing_process);
	/* A wait may be written long after its thread has gone. */
	const bool is_known = !tacho_recording_has_spans(recording) &&
			      find_needed(recording, records, &processes);
	struct perf_event_header header;

	for (size_t at = 0; at < records->length; at += header.size) {
		const char *record = records->bytes + at;

		header = tacho_peek_header(record, false);

		const struct passing_process *process =
			is_known && is_about_a_life(header.type)
				? tacho_table_find(&processes, &(int64_t){ ids_in(record).pid })
				: NULL;
		if (!process || process->is_needed)
			tacho_text_append(out, record, header.size);
	}
}
