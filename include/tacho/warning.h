/* Warnings: what is missing from a result. Each is a tacho_error that also has a kind. */
#ifndef TACHO_WARNING_H
#define TACHO_WARNING_H

#include <tacho/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Later versions may add kinds. */
enum tacho_warning_kind {
	TACHO_WARN_NONE = 0, /* an error, not a warning */

	/* The recording's content */
	TACHO_WARN_LOST_RECORDS = 1,	  /* the kernel dropped records while recording */
	TACHO_WARN_THROTTLED = 2,	  /* the kernel throttled sampling */
	TACHO_WARN_DAMAGED_INPUT = 3,	  /* part of an input could not be read */
	TACHO_WARN_TRUNCATED_INPUT = 4,	  /* an input is truncated or unfinished */
	TACHO_WARN_UNKNOWN_RECORDS = 5,	  /* records of unknown types were skipped */
	TACHO_WARN_HARDWARE_TRACE = 6,	  /* a hardware trace was not decoded */
	TACHO_WARN_AMBIGUOUS_INPUT = 7,	  /* an input can be read in two ways */
	TACHO_WARN_TRACEPOINT_FORMAT = 8, /* a tracepoint's format is missing or damaged */

	/* Symbols, debug information and source */
	TACHO_WARN_UNSYMBOLIZED = 9,	   /* samples have no symbol */
	TACHO_WARN_IMAGE_MISSING = 10,	   /* a profiled file was not found */
	TACHO_WARN_IMAGE_DENIED = 11,	   /* a profiled file may not be read */
	TACHO_WARN_IMAGE_CHANGED = 12,	   /* the file at that path is not the one that ran */
	TACHO_WARN_IMAGE_UNVERIFIED = 13,  /* nothing shows that the file is the one that ran */
	TACHO_WARN_IMAGE_DAMAGED = 14,	   /* a file, or one of its tables, is damaged */
	TACHO_WARN_UNTRUSTED_OWNER = 15,   /* a file belongs to another user */
	TACHO_WARN_NO_JIT_SYMBOLS = 16,	   /* JIT code has no perf map or jitdump of its own */
	TACHO_WARN_NO_KERNEL_SYMBOLS = 17, /* the profiled kernel's symbols are not here */
	TACHO_WARN_KERNEL_HIDDEN = 18,	   /* kernel addresses are hidden from this user */
	TACHO_WARN_NO_DEBUG_INFO = 19,	   /* part of a file's debug information is missing */
	TACHO_WARN_DOWNLOAD_FAILED = 20,   /* a debuginfod server failed */
	TACHO_WARN_NOT_CACHED = 21,	   /* a profiled file could not be copied to the cache */
	TACHO_WARN_SOURCE_MISSING = 22,	   /* a source file was not found, or may not be shown */
	TACHO_WARN_SOURCE_CHANGED = 23,	   /* a source file changed after the build */
	TACHO_WARN_NOT_ANNOTATED = 24,	   /* a function's code cannot be shown */
	TACHO_WARN_INLINED_FUNCTION = 25,  /* a function exists only inlined in its callers */

	/* Stacks */
	TACHO_WARN_TRUNCATED_STACKS = 26,  /* stacks do not reach their root */
	TACHO_WARN_UNRELIABLE_STACKS = 27, /* stacks may have wrong or missing callers */
	TACHO_WARN_NO_OFF_CPU_STACKS = 28, /* time off the CPU has no stacks */

	/* What was measured */
	TACHO_WARN_EVENT_FALLBACK = 29,	    /* another event was used */
	TACHO_WARN_KERNEL_EXCLUDED = 30,    /* only user space was measured */
	TACHO_WARN_EVENT_UNSUPPORTED = 31,  /* this machine cannot count an event */
	TACHO_WARN_EVENT_SYNTAX = 32,	    /* an event string may not mean what was intended */
	TACHO_WARN_FREQUENCY_LOWERED = 33,  /* the kernel allows only a lower frequency */
	TACHO_WARN_BUFFER_SHRUNK = 34,	    /* buffers or stack copies are smaller than requested */
	TACHO_WARN_MULTIPLEXED = 35,	    /* an event had a counter too briefly, or never */
	TACHO_WARN_METRIC = 36,		    /* a metric has no value, or a doubtful one */
	TACHO_WARN_TASKS_NOT_MEASURED = 37, /* threads or child processes were left out */
	TACHO_WARN_TARGET_GONE = 38,	    /* a process or thread no longer exists */
	TACHO_WARN_EVENTS_DROPPED = 39,	    /* the kernel dropped the events of a setuid program */
	TACHO_WARN_STILL_RUNNING = 40,	    /* the command left processes running */
	TACHO_WARN_COMMAND_FAILED = 41,	    /* the command failed, or was killed */
	TACHO_WARN_STOPPED_EARLY = 42,	    /* recording stopped at a limit */
	TACHO_WARN_IGNORED_REQUEST = 43,    /* an option or a control command was ignored */
	TACHO_WARN_OUTPUT_RENAMED = 44,	    /* an output was written under another name */

	/* The result */
	TACHO_WARN_FEW_SAMPLES = 45,	/* there are few samples, or none */
	TACHO_WARN_MOSTLY_OFF_CPU = 46, /* most of the time was spent waiting */
	TACHO_WARN_NO_MATCH = 47,	/* a filter matches no sample */
	TACHO_WARN_GUESTS_HIDDEN = 48,	/* samples in guests are left out */
	TACHO_WARN_EVENTS_DIFFER = 49,	/* events are mixed, or do not match between inputs */
	TACHO_WARN_OUT_OF_MEMORY = 50,	/* part of the result is missing for lack of memory */

	TACHO_WARN_UNSAFE_PROBE = 51, /* a return probe may crash the program */

	/* Language runtimes */
	TACHO_WARN_RUNTIME_UNSUPPORTED = 52, /* a runtime's frames cannot be read at all */
	TACHO_WARN_RUNTIME_UNREAD = 53,	     /* some of a runtime's frames could not be read */

	TACHO_WARN_INEXACT_CALLS = 54, /* the time within some timed calls is not exactly known */

	/* Waits and the critical path */
	TACHO_WARN_NO_WAKERS = 55,	/* what ended some waits was not recorded */
	TACHO_WARN_UNSAMPLED_TIME = 56, /* threads ran for longer than their samples show */
	TACHO_WARN_NO_WAIT_CAUSES = 57, /* short waits have no system call or resource */

	TACHO_WARN_NOT_PUSHED = 58, /* a profile store has not taken all that it was sent */
};

TACHO_API enum tacho_warning_kind tacho_warning_kind(const struct tacho_error *warning);

/** The kind as JSON output has it, such as "lost-records"; NULL if there is no such kind. */
TACHO_API const char *tacho_warning_kind_name(enum tacho_warning_kind kind);

/** What it is about, such as a file, an event or a process; NULL if it is about the entire result.
 */
TACHO_API const char *tacho_warning_subject(const struct tacho_error *warning);

/** The share of one event's weight that it affects, up to 1; 0 if that is not known. */
TACHO_API double tacho_warning_share(const struct tacho_error *warning);

#ifdef __cplusplus
}
#endif

#endif
