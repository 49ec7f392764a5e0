/* x86, through Zydis. */
#include <Zydis/Zydis.h>
#include <elf.h>
#include <stdio.h>

#include "base/dynlib.h"
#include "binary/disassembler/backend.h"

#define FUNCTIONS(X)                                                                               \
	X(ZydisDecoderInit)                                                                        \
	X(ZydisDecoderDecodeFull)                                                                  \
	X(ZydisFormatterInit)                                                                      \
	X(ZydisFormatterSetProperty)                                                               \
	X(ZydisFormatterFormatInstruction)                                                         \
	X(ZydisMnemonicGetString)                                                                  \
	X(ZydisCalcAbsoluteAddress)

struct zydis {
	struct tacho_disassembler base;
	struct {
		FUNCTIONS(TACHO_DYNLIB_MEMBER)
	} api;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	bool intel_syntax;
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

	TACHO_TRY(TACHO_DYNLIB_LOAD(ZYDIS, FUNCTIONS, &zydis->api));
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

static void zydis_decode(struct tacho_disassembler *base, struct tacho_bytes code, uint64_t address,
			 struct tacho_instruction *out)
{
	const struct zydis *zydis = (struct zydis *)base;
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

struct tacho_error *tacho_zydis_new(uint16_t machine, bool intel_syntax,
				    struct tacho_disassembler **out)
{
	TACHO_AUTOFREE struct zydis *zydis = calloc(1, sizeof(*zydis));

	if (!zydis)
		return tacho_error_no_memory();
	TACHO_TRY(zydis_init(zydis, machine == EM_X86_64, intel_syntax));
	zydis->base.decode = zydis_decode;
	*out = &TACHO_STEAL(zydis)->base;
	return NULL;
}
