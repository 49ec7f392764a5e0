/* Decoding the kernel's records, other than samples. */
#include "format/decode.h"

#include <sys/mman.h>

#include "format/fields.h"

struct tacho_decoder *tacho_decoder_new(const struct tacho_recording *recording)
{
	struct tacho_decoder *decoder = malloc(sizeof(*decoder) + TACHO_SCRATCH_WORDS * 8);

	if (decoder)
		*decoder = (struct tacho_decoder){ .recording = recording };
	return decoder;
}

static int32_t take_id(struct tacho_cursor *cur)
{
	return (int32_t)tacho_cursor_u32(cur);
}

static void decode_mmap(struct tacho_cursor *cur, struct tacho_mmap *out)
{
	const struct tacho_record *record = out->record;

	out->pid = take_id(cur);
	out->tid = take_id(cur);
	out->start = tacho_cursor_u64(cur);
	out->length = tacho_cursor_u64(cur);
	out->file_offset = tacho_cursor_u64(cur);
	if (record->type == PERF_RECORD_MMAP) {
		out->prot = record->misc & PERF_RECORD_MISC_MMAP_DATA ? 0 : PROT_EXEC;
		out->path = tacho_cursor_string(cur);
		return;
	}
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		const uint8_t size = tacho_cursor_u8(cur);

		tacho_cursor_take(cur, 3, 1);
		tacho_cursor_read(cur, out->build_id.bytes, TACHO_BUILD_ID_BYTES);
		out->build_id.size = TACHO_MIN(size, TACHO_BUILD_ID_BYTES);
	} else {
		out->major = tacho_cursor_u32(cur);
		out->minor = tacho_cursor_u32(cur);
		out->inode = tacho_cursor_u64(cur);
		out->generation = tacho_cursor_u64(cur);
	}
	out->prot = tacho_cursor_u32(cur);
	out->flags = tacho_cursor_u32(cur);
	out->path = tacho_cursor_string(cur);
}

static void decode_task(struct tacho_cursor *cur, struct tacho_task *out)
{
	out->pid = take_id(cur);
	out->parent_pid = take_id(cur);
	out->tid = take_id(cur);
	out->parent_tid = take_id(cur);
	out->time_ns = tacho_cursor_u64(cur);
}

static void decode_switch(struct tacho_cursor *cur, struct tacho_switch *out)
{
	const bool cpu_wide = out->record->type == PERF_RECORD_SWITCH_CPU_WIDE;

	out->other_pid = cpu_wide ? take_id(cur) : -1;
	out->other_tid = cpu_wide ? take_id(cur) : -1;
	out->out = out->record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	out->preempted = out->out && out->record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
}

static void decode_kernel_body(struct tacho_decoder *decoder, struct tacho_cursor *cur)
{
	const struct tacho_record *record = &decoder->record;
	union tacho_decoded *as = &decoder->as;

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		decode_mmap(cur, &as->mmap);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		as->lost.id = record->type == PERF_RECORD_LOST ? tacho_cursor_u64(cur) : record->id;
		as->lost.count = tacho_cursor_u64(cur);
		break;
	case PERF_RECORD_COMM:
		as->comm.pid = take_id(cur);
		as->comm.tid = take_id(cur);
		as->comm.name = tacho_cursor_string(cur);
		as->comm.exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		decode_task(cur, &as->task);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		as->throttle.time_ns = tacho_cursor_u64(cur);
		as->throttle.id = tacho_cursor_u64(cur);
		as->throttle.stream_id = tacho_cursor_u64(cur);
		break;
	case PERF_RECORD_READ:
		as->read.pid = take_id(cur);
		as->read.tid = take_id(cur);
		as->read.read = tacho_decoder_counters(
			decoder, cur, record->event ? record->event->attr.read_format : 0);
		break;
	case PERF_RECORD_AUX:
		as->aux.offset = tacho_cursor_u64(cur);
		as->aux.size = tacho_cursor_u64(cur);
		as->aux.flags = tacho_cursor_u64(cur);
		break;
	case PERF_RECORD_ITRACE_START:
		as->itrace_start.pid = take_id(cur);
		as->itrace_start.tid = take_id(cur);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		decode_switch(cur, &as->context_switch);
		break;
	case PERF_RECORD_NAMESPACES:
		as->namespaces.pid = take_id(cur);
		as->namespaces.tid = take_id(cur);
		as->namespaces.namespaces =
			tacho_decoder_list(decoder, cur, 2, &as->namespaces.count);
		break;
	case PERF_RECORD_KSYMBOL:
		as->ksymbol.start = tacho_cursor_u64(cur);
		as->ksymbol.length = tacho_cursor_u32(cur);
		as->ksymbol.kind = tacho_cursor_u16(cur);
		as->ksymbol.flags = tacho_cursor_u16(cur);
		as->ksymbol.name = tacho_cursor_string(cur);
		break;
	case PERF_RECORD_CGROUP:
		as->cgroup.id = tacho_cursor_u64(cur);
		as->cgroup.path = tacho_cursor_string(cur);
		break;
	case TACHO_RECORD_CALLCHAIN_DEFERRED:
		as->deferred.cookie = tacho_cursor_u64(cur);
		as->deferred.callchain = tacho_decoder_list(decoder, cur, 1, &as->deferred.depth);
		break;
	default:
		break;
	}
}

/* The event whose layout a trailer has. A record is of use even if its id is unknown. */
static const struct tacho_recorded_event *trailer_event(const struct tacho_recording *recording,
							const void *bytes,
							struct perf_event_header header)
{
	const struct tacho_recorded_event *event = tacho_peek_event(recording, bytes, header);

	if (!event)
		event = tacho_recording_event(recording, 0);
	return event && event->trailer_size && event->trailer_size + sizeof(header) <= header.size
		       ? event
		       : NULL;
}

uint64_t tacho_peek_trailer_time(const struct tacho_recording *recording, const void *bytes,
				 struct perf_event_header header)
{
	const struct tacho_recorded_event *event =
		header.type < TACHO_RECORD_ATTR ? trailer_event(recording, bytes, header) : NULL;

	if (!event || !event->time_offset)
		return 0;

	size_t offset = header.size - event->trailer_size;
	if (event->attr.sample_type & PERF_SAMPLE_TID)
		offset += 8;

	uint64_t time = tacho_peek_word(bytes, header.size, offset, recording->swapped);
	return time == UINT64_MAX ? 0 : time;
}

static void decode_trailer(const struct tacho_recording *recording, struct tacho_record *record)
{
	const struct tacho_recorded_event *event = trailer_event(
		recording, record->bytes, tacho_peek_header(record->bytes, record->swapped));

	if (!event)
		return;

	const uint64_t type = event->attr.sample_type;
	struct tacho_cursor cur = { (const unsigned char *)record->bytes + record->size -
					    event->trailer_size,
				    event->trailer_size, record->swapped, false };
	if (type & PERF_SAMPLE_TID) {
		record->pid = take_id(&cur);
		record->tid = take_id(&cur);
	}
	if (type & PERF_SAMPLE_TIME)
		record->time_ns = tacho_cursor_u64(&cur);
	if (type & PERF_SAMPLE_ID)
		record->id = tacho_cursor_u64(&cur);
	if (type & PERF_SAMPLE_STREAM_ID)
		record->stream_id = tacho_cursor_u64(&cur);
	if (type & PERF_SAMPLE_CPU) {
		record->cpu = take_id(&cur);
		tacho_cursor_u32(&cur);
	}
	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = tacho_cursor_u64(&cur);
}

uint64_t tacho_peek_payload_size(const void *bytes, struct perf_event_header header, bool swapped)
{
	struct tacho_cursor cur = { bytes, header.size, swapped, false };

	tacho_cursor_take(&cur, 1, sizeof(header));
	if (header.type == TACHO_RECORD_TRACING_DATA)
		return tacho_cursor_u32(&cur);
	return header.type == TACHO_RECORD_AUXTRACE ? tacho_cursor_u64(&cur) : 0;
}

enum tacho_decode_result tacho_decode(struct tacho_decoder *decoder, const void *bytes,
				      uint64_t position)
{
	const struct perf_event_header header =
		tacho_peek_header(bytes, decoder->recording->swapped);
	struct tacho_record *record = &decoder->record;

	if (header.type == PERF_RECORD_SAMPLE)
		return tacho_decode_sample(decoder, bytes, position);

	struct tacho_cursor cur = tacho_decoder_begin(decoder, bytes, position);
	memset(&decoder->as, 0, sizeof(decoder->as));
	decoder->as.mmap.record = record; /* the first member of them all */
	if (header.type < TACHO_RECORD_ATTR) {
		decode_trailer(decoder->recording, record);
		decode_kernel_body(decoder, &cur);
	} else {
		record->payload_size = tacho_peek_payload_size(bytes, header, record->swapped);
		record->payload = record->payload_size ? (const char *)bytes + header.size : NULL;
		tacho_decode_recorder_body(decoder, &cur);
	}
	return cur.overrun ? TACHO_DECODE_DAMAGED : TACHO_DECODED;
}

const char *tacho_record_type_name(uint32_t type)
{
	static const char *const kernel[] = {
		NULL,
		"MMAP",
		"LOST",
		"COMM",
		"EXIT",
		"THROTTLE",
		"UNTHROTTLE",
		"FORK",
		"READ",
		"SAMPLE",
		"MMAP2",
		"AUX",
		"ITRACE_START",
		"LOST_SAMPLES",
		"SWITCH",
		"SWITCH_CPU_WIDE",
		"NAMESPACES",
		"KSYMBOL",
		"BPF_EVENT",
		"CGROUP",
		"TEXT_POKE",
		"AUX_OUTPUT_HW_ID",
		"CALLCHAIN_DEFERRED",
	};
	static const char *const recorder[] = {
		"ATTR",		  "EVENT_TYPE",	   "TRACING_DATA",     "BUILD_ID",
		"FINISHED_ROUND", "ID_INDEX",	   "AUXTRACE_INFO",    "AUXTRACE",
		"AUXTRACE_ERROR", "THREAD_MAP",	   "CPU_MAP",	       "STAT_CONFIG",
		"STAT",		  "STAT_ROUND",	   "EVENT_UPDATE",     "TIME_CONV",
		"FEATURE",	  "COMPRESSED",	   "FINISHED_INIT",    "COMPRESSED2",
		"BPF_METADATA",	  "SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
	};

	if (type < TACHO_COUNT(kernel))
		return kernel[type];
	return type - TACHO_RECORD_ATTR < TACHO_COUNT(recorder) ? recorder[type - TACHO_RECORD_ATTR]
								: NULL;
}
