/* The kinds of warnings. */
#include "base/error.h"

static const struct {
	const char *name;
	enum tacho_error_code code;
} kinds[] = {
	[TACHO_WARN_LOST_RECORDS] = { "lost-records", TACHO_ERR_LIMIT },
	[TACHO_WARN_THROTTLED] = { "throttled", TACHO_ERR_LIMIT },
	[TACHO_WARN_DAMAGED_INPUT] = { "damaged-input", TACHO_ERR_FORMAT },
	[TACHO_WARN_TRUNCATED_INPUT] = { "truncated-input", TACHO_ERR_FORMAT },
	[TACHO_WARN_UNKNOWN_RECORDS] = { "unknown-records", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_HARDWARE_TRACE] = { "hardware-trace", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_AMBIGUOUS_INPUT] = { "ambiguous-input", TACHO_ERR_INVALID },
	[TACHO_WARN_TRACEPOINT_FORMAT] = { "tracepoint-format", TACHO_ERR_FORMAT },
	[TACHO_WARN_UNSYMBOLIZED] = { "unsymbolized", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_IMAGE_MISSING] = { "image-missing", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_IMAGE_DENIED] = { "image-denied", TACHO_ERR_DENIED },
	[TACHO_WARN_IMAGE_CHANGED] = { "image-changed", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_IMAGE_UNVERIFIED] = { "image-unverified", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_IMAGE_DAMAGED] = { "image-damaged", TACHO_ERR_FORMAT },
	[TACHO_WARN_UNTRUSTED_OWNER] = { "untrusted-owner", TACHO_ERR_DENIED },
	[TACHO_WARN_NO_JIT_SYMBOLS] = { "no-jit-symbols", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_NO_KERNEL_SYMBOLS] = { "no-kernel-symbols", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_KERNEL_HIDDEN] = { "kernel-hidden", TACHO_ERR_DENIED },
	[TACHO_WARN_NO_DEBUG_INFO] = { "no-debug-info", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_DOWNLOAD_FAILED] = { "download-failed", TACHO_ERR_OS },
	[TACHO_WARN_NOT_CACHED] = { "not-cached", TACHO_ERR_OS },
	[TACHO_WARN_SOURCE_MISSING] = { "source-missing", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_SOURCE_CHANGED] = { "source-changed", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_NOT_ANNOTATED] = { "not-annotated", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_INLINED_FUNCTION] = { "inlined-function", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_TRUNCATED_STACKS] = { "truncated-stacks", TACHO_ERR_LIMIT },
	[TACHO_WARN_UNRELIABLE_STACKS] = { "unreliable-stacks", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_NO_OFF_CPU_STACKS] = { "no-off-cpu-stacks", TACHO_ERR_DENIED },
	[TACHO_WARN_EVENT_FALLBACK] = { "event-fallback", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_KERNEL_EXCLUDED] = { "kernel-excluded", TACHO_ERR_DENIED },
	[TACHO_WARN_EVENT_UNSUPPORTED] = { "event-unsupported", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_EVENT_SYNTAX] = { "event-syntax", TACHO_ERR_INVALID },
	[TACHO_WARN_FREQUENCY_LOWERED] = { "frequency-lowered", TACHO_ERR_LIMIT },
	[TACHO_WARN_BUFFER_SHRUNK] = { "buffer-shrunk", TACHO_ERR_LIMIT },
	[TACHO_WARN_MULTIPLEXED] = { "multiplexed", TACHO_ERR_LIMIT },
	[TACHO_WARN_METRIC] = { "metric", TACHO_ERR_INVALID },
	[TACHO_WARN_TASKS_NOT_MEASURED] = { "tasks-not-measured", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_TARGET_GONE] = { "target-gone", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_EVENTS_DROPPED] = { "events-dropped", TACHO_ERR_DENIED },
	[TACHO_WARN_STILL_RUNNING] = { "still-running", TACHO_ERR_STOPPED },
	[TACHO_WARN_COMMAND_FAILED] = { "command-failed", TACHO_ERR_OS },
	[TACHO_WARN_STOPPED_EARLY] = { "stopped-early", TACHO_ERR_LIMIT },
	[TACHO_WARN_IGNORED_REQUEST] = { "ignored-request", TACHO_ERR_INVALID },
	[TACHO_WARN_OUTPUT_RENAMED] = { "output-renamed", TACHO_ERR_OS },
	[TACHO_WARN_FEW_SAMPLES] = { "few-samples", TACHO_ERR_LIMIT },
	[TACHO_WARN_MOSTLY_OFF_CPU] = { "mostly-off-cpu", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_NO_MATCH] = { "no-match", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_GUESTS_HIDDEN] = { "guests-hidden", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_EVENTS_DIFFER] = { "events-differ", TACHO_ERR_INVALID },
	[TACHO_WARN_OUT_OF_MEMORY] = { "out-of-memory", TACHO_ERR_NO_MEMORY },
	[TACHO_WARN_UNSAFE_PROBE] = { "unsafe-probe", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_RUNTIME_UNSUPPORTED] = { "runtime-unsupported", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_RUNTIME_UNREAD] = { "runtime-unread", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_INEXACT_CALLS] = { "inexact-calls", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_NOT_PUSHED] = { "not-pushed", TACHO_ERR_OS },
	[TACHO_WARN_NO_WAIT_CAUSES] = { "no-wait-causes", TACHO_ERR_UNSUPPORTED },
	[TACHO_WARN_NO_WAKERS] = { "no-wakers", TACHO_ERR_NOT_FOUND },
	[TACHO_WARN_UNSAMPLED_TIME] = { "unsampled-time", TACHO_ERR_NOT_FOUND },
};

const char *tacho_warning_kind_name(enum tacho_warning_kind kind)
{
	return (size_t)kind < TACHO_COUNT(kinds) ? kinds[kind].name : NULL;
}

enum tacho_error_code tacho_warning_code(enum tacho_warning_kind kind)
{
	return kinds[kind].code;
}
