#include "binary/disassembler.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <elf.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/dynlib.h"

#define ZYDIS_FUNCTIONS(X)                                                                         \
	X(ZydisDecoderInit)                                                                        \
	X(ZydisDecoderDecodeFull)                                                                  \
	X(ZydisFormatterInit)                                                                      \
	X(ZydisFormatterSetProperty)                                                               \
	X(ZydisFormatterFormatInstruction)                                                         \
	X(ZydisMnemonicGetString)                                                                  \
	X(ZydisCalcAbsoluteAddress)
#define CAPSTONE_FUNCTIONS(X)                                                                      \
	X(cs_open) X(cs_option) X(cs_malloc) X(cs_disasm_iter) X(cs_free) X(cs_close)

/* The libraries' structs change between versions, so load the ones that the headers are for. */
#define QUOTED(text) #text
#define NUMBERED(soname, number) soname QUOTED(number)
#define ZYDIS_SONAME "libZydis.so.%u.%u"
#define CAPSTONE_SONAME NUMBERED("libcapstone.so.", CS_API_MAJOR)

struct zydis {
	struct {
		ZYDIS_FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	bool intel_syntax;
};

struct capstone {
	struct {
		CAPSTONE_FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	csh handle;
	cs_insn *decoded;
};

struct tacho_disassembler {
	uint16_t machine;
	struct zydis zydis;
	struct capstone capstone;
};

static struct tacho_error *zydis_init(struct zydis *zydis, bool wide, bool intel_syntax)
{
	static const struct {
		ZydisFormatterProperty property;
		int value;
	} style[] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false },
		{ ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};
	char soname[sizeof(ZYDIS_SONAME) + 8];

	snprintf(soname, sizeof(soname), ZYDIS_SONAME, ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
		 ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	TACHO_TRY(tacho_dynlib_load(soname, "libzydis4.0", ZYDIS_FUNCTIONS(TACHO_DYNLIB_NAME),
				    &zydis->api));
	zydis->intel_syntax = intel_syntax;
	zydis->api.ZydisDecoderInit(&zydis->decoder,
				    wide ? ZYDIS_MACHINE_MODE_LONG_64
					 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
				    wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	zydis->api.ZydisFormatterInit(&zydis->formatter, intel_syntax ? ZYDIS_FORMATTER_STYLE_INTEL
								      : ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < TACHO_COUNT(style); i++)
		zydis->api.ZydisFormatterSetProperty(&zydis->formatter, style[i].property,
						     (ZyanUPointer)style[i].value);
	return NULL;
}

static enum tacho_flow zydis_flow(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return TACHO_FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return TACHO_FLOW_JUMP;
	default:
		return TACHO_FLOW_ON;
	}
}

/* Replace `length` bytes of an instruction's text. */
static void splice(struct tacho_instruction *instruction, char *at, size_t length, const char *with)
{
	char rest[sizeof(instruction->text)];

	snprintf(rest, sizeof(rest), "%s", at + length);
	snprintf(at, sizeof(instruction->text) - (size_t)(at - instruction->text), "%s%s", with,
		 rest);
}

static void respell_condition(struct tacho_instruction *instruction, char *mnemonic)
{
	static const char *const verbs[] = { "j", "set", "cmov" };
	static const char *const conditions[][2] = {
		{ "z ", "e " },	  { "nz ", "ne " }, { "nb ", "ae " },
		{ "nbe ", "a " }, { "nl ", "ge " }, { "nle ", "g " },
	};

	for (size_t i = 0; i < TACHO_COUNT(verbs); i++) {
		if (!tacho_starts_with(mnemonic, verbs[i]))
			continue;

		char *condition = mnemonic + strlen(verbs[i]);

		for (size_t j = 0; j < TACHO_COUNT(conditions); j++)
			if (tacho_starts_with(condition, conditions[j][0]))
				splice(instruction, condition, strlen(conditions[j][0]),
				       conditions[j][1]);
	}
}

/* Where Zydis has ways of its own, follow compilers and objdump, which readers know. */
static void respell(const struct zydis *zydis, ZydisMnemonic id, struct tacho_instruction *out)
{
	const char *name = zydis->api.ZydisMnemonicGetString(id);
	char *mnemonic = strstr(out->text, name);
	char *operands = mnemonic ? strchr(mnemonic, ' ') : NULL;

	if (!operands)
		return;
	if (!zydis->intel_syntax && out->flow && !out->target && operands[1] != '*') {
		splice(out, operands, 1, " *");
	} else if (id == ZYDIS_MNEMONIC_NOP && !zydis->intel_syntax && strchr(operands, '(')) {
		/* Leave out the register, which only the encoding has. */
		char *comma = strstr(operands, ", ");

		if (comma)
			splice(out, operands, (size_t)(comma + 1 - operands), "");
	} else if (strstr(operands, "mm") && !strstr(name, "cvt")) {
		/* A vector register already gives the size that a suffix would. */
		splice(out, mnemonic, (size_t)(operands - mnemonic), name);
	} else {
		respell_condition(out, mnemonic);
	}
}

static void zydis_decode(const struct zydis *zydis, struct tacho_bytes code, uint64_t address,
			 struct tacho_instruction *out)
{
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

	if (ZYAN_FAILED(zydis->api.ZydisDecoderDecodeFull(&zydis->decoder, code.data, code.size,
							  &decoded, operands)) ||
	    ZYAN_FAILED(zydis->api.ZydisFormatterFormatInstruction(
		    &zydis->formatter, &decoded, operands, decoded.operand_count_visible, out->text,
		    sizeof(out->text), address, NULL))) {
		out->size = 1;
		out->is_unknown = true;
		snprintf(out->text, sizeof(out->text), ".byte 0x%02x", *(const uint8_t *)code.data);
		return;
	}
	out->size = decoded.length;
	out->flow = zydis_flow(&decoded);
	out->is_conditional = decoded.meta.category == ZYDIS_CATEGORY_COND_BR;
	out->is_return = decoded.mnemonic == ZYDIS_MNEMONIC_RET;
	for (const ZydisDecodedOperand *operand = operands;
	     operand < operands + decoded.operand_count_visible; operand++) {
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			zydis->api.ZydisCalcAbsoluteAddress(&decoded, operand, address,
							    &out->target);
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    operand->mem.base == ZYDIS_REGISTER_RIP)
			zydis->api.ZydisCalcAbsoluteAddress(&decoded, operand, address, &out->data);
	}
	respell(zydis, decoded.mnemonic, out);
}

static struct tacho_error *capstone_init(struct capstone *capstone)
{
	TACHO_TRY(tacho_dynlib_load(CAPSTONE_SONAME, NUMBERED("libcapstone", CS_API_MAJOR),
				    CAPSTONE_FUNCTIONS(TACHO_DYNLIB_NAME), &capstone->api));
	if (capstone->api.cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &capstone->handle))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED,
				       "install a build of Capstone that supports AArch64",
				       "%s was built without AArch64", CAPSTONE_SONAME);
	capstone->api.cs_option(capstone->handle, CS_OPT_DETAIL, CS_OPT_ON);
	capstone->decoded = capstone->api.cs_malloc(capstone->handle);
	return capstone->decoded ? NULL : tacho_error_no_memory();
}

static void capstone_fini(struct capstone *capstone)
{
	if (capstone->decoded)
		capstone->api.cs_free(capstone->decoded, 1);
	if (capstone->handle)
		capstone->api.cs_close(&capstone->handle);
}

static enum tacho_flow capstone_flow(const cs_insn *decoded)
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

static void capstone_decode(const struct capstone *capstone, struct tacho_bytes code,
			    uint64_t address, struct tacho_instruction *out)
{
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
	snprintf(out->text, sizeof(out->text), "%s%s%s", decoded->mnemonic,
		 decoded->op_str[0] ? " " : "", decoded->op_str);
	out->flow = capstone_flow(decoded);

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

struct tacho_error *tacho_disassembler_new(uint16_t machine, bool intel_syntax,
					   struct tacho_disassembler **out)
{
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
				       "cannot disassemble code for ELF machine %u: only x86 and "
				       "AArch64",
				       machine);

	TACHO_SCOPED(tacho_disassembler) disassembler = calloc(1, sizeof(*disassembler));

	if (!disassembler)
		return tacho_error_no_memory();
	disassembler->machine = machine;
	TACHO_TRY(machine == EM_AARCH64
			  ? capstone_init(&disassembler->capstone)
			  : zydis_init(&disassembler->zydis, machine == EM_X86_64, intel_syntax));
	*out = TACHO_STEAL(disassembler);
	return NULL;
}

void tacho_disassembler_free(struct tacho_disassembler *disassembler)
{
	if (disassembler)
		capstone_fini(&disassembler->capstone);
	free(disassembler);
}

void tacho_disassemble(struct tacho_disassembler *disassembler, struct tacho_bytes code,
		       uint64_t address, struct tacho_instruction *out)
{
	*out = (struct tacho_instruction){ 0 };
	if (disassembler->machine == EM_AARCH64)
		capstone_decode(&disassembler->capstone, code, address, out);
	else
		zydis_decode(&disassembler->zydis, code, address, out);
}
