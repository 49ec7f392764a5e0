#include "stack/calls.h"

#include "binary/code.h"
#include "binary/dwarf/lines.h"

#define MAX_CALL_BYTES 7
#define MAX_TAIL_CALLS 2

struct tacho_code_range tacho_function_range(const struct tacho_image *image, uint64_t offset)
{
	struct tacho_code_range range = { image, offset, offset };

	if (image->spec.kind != TACHO_IMAGE_ELF ||
	    tacho_image_function_bounds(image, offset, &range.start, &range.end))
		return range;

	const struct tacho_symbol *symbol = tacho_image_symbol(image, offset);

	return symbol ? (struct tacho_code_range){ image, symbol->start, symbol->end }
		      : (struct tacho_code_range){ image, offset, offset };
}

static bool holds(const struct tacho_code_range *range, const struct tacho_image *image,
		  uint64_t offset)
{
	return range->image == image && offset >= range->start && offset < range->end;
}

static bool ends_at(const struct tacho_arch *cpu, const struct tacho_image *image, uint64_t after,
		    enum tacho_branch_kind kind, uint64_t *out_target)
{
	const struct tacho_bytes code =
		tacho_image_code(image, after - TACHO_MIN(after, MAX_CALL_BYTES), after);

	for (size_t size = cpu->code_alignment; size <= code.size; size += cpu->code_alignment) {
		const struct tacho_branch branch = cpu->branch_at(code, code.size - size);

		*out_target = after - size + (uint64_t)branch.distance;
		if (branch.kind == kind && branch.size == size)
			return true;
	}
	return false;
}

bool tacho_call_target(const struct tacho_arch *cpu, const struct tacho_image *image,
		       uint64_t after, uint64_t *out_offset)
{
	return ends_at(cpu, image, after, TACHO_BRANCH_CALL, out_offset) &&
	       tacho_image_code(image, *out_offset, *out_offset + 1).size;
}

/* glibc's symbols have aliases with prefixes, such as __libc_pause for pause. */
static bool stub_names(const struct tacho_symbol *stub, const struct tacho_code_range *callee)
{
	const struct tacho_symbol *symbol = tacho_image_symbol(callee->image, callee->start);

	if (!stub || !symbol)
		return false;

	const size_t wanted = strcspn(stub->linker_name, "@");
	const size_t length = strcspn(symbol->linker_name, "@");
	const char *name = symbol->linker_name;

	return length >= wanted && memcmp(name + length - wanted, stub->linker_name, wanted) == 0 &&
	       (length == wanted || (*name == '_' && name[length - wanted - 1] == '_'));
}

/* Bytes that only look like a jump can make it too lenient, but never too strict. */
static enum tacho_call_link leads_to(const struct tacho_arch *cpu, const struct tacho_image *image,
				     uint64_t target, const struct tacho_code_range *callee,
				     unsigned tail_calls)
{
	enum tacho_call_link link = TACHO_LINK_NONE;
	uint64_t start, end;

	if (holds(callee, image, target))
		return TACHO_LINK_CERTAIN;
	if (tacho_image_stubs(image, target, &start, &end))
		return stub_names(tacho_image_symbol(image, target), callee) ? TACHO_LINK_CERTAIN
									     : TACHO_LINK_POSSIBLE;

	const struct tacho_code_range function = tacho_function_range(image, target);
	const struct tacho_bytes code = tacho_image_code(image, function.start, function.end);

	if (tail_calls && function.start != target)
		return TACHO_LINK_NONE;
	if (!code.size || tail_calls > MAX_TAIL_CALLS)
		return code.size || !tail_calls ? TACHO_LINK_POSSIBLE : TACHO_LINK_NONE;
	for (size_t at = 0; at < code.size && link != TACHO_LINK_CERTAIN;
	     at += cpu->code_alignment) {
		const struct tacho_branch branch = cpu->branch_at(code, at);
		const uint64_t next = function.start + at + (uint64_t)branch.distance;
		enum tacho_call_link found = TACHO_LINK_NONE;

		if (branch.kind == TACHO_BRANCH_INDIRECT_JUMP)
			found = TACHO_LINK_POINTER;
		else if (branch.kind == TACHO_BRANCH_JUMP && !holds(&function, image, next))
			found = leads_to(cpu, image, next, callee, tail_calls + 1);
		link = TACHO_MAX(link, found);
	}
	return link;
}

enum tacho_call_link tacho_call_link(const struct tacho_arch *cpu, const struct tacho_image *image,
				     uint64_t after, const struct tacho_code_range *callee)
{
	uint64_t target;

	if (image->spec.kind != TACHO_IMAGE_ELF)
		return image->spec.kind == TACHO_IMAGE_JIT ? TACHO_LINK_POSSIBLE : TACHO_LINK_NONE;
	if (tacho_call_target(cpu, image, after, &target))
		return callee->start == callee->end ? TACHO_LINK_POSSIBLE
						    : leads_to(cpu, image, target, callee, 0);
	return ends_at(cpu, image, after, TACHO_BRANCH_INDIRECT_CALL, &target) ? TACHO_LINK_POINTER
									       : TACHO_LINK_NONE;
}

bool tacho_function_may_have_pointer(const struct tacho_arch *cpu,
				     const struct tacho_code_range *function)
{
	const struct tacho_bytes file = tacho_image_code(function->image, 0, UINT64_MAX);
	uint64_t address, loaded;

	if (function->start == function->end ||
	    !tacho_image_elf_addr(function->image, function->start, &address))
		return true;
	for (size_t at = 0; at + sizeof(address) <= file.size; at += cpu->code_alignment) {
		const struct tacho_branch branch = cpu->branch_at(file, at);
		const uint64_t target = at + (uint64_t)branch.distance;
		uint64_t word;

		/* Relocations and exported symbols hold addresses, too. */
		memcpy(&word, (const char *)file.data + at, sizeof(word));
		if ((word == address || cpu->takes_address(file, at, function->start, address) ||
		     (branch.kind == TACHO_BRANCH_JUMP && target == function->start)) &&
		    tacho_image_elf_addr(function->image, at, &loaded))
			return true;
	}
	return false;
}

bool tacho_is_c_library(const struct tacho_image *image)
{
	return tacho_starts_with(image->name, "libc.") || tacho_starts_with(image->name, "libc-") ||
	       tacho_starts_with(image->name, "libpthread") ||
	       tacho_starts_with(image->name, "ld-musl");
}
