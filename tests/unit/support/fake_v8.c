#include "fake_v8.h"

#include <stdio.h>

#include "runtime/readers.h"

#define BYTES(literal) (literal), sizeof(literal) - 1
#define SMI(value) ((uint64_t)(value) << 32)
#define OBJECT(v8, map, ...)                                                                       \
	add_object(v8, map, (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

/* The start of the memory is the image. */
enum {
	MAJOR = 0,
	MINOR = 4,
	VERSION_POINTER = 8,
	VERSION = 16,
	TAGGED_SIZE = 32,
	BASELINE_KIND = 36,
	BUILTINS_SIZE = 40,
	BYTECODE_SIZES = 48,
	GETTERS = 80,
	TYPES = 112,
	BUILTINS = 192,
	DISPATCH_RETURN = BUILTINS + 6,
	HANDLER = BUILTINS + 8,
	STACK = 256,
	STACK_BYTES = 192,
	HEAP = STACK + STACK_BYTES,
};

enum {
	FIRST_TYPE = 200,
	KIND_BASELINE = 10,
	KIND_MAGLEV,
	KIND_TURBOFAN,
	OPCODES = 8
};

static const char *const symbols[] = {
	[MAJOR] = "6major_E",
	[MINOR] = "6minor_E",
	[VERSION_POINTER] = "version_string_",
	[TAGGED_SIZE] = "v8dbg_TaggedSize",
	[BASELINE_KIND] = "v8dbg_CodeKindBaseline",
	[BYTECODE_SIZES] = "kBytecodeSizes",
	[GETTERS] = "BlobCodeEv",
	[GETTERS + 16] = "BlobCodeSizeEv",
	[TYPES + 4 * TACHO_JS_MAP] = "_Map__",
	[TYPES + 4 * TACHO_JS_SHARED] = "_SharedFunctionInfo__",
	[TYPES + 4 * TACHO_JS_SHARED_WRAPPER] = "Wrapper__",
	[TYPES + 4 * TACHO_JS_SCOPE_INFO] = "_ScopeInfo__",
	[TYPES + 4 * TACHO_JS_SCRIPT] = "_Script__",
	[TYPES + 4 * TACHO_JS_DEBUG_INFO] = "_DebugInfo__",
	[TYPES + 4 * TACHO_JS_INTERPRETER_DATA] = "_InterpreterData__",
	[TYPES + 4 * TACHO_JS_BYTECODE] = "_BytecodeArray__",
	[TYPES + 4 * TACHO_JS_CODE] = "_Code__",
	[TYPES + 4 * TACHO_JS_INSTRUCTIONS] = "_InstructionStream__",
	[TYPES + 4 * TACHO_JS_BYTES] = "_ByteArray__",
	[TYPES + 4 * TACHO_JS_TRUSTED_BYTES] = "_TrustedByteArray__",
};

static size_t read_memory(const struct tacho_runtime_target *target, uint64_t runtime_addr,
			  void *out, size_t size)
{
	const uint64_t offset = runtime_addr - FAKE_V8_BASE;

	if (offset >= FAKE_V8_BYTES)
		return 0;
	size = TACHO_MIN(size, FAKE_V8_BYTES - offset);
	memcpy(out, ((const struct fake_v8 *)target)->memory + offset, size);
	return size;
}

static uint64_t find_symbol(const struct tacho_runtime_target *target, const char *name,
			    uint64_t *out_size)
{
	(void)target;
	if (out_size)
		*out_size = UINT64_C(3) * OPCODES;
	for (size_t i = 0; i < TACHO_COUNT(symbols); i++)
		if (symbols[i] && strstr(name, symbols[i]))
			return FAKE_V8_BASE + i;
	return 0;
}

void fake_v8_put(struct fake_v8 *v8, uint64_t address, const void *bytes, size_t size)
{
	memcpy(v8->memory + (address - FAKE_V8_BASE), bytes, size);
}

void fake_v8_put_word(struct fake_v8 *v8, uint64_t address, uint64_t word)
{
	fake_v8_put(v8, address, &word, sizeof(word));
}

static void put_int(struct fake_v8 *v8, uint64_t address, uint32_t value)
{
	fake_v8_put(v8, address, &value, sizeof(value));
}

static void set_field(struct fake_v8 *v8, uint64_t object, unsigned offset, uint64_t word)
{
	fake_v8_put_word(v8, object - 1 + offset, word);
}

static void add_image(struct fake_v8 *v8, unsigned major, unsigned minor)
{
	const uint64_t base = FAKE_V8_BASE;

	put_int(v8, base + MAJOR, major);
	put_int(v8, base + MINOR, minor);
	fake_v8_put_word(v8, base + VERSION_POINTER, base + VERSION);
	snprintf((char *)v8->memory + VERSION, TAGGED_SIZE - VERSION, "%u.%u.1", major % 100,
		 minor % 100);
	put_int(v8, v8->tagged_size = base + TAGGED_SIZE, 8);
	put_int(v8, base + BASELINE_KIND, KIND_BASELINE);
	put_int(v8, base + BUILTINS_SIZE, STACK - BUILTINS);
	memset(v8->memory + BYTECODE_SIZES, 2, (size_t)3 * OPCODES);
	for (unsigned type = 0; type < TACHO_JS_TYPES; type++)
		put_int(v8, base + TYPES + UINT64_C(4) * type, FIRST_TYPE + type);
	/* lea builtins(%rip),%rax; ret. And: mov $size,%eax; mov (%rax),%eax; ret */
	fake_v8_put(v8, base + GETTERS, BYTES("\x48\x8d\x05....\xc3"));
	put_int(v8, base + GETTERS + 3, BUILTINS - GETTERS - 7);
	fake_v8_put(v8, base + GETTERS + 16, BYTES("\xb8....\x8b\x00\xc3"));
	put_int(v8, base + GETTERS + 17, base + BUILTINS_SIZE);
	/* The dispatch; leave; ret. A handler: jz +2; jmp *%rcx; push %rax; push 8(%rsp); jmp *%rcx
	 */
	fake_v8_put(
		v8, base + BUILTINS,
		BYTES("\x4b\x8b\x0c\xd7\xff\xd1\xc9\xc3\x74\x02\xff\xe1\x50\xff\x74\x24\x08\xff\xe1"));
}

/* With NULL for the fields, they are zero. */
static uint64_t add_object(struct fake_v8 *v8, uint64_t map, const void *fields, size_t size)
{
	const uint64_t object = FAKE_V8_BASE + v8->used + 1;

	set_field(v8, object, 0, map);
	if (fields)
		fake_v8_put(v8, object + 7, fields, size);
	v8->used += 8 + TACHO_ALIGN(size, 8);
	return object;
}

static uint64_t add_map(struct fake_v8 *v8, unsigned instance_type)
{
	return OBJECT(v8, v8->maps[TACHO_JS_MAP], SMI(instance_type));
}

static uint64_t add_bytes(struct fake_v8 *v8, enum tacho_js_type type, const char *bytes,
			  size_t size)
{
	const uint64_t array = add_object(v8, v8->maps[type], NULL, 8 + size);

	set_field(v8, array, 8, SMI(size));
	fake_v8_put(v8, array + 15, bytes, size);
	return array;
}

/* Its source has a line for each two characters, in every form of string. */
static void add_script(struct fake_v8 *v8)
{
	const uint64_t text = add_bytes(v8, TACHO_JS_STRING, BYTES("xa\nb\n")),
		       wide = add_bytes(v8, TACHO_JS_STRING, BYTES("c\0\x28\x20\r\0\n\0e\0")),
		       sliced = OBJECT(v8, add_map(v8, 8 + 3), SMI(4), text, SMI(1)),
		       external = OBJECT(v8, add_map(v8, 2), SMI(5), 0, wide + 15),
		       thin = OBJECT(v8, add_map(v8, 5), SMI(5), external),
		       name = add_bytes(v8, TACHO_JS_STRING, BYTES("file:///a%20b.js"));

	v8->source = OBJECT(v8, add_map(v8, 1), SMI(9), sliced, thin);
	v8->script = OBJECT(v8, v8->maps[TACHO_JS_SCRIPT], v8->source, name, 0, 0, 0, 0, 0, SMI(1));
}

static uint64_t add_function(struct fake_v8 *v8, const char *text, uint64_t data)
{
	const struct tacho_js_offsets *at = &v8->layout.at;
	const uint64_t has_name = 1 << 12, map = v8->maps[TACHO_JS_SCOPE_INFO],
		       name = v8->name = add_bytes(v8, TACHO_JS_STRING, text, strlen(text)),
		       scope = at->scope_starts_with_position
				       ? OBJECT(v8, map, has_name, 0, 0, 0, 0, name, 0)
				       : OBJECT(v8, map, SMI(has_name), 0, 0, name, 0, 0, 0),
		       shared = OBJECT(v8, v8->maps[TACHO_JS_SHARED], data, 0, 0, 0, 0);

	set_field(v8, shared, at->shared_name, scope);
	set_field(v8, shared, at->shared_script, v8->script);
	return shared;
}

/* Two instructions, of which the second is at the script offset `second`. */
static uint64_t add_bytecode(struct fake_v8 *v8, int second)
{
	const struct tacho_js_offsets *at = &v8->layout.at;
	const uint64_t table = add_bytes(v8, TACHO_JS_BYTES,
					 (char[]){ 2, 4, 4, (char)(4 * second) }, 4),
		       array = add_object(v8, v8->maps[TACHO_JS_BYTECODE], NULL,
					  at->bytecode_header);

	set_field(v8, array, 8, SMI(4));
	set_field(v8, array, at->bytecode_positions, table);
	fake_v8_put(v8, array - 1 + at->bytecode_header, BYTES("\4\0\5\0"));
	return array;
}

/* Returns the place of its call's last byte, which is 8 from its start. */
static uint64_t add_code(struct fake_v8 *v8, unsigned kind, uint64_t data, uint64_t table)
{
	/* push %rbp; mov %rsp,%rbp; call, ending in a nop; leave; ret; nop; an exit; and a
	 * safepoint. */
	static const char body[] = "\x55\x48\x89\xe5\xe8\0\0\0\x90\xc9\xc3\x90\x41\xff\x55\xe0"
				   "\0\0\0\0\1\0\0\0\x91\0\0\0\0\0\0\0\x09\x01\x0d\0";
	const struct tacho_js_offsets *at = &v8->layout.at;
	/* From the end: script offset 8, inlining 0, a reason, and index 0. */
	const uint64_t relocations =
		add_bytes(v8, TACHO_JS_BYTES,
			  BYTES("\0\0\0\0\0\x53\0\0\x4f\0\0\0\0\0\x4b\0\0\0\x08\x04\x47"));
	uint64_t code = at->code_start ? add_object(v8, v8->maps[TACHO_JS_CODE], NULL, 64) : 0;

	v8->used = TACHO_ALIGN(v8->used + at->instructions_header, 32) - at->instructions_header;

	const uint64_t holder = add_object(v8,
					   v8->maps[code ? TACHO_JS_INSTRUCTIONS : TACHO_JS_CODE],
					   NULL, at->instructions_header + sizeof(body)),
		       start = holder - 1 + at->instructions_header;

	if (code) {
		set_field(v8, holder, 8, code);
		set_field(v8, code, at->code_start, start);
	} else {
		code = holder;
	}
	set_field(v8, at->major < 12 ? code : holder, at->major < 12 ? 8 : 16, relocations);
	set_field(v8, code, at->code_data, data);
	set_field(v8, code, at->code_positions, table);
	put_int(v8, code - 1 + at->code_flags, kind);
	put_int(v8, code - 1 + at->code_size, 16);
	fake_v8_put(v8, start, BYTES(body));
	return start + 8;
}

static void add_optimized(struct fake_v8 *v8)
{
	const uint64_t array = v8->maps[TACHO_JS_OTHER],
		       /* Begin, with two frames: each at offset 2, of the bytecodes 0 and 1. */
		translations =
			add_bytes(v8, TACHO_JS_BYTES, BYTES("\x0e\0\4\4\1\4\0\0\0\1\4\0\2\0")),
		       outer = add_bytecode(v8, 6), inner = add_bytecode(v8, 8),
		       bytecodes = OBJECT(v8, array, SMI(2), outer, inner),
		       inlined = add_function(v8, "inlined", inner),
		       literals = OBJECT(v8, array, SMI(1), inlined | 2),
		       shared = add_function(v8, "optimized", outer),
		       inlinings = add_bytes(v8, TACHO_JS_BYTES,
					     BYTES("\x0e\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0")),
		       /* At offset 4: script offset 8 of inlining 0. */
		table = add_bytes(v8, TACHO_JS_BYTES, BYTES("\x0a\xa4\x80\x80\x80\x10")),
		       data = OBJECT(v8, array, SMI(15), translations, SMI(1), bytecodes);

	v8->used -= v8->layout.at.deopt_literals == 2 ? 8 : 0;
	OBJECT(v8, literals, 0, 0, SMI(1), shared, inlinings, SMI(12), 0, SMI(1), 0, 0, SMI(9));
	v8->places[FAKE_V8_TURBOFAN] = add_code(v8, KIND_TURBOFAN, data, table);
	v8->places[FAKE_V8_MAGLEV] = add_code(v8, KIND_MAGLEV, data, 0);
}

static void add_heap(struct fake_v8 *v8)
{
	v8->used = HEAP;
	v8->maps[TACHO_JS_MAP] = FAKE_V8_BASE + HEAP + 1;
	add_map(v8, FIRST_TYPE + TACHO_JS_MAP);
	for (unsigned type = TACHO_JS_OTHER; type < TACHO_JS_TYPES; type++)
		v8->maps[type] = add_map(v8, type == TACHO_JS_STRING ? 8 : FIRST_TYPE + type);
	add_script(v8);
	add_optimized(v8);

	const uint64_t bytecode = add_bytecode(v8, 4),
		       shared = add_function(v8, "interpreted", bytecode),
		       offset = v8->layout.at.bytecode_header - 1 + 2;

	v8->closure = OBJECT(v8, v8->maps[TACHO_JS_OTHER], 0, 0, shared, shared);
	v8->places[FAKE_V8_HANDLER] = FAKE_V8_BASE + HANDLER;
	v8->places[FAKE_V8_BASELINE] = add_code(v8, KIND_BASELINE, bytecode,
						add_bytes(v8, TACHO_JS_BYTES, BYTES("\4\2\x0a")));

	/* A return address for the handler, and two frames of the function. */
	const uint64_t returns = FAKE_V8_BASE + DISPATCH_RETURN, words[] = {
		returns,     SMI(offset),     bytecode,	   0,		v8->closure,
		v8->closure, v8->stack + 104, returns,	   SMI(offset), bytecode,
		0,	     v8->closure,     v8->closure, 0,		0
	};

	fake_v8_put(v8, v8->stack, words, sizeof(words));
	v8->registers[v8->target.arch->sp] = v8->stack;
	v8->registers[v8->target.arch->fp] = v8->stack + 48;
}

void fake_v8_init(struct fake_v8 *v8, const char *arch, unsigned major, unsigned minor)
{
	*v8 = (struct fake_v8){ .target = { .arch = tacho_arch_find(arch),
					    .functions = &v8->functions,
					    .read = read_memory,
					    .symbol = find_symbol },
				.functions = TACHO_RUNTIME_FUNCTIONS,
				.stack = FAKE_V8_BASE + STACK };
	add_image(v8, major, minor);
	tacho_error_free(tacho_js_layout_read(&v8->target, &v8->layout));
	if (v8->layout.at.major)
		add_heap(v8);
}

void fake_v8_fini(struct fake_v8 *v8)
{
	tacho_runtime_functions_fini(&v8->functions);
	tacho_vec_fini(&v8->walk.frames);
}

void fake_v8_walk(struct fake_v8 *v8, void *reader, uint64_t pc, uint64_t time_ns)
{
	static const struct tacho_image image = { .spec.kind = TACHO_IMAGE_JIT };
	static const struct tacho_maps maps = { .map = { FAKE_V8_BASE, FAKE_V8_BASE + FAKE_V8_BYTES,
							 .image = &image } };
	struct tacho_runtime_walk *walk = &v8->walk;

	walk->native = (struct tacho_walk){
		.frame = { v8->target.arch,
			   { v8->memory + STACK, STACK_BYTES },
			   v8->stack,
			   UINT64_MAX,
			   .values = { 0 } },
		.maps = &maps,
		.map = &maps.map,
		.interrupted = true,
	};
	memcpy(walk->native.frame.values, v8->registers, sizeof(v8->registers));
	walk->native.frame.values[TACHO_CFI_PC] = pc;
	walk->end = TACHO_STACK_GOES_ON;
	walk->frames.count = 0;
	walk->time_ns = time_ns;
	do
		tacho_runtime_walk_add(walk, (struct tacho_mixed_frame){ 0 });
	while (!walk->failed && tacho_v8.step(reader, walk) && !walk->end);
}
