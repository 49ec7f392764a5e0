#include "format/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>

#include "base/file.h"
#include "format/features.h"
#include "format/header.h"
#include "format/window.h"

/* Small enough to stay in a core's cache and to share out evenly, large enough to be a job. */
#define CHUNK_BYTES ((size_t)256 << 10)
/* With more than this waiting to be delivered, chunks leave memory until their turn. */
#define MAX_RESIDENT_BYTES ((size_t)48 << 20)
#define FAULT_REACH ((size_t)2 << 20)
#define HEADER_BYTES sizeof(struct perf_event_header)

/* How far ahead the walk asks for bytes, in records; the processor stops at each page. */
#define FETCH_AHEAD 24

struct early_chunk {
	struct tacho_chunk chunk;
	size_t side_band_count;
};

struct tacho_source {
	char *name;
	struct tacho_recording *recording;
	struct tacho_diagnostics *diagnostics;
	struct tacho_decoder *decoder;
	struct tacho_block_store store;

	/* The input being read, what its compressed records have given, and the inputs to come. */
	struct tacho_window plain, inflated;
	TACHO_VEC(struct tacho_window) parts;
	size_t next_part;
	struct tacho_block *file; /* all of the first input; NULL for a pipe */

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

/* In one step, as each step interrupts all other threads' CPUs. */
static void let_spent_go(struct tacho_source *source)
{
	const struct tacho_chunk spent = source->spent;

	if (!spent.block)
		return;

	/* A fault also maps the pages around it, so some that had left memory have come back. */
	const size_t before = TACHO_MIN((size_t)(spent.bytes - spent.block->bytes), FAULT_REACH);
	tacho_block_evict(spent.block, spent.bytes - before, before + spent.size);
	tacho_block_release(spent.block);
	source->spent = (struct tacho_chunk){ 0 };
}

void tacho_source_close(struct tacho_source *source)
{
	if (!source)
		return;
	for (size_t i = source->next_early; i < source->early.count; i++)
		tacho_source_release(source, &source->early.items[i].chunk);
	tacho_block_release(source->spent.block);
	tacho_block_release(source->file);
	tacho_vec_fini(&source->early);
	tacho_window_fini(&source->plain);
	tacho_window_fini(&source->inflated);
	tacho_vec_each(part, &source->parts)
		tacho_window_fini(part);
	tacho_vec_fini(&source->parts);
	tacho_vec_fini(&source->side_band);
	tacho_block_store_fini(&source->store);
	free(source->decoder);
	free(source->name);
	free(source);
}

static struct tacho_error *map_window(struct tacho_source *source, int fd, struct tacho_window *out)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return tacho_error_os(errno, "cannot read %s", source->name);
	if (!S_ISREG(status.st_mode))
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "a part of %s is not a regular file",
				       source->name);
	if (status.st_size) {
		TACHO_TRY(tacho_block_map(fd, (size_t)status.st_size, source->name, &out->block));
		out->pos = out->block->bytes;
		out->end = out->pos + out->block->size;
	}
	source->totals.bytes_in_all += tacho_window_size(out);
	return NULL;
}

/* The file form is read from both ends, so one that comes through a pipe goes to a file first. */
static struct tacho_error *spool_pipe(struct tacho_source *source)
{
	struct tacho_window *plain = &source->plain;
	TACHO_AUTOCLOSE int fd = -1;

	TACHO_TRY(tacho_spool_open(&fd));
	while (tacho_window_size(plain)) {
		TACHO_TRY(tacho_file_write(fd, plain->pos, tacho_window_size(plain),
					   "a temporary file"));
		tacho_window_skip(plain, tacho_window_size(plain));
		TACHO_TRY(tacho_window_fill(plain, 1, &source->store, source->name));
	}
	tacho_window_fini(plain);
	return map_window(source, fd, plain);
}

static struct tacho_bytes window_bytes(const struct tacho_window *window)
{
	return (struct tacho_bytes){ window->pos, tacho_window_size(window) };
}

static struct tacho_error *read_header(struct tacho_source *source)
{
	struct tacho_recording *recording = source->recording;
	struct tacho_window *plain = &source->plain;

	TACHO_TRY(tacho_window_fill(plain, TACHO_PIPE_HEADER_SIZE, &source->store, source->name));
	TACHO_TRY(tacho_header_identify(recording, window_bytes(plain), source->name));
	if (recording->pipe_form) {
		tacho_window_skip(plain, TACHO_PIPE_HEADER_SIZE);
		return NULL;
	}
	if (plain->from_fd)
		TACHO_TRY(spool_pipe(source));
	TACHO_TRY(tacho_header_read(recording, window_bytes(plain), source->name,
				    source->diagnostics));
	tacho_window_skip(plain, recording->data.offset);
	plain->end = plain->pos + recording->data.size;
	return NULL;
}

static struct tacho_error *map_part(struct tacho_source *source, int directory, const char *file,
				    struct tacho_window *out)
{
	TACHO_AUTOCLOSE int fd = openat(directory, file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (!out)
		return tacho_error_no_memory();
	if (fd < 0)
		return tacho_error_advise(
			tacho_error_os(errno, "cannot open %s/%s", source->name, file),
			"give a perf.data file, or a folder from 'perf record --threads'");
	return map_window(source, fd, out);
}

bool tacho_source_is_part(const char *file)
{
	const size_t prefix = strlen("data.");

	return tacho_starts_with(file, "data.") && file[prefix] &&
	       !file[prefix + strspn(file + prefix, "0123456789")];
}

struct tacho_error *tacho_source_add_part(struct tacho_source *source, int fd)
{
	struct tacho_window *part = tacho_vec_add(&source->parts);

	return part ? map_window(source, fd, part) : tacho_error_no_memory();
}

static struct tacho_error *map_directory(struct tacho_source *source, int directory)
{
	TACHO_AUTOFREE struct dirent **entries = NULL;
	struct tacho_error *err = NULL;

	TACHO_TRY(map_part(source, directory, "data", &source->plain));

	int count = scandirat(directory, ".", &entries, NULL, versionsort);
	if (count < 0)
		return tacho_error_os(errno, "cannot list %s", source->name);
	for (int i = 0; i < count; i++) {
		if (!err && tacho_source_is_part(entries[i]->d_name))
			err = map_part(source, directory, entries[i]->d_name,
				       tacho_vec_add(&source->parts));
		free(entries[i]);
	}
	return err;
}

static struct tacho_source *source_new(const char *name, struct tacho_recording *recording,
				       struct tacho_diagnostics *diagnostics)
{
	TACHO_SCOPED(tacho_source) source = malloc(sizeof(*source));

	if (!source)
		return NULL;
	*source = (struct tacho_source){ .name = strdup(name),
					 .recording = recording,
					 .diagnostics = diagnostics,
					 .decoder = tacho_decoder_new(recording),
					 .store = TACHO_BLOCK_STORE };
	return source->name && source->decoder ? TACHO_STEAL(source) : NULL;
}

struct tacho_error *tacho_source_open(int fd, const char *name, struct tacho_recording *recording,
				      struct tacho_diagnostics *diagnostics,
				      struct tacho_source **out)
{
	TACHO_SCOPED(tacho_source) source = source_new(name, recording, diagnostics);
	struct stat status;

	if (!source)
		return tacho_error_no_memory();
	if (fstat(fd, &status) != 0)
		return tacho_error_os(errno, "cannot read %s", name);
	if (S_ISDIR(status.st_mode))
		TACHO_TRY(map_directory(source, fd));
	else if (S_ISREG(status.st_mode))
		TACHO_TRY(map_window(source, fd, &source->plain));
	else
		source->plain = (struct tacho_window){ .from_fd = true, .fd = fd };
	TACHO_TRY(read_header(source));
	if (!source->plain.from_fd)
		source->file = tacho_block_keep(source->plain.block);
	*out = TACHO_STEAL(source);
	return NULL;
}

struct tacho_error *tacho_source_reopen(const struct tacho_source *original,
					struct tacho_recording *recording,
					struct tacho_source **out)
{
	struct tacho_block *file = original->file;

	*out = NULL;
	if (!file)
		return NULL;

	TACHO_SCOPED(tacho_source) source = source_new(original->name, recording, NULL);
	if (!source)
		return tacho_error_no_memory();
	source->plain = (struct tacho_window){ .block = tacho_block_keep(file),
					       .pos = file->bytes,
					       .end = file->bytes + file->size };
	TACHO_TRY(read_header(source));
	*out = TACHO_STEAL(source);
	return NULL;
}

static void next_input(struct tacho_source *source)
{
	tacho_window_fini(&source->plain);
	tacho_window_fini(&source->inflated);
	if (source->next_part < source->parts.count) {
		source->plain = source->parts.items[source->next_part];
		source->parts.items[source->next_part++] = (struct tacho_window){ 0 };
	}
}

/* There is no telling where the next record starts, so the rest of this input is given up. */
static void give_up_input(struct tacho_source *source, const char *reason)
{
	tacho_warn(source->diagnostics, TACHO_WARN_DAMAGED_INPUT, NULL,
		   "copy or record the file again; the records before this are used",
		   "%s is damaged at byte %" PRIu64 ": %s", source->name, source->plain.offset,
		   reason);
	source->recording->incomplete = true;
	next_input(source);
}

/* The size of the window's first record with its payload, or 0 if the input ends before it does. */
static struct tacho_error *fill_record(struct tacho_source *source, struct tacho_window *window,
				       size_t *out_size)
{
	const bool swapped = source->recording->swapped;

	*out_size = 0;
	TACHO_TRY(tacho_window_fill(window, HEADER_BYTES, &source->store, source->name));
	if (tacho_window_size(window) < HEADER_BYTES)
		return NULL;

	const struct perf_event_header header = tacho_peek_header(window->pos, swapped);
	if (header.size < HEADER_BYTES)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL, "a record claims %u bytes",
				       header.size);
	TACHO_TRY(tacho_window_fill(window, header.size, &source->store, source->name));
	if (tacho_window_size(window) < header.size)
		return NULL;

	const uint64_t payload = tacho_peek_payload_size(window->pos, header, swapped);
	if (payload > TACHO_MAX_PAYLOAD_BYTES)
		return tacho_error_new(TACHO_ERR_FORMAT, NULL,
				       "a payload of %" PRIu64 " bytes is above the limit of 2 GiB",
				       payload);
	TACHO_TRY(tacho_window_fill(window, header.size + payload, &source->store, source->name));
	if (tacho_window_size(window) >= header.size + payload)
		*out_size = header.size + payload;
	return NULL;
}

static void count_record(struct tacho_source *source, uint32_t type)
{
	source->totals.records[tacho_record_type_name(type) ? type : 0]++;
}

/* Take as many whole records of the kernel's as make a chunk. This is all that runs serially for a
 * sample. */
static bool gather(struct tacho_source *source, const struct tacho_window *window,
		   struct tacho_chunk *chunk)
{
	const struct tacho_recording *recording = source->recording;
	const size_t available = tacho_window_size(window);
	uint64_t newest = 0, samples = 0;
	size_t at = 0;

	while (at < CHUNK_BYTES && available - at >= HEADER_BYTES) {
		const unsigned char *record = window->pos + at;
		const struct perf_event_header header =
			tacho_peek_header(record, recording->swapped);

		if (header.size < HEADER_BYTES || header.size > available - at)
			break;
		__builtin_prefetch(record +
				   TACHO_MIN((size_t)header.size * FETCH_AHEAD, available - at));
		if (TACHO_LIKELY(header.type == PERF_RECORD_SAMPLE)) {
			samples++;
		} else if (header.type >= TACHO_RECORD_ATTR) {
			break;
		} else {
			count_record(source, header.type);
			if (!tacho_vec_push(&source->side_band, (uint32_t)at))
				return false;
		}

		const uint64_t time = tacho_peek_time(recording, record, header);
		newest = TACHO_MAX(newest, time);
		at += header.size;
	}
	source->totals.records[PERF_RECORD_SAMPLE] += samples;
	chunk->size = at;
	chunk->newest_ns = newest;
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
	struct tacho_chunk chunk = { window->pos, size, window->block, source->position, 0, 0 };

	if (header.type < TACHO_RECORD_ATTR) {
		if (!gather(source, window, &chunk))
			return tacho_error_no_memory();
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
		tacho_warn(source->diagnostics, TACHO_WARN_TRUNCATED_INPUT, NULL,
			   "its recorder was killed, or it was cut; all whole records are used",
			   "%s ends with %zu bytes that are not a whole record", source->name,
			   left);
	source->recording->incomplete |= left != 0;
	next_input(source);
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
	       (source->plain.block || source->next_part < source->parts.count)) {
		TACHO_SCOPED(tacho_error) err = step(source, stopped, out);

		if (err && tacho_error_code(err) != TACHO_ERR_FORMAT)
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
	struct pollfd input = { .fd = source->plain.fd, .events = POLLIN };

	return source->plain.from_fd && !source->inflated.compressed.src &&
	       tacho_window_size(&source->plain) < HEADER_BYTES && poll(&input, 1, 0) == 0;
}

static void forget_given(struct tacho_source *source)
{
	source->early.count = source->next_early = 0;
	source->side_band.count = source->side_band_first = source->side_band_count = 0;
}

struct tacho_error *tacho_source_read_ahead(struct tacho_source *source, size_t bytes)
{
	bool stopped = false;

	let_spent_go(source);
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
