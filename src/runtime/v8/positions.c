#include "runtime/v8/positions.h"

/* The opcodes Wide and ExtraWide, and the debugger's forms of them, scale the next one's operands.
 */
#define PREFIX_OPCODES 4

enum {
	INSTRUCTION_START = 1,
	AFTER_PREFIX
};

/* A SourcePosition, from the bottom: whether it is in C++, 30 bits of offset and 16 of inlining. */
struct tacho_js_position tacho_js_unpack_position(int32_t code_offset, uint64_t bits)
{
	return (struct tacho_js_position){ code_offset,
					   bits & 1 ? -1 : (int32_t)(bits >> 1 & 0x3fffffff) - 1,
					   bits >> 31 & 0xffff };
}

static uint64_t next_signed(struct tacho_cursor *cur)
{
	const uint64_t zigzag = tacho_cursor_uleb(cur);

	return zigzag >> 1 ^ (0 - (zigzag & 1));
}

bool tacho_js_read_positions(struct tacho_js *js, uint64_t table,
			     struct tacho_js_position_list *out)
{
	TACHO_AUTOFREE struct tacho_js_bytes bytes = { 0 };
	uint64_t code_offset = UINT64_MAX, bits = 0; /* a function's entry is at -1 */

	if (!tacho_js_bytes_at(js, table, &bytes))
		return false;
	for (struct tacho_cursor cur = { .pos = bytes.items, .left = bytes.count }; cur.left;) {
		const uint64_t step = next_signed(&cur);

		code_offset += step >> 63 ? ~step : step; /* the sign says if it is a statement */
		bits += next_signed(&cur);
		if (cur.overrun ||
		    !tacho_vec_push(out, tacho_js_unpack_position((int32_t)code_offset, bits)))
			return false;
	}
	return true;
}

bool tacho_js_keep_positions(struct tacho_js *js, const struct tacho_js_position_list *list,
			     struct tacho_js_positions *out)
{
	out->items = tacho_js_keep(js, list->items, list->count * sizeof(*list->items));
	out->count = (uint32_t)list->count;
	return out->items;
}

static bool find_starts(struct tacho_js *js, const struct tacho_js_object *bytecode,
			struct tacho_js_positions *out)
{
	TACHO_AUTOFREE struct tacho_js_bytes code = { 0 };
	uint8_t *starts =
		tacho_js_contents(js, bytecode, &code) ? tacho_js_alloc(js, code.count, 1) : NULL;
	size_t at = 0;

	if (!starts)
		return false;
	while (at < code.count) {
		unsigned scale = 0;

		starts[at] = INSTRUCTION_START;
		if (code.items[at] < PREFIX_OPCODES && at + 1 < code.count) {
			scale = 1 + code.items[at] % 2;
			starts[++at] = AFTER_PREFIX;
		}

		const size_t size = js->layout.bytecode_sizes[scale][code.items[at]];
		if (!size)
			return false;
		at += size;
	}
	out->starts = starts;
	out->bytecode_size = (uint32_t)code.count;
	return at == code.count;
}

bool tacho_js_positions_of_bytecode(struct tacho_js *js, const struct tacho_js_object *bytecode,
				    struct tacho_js_positions *out)
{
	const uint64_t table = tacho_js_field(bytecode, js->layout.at.bytecode_positions);
	TACHO_AUTOFREE struct tacho_js_position_list list = { 0 };
	struct tacho_js_object array;

	/* Unless the embedder asks for them, as Node does, V8 leaves positions until they are
	 * needed. */
	return find_starts(js, bytecode, out) &&
	       (tacho_js_is_integer(table) || tacho_js_open(js, table, &array) == TACHO_JS_OTHER ||
		(tacho_js_read_positions(js, table, &list) &&
		 tacho_js_keep_positions(js, &list, out)));
}

bool tacho_js_positions_of_baseline(struct tacho_js *js, uint64_t table,
				    const struct tacho_js_positions *bytecode,
				    struct tacho_js_positions *out)
{
	TACHO_AUTOFREE struct tacho_js_bytes bytes = { 0 };
	struct tacho_js_position *items =
		tacho_js_bytes_at(js, table, &bytes)
			? tacho_js_alloc(js, bytecode->count, sizeof(*items))
			: NULL;
	struct tacho_cursor lengths = { .pos = bytes.items, .left = bytes.count };
	uint64_t code_offset = 0;

	if (!items)
		return false;
	out->items = items;
	out->count = 0;
	/* The first length is the prologue's, which stands for the entry. */
	for (int32_t at = -1; at < (int32_t)bytecode->bytecode_size; at++) {
		if (at >= 0 && bytecode->starts[at] != INSTRUCTION_START)
			continue;
		for (;
		     out->count < bytecode->count && bytecode->items[out->count].code_offset <= at;
		     out->count++) {
			items[out->count] = bytecode->items[out->count];
			items[out->count].code_offset = (int32_t)code_offset;
		}
		code_offset += tacho_cursor_uleb(&lengths);
	}
	return !lengths.left && !lengths.overrun;
}

static struct tacho_mixed_frame frame_of(const struct tacho_js_function *function,
					 int32_t script_offset)
{
	const struct tacho_mixed_frame unread = tacho_runtime_unread(TACHO_LANGUAGE_JAVASCRIPT);

	return function && function->address != unread.address
		       ? tacho_runtime_frame(function->address,
					     tacho_js_line(function, script_offset))
		       : unread;
}

struct tacho_js_position tacho_js_position_at(const struct tacho_js_position *items, size_t count,
					      int32_t code_offset)
{
	size_t low = 0, high = count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (items[middle].code_offset <= code_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? items[low - 1] : (struct tacho_js_position){ 0, -1, 0 };
}

void tacho_js_positions_add_frames(const struct tacho_js_positions *positions, int32_t code_offset,
				   struct tacho_runtime_walk *walk)
{
	struct tacho_js_position position =
		tacho_js_position_at(positions->items, positions->count, code_offset);

	if (position.inlining > positions->inlining_count) {
		if (positions->inlining_count)
			tacho_runtime_walk_add(walk, frame_of(NULL, -1));
		position = (struct tacho_js_position){ 0, -1, 0 };
	}
	while (position.inlining) {
		const struct tacho_js_inlining *inlining =
			&positions->inlinings[position.inlining - 1];

		tacho_runtime_walk_add(walk, frame_of(inlining->function, position.script_offset));
		position = inlining->call;
	}
	tacho_runtime_walk_add(walk, frame_of(positions->function, position.script_offset));
}
