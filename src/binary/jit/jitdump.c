/*
 * jit-PID.dump: a log of the functions that a process compiled, with their times, code and lines.
 *
 * An address holds different code over time, so each function gets offsets of its own, far above
 * any address of user space.
 */
#include "base/cursor.h"
#include "base/mapped.h"
#include "binary/image_state.h"
#include "binary/jit/jit.h"
#include "binary/symbol_failures.h"

#define MAGIC 0x4a695444
#define HEADER_BYTES 40
#define RECORD_HEADER_BYTES 16
#define FLAG_CYCLE_TIMES 1
#define FIRST_OFFSET (UINT64_C(1) << 62)

/* V8 marks its header, and gives lines the addresses they would have behind an ELF header. */
#define V8_MARK 0xdeadbeef
#define V8_LINE_SHIFT 0x40

enum record_type {
	CODE_LOAD,
	CODE_MOVE,
	CODE_DEBUG_INFO,
	CODE_CLOSE,
	CODE_UNWINDING_INFO
};

/* A function at one address, from one time on. */
struct version {
	uint64_t time_ns;
	struct tacho_jit_code code;
	struct tacho_cursor lines; /* a count and that many entries; empty: none */
};

struct pending_lines {
	uint64_t runtime_addr;
	struct tacho_cursor lines;
};

struct load {
	uint64_t code_index;
	size_t version;
};

struct jitdump {
	struct tacho_mapped file;
	uint16_t machine;
	uint64_t line_shift, next_offset;
	bool has_times; /* on the recording's clock */
	TACHO_VEC(struct version) versions;
	struct tacho_symtab by_address, by_offset; /* `serial` is the version */

	/* Only while it is read. */
	struct tacho_table pending_lines, loads;
	struct tacho_bytes pending_eh_frame;
	bool maps_eh_frame;
};

static bool read_header(struct jitdump *dump, struct tacho_cursor *cur)
{
	uint32_t magic = tacho_cursor_u32(cur);

	cur->swapped = magic == __builtin_bswap32(MAGIC);
	tacho_cursor_u32(cur); /* version */

	uint32_t size = tacho_cursor_u32(cur);
	dump->machine = (uint16_t)tacho_cursor_u32(cur);
	dump->line_shift = tacho_cursor_u32(cur) == V8_MARK ? V8_LINE_SHIFT : 0;
	tacho_cursor_take(cur, 1, 4 + 8); /* pid, time */
	dump->has_times = !(tacho_cursor_u64(cur) & FLAG_CYCLE_TIMES);
	return (magic == MAGIC || cur->swapped) && size >= HEADER_BYTES &&
	       tacho_cursor_take(cur, size - HEADER_BYTES, 1);
}

static bool place(struct jitdump *dump, struct version version, uint64_t runtime_addr)
{
	tacho_symtab_add(&dump->by_address,
			 (struct tacho_symbol){ .start = runtime_addr,
						.end = runtime_addr + version.code.size,
						.serial = (uint32_t)dump->versions.count });
	return tacho_vec_push(&dump->versions, version);
}

/* The readers of records return false without memory. */

static bool read_load(struct jitdump *dump, struct tacho_cursor *body, uint64_t time_ns)
{
	struct version version = { time_ns, .code = { .offset = dump->next_offset,
						      .machine = dump->machine,
						      .eh_frame = dump->pending_eh_frame,
						      .maps_eh_frame = dump->maps_eh_frame } };
	struct tacho_jit_code *code = &version.code;

	dump->pending_eh_frame.size = 0;
	tacho_cursor_take(body, 1, 4 + 4 + 8); /* pid, tid, vma */
	code->runtime_addr = tacho_cursor_u64(body);
	code->size = tacho_cursor_u64(body);

	uint64_t code_index = tacho_cursor_u64(body);
	const char *name = tacho_cursor_string(body);
	code->bytes = tacho_cursor_take(body, code->size, 1);
	if (body->overrun)
		return true;

	struct pending_lines *pending = tacho_table_find(&dump->pending_lines, &code->runtime_addr);
	if (pending) {
		version.lines = pending->lines;
		pending->lines.left = 0;
	}

	struct load *load = tacho_table_get(&dump->loads, &code_index);
	if (!load)
		return false;
	load->version = dump->versions.count;
	dump->next_offset += code->size;
	tacho_symtab_add(&dump->by_offset,
			 (struct tacho_symbol){ .start = code->offset,
						.end = dump->next_offset,
						.linker_name = name,
						.serial = (uint32_t)load->version });
	return place(dump, version, code->runtime_addr);
}

static bool read_move(struct jitdump *dump, struct tacho_cursor *body, uint64_t time_ns)
{
	tacho_cursor_take(body, 1, 4 + 4 + 8 + 8); /* pid, tid, vma, old address */

	uint64_t runtime_addr = tacho_cursor_u64(body);
	tacho_cursor_u64(body); /* size */

	uint64_t code_index = tacho_cursor_u64(body);
	const struct load *load = tacho_table_find(&dump->loads, &code_index);
	if (!load || body->overrun)
		return true;

	struct version version = dump->versions.items[load->version];
	version.time_ns = time_ns;
	return place(dump, version, runtime_addr);
}

/* Lines come before the code that they describe. */
static bool read_debug_info(struct jitdump *dump, struct tacho_cursor *body, uint64_t time_ns)
{
	uint64_t runtime_addr = tacho_cursor_u64(body);
	struct pending_lines *pending = tacho_table_get(&dump->pending_lines, &runtime_addr);

	(void)time_ns;
	if (pending)
		pending->lines = *body;
	return pending;
}

/* It is for the next code, and has an .eh_frame and then the header that would index it. */
static bool read_unwinding_info(struct jitdump *dump, struct tacho_cursor *body, uint64_t time_ns)
{
	const uint64_t size = tacho_cursor_u64(body), header_size = tacho_cursor_u64(body);

	(void)time_ns;
	dump->maps_eh_frame = tacho_cursor_u64(body); /* how much of it the process has mapped */
	if (size <= body->left && header_size < size && !body->swapped)
		dump->pending_eh_frame = (struct tacho_bytes){ body->pos, size - header_size };
	return true;
}

/* A process that was killed leaves its last record truncated; that is not damage. */
static enum tacho_symbol_failure read_records(struct jitdump *dump, struct tacho_cursor *cur)
{
	static bool (*const readers[])(struct jitdump *, struct tacho_cursor *, uint64_t) = {
		[CODE_LOAD] = read_load,
		[CODE_MOVE] = read_move,
		[CODE_DEBUG_INFO] = read_debug_info,
		[CODE_UNWINDING_INFO] = read_unwinding_info,
	};

	while (!dump->by_offset.failed) {
		uint32_t type = tacho_cursor_u32(cur), size = tacho_cursor_u32(cur);
		uint64_t time_ns = tacho_cursor_u64(cur);

		if (!cur->overrun && size && size < RECORD_HEADER_BYTES)
			return TACHO_FAILURE_DAMAGED;

		struct tacho_cursor body = tacho_cursor_slice(cur, size - RECORD_HEADER_BYTES);
		if (cur->overrun)
			break;
		if (type < TACHO_COUNT(readers) && readers[type])
			dump->by_offset.failed |= !readers[type](dump, &body, time_ns);
		if (body.overrun)
			return TACHO_FAILURE_DAMAGED;
	}
	return TACHO_FAILURE_NONE;
}

static void free_dump(void *part)
{
	struct jitdump *dump = part;

	tacho_symtab_fini(&dump->by_address);
	tacho_symtab_fini(&dump->by_offset);
	tacho_vec_fini(&dump->versions);
	tacho_mapped_fini(&dump->file);
}

static void *load_dump(const struct tacho_image *image)
{
	struct jitdump *dump = tacho_arena_new(&image->state->arena, struct jitdump);

	if (!dump || !tacho_jit_map_file(image, TACHO_JIT_DUMP, &dump->file, NULL))
		return NULL;
	dump->next_offset = FIRST_OFFSET;
	dump->pending_lines = TACHO_TABLE(uint64_t, struct pending_lines);
	dump->loads = TACHO_TABLE(uint64_t, struct load);

	struct tacho_cursor cur = { .pos = dump->file.bytes, .left = dump->file.size };
	enum tacho_symbol_failure failure =
		read_header(dump, &cur) ? read_records(dump, &cur) : TACHO_FAILURE_DAMAGED;
	tacho_table_fini(&dump->pending_lines);
	tacho_table_fini(&dump->loads);
	tacho_symtab_sort(&dump->by_address);
	if (!failure && tacho_symtab_seal(&dump->by_address) && tacho_symtab_seal(&dump->by_offset))
		return dump;
	if (!failure)
		tacho_image_warn(image, TACHO_WARN_OUT_OF_MEMORY, tacho_error_no_memory());
	tacho_image_report_failure(image, failure, tacho_jit_path(image, TACHO_JIT_DUMP));
	free_dump(dump);
	return NULL;
}

static const struct jitdump *dump_of(const struct tacho_image *image)
{
	static const struct tacho_image_part part = { TACHO_PART_JIT, load_dump, free_dump };

	return image->spec.life && image->spec.life->jitdump ? tacho_image_part(image, &part)
							     : NULL;
}

/* The last that was made by this time. If none was, the clocks differ a little: take the first. */
static bool is_likelier(const struct jitdump *dump, uint32_t a, uint32_t b, uint64_t time_ns)
{
	bool a_exists = dump->versions.items[a].time_ns <= time_ns;
	bool b_exists = dump->versions.items[b].time_ns <= time_ns;

	if (a_exists != b_exists)
		return a_exists;
	return a_exists ? a > b : a < b;
}

uint64_t tacho_image_jit_offset(const struct tacho_image *image, uint64_t address, uint64_t time_ns)
{
	const struct jitdump *dump = dump_of(image);
	const struct tacho_symbol *best =
		dump ? tacho_symtab_find(&dump->by_address, address) : NULL;

	if (!best)
		return address;
	if (!dump->has_times)
		time_ns = UINT64_MAX;
	for (const struct tacho_symbol *other = best;
	     (other = tacho_symtab_find_more(&dump->by_address, other, address));)
		if (is_likelier(dump, other->serial, best->serial, time_ns))
			best = other;
	return dump->versions.items[best->serial].code.offset + address - best->start;
}

const struct tacho_symbol *tacho_jitdump_symbol(const struct tacho_image *image, uint64_t offset)
{
	const struct jitdump *dump = offset >= FIRST_OFFSET ? dump_of(image) : NULL;

	return dump ? tacho_symtab_find(&dump->by_offset, offset) : NULL;
}

static const struct version *version_at(const struct tacho_image *image, uint64_t offset)
{
	const struct tacho_symbol *symbol = tacho_jitdump_symbol(image, offset);

	return symbol ? &dump_of(image)->versions.items[symbol->serial] : NULL;
}

bool tacho_jitdump_code(const struct tacho_image *image, uint64_t offset,
			struct tacho_jit_code *out)
{
	const struct version *version = version_at(image, offset);

	if (version)
		*out = version->code;
	return version;
}

struct tacho_jit_lines tacho_jitdump_lines(const struct tacho_image *image, uint64_t offset)
{
	const struct version *version = version_at(image, offset);
	struct tacho_jit_lines lines = { 0 };

	if (version && version->lines.pos) {
		lines.cur = version->lines;
		lines.left = tacho_cursor_u64(&lines.cur);
		lines.base = version->code.runtime_addr + dump_of(image)->line_shift;
		lines.code_size = version->code.size;
	}
	return lines;
}

bool tacho_jit_lines_next(struct tacho_jit_lines *lines)
{
	if (!lines->left || lines->is_damaged)
		return false;

	const uint64_t offset = tacho_cursor_u64(&lines->cur) - lines->base;
	const uint32_t line = tacho_cursor_u32(&lines->cur);

	tacho_cursor_u32(&lines->cur); /* discriminator */

	const char *file = tacho_cursor_string(&lines->cur);
	/* V8 may write a name that it has freed, which puts the entries out of step. */
	lines->is_damaged = lines->cur.overrun || offset > lines->code_size;
	if (lines->is_damaged)
		return false;
	if (!lines->file || strcmp(file, "\xff") != 0) /* which repeats the last name */
		lines->file = file;
	lines->offset = offset;
	lines->line = line;
	lines->left--;
	return true;
}

bool tacho_jitdump_line(const struct tacho_image *image, uint64_t offset, const char **out_file,
			uint32_t *out_line)
{
	const struct tacho_symbol *symbol = tacho_jitdump_symbol(image, offset);
	struct tacho_jit_lines lines = tacho_jitdump_lines(image, offset);
	bool found = false;

	while (symbol && tacho_jit_lines_next(&lines) && lines.offset <= offset - symbol->start) {
		*out_file = lines.file;
		*out_line = lines.line;
		found = true;
	}
	return found && !lines.is_damaged;
}
