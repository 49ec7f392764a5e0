#include "runtime/v8/flow.h"

#include "runtime/x86.h"

#define WINDOW_BYTES 512
#define MAX_BUILTIN_STEPS 4000
#define MAX_COMPILED_STEPS 48
#define MAX_PROLOGUE_BYTES 48
#define MAX_SLOW_PATH_BYTES 128
#define NEAR_BRANCH_BYTES 6
#define MAX_TARGETS 256
#define MAX_PENDING 64
/* The words of the stack that are followed, on each side of the first stack pointer. */
#define REACH 64

/* A value is known by where it was at first: in a register, or in a word of the stack. */
enum {
	FIRST_WORD = TACHO_X86_REGISTERS,
	UNKNOWN = FIRST_WORD + REACH
};

struct js_path {
	uint64_t pc;
	int64_t top; /* the stack pointer, as an index in `stack` */
	uint8_t registers[TACHO_X86_REGISTERS + 1], stack[2 * REACH];
};

struct js_flow {
	struct tacho_js *js;
	bool is_builtin;
	unsigned steps_left;
	struct tacho_js_site likely; /* unless a path shows otherwise */

	uint64_t window_addr;
	size_t window_size;
	unsigned char window[WINDOW_BYTES];

	size_t target_count, pending_count;
	uint64_t targets[MAX_TARGETS];
	struct js_path pending[MAX_PENDING];
};

static struct tacho_x86_instruction fetch(struct js_flow *flow, uint64_t pc)
{
	if (pc - flow->window_addr >= flow->window_size ||
	    flow->window_size - (pc - flow->window_addr) < TACHO_X86_MAX_LENGTH) {
		flow->window_addr = pc;
		flow->window_size = tacho_js_read(flow->js, pc, flow->window, WINDOW_BYTES);
	}

	const size_t at = pc - flow->window_addr;

	return tacho_x86_decode(
		(struct tacho_cursor){ .pos = flow->window + at, .left = flow->window_size - at });
}

static uint8_t load(const struct js_path *path, int64_t index)
{
	return (uint64_t)index < sizeof(path->stack) ? path->stack[index] : UNKNOWN;
}

static void store(struct js_path *path, int64_t index, uint8_t value)
{
	if ((uint64_t)index < sizeof(path->stack))
		path->stack[index] = value;
}

static struct tacho_js_site frameless(uint8_t return_addr)
{
	if (return_addr == UNKNOWN)
		return (struct tacho_js_site){ .link = TACHO_JS_LINK_LOST };
	return return_addr < FIRST_WORD
		       ? (struct tacho_js_site){ .link = TACHO_JS_LINK_REGISTER,
						 .index = return_addr }
		       : (struct tacho_js_site){ .link = TACHO_JS_LINK_STACK,
						 .index = return_addr - FIRST_WORD };
}

/*
 * The stack pointer moves by an amount that is not known only to make or drop arguments, with the
 * return address in a register that is pushed afterwards. So such a move can be ignored.
 */
static void move_data(struct js_path *path, struct tacho_x86_instruction op)
{
	const int64_t words = op.value / (int64_t)TACHO_JS_WORD;
	const bool on_stack = op.base == TACHO_X86_RSP;
	const uint8_t operand = on_stack ? load(path, path->top + words) : UNKNOWN;

	if (op.kind == TACHO_X86_PUSH)
		store(path, --path->top, on_stack ? operand : path->registers[op.reg]);
	else if (op.kind == TACHO_X86_POP)
		path->registers[op.reg] = load(path, path->top++);
	else if (op.kind == TACHO_X86_LOAD)
		path->registers[op.reg] = operand;
	else if (op.kind == TACHO_X86_STORE && on_stack)
		store(path, path->top + words, path->registers[op.reg]);
	else if (op.kind == TACHO_X86_MOVE && op.reg == TACHO_X86_RSP)
		path->top += on_stack ? words : 0;
	else if (op.kind == TACHO_X86_MOVE)
		path->registers[op.reg] = op.value ? UNKNOWN : path->registers[op.base];
	path->registers[TACHO_X86_NO_REGISTER] = UNKNOWN;
}

static bool is_new_target(struct js_flow *flow, uint64_t pc)
{
	for (size_t i = 0; i < flow->target_count; i++)
		if (flow->targets[i] == pc)
			return false;
	if (flow->target_count == MAX_TARGETS)
		return false;
	flow->targets[flow->target_count++] = pc;
	return true;
}

/* What an instruction shows, if anything. */
static struct tacho_js_site judge(const struct js_flow *flow, const struct js_path *path,
				  struct tacho_x86_instruction op)
{
	const bool sets_fp = op.reg == TACHO_X86_RBP,
		   restores_fp = sets_fp && (op.kind == TACHO_X86_POP || op.kind == TACHO_X86_LOAD);

	if (op.kind == TACHO_X86_RETURN)
		return frameless(load(path, path->top));
	if (op.kind == TACHO_X86_MOVE && sets_fp && op.base == TACHO_X86_RSP)
		return frameless(load(path, path->top + 1));
	/* The deoptimizer and the thrower of an exception go to another frame. */
	if (op.kind == TACHO_X86_LOAD && op.reg == TACHO_X86_RSP && op.base != TACHO_X86_RSP &&
	    op.base != TACHO_X86_RBP)
		return frameless(UNKNOWN);
	if (restores_fp || op.kind == TACHO_X86_LEAVE ||
	    (op.kind == TACHO_X86_CALL && !flow->is_builtin))
		return (struct tacho_js_site){ .link = TACHO_JS_LINK_FRAME };
	return (struct tacho_js_site){ 0 };
}

static struct tacho_js_site follow(struct js_flow *flow, struct js_path path)
{
	for (; flow->steps_left; flow->steps_left--) {
		const struct tacho_x86_instruction op = fetch(flow, path.pc);
		const struct tacho_js_site site = judge(flow, &path, op);
		const uint64_t target = path.pc + op.length + (uint64_t)op.value;

		/* Perhaps a tail call or the next bytecode's handler, but a switch looks the same.
		 */
		if (op.kind == TACHO_X86_INDIRECT && flow->is_builtin &&
		    flow->likely.link == TACHO_JS_LINK_FRAME)
			flow->likely = frameless(load(&path, path.top));
		if (site.link || op.kind == TACHO_X86_INDIRECT || op.kind == TACHO_X86_STOP ||
		    (op.kind == TACHO_X86_JUMP && !is_new_target(flow, target)))
			return site;
		if (op.kind == TACHO_X86_BRANCH && flow->pending_count < MAX_PENDING &&
		    is_new_target(flow, target)) {
			flow->pending[flow->pending_count] = path;
			flow->pending[flow->pending_count++].pc = target;
		}
		move_data(&path, op);
		path.pc = op.kind == TACHO_X86_JUMP ? target : path.pc + op.length;
	}
	return (struct tacho_js_site){ 0 };
}

static struct tacho_js_site explore(struct tacho_js *js, uint64_t pc, bool is_builtin)
{
	struct js_flow flow;
	struct js_path *first = &flow.pending[0];

	flow.js = js;
	flow.is_builtin = is_builtin;
	flow.steps_left = is_builtin ? MAX_BUILTIN_STEPS : MAX_COMPILED_STEPS;
	flow.likely = (struct tacho_js_site){ .link = TACHO_JS_LINK_FRAME };
	flow.window_addr = flow.window_size = flow.target_count = 0;
	flow.pending_count = 1;
	first->pc = pc;
	first->top = REACH;
	for (size_t i = 0; i < sizeof(first->registers); i++)
		first->registers[i] = i < TACHO_X86_REGISTERS ? (uint8_t)i : UNKNOWN;
	for (size_t i = 0; i < sizeof(first->stack); i++)
		first->stack[i] = i < REACH ? UNKNOWN : (uint8_t)(FIRST_WORD + i - REACH);
	while (flow.pending_count) {
		const struct tacho_js_site site = follow(&flow, flow.pending[--flow.pending_count]);

		if (site.link || !flow.window_size)
			return site;
	}
	return flow.likely;
}

bool tacho_js_follows_dispatch(struct tacho_js *js, uint64_t pc)
{
	static const char dispatch[] =
		"\x4b\x8b\x0c\xd7\xff\xd1"; /* mov (%r15,%r10,8),%rcx; call *%rcx */
	char code[sizeof(dispatch) - 1];

	return tacho_js_read(js, pc - sizeof(code), code, sizeof(code)) == sizeof(code) &&
	       memcmp(code, dispatch, sizeof(code)) == 0;
}

struct tacho_js_site tacho_js_builtin_site(struct tacho_js *js, uint64_t pc)
{
	struct tacho_js_entry entry = tacho_js_cached(&js->builtin_sites, pc);
	struct tacho_js_site site;

	if (entry.key) {
		memcpy(&site, &entry.number, sizeof(site));
		return site;
	}
	site = explore(js, pc, true);
	site.dispatches = tacho_js_follows_dispatch(js, pc);
	entry.key = pc;
	memcpy(&entry.number, &site, sizeof(site));
	if (site.link)
		tacho_js_cache(js, &js->builtin_sites, entry);
	return site;
}

struct tacho_js_site tacho_js_compiled_site(struct tacho_js *js, uint64_t pc)
{
	return explore(js, pc, false);
}

bool tacho_js_precedes_prologue(struct tacho_js *js, uint64_t start, uint64_t pc)
{
	unsigned char bytes[MAX_PROLOGUE_BYTES];

	if (pc - start > sizeof(bytes) || tacho_js_read(js, start, bytes, pc - start) != pc - start)
		return false;
	for (struct tacho_cursor code = { .pos = bytes, .left = pc - start }; code.left;) {
		const struct tacho_x86_instruction op = tacho_x86_decode(code);

		if (op.kind == TACHO_X86_CALL || op.kind == TACHO_X86_STOP)
			return false;
		tacho_cursor_take(&code, op.length, 1);
	}
	return true;
}

uint64_t tacho_js_branch_to_slow_path(struct tacho_js *js, uint64_t pc)
{
	unsigned char bytes[MAX_SLOW_PATH_BYTES];
	const size_t size = tacho_js_read(js, pc, bytes, sizeof(bytes));
	struct tacho_cursor code = { .pos = bytes, .left = size };
	struct tacho_x86_instruction op;

	do {
		op = tacho_x86_decode(code);
		if (op.kind == TACHO_X86_STOP || op.kind == TACHO_X86_RETURN ||
		    op.kind == TACHO_X86_INDIRECT)
			return 0;
		tacho_cursor_take(&code, op.length, 1);
	} while (op.kind != TACHO_X86_JUMP);

	const uint64_t back = pc + size - code.left + (uint64_t)op.value;

	op = tacho_x86_decode((struct tacho_cursor){
		.pos = bytes,
		.left = tacho_js_read(js, back - NEAR_BRANCH_BYTES, bytes, NEAR_BRANCH_BYTES) });
	return op.kind == TACHO_X86_BRANCH && op.length == NEAR_BRANCH_BYTES &&
			       pc - (back + (uint64_t)op.value) < MAX_SLOW_PATH_BYTES
		       ? back - NEAR_BRANCH_BYTES
		       : 0;
}
