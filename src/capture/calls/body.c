#include "capture/calls/body.h"

#include <elf.h>
#include <inttypes.h>

#include "base/table.h"
#include "binary/code.h"
#include "binary/dwarf/lines.h"

#define REMEDY "time a function that calls it"

struct body_reader {
	const struct tacho_image *image;
	struct tacho_disassembler *disassembler;
	struct tacho_bytes code;
	uint64_t elf_addr; /* of the code */
	bool is_x86;
	struct tacho_table data; /* the places in the code that its instructions use as operands */
	bool after_add;
};

static void body_reader_fini(struct body_reader *reader)
{
	tacho_table_fini(&reader->data);
}

void tacho_body_fini(struct tacho_body *body)
{
	tacho_vec_fini(&body->ops);
}

static bool find_bounds(const struct tacho_image *image, uint64_t offset, struct tacho_body *out)
{
	const struct tacho_symbol *symbol = tacho_image_symbol(image, offset);

	if (!symbol || symbol->sizeless)
		return tacho_image_function_bounds(image, offset, &out->start, &out->end);
	out->start = symbol->start;
	out->end = symbol->end;
	return true;
}

/*
 * Linux refuses segment and lock prefixes, and some versions take a vector instruction for the
 * branch with the same opcode. It runs a probed instruction by a single step, which a system call,
 * a trap or a repeated string instruction does not finish, and which the flags would show.
 */
static bool x86_can_probe(const uint8_t *bytes, const struct tacho_instruction *instruction)
{
	static const uint8_t allowed_prefixes[] = { 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3 };
	static const uint8_t refused[] = { 0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4,
					   0xc5, 0xd5, 0x9c, 0x9d, 0xcc, 0xcd, 0xf4 };
	size_t at = 0;

	while (at + 1 < instruction->size &&
	       memchr(allowed_prefixes, bytes[at], sizeof(allowed_prefixes)))
		at++;
	return !memchr(refused, bytes[at], sizeof(refused)) &&
	       !tacho_starts_with(instruction->text, "sys") &&
	       (instruction->is_return || !tacho_starts_with(instruction->text, "rep"));
}

/* Linux steps over neither system instructions nor exclusive loads and stores. */
static bool aarch64_can_probe(const uint8_t *bytes)
{
	const uint32_t word = bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;

	return word >> 16 && (word & 0xfe000000) != 0xd4000000 && (word & 0x3f000000) != 0x08000000;
}

/* Code that is independent of its position adds a table's entry to a base just before it jumps. */
static enum tacho_op_kind kind_of(const struct body_reader *reader,
				  const struct tacho_instruction *instruction)
{
	if (instruction->is_return)
		return TACHO_OP_RETURN;
	if (instruction->flow != TACHO_FLOW_JUMP)
		return instruction->flow == TACHO_FLOW_CALL ? TACHO_OP_CALL : TACHO_OP_PLAIN;
	if (instruction->target)
		return instruction->is_conditional ? TACHO_OP_BRANCH : TACHO_OP_JUMP;
	return reader->after_add || strstr(instruction->text, "(,") ||
			       tacho_starts_with(instruction->text, "notrack")
		       ? TACHO_OP_SWITCH
		       : TACHO_OP_INDIRECT;
}

static struct tacho_error *add_op(struct body_reader *reader, size_t at,
				  const struct tacho_instruction *instruction,
				  struct tacho_body *body)
{
	const uint8_t *bytes = (const uint8_t *)reader->code.data + at;
	const uint64_t data_at = instruction->data - reader->elf_addr;
	struct tacho_op op = {
		.offset = body->start + at,
		.kind = kind_of(reader, instruction),
		.can_probe = !instruction->is_unknown &&
			     (reader->is_x86 ? x86_can_probe(bytes, instruction)
					     : aarch64_can_probe(bytes)),
	};

	if (reader->is_x86 && instruction->is_unknown)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY,
				       "its code at 0x%" PRIx64 " is not a known instruction",
				       reader->elf_addr + at);
	if (instruction->flow && instruction->target)
		tacho_image_offset(reader->image, instruction->target, &op.target);
	reader->after_add = tacho_starts_with(instruction->text, "add") &&
			    !strstr(instruction->text, "sp") && !strpbrk(instruction->text, "$(");
	if (data_at && data_at < reader->code.size && !tacho_table_get(&reader->data, &data_at))
		return tacho_error_no_memory();
	return tacho_vec_push(&body->ops, op) ? NULL : tacho_error_no_memory();
}

static struct tacho_error *decode(struct body_reader *reader, struct tacho_body *body)
{
	struct tacho_instruction instruction;

	for (size_t at = 0; at < reader->code.size; at += instruction.size) {
		const struct tacho_bytes rest = { (const char *)reader->code.data + at,
						  reader->code.size - at };

		if (!reader->is_x86 && rest.size < sizeof(uint32_t))
			break;
		tacho_disassemble(reader->disassembler, rest, reader->elf_addr + at, &instruction);
		TACHO_TRY(add_op(reader, at, &instruction, body));
	}
	return NULL;
}

/* AArch64 loads constants from among its instructions. From each on, code resumes only at a label.
 */
static void drop_constants(const struct body_reader *reader, struct tacho_body *body)
{
	bool in_data = false;

	tacho_vec_each(op, &body->ops) {
		if (tacho_table_find(&reader->data, &(uint64_t){ op->offset - body->start }))
			in_data = true;
		else if (in_data)
			tacho_vec_each(jump, &body->ops)
				in_data &= jump->target != op->offset;
		if (in_data)
			*op = (struct tacho_op){ .offset = op->offset };
	}
}

/* On x86, only the labels of a computed goto have their addresses taken and are not data. */
static struct tacho_error *refuse_data(const struct body_reader *reader,
				       const struct tacho_body *body)
{
	bool jumps = false;

	tacho_vec_each(op, &body->ops)
		jumps |= op->kind == TACHO_OP_SWITCH || op->kind == TACHO_OP_INDIRECT;
	for (uint32_t i = 0; i < reader->data.count; i++) {
		const uint64_t at = *(const uint64_t *)tacho_table_at(&reader->data, i);

		if (!jumps || !tacho_body_op(body, body->start + at))
			return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY,
					       "it has data among its instructions, at 0x%" PRIx64,
					       reader->elf_addr + at);
	}
	return NULL;
}

struct tacho_error *tacho_body_init(struct tacho_body *body, const struct tacho_image *image,
				    struct tacho_disassembler *disassembler, uint64_t offset)
{
	TACHO_LOCAL(body_reader)
	reader = { .image = image,
		   .disassembler = disassembler,
		   .is_x86 = tacho_image_machine(image, offset) != EM_AARCH64,
		   .data = TACHO_TABLE(uint64_t, uint64_t) };

	*body = (struct tacho_body){ 0 };
	if (find_bounds(image, offset, body))
		reader.code = tacho_image_code(image, body->start, body->end);
	if (reader.code.size < (reader.is_x86 ? 1 : sizeof(uint32_t)) ||
	    reader.code.size != body->end - body->start)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY,
				       "neither its symbol nor an unwind table says where it ends");
	reader.elf_addr = tacho_image_code_addr(image, body->start);
	TACHO_TRY(decode(&reader, body));
	if (reader.is_x86)
		TACHO_TRY(refuse_data(&reader, body));
	else
		drop_constants(&reader, body);
	tacho_vec_each(op, &body->ops)
		if (tacho_body_holds(body, op->target) && !tacho_body_op(body, op->target))
			return tacho_error_new(
				TACHO_ERR_UNSUPPORTED, REMEDY,
				"it jumps into the middle of an instruction, at 0x%" PRIx64,
				tacho_image_code_addr(image, op->target));
	return NULL;
}

static int compare_offset(const void *offset, const void *op)
{
	return TACHO_CMP(*(const uint64_t *)offset, ((const struct tacho_op *)op)->offset);
}

const struct tacho_op *tacho_body_op(const struct tacho_body *body, uint64_t offset)
{
	return body->ops.count ? bsearch(&offset, body->ops.items, body->ops.count,
					 sizeof(*body->ops.items), compare_offset)
			       : NULL;
}

const struct tacho_op *tacho_body_probe_from(const struct tacho_body *body,
					     const struct tacho_op *op)
{
	for (; op < body->ops.items + body->ops.count; op++)
		if (op->can_probe || op->kind != TACHO_OP_PLAIN)
			return op->can_probe ? op : NULL;
	return NULL;
}
