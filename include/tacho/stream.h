/* Reading a recording: a stream of records goes to a tool, which is a table of callbacks. */
#ifndef TACHO_STREAM_H
#define TACHO_STREAM_H

#include <tacho/records.h>
#include <tacho/warning.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tacho_stream;

/** The host, or one guest. */
struct tacho_machine;

struct tacho_stream_opts {
	size_t size;	      /* sizeof, as the caller compiled it */
	const char *symfs;    /* a directory in which to look for the profiled files */
	const char *kallsyms; /* a copy of the profiled kernel's /proc/kallsyms */
	const char *vmlinux;  /* that kernel's ELF file */
	uint32_t jobs;	      /* threads to work on; 0: one for each CPU */
	uint32_t flags;	      /* TACHO_STREAM_* */
};

enum {
	TACHO_STREAM_FORCE = 1 << 0,	   /* trust files that belong to another user */
	TACHO_STREAM_NO_DEMANGLE = 1 << 1, /* leave C++ and Rust names as the linker has them */
	TACHO_STREAM_DEBUGINFOD = 1 << 2, /* ask the servers in DEBUGINFOD_URLS for missing files */
	TACHO_STREAM_NATIVE = 1 << 3, /* show an interpreter's own frames beside its language's */
	TACHO_STREAM_NO_RUNTIMES = 1 << 4, /* show only native frames */
};

/** Open a perf.data file, FIFO, directory or archive; "-" is standard input. `opts` may be NULL. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_stream_open(
	const char *path, const struct tacho_stream_opts *opts, struct tacho_stream **out);

/** As tacho_stream_open. The descriptor stays the caller's; `name` is for messages. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_stream_open_fd(
	int fd, const char *name, const struct tacho_stream_opts *opts, struct tacho_stream **out);

/** Accepts NULL. Events, machines and all names end with their stream. */
TACHO_API void tacho_stream_close(struct tacho_stream *stream);

/* NOLINTBEGIN(bugprone-macro-parentheses): g++ warns of parentheses around a member's name */
#define TACHO_CALLBACK(name, type)                                                                 \
	struct tacho_error *(*name)(void *state, const struct type *, const struct tacho_machine *)
/* NOLINTEND(bugprone-macro-parentheses) */

/**
 * Any callback may be NULL. One that returns an error stops the stream with that error.
 *
 * Callbacks run on the caller's thread, with the `state` given to tacho_stream_run, unless
 * `worker_new` is set. Samples get the right symbols whichever callbacks and flags are set.
 */
struct tacho_tool {
	size_t size; /* sizeof, as the caller compiled it */

	/** Deliver in time order, not in file order. Records without a time go ahead of the queue.
	 */
	bool ordered_events;
	/** Keep file order after all, if only the samples have times. */
	bool ordering_requires_timestamps;
	uint8_t reserved[sizeof(size_t) - 2]; /* zero */

	/** A sample with counter values comes once for each counter that moved. */
	struct tacho_error *(*sample)(void *state, const struct tacho_sample *,
				      const struct tacho_recorded_event *,
				      const struct tacho_machine *);
	struct tacho_error *(*read)(void *state, const struct tacho_read *,
				    const struct tacho_recorded_event *,
				    const struct tacho_machine *);
	TACHO_CALLBACK(mmap, tacho_mmap);
	TACHO_CALLBACK(mmap2, tacho_mmap);
	TACHO_CALLBACK(comm, tacho_comm);
	TACHO_CALLBACK(fork, tacho_task);
	TACHO_CALLBACK(exit, tacho_task);
	TACHO_CALLBACK(lost, tacho_lost);
	TACHO_CALLBACK(lost_samples, tacho_lost);
	TACHO_CALLBACK(aux, tacho_aux);
	TACHO_CALLBACK(itrace_start, tacho_itrace_start);
	TACHO_CALLBACK(context_switch, tacho_switch);
	TACHO_CALLBACK(throttle, tacho_throttle);
	TACHO_CALLBACK(unthrottle, tacho_throttle);
	TACHO_CALLBACK(namespaces, tacho_namespaces);
	TACHO_CALLBACK(cgroup, tacho_cgroup);
	TACHO_CALLBACK(ksymbol, tacho_ksymbol);
	/** Only the pipe form has attr records; a file's events are known once it is open. */
	TACHO_CALLBACK(attr, tacho_attr);
	TACHO_CALLBACK(event_update, tacho_event_update);
	TACHO_CALLBACK(tracing_data, tacho_tracing_data);
	TACHO_CALLBACK(finished_round, tacho_record);
	TACHO_CALLBACK(build_id, tacho_build_id_entry);
	TACHO_CALLBACK(id_index, tacho_id_index);
	TACHO_CALLBACK(auxtrace_info, tacho_auxtrace_info);
	TACHO_CALLBACK(auxtrace, tacho_auxtrace);
	TACHO_CALLBACK(auxtrace_error, tacho_auxtrace_error);
	TACHO_CALLBACK(time_conv, tacho_time_conv);
	TACHO_CALLBACK(thread_map, tacho_thread_map);
	TACHO_CALLBACK(cpu_map, tacho_cpu_map);
	TACHO_CALLBACK(stat_config, tacho_stat_config);
	TACHO_CALLBACK(stat, tacho_stat);
	TACHO_CALLBACK(stat_round, tacho_stat_round);
	/** Every record for which no callback above is set, unknown types included. */
	TACHO_CALLBACK(other, tacho_record);

	/**
	 * Set both, and not `ordered_events`, to take samples on several threads in any order.
	 *
	 * Each thread's `sample` calls then get a state that `worker_new` made. Before the run
	 * returns, even with an error, `worker_merge` takes each of them. Both run on the
	 * caller's thread.
	 */
	struct tacho_error *(*worker_new)(void *state, void **out_worker);
	struct tacho_error *(*worker_merge)(void *state, void *worker);
};

#undef TACHO_CALLBACK

/**
 * Deliver every record. A stream runs once.
 *
 * A file that is truncated or unfinished is no error: its complete records come, with a warning.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_stream_run(struct tacho_stream *stream,
								const struct tacho_tool *tool,
								void *state);

/** What was lost, skipped or left without symbols so far; NULL past the last. The stream owns it.
 */
TACHO_API const struct tacho_error *tacho_stream_warning(struct tacho_stream *stream, size_t index);

/** What a recording says about itself. What it does not say is NULL or 0. */
struct tacho_stream_info {
	size_t size;				  /* sizeof, as the caller compiled it */
	const char *hostname, *os_release, *arch; /* as uname gave them */
	uint64_t first_sample_ns, last_sample_ns; /* on the clock of the records' times */
	uint64_t reference_ns, reference_unix_ns; /* one moment, on that clock and since 1970 */
	uint64_t written_unix_ns; /* the file's modification time, which an archive keeps */
};

/** Fill `out`, whose size must be set. A pipe may have said more after the run than before it. */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_stream_describe(
	const struct tacho_stream *stream, struct tacho_stream_info *out);

/** An argument of the recorder's command line, from 0; NULL past the last. */
TACHO_API const char *tacho_stream_command(const struct tacho_stream *stream, size_t index);

/** The events known so far; NULL past the last. */
TACHO_API const struct tacho_recorded_event *tacho_stream_event(const struct tacho_stream *stream,
								size_t index);

TACHO_API size_t tacho_recorded_event_index(const struct tacho_recorded_event *event);
TACHO_API const char *tacho_recorded_event_name(const struct tacho_recorded_event *event);
/** Members past the size that was recorded are zero. */
TACHO_API const struct perf_event_attr *tacho_recorded_event_attr(
	const struct tacho_recorded_event *event);

TACHO_API bool tacho_machine_is_guest(const struct tacho_machine *machine);
/** -1 for the host; for a guest, the host process that runs it, or 0 if that is unknown. */
TACHO_API int32_t tacho_machine_pid(const struct tacho_machine *machine);

/*
 * A sample's thread, symbols and fields, from within its callback. The structs last until it
 * returns, and may gain members at the end; their strings last as long as the stream, except for a
 * thread's name.
 */

struct tacho_thread {
	int32_t pid, tid;
	const char *name; /* at the sample's time; ":TID" if it had none */
};

TACHO_API const struct tacho_thread *tacho_sample_thread(const struct tacho_sample *sample);

/** Later versions may add languages. Recordings store these values. */
enum tacho_language {
	TACHO_LANGUAGE_NATIVE = 0,
	TACHO_LANGUAGE_PYTHON = 1,
	TACHO_LANGUAGE_JAVA = 2, /* and the JVM's other languages */
	TACHO_LANGUAGE_JAVASCRIPT = 3,
};

struct tacho_frame {
	uint64_t address;
	uint64_t offset;   /* in the image's file; the address, in the kernel or if unmapped */
	const char *image; /* short name, or NULL if nothing was mapped there */
	const char *image_path;
	const char *symbol;	/* NULL if the code has no symbol */
	uint64_t symbol_offset; /* of the address */
	const char *file;	/* with TACHO_FRAMES_LINES, where it is known */
	uint32_t line;
	bool kernel;
	bool inlined;			/* into the next frame */
	struct tacho_build_id build_id; /* of the image; its size is 0 if it has none */
	/** Unless it is native, `image` is such as "[python]", and addresses are only ids. */
	enum tacho_language language;
};

/** Where the sample was taken. */
TACHO_API const struct tacho_frame *tacho_sample_frame(const struct tacho_sample *sample);

/** Why a stack ends where it does. Recordings store these values. */
enum tacho_stack_end {
	TACHO_STACK_UNCHECKED = 0, /* a callchain from the kernel, which does not say */
	TACHO_STACK_WHOLE = 1,
	TACHO_STACK_COPY_ENDED = 2, /* deeper than the stack memory that was copied */
	TACHO_STACK_NO_RULE = 3,    /* code without unwind rules */
	TACHO_STACK_NO_IMAGE = 4,   /* code whose file is missing, or was not mapped */
	TACHO_STACK_BAD_FRAME = 5,  /* a rule that could not be followed, or led to no code */
	TACHO_STACK_TOO_DEEP = 6,   /* the kernel's limit on frames, or the size of a record */
};

struct tacho_stack {
	size_t depth;
	const struct tacho_frame *const *frames; /* the leaf first */
	enum tacho_stack_end end;
};

enum {
	TACHO_FRAMES_INLINE = 1 << 0, /* add a frame for each inlined call */
	TACHO_FRAMES_LINES = 1 << 1,  /* add files and lines */
};

/**
 * The sample's stack: from its callchain, its branch stack, or by unwinding its raw stack.
 *
 * A sample with none of these gives its own frame. `flags` are TACHO_FRAMES_*.
 */
TACHO_API TACHO_MUST_CHECK struct tacho_error *tacho_sample_stack(const struct tacho_sample *sample,
								  unsigned flags,
								  const struct tacho_stack **out);

enum tacho_trace_kind {
	TACHO_TRACE_ABSENT = 0,
	TACHO_TRACE_SIGNED = 1, /* cast `number` to int64_t */
	TACHO_TRACE_UNSIGNED = 2,
	TACHO_TRACE_POINTER = 3, /* or an unsigned long, in which the kernel keeps addresses too */
	TACHO_TRACE_STRING = 4,	 /* `bytes`, without a NUL */
	TACHO_TRACE_BYTES = 5,	 /* any other array, in the recording's byte order */
};

/** A field of a tracepoint's sample. Unlike the structs above, it will not gain members. */
struct tacho_trace_value {
	enum tacho_trace_kind kind;
	uint64_t number;
	struct tacho_bytes bytes; /* within the sample */
};

/** The name of one of its tracepoint's own fields; NULL past the last, or for another event. */
TACHO_API const char *tacho_sample_field_name(const struct tacho_sample *sample, size_t index);

/** A field by its name, which may be a common one such as "common_pid". */
TACHO_API struct tacho_trace_value tacho_sample_field(const struct tacho_sample *sample,
						      const char *name);

#ifdef __cplusplus
}
#endif

#endif
