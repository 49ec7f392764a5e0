#include "format/header.h"

#include <inttypes.h>

#include "format/features.h"

#define HEADER_WITHOUT_FEATURES offsetof(struct tacho_file_header, features)
#define FEATURE_WORDS (TACHO_FEATURE_BITS / 64)

struct tacho_error *tacho_header_identify(struct tacho_recording *recording,
					  struct tacho_bytes start, const char *name)
{
	struct tacho_cursor cur = { .pos = start.data, .left = start.size };
	const uint64_t magic = tacho_cursor_u64(&cur);

	if (!start.size)
		return tacho_error_new(
			TACHO_ERR_FORMAT,
			"record again: whatever made it failed before it wrote anything",
			"%s is empty", name);
	if (!cur.overrun && memcmp(start.data, "PERFFILE", 8) == 0)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "record again with perf 3.4 or later",
				       "%s is in the first format of perf.data", name);
	if (magic != TACHO_MAGIC && magic != __builtin_bswap64(TACHO_MAGIC))
		return tacho_error_new(TACHO_ERR_FORMAT,
				       "give a file that 'tacho record' or 'perf record' wrote",
				       "%s is not a perf.data file", name);
	cur.swapped = recording->swapped = magic != TACHO_MAGIC;
	recording->pipe_form = tacho_cursor_u64(&cur) == TACHO_PIPE_HEADER_SIZE;
	return NULL;
}

struct header_reader {
	struct tacho_recording *recording;
	const struct tacho_input *file;
	const char *name;
	struct tacho_diagnostics *diagnostics;
	struct tacho_arena sections;
	struct tacho_error *failure; /* to read one of those */
	uint64_t ids_end;
};

static struct tacho_section take_section(struct tacho_cursor *cur)
{
	const uint64_t offset = tacho_cursor_u64(cur);

	return (struct tacho_section){ offset, tacho_cursor_u64(cur) };
}

/* Over a copy of the section; overrun if the file does not hold all of it. */
static struct tacho_cursor cursor_at(struct header_reader *reader, struct tacho_section section)
{
	const uint64_t file_size = reader->file->size;
	struct tacho_cursor cur = { .swapped = reader->recording->swapped, .overrun = true };

	if (reader->failure || section.size > file_size ||
	    (section.size && section.offset > file_size - section.size))
		return cur;

	unsigned char *bytes = tacho_arena_alloc(&reader->sections, section.size + 1, 1);
	size_t done = 0;
	if (!bytes)
		reader->failure = tacho_error_no_memory();
	for (size_t got = 1; !reader->failure && got && done < section.size; done += got)
		reader->failure = tacho_input_read_at(reader->file, section.offset + done,
						      bytes + done, section.size - done, &got);
	return bytes && done == section.size
		       ? (struct tacho_cursor){ bytes, done, cur.swapped, false }
		       : cur;
}

/* Likewise, over as much of `size` bytes as there is. */
static struct tacho_cursor cursor_from(struct header_reader *reader, uint64_t offset, size_t size)
{
	return cursor_at(reader, (struct tacho_section){
					 offset, TACHO_MIN(size, reader->file->size - offset) });
}

static struct tacho_error *unreadable(const struct header_reader *reader, const char *part)
{
	return tacho_error_new(TACHO_ERR_FORMAT, "copy or record the file again",
			       "%s is cut or damaged within its %s", reader->name, part);
}

static void warn_unfinished(const struct header_reader *reader)
{
	reader->recording->incomplete = true;
	tacho_warn(reader->diagnostics, TACHO_WARN_TRUNCATED_INPUT, NULL,
		   "'tacho repair' makes a valid file of it",
		   "%s is unfinished: its recorder is still running, or was killed", reader->name);
}

static struct tacho_error *read_events(struct header_reader *reader,
				       const struct tacho_file_header *header)
{
	struct tacho_cursor table = cursor_at(reader, header->attrs);
	const uint64_t attr_size = header->attr_size - sizeof(struct tacho_section);
	uint64_t id_bytes = 0;

	if (table.overrun ||
	    header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct tacho_section) ||
	    table.left < header->attr_size)
		return unreadable(reader, "list of events");
	while (table.left >= header->attr_size) {
		const void *attr = tacho_cursor_take(&table, attr_size, 1);
		const struct tacho_section place = take_section(&table);
		struct tacho_cursor ids = cursor_at(reader, place);
		struct tacho_recorded_event *event;

		id_bytes += ids.left;
		reader->ids_end = place.offset + place.size;
		if (ids.overrun || id_bytes > reader->file->size)
			return unreadable(reader, "list of event ids");
		TACHO_TRY(tacho_recording_add_event(reader->recording, attr, attr_size, &event));
		while (ids.left >= sizeof(uint64_t))
			TACHO_TRY(tacho_recording_add_id(reader->recording, event,
							 tacho_cursor_u64(&ids)));
	}
	return NULL;
}

static bool has_bit(const uint64_t *bits, unsigned bit)
{
	return bits[bit / 64] >> bit % 64 & 1;
}

static void read_feature_bits(struct tacho_cursor *cur, uint64_t *bits)
{
	uint64_t halves_swapped[FEATURE_WORDS];

	for (size_t i = 0; i < FEATURE_WORDS; i++) {
		bits[i] = tacho_cursor_u64(cur);
		halves_swapped[i] = bits[i] << 32 | bits[i] >> 32;
	}
	/* They are longs, so a 32-bit writer of the other byte order shows by where the host name
	 * is. */
	if (cur->swapped && !has_bit(bits, TACHO_FEATURE_HOSTNAME) &&
	    has_bit(halves_swapped, TACHO_FEATURE_HOSTNAME))
		memcpy(bits, halves_swapped, sizeof(halves_swapped));
}

static struct tacho_error *read_features(struct header_reader *reader,
					 const struct tacho_file_header *header)
{
	struct tacho_cursor table = cursor_from(reader, header->data.offset + header->data.size,
						TACHO_FEATURE_BITS * sizeof(struct tacho_section));
	unsigned present = 0, missing = 0;

	for (unsigned feature = 0; feature < TACHO_FEATURE_BITS; feature++) {
		if (!has_bit(header->features, feature))
			continue;

		struct tacho_cursor cur = cursor_at(reader, take_section(&table));
		present++;
		if (table.overrun || cur.overrun)
			missing++;
		else
			TACHO_TRY(tacho_feature_take(reader->recording, feature,
						     (struct tacho_bytes){ cur.pos, cur.left },
						     reader->diagnostics));
	}
	if (missing)
		tacho_warn(
			reader->diagnostics, TACHO_WARN_TRUNCATED_INPUT, NULL,
			"copy the file again",
			"%s is truncated after its records: %u of its %u header sections are missing",
			reader->name, missing, present);
	return NULL;
}

static bool is_ours_and_unfinished(const struct header_reader *reader,
				   const struct tacho_file_header *header)
{
	uint64_t bits = header->features[0] & ~(UINT64_C(1) << TACHO_FEATURE_TRACING_DATA);

	for (size_t i = 1; i < FEATURE_WORDS; i++)
		bits |= header->features[i];
	return !bits && tacho_recorded_event_is_ours(reader->recording->events.items[0]);
}

/* Its table may be overwritten at any moment, so take the tracepoints' formats as a record. */
static void include_tracing_record(struct header_reader *reader)
{
	struct tacho_section *data = &reader->recording->data;
	struct tacho_cursor cur =
		cursor_at(reader, (struct tacho_section){ reader->ids_end, sizeof(uint32_t) });

	if (reader->ids_end < data->offset && tacho_cursor_u32(&cur) == TACHO_RECORD_TRACING_DATA)
		*data = (struct tacho_section){ reader->ids_end,
						data->offset + data->size - reader->ids_end };
}

/* Where the records would be, a finished file that has none holds the offset of its first feature.
 */
static bool starts_with_features(struct header_reader *reader, uint64_t data_offset)
{
	struct tacho_cursor cur =
		cursor_at(reader, (struct tacho_section){ data_offset, sizeof(uint64_t) });
	const uint64_t offset = tacho_cursor_u64(&cur);

	/* No record's header reads as so small a number. */
	return offset > data_offset && offset <= TACHO_MIN(reader->file->size, UINT32_MAX);
}

static struct tacho_error *read_header(struct header_reader *reader)
{
	struct tacho_recording *recording = reader->recording;
	struct tacho_cursor cur = cursor_from(reader, 0, sizeof(struct tacho_file_header));
	struct tacho_file_header header = { .magic = tacho_cursor_u64(&cur) };

	header.size = tacho_cursor_u64(&cur);
	header.attr_size = tacho_cursor_u64(&cur);
	header.attrs = take_section(&cur);
	header.data = take_section(&cur);
	header.event_types = take_section(&cur);
	if (header.size != HEADER_WITHOUT_FEATURES)
		read_feature_bits(&cur, header.features);
	if (cur.overrun || header.size < HEADER_WITHOUT_FEATURES)
		return unreadable(reader, "header");
	TACHO_TRY(read_events(reader, &header));
	if (header.data.offset > reader->file->size || header.data.offset < header.size)
		return unreadable(reader, "header");

	const uint64_t room = reader->file->size - header.data.offset;
	const bool has_directory = has_bit(header.features, TACHO_FEATURE_DIR_FORMAT);
	recording->data = header.data;
	if (header.data.size > room) {
		tacho_warn(reader->diagnostics, TACHO_WARN_TRUNCATED_INPUT, NULL,
			   "copy the file again, or use 'tacho repair' on it",
			   "%s is truncated: it has %" PRIu64 " of its %" PRIu64
			   " bytes of records",
			   reader->name, room, header.data.size);
	} else if (is_ours_and_unfinished(reader, &header) ||
		   (!header.data.size && room && !has_directory &&
		    !starts_with_features(reader, header.data.offset))) {
		/* perf sets the feature bits at the start, and the size only at the end. */
		warn_unfinished(reader);
	} else {
		return read_features(reader, &header);
	}
	recording->data.size = header.data.size ? TACHO_MIN(header.data.size, room) : room;
	if (is_ours_and_unfinished(reader, &header))
		include_tracing_record(reader);
	recording->incomplete = true;
	return NULL;
}

struct tacho_error *tacho_header_read(struct tacho_recording *recording,
				      const struct tacho_input *file,
				      struct tacho_diagnostics *diagnostics)
{
	struct header_reader reader = {
		.recording = recording, .file = file, .name = file->name, .diagnostics = diagnostics
	};
	struct tacho_error *err = read_header(&reader);

	tacho_arena_fini(&reader.sections);
	return tacho_error_prefer(reader.failure, err);
}
