/* Decoding samples. This runs for each, so the common fields come first and the rest out of line.
 */
#include "format/fields.h"
#include "format/perf_off_cpu.h"

#define COMMON_FIELDS                                                                              \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |            \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |             \
	 PERF_SAMPLE_PERIOD)

#define USUAL_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

uint64_t tacho_peek_sample_time(const struct tacho_recording *recording, const void *bytes,
				struct perf_event_header header)
{
	const struct tacho_recorded_event *event = tacho_peek_event(recording, bytes, header);
	const uint64_t time =
		event ? tacho_peek_word(bytes, header.size, event->time_offset, recording->swapped)
		      : 0;

	return time == UINT64_MAX ? 0 : time;
}

uint64_t *tacho_decoder_copy_words(struct tacho_decoder *decoder, struct tacho_cursor *cur,
				   uint64_t count)
{
	uint64_t *words = tacho_decoder_room(decoder, cur, count, sizeof(*words));

	for (size_t i = 0; words && i < count; i++)
		words[i] = tacho_cursor_u64(cur);
	return cur->overrun ? NULL : words;
}

static uint64_t word_if(struct tacho_cursor *cur, uint64_t present)
{
	return present ? tacho_cursor_u64(cur) : 0;
}

struct tacho_counter_values tacho_decoder_counters(struct tacho_decoder *decoder,
						   struct tacho_cursor *cur, uint64_t read_format)
{
	/* A group starts with its size; a lone counter has its value in that place. */
	const bool group = read_format & PERF_FORMAT_GROUP;
	const uint64_t first = tacho_cursor_u64(cur), count = group ? first : 1;
	struct tacho_counter_value *values =
		tacho_decoder_room(decoder, cur, count, sizeof(*values));
	struct tacho_counter_values read = { .count = values ? count : 0, .values = values };

	read.enabled_ns = word_if(cur, read_format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	read.running_ns = word_if(cur, read_format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	for (size_t i = 0; i < read.count; i++) {
		values[i].value = group ? tacho_cursor_u64(cur) : first;
		values[i].id = word_if(cur, read_format & PERF_FORMAT_ID);
		values[i].lost = word_if(cur, read_format & PERF_FORMAT_LOST);
	}
	return read;
}

/* The other byte order lays bit-fields out from the other end of the word. */
static uint64_t mirror_branch_flags(uint64_t flags)
{
	static const unsigned char widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	uint64_t mirrored = 0;
	unsigned low = 0;

	for (size_t i = 0; i < TACHO_COUNT(widths); low += widths[i++]) {
		const uint64_t mask = (UINT64_C(1) << widths[i]) - 1;
		const unsigned high = 64 - low - widths[i];

		if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
			mirrored |= (flags >> high & mask) << low;
		else
			mirrored |= (flags >> low & mask) << high;
	}
	return mirrored;
}

static void decode_branches(struct tacho_decoder *decoder, struct tacho_cursor *cur, uint64_t type)
{
	struct tacho_sample *sample = &decoder->sample;
	const uint64_t claimed = tacho_cursor_u64(cur);
	const size_t count = TACHO_MIN(claimed, TACHO_MAX_RECORD_SIZE);

	sample->branch_hw_index = word_if(cur, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	sample->branch_count = count;
	if (cur->swapped) {
		uint64_t *words = tacho_decoder_copy_words(decoder, cur, 3 * count);

		for (size_t i = 0; words && i < count; i++)
			words[3 * i + 2] = mirror_branch_flags(words[3 * i + 2]);
		sample->branches = (const void *)words;
	} else {
		sample->branches = (const void *)tacho_decoder_words(decoder, cur, 3 * count);
	}
	if (type & TACHO_BRANCH_COUNTERS)
		sample->branch_counters = tacho_decoder_words(decoder, cur, count);
}

static struct tacho_registers decode_registers(struct tacho_decoder *decoder,
					       struct tacho_cursor *cur, uint64_t mask)
{
	struct tacho_registers regs = { .abi = tacho_cursor_u64(cur) };

	if (regs.abi != PERF_SAMPLE_REGS_ABI_NONE) {
		regs.mask = mask;
		regs.values =
			tacho_decoder_words(decoder, cur, (uint64_t)__builtin_popcountll(mask));
	}
	return regs;
}

static struct tacho_bytes take_bytes(struct tacho_cursor *cur, uint64_t size)
{
	return (struct tacho_bytes){ tacho_cursor_take(cur, size, 1), size };
}

static struct tacho_bytes decode_user_stack(struct tacho_cursor *cur)
{
	struct tacho_bytes stack = take_bytes(cur, tacho_cursor_u64(cur));
	const uint64_t filled = word_if(cur, stack.size);

	cur->overrun |= filled > stack.size;
	stack.size = filled;
	return stack;
}

static void decode_weight(struct tacho_sample *sample, uint64_t word, bool split)
{
	sample->weight = split ? (uint32_t)word : word;
	sample->weight2 = split ? (uint16_t)(word >> 32) : 0;
	sample->weight3 = split ? (uint16_t)(word >> 48) : 0;
}

/*
 * Since perf 6.16 the raw data has the thread, period, callchain and cgroup of the wait. Where a
 * single wait is stored, some versions swap the ids; a thread's is rarely below its process's.
 */
static bool decode_perf_off_cpu(struct tacho_decoder *decoder, bool swapped)
{
	struct tacho_record *record = &decoder->record;
	struct tacho_sample *sample = &decoder->sample;
	struct tacho_cursor raw = { sample->raw.data, sample->raw.size, swapped, false };
	const int32_t first = (int32_t)tacho_cursor_u32(&raw),
		      second = (int32_t)tacho_cursor_u32(&raw);
	const bool in_order = first <= second || record->time_ns >= TACHO_PERF_OFF_CPU_TOTALS_NS;

	record->pid = in_order ? first : second;
	record->tid = in_order ? second : first;
	sample->period = tacho_cursor_u64(&raw);
	sample->callchain_depth = tacho_cursor_u64(&raw);
	sample->callchain = tacho_decoder_words(decoder, &raw, sample->callchain_depth);
	sample->cgroup = tacho_cursor_u64(&raw);
	if (raw.overrun)
		return false;
	sample->ip = sample->callchain_depth > 1 ? sample->callchain[1] : 0;
	record->misc = PERF_RECORD_MISC_USER;
	return true;
}

static __attribute__((noinline)) bool decode_rest(struct tacho_decoder *decoder,
						  const unsigned char *pos, size_t left)
{
	const struct perf_event_attr *attr = &decoder->sample_event->attr;
	struct tacho_cursor body = { .pos = pos, .left = left, .swapped = decoder->record.swapped };
	struct tacho_sample *sample = &decoder->sample;
	struct tacho_cursor *cur = &body;
	const uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_READ)
		sample->read = tacho_decoder_counters(decoder, cur, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		sample->callchain_depth = tacho_cursor_u64(cur);
		sample->callchain = tacho_decoder_words(decoder, cur, sample->callchain_depth);
	}
	if (type & PERF_SAMPLE_RAW)
		sample->raw = take_bytes(cur, tacho_cursor_u32(cur));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		decode_branches(decoder, cur, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_regs = decode_registers(decoder, cur, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->user_stack = decode_user_stack(cur);
	if (type & PERF_SAMPLE_WEIGHT_TYPE)
		decode_weight(sample, tacho_cursor_u64(cur), type & PERF_SAMPLE_WEIGHT_STRUCT);
	sample->data_src = word_if(cur, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(cur, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		sample->intr_regs = decode_registers(decoder, cur, attr->sample_regs_intr);
	sample->phys_addr = word_if(cur, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(cur, type & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(cur, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(cur, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		sample->aux = take_bytes(cur, tacho_cursor_u64(cur));
	if (type & PERF_SAMPLE_RAW && !cur->overrun &&
	    tacho_event_is_perf_off_cpu(decoder->record.event))
		return decode_perf_off_cpu(decoder, cur->swapped);
	return !cur->overrun;
}

/* A cursor over just the next word, whose checks the compiler can drop. */
static TACHO_HOT_INLINE struct tacho_cursor *next_word(const unsigned char **pos,
						       struct tacho_cursor *word)
{
	word->pos = *pos;
	word->left = sizeof(uint64_t);
	*pos += sizeof(uint64_t);
	return word;
}

/* The caller has checked that they are all there. */
static TACHO_HOT_INLINE void decode_common(struct tacho_decoder *decoder, const unsigned char *pos,
					   bool swapped, const struct perf_event_attr *attr)
{
	struct tacho_record *record = &decoder->record;
	struct tacho_sample *sample = &decoder->sample;
	struct tacho_cursor word = { .swapped = swapped };
	const uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = tacho_cursor_u64(next_word(&pos, &word));
	if (type & PERF_SAMPLE_IP)
		sample->ip = tacho_cursor_u64(next_word(&pos, &word));
	if (type & PERF_SAMPLE_TID) {
		record->pid = (int32_t)tacho_cursor_u32(next_word(&pos, &word));
		record->tid = (int32_t)tacho_cursor_u32(&word);
	}
	if (type & PERF_SAMPLE_TIME)
		record->time_ns = tacho_cursor_u64(next_word(&pos, &word));
	if (type & PERF_SAMPLE_ADDR)
		sample->addr = tacho_cursor_u64(next_word(&pos, &word));
	if (type & PERF_SAMPLE_ID)
		record->id = tacho_cursor_u64(next_word(&pos, &word));
	if (type & PERF_SAMPLE_STREAM_ID)
		record->stream_id = tacho_cursor_u64(next_word(&pos, &word));
	if (type & PERF_SAMPLE_CPU)
		record->cpu = (int32_t)tacho_cursor_u32(next_word(&pos, &word));
	sample->period = type & PERF_SAMPLE_PERIOD ? tacho_cursor_u64(next_word(&pos, &word))
						   : attr->sample_period;
}

static __attribute__((noinline)) enum tacho_decode_result decode_any(struct tacho_decoder *decoder,
								     const void *bytes,
								     uint64_t position)
{
	struct tacho_cursor cur = tacho_decoder_begin(decoder, bytes, position);
	const struct tacho_recorded_event *event = decoder->record.event;

	if (TACHO_UNLIKELY(!event))
		return TACHO_DECODE_NO_EVENT;
	if (TACHO_UNLIKELY(event != decoder->sample_event)) {
		decoder->sample = (struct tacho_sample){ .record = &decoder->record,
							 .resolver = decoder->sample.resolver };
		decoder->sample_event = event;
		decoder->common_words =
			(size_t)__builtin_popcountll(event->attr.sample_type & COMMON_FIELDS);
		decoder->usual_size = !cur.swapped && (event->attr.sample_type &
						       (USUAL_FIELDS | PERF_SAMPLE_ADDR |
							PERF_SAMPLE_STREAM_ID)) == USUAL_FIELDS
					      ? (decoder->common_words + 1) * sizeof(uint64_t)
					      : 0;
	}

	const unsigned char *common =
		tacho_cursor_take(&cur, decoder->common_words, sizeof(uint64_t));
	if (TACHO_UNLIKELY(!common))
		return TACHO_DECODE_DAMAGED;
	if (TACHO_UNLIKELY(cur.swapped))
		decode_common(decoder, common, true, &event->attr);
	else
		decode_common(decoder, common, false, &event->attr);
	return event->attr.sample_type & ~COMMON_FIELDS && !decode_rest(decoder, cur.pos, cur.left)
		       ? TACHO_DECODE_DAMAGED
		       : TACHO_DECODED;
}

static TACHO_HOT_INLINE uint64_t take_word(const unsigned char **pos)
{
	uint64_t word;

	memcpy(&word, *pos, sizeof(word));
	*pos += sizeof(word);
	return word;
}

static TACHO_HOT_INLINE enum tacho_decode_result decode_usual(struct tacho_decoder *decoder,
							      const unsigned char *pos, size_t left)
{
	const struct perf_event_attr *attr = &decoder->sample_event->attr;
	const uint64_t type = attr->sample_type;
	struct tacho_record *record = &decoder->record;
	struct tacho_sample *sample = &decoder->sample;

	if (type & PERF_SAMPLE_IDENTIFIER)
		record->id = take_word(&pos);
	sample->ip = take_word(&pos);
	memcpy(&record->pid, pos, sizeof(record->pid));
	memcpy(&record->tid, pos + sizeof(record->pid), sizeof(record->tid));
	pos += sizeof(uint64_t);
	record->time_ns = take_word(&pos);
	if (type & PERF_SAMPLE_ID)
		record->id = take_word(&pos);
	if (type & PERF_SAMPLE_CPU) {
		memcpy(&record->cpu, pos, sizeof(record->cpu));
		pos += sizeof(uint64_t);
	}
	sample->period = type & PERF_SAMPLE_PERIOD ? take_word(&pos) : attr->sample_period;
	if (!(type & ~COMMON_FIELDS))
		return TACHO_DECODED;
	if ((type & ~COMMON_FIELDS) != PERF_SAMPLE_CALLCHAIN || left < sizeof(uint64_t) ||
	    (uintptr_t)pos % sizeof(uint64_t))
		return decode_rest(decoder, pos, left) ? TACHO_DECODED : TACHO_DECODE_DAMAGED;
	sample->callchain_depth = take_word(&pos);
	sample->callchain = (const void *)pos;
	return sample->callchain_depth < left / sizeof(uint64_t) ? TACHO_DECODED
								 : TACHO_DECODE_DAMAGED;
}

enum tacho_decode_result tacho_decode_sample(struct tacho_decoder *decoder, const void *bytes,
					     uint64_t position)
{
	const struct tacho_recording *recording = decoder->recording;
	const struct perf_event_header header = tacho_peek_header(bytes, false);
	const struct tacho_recorded_event *event = decoder->sample_event;
	const size_t usual_size = decoder->usual_size;

	if (TACHO_UNLIKELY(!event || !usual_size || header.size < usual_size ||
			   (recording->events.count > 1 &&
			    tacho_peek_event(recording, bytes, header) != event)))
		return decode_any(decoder, bytes, position);
	tacho_decoder_set_record(decoder, bytes, header, position, event);
	decoder->record.swapped = false;
	return decode_usual(decoder, (const unsigned char *)bytes + sizeof(header),
			    header.size - usual_size);
}
