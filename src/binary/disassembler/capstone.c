/* AArch64 through Capstone, and x86 too where Zydis is not to be had. */
#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

#include "base/dynlib.h"
#include "binary/disassembler/backend.h"
#include "binary/instructions/x86_encoding.h"

#define FUNCTIONS(X) X(cs_open) X(cs_option) X(cs_malloc) X(cs_disasm_iter) X(cs_free) X(cs_close)
#define NOTRACK_PREFIX 0x3e

struct capstone {
	struct tacho_disassembler base;
	struct {
		FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	csh handle;
	cs_insn *decoded;
	bool is_32_bit;
};

static void spell(const cs_insn *decoded, const char *prefix, struct tacho_instruction *out)
{
	snprintf(out->text, sizeof(out->text), "%s%.30s%s%s", prefix, decoded->mnemonic,
		 decoded->op_str[0] ? " " : "", decoded->op_str);
}

static enum tacho_flow aarch64_flow(const cs_insn *decoded)
{
	switch (decoded->id) {
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		return TACHO_FLOW_CALL;
	case ARM64_INS_B:
	case ARM64_INS_BR:
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return TACHO_FLOW_JUMP;
	default:
		return TACHO_FLOW_ON;
	}
}

static void aarch64_decode(struct tacho_disassembler *base, struct tacho_bytes code,
			   uint64_t address, struct tacho_instruction *out)
{
	const struct capstone *capstone = (struct capstone *)base;
	struct tacho_cursor word = { .pos = code.data, .left = code.size };
	const uint8_t *bytes = code.data;
	const cs_insn *decoded = capstone->decoded;

	out->size = TACHO_MIN(code.size, sizeof(uint32_t));
	if (!capstone->api.cs_disasm_iter(capstone->handle, &bytes, &code.size, &address,
					  capstone->decoded)) {
		snprintf(out->text, sizeof(out->text), ".inst 0x%08x", tacho_cursor_u32(&word));
		out->is_unknown = true;
		return;
	}
	spell(decoded, "", out);
	out->flow = aarch64_flow(decoded);

	const cs_arm64 *detail = &decoded->detail->arm64;
	const cs_arm64_op *last = &detail->operands[detail->op_count ? detail->op_count - 1 : 0];

	out->is_return = decoded->id == ARM64_INS_RET;
	out->is_conditional = out->flow == TACHO_FLOW_JUMP && strcmp(decoded->mnemonic, "b") != 0 &&
			      decoded->id != ARM64_INS_BR;
	if (out->flow && last->type == ARM64_OP_IMM)
		out->target = (uint64_t)last->imm;
	if ((decoded->id == ARM64_INS_LDR || decoded->id == ARM64_INS_LDRSW) &&
	    detail->op_count == 2 && last->type == ARM64_OP_IMM)
		out->data = (uint64_t)last->imm;
}

static bool is_in_group(const cs_insn *decoded, uint8_t group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static void x86_describe(const cs_insn *decoded, struct tacho_instruction *out)
{
	const cs_x86 *detail = &decoded->detail->x86;

	out->size = decoded->size;
	if (is_in_group(decoded, CS_GRP_CALL))
		out->flow = TACHO_FLOW_CALL;
	else if (is_in_group(decoded, CS_GRP_JUMP) || is_in_group(decoded, CS_GRP_BRANCH_RELATIVE))
		out->flow = TACHO_FLOW_JUMP;
	out->is_conditional = out->flow == TACHO_FLOW_JUMP && decoded->id != X86_INS_JMP &&
			      decoded->id != X86_INS_LJMP;
	out->is_return = decoded->id == X86_INS_RET;
	for (const cs_x86_op *operand = detail->operands;
	     operand < detail->operands + detail->op_count; operand++) {
		if (operand->type == X86_OP_IMM && out->flow && detail->op_count == 1)
			out->target = (uint64_t)operand->imm;
		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			out->data = decoded->address + decoded->size + (uint64_t)operand->mem.disp;
	}

	/* Capstone 4 does not know this prefix. */
	const bool notrack = out->flow && !out->target && decoded->bytes[0] == NOTRACK_PREFIX &&
			     !tacho_starts_with(decoded->mnemonic, "notrack");

	spell(decoded, notrack ? "notrack " : "", out);
}

static void x86_show_bytes(const uint8_t *bytes, size_t size, struct tacho_instruction *out)
{
	char *at = stpcpy(out->text, ".byte");

	for (size_t i = 0; i < size; i++)
		at += sprintf(at, "%s 0x%02x", i ? "," : "", bytes[i]);
	out->size = size;
	out->is_unknown = true;
}

/*
 * Capstone lacks many of AVX-512's instructions, and takes some for others of another length. Their
 * encoding gives the length all the same, so that what follows them is still read rightly.
 */
static void x86_decode(struct tacho_disassembler *base, struct tacho_bytes code, uint64_t address,
		       struct tacho_instruction *out)
{
	const struct capstone *capstone = (struct capstone *)base;
	const uint8_t *bytes = code.data;
	struct tacho_x86_encoding encoding;
	const bool has_length =
		tacho_x86_read((struct tacho_cursor){ .pos = bytes, .left = code.size },
			       capstone->is_32_bit, &encoding) &&
		encoding.map;

	if (capstone->api.cs_disasm_iter(capstone->handle, &bytes, &code.size, &address,
					 capstone->decoded) &&
	    (!has_length || !encoding.is_vector || capstone->decoded->size == encoding.length))
		x86_describe(capstone->decoded, out);
	else
		x86_show_bytes(code.data, has_length ? encoding.length : 1, out);
}

static void capstone_fini(struct tacho_disassembler *base)
{
	struct capstone *capstone = (struct capstone *)base;

	if (capstone->decoded)
		capstone->api.cs_free(capstone->decoded, 1);
	if (capstone->handle)
		capstone->api.cs_close(&capstone->handle);
}

struct tacho_error *tacho_capstone_new(uint16_t machine, bool intel_syntax,
				       struct tacho_disassembler **out)
{
	const bool is_x86 = machine != EM_AARCH64;
	const cs_mode x86_mode = machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
	struct capstone *capstone = calloc(1, sizeof(*capstone));

	if (!capstone)
		return tacho_error_no_memory();

	TACHO_SCOPED(tacho_disassembler) base = &capstone->base;

	*base = (struct tacho_disassembler){ is_x86 ? x86_decode : aarch64_decode, capstone_fini };
	capstone->is_32_bit = machine == EM_386;
	TACHO_TRY(TACHO_DYNLIB_LOAD(CAPSTONE, FUNCTIONS, &capstone->api));
	if (capstone->api.cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64,
				  is_x86 ? x86_mode : CS_MODE_LITTLE_ENDIAN, &capstone->handle))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "install a complete build of Capstone",
				       "Capstone was built without %s", is_x86 ? "x86" : "AArch64");
	if (is_x86 && !intel_syntax)
		capstone->api.cs_option(capstone->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	capstone->api.cs_option(capstone->handle, CS_OPT_DETAIL, CS_OPT_ON);
	capstone->decoded = capstone->api.cs_malloc(capstone->handle);
	if (!capstone->decoded)
		return tacho_error_no_memory();
	*out = TACHO_STEAL(base);
	return NULL;
}
