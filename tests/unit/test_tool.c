/* The tool interface: each callback gets its record whole, and can stop the stream. */
#include <inttypes.h>

#include "support/synthetic.h"

#define EVERY_TRAILER_FIELD                                                                        \
	(USUAL_FIELDS | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |          \
	 PERF_SAMPLE_CPU)
#define U "%" PRIu64
#define X "%" PRIx64

struct log {
	struct tacho_text text;
	bool stops;
	bool has_trailer; /* the last record had all of the made-up one */
};

static struct tacho_error *end_entry(struct log *log, const struct tacho_record *record,
				     const struct tacho_machine *machine)
{
	require(machine && !tacho_machine_is_guest(machine) && tacho_machine_pid(machine) == -1);
	log->has_trailer = record->time_ns == 5000 && record->pid == 10 && record->tid == 11 &&
			   record->cpu == 3 && record->id == ID_OF(1) && record->stream_id == 900 &&
			   record->event && tacho_recorded_event_index(record->event) == 1;
	tacho_text_char(&log->text, ';');
	return log->stops ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "enough") : NULL;
}

/* A callback that logs its name and the given values of its record, `it`. */
#define LOGGER(name, type, ...)                                                                    \
	static struct tacho_error *log_##name(void *log, const struct type *it,                    \
					      const struct tacho_machine *machine)                 \
	{                                                                                          \
		tacho_text_printf(&((struct log *)log)->text, #name " " __VA_ARGS__);              \
		return end_entry(log, it->record, machine);                                        \
	}
#define LAST(array) (array)[it->count - 1]
#define TEXT_OF(bytes) (int)(bytes).size, (const char *)(bytes).data

/* clang-format off */
LOGGER(mmap, tacho_mmap, "%d/%d " X "+" X "@" X " %s", it->pid, it->tid, it->start, it->length,
       it->file_offset, it->path)
LOGGER(mmap2, tacho_mmap, X " %u:%u " U " " U " '%.*s' %u %u %s", it->start, it->major, it->minor,
       it->inode, it->generation, it->build_id.size, it->build_id.bytes, it->prot, it->flags,
       it->path)
LOGGER(comm, tacho_comm, "%d/%d %s %d", it->pid, it->tid, it->name, it->exec)
LOGGER(fork, tacho_task, "%d/%d %d/%d " U, it->pid, it->tid, it->parent_pid, it->parent_tid,
       it->time_ns)
LOGGER(exit, tacho_task, "%d/%d %d/%d", it->pid, it->tid, it->parent_pid, it->parent_tid)
LOGGER(lost, tacho_lost, U " " U, it->id, it->count)
LOGGER(lost_samples, tacho_lost, U " " U, it->id, it->count)
LOGGER(aux, tacho_aux, U " " U " " U, it->offset, it->size, it->flags)
LOGGER(itrace_start, tacho_itrace_start, "%d/%d", it->pid, it->tid)
LOGGER(context_switch, tacho_switch, "%d/%d %d %d", it->other_pid, it->other_tid, it->out,
       it->preempted)
LOGGER(throttle, tacho_throttle, U " " U " " U, it->time_ns, it->id, it->stream_id)
LOGGER(unthrottle, tacho_throttle, U " " U " " U, it->time_ns, it->id, it->stream_id)
LOGGER(namespaces, tacho_namespaces, "%d/%d %zu " U ":" U, it->pid, it->tid, it->count,
       LAST(it->namespaces).device, LAST(it->namespaces).inode)
LOGGER(cgroup, tacho_cgroup, U " %s", it->id, it->path)
LOGGER(ksymbol, tacho_ksymbol, X "+%u %u %u %s", it->start, it->length, it->kind, it->flags,
       it->name)
LOGGER(attr, tacho_attr, "%zu %s", tacho_recorded_event_index(it->event),
       tacho_recorded_event_name(it->event))
LOGGER(event_update, tacho_event_update, U " %s %s %g %zu %d", it->kind,
       it->event ? tacho_recorded_event_name(it->event) : "-", it->text ? it->text : "-",
       it->scale, it->cpu_count, it->cpu_count ? it->cpus[0] : -1)
LOGGER(tracing_data, tacho_tracing_data, "%.*s", TEXT_OF(it->data))
LOGGER(build_id, tacho_build_id_entry, "%d %.*s %s", it->pid, it->build_id.size,
       it->build_id.bytes, it->path)
LOGGER(id_index, tacho_id_index, "%zu " U " " U " %d %d %d %d", it->count, LAST(it->places).id,
       LAST(it->places).index, (int)LAST(it->places).cpu, (int)LAST(it->places).tid,
       (int)LAST(it->places).machine_pid, (int)LAST(it->places).vcpu)
LOGGER(auxtrace_info, tacho_auxtrace_info, "%u %zu " U, it->kind, it->count, LAST(it->words))
LOGGER(auxtrace, tacho_auxtrace, U " " U " %u %d %d %.*s", it->offset, it->reference, it->index,
       it->tid, it->cpu, TEXT_OF(it->data))
LOGGER(auxtrace_error, tacho_auxtrace_error, "%u %u %d %d/%d " X " " U " %s", it->kind, it->code,
       it->cpu, it->pid, it->tid, it->ip, it->time_ns, it->message)
LOGGER(time_conv, tacho_time_conv, U " " U " " U " " U " " U " %d %d", it->shift, it->mult,
       it->zero, it->cycles, it->mask, it->has_zero, it->is_short)
LOGGER(thread_map, tacho_thread_map, "%zu %d %s", it->count, (int)LAST(it->threads).tid,
       LAST(it->threads).name)
LOGGER(cpu_map, tacho_cpu_map, "%zu %d %d", it->count, it->cpus[0], LAST(it->cpus))
LOGGER(stat_config, tacho_stat_config, "%zu " U "=" U, it->count, LAST(it->terms).tag,
       LAST(it->terms).value)
LOGGER(stat, tacho_stat, "%s %u %u " U " " U " " U, tacho_recorded_event_name(it->event),
       it->cpu_index, it->thread_index, it->value, it->enabled_ns, it->running_ns)
LOGGER(stat_round, tacho_stat_round, "%d " U, it->final, it->time_ns)
/* clang-format on */

static struct tacho_error *log_finished_round(void *log, const struct tacho_record *record,
					      const struct tacho_machine *machine)
{
	tacho_text_add(&((struct log *)log)->text, "finished_round");
	return end_entry(log, record, machine);
}

static struct tacho_error *log_other(void *log, const struct tacho_record *record,
				     const struct tacho_machine *machine)
{
	tacho_text_printf(&((struct log *)log)->text, "other %u %.*s", record->type,
			  (int)record->payload_size,
			  record->payload ? (const char *)record->payload : "");
	return end_entry(log, record, machine);
}

static struct tacho_error *log_sample(void *log, const struct tacho_sample *sample,
				      const struct tacho_recorded_event *event,
				      const struct tacho_machine *machine)
{
	tacho_text_printf(&((struct log *)log)->text, "sample %s " X " " U,
			  tacho_recorded_event_name(event), sample->ip, sample->period);
	return end_entry(log, sample->record, machine);
}

static struct tacho_error *log_read(void *log, const struct tacho_read *read,
				    const struct tacho_recorded_event *event,
				    const struct tacho_machine *machine)
{
	tacho_text_printf(&((struct log *)log)->text, "read %s %d/%d " U " " U " " U,
			  tacho_recorded_event_name(event), read->pid, read->tid,
			  read->read.values[0].value, read->read.enabled_ns,
			  read->read.values[0].id);
	return end_entry(log, read->record, machine);
}

#define SET(name) .name = log_##name

/* All but attr, which the pipe form always has. */
static const struct tacho_tool every_callback = {
	.size = sizeof(struct tacho_tool),
	SET(sample),
	SET(read),
	SET(mmap),
	SET(mmap2),
	SET(comm),
	SET(fork),
	SET(exit),
	SET(lost),
	SET(lost_samples),
	SET(aux),
	SET(itrace_start),
	SET(context_switch),
	SET(throttle),
	SET(unthrottle),
	SET(namespaces),
	SET(cgroup),
	SET(ksymbol),
	SET(event_update),
	SET(tracing_data),
	SET(finished_round),
	SET(build_id),
	SET(id_index),
	SET(auxtrace_info),
	SET(auxtrace),
	SET(auxtrace_error),
	SET(time_conv),
	SET(thread_map),
	SET(cpu_map),
	SET(stat_config),
	SET(stat),
	SET(stat_round),
};

struct example {
	uint32_t type;
	uint16_t misc;
	const struct piece *body;
	const char *logged, *payload;
};

static void start(struct synthetic *made)
{
	synthetic_event(made, EVERY_TRAILER_FIELD)->exclude_guest = 1;
	synthetic_event(made, EVERY_TRAILER_FIELD)->exclude_guest = 1;
	made->attrs[1].read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_ID;
	made->event = 1;
	made->cpu = 3;
	at(made, 5000, 10, 11);
}

static void add_example(struct synthetic *made, const struct example *example)
{
	if (example->type == PERF_RECORD_SAMPLE)
		synthetic_sample(made, example->misc, 0xabc, NULL);
	else
		synthetic_record(made, example->type, example->misc, example->body);
	tacho_text_add(&made->records, example->payload ? example->payload : "");
}

static void expect_log(const struct synthetic *made, const struct tacho_tool *tool, bool stops,
		       const char *expected, bool has_trailer)
{
	TACHO_SCOPED(tacho_stream) stream = synthetic_open(made);
	struct log log = { .stops = stops };

	if (stops)
		assert_fails(tacho_stream_run(stream, tool, &log), TACHO_ERR_STOPPED, "enough");
	else
		assert_ok(tacho_stream_run(stream, tool, &log));
	assert_string_equal(tacho_text_string(&log.text), expected);
	assert_int_equal(log.has_trailer, has_trailer);
	tacho_text_fini(&log.text);
}

/* The record comes twice, so the second shows that the first, and its payload, were stepped over.
 */
static void check_example(const struct example *example, unsigned variant)
{
	TACHO_LOCAL(synthetic)
	made = { .swapped = variant & 1, .form = variant & 2 ? PIPE_FORM : FILE_FORM };
	TACHO_LOCAL(tacho_text) once = { 0 }, twice = { 0 }, caught = { 0 };
	const bool has_trailer = example->type < TACHO_RECORD_ATTR;
	struct tacho_tool tool = every_callback;

	start(&made);
	add_example(&made, example);
	add_example(&made, example);
	tool.ordered_events = variant & 4;
	tacho_text_printf(&once, "%s;", example->logged);
	tacho_text_printf(&twice, "%s;%s;", example->logged, example->logged);
	expect_log(&made, &tool, false, tacho_text_string(&twice), has_trailer);
	expect_log(&made, &tool, true, tacho_text_string(&once), has_trailer);

	tool = (struct tacho_tool){ .size = sizeof(tool),
				    .ordered_events = variant & 4,
				    SET(other) };
	tacho_text_printf(&caught, "other %u %s;", example->type,
			  example->payload ? example->payload : "");
	if (made.form == FILE_FORM)
		expect_log(&made, &tool, true, tacho_text_string(&caught), has_trailer);
}

static void check_examples(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (unsigned variant = 0; variant < 8; variant++)
			check_example(&examples[i], variant);
}

TEST(each_record_of_the_kernel_reaches_its_callback)
{
	const uint16_t out = PERF_RECORD_MISC_SWITCH_OUT;
	const struct example examples[] = {
		{ PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
		  .logged = "sample task-clock abc 1000" },
		{ PERF_RECORD_READ, 0, PIECES(U32(1), U32(2), U64(30), U64(40), U64(101)),
		  .logged = "read task-clock 1/2 30 40 101" },
		{ PERF_RECORD_MMAP, 2,
		  PIECES(U32(1), U32(2), U64(0x1000), U64(0x2000), U64(0x30), STRING("/a b")),
		  .logged = "mmap 1/2 1000+2000@30 /a b" },
		{ PERF_RECORD_MMAP2, 2,
		  PIECES(U32(1), U32(2), U64(0x1000), U64(1), U64(0), U32(8), U32(9), U64(70),
			 U64(71), U32(5), U32(2), STRING("/12345678")),
		  .logged = "mmap2 1000 8:9 70 71 '' 5 2 /12345678" },
		{ PERF_RECORD_MMAP2, 2 | PERF_RECORD_MISC_MMAP_BUILD_ID,
		  PIECES(U32(1), U32(2), U64(0x1000), U64(1), U64(0), U8(4), U8(0), U16(0),
			 PADDED("abcdef", 20), U32(5), U32(2), STRING("/b")),
		  .logged = "mmap2 1000 0:0 0 0 'abcd' 5 2 /b" },
		{ PERF_RECORD_COMM, 0, PIECES(U32(1), U32(2), STRING("name")),
		  .logged = "comm 1/2 name 0" },
		{ PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, PIECES(U32(1), U32(1), STRING("")),
		  .logged = "comm 1/1  1" },
		{ PERF_RECORD_FORK, 0, PIECES(U32(1), U32(2), U32(3), U32(4), U64(50)),
		  .logged = "fork 1/3 2/4 50" },
		{ PERF_RECORD_EXIT, 0, PIECES(U32(1), U32(2), U32(3), U32(4), U64(50)),
		  .logged = "exit 1/3 2/4" },
		{ PERF_RECORD_LOST, 0, PIECES(U64(100), U64(6)), .logged = "lost 100 6" },
		{ PERF_RECORD_LOST_SAMPLES, 0, PIECES(U64(7)), .logged = "lost_samples 101 7" },
		{ PERF_RECORD_AUX, 0, PIECES(U64(1), U64(2), U64(3)), .logged = "aux 1 2 3" },
		{ PERF_RECORD_ITRACE_START, 0, PIECES(U32(1), U32(2)),
		  .logged = "itrace_start 1/2" },
		{ PERF_RECORD_SWITCH, 0, .logged = "context_switch -1/-1 0 0" },
		{ PERF_RECORD_SWITCH, out | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
		  .logged = "context_switch -1/-1 1 1" },
		{ PERF_RECORD_SWITCH_CPU_WIDE, out, PIECES(U32(1), U32(2)),
		  .logged = "context_switch 1/2 1 0" },
		{ PERF_RECORD_THROTTLE, 0, PIECES(U64(1), U64(2), U64(3)),
		  .logged = "throttle 1 2 3" },
		{ PERF_RECORD_UNTHROTTLE, 0, PIECES(U64(4), U64(5), U64(6)),
		  .logged = "unthrottle 4 5 6" },
		{ PERF_RECORD_NAMESPACES, 0,
		  PIECES(U32(1), U32(2), U64(2), U64(3), U64(4), U64(5), U64(6)),
		  .logged = "namespaces 1/2 2 5:6" },
		{ PERF_RECORD_CGROUP, 0, PIECES(U64(9), STRING("/x")), .logged = "cgroup 9 /x" },
		{ PERF_RECORD_KSYMBOL, 0,
		  PIECES(U64(0xf000), U32(64), U16(1), U16(0), STRING("bpf_prog")),
		  .logged = "ksymbol f000+64 1 0 bpf_prog" },
	};

	check_examples(examples, TACHO_COUNT(examples));
}

TEST(each_record_of_the_recorder_reaches_its_callback)
{
	const uint64_t quarter = UINT64_C(0x3fd0000000000000);
	const struct example examples[] = {
		{ TACHO_RECORD_EVENT_UPDATE, 0, PIECES(U64(0), U64(101), STRING("ms")),
		  .logged = "event_update 0 task-clock ms 0 0 -1" },
		{ TACHO_RECORD_EVENT_UPDATE, 0, PIECES(U64(1), U64(100), U64(quarter)),
		  .logged = "event_update 1 cpu-clock - 0.25 0 -1" },
		{ TACHO_RECORD_EVENT_UPDATE, 0, PIECES(U64(2), U64(101), STRING("mine")),
		  .logged = "event_update 2 mine mine 0 0 -1" },
		{ TACHO_RECORD_EVENT_UPDATE, 0,
		  PIECES(U64(3), U64(555), U16(0), U16(2), U16(4), U16(6)),
		  .logged = "event_update 3 - - 0 2 4" },
		{ TACHO_RECORD_TRACING_DATA, 0, PIECES(U32(8), U32(0)), "tracing_data formats!",
		  "formats!" },
		{ TACHO_RECORD_TRACING_DATA, 0, PIECES(U32(8)), "tracing_data formats!",
		  "formats!" },
		{ TACHO_RECORD_FINISHED_ROUND, .logged = "finished_round" },
		{ TACHO_RECORD_BUILD_ID, 2,
		  PIECES(U32(-1), PADDED("01234567890123456789", 24), STRING("/a")),
		  .logged = "build_id -1 01234567890123456789 /a" },
		{ TACHO_RECORD_BUILD_ID, 2 | TACHO_MISC_BUILD_ID_SIZE,
		  PIECES(U32(-1), PADDED("abcdef", 20), U8(3), U8(0), U16(0), STRING("/a")),
		  .logged = "build_id -1 abc /a" },
		{ TACHO_RECORD_ID_INDEX, 0, PIECES(U64(1), U64(100), U64(2), U64(3), U64(-1)),
		  .logged = "id_index 1 100 2 3 -1 -1 -1" },
		{ TACHO_RECORD_ID_INDEX, 0,
		  PIECES(U64(1), U64(100), U64(2), U64(3), U64(4), U64(5), U64(6)),
		  .logged = "id_index 1 100 2 3 4 5 6" },
		{ TACHO_RECORD_AUXTRACE_INFO, 0, PIECES(U32(1), U32(0), U64(5), U64(6)),
		  .logged = "auxtrace_info 1 2 6" },
		{ TACHO_RECORD_AUXTRACE, 0,
		  PIECES(U64(5), U64(1), U64(2), U32(3), U32(4), U32(-1), U32(0)),
		  "auxtrace 1 2 3 4 -1 trace", "trace" },
		{ TACHO_RECORD_AUXTRACE_ERROR, 0,
		  PIECES(U32(1), U32(2), U32(3), U32(4), U32(5), U32(1), U64(0xa), U64(7),
			 PADDED("lost", 64)),
		  .logged = "auxtrace_error 1 2 3 4/5 a 7 lost" },
		{ TACHO_RECORD_AUXTRACE_ERROR, 0,
		  PIECES(U32(1), U32(2), U32(3), U32(4), U32(5), U32(0), U64(0xa),
			 PADDED("old", 64)),
		  .logged = "auxtrace_error 1 2 3 4/5 a 0 old" },
		{ TACHO_RECORD_TIME_CONV, 0, PIECES(U64(1), U64(2), U64(3)),
		  .logged = "time_conv 1 2 3 0 0 1 0" },
		{ TACHO_RECORD_TIME_CONV, 0,
		  PIECES(U64(1), U64(2), U64(3), U64(4), U64(5), U8(0), U8(1), U16(0), U32(0)),
		  .logged = "time_conv 1 2 3 4 5 0 1" },
		{ TACHO_RECORD_THREAD_MAP, 0,
		  PIECES(U64(2), U64(1), PADDED("a", 16), U64(-1), PADDED("sixteen-letters!", 16)),
		  .logged = "thread_map 2 -1 sixteen-letters!" },
		{ TACHO_RECORD_CPU_MAP, 0, PIECES(U16(0), U16(2), U16(-1), U16(5)),
		  .logged = "cpu_map 2 -1 5" },
		{ TACHO_RECORD_CPU_MAP, 0, PIECES(U16(1), U16(2), U16(4), U32(6), U32(1), U16(0)),
		  .logged = "cpu_map 3 1 32" },
		{ TACHO_RECORD_CPU_MAP, 0,
		  PIECES(U16(1), U16(2), U16(8), U32(0), U64(4), U64(1), U16(0), U32(0)),
		  .logged = "cpu_map 2 2 64" },
		{ TACHO_RECORD_CPU_MAP, 0, PIECES(U16(2), U8(0), U8(0), U16(4), U16(7)),
		  .logged = "cpu_map 4 4 7" },
		{ TACHO_RECORD_STAT_CONFIG, 0, PIECES(U64(2), U64(0), U64(1), U64(2), U64(3)),
		  .logged = "stat_config 2 2=3" },
		{ TACHO_RECORD_STAT, 0, PIECES(U64(101), U32(1), U32(2), U64(3), U64(4), U64(5)),
		  .logged = "stat task-clock 1 2 3 4 5" },
		{ TACHO_RECORD_STAT_ROUND, 0, PIECES(U64(1), U64(9)), .logged = "stat_round 1 9" },
	};

	check_examples(examples, TACHO_COUNT(examples));
}

TEST(a_pipe_gives_its_attrs)
{
	const struct tacho_tool tool = { .size = sizeof(tool), SET(attr) };

	for (int swapped = 0; swapped < 2; swapped++) {
		TACHO_LOCAL(synthetic) made = { .form = PIPE_FORM, .swapped = swapped };

		start(&made);
		expect_log(&made, &tool, false, "attr 0 cpu-clock;attr 1 task-clock;", false);
		expect_log(&made, &tool, true, "attr 0 cpu-clock;", false);
	}
}

TEST(unknown_records_go_to_the_catch_all_and_are_counted)
{
	TACHO_LOCAL(synthetic) made = { 0 };
	struct tacho_tool tool = every_callback;
	struct log log = { 0 };

	tool.other = log_other;
	start(&made);
	synthetic_record(&made, 50, 0, PIECES(U64(1)));
	synthetic_record(&made, 5000, 0, PIECES(BYTES("odd")));
	synthetic_record(&made, 0, 0, NULL);
	synthetic_sample(&made, 0, 1, NULL);

	TACHO_SCOPED(tacho_stream) stream = synthetic_open(&made);
	assert_ok(tacho_stream_run(stream, &tool, &log));
	assert_string_equal(tacho_text_string(&log.text),
			    "other 50 ;other 5000 ;other 0 ;sample task-clock 1 1000;");
	assert_true(has_warning(stream, "3 records of unknown types"));
	tacho_text_fini(&log.text);
}

TEST(a_tool_is_versioned_by_its_size)
{
	TACHO_LOCAL(synthetic) made = { 0 };
	struct tacho_tool older = every_callback;
	struct {
		struct tacho_tool tool;
		const void *added;
	} newer = { every_callback, NULL };

	start(&made);
	synthetic_comm(&made, "a", false);
	synthetic_sample(&made, 0, 1, NULL);
	older.size = offsetof(struct tacho_tool, read);
	expect_log(&made, &older, false, "sample task-clock 1 1000;", true);
	newer.tool.size = sizeof(newer);
	expect_log(&made, &newer.tool, true, "comm 10/11 a 0;", true);

	TACHO_SCOPED(tacho_stream) stream = synthetic_open(&made);
	newer.added = "set";
	assert_fails(tacho_stream_run(stream, &newer.tool, NULL), TACHO_ERR_UNSUPPORTED,
		     "tacho_tool");
	assert_ok(tacho_stream_run(stream, &(struct tacho_tool){ .size = sizeof(older) }, NULL));
	assert_fails(tacho_stream_run(stream, &older, NULL), TACHO_ERR_INVALID, "read already");
}

/* Samples at these times, each with its time as its address; 0 ends a round, and -1 the list. */
static void expect_order(bool trailers, bool ordered, bool requires, const int *times,
			 const char *expected)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = ordered,
					 .ordering_requires_timestamps = requires,
					 SET(sample),
					 SET(finished_round) };
	TACHO_LOCAL(synthetic) made = { 0 };
	TACHO_LOCAL(tacho_text) log = { 0 };

	synthetic_event(&made, USUAL_FIELDS)->sample_id_all = trailers;
	made.attrs[0].exclude_guest = 1;
	for (; *times >= 0; times++) {
		if (*times)
			synthetic_sample(at(&made, (uint64_t)*times & 0xf, 1, 1), 0,
					 (uint64_t)*times, NULL);
		else
			synthetic_round(&made);
	}

	TACHO_AUTOFREE char *copy = strdup(expected);
	for (char *rest = copy, *word; (word = strsep(&rest, " "));)
		tacho_text_printf(
			&log, *word == '|' ? "finished_round;%.0s" : "sample cpu-clock %s 1000;",
			word);
	expect_log(&made, &tool, false, tacho_text_string(&log), false);
}

TEST(order_follows_the_flags)
{
	static const int times[] = { 3, 1, 2, -1 };

	expect_order(true, false, false, times, "3 1 2");
	expect_order(true, false, true, times, "3 1 2");
	expect_order(true, true, false, times, "1 2 3");
	expect_order(true, true, true, times, "1 2 3");
	expect_order(false, true, false, times, "1 2 3");
	expect_order(false, true, true, times, "3 1 2");
}

TEST(ordered_delivery_lags_one_round)
{
	expect_order(true, true, true, (const int[]){ 2, 4, 0, 3, 6, 0, 5, 7, 0, -1 },
		     "| 2 3 4 | 5 6 | 7");
	/* Ties keep their order, what has no time goes first, and a late record still comes. */
	expect_order(true, true, true, (const int[]){ 0x22, 0x12, 0x32, 1, 0x10, -1 },
		     "10 1 22 12 32");
	expect_order(true, true, true, (const int[]){ 5, 0, 6, 0, 1, 0, -1 }, "| 5 | 1 6 |");
}

struct workers {
	unsigned made, merged;
	uint64_t sum, fail_at;
};

static struct tacho_error *new_worker(void *state, void **out)
{
	struct workers *all = state, *worker = calloc(1, sizeof(*worker));

	require(worker);
	all->made++;
	worker->fail_at = all->fail_at;
	*out = worker;
	return NULL;
}

static struct tacho_error *merge_worker(void *state, void *worker)
{
	((struct workers *)state)->merged++;
	((struct workers *)state)->sum += ((struct workers *)worker)->sum;
	free(worker);
	return NULL;
}

static struct tacho_error *add_address(void *state, const struct tacho_sample *sample,
				       const struct tacho_recorded_event *event,
				       const struct tacho_machine *machine)
{
	struct workers *worker = state;

	(void)event;
	(void)machine;
	worker->sum += sample->ip;
	return sample->ip == worker->fail_at ? tacho_error_new(TACHO_ERR_STOPPED, NULL, "enough")
					     : NULL;
}

TEST(workers_see_each_sample_once_and_are_always_merged)
{
	struct tacho_tool tool = { .size = sizeof(tool),
				   .sample = add_address,
				   .worker_new = new_worker,
				   .worker_merge = merge_worker };
	const uint64_t count = 50000;
	TACHO_LOCAL(synthetic) made = { 0 };
	struct workers whole = { 0 }, stopped = { .fail_at = count / 2 };

	synthetic_event(&made, USUAL_FIELDS);
	for (uint64_t i = 1; i <= count; i++)
		synthetic_sample(at(&made, i, 1, 1), 0, i, NULL);

	TACHO_SCOPED(tacho_stream) first = synthetic_open(&made);
	assert_ok(tacho_stream_run(first, &tool, &whole));
	assert_int_equal(whole.sum, count * (count + 1) / 2);
	assert_true(whole.made == 3 && whole.merged == 3);

	TACHO_SCOPED(tacho_stream) second = synthetic_open(&made);
	assert_fails(tacho_stream_run(second, &tool, &stopped), TACHO_ERR_STOPPED, "enough");
	assert_true(stopped.made == 3 && stopped.merged == 3);

	TACHO_SCOPED(tacho_stream) third = synthetic_open(&made);
	tool.worker_merge = NULL;
	assert_fails(tacho_stream_run(third, &tool, NULL), TACHO_ERR_INVALID, "worker_merge");
}

TEST(counter_values_become_samples_of_their_events)
{
	static const struct {
		int32_t tid;
		uint64_t first, second;
	} readings[] = { { 1, 10, 0 }, { 2, 7, 2 }, { 1, 25, 4 } };
	static const char *const expected[] = {
		"sample cpu-clock 0 10;sample cpu-clock 1 7;sample task-clock 1 2;sample cpu-clock 2 18;sample task-clock 2 2;",
		"sample cpu-clock 0 10;sample cpu-clock 1 7;sample task-clock 1 2;sample cpu-clock 2 15;sample task-clock 2 4;",
	};

	for (int inherit = 0; inherit < 2; inherit++) {
		TACHO_LOCAL(synthetic) made = { 0 };

		for (int i = 0; i < 2; i++) {
			struct perf_event_attr *attr = synthetic_event(
				&made, USUAL_FIELDS | PERF_SAMPLE_ID | PERF_SAMPLE_READ);

			attr->read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
			attr->inherit = inherit;
			attr->exclude_guest = 1;
		}
		for (size_t i = 0; i < TACHO_COUNT(readings); i++)
			synthetic_sample(at(&made, i + 1, 1, readings[i].tid), 0, i,
					 PIECES(U64(2), U64(readings[i].first), U64(100),
						U64(readings[i].second), U64(101)));
		expect_log(&made, &every_callback, false, expected[inherit], false);
	}
}

static struct tacho_error *log_callchain(void *log, const struct tacho_sample *sample,
					 const struct tacho_recorded_event *event,
					 const struct tacho_machine *machine)
{
	(void)event;
	for (size_t i = 0; i < sample->callchain_depth; i++)
		tacho_text_printf(&((struct log *)log)->text, "%d ", (int)sample->callchain[i]);
	return end_entry(log, sample->record, machine);
}

TEST(a_sample_waits_for_its_deferred_user_frames)
{
	const struct tacho_tool tool = { .size = sizeof(tool), .sample = log_callchain };
	const uint64_t kernel = PERF_CONTEXT_KERNEL, deferred = TACHO_CONTEXT_USER_DEFERRED;
	TACHO_LOCAL(synthetic) made = { 0 };

	synthetic_event(&made, USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN);
	((uint8_t *)made.attrs)[44] |=
		__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0x40 : 0x02; /* defer_callchain */
	synthetic_record(at(&made, 30, 1, 1), TACHO_RECORD_CALLCHAIN_DEFERRED, 0,
			 PIECES(U64(77), U64(2), U64(8), U64(9)));
	synthetic_sample(at(&made, 10, 1, 1), 0, 0,
			 PIECES(U64(4), U64(kernel), U64(1), U64(deferred), U64(66)));
	synthetic_sample(at(&made, 15, 1, 2), 0, 0,
			 PIECES(U64(4), U64(kernel), U64(2), U64(deferred), U64(77)));
	synthetic_sample(at(&made, 20, 1, 1), 0, 0,
			 PIECES(U64(4), U64(kernel), U64(3), U64(deferred), U64(77)));
	/* The first has another cookie, and the second's frames never come. */
	expect_log(&made, &tool, false, "-128 1 ;-128 3 -512 8 9 ;-128 2 ;", false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_record_of_the_kernel_reaches_its_callback),
		cmocka_unit_test(each_record_of_the_recorder_reaches_its_callback),
		cmocka_unit_test(a_pipe_gives_its_attrs),
		cmocka_unit_test(unknown_records_go_to_the_catch_all_and_are_counted),
		cmocka_unit_test(a_tool_is_versioned_by_its_size),
		cmocka_unit_test(order_follows_the_flags),
		cmocka_unit_test(ordered_delivery_lags_one_round),
		cmocka_unit_test(workers_see_each_sample_once_and_are_always_merged),
		cmocka_unit_test(a_sample_waits_for_its_deferred_user_frames),
		cmocka_unit_test(counter_values_become_samples_of_their_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
