#include "runtime/v8/checkpoints.h"

#include "runtime/x86.h"

/* Each pass follows one more jump backwards: to a loop's head, or from a slow path. */
#define PASSES 3

struct js_instruction {
	int64_t target; /* of a jump or branch */
	int32_t offset;
	uint8_t kind;
	const struct tacho_js_position *leads_to; /* NULL: nothing known */
};

struct js_instructions {
	struct js_instruction *items;
	size_t count, capacity;
};

static int compare_to_position(const void *offset, const void *position)
{
	return TACHO_CMP(*(const int64_t *)offset,
			 (int64_t)((const struct tacho_js_position *)position)->code_offset);
}

static int compare_to_instruction(const void *offset, const void *instruction)
{
	return TACHO_CMP(*(const int64_t *)offset,
			 (int64_t)((const struct js_instruction *)instruction)->offset);
}

static bool decode(const struct tacho_js_bytes *text, const struct tacho_js_position_list *calls,
		   const struct tacho_js_position_list *exits, struct js_instructions *out)
{
	for (size_t at = 0, end, call = 0; at < text->count; at = end) {
		const struct tacho_x86_instruction decoded = tacho_x86_decode(
			(struct tacho_cursor){ .pos = text->items + at, .left = text->count - at });
		struct js_instruction instruction = { .offset = (int32_t)at, .kind = decoded.kind };

		end = at + TACHO_MAX(decoded.length, 1);
		instruction.target = (int64_t)end + decoded.value;
		while (call < calls->count && (size_t)calls->items[call].code_offset <= at)
			call++;
		/* A jump table among the instructions misleads decoding, but only up to a call. */
		if (call < calls->count && (size_t)calls->items[call].code_offset <= end) {
			instruction.leads_to = &calls->items[call];
			end = (size_t)calls->items[call].code_offset;
		} else if (decoded.kind == TACHO_X86_BRANCH || decoded.kind == TACHO_X86_JUMP) {
			instruction.leads_to =
				bsearch(&instruction.target, exits->items, exits->count,
					sizeof(*exits->items), compare_to_position);
		}
		if (!tacho_vec_push(out, instruction))
			return false;
	}
	return true;
}

/* A branch is taken to fall through. NULL if there is no next one. */
static const struct js_instruction *next_of(const struct js_instructions *all,
					    const struct js_instruction *instruction)
{
	switch (instruction->kind) {
	case TACHO_X86_JUMP:
		return bsearch(&instruction->target, all->items, all->count, sizeof(*all->items),
			       compare_to_instruction);
	case TACHO_X86_INDIRECT:
	case TACHO_X86_RETURN:
	case TACHO_X86_STOP:
		return NULL;
	default:
		return instruction < tacho_vec_last(all) ? instruction + 1 : NULL;
	}
}

bool tacho_js_spread_checkpoints(const struct tacho_js_bytes *text,
				 const struct tacho_js_position_list *calls,
				 const struct tacho_js_position_list *exits,
				 struct tacho_js_position_list *out)
{
	static const struct tacho_js_position own_function = { 0, -1, 0 };
	TACHO_AUTOFREE struct js_instructions all = { 0 };
	const struct tacho_js_position *last = NULL;

	if (!decode(text, calls, exits, &all))
		return false;
	for (unsigned pass = 0; pass < PASSES; pass++) {
		for (size_t i = all.count; i--;) {
			struct js_instruction *instruction = &all.items[i];
			const struct js_instruction *next =
				instruction->leads_to ? NULL : next_of(&all, instruction);

			if (next)
				instruction->leads_to = next->leads_to;
		}
	}
	tacho_vec_each(instruction, &all) {
		if (instruction->leads_to == last)
			continue;
		last = instruction->leads_to;
		if (!tacho_vec_push(out, last ? *last : own_function))
			return false;
		tacho_vec_last(out)->code_offset = instruction->offset;
	}
	return true;
}
