#include "runtime/cpython/codes.h"

#include "base/clock.h"
#include "runtime/cpython/lines.h"

#define MAX_CODES 32768
#define MAX_LINES (1 << 21)
#define MAX_TABLE_BYTES (1 << 20)
#define MAX_BYTECODE_BYTES (1 << 24)
#define MAX_COPIES 1024
/* A caller's code object that has long been the same is checked only this often. */
#define MAX_UNCHECKED_NS (20 * TACHO_NS_PER_MS)
#define MAX_BATCH_NS (2 * TACHO_NS_PER_MS)
/* How far before an instruction its code object is looked for. */
#define MAX_SEARCH_BYTES 32768
#define SEARCH_STEP_BYTES 4096

struct python_code {
	uint64_t address;
	uint64_t function; /* 0 for the interpreter's own glue */
	uint64_t bytecode, globals;
	uint32_t size, check;
	bool shares_bytecode;
	bool was_freed; /* before it was read, so its strings may be others' */
	uint64_t loaded_ns, checked_ns;
	uint64_t valid_from_ns; /* before this, the address may still have been another's */
	struct tacho_python_lines lines;
};

/* A free-threaded build gives each thread a copy. */
struct tacho_python_bytecode {
	uint64_t start, code;
	uint32_t size, check;
};

void tacho_python_codes_init(struct tacho_python_codes *codes, const struct tacho_python *python)
{
	*codes = (struct tacho_python_codes){ .python = python,
					      .table = TACHO_TABLE(uint64_t, struct python_code) };
	if (!python->layout.qualname)
		tacho_python_qualnames_init(&codes->qualnames, python);
}

void tacho_python_codes_fini(struct tacho_python_codes *codes)
{
	for (uint32_t i = 0; i < codes->table.count; i++)
		free(((struct python_code *)tacho_table_at(&codes->table, i))->lines.items);
	tacho_table_fini(&codes->table);
	tacho_vec_fini(&codes->bytecodes);
	tacho_python_qualnames_fini(&codes->qualnames);
	codes->line_count = 0;
}

void tacho_python_codes_begin(struct tacho_python_codes *codes, uint64_t sample_ns)
{
	if (codes->table.count > MAX_CODES || codes->bytecodes.count > MAX_CODES * (size_t)4 ||
	    codes->line_count > MAX_LINES)
		tacho_python_codes_fini(codes);
	codes->sample_ns = sample_ns;

	/* What has been read since a sample was taken serves it better than a later reading would.
	 */
	const uint64_t now_ns = tacho_clock_ns();
	if (codes->now_ns < sample_ns || now_ns - codes->now_ns > MAX_BATCH_NS)
		codes->now_ns = now_ns;
}

/* The number of the first bytecode that ends at or after an address. */
static size_t search_bytecodes(const struct tacho_python_codes *codes, uint64_t address)
{
	size_t low = 0, high = codes->bytecodes.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct tacho_python_bytecode *bytecode = &codes->bytecodes.items[middle];

		if (bytecode->start + bytecode->size < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Its end counts, as that is where the instruction pointer is during the last instruction. */
static const struct tacho_python_bytecode *find_bytecode(const struct tacho_python_codes *codes,
							 uint64_t address)
{
	const size_t at = search_bytecodes(codes, address);

	return at < codes->bytecodes.count && codes->bytecodes.items[at].start <= address
		       ? &codes->bytecodes.items[at]
		       : NULL;
}

/* It takes the place of those that it overlaps. */
static void add_bytecode(struct tacho_python_codes *codes, const struct python_code *code,
			 uint64_t start)
{
	const size_t first = search_bytecodes(codes, start), count = codes->bytecodes.count;
	size_t end = first;

	if (!start || start >> 63 || !tacho_vec_reserve(&codes->bytecodes, 1))
		return;

	struct tacho_python_bytecode *items = codes->bytecodes.items;
	while (end < count && items[end].start < start + code->size)
		end++;
	memmove(items + first + 1, items + end, (count - end) * sizeof(*items));
	items[first] =
		(struct tacho_python_bytecode){ start, code->address, code->size, code->check };
	codes->bytecodes.count = first + 1 + count - end;
}

static void add_copies(struct tacho_python_codes *codes, const struct python_code *code)
{
	const struct tacho_runtime_target *target = codes->python->target;
	const uint64_t array =
		tacho_runtime_read_word(target, code->address + codes->python->layout.copies);
	const uint64_t listed = tacho_runtime_read_word(target, array);
	const size_t count = TACHO_MIN(listed, MAX_COPIES);
	uint64_t copies[MAX_COPIES];

	if (tacho_runtime_read(target, array + 8, copies, count * sizeof(*copies)))
		for (size_t i = 0; i < count; i++)
			add_bytecode(codes, code, copies[i]);
}

/* Where the contents of a bytes object are, or 0. */
static uint64_t find_bytes(const struct tacho_python *python, uint64_t object, uint64_t *out_size)
{
	const uint64_t after_header = object + python->layout.header;
	uint64_t type_and_size[2];

	if (!tacho_runtime_read(python->target, after_header - 8, type_and_size,
				sizeof(type_and_size)) ||
	    type_and_size[0] != python->bytes_type)
		return 0;
	*out_size = type_and_size[1];
	return after_header + 16;
}

static uint64_t field(const uint64_t *words, uint32_t offset)
{
	return tacho_python_field(words, TACHO_PYTHON_CODE_WORDS, offset);
}

static bool read_lines(const struct tacho_python *python, const uint64_t *words,
		       struct tacho_python_lines *out)
{
	const struct tacho_python_layout *layout = &python->layout;
	uint64_t size = 0;
	const uint64_t address = find_bytes(python, field(words, layout->line_table), &size);
	unsigned char *table = address && size <= MAX_TABLE_BYTES ? malloc(size + 1) : NULL;
	const bool done =
		table && tacho_runtime_read(python->target, address, table, size) &&
		tacho_python_lines_decode(layout->minor,
					  (struct tacho_cursor){ .pos = table, .left = size },
					  (uint32_t)field(words, layout->first_line), out);

	free(table);
	return done;
}

/* The interpreter calls __init__, and in 3.12 returns to C, through code objects of its own. */
static bool is_glue(const char *name, const char *file)
{
	return strcmp(file, "<shim>") == 0 ||
	       (strcmp(file, "__init__") == 0 && strcmp(name, file) == 0);
}

/* Code that a program has renamed, as numpy does its wrappers, keeps its old qualified name. */
static bool read_name(const struct tacho_python *python, const uint64_t *words,
		      struct tacho_python_string *out)
{
	const struct tacho_python_layout *layout = &python->layout;
	struct tacho_python_string qualified;

	if (!tacho_python_read_string(python, field(words, layout->name), out))
		return false;
	if (!layout->qualname || field(words, layout->qualname) == field(words, layout->name))
		return true;
	if (!tacho_python_read_string(python, field(words, layout->qualname), &qualified))
		return false;

	const char *dot = strrchr(qualified.text, '.');
	if (dot && strcmp(dot + 1, out->text) == 0)
		*out = qualified;
	return true;
}

/* The allocator links its free blocks by the word that counted references, unless threads are free.
 */
static bool is_freed(const struct tacho_python_layout *layout, const uint64_t *words)
{
	return layout->header == 16 && (!words[0] || (words[0] >> 32 && !(words[0] >> 48)));
}

/* Fill in a code object from its first words. */
static bool read_code(struct tacho_python_codes *codes, const uint64_t *words,
		      struct python_code *code)
{
	const struct tacho_python *python = codes->python;
	const struct tacho_python_layout *layout = &python->layout;
	struct tacho_python_string name, file;
	uint64_t size = field(words, layout->header) * 2, again[TACHO_PYTHON_CODE_WORDS];

	code->bytecode = layout->minor >= 11
				 ? code->address + layout->bytecode
				 : find_bytes(python, field(words, layout->bytecode), &size);
	code->size = (uint32_t)size;
	code->was_freed = is_freed(layout, words);
	/* An object's first word counts the references to it. */
	code->shares_bytecode =
		layout->minor < 11 &&
		tacho_runtime_read_word(python->target, field(words, layout->bytecode)) > 1;
	if (field(words, layout->header - 8) != python->code_type || !code->bytecode ||
	    size > MAX_BYTECODE_BYTES ||
	    !tacho_python_read_string(python, field(words, layout->file), &file) ||
	    !read_name(python, words, &name))
		return false;
	if (is_glue(name.text, file.text))
		return true;
	if (!read_lines(python, words, &code->lines) ||
	    tacho_python_check_code(python->target, layout, code->address, again) != code->check)
		return false;
	code->function = tacho_runtime_functions_add(
		python->target->functions, TACHO_LANGUAGE_PYTHON,
		layout->qualname ? name.text
				 : tacho_python_qualname(&codes->qualnames, code->address,
							 name.text, code->globals),
		file.text, (uint32_t)field(words, layout->first_line));
	return true;
}

/* What is at an address now, or NULL. Once the process has exited, what was there last. */
static struct python_code *refresh(struct tacho_python_codes *codes, uint64_t address,
				   uint64_t globals)
{
	const struct tacho_python *python = codes->python;
	struct python_code *known = tacho_table_find(&codes->table, &address);
	uint64_t words[TACHO_PYTHON_CODE_WORDS];
	struct python_code code = {
		.address = address,
		.globals = globals,
		.check = tacho_python_check_code(python->target, &python->layout, address, words),
		.loaded_ns = codes->now_ns,
		.checked_ns = codes->now_ns,
		.valid_from_ns = known ? tacho_clock_ns() : 0,
	};

	if (known && (!code.check || code.check == known->check)) {
		known->was_freed &= !code.check || is_freed(&python->layout, words);
		known->checked_ns = codes->now_ns;
		return known;
	}
	if (known)
		codes->replaced_ns = codes->now_ns;
	if (!code.check || codes->line_count > MAX_LINES || !read_code(codes, words, &code) ||
	    !(known = tacho_table_get(&codes->table, &address))) {
		tacho_vec_fini(&code.lines);
		return NULL;
	}
	codes->line_count += code.lines.count - known->lines.count;
	tacho_vec_fini(&known->lines);
	*known = code;

	const size_t next = search_bytecodes(codes, code.bytecode + 1);
	if (python->layout.minor >= 11 && next < codes->bytecodes.count &&
	    codes->bytecodes.items[next].start < code.bytecode + code.size)
		known->valid_from_ns = tacho_clock_ns();
	if (code.was_freed)
		codes->replaced_ns = codes->now_ns;
	add_bytecode(codes, known, known->bytecode);
	return known;
}

static bool is_fresh(const struct tacho_python_codes *codes, const struct python_code *code)
{
	return code->checked_ns >= codes->replaced_ns &&
	       codes->now_ns - code->checked_ns <=
		       TACHO_MIN((code->checked_ns - code->loaded_ns) / 16, MAX_UNCHECKED_NS);
}

static const struct python_code *find_code(struct tacho_python_codes *codes,
					   const struct tacho_python_frame *frame)
{
	const struct python_code *code = tacho_table_find(&codes->table, &frame->code);

	if (!code || (frame->check ? frame->check != code->check : !is_fresh(codes, code)))
		code = refresh(codes, frame->code, frame->globals);
	return code && (frame->check ? frame->check == code->check : !code->was_freed) ? code
										       : NULL;
}

static uint64_t name_at(const struct python_code *code, uint64_t offset)
{
	if (code->function == tacho_runtime_unread(TACHO_LANGUAGE_PYTHON).address)
		return code->function;
	return tacho_runtime_frame(code->function,
				   tacho_python_lines_find(&code->lines, (uint32_t)offset))
		.address;
}

/* In bytes of bytecode: -2 before the first instruction, and past the end if it is not there. */
static int64_t offset_of(struct tacho_python_codes *codes, const struct python_code *code,
			 uint64_t position)
{
	const struct tacho_python_layout *layout = &codes->python->layout;

	if (layout->minor < 11)
		return (int64_t)(int32_t)position * (layout->minor == 10 ? 2 : 1);
	if (!layout->copies || position - code->bytecode < code->size)
		return (int64_t)(position - code->bytecode);

	const struct tacho_python_bytecode *copy = find_bytecode(codes, position + 1);
	if (!copy || copy->code != code->address) {
		add_copies(codes, code);
		copy = find_bytecode(codes, position + 1);
	}
	return copy && copy->code == code->address ? (int64_t)(position - copy->start) : INT64_MAX;
}

uint64_t tacho_python_codes_name(struct tacho_python_codes *codes,
				 const struct tacho_python_frame *frame)
{
	const struct python_code *code = find_code(codes, frame);

	if (!code)
		return tacho_runtime_unread(TACHO_LANGUAGE_PYTHON).address;
	if (!code->function)
		return 0;

	const int64_t offset = offset_of(codes, code, frame->position);
	if (offset >= -2 && offset <= code->size)
		return name_at(code, (uint64_t)TACHO_MAX(offset, 0));
	/* A snapshot is not torn, so its function is right even so. */
	return frame->check ? code->function : tacho_runtime_unread(TACHO_LANGUAGE_PYTHON).address;
}

static struct tacho_python_place place_in(const struct python_code *code, uint64_t start,
					  uint64_t pointer)
{
	const uint64_t offset = pointer - start;

	return (struct tacho_python_place){
		.before = name_at(code, offset ? offset - 2 : 0),
		.at = name_at(code, offset),
		.pointer = pointer,
		.start = start,
		.known_since_ns = code->loaded_ns,
		.is_shared = code->shares_bytecode,
	};
}

bool tacho_python_codes_locate(struct tacho_python_codes *codes, uint64_t address,
			       struct tacho_python_place *out)
{
	const struct tacho_python_bytecode *found = find_bytecode(codes, address);

	if (!found || address % 2)
		return false;

	const struct tacho_python_bytecode bytecode = *found;
	const struct python_code *code = tacho_table_find(&codes->table, &bytecode.code);
	if (code->checked_ns != codes->now_ns)
		code = refresh(codes, bytecode.code, code->globals);
	if (!code || code->check != bytecode.check || !code->function || code->was_freed ||
	    codes->sample_ns < code->valid_from_ns)
		return false;

	*out = place_in(code, bytecode.start, address);
	return true;
}

/* NULL unless the word is a frame object. */
static const struct python_code *code_of_frame(struct tacho_python_codes *codes, uint64_t word)
{
	const struct tacho_python *python = codes->python;
	uint64_t words[TACHO_PYTHON_FRAME_WORDS];
	struct tacho_python_frame frame;

	if (!word || word % 8 || !tacho_runtime_read(python->target, word, words, sizeof(words)) ||
	    words[1] != python->frame_type)
		return NULL;
	tacho_python_parse_frame(&python->layout, words, word, &frame);
	return find_code(codes, &frame);
}

bool tacho_python_codes_locate_in_frame(struct tacho_python_codes *codes, uint64_t word,
					uint64_t address, struct tacho_python_place *out)
{
	const struct python_code *code = code_of_frame(codes, word);

	if (!code || !code->function || address - code->bytecode > code->size)
		return false;
	*out = place_in(code, code->bytecode, address);
	return true;
}

/* From 3.11 the bytecode is the end of its code object. */
static void discover_by_instruction(struct tacho_python_codes *codes, uint64_t address)
{
	const struct tacho_python *python = codes->python;
	uint64_t words[SEARCH_STEP_BYTES / 8];

	for (uint64_t end = address / 8 * 8, start; address - end < MAX_SEARCH_BYTES; end = start) {
		start = (end - 1) / SEARCH_STEP_BYTES * SEARCH_STEP_BYTES;
		if (!tacho_runtime_read(python->target, start, words, end - start))
			return;
		for (size_t i = (end - start) / 8; i--;)
			if (words[i] == python->code_type) {
				refresh(codes, start + i * 8 + 8 - python->layout.header, 0);
				return;
			}
	}
}

void tacho_python_codes_discover(struct tacho_python_codes *codes, uint64_t word)
{
	struct tacho_python_search *last =
		&codes->searches[tacho_hash_mix(0, word) % TACHO_COUNT(codes->searches)];

	if (last->word == word && last->time_ns == codes->now_ns)
		return;
	*last = (struct tacho_python_search){ word, codes->now_ns };
	if (codes->python->layout.minor >= 11)
		discover_by_instruction(codes, word);
	else
		code_of_frame(codes, word);
}
