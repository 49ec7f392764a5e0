#include "binary/instructions/extent.h"

#include <elf.h>

/* It is over at the first return or jump that none of its own branches leads past. */
bool tacho_function_ends_before(uint16_t machine, struct tacho_bytes code, size_t at)
{
	tacho_decode_insn *decode = machine == EM_X86_64    ? tacho_decode_x86_64
				    : machine == EM_386	    ? tacho_decode_i386
				    : machine == EM_AARCH64 ? tacho_decode_aarch64
							    : NULL;
	struct tacho_insn insn;
	size_t reach = 0;

	for (size_t next = 0; decode && reach <= at;) {
		decode(code, next, &insn);

		const size_t target = next + (size_t)insn.distance;
		const bool jumps = insn.flow == TACHO_INSN_JUMP;

		if (insn.flow == TACHO_INSN_STOP || (jumps && insn.aim > TACHO_AIM_SLOT))
			return false;
		if ((jumps || insn.flow == TACHO_INSN_BRANCH) && insn.aim == TACHO_AIM_DIRECT &&
		    target < code.size)
			reach = TACHO_MAX(reach, target + 1);
		next += insn.length;
		if ((jumps || insn.flow == TACHO_INSN_RETURN) && next >= reach)
			return next <= at;
		reach = TACHO_MAX(reach, next);
	}
	return false;
}
