#include "runtime/v8/layout.h"

#include <elf.h>
#include <stdio.h>

#define REMEDY "run node with --perf-basic-prof, which names its compiled functions"
#define MAX_BUILTINS_BYTES (64 << 20)

static const struct tacho_js_offsets versions[] = {
	{ 10, 2, .closure_shared = 24, .shared_name = 16, .shared_script = 32,
	  .bytecode_positions = 32, .bytecode_header = 56, .code_data = 16, .code_positions = 24,
	  .code_flags = 48, .code_size = 40, .instructions_header = 128, .deopt_literals = 2 },
	{ 11, 3, .closure_shared = 24, .shared_name = 16, .shared_script = 32,
	  .bytecode_positions = 32, .bytecode_header = 54, .code_data = 16, .code_positions = 24,
	  .code_flags = 48, .code_size = 56, .code_start = 40, .instructions_header = 16,
	  .deopt_literals = 2 },
	{ 12, 4, .closure_shared = 32, .shared_name = 16, .shared_script = 32,
	  .bytecode_positions = 24, .bytecode_header = 64, .code_data = 8, .code_positions = 16,
	  .code_flags = 48, .code_size = 52, .code_start = 40, .instructions_header = 32,
	  .deopt_literals = 2 },
	{ 13, 6, .closure_shared = 32, .shared_name = 24, .shared_script = 40,
	  .scope_starts_with_position = true, .bytecode_positions = 24, .bytecode_header = 64,
	  .code_data = 8, .code_positions = 16, .code_flags = 52, .code_size = 56, .code_start = 40,
	  .instructions_header = 32, .safepoint_count = 4, .deopt_literals = 3 },
};

static const struct {
	const char *symbol;
	uint8_t since; /* the major version */
} types[TACHO_JS_TYPES] = {
	[TACHO_JS_MAP] = { .symbol = "v8dbg_type_Map__MAP_TYPE" },
	[TACHO_JS_SHARED] = { .symbol =
				      "v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE" },
	[TACHO_JS_SHARED_WRAPPER] = { "v8dbg_type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE",
				      13 },
	[TACHO_JS_SCOPE_INFO] = { .symbol = "v8dbg_type_ScopeInfo__SCOPE_INFO_TYPE" },
	[TACHO_JS_SCRIPT] = { .symbol = "v8dbg_type_Script__SCRIPT_TYPE" },
	[TACHO_JS_DEBUG_INFO] = { .symbol = "v8dbg_type_DebugInfo__DEBUG_INFO_TYPE" },
	[TACHO_JS_INTERPRETER_DATA] = { .symbol =
						"v8dbg_type_InterpreterData__INTERPRETER_DATA_TYPE" },
	[TACHO_JS_BYTECODE] = { .symbol = "v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE" },
	[TACHO_JS_CODE] = { .symbol = "v8dbg_type_Code__CODE_TYPE" },
	[TACHO_JS_INSTRUCTIONS] = { "v8dbg_type_InstructionStream__INSTRUCTION_STREAM_TYPE", 11 },
	[TACHO_JS_BYTES] = { .symbol = "v8dbg_type_ByteArray__BYTE_ARRAY_TYPE" },
	[TACHO_JS_TRUSTED_BYTES] = { "v8dbg_type_TrustedByteArray__TRUSTED_BYTE_ARRAY_TYPE", 12 },
};

/* 0 if it cannot be read. */
static int32_t int_at(const struct tacho_runtime_target *target, uint64_t runtime_addr)
{
	int32_t value;

	return tacho_runtime_read(target, runtime_addr, &value, sizeof(value)) ? value : 0;
}

static int32_t constant(const struct tacho_runtime_target *target, const char *name)
{
	return int_at(target, target->symbol(target, name, NULL));
}

static struct tacho_error *lacks(const char *what)
{
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY, "this build of V8 has no symbol %s",
			       what);
}

static bool skip(struct tacho_cursor *code, const char *bytes, size_t size)
{
	return code->left >= size && memcmp(code->pos, bytes, size) == 0 &&
	       tacho_cursor_take(code, size, 1);
}

#define SKIP(code, literal) skip(code, literal, sizeof(literal) - 1)

/* What a function returns that only fetches a variable or its address; 0 if it does more. */
static uint64_t evaluate_getter(const struct tacho_runtime_target *target, uint64_t function)
{
	unsigned char bytes[32];
	const size_t size = target->read(target, function, bytes, sizeof(bytes));
	struct tacho_cursor code = { .pos = bytes, .left = size };
	uint64_t rax = 0;

	while (!SKIP(&code, "\xc3")) {
		if (SKIP(&code, "\xf3\x0f\x1e\xfa") || SKIP(&code, "\x55\x48\x89\xe5") ||
		    SKIP(&code, "\x5d")) /* endbr64, and a frame */
			continue;

		const bool is_wide = SKIP(&code, "\x48"), is_load = code.left && *code.pos == 0x8b;

		if (SKIP(&code, "\x8d\x05") || SKIP(&code, "\x8b\x05")) { /* lea or mov, from rip */
			rax = function + (uint64_t)(int32_t)tacho_cursor_u32(&code);
			rax += size - code.left;
		} else if (SKIP(&code, "\xb8") || SKIP(&code, "\xc7\xc0")) { /* mov of a constant */
			rax = tacho_cursor_u32(&code);
		} else if (!SKIP(&code, "\x8b\x00")) { /* mov from (rax) */
			return 0;
		}
		if (is_load)
			rax = is_wide ? tacho_runtime_read_word(target, rax)
				      : (uint32_t)int_at(target, rax);
	}
	return rax;
}

/* The blob's own symbols are local, so a stripped build has only the functions that give them. */
static struct tacho_error *find_builtins(const struct tacho_runtime_target *target,
					 struct tacho_js_layout *out)
{
	const uint64_t getter =
		target->symbol(target, "_ZN2v88internal23DefaultEmbeddedBlobCodeEv", NULL);

	if (getter) {
		out->builtins = evaluate_getter(target, getter);
		out->builtins_size = evaluate_getter(
			target,
			target->symbol(target, "_ZN2v88internal27DefaultEmbeddedBlobCodeSizeEv",
				       NULL));
	}
	if (!out->builtins || !out->builtins_size) {
		out->builtins = target->symbol(target, "v8_Default_embedded_blob_code_", NULL);
		out->builtins_size =
			(uint32_t)constant(target, "v8_Default_embedded_blob_code_size_");
	}
	return out->builtins && out->builtins_size && out->builtins_size <= MAX_BUILTINS_BYTES
		       ? NULL
		       : lacks("v8_Default_embedded_blob_code_");
}

static struct tacho_error *read_bytecode_sizes(const struct tacho_runtime_target *target,
					       struct tacho_js_layout *out)
{
	const size_t scales = TACHO_COUNT(out->bytecode_sizes);
	uint64_t size = 0;
	const uint64_t table = target->symbol(
		target, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE", &size);

	for (size_t i = 0; i < scales; i++)
		if (!table || size > sizeof(out->bytecode_sizes) ||
		    !tacho_runtime_read(target, table + i * (size / scales), out->bytecode_sizes[i],
					size / scales))
			return lacks("Bytecodes::kBytecodeSizes");
	return NULL;
}

static struct tacho_error *read_constants(const struct tacho_runtime_target *target,
					  struct tacho_js_layout *out)
{
	if (constant(target, "v8dbg_TaggedSize") != sizeof(uint64_t))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY,
				       "V8 with pointer compression is not supported");
	for (size_t i = 0; i < TACHO_JS_TYPES; i++) {
		if (!types[i].symbol || out->at.major < types[i].since)
			continue;
		out->instance_types[i] = constant(target, types[i].symbol);
		if (!out->instance_types[i])
			return lacks(types[i].symbol);
	}
	out->baseline_kind = constant(target, "v8dbg_CodeKindBaseline");
	if (!out->baseline_kind)
		return lacks("v8dbg_CodeKindBaseline");
	TACHO_TRY(find_builtins(target, out));
	return read_bytecode_sizes(target, out);
}

/* Until the loader has mapped and relocated the image's data, the two forms of the version differ.
 */
static bool is_loaded(const struct tacho_runtime_target *target, uint64_t text_pointer, int major,
		      int minor)
{
	char expected[32], text[sizeof(expected)];
	const size_t length = (size_t)snprintf(expected, sizeof(expected), "%d.%d.", major, minor);

	return tacho_runtime_read(target, tacho_runtime_read_word(target, text_pointer), text,
				  length) &&
	       memcmp(text, expected, length) == 0;
}

struct tacho_error *tacho_js_layout_read(const struct tacho_runtime_target *target,
					 struct tacho_js_layout *out)
{
	*out = (struct tacho_js_layout){ 0 };
	if (target->arch->machine != EM_X86_64)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY,
				       "JavaScript is supported only on x86-64");

	const uint64_t text_pointer =
		target->symbol(target, "_ZN2v88internal7Version15version_string_E", NULL);
	if (!text_pointer)
		return lacks("Version::version_string_");

	const int major = constant(target, "_ZN2v88internal7Version6major_E"),
		  minor = constant(target, "_ZN2v88internal7Version6minor_E");
	if (!is_loaded(target, text_pointer, major, minor))
		return NULL;
	for (size_t i = 0; i < TACHO_COUNT(versions); i++) {
		if (versions[i].major == major && versions[i].minor == minor) {
			out->at = versions[i];
			return read_constants(target, out);
		}
	}
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, REMEDY,
			       "V8 %d.%d is not supported (only those of Node 18, 20, 22 and 24)",
			       major, minor);
}
