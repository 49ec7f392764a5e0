/* Formulas in the language of perf's MetricExpr. */
#ifndef TACHO_EVENT_FORMULA_H
#define TACHO_EVENT_FORMULA_H

#include "base/arena.h"
#include "base/error.h"

#define TACHO_FORMULA_MAX_NESTING 200

enum tacho_formula_op {
	TACHO_OP_NUMBER,
	/* These have a name, and get their meaning from the caller. */
	TACHO_OP_NAME,	       /* an event, or another metric */
	TACHO_OP_CONSTANT,     /* #name */
	TACHO_OP_HAS_EVENT,    /* whether the event exists */
	TACHO_OP_SOURCE_COUNT, /* how many counters add up to the event */
	TACHO_OP_CPU_IS,       /* strcmp_cpuid_str */
	/* These have operands. */
	TACHO_OP_IF, /* the condition, then the two branches */
	TACHO_OP_OR,
	TACHO_OP_XOR,
	TACHO_OP_AND,
	TACHO_OP_LESS,
	TACHO_OP_GREATER,
	TACHO_OP_ADD,
	TACHO_OP_SUBTRACT,
	TACHO_OP_MULTIPLY,
	TACHO_OP_DIVIDE,
	TACHO_OP_REMAINDER,
	TACHO_OP_MIN,
	TACHO_OP_MAX,
	TACHO_OP_RATIO, /* d_ratio: a division that gives 0 for a divisor of 0 */
};

struct tacho_formula {
	enum tacho_formula_op op;
	double number;
	const char *name; /* without its escapes, and with '/' for '@' */
	size_t offset;	  /* in the text */
	size_t binding;	  /* the caller's, for what has a name */
	struct tacho_formula *operands[3];
};

/** Whether a name with hyphens, such as page-faults, is one event rather than a subtraction. */
typedef bool tacho_formula_knows(void *context, const char *name);

/** `knows` may be NULL; then, as in perf, a hyphen in a name needs a backslash. */
TACHO_MUST_CHECK struct tacho_error *tacho_formula_parse(const char *text,
							 tacho_formula_knows *knows, void *context,
							 struct tacho_arena *arena,
							 struct tacho_formula **out);

/** Add the text to err's cause, with a mark under `offset`. Takes err and returns it. */
TACHO_NEW_ERROR struct tacho_error *tacho_formula_point(struct tacho_error *err, const char *text,
							size_t offset);

typedef double tacho_formula_input(void *context, const struct tacho_formula *named);

/** NAN stands for no number: after dividing by zero, or from an input that gives NAN. */
double tacho_formula_value(const struct tacho_formula *formula, tacho_formula_input *input,
			   void *context);

#endif
