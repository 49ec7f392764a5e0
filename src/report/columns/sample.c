/* The keys that say whose a sample was, and when and where it was taken. */
#include <inttypes.h>

#include "base/clock.h"
#include "format/features.h"
#include "profile/stack_table.h"
#include "report/layout.h"
#include "stream/resolver.h"

/* A signed number as a value that sorts the same. */
#define BIASED(number) ((uint64_t)((int64_t)(number)-INT32_MIN))
#define UNBIASED(value) ((int32_t)((int64_t)(value) + INT32_MIN))

int tacho_order_by_string(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return strcmp(tacho_strings_at(&cell->profile->strings, (uint32_t)a),
		      tacho_strings_at(&cell->profile->strings, (uint32_t)b));
}

void tacho_string_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_name(cell, tacho_strings_at(&cell->profile->strings, (uint32_t)value), out);
}

static uint64_t comm(const struct tacho_cell *cell)
{
	return cell->entry->key.comm;
}

/* An id, and then the input, so that threads of different recordings stay apart. */
static uint64_t task(int32_t id, const struct tacho_cell *cell)
{
	return BIASED(id) << 32 | cell->entry->key.input;
}

static uint64_t thread(const struct tacho_cell *cell)
{
	return task(cell->entry->key.tid, cell);
}

static uint64_t process(const struct tacho_cell *cell)
{
	return task(cell->entry->key.pid, cell);
}

static int by_task_id(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return cell->field->layout->opts.by_input ? TACHO_CMP(a >> 32, b >> 32) : TACHO_CMP(a, b);
}

static void task_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	const struct tacho_stream *stream = cell->profile->inputs.items[(uint32_t)value].stream;
	const int32_t id = UNBIASED(value >> 32);
	char buffer[TACHO_COMM_BUFFER];

	tacho_text_printf(out, "%*" PRId32 ":", cell->bare ? 0 : 7, id);
	if (stream)
		tacho_cell_name(cell,
				tacho_machines_comm(stream->machines,
						    tacho_machines_last_comm(stream->machines, id),
						    buffer),
				out);
}

static uint64_t cpu(const struct tacho_cell *cell)
{
	return BIASED(cell->entry->key.cpu);
}

int32_t tacho_socket_of(const struct tacho_profile *profile, const struct tacho_entry *entry)
{
	const struct tacho_stream *stream = profile->inputs.items[entry->key.input].stream;

	return stream ? tacho_feature_socket(&stream->recording, entry->key.cpu) : -1;
}

static uint64_t socket(const struct tacho_cell *cell)
{
	return BIASED(tacho_socket_of(cell->profile, cell->entry));
}

static void three_digits(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_text_printf(out, "%.*" PRId32, cell->bare ? 1 : 3, UNBIASED(value));
}

static uint64_t time_of(const struct tacho_cell *cell)
{
	return cell->entry->key.time_ns;
}

static void time_entry(const struct tacho_cell *cell, uint64_t time_ns, struct tacho_text *out)
{
	const bool exact = cell->bare || cell->field->layout->opts.nanoseconds;

	tacho_text_decimal(out, time_ns / TACHO_NS_PER_S, 0, ' ');
	tacho_text_char(out, '.');
	tacho_text_decimal(out, time_ns % TACHO_NS_PER_S / (exact ? 1 : 1000), exact ? 9 : 6, '0');
}

static void take_cgroup(const struct tacho_slot *slot,
			const struct tacho_sample_context *sample_ctx, struct tacho_text *out)
{
	const uint64_t id = sample_ctx->sample->cgroup;
	const char *path =
		tacho_machines_cgroup(sample_ctx->sample->resolver->stream->machines, id);

	(void)slot;
	tacho_text_add(out, path ? path : id ? "unknown" : "N/A");
}

static uint64_t input(const struct tacho_cell *cell)
{
	return cell->entry->key.input;
}

static void file_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_name(cell, cell->profile->inputs.items[value].name, out);
}

static const char *host_of(const struct tacho_cell *cell, uint64_t value)
{
	const char *host = cell->profile->inputs.items[value].host;

	return host ? host : "[unknown]";
}

static int by_host(const struct tacho_cell *cell, uint64_t a, uint64_t b)
{
	return strcmp(host_of(cell, a), host_of(cell, b));
}

static void host_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_name(cell, host_of(cell, value), out);
}

static uint64_t state(const struct tacho_cell *cell)
{
	return cell->entry->key.state;
}

static void state_entry(const struct tacho_cell *cell, uint64_t value, struct tacho_text *out)
{
	tacho_cell_name(cell, tacho_state_name((unsigned)value), out);
}

#define TASK .needs = TACHO_NEED_THREAD, .cmp = by_task_id, .entry = task_entry, .width = 15
#define PROCESSOR                                                                                  \
	.right = true, .number = true, .needs = TACHO_NEED_CPU, .sample_type = PERF_SAMPLE_CPU,    \
	.record_flag = "--sample-cpu", .entry = three_digits

const struct tacho_column tacho_sample_columns[] = {
	{ "pid", "    Pid:Command", "thread, as in perf", .value = thread, TASK },
	{ "comm", "Command", "name of the thread at that time", .needs = TACHO_NEED_COMM,
	  .value = comm, .sort = tacho_order_by_string, .entry = tacho_string_entry },
	{ "tid", "    Tid:Command", "thread", .value = thread, TASK },
	{ "tgid", "   Tgid:Command", "process", .value = process, TASK },
	{ "cpu", "CPU", "processor", .value = cpu, PROCESSOR },
	{ "socket", "Socket", "the processor's package", .value = socket, PROCESSOR },
	{ "time", "Time", "time, in steps of --time-quantum", .width = 12, .number = true,
	  .needs = TACHO_NEED_TIME, .sample_type = PERF_SAMPLE_TIME, .record_flag = "-T",
	  .value = time_of, .entry = time_entry },
	{ "cgroup", "Cgroup", "control group", .slot.text = take_cgroup,
	  .sample_type = PERF_SAMPLE_CGROUP, .record_flag = "--all-cgroups",
	  .sort = tacho_order_by_string, .entry = tacho_string_entry },
	{ "state", "State", "running, sleeping, runnable or preempted, with record --wall",
	  .value = state, .entry = state_entry },
	{ "file", "File", "recording, of several -i", .value = input, .entry = file_entry },
	{ "host", "Host", "machine that recorded it", .value = input, .collapse = by_host,
	  .entry = host_entry },
	{ 0 },
};
