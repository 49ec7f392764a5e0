/* Counting a recording's records, and dumping them. */
#include <inttypes.h>

#include "format/data_source.h"
#include "format/describe.h"
#include "inspect/inspect.h"
#include "stream/resolver.h"
#include "terminal.h"

#define BYTES_PER_ROW 16

struct event_counts {
	uint64_t samples, lost_samples;
};

struct census {
	struct tacho_stream *stream;
	TACHO_VEC(struct event_counts) events;
	struct tacho_text *dump; /* NULL: only count */
	uint64_t next_position;	 /* a sample comes once for each of its counters */
};

static void dump_bytes(struct tacho_text *out, const unsigned char *bytes, size_t size)
{
	tacho_text_printf(out, ".\n. ... raw event: size %zu bytes\n", size);
	for (size_t row = 0; row < size; row += BYTES_PER_ROW) {
		const size_t count = TACHO_MIN(size - row, BYTES_PER_ROW);

		tacho_text_add(out, ".  ");
		tacho_text_hex(out, row, 4, '0');
		tacho_text_add(out, ": ");
		for (size_t i = row; i < row + count; i++) {
			tacho_text_char(out, ' ');
			tacho_text_hex(out, bytes[i], 2, '0');
		}
		tacho_text_repeat(out, ' ', (ptrdiff_t)(3 * (BYTES_PER_ROW - count) + 2));
		for (size_t i = row; i < row + count; i++)
			tacho_text_char(out,
					bytes[i] >= ' ' && bytes[i] <= '~' ? (char)bytes[i] : '.');
		tacho_text_repeat(out, ' ', (ptrdiff_t)(BYTES_PER_ROW - count));
		tacho_text_char(out, '\n');
	}
}

static void dump_record(const struct census *census, const struct tacho_record *record)
{
	const struct tacho_recording *recording = &census->stream->recording;
	const uint64_t offset = record->position + (recording->pipe_form ? TACHO_PIPE_HEADER_SIZE
									 : recording->data.offset);
	const struct tacho_recorded_event *event =
		record->event ? record->event : recording->events.items[0];
	const bool has_fields = record->type == PERF_RECORD_SAMPLE || event->trailer_size;
	struct tacho_text *out = census->dump;

	tacho_text_printf(out, "\n%#" PRIx64 "@", offset);
	tacho_text_name(out, census->stream->name);
	tacho_text_printf(out, " [%#x]: event: %u\n", record->size, record->type);
	dump_bytes(out, record->bytes, record->size);
	tacho_text_char(out, '\n');
	if (has_fields && event->attr.sample_type & PERF_SAMPLE_CPU)
		tacho_text_printf(out, "%d ", TACHO_MAX(record->cpu, 0));
	tacho_text_printf(out, "%" PRIu64 " %#" PRIx64 " [%#x]: ", record->time_ns, offset,
			  record->size);
	tacho_describe_record(out, census->stream->resolver->decoder);
}

static void dump_registers(const struct census *census, const char *label,
			   const struct tacho_registers *regs)
{
	const uint64_t *value = regs->values;
	char buffer[TACHO_REGISTER_NAME];

	if (!value)
		return;
	tacho_text_printf(census->dump, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", label,
			  regs->mask, regs->abi == PERF_SAMPLE_REGS_ABI_32 ? "32-bit" : "64-bit");
	for (uint64_t mask = regs->mask; mask; mask &= mask - 1)
		tacho_text_printf(census->dump, ".... %-5s 0x%016" PRIx64 "\n",
				  tacho_register_name(census->stream->recording.arch,
						      (unsigned)__builtin_ctzll(mask), buffer),
				  *value++);
}

static void dump_lists(struct tacho_text *out, const struct tacho_sample *sample, uint64_t fields)
{
	if (fields & PERF_SAMPLE_CALLCHAIN)
		tacho_text_printf(out, "... FP chain: nr:%zu\n", sample->callchain_depth);
	for (size_t i = 0; i < sample->callchain_depth; i++)
		tacho_text_printf(out, "..... %2zu: %016" PRIx64 "\n", i, sample->callchain[i]);
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		tacho_text_printf(out, "... branch stack: nr:%zu\n", sample->branch_count);
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];

		tacho_text_printf(out, "..... %2zu: %016llx -> %016llx %u cycles %c%c%c%c 0 %s\n",
				  i, branch->from, branch->to, (unsigned)branch->cycles,
				  branch->mispred ? 'M' : ' ', branch->predicted ? 'P' : ' ',
				  branch->abort ? 'A' : ' ', branch->in_tx ? 'T' : ' ',
				  tacho_branch_kind(branch));
	}
}

static void dump_page_size(struct tacho_text *out, const char *label, uint64_t bytes)
{
	tacho_text_printf(out, " .. %s page size: ", label);
	tacho_memory_page_size(out, bytes);
	tacho_text_char(out, '\n');
}

static void dump_access(struct tacho_text *out, const struct tacho_sample *sample, uint64_t fields)
{
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
		tacho_text_printf(out, "... weight: %" PRIu64 ",0x%x,0x%x\n", sample->weight,
				  sample->weight2, sample->weight3);
	else if (fields & PERF_SAMPLE_WEIGHT)
		tacho_text_printf(out, "... weight: %" PRIu64 "\n", sample->weight);
	if (fields & PERF_SAMPLE_DATA_SRC)
		tacho_text_printf(out, " . data_src: 0x%" PRIx64 "\n", sample->data_src);
	if (fields & PERF_SAMPLE_PHYS_ADDR)
		tacho_text_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->phys_addr);
	if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
		dump_page_size(out, "data", sample->data_page_size);
	if (fields & PERF_SAMPLE_CODE_PAGE_SIZE)
		dump_page_size(out, "code", sample->code_page_size);
	if (fields & PERF_SAMPLE_TRANSACTION)
		tacho_text_printf(out, "... transaction: %" PRIx64 "\n", sample->transaction);
}

static void dump_counters(struct tacho_text *out, const struct tacho_counter_values *read,
			  uint64_t format)
{
	tacho_text_add(out, "... sample_read:\n");
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		tacho_text_printf(out, "...... time enabled %016" PRIx64 "\n", read->enabled_ns);
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		tacho_text_printf(out, "...... time running %016" PRIx64 "\n", read->running_ns);
	if (format & PERF_FORMAT_GROUP)
		tacho_text_printf(out, ".... group nr %zu\n", read->count);
	for (size_t i = 0; i < read->count; i++) {
		tacho_text_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64,
				  read->values[i].id, read->values[i].value);
		if (format & PERF_FORMAT_LOST)
			tacho_text_printf(out, ", lost %" PRIu64, read->values[i].lost);
		tacho_text_char(out, '\n');
	}
}

/* The decoder has the sample as it was recorded, before counters or deferred frames changed it. */
static void dump_sample(const struct census *census)
{
	const struct tacho_sample *sample = &census->stream->resolver->decoder->sample;
	const struct tacho_record *record = sample->record;
	const uint64_t fields = record->event->attr.sample_type;
	struct tacho_text *out = census->dump;

	dump_record(census, record);
	tacho_text_printf(
		out, "(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n",
		record->misc, record->pid, record->tid, sample->ip, sample->period, sample->addr);
	dump_lists(out, sample, fields);
	dump_registers(census, "user", &sample->user_regs);
	dump_registers(census, "intr", &sample->intr_regs);
	if (fields & PERF_SAMPLE_STACK_USER)
		tacho_text_printf(
			out, "... ustack: size %zu, offset 0x%tx\n", sample->user_stack.size,
			(const char *)sample->user_stack.data - (const char *)record->bytes -
				(ptrdiff_t)sizeof(uint64_t));
	dump_access(out, sample, fields);
	if (fields & PERF_SAMPLE_READ)
		dump_counters(out, &sample->read, record->event->attr.read_format);
}

static void dump_names(struct tacho_text *out, const struct tacho_sample *sample,
		       const struct tacho_machine *machine)
{
	const struct tacho_image *image =
		tacho_sample_location(sample, tacho_sample_view(sample, machine)).image;

	tacho_text_add(out, " ... thread: ");
	tacho_text_name(out, tacho_sample_thread(sample)->name);
	tacho_text_printf(out, ":%d\n ...... dso: ", sample->record->tid);
	tacho_text_name(out, image ? image->spec.path : "<not found>");
	tacho_text_char(out, '\n');
}

/* NULL without memory. */
static struct event_counts *counts_of(struct census *census,
				      const struct tacho_recorded_event *event)
{
	while (census->events.count <= event->index)
		if (!tacho_vec_add(&census->events))
			return NULL;
	return &census->events.items[event->index];
}

static struct tacho_error *on_sample(void *state, const struct tacho_sample *sample,
				     const struct tacho_recorded_event *event,
				     const struct tacho_machine *machine)
{
	struct census *census = state;
	struct event_counts *counts = counts_of(census, event);

	if (!counts)
		return tacho_error_no_memory();
	counts->samples++;
	if (!census->dump)
		return NULL;
	if (census->next_position != sample->record->position + sample->record->size)
		dump_sample(census);
	census->next_position = sample->record->position + sample->record->size;
	dump_names(census->dump, sample, machine);
	return cli_flush_if_full(census->dump);
}

static struct tacho_error *on_other(void *state, const struct tacho_record *record,
				    const struct tacho_machine *machine)
{
	struct census *census = state;

	(void)machine;
	if (record->type == PERF_RECORD_LOST_SAMPLES && record->event) {
		struct event_counts *counts = counts_of(census, record->event);

		if (!counts)
			return tacho_error_no_memory();
		counts->lost_samples += census->stream->resolver->decoder->as.lost.count;
	}
	if (!census->dump)
		return NULL;
	dump_record(census, record);
	tacho_text_char(census->dump, '\n');
	return cli_flush_if_full(census->dump);
}

static void print_counts(const struct census *census, struct tacho_text *out)
{
	const uint64_t *records = tacho_source_totals(census->stream->source)->records;
	uint64_t total = 0;

	for (uint32_t type = 0; type < TACHO_COUNTED_TYPES; type++)
		total += records[type];
	tacho_text_printf(out, "\nAggregated stats:\n%16s events: %10" PRIu64 "\n", "TOTAL", total);
	for (uint32_t turn = 1; turn <= TACHO_COUNTED_TYPES; turn++) {
		const uint32_t type = turn % TACHO_COUNTED_TYPES;

		if (records[type])
			tacho_text_printf(out, "%16s events: %10" PRIu64 "  (%4.1f%%)\n",
					  type ? tacho_record_type_name(type) : "UNKNOWN",
					  records[type],
					  100.0 * (double)records[type] / (double)total);
	}
	for (size_t i = 0; i < census->events.count; i++) {
		const struct event_counts *counts = &census->events.items[i];

		if (!counts->samples && !counts->lost_samples)
			continue;
		tacho_text_name(out, census->stream->recording.events.items[i]->name);
		tacho_text_add(out, " stats:\n");
		if (counts->samples)
			tacho_text_printf(out, "%16s events: %10" PRIu64 "\n", "SAMPLE",
					  counts->samples);
		if (counts->lost_samples)
			tacho_text_printf(out, "%16s events: %10" PRIu64 "\n", "LOST_SAMPLES",
					  counts->lost_samples);
	}
}

static struct tacho_error *take_census(struct tacho_stream *stream, bool dump,
				       struct tacho_text *out)
{
	const struct tacho_tool tool = { .size = sizeof(tool),
					 .ordered_events = dump,
					 .ordering_requires_timestamps = true,
					 .sample = on_sample,
					 .other = on_other };
	struct census census = { .stream = stream, .dump = dump ? out : NULL };

	stream->after_batch = NULL; /* progress would break into the lines */

	struct tacho_error *err = tacho_stream_run(stream, &tool, &census);

	if (!err)
		print_counts(&census, out);
	tacho_vec_fini(&census.events);
	return err;
}

struct tacho_error *cli_print_stats(struct tacho_stream *stream, struct tacho_text *out)
{
	return take_census(stream, false, out);
}

struct tacho_error *cli_dump_records(struct tacho_stream *stream)
{
	TACHO_LOCAL(tacho_text) out = { 0 };

	TACHO_TRY(take_census(stream, true, &out));
	return cli_flush(&out);
}
