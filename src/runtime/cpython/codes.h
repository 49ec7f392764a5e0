/* The code objects of a process that have been met: their functions, lines and bytecode. */
#ifndef TACHO_RUNTIME_CPYTHON_CODES_H
#define TACHO_RUNTIME_CPYTHON_CODES_H

#include "runtime/cpython/qualnames.h"

struct tacho_python_codes {
	const struct tacho_python *python;
	struct tacho_python_qualnames qualnames;
	struct tacho_table table;
	TACHO_VEC(struct tacho_python_bytecode) bytecodes; /* by address; none overlap */
	size_t line_count;
	uint64_t sample_ns;
	uint64_t now_ns; /* the same for a batch of samples, which share what is read */
	struct tacho_python_search {
		uint64_t word, time_ns;
	} searches[64];
	uint64_t replaced_ns; /* when a code object was last found to have been freed */
};

void tacho_python_codes_init(struct tacho_python_codes *codes, const struct tacho_python *python);
void tacho_python_codes_fini(struct tacho_python_codes *codes);

/** Say which sample the next questions are about. */
void tacho_python_codes_begin(struct tacho_python_codes *codes, uint64_t sample_ns);

/** The pseudo-address of a frame's function and line, or of the unread mark. 0: do not show it. */
uint64_t tacho_python_codes_name(struct tacho_python_codes *codes,
				 const struct tacho_python_frame *frame);

/** An instruction pointer moves on before its instruction is done, so it may mean two lines. */
struct tacho_python_place {
	uint64_t before, at;	 /* pseudo-addresses */
	uint64_t pointer, start; /* the instruction, and the first of its bytecode */
	uint64_t known_since_ns; /* before that, the address may have been another's */
	bool is_shared;		 /* in 3.10, functions that are alike have one copy of it */
};

/** False unless the address is in the bytecode of a known code object. */
bool tacho_python_codes_locate(struct tacho_python_codes *codes, uint64_t address,
			       struct tacho_python_place *out);

/** The same before 3.11, for the code of a word that may be a frame object. */
bool tacho_python_codes_locate_in_frame(struct tacho_python_codes *codes, uint64_t word,
					uint64_t address, struct tacho_python_place *out);

/** Get to know the code object that a word leads to, if it is an instruction or a frame object. */
void tacho_python_codes_discover(struct tacho_python_codes *codes, uint64_t word);

#endif
