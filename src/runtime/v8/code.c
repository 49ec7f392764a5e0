#include "runtime/v8/code.h"

#include "base/clock.h"
#include "runtime/v8/optimized.h"

/*
 * Code is replaced only after it has left the stacks, a full collection has freed it, and other
 * code has been compiled. That takes longer than this, so code that is seen often is checked
 * seldom.
 */
#define MIN_REUSE_NS (3 * TACHO_NS_PER_MS)
/*
 * What eval makes can come and go in a loop, as can code that has already replaced some, and with a
 * small heap a round takes only this long. To check sooner costs just a read, so that has a margin.
 */
#define MIN_TRANSIENT_REUSE_NS TACHO_NS_PER_MS
#define MAX_TRANSIENT_UNSEEN_NS (MIN_TRANSIENT_REUSE_NS / 4)
/* For code that has lasted, and whose frames have the closure that they had before. */
#define MAX_UNSEEN_NS (20 * TACHO_NS_PER_MS)
#define MAX_UNCHECKED_NS (200 * TACHO_NS_PER_MS)

#define CODE_ALIGNMENT 32
#define MAX_CODE_BYTES (4 << 20)
#define SCAN_BYTES 4096
#define CODE_KIND_MASK 15

enum {
	SHARED_DATA = 8,
	INTERPRETER_DATA_BYTECODE = 8,
	INSTRUCTIONS_CODE = 8,
	INSTRUCTIONS_RELOCATIONS = 16, /* from V8 12 */
	CODE_RELOCATIONS = 8,	       /* before */
};

static uint64_t shared_of(struct tacho_js *js, uint64_t closure)
{
	/* A closure that has moved loses its map at once, and the rest only when its space is
	 * reused. */
	return tacho_js_peek(js, closure, js->layout.at.closure_shared);
}

static bool runs(struct tacho_js *js, struct tacho_js_code *code, uint64_t closure)
{
	const struct tacho_js_function *function = code->positions.function;

	if (!function || !closure ||
	    (closure != code->closure && shared_of(js, closure) != function->shared))
		return false;
	code->closure = closure;
	return true;
}

static bool is_transient(const struct tacho_js_code *code)
{
	return code->replaces || (code->positions.function && !code->positions.function->has_file);
}

static uint64_t min_reuse_ns(const struct tacho_js_code *code)
{
	return is_transient(code) ? MIN_TRANSIENT_REUSE_NS : MIN_REUSE_NS;
}

/*
 * A program that makes and drops functions in a loop can give each the addresses of the last,
 * closure and all. So code is trusted while unseen only for a part of the time that it has lasted.
 */
static bool was_seen_lately(const struct tacho_js *js, const struct tacho_js_code *code,
			    uint64_t limit_ns)
{
	const uint64_t age_ns = code->seen_ns - TACHO_MIN(code->since_ns, code->seen_ns);
	const uint64_t trusted_ns = is_transient(code) ? MAX_TRANSIENT_UNSEEN_NS : MIN_REUSE_NS;

	return js->sample_ns < code->seen_ns + trusted_ns + TACHO_MIN(age_ns / 16, limit_ns);
}

static struct tacho_js_code *see(const struct tacho_js *js, struct tacho_js_code *code)
{
	code->seen_ns = TACHO_MAX(code->seen_ns, js->sample_ns);
	return code;
}

static bool is_current(struct tacho_js *js, struct tacho_js_code *code, uint64_t closure)
{
	return js->sample_ns >= code->since_ns &&
	       (js->sample_ns <= code->checked_ns ||
		(js->sample_ns < code->checked_ns + MAX_UNCHECKED_NS &&
		 was_seen_lately(js, code, MAX_UNSEEN_NS) && runs(js, code, closure)));
}

/* For code that has just been read. NULL if the sample is so old that it may be of other code. */
static struct tacho_js_code *confirm(struct tacho_js *js, struct tacho_js_code *code,
				     uint64_t closure)
{
	const bool has_closure = runs(js, code, closure);

	/* The reader may have been preempted, so each bound takes the time that claims less. */
	code->checked_ns = js->began_ns;
	if (!code->since_ns)
		code->since_ns = tacho_clock_ns() - min_reuse_ns(code);
	if (has_closure && !is_transient(code))
		code->since_ns = TACHO_MIN(code->since_ns, js->sample_ns);
	return js->sample_ns >= code->since_ns ? see(js, code) : NULL;
}

/* Baseline code, or a copy of the interpreter's entry, may stand between. */
static uint64_t bytecode_in(struct tacho_js *js, uint64_t data)
{
	struct tacho_js_object object;

	if (tacho_js_open(js, data, &object) == TACHO_JS_CODE)
		tacho_js_open(js, tacho_js_field(&object, js->layout.at.code_data), &object);
	return object.type == TACHO_JS_INTERPRETER_DATA
		       ? tacho_js_field(&object, INTERPRETER_DATA_BYTECODE)
		       : object.tagged;
}

/* Bytecode does not refer to its function, so a candidate is checked the other way. */
static const struct tacho_js_function *owner_of(struct tacho_js *js, uint64_t bytecode,
						uint64_t candidate)
{
	struct tacho_js_object shared;

	if (tacho_js_open(js, candidate, &shared) != TACHO_JS_SHARED)
		return NULL;

	const uint64_t data = tacho_js_field(&shared, SHARED_DATA);

	return data == bytecode || bytecode_in(js, data) == bytecode
		       ? tacho_js_function_of(js, &shared)
		       : NULL;
}

static uint64_t bytecode_identity(const struct tacho_js *js, const struct tacho_js_object *bytecode)
{
	return tacho_hash_mix(tacho_js_length(bytecode),
			      tacho_js_field(bytecode, js->layout.at.bytecode_positions));
}

static struct tacho_js_code *read_bytecode(struct tacho_js *js,
					   const struct tacho_js_object *bytecode,
					   const struct tacho_js_function *function)
{
	struct tacho_js_code code = { TACHO_JS_INTERPRETED, bytecode->tagged,
				      .positions = { .function = function },
				      .identity = bytecode_identity(js, bytecode) };
	struct tacho_js_code *kept = tacho_js_positions_of_bytecode(js, bytecode, &code.positions)
					     ? tacho_js_keep(js, &code, sizeof(code))
					     : NULL;

	if (kept)
		tacho_js_cache(js, &js->bytecodes,
			       (struct tacho_js_entry){ code.start, .object = kept });
	return kept;
}

static bool is_gone(struct tacho_js *js, uint64_t runtime_addr)
{
	char byte;

	return !tacho_js_read(js, runtime_addr, &byte, 1);
}

/* For code that is there no more, as it has moved or the process has ended. */
static const struct tacho_js_code *last_known(struct tacho_js *js, struct tacho_js_code *code,
					      uint64_t closure)
{
	return code && js->sample_ns >= code->since_ns && was_seen_lately(js, code, UINT32_MAX) &&
			       (runs(js, code, closure) || is_gone(js, code->start))
		       ? see(js, code)
		       : NULL;
}

const struct tacho_js_code *tacho_js_bytecode_at(struct tacho_js *js, uint64_t bytecode,
						 uint64_t closure, bool is_certain)
{
	struct tacho_js_code *known = tacho_js_cached(&js->bytecodes, bytecode).object;
	struct tacho_js_object array;

	if (known && (is_certain || runs(js, known, closure)) && is_current(js, known, closure))
		return see(js, known);

	const struct tacho_js_function *function = owner_of(js, bytecode, shared_of(js, closure));

	if (!function && !is_certain)
		return NULL;
	/* The closure is lost, but perhaps the function is the one that was here before. */
	if (!function && known && was_seen_lately(js, known, UINT32_MAX))
		function = owner_of(js, bytecode, known->positions.function->shared);
	if (!function || tacho_js_open(js, bytecode, &array) != TACHO_JS_BYTECODE)
		return last_known(js, known, closure);
	if (known && known->positions.function == function &&
	    known->identity == bytecode_identity(js, &array))
		return confirm(js, known, closure);

	struct tacho_js_code *code = read_bytecode(js, &array, function);

	if (!code)
		return NULL;
	code->replaces = known && known->positions.function->address != function->address;
	return confirm(js, code, closure);
}

/* What is read of machine code to know whether it is the same as before. */
struct js_code_header {
	struct tacho_js_code code;
	uint64_t table;
	struct tacho_js_optimized optimized;
	const struct tacho_js_code *bytecode;
};

static bool starts_code(struct tacho_js *js, uint64_t map)
{
	return tacho_js_type_of(js, map) ==
	       (js->layout.at.code_start ? TACHO_JS_INSTRUCTIONS : TACHO_JS_CODE);
}

/* Where the nearest instructions at or below `pc` start; 0 if there are none. */
static uint64_t scan_back(struct tacho_js *js, uint64_t pc, uint64_t lowest)
{
	const uint64_t header = js->layout.at.instructions_header;
	uint64_t words[SCAN_BYTES / TACHO_JS_WORD], loaded = 0;

	for (uint64_t start = pc - pc % CODE_ALIGNMENT;
	     start >= lowest + header && pc - start < MAX_CODE_BYTES; start -= CODE_ALIGNMENT) {
		const uint64_t object = start - header, page = object - object % SCAN_BYTES;

		if (page != loaded && tacho_js_read(js, page, words, SCAN_BYTES) != SCAN_BYTES)
			return 0;
		loaded = page;
		if (starts_code(js, words[(object - page) / TACHO_JS_WORD]))
			return start;
	}
	return 0;
}

static bool open_code(struct tacho_js *js, uint64_t start, struct tacho_js_object *out,
		      uint64_t *out_relocations)
{
	const struct tacho_js_offsets *at = &js->layout.at;
	struct tacho_js_object holder;

	if (!tacho_js_open(js, start - at->instructions_header + 1, &holder) ||
	    !starts_code(js, holder.words[0]))
		return false;
	if (!at->code_start)
		*out = holder;
	else if (tacho_js_open(js, tacho_js_field(&holder, INSTRUCTIONS_CODE), out) !=
			 TACHO_JS_CODE ||
		 tacho_js_field(out, at->code_start) != start)
		return false;
	*out_relocations = at->major < 12 ? tacho_js_field(out, CODE_RELOCATIONS)
					  : tacho_js_field(&holder, INSTRUCTIONS_RELOCATIONS);
	return true;
}

static bool read_header(struct tacho_js *js, uint64_t start, uint64_t pc, uint64_t closure,
			struct js_code_header *out)
{
	const struct tacho_js_offsets *at = &js->layout.at;
	struct tacho_js_code *code = &out->code;
	struct tacho_js_object object;
	uint64_t relocations;

	if (!open_code(js, start, &object, &relocations))
		return false;

	const int32_t kind = (int32_t)(tacho_js_u32(&object, at->code_flags) & CODE_KIND_MASK);
	const uint64_t data = tacho_js_field(&object, at->code_data);

	*code = (struct tacho_js_code){ TACHO_JS_STUB, start, tacho_js_u32(&object, at->code_size),
					.identity = 0 };
	out->table = tacho_js_field(&object, at->code_positions);
	if (pc - start >= code->size || code->size > MAX_CODE_BYTES)
		return false;
	if (kind == js->layout.baseline_kind) {
		code->tier = TACHO_JS_BASELINE;
		out->bytecode = tacho_js_bytecode_at(js, bytecode_in(js, data), closure, true);
		code->identity = (uintptr_t)out->bytecode;
		return out->bytecode;
	}
	if (kind < js->layout.baseline_kind)
		return true;

	struct tacho_js_deopt_data *deopt = &out->optimized.deopt;

	out->optimized = (struct tacho_js_optimized){ .table = out->table,
						      relocations,
						      start,
						      code->size,
						      kind == js->layout.baseline_kind + 1 };
	if (!tacho_js_open(js, data, &out->optimized.deopt_array) ||
	    !tacho_js_elements(js, &out->optimized.deopt_array, at->deopt_literals,
			       sizeof(*deopt) / TACHO_JS_WORD, (uint64_t *)deopt))
		return false;
	code->tier = TACHO_JS_OPTIMIZED;
	code->identity = tacho_hash_mix(deopt->optimization_id, deopt->shared);
	return true;
}

static bool read_positions(struct tacho_js *js, struct js_code_header *header)
{
	struct tacho_js_positions *positions = &header->code.positions;

	switch (header->code.tier) {
	case TACHO_JS_BASELINE:
		positions->function = header->bytecode->positions.function;
		return tacho_js_positions_of_baseline(js, header->table,
						      &header->bytecode->positions, positions);
	case TACHO_JS_OPTIMIZED:
		return tacho_js_positions_of_optimized(js, &header->optimized, positions);
	default:
		return true;
	}
}

/* The place of the first compiled code that ends after an address. */
static size_t first_after(const struct tacho_js *js, uint64_t runtime_addr)
{
	size_t low = 0, high = js->compiled.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct tacho_js_code *code = js->compiled.items[middle];

		if (code->start + code->size <= runtime_addr)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* In the place of all that it overlaps. */
static struct tacho_js_code *insert(struct tacho_js *js, const struct tacho_js_code *code)
{
	struct tacho_js_code *kept =
		tacho_vec_reserve(&js->compiled, 1) ? tacho_js_keep(js, code, sizeof(*code)) : NULL;
	struct tacho_js_code **items = js->compiled.items;
	const size_t first = first_after(js, code->start);
	size_t end = first;

	if (!kept)
		return NULL;
	for (; end < js->compiled.count && items[end]->start < code->start + code->size; end++)
		kept->replaces |= items[end]->positions.function != code->positions.function;
	memmove(items + first + 1, items + end, (js->compiled.count - end) * sizeof(void *));
	js->compiled.count += first + 1 - end;
	return items[first] = kept;
}

/* The code that is at `pc` now, which may be `known`. */
static struct tacho_js_code *read_code(struct tacho_js *js, struct tacho_js_code *known,
				       uint64_t pc, uint64_t lowest, uint64_t closure)
{
	struct js_code_header header;

	if (!known || !read_header(js, known->start, pc, closure, &header)) {
		const uint64_t start = scan_back(js, pc, lowest);

		if (!start || !read_header(js, start, pc, closure, &header))
			return NULL;
	}
	if (known && known->start == header.code.start && known->size == header.code.size &&
	    known->tier == header.code.tier && known->identity == header.code.identity)
		return known;
	return read_positions(js, &header) ? insert(js, &header.code) : NULL;
}

struct tacho_js_code *tacho_js_code_last_read(const struct tacho_js *js, uint64_t pc)
{
	const size_t at = first_after(js, pc);

	return at < js->compiled.count && js->compiled.items[at]->start <= pc
		       ? js->compiled.items[at]
		       : NULL;
}

const struct tacho_js_code *tacho_js_code_at(struct tacho_js *js, uint64_t pc, uint64_t lowest,
					     uint64_t closure)
{
	struct tacho_js_code *known = tacho_js_code_last_read(js, pc);

	if (known && is_current(js, known, closure))
		return see(js, known);

	struct tacho_js_code *code = read_code(js, known, pc, lowest, closure);
	const struct tacho_js_code *confirmed = code ? confirm(js, code, closure) : NULL;

	return confirmed || code == known ? confirmed : last_known(js, known, closure);
}
