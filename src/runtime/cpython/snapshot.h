/*
 * A thread's chain of Python frames, and the steps of reading one. The BPF program shares this
 * file with the recorder, so it includes nothing, and each side defines tacho_python_fetch.
 */
#ifndef TACHO_RUNTIME_CPYTHON_SNAPSHOT_H
#define TACHO_RUNTIME_CPYTHON_SNAPSHOT_H

#include <stdbool.h>
#include <stdint.h>

/** Of one chain, with the marks that end its runs. */
#define TACHO_PYTHON_MAX_FRAMES 2560
#define TACHO_PYTHON_MAX_THREADS 4096
/* Every field that is read of a frame, and of a code object, is in this many words. */
#define TACHO_PYTHON_FRAME_WORDS 14
#define TACHO_PYTHON_CODE_WORDS 20

#define TACHO_PYTHON_INLINE static inline __attribute__((always_inline, unused))

/** Where one build keeps what is read, in bytes. 0 stands for a field that it lacks. */
struct tacho_python_layout {
	uint32_t minor;
	uint32_t header; /* the size of an object's; its last word is the type */
	uint32_t interpreters, next_interpreter, threads;
	uint32_t top_frame, cframe_frame, thread_id, native_id;
	uint32_t pthread_tid[2]; /* in glibc and in musl */
	uint32_t frame_size, caller, code, position, entry, globals;
	uint32_t first_line, version, file, name, qualname, line_table, bytecode, copies;
	uint32_t ascii_text, compact_text, kind_shift;
};

/* The same in every version. */
#define TACHO_PYTHON_NEXT_THREAD 8
#define TACHO_PYTHON_THREAD_INTERPRETER 16
#define TACHO_PYTHON_OWNED_BY_GENERATOR 1
#define TACHO_PYTHON_OWNED_BY_C 3

/** A run is the frames that one native call of the eval loop is executing. */
struct tacho_python_frame {
	uint64_t address;
	uint64_t code;	   /* 0 in the shim that ends a run from 3.12, which is on the C stack */
	uint64_t position; /* f_lasti, or from 3.11 the instruction's address */
	uint64_t globals;  /* up to 3.10 */
	uint32_t check;	   /* of the code object, at the time; 0 if it was not taken */
	uint16_t ends_run, in_generator;
};

/** What the BPF program writes for a sample. */
struct tacho_python_snapshot {
	uint64_t start_ns, end_ns;
	int32_t tid;
	uint16_t count;
	uint16_t complete; /* the last frame has no caller */
	struct tacho_python_frame frames[];
};

/** Copy a process's memory; false unless all of it could be read. */
TACHO_PYTHON_INLINE bool tacho_python_fetch(const void *process, uint64_t address, void *out,
					    uint32_t size);

/** 0 if it cannot be read. */
TACHO_PYTHON_INLINE uint64_t tacho_python_word(const void *process, uint64_t address)
{
	uint64_t word;

	return tacho_python_fetch(process, address, &word, sizeof(word)) ? word : 0;
}

/** The little-endian field that starts at an offset, and what follows it in its word. */
TACHO_PYTHON_INLINE uint64_t tacho_python_field(const uint64_t *words, uint64_t count,
						uint32_t offset)
{
	uint64_t index = offset / 8;

	__asm__("" : "+r"(index)); /* so that the verifier sees the bound on what is used */
	return index < count ? words[index] >> offset % 8 * 8 : 0;
}

/** The innermost frame of a thread state, if it is that of the thread with this id; else 0. */
TACHO_PYTHON_INLINE uint64_t tacho_python_top_frame(const void *process,
						    const struct tacho_python_layout *layout,
						    uint64_t state, uint32_t tid)
{
	const uint64_t id = tacho_python_word(
		process, state + (layout->native_id ? layout->native_id : layout->thread_id));

	if (layout->native_id
		    ? id != tid
		    : (uint32_t)tacho_python_word(process, id + layout->pthread_tid[0]) != tid &&
			      (uint32_t)tacho_python_word(process, id + layout->pthread_tid[1]) !=
				      tid)
		return 0;

	const uint64_t top = tacho_python_word(process, state + layout->top_frame);
	return layout->minor == 11 || layout->minor == 12
		       ? tacho_python_word(process, top + layout->cframe_frame)
		       : top;
}

/** A place in the lists of all interpreters' thread states. Start with both 0. */
struct tacho_python_threads {
	uint64_t interpreter, state;
};

/** Take a step, after which `state` may be 0. False at the end. */
TACHO_PYTHON_INLINE bool tacho_python_next_thread(const void *process,
						  const struct tacho_python_layout *layout,
						  uint64_t runtime, struct tacho_python_threads *at)
{
	if (at->state) {
		at->state = tacho_python_word(process, at->state + TACHO_PYTHON_NEXT_THREAD);
		return true;
	}
	at->interpreter = tacho_python_word(
		process, at->interpreter ? at->interpreter + layout->next_interpreter
					 : runtime + layout->interpreters);
	if (at->interpreter)
		at->state = tacho_python_word(process, at->interpreter + layout->threads);
	return at->interpreter;
}

/** Fill in `out` from the words of the frame at `address`, and return its caller's address. */
TACHO_PYTHON_INLINE uint64_t tacho_python_parse_frame(const struct tacho_python_layout *layout,
						      const uint64_t *words, uint64_t address,
						      struct tacho_python_frame *out)
{
	const uint64_t count = TACHO_PYTHON_FRAME_WORDS;
	const uint64_t mark = tacho_python_field(words, count, layout->entry);
	/* In 3.11 the owner follows the mark of an entry frame, and after that it is the mark. */
	const uint8_t owner = (uint8_t)(layout->minor == 11 ? mark >> 8 : mark);
	const bool is_shim = layout->minor >= 12 && owner >= TACHO_PYTHON_OWNED_BY_C;

	out->address = address;
	/* From 3.14 a reference has a tag in its low bits. */
	out->code = is_shim ? 0 : tacho_python_field(words, count, layout->code) & ~UINT64_C(7);
	out->position = tacho_python_field(words, count, layout->position);
	out->globals = tacho_python_field(words, count, layout->globals);
	out->check = 0;
	out->ends_run = layout->minor < 11 || (layout->minor == 11 ? mark & 1 : is_shim);
	out->in_generator = layout->minor >= 11 && owner == TACHO_PYTHON_OWNED_BY_GENERATOR;
	return tacho_python_field(words, count, layout->caller);
}

TACHO_PYTHON_INLINE uint64_t tacho_python_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/**
 * A number that tells a code object from others that have had its address; 0 if it cannot be read.
 * It leaves the start of the object in `words`.
 */
TACHO_PYTHON_INLINE uint32_t tacho_python_check_code(const void *process,
						     const struct tacho_python_layout *layout,
						     uint64_t code, uint64_t *words)
{
	const uint64_t count = TACHO_PYTHON_CODE_WORDS;

	if (!tacho_python_fetch(process, code, words, TACHO_PYTHON_CODE_WORDS * 8))
		return 0;

	const uint64_t name = tacho_python_field(words, count, layout->name);
	const uint64_t file = tacho_python_field(words, count, layout->file);
	uint64_t hash = (uint32_t)tacho_python_field(words, count, layout->first_line);

	hash = tacho_python_mix(hash, tacho_python_field(words, count, layout->header));
	hash = tacho_python_mix(hash, tacho_python_field(words, count, layout->line_table));
	hash = tacho_python_mix(tacho_python_mix(hash, name), file);
	if (layout->version) {
		hash = tacho_python_mix(
			hash, (uint32_t)tacho_python_field(words, count, layout->version));
	} else {
		/* The strings' addresses are reused too: add the name's hash and the path's end. */
		const uint64_t length = tacho_python_word(process, file + layout->header);

		hash = tacho_python_mix(hash,
					tacho_python_word(process, name + layout->header + 8));
		hash = tacho_python_mix(
			hash, tacho_python_word(process, file + layout->ascii_text + length - 8));
	}
	return (uint32_t)hash | 1;
}

#endif
