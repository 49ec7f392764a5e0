/* The recorder: it samples a command or a target, and writes perf.data to a file or a pipe. */
#ifndef TACHO_RECORD_RECORDER_H
#define TACHO_RECORD_RECORDER_H

#include <tacho/event.h>

#include "capture/sampling.h"
#include "kernel/child.h"
#include "kernel/target.h"
#include "record/cache_writer.h"
#include "record/output.h"
#include "record/totals.h"
#include "record/triggers.h"

#define TACHO_DELAY_FOREVER UINT64_MAX /* until the control channel says "enable" */

struct tacho_recorded_file {
	struct tacho_finished_file output;
	struct tacho_file_totals totals;
	const struct tacho_error *loss;	   /* a warning, if records were lost */
	const char *cause;		   /* that triggered a snapshot, or NULL. Not escaped */
	const struct tacho_error *failure; /* of a snapshot, so there is no file; or NULL */
	bool is_last;
};

/** All that it points to must outlive the recorder. */
struct tacho_recorder_opts {
	struct tacho_catalog *catalog;
	const struct tacho_event_list *events; /* at least one */
	const char *const *filters;	       /* one for each event, or NULL; each may be NULL */
	struct tacho_sampling sampling;
	size_t ring_size; /* for each CPU; 0: to suit the events */
	unsigned jobs;	  /* threads that unwind; 0: to suit the number of CPUs */

	struct tacho_target_opts *target;
	/** Ends with NULL. With a target it only says how long to record, and may be NULL. */
	char *const *command;
	int command_stdout; /* -1: ours */
	struct tacho_inheritance inheritance;

	struct tacho_output_opts output;
	struct tacho_cache_writer_opts keeping;
	char *const *command_line;	    /* for the header; ends with NULL */
	const char *labels;		    /* see format/labels.h; may be NULL */
	struct tacho_trigger_opts triggers; /* for an output with a window */

	/* 0 is none, for each of these. */
	uint64_t delay_ns, duration_ns; /* the duration starts after the delay */
	uint64_t max_bytes;
	uint64_t switch_bytes, switch_ns; /* start a new file after so much */

	bool live;	     /* a reader shows it as it comes, so waits are written as they go on */
	const char *control; /* see kernel/control.h; may be NULL */
	int signal_fd;	     /* from tacho_signals_open, or -1 */
	int switch_fd; /* a signalfd, each of whose signals starts a new file or takes a snapshot,
			  or -1 */

	/**
	 * Called on the thread that runs the recorder, once sampling is on, but before the command
	 * runs or any sample is written. Not called if there is a delay. May be NULL.
	 */
	struct tacho_error *(*started)(void *context, const struct tacho_target *sampled);
	/** Told of each finished file, on the thread that runs the recorder. May be NULL. */
	void (*finished)(void *context, const struct tacho_recorded_file *file);
	void *context;
};

/** How a run ended. */
struct tacho_recorder_outcome {
	int signal;	     /* from `signal_fd` that stopped it, or 0 */
	int exit_status;     /* of a command that ended by itself, as a shell gives it; else 0 */
	uint64_t elapsed_ns; /* from the command's start until sampling stopped */
	bool outlived;	     /* --tree went on after the command, whose rusage lacks that time */
};

struct tacho_recorder;

/**
 * Open the events and write the header, of which a pipe that nobody reads yet may take only 64 KiB.
 * The command is forked, but does not run yet.
 *
 * Fallbacks are in `diagnostics` when it returns. Threads add more from then until it is closed.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_recorder_open(const struct tacho_recorder_opts *opts,
							 struct tacho_diagnostics *diagnostics,
							 struct tacho_recorder **out);
/** Not while it runs. Ends the command, and waits for the copies of sampled images. */
void tacho_recorder_close(struct tacho_recorder *recorder);
TACHO_DEFINE_SCOPED(tacho_recorder, tacho_recorder_close)

/**
 * Record until the command or the target ends or something stops it, end the command, and finish
 * the output. Once, on any thread; that thread's priority is raised if it may be.
 *
 * Even after an error, the recorder's own copy of the output's descriptor is closed. Block SIGPIPE
 * and SIGXFSZ to get errors in their place.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_recorder_run(struct tacho_recorder *recorder,
							struct tacho_recorder_outcome *out);

/** Make the run end soon. From any thread, at any time. */
void tacho_recorder_stop(struct tacho_recorder *recorder);

/** The events as they were opened, named as in the output. */
const struct tacho_recording *tacho_recorder_events(const struct tacho_recorder *recorder);

/** The command's process. Its pid is 0 if there is no command. */
const struct tacho_child *tacho_recorder_child(const struct tacho_recorder *recorder);

size_t tacho_recorder_ring_size(const struct tacho_recorder *recorder);

#endif
