/* The memory of a made-up process with V8, and one sample of it. The fuzzer uses it too. */
#ifndef TACHO_TESTS_FAKE_V8_H
#define TACHO_TESTS_FAKE_V8_H

#include "runtime/v8/layout.h"

#define FAKE_V8_BASE UINT64_C(0x100000)
#define FAKE_V8_BYTES 8192

/** Where a sample may be, with the stack that it then has. */
enum fake_v8_place {
	FAKE_V8_HANDLER,  /* interpreted:3, and as for the rest, its caller: interpreted:3 */
	FAKE_V8_BASELINE, /* interpreted:3 */
	FAKE_V8_TURBOFAN, /* inlined:5, optimized:4 */
	FAKE_V8_MAGLEV,	  /* the same, at a call; from V8 13 */
	FAKE_V8_PLACES
};

struct fake_v8 {
	struct tacho_runtime_target target;
	struct tacho_runtime_functions functions;
	struct tacho_runtime_walk walk;
	struct tacho_js_layout layout;

	uint64_t registers[TACHO_CFI_PC + 1], places[FAKE_V8_PLACES];
	/* Addresses in the memory, for tests to change what is there. */
	uint64_t stack, script, source, name, closure, tagged_size;

	uint64_t maps[TACHO_JS_TYPES], used;
	unsigned char memory[FAKE_V8_BYTES];
};

void fake_v8_init(struct fake_v8 *v8, const char *arch, unsigned major, unsigned minor);
void fake_v8_fini(struct fake_v8 *v8);

void fake_v8_put(struct fake_v8 *v8, uint64_t address, const void *bytes, size_t size);
void fake_v8_put_word(struct fake_v8 *v8, uint64_t address, uint64_t word);

/** Step from `pc` for as long as the reader can. The frames are left in `walk`. */
void fake_v8_walk(struct fake_v8 *v8, void *reader, uint64_t pc, uint64_t time_ns);

#endif
