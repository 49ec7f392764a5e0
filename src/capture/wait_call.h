/* The system call in which a thread waits. BPF programs include this too. */
#ifndef TACHO_CAPTURE_WAIT_CALL_H
#define TACHO_CAPTURE_WAIT_CALL_H

#include "kernel/open_file.h"

#define TACHO_CALL_ARGUMENTS 6
#define TACHO_CALL_NUMBERS 512

/* In place of a call's number. */
#define TACHO_CALL_PAGE_FAULT (-1)
#define TACHO_CALL_UNKNOWN (-2)

/* In place of a timeout's clock. */
#define TACHO_TIMEOUT_RELATIVE (-1)
#define TACHO_TIMEOUT_ABSENT (-2)

/* In place of a descriptor: AT_FDCWD. */
#define TACHO_WORKING_DIRECTORY (-100)

enum tacho_operand {
	TACHO_OPERAND_NONE,
	TACHO_OPERAND_DESCRIPTOR,
	TACHO_OPERAND_TRANSFER, /* from one descriptor to another */
	TACHO_OPERAND_PATH,
	TACHO_OPERAND_FUTEX,
	TACHO_OPERAND_CHILD,
	/* Only in a signature: */
	TACHO_OPERAND_PATH_AT,	 /* a path, and a directory's descriptor */
	TACHO_OPERAND_SELECTED,	 /* the number of descriptors, and three sets of them */
	TACHO_OPERAND_POLLED,	 /* an array of descriptors, and their number */
	TACHO_OPERAND_CHILD_ID,	 /* a kind of id, and the id */
	TACHO_OPERAND_NEW_CHILD, /* no argument */
};

enum tacho_timeout_form {
	TACHO_TIMEOUT_NONE,
	TACHO_TIMEOUT_MILLISECONDS,
	TACHO_TIMEOUT_TIMESPEC,
	TACHO_TIMEOUT_TIMEVAL,
	TACHO_TIMEOUT_OF_CLOCK, /* a timespec, with a clock and flags as the first arguments */
	TACHO_TIMEOUT_OF_FUTEX,
};

/** Which of a call's arguments say what it waits for, and for how long. */
struct tacho_call_signature {
	uint8_t operand, operand_at, second_at;
	uint8_t timeout, timeout_at;
};

struct tacho_wait_call {
	uint64_t value; /* the descriptor; the address of the path or futex; the child, or 0 */
	uint64_t timeout_ns;
	int32_t number;
	int32_t second_fd; /* where a transfer goes, or a relative path starts */
	int16_t timeout_clock;
	uint16_t operand;
};

#endif
