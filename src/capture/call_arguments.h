/*
 * What a system call's arguments say of its wait.
 *
 * The BPF program and the reader of /proc share this. Each defines tacho_wait_call_fetch.
 */
#ifndef TACHO_CAPTURE_CALL_ARGUMENTS_H
#define TACHO_CAPTURE_CALL_ARGUMENTS_H

#include "capture/wait_call.h"

#define TACHO_WAIT_INLINE static inline __attribute__((always_inline, unused))

/** Copy from the waiting thread's memory. */
TACHO_WAIT_INLINE bool tacho_wait_call_fetch(int tid, uint64_t address, void *out, uint32_t size);

TACHO_WAIT_INLINE uint64_t tacho_call_argument(const uint64_t *arguments, uint8_t index)
{
	uint64_t value = 0;

	/* Without a variable index, which some of BPF's verifiers refuse on the stack. */
	for (uint8_t i = 0; i < TACHO_CALL_ARGUMENTS; i++)
		value |= arguments[i] & -(uint64_t)(i == index);
	return value;
}

/* The only descriptor in the sets of select(2), or -1. */
TACHO_WAIT_INLINE int32_t tacho_selected_descriptor(int tid, const uint64_t *arguments)
{
	const uint32_t count = (uint32_t)arguments[0], most = 1024, word_bits = 64;
	uint64_t found = 0;
	uint32_t found_at = 0;

	if (count > most)
		return -1;
	for (uint32_t first = 0; first < most && first < count; first += word_bits) {
		uint64_t bits = 0, word;

		for (int set = 1; set <= 3; set++) {
			if (!arguments[set])
				continue;
			if (!tacho_wait_call_fetch(tid, arguments[set] + first / 8, &word,
						   sizeof(word)))
				return -1;
			bits |= word;
		}
		if (count - first < word_bits)
			bits &= ((uint64_t)1 << (count - first)) - 1;
		if (!bits)
			continue;
		if (found || bits & (bits - 1))
			return -1;
		found = bits;
		found_at = first;
	}
	return found ? (int32_t)found_at + __builtin_popcountll(found - 1) : -1;
}

TACHO_WAIT_INLINE void tacho_wait_call_operand(int tid, struct tacho_call_signature signature,
					       const uint64_t *arguments,
					       struct tacho_wait_call *out)
{
	const uint32_t by_pid = 1; /* P_PID */
	int32_t fd;

	out->operand = signature.operand;
	out->value = tacho_call_argument(arguments, signature.operand_at);
	out->second_fd = (int32_t)tacho_call_argument(arguments, signature.second_at);
	if (signature.operand == TACHO_OPERAND_PATH) {
		out->second_fd = TACHO_WORKING_DIRECTORY;
	} else if (signature.operand == TACHO_OPERAND_PATH_AT) {
		out->operand = TACHO_OPERAND_PATH;
	} else if (signature.operand == TACHO_OPERAND_SELECTED) {
		fd = tacho_selected_descriptor(tid, arguments);
		out->operand = fd < 0 ? TACHO_OPERAND_NONE : TACHO_OPERAND_DESCRIPTOR;
		out->value = (uint32_t)fd;
	} else if (signature.operand == TACHO_OPERAND_POLLED) {
		out->operand = TACHO_OPERAND_NONE;
		if ((uint32_t)arguments[1] == 1 &&
		    tacho_wait_call_fetch(tid, arguments[0], &fd, sizeof(fd))) {
			out->operand = TACHO_OPERAND_DESCRIPTOR;
			out->value = (uint32_t)fd;
		}
	} else if (signature.operand >= TACHO_OPERAND_CHILD) {
		const bool named = signature.operand == TACHO_OPERAND_CHILD ||
				   (signature.operand == TACHO_OPERAND_CHILD_ID &&
				    (uint32_t)arguments[0] == by_pid);

		out->operand = TACHO_OPERAND_CHILD;
		out->value = named && (int32_t)out->value > 0 ? (uint32_t)out->value : 0;
	}
}

/** Whether `second_fd` counts, given what the first operand is. */
TACHO_WAIT_INLINE bool tacho_wait_call_has_second(const struct tacho_wait_call *call,
						  const struct tacho_open_file *file)
{
	return file->kind != TACHO_OPEN_UNKNOWN &&
	       (call->operand == TACHO_OPERAND_TRANSFER ||
		(call->operand == TACHO_OPERAND_PATH && (!file->length || file->text[0] != '/')));
}

/* See futex(2). The clocks are CLOCK_REALTIME, 0, and CLOCK_MONOTONIC, 1. */
TACHO_WAIT_INLINE int16_t tacho_futex_clock(uint64_t operation)
{
	enum {
		WAIT = 0,
		LOCK_PI = 6,
		WAIT_BITSET = 9,
		WAIT_REQUEUE_PI = 11,
		LOCK_PI2 = 13
	};
	const uint64_t command = operation & 0x7f, realtime = 0x100;

	if (command == WAIT)
		return TACHO_TIMEOUT_RELATIVE;
	if (command == WAIT_BITSET || command == WAIT_REQUEUE_PI || command == LOCK_PI2)
		return operation & realtime ? 0 : 1;
	return command == LOCK_PI ? 0 : TACHO_TIMEOUT_ABSENT;
}

TACHO_WAIT_INLINE void tacho_wait_call_timeout(int tid, struct tacho_call_signature signature,
					       const uint64_t *arguments,
					       struct tacho_wait_call *out)
{
	const uint64_t given = tacho_call_argument(arguments, signature.timeout_at);
	uint64_t parts[2];

	out->timeout_clock = TACHO_TIMEOUT_ABSENT;
	if (signature.timeout == TACHO_TIMEOUT_MILLISECONDS) {
		out->timeout_ns = (uint32_t)given * (uint64_t)1000000;
		if ((int32_t)given >= 0)
			out->timeout_clock = TACHO_TIMEOUT_RELATIVE;
		return;
	}
	if (!signature.timeout || !given ||
	    !tacho_wait_call_fetch(tid, given, parts, sizeof(parts)) || parts[0] > UINT32_MAX)
		return;
	out->timeout_ns = parts[0] * 1000000000 +
			  parts[1] * (signature.timeout == TACHO_TIMEOUT_TIMEVAL ? 1000 : 1);
	if (signature.timeout == TACHO_TIMEOUT_OF_FUTEX)
		out->timeout_clock = tacho_futex_clock(arguments[1]);
	else if (signature.timeout != TACHO_TIMEOUT_OF_CLOCK || !(arguments[1] & 1))
		out->timeout_clock = TACHO_TIMEOUT_RELATIVE;
	else if ((uint32_t)arguments[0] <= INT16_MAX)
		out->timeout_clock = (int16_t)arguments[0];
}

#endif
