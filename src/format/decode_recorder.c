/* Decoding the records that a recorder adds to the kernel's. */
#include "format/fields.h"

#define THREAD_NAME_BYTES 16
#define MAX_CPUS 32768

enum {
	CPUS_AS_LIST,
	CPUS_AS_MASK,
	CPUS_AS_RANGE
};

struct cpu_list {
	int32_t *cpus;
	size_t count;
};

static void add_cpu(struct cpu_list *list, struct tacho_cursor *cur, int32_t cpu)
{
	if (!list->cpus || list->count == MAX_CPUS)
		cur->overrun = true;
	if (!cur->overrun)
		list->cpus[list->count++] = cpu;
}

static void decode_cpu_mask(struct tacho_cursor *cur, struct cpu_list *list)
{
	const int words = tacho_cursor_u16(cur), bits = tacho_cursor_u16(cur) == 8 ? 64 : 32;

	tacho_cursor_take(cur, bits == 64, 4);
	for (int i = 0; i < words; i++) {
		uint64_t word = bits == 64 ? tacho_cursor_u64(cur) : tacho_cursor_u32(cur);

		for (; word; word &= word - 1)
			add_cpu(list, cur, i * bits + __builtin_ctzll(word));
	}
}

static const int32_t *decode_cpus(struct tacho_decoder *decoder, struct tacho_cursor *cur,
				  size_t *out_count)
{
	struct cpu_list list = { tacho_decoder_room(decoder, cur, MAX_CPUS, sizeof(int32_t)), 0 };

	switch (tacho_cursor_u16(cur)) {
	case CPUS_AS_LIST:
		for (unsigned left = tacho_cursor_u16(cur); left; left--) {
			uint16_t cpu = tacho_cursor_u16(cur);

			add_cpu(&list, cur, cpu == UINT16_MAX ? -1 : cpu);
		}
		break;
	case CPUS_AS_MASK:
		decode_cpu_mask(cur, &list);
		break;
	case CPUS_AS_RANGE:
		if (tacho_cursor_u8(cur))
			add_cpu(&list, cur, -1);
		tacho_cursor_u8(cur);
		for (int32_t cpu = tacho_cursor_u16(cur), last = tacho_cursor_u16(cur); cpu <= last;
		     cpu++)
			add_cpu(&list, cur, cpu);
		break;
	default:
		cur->overrun = true;
	}
	*out_count = list.count;
	return list.cpus;
}

static void decode_event_update(struct tacho_decoder *decoder, struct tacho_cursor *cur,
				struct tacho_event_update *out)
{
	out->kind = tacho_cursor_u64(cur);
	out->id = tacho_cursor_u64(cur);
	out->event = tacho_recording_event(decoder->recording, out->id);
	if (out->kind == TACHO_UPDATE_UNIT || out->kind == TACHO_UPDATE_NAME)
		out->text = tacho_cursor_string(cur);
	else if (out->kind == TACHO_UPDATE_SCALE)
		memcpy(&out->scale, &(uint64_t){ tacho_cursor_u64(cur) }, sizeof(out->scale));
	else if (out->kind == TACHO_UPDATE_CPUS)
		out->cpus = decode_cpus(decoder, cur, &out->cpu_count);
}

struct tacho_build_id_entry tacho_decode_build_id(struct tacho_cursor *cur, uint16_t misc)
{
	struct tacho_build_id_entry entry = { .pid = (int32_t)tacho_cursor_u32(cur) };

	tacho_cursor_read(cur, entry.build_id.bytes, TACHO_BUILD_ID_BYTES);

	const uint8_t size = tacho_cursor_u8(cur);
	entry.build_id.size = misc & TACHO_MISC_BUILD_ID_SIZE
				      ? TACHO_MIN(size, TACHO_BUILD_ID_BYTES)
				      : TACHO_BUILD_ID_BYTES;
	tacho_cursor_take(cur, 3, 1);
	entry.path = tacho_cursor_string(cur);
	return entry;
}

static void decode_id_index(struct tacho_decoder *decoder, struct tacho_cursor *cur,
			    struct tacho_id_index *out)
{
	const uint64_t count = tacho_cursor_u64(cur);
	struct tacho_id_place *places = tacho_decoder_room(decoder, cur, count, sizeof(*places));

	out->places = places;
	out->count = places ? count : 0;
	for (size_t i = 0; i < out->count; i++) {
		places[i].id = tacho_cursor_u64(cur);
		places[i].index = tacho_cursor_u64(cur);
		places[i].cpu = (int64_t)tacho_cursor_u64(cur);
		places[i].tid = (int64_t)tacho_cursor_u64(cur);
	}

	/* Since perf 6.0 a second array may follow. */
	const bool has_guests = cur->left >= out->count * 16;
	for (size_t i = 0; i < out->count; i++) {
		places[i].machine_pid = has_guests ? (int64_t)tacho_cursor_u64(cur) : -1;
		places[i].vcpu = has_guests ? (int64_t)tacho_cursor_u64(cur) : -1;
	}
}

static void decode_auxtrace(struct tacho_cursor *cur, struct tacho_auxtrace *out)
{
	out->data = (struct tacho_bytes){ out->record->payload, tacho_cursor_u64(cur) };
	out->offset = tacho_cursor_u64(cur);
	out->reference = tacho_cursor_u64(cur);
	out->index = tacho_cursor_u32(cur);
	out->tid = (int32_t)tacho_cursor_u32(cur);
	out->cpu = (int32_t)tacho_cursor_u32(cur);
}

static void decode_auxtrace_error(struct tacho_cursor *cur, struct tacho_auxtrace_error *out)
{
	out->kind = tacho_cursor_u32(cur);
	out->code = tacho_cursor_u32(cur);
	out->cpu = (int32_t)tacho_cursor_u32(cur);
	out->pid = (int32_t)tacho_cursor_u32(cur);
	out->tid = (int32_t)tacho_cursor_u32(cur);

	const bool has_time = tacho_cursor_u32(cur);
	out->ip = tacho_cursor_u64(cur);
	out->time_ns = has_time ? tacho_cursor_u64(cur) : 0;
	out->message = tacho_cursor_string(cur);
}

static void decode_time_conv(struct tacho_cursor *cur, struct tacho_time_conv *out)
{
	out->shift = tacho_cursor_u64(cur);
	out->mult = tacho_cursor_u64(cur);
	out->zero = tacho_cursor_u64(cur);
	out->has_zero = true;
	if (!cur->left) /* before perf 5.10 */
		return;
	out->cycles = tacho_cursor_u64(cur);
	out->mask = tacho_cursor_u64(cur);
	out->has_zero = tacho_cursor_u8(cur);
	out->is_short = tacho_cursor_u8(cur);
}

static void decode_thread_map(struct tacho_decoder *decoder, struct tacho_cursor *cur,
			      struct tacho_thread_map *out)
{
	const uint64_t count = tacho_cursor_u64(cur);
	struct tacho_thread_entry *threads =
		tacho_decoder_room(decoder, cur, count, sizeof(*threads));

	out->threads = threads;
	out->count = threads ? count : 0;
	for (size_t i = 0; i < out->count; i++) {
		threads[i] = (struct tacho_thread_entry){ .tid = (int64_t)tacho_cursor_u64(cur) };
		tacho_cursor_read(cur, threads[i].name, THREAD_NAME_BYTES);
	}
}

static void decode_stat(const struct tacho_recording *recording, struct tacho_cursor *cur,
			struct tacho_stat *out)
{
	out->id = tacho_cursor_u64(cur);
	out->event = tacho_recording_event(recording, out->id);
	out->cpu_index = tacho_cursor_u32(cur);
	out->thread_index = tacho_cursor_u32(cur);
	out->value = tacho_cursor_u64(cur);
	out->enabled_ns = tacho_cursor_u64(cur);
	out->running_ns = tacho_cursor_u64(cur);
}

void tacho_decode_recorder_body(struct tacho_decoder *decoder, struct tacho_cursor *cur)
{
	const struct tacho_record *record = &decoder->record;
	union tacho_decoded *as = &decoder->as;

	switch (record->type) {
	case TACHO_RECORD_TRACING_DATA:
		as->tracing_data.data =
			(struct tacho_bytes){ record->payload, record->payload_size };
		break;
	case TACHO_RECORD_BUILD_ID:
		as->build_id = tacho_decode_build_id(cur, record->misc);
		as->build_id.record = record;
		break;
	case TACHO_RECORD_ID_INDEX:
		decode_id_index(decoder, cur, &as->id_index);
		break;
	case TACHO_RECORD_AUXTRACE_INFO:
		as->auxtrace_info.kind = tacho_cursor_u32(cur);
		tacho_cursor_u32(cur);
		as->auxtrace_info.count = cur->left / 8;
		as->auxtrace_info.words = tacho_decoder_words(decoder, cur, cur->left / 8);
		break;
	case TACHO_RECORD_AUXTRACE:
		decode_auxtrace(cur, &as->auxtrace);
		break;
	case TACHO_RECORD_AUXTRACE_ERROR:
		decode_auxtrace_error(cur, &as->auxtrace_error);
		break;
	case TACHO_RECORD_THREAD_MAP:
		decode_thread_map(decoder, cur, &as->thread_map);
		break;
	case TACHO_RECORD_CPU_MAP:
		as->cpu_map.cpus = decode_cpus(decoder, cur, &as->cpu_map.count);
		break;
	case TACHO_RECORD_STAT_CONFIG:
		as->stat_config.terms = tacho_decoder_list(decoder, cur, 2, &as->stat_config.count);
		break;
	case TACHO_RECORD_STAT:
		decode_stat(decoder->recording, cur, &as->stat);
		break;
	case TACHO_RECORD_STAT_ROUND:
		as->stat_round.final = tacho_cursor_u64(cur) == 1;
		as->stat_round.time_ns = tacho_cursor_u64(cur);
		break;
	case TACHO_RECORD_EVENT_UPDATE:
		decode_event_update(decoder, cur, &as->event_update);
		break;
	case TACHO_RECORD_TIME_CONV:
		decode_time_conv(cur, &as->time_conv);
		break;
	default:
		break;
	}
}
