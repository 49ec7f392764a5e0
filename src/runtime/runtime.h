/*
 * The reader of one language runtime: a table of operations, and what the recorder gives them.
 *
 * A reader only reads its process, which runs on meanwhile. What it reads is untrusted and may be
 * torn or stale, so every read is bounded and checked. It reaches the process through `target`
 * alone, so that tests can give it any memory. All calls come from one thread.
 */
#ifndef TACHO_RUNTIME_RUNTIME_H
#define TACHO_RUNTIME_RUNTIME_H

#include "runtime/functions.h"
#include "stack/unwind.h"

/** A stack has no more frames than this, native and others together. */
#define TACHO_RUNTIME_MAX_FRAMES 7000

/** One life of one process, up to its exit or exec, and the runtime's image in it. */
struct tacho_runtime_target {
	int32_t pid;
	const struct tacho_arch *arch;
	const struct tacho_image *image;
	struct tacho_runtime_functions *functions;
	void **shared; /* the reader's own, for all its processes; NULL at first */
	struct tacho_python_capture *python; /* may be NULL */

	/** How many of the bytes, from the first, could be read. */
	size_t (*read)(const struct tacho_runtime_target *target, uint64_t runtime_addr, void *out,
		       size_t size);
	/** Where a symbol of the image is in the process; 0 if it has none. `out_size` may be NULL.
	 */
	uint64_t (*symbol)(const struct tacho_runtime_target *target, const char *name,
			   uint64_t *out_size);
	uint64_t load_bias; /* from the image's ELF addresses to the process's */
};

static inline bool tacho_runtime_read(const struct tacho_runtime_target *target,
				      uint64_t runtime_addr, void *out, size_t size)
{
	return target->read(target, runtime_addr, out, size) == size;
}

/** 0 if it cannot be read. */
static inline uint64_t tacho_runtime_read_word(const struct tacho_runtime_target *target,
					       uint64_t runtime_addr)
{
	uint64_t word;

	return tacho_runtime_read(target, runtime_addr, &word, sizeof(word)) ? word : 0;
}

/** A native frame, or with a pseudo-address, a runtime's. */
struct tacho_mixed_frame {
	uint64_t address; /* as in a callchain */
	/* The rest is for native frames. */
	uint64_t sp;
	const struct tacho_map *map; /* may be NULL */
	enum tacho_frame_role role;
};

/** One sample's user stack, while it is being unwound. */
struct tacho_runtime_walk {
	struct tacho_walk native; /* the frame to be left next, and the copy of the stack */
	TACHO_VEC(struct tacho_mixed_frame) frames; /* the leaf first */
	enum tacho_stack_end end;		    /* TACHO_STACK_GOES_ON until it is known */
	bool failed;				    /* for lack of memory; it sticks */

	int32_t tid;
	uint64_t time_ns;     /* the sample's, by CLOCK_MONOTONIC */
	bool leaves_cpu;      /* it was taken at a context switch, or of a thread that is blocked */
	bool lacks_registers; /* it has only sp and pc, as of a thread that was found blocked */
	bool has_snapshot;    /* set by a reader that BPF gave the frames to */
};

/** The frame of a function from tacho_runtime_functions_add, at a line; 0 is unknown. */
static inline struct tacho_mixed_frame tacho_runtime_frame(uint64_t function, uint32_t line)
{
	return (struct tacho_mixed_frame){ .address = function |
						      (line <= TACHO_RUNTIME_MAX_LINE ? line : 0) };
}

/** The mark for one or more frames that are there, but could not be read. */
static inline struct tacho_mixed_frame tacho_runtime_unread(enum tacho_language language)
{
	return tacho_runtime_frame(tacho_runtime_address(language, TACHO_RUNTIME_UNREAD), 0);
}

static inline void tacho_runtime_walk_add(struct tacho_runtime_walk *walk,
					  struct tacho_mixed_frame frame)
{
	walk->failed |= !tacho_vec_push(&walk->frames, frame);
}

struct tacho_runtime_ops {
	const char *name;    /* for messages */
	const char *library; /* how the name of its shared library starts */
	const char *program; /* and the usual name of its program */
	const char *marker;  /* a symbol of that library, or of a program that has it linked in */
	bool is_patient;     /* what it reads stays the same for milliseconds */

	/**
	 * Start reading a process; `target` outlives the reader. If the runtime is still starting,
	 * give no reader and no error, and a later sample asks again. An error, as for an unknown
	 * version, becomes a warning, and the process is left alone.
	 */
	struct tacho_error *(*attach)(const struct tacho_runtime_target *target, void **out_reader);
	void (*detach)(void *reader);
	void (*free_shared)(void *shared); /* may be NULL */

	/**
	 * For frames on the native stack; may be NULL. The last of `frames` is the native frame
	 * that `native` is at. If its code is not the runtime's, return false and change nothing.
	 *
	 * Otherwise set that frame's role, add the runtime's frames for it, innermost first, and
	 * move `native` to the caller, or set `end`.
	 */
	bool (*step)(void *reader, struct tacho_runtime_walk *walk);

	/**
	 * For frames that are kept elsewhere; may be NULL. Once the native stack has ended, insert
	 * them into `frames`, and set the roles, and `end`.
	 */
	void (*join)(void *reader, struct tacho_runtime_walk *walk);
};

/** A runtime in a process. */
struct tacho_attached {
	const struct tacho_runtime_ops *ops; /* NULL: none */
	void *reader;			     /* NULL while it is starting, and after a refusal */
	bool refused;
	uint64_t mapped_bytes; /* of the mapping that the target's bias is from */
	struct tacho_runtime_target target;
};

/**
 * Find the frames of a walk that has been started at `pc`. *out_native_end is how the native ones
 * end, which is not how the stack does if a runtime knows the callers beyond them.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_runtime_walk_run(struct tacho_runtime_walk *walk,
							    const struct tacho_attached *runtimes,
							    size_t count, uint64_t pc,
							    enum tacho_stack_end *out_native_end);

#endif
