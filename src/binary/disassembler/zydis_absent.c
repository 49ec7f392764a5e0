/* In a build without Zydis. */
#include "base/dynlib.h"
#include "binary/disassembler/backend.h"

struct tacho_error *tacho_zydis_new(uint16_t machine, bool intel_syntax,
				    struct tacho_disassembler **out)
{
	(void)machine, (void)intel_syntax, (void)out;
	return tacho_dynlib_absent(TACHO_DYNLIB(ZYDIS));
}
