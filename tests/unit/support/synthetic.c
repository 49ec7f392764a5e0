#include "support/synthetic.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/file.h"

#define FILE_HEADER_BYTES 104
#define FLAGS_OFFSET 40
#define PRECISE_IP_BIT 15

void synthetic_fini(struct synthetic *made)
{
	tacho_text_fini(&made->records);
	for (size_t i = 0; i < TACHO_FEATURE_BITS; i++)
		tacho_text_fini(&made->features[i]);
}

struct perf_event_attr *synthetic_event(struct synthetic *made, uint64_t sample_type)
{
	require(made->event_count < SYNTHETIC_EVENTS);
	made->attrs[made->event_count] = (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
								   .config = made->event_count,
								   .sample_period = 77,
								   .sample_type = sample_type,
								   .sample_id_all = 1 };
	return &made->attrs[made->event_count++];
}

static bool is_big_endian(const struct synthetic *made)
{
	return made->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

void synthetic_put(const struct synthetic *made, struct tacho_text *out, const struct piece *pieces)
{
	for (const struct piece *piece = pieces; piece && (piece->size || piece->bytes); piece++) {
		if (piece->bytes)
			tacho_text_append(out, piece->bytes, piece->size);
		for (size_t i = 0; !piece->bytes && i < piece->size; i++)
			tacho_text_char(
				out, (char)(piece->number >>
					    8 * (is_big_endian(made) ? piece->size - 1 - i : i)));
		tacho_text_repeat(out, 0, (ptrdiff_t)piece->room - (ptrdiff_t)piece->size);
	}
}

static void put_record(const struct synthetic *made, struct tacho_text *out, uint32_t type,
		       uint16_t misc, struct tacho_text *body)
{
	require(body->length + 8 <= UINT16_MAX);
	synthetic_put(made, out, PIECES(U32(type), U16(misc), U16(body->length + 8)));
	tacho_text_append(out, body->bytes, body->length);
	tacho_text_fini(body);
}

static void put_field(const struct synthetic *made, struct tacho_text *out, uint64_t field,
		      const struct piece *pieces)
{
	if (made->attrs[made->event].sample_type & field)
		synthetic_put(made, out, pieces);
}

static void put_who_and_when(const struct synthetic *made, struct tacho_text *out)
{
	put_field(made, out, PERF_SAMPLE_TID, PIECES(U32(made->pid), U32(made->tid)));
	put_field(made, out, PERF_SAMPLE_TIME, PIECES(U64(made->time_ns)));
}

static void put_where(const struct synthetic *made, struct tacho_text *out)
{
	put_field(made, out, PERF_SAMPLE_ID, PIECES(U64(ID_OF(made->event))));
	put_field(made, out, PERF_SAMPLE_STREAM_ID, PIECES(U64(900)));
	put_field(made, out, PERF_SAMPLE_CPU, PIECES(U32(made->cpu), U32(0)));
}

void synthetic_record(struct synthetic *made, uint32_t type, uint16_t misc,
		      const struct piece *body)
{
	struct tacho_text bytes = { 0 };

	synthetic_put(made, &bytes, body);
	if (type < TACHO_RECORD_ATTR && type != PERF_RECORD_SAMPLE &&
	    made->attrs[made->event].sample_id_all) {
		put_who_and_when(made, &bytes);
		put_where(made, &bytes);
		put_field(made, &bytes, PERF_SAMPLE_IDENTIFIER, PIECES(U64(ID_OF(made->event))));
	}
	put_record(made, &made->records, type, misc, &bytes);
}

void synthetic_sample(struct synthetic *made, uint16_t misc, uint64_t ip, const struct piece *rest)
{
	struct tacho_text bytes = { 0 };

	put_field(made, &bytes, PERF_SAMPLE_IDENTIFIER, PIECES(U64(ID_OF(made->event))));
	put_field(made, &bytes, PERF_SAMPLE_IP, PIECES(U64(ip)));
	put_who_and_when(made, &bytes);
	put_field(made, &bytes, PERF_SAMPLE_ADDR, PIECES(U64(0xadd)));
	put_where(made, &bytes);
	put_field(made, &bytes, PERF_SAMPLE_PERIOD, PIECES(U64(1000)));
	synthetic_put(made, &bytes, rest);
	put_record(made, &made->records, PERF_RECORD_SAMPLE, misc, &bytes);
}

struct synthetic *at(struct synthetic *made, uint64_t time_ns, int32_t pid, int32_t tid)
{
	made->time_ns = time_ns;
	made->pid = pid;
	made->tid = tid;
	return made;
}

void synthetic_mmap(struct synthetic *made, uint16_t misc, uint64_t start, uint64_t length,
		    uint64_t file_offset, const char *path)
{
	synthetic_record(made, PERF_RECORD_MMAP, misc,
			 PIECES(U32(made->pid), U32(made->tid), U64(start), U64(length),
				U64(file_offset), STRING(path)));
}

void synthetic_comm(struct synthetic *made, const char *name, bool exec)
{
	synthetic_record(made, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
			 PIECES(U32(made->pid), U32(made->tid), STRING(name)));
}

void synthetic_task(struct synthetic *made, uint32_t type, uint16_t misc, int32_t parent_pid,
		    int32_t parent_tid)
{
	synthetic_record(made, type, misc,
			 PIECES(U32(made->pid), U32(parent_pid), U32(made->tid), U32(parent_tid),
				U64(made->time_ns)));
}

void synthetic_round(struct synthetic *made)
{
	synthetic_record(made, TACHO_RECORD_FINISHED_ROUND, 0, NULL);
}

void synthetic_compress(struct synthetic *made, size_t from, uint32_t type, size_t chunk_bytes)
{
	ZSTD_inBuffer input = { made->records.bytes + from, made->records.length - from, 0 };
	TACHO_AUTOFREE char *packed = malloc(ZSTD_compressBound(input.size));
	ZSTD_outBuffer output = { packed, ZSTD_compressBound(input.size), 0 };
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	/* Flushed and never ended, as perf leaves it. */
	require(packed && zstd && ZSTD_compressStream2(zstd, &output, &input, ZSTD_e_flush) == 0);
	ZSTD_freeCCtx(zstd);
	made->records.length = from;
	for (size_t done = 0; done < output.pos; done += chunk_bytes) {
		const size_t size = TACHO_MIN(chunk_bytes, output.pos - done);

		if (type == TACHO_RECORD_COMPRESSED)
			synthetic_record(made, type, 0, PIECES({ size, .bytes = packed + done }));
		else
			synthetic_record(made, type, 0,
					 PIECES(U64(size), { size, .bytes = packed + done,
							     .room = TACHO_ALIGN(size, 8) }));
	}
}

/* Compilers lay bit-fields out from the low end of a little-endian word, else from the high end. */
static uint64_t attr_flags(const struct synthetic *made, const struct perf_event_attr *attr)
{
	uint64_t ours, theirs = 0;

	memcpy(&ours, (const char *)attr + FLAGS_OFFSET, sizeof(ours));
	if (!made->swapped)
		return ours;
	for (unsigned bit = 0, width; bit < 64; bit += width) {
		width = bit == PRECISE_IP_BIT ? 2 : 1;

		const unsigned from = is_big_endian(made) ? bit : 64 - bit - width;
		theirs |= (ours >> from & ((1U << width) - 1)) << (64 - from - width);
	}
	return theirs;
}

static uint32_t attr_size(const struct synthetic *made)
{
	return made->attr_size ? made->attr_size : PERF_ATTR_SIZE_VER7;
}

static void put_attr(const struct synthetic *made, struct tacho_text *out,
		     const struct perf_event_attr *attr)
{
	const size_t end = out->length + attr_size(made);

	/* The first version did not state its size. */
	synthetic_put(made, out,
		      PIECES(U32(attr->type),
			     U32(attr_size(made) == PERF_ATTR_SIZE_VER0 ? 0 : attr_size(made)),
			     U64(attr->config), U64(attr->sample_period), U64(attr->sample_type),
			     U64(attr->read_format), U64(attr_flags(made, attr)),
			     U32(attr->wakeup_events), U32(attr->bp_type), U64(attr->config1),
			     U64(attr->config2), U64(attr->branch_sample_type),
			     U64(attr->sample_regs_user), U32(attr->sample_stack_user),
			     U32(attr->clockid), U64(attr->sample_regs_intr),
			     U32(attr->aux_watermark), U16(attr->sample_max_stack), U16(0),
			     U32(attr->aux_sample_size), U32(0), U64(attr->sig_data)));
	tacho_text_repeat(out, 0x5a, (ptrdiff_t)end - (ptrdiff_t)out->length);
	out->length = end;
}

static size_t put_pipe_form(const struct synthetic *made, struct tacho_text *out)
{
	struct tacho_text body = { 0 };

	synthetic_put(made, out, PIECES(U64(TACHO_MAGIC), U64(16)));
	for (size_t i = 0; i < made->event_count; i++) {
		put_attr(made, &body, &made->attrs[i]);
		synthetic_put(made, &body, PIECES(U64(ID_OF(i))));
		put_record(made, out, TACHO_RECORD_ATTR, 0, &body);
	}
	for (size_t i = 0; i < TACHO_FEATURE_BITS; i++) {
		if (!made->features[i].length)
			continue;
		synthetic_put(made, &body,
			      PIECES(U64(i), { made->features[i].length,
					       .bytes = made->features[i].bytes }));
		put_record(made, out, TACHO_RECORD_FEATURE, 0, &body);
	}
	tacho_text_append(out, made->records.bytes, made->records.length);
	return out->length - made->records.length;
}

static size_t put_file_form(const struct synthetic *made, struct tacho_text *out)
{
	const size_t attrs = FILE_HEADER_BYTES + 8 * made->event_count,
		     entry = attr_size(made) + 16;
	const size_t data = attrs + entry * made->event_count;
	uint64_t bits[TACHO_FEATURE_BITS / 64] = { 0 };
	size_t next = data + made->records.length;

	for (size_t i = 0; i < TACHO_FEATURE_BITS; i++) {
		bits[i / 64] |= (uint64_t)(made->features[i].length != 0) << i % 64;
		next += made->features[i].length ? 16 : 0;
	}
	synthetic_put(made, out,
		      PIECES(U64(TACHO_MAGIC), U64(FILE_HEADER_BYTES), U64(entry), U64(attrs),
			     U64(data - attrs), U64(data), U64(made->records.length), U64(0),
			     U64(0), U64(bits[0]), U64(bits[1]), U64(bits[2]), U64(bits[3])));
	for (size_t i = 0; i < made->event_count; i++)
		synthetic_put(made, out, PIECES(U64(ID_OF(i))));
	for (size_t i = 0; i < made->event_count; i++) {
		put_attr(made, out, &made->attrs[i]);
		synthetic_put(made, out, PIECES(U64(FILE_HEADER_BYTES + 8 * i), U64(8)));
	}
	tacho_text_append(out, made->records.bytes, made->records.length);
	for (size_t i = 0; i < TACHO_FEATURE_BITS; next += made->features[i++].length)
		if (made->features[i].length)
			synthetic_put(made, out, PIECES(U64(next), U64(made->features[i].length)));
	for (size_t i = 0; i < TACHO_FEATURE_BITS; i++)
		tacho_text_append(out, made->features[i].bytes, made->features[i].length);
	return data;
}

size_t synthetic_bytes(const struct synthetic *made, struct tacho_text *out)
{
	return made->form == PIPE_FORM ? put_pipe_form(made, out) : put_file_form(made, out);
}

struct tacho_error *open_bytes(const void *bytes, size_t size, bool piped,
			       struct tacho_stream **out)
{
	const struct tacho_stream_opts opts = { .size = sizeof(opts), .jobs = 3 };
	int fds[2];

	if (piped) {
		require(pipe2(fds, O_CLOEXEC) == 0 && fcntl(fds[1], F_SETPIPE_SZ, size + 1) >= 0);
	} else {
		fds[0] = memfd_create("made-up", MFD_CLOEXEC);
		fds[1] = fcntl(fds[0], F_DUPFD_CLOEXEC, 0);
	}
	assert_ok(tacho_file_write(fds[1], bytes, size, "a made-up recording"));
	close(fds[1]);

	struct tacho_error *err = tacho_stream_open_fd(fds[0], "made-up", &opts, out);
	if (err)
		close(fds[0]);
	else
		(*out)->input->owns_fd = true;
	return err;
}

struct tacho_stream *synthetic_open(const struct synthetic *made)
{
	TACHO_LOCAL(tacho_text) bytes = { 0 };
	struct tacho_stream *stream;

	synthetic_bytes(made, &bytes);
	assert_ok(open_bytes(bytes.bytes, bytes.length, made->form == PIPE_FORM, &stream));
	return stream;
}

bool has_warning(struct tacho_stream *stream, const char *words)
{
	const struct tacho_error *warning;

	for (size_t i = 0; (warning = tacho_stream_warning(stream, i)); i++)
		if (strstr(tacho_error_cause(warning), words))
			return true;
	return false;
}
