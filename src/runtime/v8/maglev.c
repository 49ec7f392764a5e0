#include "runtime/v8/maglev.h"

#include "runtime/v8/checkpoints.h"

#define SAFEPOINTS_HEADER_WORDS 4
#define MAX_INLINED_DEPTH 32

/* A translation describes the interpreter's frames for one exit. This is their format in V8 13. */
#define TRANSLATIONS_VERSION 13
static const char operand_counts[] = "64332134333100331110111111111111111110111112";

enum {
	LAST_INTERPRETED_FRAME = 1,
	LAST_JAVASCRIPT_FRAME = 3,
	/* The next operations are those of an earlier translation. Higher opcodes include how many.
	 */
	MATCH_PREVIOUS = sizeof(operand_counts) - 1,
	MAX_OPERANDS = 6,
};

/* Elements of the deoptimization data. Those of each exit follow struct tacho_js_deopt_data. */
enum {
	TRANSLATIONS = 0,
	BYTECODES = 2,
	EXIT_ELEMENTS = 3,
	EXIT_TRANSLATION = 1
};

struct js_operation {
	uint8_t opcode;
	uint64_t operands[MAX_OPERANDS];
};

struct js_translated_frame {
	int32_t bytecode_offset;
	uint32_t bytecode; /* an index */
};

struct js_translations {
	struct tacho_js *js;
	struct tacho_js_bytes bytes;
	struct tacho_js_object bytecodes;
	/* The positions of the bytecode that was last asked for. */
	uint64_t bytecode;
	struct tacho_js_position_list table;
};

static struct js_operation next_operation(struct tacho_cursor *cur)
{
	struct js_operation op = { .opcode = tacho_cursor_u8(cur) };
	const int count = op.opcode < MATCH_PREVIOUS ? operand_counts[op.opcode] - '0'
						     : op.opcode == MATCH_PREVIOUS;

	for (int i = 0; i < count; i++)
		op.operands[i] = tacho_cursor_uleb(cur);
	if (op.opcode > MATCH_PREVIOUS)
		op.operands[0] = op.opcode - MATCH_PREVIOUS - 1U;
	return op;
}

static int32_t signed_operand(uint64_t operand)
{
	const int32_t magnitude = (int32_t)((uint32_t)operand >> 1);

	return operand & 1 ? -magnitude : magnitude;
}

static struct tacho_cursor cursor_at(const struct tacho_js_bytes *bytes, uint64_t at)
{
	struct tacho_cursor cur = { .pos = bytes->items, .left = bytes->count };

	tacho_cursor_take(&cur, at, 1);
	return cur;
}

/* How many interpreted frames it has, which are put in `out` from the outermost; 0 if it is
 * damaged. */
static size_t translate(const struct tacho_js_bytes *bytes, uint64_t start,
			struct js_translated_frame out[MAX_INLINED_DEPTH])
{
	struct tacho_cursor own = cursor_at(bytes, start);
	const struct js_operation begin = next_operation(&own);
	struct tacho_cursor earlier = cursor_at(bytes, start - begin.operands[0]);
	uint64_t frames_left = begin.operands[2] >> 1, matches_left = 0;
	size_t count = 0;

	next_operation(&earlier);
	while (frames_left && !own.overrun && count < MAX_INLINED_DEPTH) {
		struct js_operation op =
			matches_left ? (struct js_operation){ 0 } : next_operation(&own);
		const struct js_operation parallel = next_operation(&earlier);

		if (op.opcode >= MATCH_PREVIOUS)
			matches_left = op.operands[0];
		if (matches_left) {
			if (earlier.overrun)
				return 0;
			matches_left--;
			op = parallel;
		}
		frames_left -= op.opcode <= LAST_JAVASCRIPT_FRAME;
		if (op.opcode <= LAST_INTERPRETED_FRAME)
			out[count++] = (struct js_translated_frame){ signed_operand(op.operands[0]),
								     (uint32_t)signed_operand(
									     op.operands[2]) };
	}
	return frames_left || own.overrun ? 0 : count;
}

static int32_t script_offset_of(struct js_translations *translations,
				struct js_translated_frame frame)
{
	struct tacho_js *js = translations->js;
	struct tacho_js_position_list *table = &translations->table;
	struct tacho_js_object bytecode;
	uint64_t tagged;

	if (translations->bytecode != frame.bytecode) {
		translations->bytecode = frame.bytecode;
		table->count = 0;
		if (!tacho_js_elements(js, &translations->bytecodes, frame.bytecode, 1, &tagged) ||
		    tacho_js_open(js, tagged, &bytecode) != TACHO_JS_BYTECODE ||
		    !tacho_js_read_positions(
			    js, tacho_js_field(&bytecode, js->layout.at.bytecode_positions), table))
			table->count = 0;
	}
	return tacho_js_position_at(table->items, table->count, frame.bytecode_offset)
		.script_offset;
}

static void locate_exit(struct js_translations *translations, uint64_t start,
			const struct tacho_js_positions *positions, struct tacho_js_position *exit)
{
	struct js_translated_frame frames[MAX_INLINED_DEPTH];
	struct tacho_js_position *chain[MAX_INLINED_DEPTH] = { exit };
	const size_t count = translate(&translations->bytes, start, frames);
	size_t depth = 1;

	for (; depth < count && chain[depth - 1]->inlining - 1 < positions->inlining_count; depth++)
		chain[depth] = &positions->inlinings[chain[depth - 1]->inlining - 1].call;
	if (depth != count || chain[depth - 1]->inlining)
		return;
	for (size_t i = 0; i < count; i++)
		if (chain[i]->script_offset < 0)
			chain[i]->script_offset =
				script_offset_of(translations, frames[count - 1 - i]);
}

/* In a loop that it has peeled, Maglev's own script offsets stop following the code. */
static void locate_exits(struct tacho_js *js, const struct tacho_js_optimized *code,
			 const struct tacho_js_position_list *exits,
			 const struct tacho_js_positions *positions)
{
	TACHO_LOCAL_VEC(uint64_t) elements = { 0 };
	struct js_translations translations = { .js = js, .bytecode = UINT64_MAX };
	const size_t first = js->layout.at.deopt_literals + sizeof(code->deopt) / TACHO_JS_WORD,
		     count = first + exits->count * EXIT_ELEMENTS;

	tacho_vec_each(exit, exits)
		exit->script_offset = -1;
	for (uint32_t i = 0; i < positions->inlining_count; i++)
		positions->inlinings[i].call.script_offset = -1;
	if (js->layout.at.major == TRANSLATIONS_VERSION && tacho_vec_reserve(&elements, count) &&
	    tacho_js_elements(js, &code->deopt_array, 0, count, elements.items) &&
	    /* NOLINTNEXTLINE(*NullDereference): a vector with room has items */
	    tacho_js_bytes_at(js, elements.items[TRANSLATIONS], &translations.bytes) &&
	    tacho_js_open(js, elements.items[BYTECODES], &translations.bytecodes))
		for (size_t i = 0; i < exits->count; i++)
			locate_exit(&translations,
				    (uint32_t)tacho_js_integer(
					    elements.items[first + i * EXIT_ELEMENTS +
							   EXIT_TRANSLATION]),
				    positions, &exits->items[i]);
	tacho_vec_fini(&translations.bytes);
	tacho_vec_fini(&translations.table);
}

static uint32_t next_field(struct tacho_cursor *cur, unsigned size)
{
	uint64_t value = 0;

	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)tacho_cursor_u8(cur) << 8 * i;
	return (uint32_t)value;
}

/* The safepoints follow the instructions. List the calls that have an exit, by where they return.
 */
static bool read_safepoints(struct tacho_js *js, const struct tacho_js_optimized *code,
			    const struct tacho_js_position_list *exits,
			    struct tacho_js_position_list *out)
{
	TACHO_AUTOFREE struct tacho_js_bytes bytes = { 0 };
	const uint64_t table = code->start + code->size;
	uint32_t header[SAFEPOINTS_HEADER_WORDS];

	if (tacho_js_read(js, table, header, sizeof(header)) != sizeof(header))
		return false;

	const uint32_t *fields = header + js->layout.at.safepoint_count / sizeof(*header);
	const uint32_t count = fields[0], has_exits = fields[1] & 1,
		       registers_size = fields[1] >> 1 & 7, pc_size = fields[1] >> 4 & 7,
		       index_size = has_exits * (fields[1] >> 7 & 7),
		       rest_size = has_exits * pc_size + 1 + registers_size;

	const size_t size = (size_t)count * (pc_size + index_size + rest_size);

	if (count > code->size || !tacho_vec_reserve(&bytes, size + 1) ||
	    !tacho_vec_reserve(out, (size_t)count + 1) ||
	    tacho_js_read(js, table + sizeof(header), bytes.items, size) != size)
		return false;
	for (struct tacho_cursor cur = { .pos = bytes.items, .left = size }; cur.left;) {
		const uint32_t returns = next_field(&cur, pc_size),
			       exit = next_field(&cur, index_size) - 1;

		tacho_cursor_take(&cur, rest_size, 1);
		if (!returns || returns > code->size)
			return false;
		if (exit >= exits->count)
			continue;
		out->items[out->count] = exits->items[exit];
		out->items[out->count++].code_offset = (int32_t)returns;
	}
	return true;
}

/* The instructions before the exits. */
static bool read_text(struct tacho_js *js, const struct tacho_js_optimized *code,
		      const struct tacho_js_position_list *exits, struct tacho_js_bytes *out)
{
	const size_t size = exits->count ? (size_t)exits->items->code_offset : 0;

	if (!size || !tacho_vec_reserve(out, size))
		return !size;
	out->count = tacho_js_read(js, code->start, out->items, size);
	return out->count == size;
}

bool tacho_js_maglev_positions(struct tacho_js *js, const struct tacho_js_optimized *code,
			       const struct tacho_js_position_list *exits,
			       const struct tacho_js_positions *positions,
			       struct tacho_js_position_list *out)
{
	TACHO_AUTOFREE struct tacho_js_position_list calls = { 0 };
	TACHO_AUTOFREE struct tacho_js_bytes text = { 0 };

	locate_exits(js, code, exits, positions);
	return read_safepoints(js, code, exits, &calls) && read_text(js, code, exits, &text) &&
	       tacho_js_spread_checkpoints(&text, &calls, exits, out);
}
