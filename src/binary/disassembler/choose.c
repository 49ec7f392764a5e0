/* Choosing a library for a CPU. */
#include <elf.h>

#include "binary/disassembler/backend.h"

struct tacho_error *tacho_disassembler_new(uint16_t machine, bool intel_syntax,
					   struct tacho_disassembler **out)
{
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
				       "cannot disassemble code for ELF machine %u: only x86 and "
				       "AArch64",
				       machine);
	if (machine == EM_AARCH64)
		return tacho_capstone_new(machine, intel_syntax, out);

	TACHO_SCOPED(tacho_error) err = tacho_zydis_new(machine, intel_syntax, out);

	if (!err || tacho_error_code(err) != TACHO_ERR_UNSUPPORTED)
		return TACHO_STEAL(err);

	struct tacho_error *second = tacho_capstone_new(machine, intel_syntax, out);

	if (!second || tacho_error_code(second) != TACHO_ERR_UNSUPPORTED)
		return second;
	return tacho_error_advise(second, "%s; or %s", tacho_error_remedy(err),
				  tacho_error_remedy(second));
}

void tacho_disassembler_free(struct tacho_disassembler *disassembler)
{
	if (disassembler && disassembler->fini)
		disassembler->fini(disassembler);
	free(disassembler);
}

void tacho_disassemble(struct tacho_disassembler *disassembler, struct tacho_bytes code,
		       uint64_t address, struct tacho_instruction *out)
{
	*out = (struct tacho_instruction){ 0 };
	disassembler->decode(disassembler, code, address, out);
}
