#include "record/waits/cause.h"

#include "base/clock.h"

/* A timer is set a little before its thread leaves the CPU. */
#define TIMER_HEAD_START_NS 100000
#define LOOPBACK_NETWORK 127

void tacho_sleep_cause_fini(struct tacho_sleep_cause *cause)
{
	tacho_text_fini(&cause->name);
}

void tacho_sleep_cause_clear(struct tacho_sleep_cause *cause)
{
	*cause = (struct tacho_sleep_cause){ .name = cause->name };
	cause->name.length = 0;
}

static uint64_t deadline_of(const struct tacho_wait_call *call, clockid_t clock, uint64_t start_ns)
{
	const uint64_t timeout_ns = call->timeout_ns;

	if (call->timeout_clock == TACHO_TIMEOUT_RELATIVE)
		return start_ns + timeout_ns - TACHO_MIN(timeout_ns / 2, TIMER_HEAD_START_NS);
	if (call->timeout_clock == clock)
		return timeout_ns;
	if (call->timeout_clock != CLOCK_REALTIME && call->timeout_clock != CLOCK_MONOTONIC &&
	    call->timeout_clock != CLOCK_BOOTTIME && call->timeout_clock != CLOCK_TAI)
		return 0;

	/* In this order, a delay between the readings can only bring the deadline forward. */
	const uint64_t ours_ns = tacho_clock_read_ns(clock);
	return timeout_ns + ours_ns - tacho_clock_read_ns(call->timeout_clock);
}

static bool is_loopback(const struct tacho_socket_ends *ends)
{
	return (!ends->is_ipv6 && ends->addresses[0][0] == LOOPBACK_NETWORK) ||
	       (ends->ports[1] &&
		memcmp(ends->addresses[0], ends->addresses[1], ends->is_ipv6 ? 16 : 4) == 0);
}

void tacho_sleep_cause_set(struct tacho_sleep_cause *cause, const struct tacho_wait_call *call,
			   const struct tacho_open_file *file, clockid_t clock, uint64_t start_ns)
{
	tacho_sleep_cause_clear(cause);
	if (call->number < 0) {
		if (call->number == TACHO_CALL_PAGE_FAULT)
			cause->cause = TACHO_WAIT_PAGE_FAULT;
		return;
	}
	cause->cause = TACHO_WAIT_SYSCALL;
	cause->syscall = (uint32_t)call->number;
	cause->deadline_ns = deadline_of(call, clock, start_ns);
	if (call->operand == TACHO_OPERAND_FUTEX || call->operand == TACHO_OPERAND_CHILD) {
		cause->kind = call->operand == TACHO_OPERAND_FUTEX ? TACHO_RESOURCE_LOCK
								   : TACHO_RESOURCE_CHILD;
		cause->number = call->value;
	} else if (file->kind != TACHO_OPEN_UNKNOWN) {
		cause->kind = file->kind >= TACHO_OPEN_SOCKET ? TACHO_RESOURCE_SOCKET
			      : file->kind == TACHO_OPEN_PIPE ? TACHO_RESOURCE_PIPE
							      : TACHO_RESOURCE_FILE;
		cause->is_loopback = file->kind >= TACHO_OPEN_TCP && is_loopback(&file->ends);
		tacho_open_file_name(file, &cause->name);
	}
}
