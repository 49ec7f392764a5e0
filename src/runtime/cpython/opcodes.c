#include "runtime/cpython/opcodes.h"

#define OLDEST 11
#define UNIT_BYTES 2
#define MAX_CACHES 9

/* Before 3.13 a frame's position is at the last of the caches that follow its instruction. */
struct python_opcodes {
	uint8_t caches;
	uint8_t opcodes[14]; /* 0 is padding */
};

static const struct python_entries {
	/* From here on, one stands in for any other; 0 if none does. */
	uint8_t first_instrumented;
	struct python_opcodes resumes; /* SEND, SEND_GEN and FOR_ITER_GEN */
	/*
	 * The forms of CALL, LOAD_ATTR and a subscript that push a frame; and in 3.13
	 * EXIT_INIT_CHECK, at which the interpreter's own frame waits for __init__.
	 */
	struct python_opcodes calls[4];
} versions[] = {
	{ .calls = { { 4, { 17, 19, 22, 23, 24, 25, 171 } } } },
	{ 237,
	  { 1, { 123, 168, 65 } },
	  { { 0, { 142 } },
	    { 1, { 20, 25 } },
	    { 3, { 23, 24, 28, 171 } },
	    { 9, { 72, 77, 106 } } } },
	{ 236,
	  { 0, { 104, 208, 187 } },
	  { { 0, { 5, 13, 53, 54, 57, 82, 158, 162, 163, 164, 177, 178, 192, 200 } } } },
	{ 234,
	  { 0, { 106, 197, 171 } },
	  { { 0, { 4, 52, 55, 136, 143, 144, 145, 151, 153, 161, 162, 179, 187 } } } },
	{ 233,
	  { 0, { 105, 203, 174 } },
	  { { 0, { 4, 50, 53, 136, 144, 145, 146, 152, 154, 156, 164, 165, 185, 193 } } } },
};

static bool is_among(const struct python_entries *version, const struct python_opcodes *set,
		     const uint8_t *position)
{
	const uint8_t opcode = *(position - (ptrdiff_t)set->caches * UNIT_BYTES);

	return opcode && ((version->first_instrumented && opcode >= version->first_instrumented) ||
			  memchr(set->opcodes, opcode, sizeof(set->opcodes)));
}

bool tacho_python_is_entering(const struct tacho_python *python,
			      const struct tacho_python_frame *frame,
			      const struct tacho_python_frame *callee)
{
	const struct python_entries *version = &versions[python->layout.minor - OLDEST];
	/* Where there are caches to look past, the code object's header precedes the bytecode. */
	const size_t before = python->layout.minor < 13 ? MAX_CACHES * UNIT_BYTES : 0;
	uint8_t bytes[MAX_CACHES * UNIT_BYTES + 1];

	if (!tacho_runtime_read(python->target, frame->position - before, bytes, before + 1))
		return false;
	if (callee->in_generator)
		return is_among(version, &version->resumes, bytes + before);
	for (size_t i = 0; i < TACHO_COUNT(version->calls); i++)
		if (is_among(version, &version->calls[i], bytes + before))
			return true;
	return false;
}
