#include "format/writer_header.h"

/* perf 6.1 refuses a larger attr, and the fields after these say nothing about the records. */
#define ATTR_SIZE 128
#define MAX_PIPE_IDS ((TACHO_MAX_RECORD_SIZE - sizeof(struct perf_event_header) - ATTR_SIZE) / 8)

static void add_attr(struct tacho_text *out, const struct tacho_recorded_event *event)
{
	struct tacho_recorded_event copy = *event;

	copy.attr.size = ATTR_SIZE;
	tacho_text_append(out, copy.attr_words, ATTR_SIZE);
}

static void add_ids(struct tacho_text *out, const struct tacho_recorded_event *event, size_t most)
{
	tacho_text_append(out, event->ids.items, TACHO_MIN(event->ids.count, most) * 8);
}

struct tacho_error *tacho_write_pipe_events(struct tacho_text *out,
					    const struct tacho_recording *recording)
{
	tacho_encode_u64(out, TACHO_MAGIC);
	tacho_encode_u64(out, TACHO_PIPE_HEADER_SIZE);
	tacho_vec_each(event, &recording->events) {
		/* A lone event owns every id, listed or not. */
		if ((*event)->ids.count > MAX_PIPE_IDS && recording->events.count > 1)
			return tacho_error_new(
				TACHO_ERR_LIMIT, "write to a file, or choose fewer threads or CPUs",
				"%s is open %zu times, and a pipe can describe only %zu",
				(*event)->name, (*event)->ids.count, MAX_PIPE_IDS);

		size_t start = tacho_encode_begin(out, TACHO_RECORD_ATTR, 0);
		add_attr(out, *event);
		add_ids(out, *event, MAX_PIPE_IDS);
		tacho_encode_end(out, start);
	}
	return NULL;
}

struct tacho_file_header tacho_write_file_events(struct tacho_text *out,
						 const struct tacho_recording *recording)
{
	const size_t entry_size = ATTR_SIZE + sizeof(struct tacho_section);
	struct tacho_file_header header = {
		.magic = TACHO_MAGIC,
		.size = sizeof(header),
		.attr_size = entry_size,
		.attrs = { sizeof(header), recording->events.count * entry_size },
	};

	tacho_text_append(out, &header, sizeof(header));
	header.data.offset = header.attrs.offset + header.attrs.size;
	tacho_vec_each(event, &recording->events) {
		struct tacho_section ids = { header.data.offset, (*event)->ids.count * 8 };

		add_attr(out, *event);
		tacho_text_append(out, &ids, sizeof(ids));
		header.data.offset += ids.size;
	}
	tacho_vec_each(event, &recording->events)
		add_ids(out, *event, SIZE_MAX);
	return header;
}

static bool add_build_ids(struct tacho_text *out, const struct tacho_recording *recording)
{
	tacho_vec_each(entry, &recording->build_ids)
		tacho_encode_build_id(out, 0, entry);
	return recording->build_ids.count;
}

static bool add_event_names(struct tacho_text *out, const struct tacho_recording *recording)
{
	tacho_encode_u32(out, (uint32_t)recording->events.count);
	tacho_encode_u32(out, ATTR_SIZE);
	tacho_vec_each(event, &recording->events) {
		add_attr(out, *event);
		tacho_encode_u32(out, (uint32_t)(*event)->ids.count);
		tacho_encode_string(out, (*event)->name);
		add_ids(out, *event, SIZE_MAX);
	}
	return true;
}

static bool add_groups(struct tacho_text *out, const struct tacho_recording *recording)
{
	uint32_t groups = 0;

	tacho_vec_each(event, &recording->events)
		groups += (*event)->members > 1;
	if (groups)
		tacho_encode_u32(out, groups);
	tacho_vec_each(event, &recording->events) {
		if ((*event)->members > 1) {
			const char *name = (*event)->group_name;

			tacho_encode_string(out, name ? name : "{anon_group}");
			tacho_encode_u32(out, (*event)->index);
			tacho_encode_u32(out, (*event)->members);
		}
	}
	return groups;
}

/* The ratio is rounded to a whole number, and is 1 until something has been compressed. */
static bool add_compression(struct tacho_text *out,
			    const struct tacho_compression_totals *compression)
{
	const uint64_t packed = compression->packed_bytes;
	const uint64_t ratio = packed ? (compression->plain_bytes + packed / 2) / packed : 1;
	const struct {
		uint32_t version, zstd, level, ratio, most_unpacked;
	} feature = { 0, 1, compression->level, (uint32_t)TACHO_MAX(ratio, 1),
		      2 * TACHO_CHUNK_BYTES };

	if (compression->level)
		tacho_text_append(out, &feature, sizeof(feature));
	return compression->level;
}

/* False, appending nothing, if the recording lacks it. */
static bool add_feature(struct tacho_text *out, const struct tacho_recording *recording,
			const struct tacho_compression_totals *compression, unsigned feature)
{
	const struct tacho_bytes *stored = &recording->features[feature];

	switch (feature) {
	case TACHO_FEATURE_BUILD_ID:
		return add_build_ids(out, recording);
	case TACHO_FEATURE_EVENT_DESC:
		return add_event_names(out, recording);
	case TACHO_FEATURE_GROUP_DESC:
		return add_groups(out, recording);
	case TACHO_FEATURE_COMPRESSED:
		return add_compression(out, compression);
	default:
		tacho_text_append(out, stored->data, stored->size);
		return stored->data;
	}
}

struct tacho_section tacho_write_tracing_record(struct tacho_text *out,
						const struct tacho_recording *recording)
{
	const struct tacho_bytes data = recording->features[TACHO_FEATURE_TRACING_DATA];
	const size_t padded = TACHO_ALIGN(data.size, 8);

	if (!data.data)
		return (struct tacho_section){ 0 };

	const size_t start = tacho_encode_begin(out, TACHO_RECORD_TRACING_DATA, 0);
	tacho_encode_u32(out, (uint32_t)padded);
	tacho_encode_end(out, start);
	tacho_text_append(out, data.data, data.size);
	tacho_text_repeat(out, '\0', (ptrdiff_t)(padded - data.size));
	return (struct tacho_section){ out->length - padded, data.size };
}

/*
 * perf ends the list with an empty feature numbered after the last that it knows. No number suits
 * both 6.1 and 7.2, each of which stops reading a file at the other's; neither needs one.
 */
void tacho_write_feature_records(struct tacho_text *out, const struct tacho_recording *recording,
				 const struct tacho_compression_totals *compression)
{
	for (unsigned feature = TACHO_FEATURE_HOSTNAME; feature < TACHO_FEATURE_KNOWN; feature++) {
		size_t start = tacho_encode_begin(out, TACHO_RECORD_FEATURE, 0);

		tacho_encode_u64(out, feature);
		if (add_feature(out, recording, compression, feature))
			tacho_encode_end(out, start);
		else
			out->length = start;
	}
}

void tacho_write_feature_table(struct tacho_text *out, const struct tacho_recording *recording,
			       const struct tacho_compression_totals *compression,
			       struct tacho_file_header *header)
{
	TACHO_LOCAL(tacho_text) bodies = { 0 };
	struct tacho_section table[TACHO_FEATURE_KNOWN];
	size_t count = 0;

	for (unsigned feature = TACHO_FEATURE_TRACING_DATA; feature < TACHO_FEATURE_KNOWN;
	     feature++) {
		size_t start = bodies.length;

		if (add_feature(&bodies, recording, compression, feature)) {
			table[count++] = (struct tacho_section){ start, bodies.length - start };
			header->features[feature / 64] |= UINT64_C(1) << feature % 64;
		}
	}
	for (size_t i = 0; i < count; i++)
		table[i].offset += header->data.offset + header->data.size + count * sizeof(*table);
	tacho_text_append(out, table, count * sizeof(*table));
	tacho_text_append(out, bodies.bytes, bodies.length);
	out->failed |= bodies.failed;
}
