#include "format/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "format/features.h"
#include "format/header.h"
#include "format/window.h"

/* Small enough to stay in a core's cache and to share out evenly, large enough to be a job. */
#define CHUNK_BYTES ((size_t)128 << 10)
/* With more than this waiting to be delivered, chunks leave memory until their turn. */
#define MAX_RESIDENT_BYTES ((size_t)48 << 20)
#define FAULT_REACH ((size_t)2 << 20)
#define HEADER_BYTES sizeof(struct perf_event_header)

struct early_chunk {
	struct tacho_chunk chunk;
	size_t side_band_count;
};

struct tacho_source {
	const char *name;
	struct tacho_recording *recording;
	struct tacho_diagnostics *diagnostics;
	struct tacho_decoder *decoder;
	struct tacho_block_store store;

	struct tacho_input *input;	       /* holds the header */
	TACHO_VEC(struct tacho_input *) parts; /* a directory's other files */
	struct tacho_input *member; /* `input`, if that is in a directory or an archive */
	size_t next_part;
	struct timespec end;
	bool still_written; /* its recorder may be running */
	/* The file being read, and what its compressed records have given. */
	struct tacho_window plain, inflated;

	uint64_t position;
	size_t held_bytes;
	struct tacho_chunk spent; /* released chunks, end to end, that may still be in memory */
	/* Chunks that were read ahead; and the side-band offsets of the last one given, and theirs.
	 */
	TACHO_VEC(struct early_chunk) early;
	size_t next_early;
	TACHO_VEC(uint32_t) side_band;
	size_t side_band_first, side_band_count;
	struct tacho_source_totals totals;
};

static struct tacho_paged_range take_spent(struct tacho_source *source)
{
	const struct tacho_chunk spent = source->spent;

	if (!spent.block)
		return (struct tacho_paged_range){ 0 };

	/* A fault also maps the pages around it, so some that had left memory have come back. */
	const size_t before = TACHO_MIN((size_t)(spent.bytes - spent.block->bytes), FAULT_REACH);
	source->spent = (struct tacho_chunk){ 0 };
	return (struct tacho_paged_range){ spent.block, spent.bytes - before, before + spent.size };
}

/* In one step, as each step interrupts all other threads' CPUs. */
static void let_spent_go(struct tacho_source *source)
{
	const struct tacho_paged_range spent = take_spent(source);

	if (spent.block)
		tacho_block_evict(spent.block, spent.bytes, spent.size);
	tacho_block_release(spent.block);
}

struct tacho_paging tacho_source_take_paging(struct tacho_source *source, size_t read_ahead)
{
	const struct tacho_window *plain = &source->plain;
	const size_t left = tacho_window_size(plain);
	struct tacho_paging paging = { .spent = take_spent(source) };

	if (plain->block && !plain->input && !source->inflated.zstd && left > read_ahead &&
	    source->held_bytes + 2 * read_ahead < MAX_RESIDENT_BYTES)
		paging.ahead =
			(struct tacho_paged_range){ tacho_block_keep(plain->block),
						    plain->pos + read_ahead,
						    TACHO_MIN(read_ahead, left - read_ahead) };
	return paging;
}

void tacho_source_close(struct tacho_source *source)
{
	if (!source)
		return;
	for (size_t i = source->next_early; i < source->early.count; i++)
		tacho_source_release(source, &source->early.items[i].chunk);
	tacho_block_release(source->spent.block);
	tacho_vec_fini(&source->early);
	tacho_window_fini(&source->plain);
	tacho_window_fini(&source->inflated);
	tacho_vec_each(part, &source->parts)
		tacho_input_close(*part);
	tacho_input_close(source->member);
	tacho_vec_fini(&source->parts);
	tacho_vec_fini(&source->side_band);
	tacho_block_store_fini(&source->store);
	free(source->decoder);
	free(source);
}

static struct tacho_error *read_header(struct tacho_source *source)
{
	struct tacho_recording *recording = source->recording;
	struct tacho_input *input = source->input;
	struct tacho_window *plain = &source->plain;
	unsigned char first[TACHO_PIPE_HEADER_SIZE];
	const unsigned char *start = first;
	size_t size = 0;

	/* Once decompressed, a file can be read twice and from both ends, like any other. */
	if (S_ISREG(input->status.st_mode))
		TACHO_TRY(tacho_input_spool(input));
	TACHO_TRY(input->is_plain_file ? tacho_input_read_at(input, 0, first, sizeof(first), &size)
				       : tacho_input_peek(input, sizeof(first), &start, &size));
	TACHO_TRY(tacho_header_identify(recording, (struct tacho_bytes){ start, size },
					source->name));
	if (recording->pipe_form && !input->is_plain_file) {
		*plain = (struct tacho_window){ .input = input, .offset = size };
		return tacho_input_read(input, first, size, &size);
	}
	TACHO_TRY(tacho_input_spool(input));
	source->totals.bytes_in_all += input->size;
	if (recording->pipe_form)
		return tacho_window_open(plain, input, size,
					 input->size - TACHO_MIN(size, input->size));
	TACHO_TRY(tacho_header_read(recording, input, source->diagnostics));
	return tacho_window_open(plain, input, recording->data.offset, recording->data.size);
}

bool tacho_source_is_part(const char *file)
{
	const size_t prefix = strlen("data.");

	return tacho_starts_with(file, "data.") && file[prefix] &&
	       !file[prefix + strspn(file + prefix, "0123456789")];
}

/* Takes fd. The first that is added holds the header. */
static struct tacho_error *add_member(struct tacho_source *source, int fd, bool is_copy)
{
	TACHO_SCOPED(tacho_input) part = NULL;

	if (fd < 0)
		return tacho_error_os(errno, "cannot read %s", source->name);
	TACHO_TRY(tacho_input_open_raw(fd, source->name, &part));
	if (!part->is_plain_file)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "a part of %s is not a regular file",
				       source->name);
	part->is_copy = is_copy;
	if (!source->member) {
		source->input = source->member = TACHO_STEAL(part);
		return NULL;
	}
	if (!tacho_vec_reserve(&source->parts, 1))
		return tacho_error_no_memory();
	source->totals.bytes_in_all += part->size;
	source->parts.items[source->parts.count++] = TACHO_STEAL(part);
	return NULL;
}

static struct tacho_error *add_file(struct tacho_source *source, int directory, const char *file)
{
	const int fd = openat(directory, file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd >= 0)
		return add_member(source, fd, false);

	struct tacho_error *err = tacho_error_os(errno, "cannot open %s/%s", source->name, file);
	if (tacho_error_errno(err) != ENOENT)
		return err;
	return tacho_error_advise(
		err, "give a perf.data file, or a directory from 'perf record --threads'");
}

static struct tacho_error *open_directory(struct tacho_source *source, int directory)
{
	TACHO_AUTOFREE struct dirent **entries = NULL;
	struct tacho_error *err = NULL;

	TACHO_TRY(add_file(source, directory, "data"));
	source->end = source->input->status.st_mtim;

	int count = scandirat(directory, ".", &entries, NULL, versionsort);
	if (count < 0)
		return tacho_error_os(errno, "cannot list %s", source->name);
	for (int i = 0; i < count; i++) {
		if (!err && tacho_source_is_part(entries[i]->d_name))
			err = add_file(source, directory, entries[i]->d_name);
		free(entries[i]);
	}
	return err;
}

static struct tacho_error *open_archive(struct tacho_source *source,
					const struct tacho_archive *archive)
{
	static const char directory[] = TACHO_ARCHIVE_RECORDING "/";
	const char *member;

	source->end = tacho_archive_end(archive);
	TACHO_TRY(add_member(source, fcntl(tacho_archive_recording(archive), F_DUPFD_CLOEXEC, 0),
			     true));
	for (size_t i = 0; (member = tacho_archive_member(archive, i)); i++) {
		int fd = -1;

		if (!tacho_starts_with(member, directory) ||
		    !tacho_source_is_part(member + strlen(directory)))
			continue;
		TACHO_TRY(tacho_archive_extract(archive, member, &fd));
		TACHO_TRY(add_member(source, fd, true));
	}
	return NULL;
}

static struct tacho_source *source_new(struct tacho_input *input, struct tacho_recording *recording,
				       struct tacho_diagnostics *diagnostics)
{
	TACHO_SCOPED(tacho_source) source = malloc(sizeof(*source));

	if (!source)
		return NULL;
	*source = (struct tacho_source){ .name = input->name,
					 .input = input,
					 .recording = recording,
					 .diagnostics = diagnostics,
					 .decoder = tacho_decoder_new(recording),
					 .store = TACHO_BLOCK_STORE };
	return source->decoder ? TACHO_STEAL(source) : NULL;
}

struct tacho_error *tacho_source_open(struct tacho_input *input, struct tacho_recording *recording,
				      struct tacho_diagnostics *diagnostics,
				      struct tacho_archive **out_archive, struct tacho_source **out)
{
	TACHO_SCOPED(tacho_source) source = source_new(input, recording, diagnostics);
	const bool is_directory = S_ISDIR(input->status.st_mode);

	if (!source)
		return tacho_error_no_memory();
	TACHO_TRY(tacho_input_require_recording(input));
	if (input->format == TACHO_INPUT_ARCHIVE) {
		TACHO_TRY(tacho_archive_open(input, out_archive));
		TACHO_TRY(open_archive(source, *out_archive));
	} else if (is_directory) {
		TACHO_TRY(open_directory(source, input->fd));
	} else if (S_ISREG(input->status.st_mode)) {
		source->end = input->status.st_mtim;
	}

	struct tacho_error *err = read_header(source);
	if (err)
		return tacho_error_prefer(tacho_input_check_unchanged(source->input, true), err);
	if (recording->features[TACHO_FEATURE_DIR_FORMAT].data && !is_directory &&
	    tacho_source_has_one_input(source))
		return tacho_error_new(TACHO_ERR_FORMAT, "give the directory that it is in",
				       "%s is only the header of a recording made with --threads",
				       source->name);
	source->still_written = recording->incomplete;
	*out = TACHO_STEAL(source);
	return NULL;
}

static struct tacho_error *add_again(struct tacho_source *source, const struct tacho_input *member)
{
	return add_member(source, fcntl(member->fd, F_DUPFD_CLOEXEC, 0), member->is_copy);
}

struct tacho_error *tacho_source_reopen(const struct tacho_source *original,
					struct tacho_recording *recording,
					struct tacho_source **out)
{
	*out = NULL;
	if (!original->input->is_plain_file)
		return NULL;

	TACHO_SCOPED(tacho_source) source = source_new(original->input, recording, NULL);
	if (!source)
		return tacho_error_no_memory();
	source->still_written = original->still_written;
	if (original->parts.count) {
		TACHO_TRY(add_again(source, original->input));
		tacho_vec_each(part, &original->parts)
			TACHO_TRY(add_again(source, *part));
	}
	TACHO_TRY(read_header(source));
	*out = TACHO_STEAL(source);
	return NULL;
}

struct tacho_error *tacho_source_check_unchanged(const struct tacho_source *source)
{
	tacho_vec_each(part, &source->parts)
		TACHO_TRY(tacho_input_check_unchanged(*part, false));
	return tacho_input_check_unchanged(source->input, source->still_written);
}

struct timespec tacho_source_end(const struct tacho_source *source)
{
	return source->end;
}

static bool is_open(const struct tacho_window *window)
{
	return window->block || window->input;
}

static void close_windows(struct tacho_source *source)
{
	tacho_window_fini(&source->plain);
	tacho_window_fini(&source->inflated);
}

/* There is no telling where the next record starts, so the rest of this input is given up. */
static void give_up_input(struct tacho_source *source, const char *reason)
{
	tacho_warn(source->diagnostics, TACHO_WARN_DAMAGED_INPUT, NULL,
		   "copy or record the file again; the records before this are used",
		   "%s is damaged at byte %" PRIu64 ": %s", source->name, source->plain.offset,
		   reason);
	source->recording->incomplete = true;
	close_windows(source);
}

/* The size of the window's first record with its payload, or 0 if the input ends before it does. */
static struct tacho_error *fill_record(struct tacho_source *source, struct tacho_window *window,
				       size_t *out_size)
{
	const bool swapped = source->recording->swapped;

	*out_size = 0;
	TACHO_TRY(tacho_window_fill(window, HEADER_BYTES, &source->store));
	if (tacho_window_size(window) < HEADER_BYTES)
		return NULL;

	const struct perf_event_header header = tacho_peek_header(window->pos, swapped);
	if (header.size < HEADER_BYTES)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "a record claims %u bytes",
				       header.size);
	TACHO_TRY(tacho_window_fill(window, header.size, &source->store));
	if (tacho_window_size(window) < header.size)
		return NULL;

	const uint64_t payload = tacho_peek_payload_size(window->pos, header, swapped);
	if (payload > TACHO_MAX_PAYLOAD_BYTES)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL,
				       "a payload of %" PRIu64 " bytes is above the limit of 2 GiB",
				       payload);
	TACHO_TRY(tacho_window_fill(window, header.size + payload, &source->store));
	if (tacho_window_size(window) >= header.size + payload)
		*out_size = header.size + payload;
	return NULL;
}

static void count_record(struct tacho_source *source, uint32_t type)
{
	source->totals.records[tacho_record_type_name(type) ? type : 0]++;
}

struct chunk_walk {
	size_t at;
	uint64_t samples, newest_ns;
	bool is_out_of_order;
};

static TACHO_HOT_INLINE void pass_record(struct chunk_walk *walk, size_t size, uint64_t time_ns)
{
	walk->at += size;
	walk->is_out_of_order |= (time_ns < walk->newest_ns) | !time_ns;
	walk->newest_ns = TACHO_MAX(walk->newest_ns, time_ns);
}

/* Step over samples of the usual form. This is all that runs serially for one. */
static TACHO_HOT_INLINE void pass_samples(struct chunk_walk *walk, const unsigned char *bytes,
					  size_t available, size_t time_offset)
{
	/* Before here, any record is whole. */
	const size_t end = TACHO_MIN(CHUNK_BYTES, available - TACHO_MIN(available, UINT16_MAX));

	for (uint64_t time_ns; time_offset && walk->at < end; walk->samples++) {
		const unsigned char *record = bytes + walk->at;
		const struct perf_event_header header = tacho_peek_header(record, false);

		if (header.type != PERF_RECORD_SAMPLE ||
		    header.size < time_offset + sizeof(time_ns))
			break;
		tacho_peek_ahead(record, header);
		memcpy(&time_ns, record + time_offset, sizeof(time_ns));
		if (time_ns == UINT64_MAX)
			break;
		pass_record(walk, header.size, time_ns);
	}
}

/* Take as many whole records of the kernel's as make a chunk. */
static bool gather(struct tacho_source *source, const struct tacho_window *window,
		   struct tacho_chunk *chunk)
{
	const struct tacho_recording *recording = source->recording;
	const size_t available = tacho_window_size(window);
	struct chunk_walk walk = { 0 };

	for (;;) {
		pass_samples(&walk, window->pos, available, recording->time_offset);
		if (walk.at >= CHUNK_BYTES || available - walk.at < HEADER_BYTES)
			break;

		const unsigned char *record = window->pos + walk.at;
		const struct perf_event_header header =
			tacho_peek_header(record, recording->swapped);

		if (header.size < HEADER_BYTES || header.size > available - walk.at ||
		    header.type >= TACHO_RECORD_ATTR)
			break;
		if (header.type == PERF_RECORD_SAMPLE) {
			walk.samples++;
		} else {
			count_record(source, header.type);
			if (!tacho_vec_push(&source->side_band, (uint32_t)walk.at))
				return false;
		}
		pass_record(&walk, header.size, tacho_peek_time(recording, record, header));
	}
	source->totals.records[PERF_RECORD_SAMPLE] += walk.samples;
	chunk->size = walk.at;
	chunk->newest_ns = walk.newest_ns;
	chunk->is_in_order = !walk.is_out_of_order;
	return true;
}

static struct tacho_error *start_inflating(struct tacho_source *source, struct tacho_window *window,
					   struct perf_event_header header)
{
	struct tacho_cursor cur = { window->pos + HEADER_BYTES, header.size - HEADER_BYTES,
				    source->recording->swapped, false };

	if (header.type == TACHO_RECORD_COMPRESSED2)
		cur = tacho_cursor_slice(&cur, tacho_cursor_u64(&cur));
	if (cur.overrun || window != &source->plain)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "a compressed record is malformed");
	tacho_window_skip(window, header.size);
	return tacho_window_inflate(&source->inflated, cur.pos, cur.left);
}

/* Leaves the chunk empty if the record was compressed, and only fed the other window. */
static struct tacho_error *take(struct tacho_source *source, struct tacho_window *window,
				size_t size, struct tacho_chunk *out)
{
	const struct perf_event_header header =
		tacho_peek_header(window->pos, source->recording->swapped);
	struct tacho_chunk chunk = { .bytes = window->pos,
				     .size = size,
				     .block = window->block,
				     .position = source->position };

	if (header.type < TACHO_RECORD_ATTR) {
		if (!gather(source, window, &chunk))
			return tacho_error_no_memory();
		if (!chunk.size)
			return tacho_error_new(TACHO_ERR_FORMAT, NULL, "a record has changed");
	} else {
		chunk.recorder_type = header.type;
		count_record(source, header.type);
		if (header.type == TACHO_RECORD_COMPRESSED ||
		    header.type == TACHO_RECORD_COMPRESSED2)
			return start_inflating(source, window, header);
		if (tacho_decode(source->decoder, chunk.bytes, chunk.position) == TACHO_DECODED)
			TACHO_TRY(tacho_feature_take_record(source->recording, source->decoder,
							    source->diagnostics));
	}
	tacho_window_skip(window, chunk.size);
	source->position += chunk.size;
	source->held_bytes += chunk.size;
	if (source->held_bytes > MAX_RESIDENT_BYTES)
		tacho_block_evict(chunk.block, chunk.bytes, chunk.size);
	tacho_block_keep(chunk.block);
	*out = chunk;
	return NULL;
}

static void end_input(struct tacho_source *source)
{
	const size_t left =
		tacho_window_size(&source->plain) + tacho_window_size(&source->inflated);

	if (left && !source->recording->incomplete)
		tacho_warn(
			source->diagnostics, TACHO_WARN_TRUNCATED_INPUT, NULL,
			"its recorder was killed, or it was truncated; all complete records are used",
			"%s ends with %zu bytes that are not a complete record", source->name,
			left);
	tacho_input_warn_truncated(source->input, source->diagnostics);
	source->recording->incomplete |= left || source->input->truncated;
	close_windows(source);
}

/* Whether taking the window's first record leaves the recording as it is. */
static bool is_plain(const struct tacho_source *source, const struct tacho_window *window)
{
	const uint32_t type = tacho_peek_header(window->pos, source->recording->swapped).type;

	return type < TACHO_RECORD_ATTR || type == TACHO_RECORD_FINISHED_ROUND ||
	       type == TACHO_RECORD_COMPRESSED || type == TACHO_RECORD_COMPRESSED2;
}

/* With `stopped`, set that rather than take a record that changes the recording. */
static struct tacho_error *step(struct tacho_source *source, bool *stopped, struct tacho_chunk *out)
{
	struct tacho_window *window = &source->inflated;
	size_t size;

	if (!is_open(&source->plain)) {
		struct tacho_input *part = source->parts.items[source->next_part++];

		return tacho_window_open(&source->plain, part, 0, part->size);
	}
	TACHO_TRY(fill_record(source, window, &size));
	if (!size) {
		window = &source->plain;
		TACHO_TRY(fill_record(source, window, &size));
	}
	if (!size) {
		end_input(source);
		return NULL;
	}
	if (stopped && !is_plain(source, window)) {
		*stopped = true;
		return NULL;
	}

	const uint64_t before = source->plain.offset;
	TACHO_TRY(take(source, window, size, out));
	source->totals.bytes_read += source->plain.offset - before;
	/* Compressed bytes are in no chunk, so nobody else lets them go. */
	if (!out->size)
		tacho_block_evict(source->plain.block, source->plain.pos - size, size);
	return NULL;
}

static struct tacho_error *read_chunk(struct tacho_source *source, bool *stopped,
				      struct tacho_chunk *out)
{
	*out = (struct tacho_chunk){ 0 };
	while (!out->size && !(stopped && *stopped) &&
	       (is_open(&source->plain) || source->next_part < source->parts.count)) {
		TACHO_SCOPED(tacho_error) err = step(source, stopped, out);

		if (err || !is_open(&source->plain))
			TACHO_TRY(tacho_source_check_unchanged(source));
		/* After damage to a compressed file, even the bytes before it may be wrong. */
		if (err && (tacho_error_code(err) != TACHO_ERR_FORMAT || source->input->failed))
			return TACHO_STEAL(err);
		if (err)
			give_up_input(source, tacho_error_cause(err));
	}
	return NULL;
}

static bool has_early(const struct tacho_source *source)
{
	return source->next_early < source->early.count;
}

static bool input_is_empty(const struct tacho_source *source)
{
	return source->plain.input && !source->inflated.compressed.src &&
	       tacho_window_size(&source->plain) < HEADER_BYTES &&
	       tacho_input_would_wait(source->plain.input);
}

static void forget_given(struct tacho_source *source)
{
	source->early.count = source->next_early = 0;
	source->side_band.count = source->side_band_first = source->side_band_count = 0;
}

struct tacho_error *tacho_source_read_ahead(struct tacho_source *source, size_t bytes)
{
	bool stopped = false;

	if (has_early(source))
		return NULL;
	forget_given(source);
	for (size_t taken = 0; taken < bytes && !input_is_empty(source);) {
		const size_t before = source->side_band.count;
		struct tacho_chunk chunk;

		if (!tacho_vec_reserve(&source->early, 1))
			return tacho_error_no_memory();
		TACHO_TRY(read_chunk(source, &stopped, &chunk));
		if (!chunk.size)
			break;
		source->early.items[source->early.count++] =
			(struct early_chunk){ chunk, source->side_band.count - before };
		taken += chunk.size;
	}
	return NULL;
}

struct tacho_error *tacho_source_next(struct tacho_source *source, struct tacho_chunk *out)
{
	if (has_early(source)) {
		const struct early_chunk *early = &source->early.items[source->next_early++];

		source->side_band_first += source->side_band_count;
		source->side_band_count = early->side_band_count;
		*out = early->chunk;
		return NULL;
	}
	forget_given(source);
	TACHO_TRY(read_chunk(source, NULL, out));
	source->side_band_count = source->side_band.count;
	return NULL;
}

const uint32_t *tacho_source_side_band(const struct tacho_source *source, size_t *out_count)
{
	*out_count = source->side_band_count;
	return *out_count ? source->side_band.items + source->side_band_first : NULL;
}

void tacho_source_release(struct tacho_source *source, const struct tacho_chunk *chunk)
{
	struct tacho_chunk *spent = &source->spent;

	source->held_bytes -= chunk->size;
	if (spent->block == chunk->block && spent->size < TACHO_MAX_SPENT_BYTES) {
		spent->size = (size_t)(chunk->bytes + chunk->size - spent->bytes);
		tacho_block_release(chunk->block);
		return;
	}
	let_spent_go(source);
	*spent = *chunk;
}

bool tacho_source_would_wait(const struct tacho_source *source)
{
	return !has_early(source) && input_is_empty(source);
}

bool tacho_source_has_one_input(const struct tacho_source *source)
{
	return !source->parts.count;
}

const struct tacho_source_totals *tacho_source_totals(const struct tacho_source *source)
{
	return &source->totals;
}
