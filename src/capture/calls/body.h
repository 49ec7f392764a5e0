/*
 * The instructions of a function, for placing probes. A probe anywhere but at the start of an
 * instruction corrupts the program, so code that does not decode beyond doubt is refused.
 */
#ifndef TACHO_CAPTURE_CALLS_BODY_H
#define TACHO_CAPTURE_CALLS_BODY_H

#include "base/vec.h"
#include "binary/disassembler.h"
#include "binary/image.h"

enum tacho_op_kind {
	TACHO_OP_PLAIN,
	TACHO_OP_CALL,
	TACHO_OP_RETURN,
	TACHO_OP_JUMP,
	TACHO_OP_BRANCH,   /* a jump on a condition */
	TACHO_OP_SWITCH,   /* a jump through what looks like a table of cases */
	TACHO_OP_INDIRECT, /* any other jump to a computed address */
};

struct tacho_op {
	uint64_t offset;
	uint64_t target; /* the offset to which a direct call, jump or branch goes; else 0 */
	enum tacho_op_kind kind;
	bool can_probe;
};

/** A function, or a part of one that the compiler put elsewhere. All zeros is empty. */
struct tacho_body {
	uint64_t start, end; /* offsets */
	TACHO_VEC(struct tacho_op) ops;
};

/** Decode the function that holds `offset`. TACHO_ERR_UNSUPPORTED says why it is refused. */
TACHO_MUST_CHECK struct tacho_error *tacho_body_init(struct tacho_body *body,
						     const struct tacho_image *image,
						     struct tacho_disassembler *disassembler,
						     uint64_t offset);
void tacho_body_fini(struct tacho_body *body);

static inline bool tacho_body_holds(const struct tacho_body *body, uint64_t offset)
{
	return offset >= body->start && offset < body->end;
}

/** The instruction that starts at an offset, or NULL. */
const struct tacho_op *tacho_body_op(const struct tacho_body *body, uint64_t offset);

/** From `op` on, the first that can be probed; NULL if control may leave before it. */
const struct tacho_op *tacho_body_probe_from(const struct tacho_body *body,
					     const struct tacho_op *op);

#endif
