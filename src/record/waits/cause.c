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

static void add_file(struct tacho_sleep_cause *cause, const struct tacho_open_file *file)
{
	cause->kind = file->kind >= TACHO_OPEN_SOCKET ? TACHO_RESOURCE_SOCKET
		      : file->kind == TACHO_OPEN_PIPE ? TACHO_RESOURCE_PIPE
						      : TACHO_RESOURCE_FILE;
	cause->is_loopback = file->kind >= TACHO_OPEN_TCP && is_loopback(&file->ends);
	tacho_open_file_name(file, &cause->name);
}

/* Either end may be the one that holds it up, so only what is true of both is said of it. */
static void add_transfer(struct tacho_sleep_cause *cause, const struct tacho_open_file *from,
			 const struct tacho_open_file *to)
{
	add_file(cause, from);

	const enum tacho_resource_kind kind = cause->kind;
	tacho_text_add(&cause->name, " -> ");
	add_file(cause, to);
	if (cause->kind != kind)
		cause->kind = TACHO_RESOURCE_FILE;
	cause->is_loopback = false;
}

/* After a name, which may be a symbolic link, ".." must stay. */
static void append_path(struct tacho_text *directory, const char *path)
{
	bool is_real = true;

	if (directory->length == 1)
		directory->length = 0;
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length == 1 && path[0] == '.')
			continue;
		is_real &= length == 2 && tacho_starts_with(path, "..");
		if (is_real) {
			while (directory->length && directory->bytes[--directory->length] != '/')
				;
		} else {
			tacho_text_char(directory, '/');
			tacho_text_append(directory, path, length);
		}
	}
	if (!directory->length)
		tacho_text_char(directory, '/');
}

/* An empty path stands for the descriptor beside it, as in fstat. */
static void add_path(struct tacho_sleep_cause *cause, const struct tacho_open_file *file,
		     const struct tacho_open_file *start)
{
	const char *path = file->length ? file->text : "";

	if (start && (start->kind == TACHO_OPEN_FILE || !*path)) {
		add_file(cause, start);
		if (*path)
			append_path(&cause->name, path);
	} else if (*path == '/') {
		cause->kind = TACHO_RESOURCE_FILE;
		append_path(&cause->name, path);
	} else if (*path) {
		add_file(cause, file);
	}
}

void tacho_sleep_cause_set(struct tacho_sleep_cause *cause, const struct tacho_wait_call *call,
			   const struct tacho_open_file *file, const struct tacho_open_file *second,
			   clockid_t clock, uint64_t start_ns)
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
		return;
	}
	if (file->kind == TACHO_OPEN_UNKNOWN)
		return;
	if (second && second->kind == TACHO_OPEN_UNKNOWN)
		second = NULL;
	if (call->operand == TACHO_OPERAND_PATH)
		add_path(cause, file, second);
	else if (call->operand != TACHO_OPERAND_TRANSFER)
		add_file(cause, file);
	else if (second)
		add_transfer(cause, file, second);
}
