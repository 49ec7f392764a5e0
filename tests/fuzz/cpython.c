/* The reader of CPython, on a process whose memory is the input. seeds.py makes some that work. */
#include "fuzz.h"

#include "base/clock.h"
#include "runtime/cpython/capture.h"
#include "runtime/cpython/interpreter.h"
#include "runtime/readers.h"

#define BASE 0x10000
#define TYPE_BYTES 0x40
#define SAMPLES 12
#define MAX_READS 200000
#define MAX_NATIVE_FRAMES 6
#define MAX_SNAPSHOT_FRAMES 8
#define NATIVE_FRAME_BYTES 0x80
#define TID 7

/* Where things are, from the start of the memory. */
enum {
	TYPES = 0x200,
	RUNTIME = 0x400,
	STACK = 0x600,
	SNAPSHOT = 0x900,
};

/* What the memory starts with. */
struct python_script {
	uint64_t version;
	uint64_t changed_offset, changed_bits, changed_every; /* a word that changes, by reads */
	uint64_t native_frames, loops;			      /* a count, and a bit for each */
	uint64_t end, lag_ms, snapshots; /* the last has a bit for each sample */
	uint64_t registers[TACHO_CFI_PC + 1];
};

struct python_process {
	struct tacho_runtime_target target;
	struct python_script script;
	const uint8_t *memory;
	size_t size, reads, sample;
	uint64_t snapshot[(sizeof(struct tacho_python_snapshot) +
			   MAX_SNAPSHOT_FRAMES * sizeof(struct tacho_python_frame)) /
			  8];
};

static size_t read_memory(const struct tacho_runtime_target *target, uint64_t address, void *out,
			  size_t size)
{
	struct python_process *process = (struct python_process *)target;
	const struct python_script *script = &process->script;
	const uint64_t offset = address - BASE, changed = script->changed_offset - offset;

	if (offset >= process->size || ++process->reads > MAX_READS)
		return 0;
	size = TACHO_MIN(size, process->size - offset);
	memcpy(out, process->memory + offset, size);
	if (changed < size && script->changed_every && process->reads / script->changed_every % 2)
		((uint8_t *)out)[changed] ^= (uint8_t)script->changed_bits;
	return size;
}

static uint64_t find_symbol(const struct tacho_runtime_target *target, const char *name,
			    uint64_t *out_size)
{
	static const char *const types[] = { "PyCode_Type",  "PyUnicode_Type",	"PyBytes_Type",
					     "PyFrame_Type", "PyFunction_Type", "PyDict_Type",
					     "PyTuple_Type" };

	(void)target;
	(void)out_size;
	for (size_t i = 0; i < TACHO_COUNT(types); i++)
		if (strcmp(name, types[i]) == 0)
			return BASE + TYPES + i * TYPE_BYTES;
	return strcmp(name, "_PyRuntime") == 0 ? BASE + RUNTIME : BASE;
}

static void watch(void *context, int32_t pid, const struct tacho_python_layout *layout,
		  uint64_t runtime)
{
	(void)context, (void)pid, (void)layout, (void)runtime;
}

static void forget(void *context, int32_t pid)
{
	(void)context, (void)pid;
}

static const struct tacho_python_snapshot *find_snapshot(void *context, int32_t tid,
							 uint64_t time_ns)
{
	struct python_process *process = context;
	struct tacho_python_snapshot *snapshot = (void *)process->snapshot;

	(void)tid, (void)time_ns;
	read_memory(&process->target, BASE + SNAPSHOT, snapshot, sizeof(process->snapshot));
	snapshot->count %= MAX_SNAPSHOT_FRAMES + 1;
	return process->script.snapshots >> process->sample & 1 ? snapshot : NULL;
}

static void take_sample(const struct python_process *process, void *reader,
			const struct tacho_map *map)
{
	const struct python_script *script = &process->script;
	const size_t count = script->native_frames % MAX_NATIVE_FRAMES + 1;
	struct tacho_runtime_walk walk = {
		.native.frame = { .cpu = process->target.arch,
				  .stack = { process->memory + STACK, SNAPSHOT - STACK },
				  .stack_addr = BASE + STACK,
				  .known = UINT64_MAX },
		.tid = TID,
		.time_ns = tacho_clock_ns() - script->lag_ms % 64 * TACHO_NS_PER_MS,
	};

	memcpy(walk.native.frame.values, script->registers, sizeof(script->registers));
	for (size_t i = 0; i < count; i++) {
		const struct tacho_mixed_frame frame = { .address = script->loops >> i & 1 ? 2 : 8,
							 .sp = BASE + STACK +
							       i * NATIVE_FRAME_BYTES,
							 .map = map };

		tacho_runtime_walk_add(&walk, frame);
		tacho_cpython.step(reader, &walk);
	}
	walk.end = script->end ? TACHO_STACK_COPY_ENDED : TACHO_STACK_WHOLE;
	tacho_cpython.join(reader, &walk);

	size_t native = 0;
	tacho_vec_each(frame, &walk.frames)
		native += !tacho_address_language(frame->address);
	if (native != count)
		abort();
	tacho_vec_fini(&walk.frames);
}

FUZZ_TARGET(cpython)
{
	if (size < SNAPSHOT)
		return;

	struct tacho_runtime_functions functions = TACHO_RUNTIME_FUNCTIONS;
	const struct tacho_image image = { .name = "python3" };
	const struct tacho_map map = { .image = &image };
	struct tacho_python_span loop = { 1, 4 };
	struct tacho_python_interpreter interpreter = { .image = &image, .loop = { &loop, 1, 1 } };
	struct python_process process = { .memory = data, .size = size };
	struct tacho_python_capture capture = { &process, .watch = watch, .forget = forget,
						.find = find_snapshot };
	void *shared = &interpreter, *reader = NULL;

	memcpy(&process.script, data, sizeof(process.script));
	process.target = (struct tacho_runtime_target){
		.arch = tacho_arch_find("x86_64"),
		.image = &image,
		.functions = &functions,
		.shared = &shared,
		.python = &capture,
		.read = read_memory,
		.symbol = find_symbol,
	};
	if (fuzz_ok(tacho_cpython.attach(&process.target, &reader)) && reader) {
		for (; process.sample < SAMPLES; process.sample++)
			take_sample(&process, reader, &map);
		tacho_cpython.detach(reader);
	}
	tacho_runtime_functions_fini(&functions);
}
