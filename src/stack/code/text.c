#include "stack/code/text.h"

#include "binary/code.h"
#include "binary/jit/jit.h"
#include "binary/locate/files.h"

#define MAX_CALL_BYTES 7
#define MAX_SEARCHED_BYTES (8 << 20)
#define NEAR_BYTES ((size_t)32 * 1024)
/* x86 code falls into step within this, wherever its decoding starts. */
#define SYNC_BYTES 96

struct tacho_machine_code tacho_machine_code_at(const struct tacho_arch *cpu,
						const struct tacho_image *image, uint64_t offset)
{
	struct tacho_jit_code jit;

	if (image->spec.kind == TACHO_IMAGE_JIT && tacho_jitdump_code(image, offset, &jit))
		return (struct tacho_machine_code){
			cpu, NULL, { jit.bytes, jit.size }, jit.offset
		};

	const struct tacho_found_files *found = tacho_image_found_files(image);

	for (size_t i = 0; found && i < found->segments.count; i++) {
		const uint64_t start = found->segments.items[i].offset;
		const uint64_t size = found->segments.items[i].file_size;

		if (offset - start < size)
			return (struct tacho_machine_code){
				cpu, image, tacho_image_code(image, start, start + size), start
			};
	}
	return (struct tacho_machine_code){ .cpu = cpu };
}

/* A direct call's distance may look like an indirect call, but seldom the other way round. */
bool tacho_machine_code_call_before(const struct tacho_machine_code *code, uint64_t after,
				    uint64_t *out_start)
{
	const size_t step = code->cpu->code_alignment;
	struct tacho_insn call;
	bool found = false;

	for (size_t size = step; size <= MAX_CALL_BYTES && after % step == 0; size += step) {
		if (!tacho_machine_code_has(code, after - size))
			break;
		tacho_machine_code_decode(code, after - size, &call);
		if (call.flow != TACHO_INSN_CALL || call.length != size)
			continue;

		const bool is_direct = call.aim == TACHO_AIM_DIRECT;
		const bool lands =
			tacho_machine_code_has(code, after - size + (uint64_t)call.distance);

		if (!found || (is_direct && lands))
			*out_start = after - size;
		found = true;
		if (is_direct && lands)
			break;
	}
	return found;
}

/*
 * Two bits for each offset: whether bytes that look like a call lead there from far, or from near.
 * Those from near are often part of an x86 instruction with a small number in it.
 */
struct call_targets {
	uint64_t size;
	uint8_t bits[];
};

enum {
	FROM_FAR = 1,
	FROM_NEAR = 2
};

static void *load_call_targets(const struct tacho_image *image)
{
	const struct tacho_found_files *found = tacho_image_found_files(image);
	const struct tacho_arch *cpu = tacho_arch_of_machine(found->summary.machine);
	const uint64_t size = tacho_image_code(image, 0, UINT64_MAX).size;
	struct call_targets *targets = cpu ? calloc(1, sizeof(*targets) + size / 4 + 1) : NULL;

	if (!targets)
		return NULL;
	targets->size = size;
	tacho_vec_each(segment, &found->segments) {
		const struct tacho_bytes bytes = tacho_image_code(
			image, segment->offset, segment->offset + segment->file_size);
		uint64_t target;

		for (size_t at = 0; tacho_arch_next_call(cpu, bytes, &at, &target);) {
			const bool is_near = cpu->code_alignment == 1 &&
					     target - at + NEAR_BYTES < 2 * NEAR_BYTES;

			if (target < bytes.size && (target += segment->offset) < size)
				targets->bits[target / 4] |= (is_near ? FROM_NEAR : FROM_FAR)
							     << target % 4 * 2;
		}
	}
	return targets;
}

bool tacho_machine_code_is_instruction(const struct tacho_machine_code *code, uint64_t offset)
{
	struct tacho_insn insn;
	uint64_t at = offset - TACHO_MIN(offset - code->start, SYNC_BYTES);

	for (; at < offset; at += insn.length)
		tacho_machine_code_decode(code, at, &insn);
	return at == offset;
}

static bool is_called_from_near(const struct tacho_machine_code *code, uint64_t offset)
{
	const size_t wanted = offset - code->start;
	const struct tacho_bytes bytes = { code->bytes.data,
					   TACHO_MIN(code->bytes.size, wanted + 2 * NEAR_BYTES) };
	uint64_t target;

	for (size_t at = wanted - TACHO_MIN(wanted, NEAR_BYTES);
	     tacho_arch_next_call(code->cpu, bytes, &at, &target);)
		if (target == wanted && target != at + sizeof(int32_t) &&
		    tacho_machine_code_is_instruction(code, code->start + at - 1))
			return true;
	return false;
}

static bool is_call_target(const struct tacho_machine_code *code, uint64_t offset)
{
	static const struct tacho_image_part part = { TACHO_PART_CALL_TARGETS, load_call_targets,
						      free };
	const struct call_targets *targets = tacho_image_part(code->image, &part);
	const unsigned from =
		targets && offset < targets->size ? targets->bits[offset / 4] >> offset % 4 * 2 : 0;

	return from & FROM_FAR || (from & FROM_NEAR && is_called_from_near(code, offset));
}

bool tacho_machine_code_is_entry(const struct tacho_machine_code *code, uint64_t offset)
{
	if (!code->image)
		return false;

	const struct tacho_symbol *symbol = tacho_image_symbol(code->image, offset);

	/* Compilers move a function's rare paths into a part of their own, which is jumped to. */
	if (symbol && symbol->is_function && symbol->start == offset)
		return !strstr(symbol->linker_name, ".cold");
	/* Where a large file has all its symbols, its calls are not worth the search. */
	if (code->bytes.size > MAX_SEARCHED_BYTES &&
	    tacho_image_found_files(code->image)->roles[TACHO_ROLE_SYMTAB])
		return false;
	return (!symbol || symbol->sizeless) && is_call_target(code, offset);
}

const char *tacho_machine_code_import(const struct tacho_machine_code *code, uint64_t offset,
				      const struct tacho_insn *call)
{
	const uint64_t target = offset + (uint64_t)call->distance;
	uint64_t elf_addr;

	if (!code->image)
		return NULL;
	if (call->aim == TACHO_AIM_SLOT && tacho_image_elf_addr(code->image, offset, &elf_addr))
		return tacho_image_got_name(code->image, elf_addr + (uint64_t)call->distance);

	const struct tacho_symbol *symbol =
		call->aim == TACHO_AIM_DIRECT ? tacho_image_symbol(code->image, target) : NULL;

	return symbol && symbol->is_stub ? symbol->linker_name : NULL;
}
