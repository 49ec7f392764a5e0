#include "runtime/cpython/interpreter.h"

#include "binary/dwarf/lines.h"
#include "binary/elf/elf_symbols.h"

#define MAX_LOOP_BYTES (1 << 20)
#define MAX_PARTS 8
/* Any bytes may look like a jump, but so many do not lead to the same function. */
#define JUMPS_TO_A_PART 16

struct python_jumps {
	uint64_t start, end, count; /* offsets */
};

static void count_jump(const struct tacho_image *image, uint64_t elf_addr,
		       struct tacho_table *jumps)
{
	uint64_t offset, start, end;

	if (!tacho_image_offset(image, elf_addr, &offset) ||
	    !tacho_image_function_bounds(image, offset, &start, &end) || offset == start)
		return;

	struct python_jumps *to = tacho_table_get(jumps, &start);
	if (to)
		*to = (struct python_jumps){ start, end, to->count + 1 };
}

/* They have no names once stripped, but conditional jumps lead into them. Only x86-64 has them. */
static void find_parts(const struct tacho_runtime_target *target, struct tacho_python_span loop,
		       struct tacho_python_interpreter *out)
{
	const size_t size = TACHO_MIN(loop.end - loop.start, MAX_LOOP_BYTES);
	TACHO_LOCAL(tacho_table) jumps = TACHO_TABLE(uint64_t, struct python_jumps);
	unsigned char *code = malloc(size + 1);
	const size_t read =
		code ? target->read(target, loop.start + target->load_bias, code, size) : 0;

	for (size_t at = 0; at + 6 <= read; at++) {
		int32_t distance;

		if (code[at] != 0x0f || code[at + 1] >> 4 != 8)
			continue;
		memcpy(&distance, code + at + 2, sizeof(distance));
		if (at + 6 + (uint64_t)distance >= size)
			count_jump(target->image, loop.start + at + 6 + (uint64_t)distance, &jumps);
	}
	free(code);
	for (uint32_t i = 0; i < jumps.count && out->loop.count < MAX_PARTS; i++) {
		const struct python_jumps *to = tacho_table_at(&jumps, i);
		uint64_t start;

		if (to->count >= JUMPS_TO_A_PART &&
		    tacho_image_elf_addr(target->image, to->start, &start))
			(void)tacho_vec_push(
				&out->loop,
				(struct tacho_python_span){ start, start + to->end - to->start });
	}
}

struct python_global {
	struct tacho_python_span span;
	bool is_pythons;
};

static int by_start(const void *left, const void *right)
{
	const struct python_global *a = left, *b = right;

	return TACHO_CMP(a->span.start, b->span.start);
}

static bool is_pythons(const char *name)
{
	return tacho_starts_with(name + (name[0] == '_'), "Py");
}

/*
 * The linker keeps a library's code together, so the static functions between two of Python's
 * global ones are Python's too.
 */
static void find_linked(Elf *elf, struct tacho_python_interpreter *out)
{
	TACHO_LOCAL_VEC(struct python_global) globals = { 0 };
	struct tacho_elf_symbols symbols;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!tacho_elf_symbols_init(&symbols, elf, tacho_elf_section(elf, ".symtab", &header)) &&
	    !tacho_elf_symbols_init(&symbols, elf, tacho_elf_section(elf, ".dynsym", &header)))
		return;
	for (size_t i = 0; i < symbols.count; i++) {
		const char *name = tacho_elf_symbols_get(&symbols, i, &symbol);
		const struct python_global global = {
			{ symbol.st_value, symbol.st_value + symbol.st_size }, is_pythons(name)
		};

		/* Anyone's module has a PyInit function. */
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    (GELF_ST_BIND(symbol.st_info) != STB_LOCAL || global.is_pythons) &&
		    !tacho_starts_with(name, "PyInit_") && !tacho_vec_push(&globals, global))
			return;
	}
	tacho_vec_sort(&globals, by_start);
	tacho_vec_each(global, &globals) {
		if (!global->is_pythons)
			continue;
		if (out->linked.count && global[-1].is_pythons)
			tacho_vec_last(&out->linked)->end = global->span.end;
		else if (!tacho_vec_push(&out->linked, global->span))
			return;
	}
}

static void examine(const struct tacho_runtime_target *target, struct tacho_python_span loop,
		    struct tacho_python_interpreter *out)
{
	const struct tacho_image *image = target->image;
	const struct tacho_image_files *files = tacho_image_files(image);

	if (!files || !files->runtime)
		return;
	if (target->arch->machine == EM_X86_64)
		find_parts(target, loop, out);
	if (!tacho_starts_with(image->name, "python") &&
	    !tacho_starts_with(image->name, "libpython")) {
		tacho_image_lock(image);
		find_linked(files->runtime, out);
		tacho_image_unlock(image);
	}
}

const struct tacho_python_interpreter *tacho_python_interpreter_get(
	const struct tacho_runtime_target *target)
{
	struct tacho_python_interpreter *interpreter = *target->shared;
	uint64_t size = 0;

	while (interpreter && interpreter->image != target->image)
		interpreter = interpreter->next;
	if (interpreter)
		return interpreter;

	const uint64_t start =
		target->symbol(target, "_PyEval_EvalFrameDefault", &size) - target->load_bias;
	const struct tacho_python_span loop = { start, start + size };
	interpreter = calloc(1, sizeof(*interpreter));
	if (!interpreter || !tacho_vec_push(&interpreter->loop, loop)) {
		free(interpreter);
		return NULL;
	}
	examine(target, loop, interpreter);
	interpreter->image = target->image;
	interpreter->next = *target->shared;
	return *target->shared = interpreter;
}

void tacho_python_interpreters_free(void *shared)
{
	for (struct tacho_python_interpreter *at = shared, *next; at; at = next) {
		next = at->next;
		tacho_vec_fini(&at->loop);
		tacho_vec_fini(&at->linked);
		free(at);
	}
}

static int compare_to_span(const void *key, const void *element)
{
	const uint64_t *elf_addr = key;
	const struct tacho_python_span *span = element;

	return *elf_addr < span->start ? -1 : *elf_addr >= span->end;
}

bool tacho_python_is_loop(const struct tacho_python_interpreter *interpreter, uint64_t elf_addr)
{
	tacho_vec_each(part, &interpreter->loop)
		if (compare_to_span(&elf_addr, part) == 0)
			return true;
	return false;
}

bool tacho_python_is_interpreter(const struct tacho_python_interpreter *interpreter,
				 uint64_t elf_addr)
{
	return !interpreter->linked.count || tacho_python_is_loop(interpreter, elf_addr) ||
	       bsearch(&elf_addr, interpreter->linked.items, interpreter->linked.count,
		       sizeof(struct tacho_python_span), compare_to_span);
}
