#include "runtime/v8/optimized.h"

#include "runtime/v8/maglev.h"

#define WEAK_BIT UINT64_C(2)
#define WRAPPER_SHARED 8
/* An InliningPosition: where the call is, its function's index among the literals, and padding. */
#define INLINING_BYTES 16
#define MAX_INLININGS 4096
#define EXIT_BYTES 4

/* A SharedFunctionInfo may be held weakly, or in a wrapper. */
static const struct tacho_js_function *function_in(struct tacho_js *js, uint64_t reference)
{
	struct tacho_js_object object;

	if (tacho_js_open(js, reference & ~WEAK_BIT, &object) == TACHO_JS_SHARED_WRAPPER)
		tacho_js_open(js, tacho_js_field(&object, WRAPPER_SHARED), &object);
	return tacho_js_function_of(js, &object);
}

static bool read_inlinings(struct tacho_js *js, const struct tacho_js_deopt_data *deopt,
			   struct tacho_js_positions *out)
{
	TACHO_AUTOFREE struct tacho_js_bytes bytes = { 0 };
	struct tacho_js_object literals;

	if (!tacho_js_bytes_at(js, deopt->inlinings, &bytes) ||
	    bytes.count / INLINING_BYTES > MAX_INLININGS ||
	    !tacho_js_open(js, deopt->literals, &literals))
		return false;

	struct tacho_js_inlining *items =
		tacho_js_alloc(js, bytes.count / INLINING_BYTES, sizeof(*items));
	struct tacho_cursor cur = { .pos = bytes.items, .left = bytes.count };

	if (!items)
		return false;
	out->inlinings = items;
	for (out->inlining_count = 0; cur.left >= INLINING_BYTES; out->inlining_count++) {
		struct tacho_js_inlining *inlining = &items[out->inlining_count];
		uint64_t reference;

		inlining->call = tacho_js_unpack_position(0, tacho_cursor_u64(&cur));

		const uint32_t index = (uint32_t)tacho_cursor_u64(&cur);

		/* A call is inlined after its caller is, which also makes every chain of them end.
		 */
		if (inlining->call.inlining > out->inlining_count)
			return false;
		if (index == UINT32_MAX)
			inlining->function = out->function;
		else if (tacho_js_elements(js, &literals, index, 1, &reference))
			inlining->function = function_in(js, reference);
	}
	return true;
}

/* Relocations are written from the end of their array. */
static uint32_t backwards(const unsigned char *first)
{
	return first[0] | first[-1] << 8 | first[-2] << 16 | (uint32_t)first[-3] << 24;
}

/*
 * The code ends with its exits to the deoptimizer. Each has four relocations, of consecutive modes
 * whose numbers differ between versions: script offset, inlining, reason and index. A relocation is
 * a byte of mode and tag, a byte of distance from the last, and its value.
 */
static bool read_exits(struct tacho_js *js, const struct tacho_js_optimized *code,
		       struct tacho_js_position_list *out)
{
	enum {
		INLINING = 6,
		REASON = 12,
		INDEX = 15,
		RECORD = 21,
		VALUE = 2,
		TAG = 3,
		NEXT_MODE = 4
	};
	TACHO_AUTOFREE struct tacho_js_bytes bytes = { 0 };
	const uint64_t first = (uint32_t)tacho_js_integer(code->deopt.first_exit),
		       count = (uint64_t)(uint32_t)tacho_js_integer(code->deopt.eager_count) +
			       (uint32_t)tacho_js_integer(code->deopt.lazy_count);

	if (!count)
		return true;
	if (first + count * EXIT_BYTES > code->size || !tacho_vec_reserve(out, count) ||
	    !tacho_js_bytes_at(js, code->relocations, &bytes))
		return false;
	for (; out->count < count; out->count++)
		out->items[out->count] =
			(struct tacho_js_position){ (int32_t)(first + out->count * EXIT_BYTES), -1,
						    TACHO_JS_UNKNOWN_INLINING };
	for (size_t left = bytes.count; left >= RECORD; left--) {
		const unsigned char *at = bytes.items + left - 1;
		const uint32_t index = backwards(at - INDEX - VALUE);

		if ((*at & TAG) != TAG || at[-INLINING] != *at + NEXT_MODE ||
		    at[-REASON] != *at + 2 * NEXT_MODE || at[-INDEX] != *at + 3 * NEXT_MODE ||
		    at[-INLINING - 1] || at[-REASON - 1] || at[-INDEX - 1] || index >= count)
			continue;
		out->items[index].script_offset = (int32_t)backwards(at - VALUE);
		out->items[index].inlining = backwards(at - INLINING - VALUE) + 1;
		left -= RECORD - 1;
	}
	return true;
}

bool tacho_js_positions_of_optimized(struct tacho_js *js, const struct tacho_js_optimized *code,
				     struct tacho_js_positions *out)
{
	TACHO_AUTOFREE struct tacho_js_position_list exits = { 0 };
	TACHO_AUTOFREE struct tacho_js_position_list all = { 0 };

	out->function = function_in(js, code->deopt.shared);
	if (!out->function || !read_inlinings(js, &code->deopt, out) ||
	    !read_exits(js, code, &exits) ||
	    (code->is_maglev ? !tacho_js_maglev_positions(js, code, &exits, out, &all)
			     : !tacho_js_read_positions(js, code->table, &all)))
		return false;
	out->last_offset = all.count ? tacho_vec_last(&all)->code_offset : 0;

	const uint32_t eager = (uint32_t)tacho_js_integer(code->deopt.eager_count);

	out->first_lazy_exit = eager < exits.count ? exits.items[eager].code_offset : INT32_MAX;
	return tacho_vec_append(&all, exits.items, exits.count) &&
	       tacho_js_keep_positions(js, &all, out);
}
