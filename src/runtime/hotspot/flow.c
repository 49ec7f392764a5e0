#include "runtime/hotspot/flow.h"

/* Instructions to look at: some intrinsics are unrolled, and the interpreter's paths are short. */
#define MAX_NODES 4096
#define MAX_COMPILED_NODES 512
#define MAX_INTERPRETER_NODES 96
#define MAX_STEPS 160
#define WINDOW_BYTES 1024
#define WINDOWS 4
/* In javac, a descriptor that is further ahead is more often another line's than this one's. */
#define CLOSE_INSTRUCTIONS 12
#define MAX_SWEEP_BYTES 4096
#define MAX_GUARDS 4
#define MAX_TRAP_INSTRUCTIONS 24

struct flow_node {
	uint32_t offset; /* in the blob's code */
	uint16_t parent;
	struct tacho_x86_instruction instruction;
};

/* A search by breadth, so that the first goal that it meets is the nearest. */
struct flow_search {
	const struct tacho_jvm *vm;
	const struct tacho_jvm_blob *blob;
	size_t count, limit;
	enum tacho_jvm_goal goal;
	const struct flow_node *last; /* where the goal is */
	const struct tacho_jvm_pc_desc *nearest;
	const struct flow_node *described; /* by `nearest` */

	struct flow_node nodes[MAX_NODES];
	uint16_t by_offset[2 * MAX_NODES]; /* a hash table of node numbers, from 1 */
	struct {
		uint64_t start;
		size_t size;
		unsigned char bytes[WINDOW_BYTES + TACHO_X86_MAX_LENGTH];
	} windows[WINDOWS];
};

static struct tacho_x86_instruction decode_at(struct flow_search *search, uint64_t pc)
{
	const struct tacho_runtime_target *target = search->vm->target;
	const size_t at = pc % WINDOW_BYTES;
	__typeof__(&search->windows[0]) window = &search->windows[pc / WINDOW_BYTES % WINDOWS];

	if (window->start != pc - at) {
		window->start = pc - at;
		window->size =
			target->read(target, window->start, window->bytes, sizeof(window->bytes));
	}
	return tacho_x86_decode((struct tacho_cursor){
		.pos = window->bytes + at, .left = window->size - TACHO_MIN(at, window->size) });
}

static void reach(struct flow_search *search, const struct flow_node *node,
		  enum tacho_jvm_goal goal)
{
	if (!search->goal || (search->goal == TACHO_JVM_TAIL_JUMP && goal != search->goal)) {
		search->goal = goal;
		search->last = node;
	}
}

/* False if the address is not in the blob. */
static bool visit(struct flow_search *search, const struct flow_node *from, uint64_t pc)
{
	const struct tacho_jvm_span *code = &search->blob->code;
	const uint32_t offset = (uint32_t)(pc - code->start);
	const size_t slots = 2 * search->limit;
	size_t slot = (size_t)offset * 7 % slots;

	if (pc < code->start || pc >= code->end)
		return false;
	for (; search->by_offset[slot]; slot = (slot + 1) % slots)
		if (search->nodes[search->by_offset[slot] - 1].offset == offset)
			return true;
	if (search->count < search->limit) {
		search->nodes[search->count++] =
			(struct flow_node){ .offset = offset,
					    .parent = (uint16_t)(from - search->nodes) };
		search->by_offset[slot] = (uint16_t)search->count;
	}
	return true;
}

/* These return whether the path goes on past the node. */

static bool examine_interpreter(struct flow_search *search, const struct flow_node *node)
{
	const struct tacho_x86_instruction *instruction = &node->instruction;

	if (instruction->kind == TACHO_X86_MOVE && instruction->reg == TACHO_X86_RBP &&
	    instruction->base == TACHO_X86_RSP)
		reach(search, node, TACHO_JVM_METHOD_ENTRY);
	if (instruction->kind == TACHO_X86_INDIRECT && instruction->reg != TACHO_X86_NO_REGISTER)
		reach(search, node, TACHO_JVM_JUMP_BACK);
	/* Code that has yet to leave its frame has one. */
	return instruction->kind != TACHO_X86_LEAVE && instruction->kind != TACHO_X86_INDIRECT &&
	       instruction->kind != TACHO_X86_RETURN;
}

static bool examine_compiled(struct flow_search *search, const struct flow_node *node, uint64_t pc,
			     uint64_t next)
{
	const struct tacho_jvm_blob *blob = search->blob;
	/* A call is described at its end; a poll, or an access that may trap, at its start. */
	const struct tacho_jvm_pc_desc *desc =
		node->instruction.kind == TACHO_X86_CALL ? tacho_jvm_desc_at(blob, next) : NULL;

	if (!desc && !blob->debug_info->is_dense)
		desc = tacho_jvm_desc_at(blob, pc);
	if (desc || pc == blob->frame_complete)
		reach(search, node, TACHO_JVM_FULL_FRAME);
	if (!search->nearest) {
		search->nearest = desc;
		search->described = node;
	}
	return !desc;
}

static void expand(struct flow_search *search, struct flow_node *node)
{
	const uint64_t pc = search->blob->code.start + node->offset;
	const struct tacho_x86_instruction instruction = node->instruction = decode_at(search, pc);
	const uint64_t next = pc + instruction.length,
		       target = next + (uint64_t)(int64_t)instruction.value;
	const enum tacho_jvm_blob_kind kind = search->blob->kind;

	if (instruction.kind == TACHO_X86_STOP ||
	    (kind == TACHO_JVM_INTERPRETER && !examine_interpreter(search, node)) ||
	    (kind == TACHO_JVM_COMPILED && !examine_compiled(search, node, pc, next)))
		return;
	switch (instruction.kind) {
	case TACHO_X86_RETURN:
		reach(search, node, TACHO_JVM_RETURN);
		break;
	case TACHO_X86_INDIRECT:
		/* In a compiled method, it is a switch. */
		if (kind != TACHO_JVM_COMPILED)
			reach(search, node, TACHO_JVM_TAIL_JUMP);
		break;
	case TACHO_X86_JUMP:
		if (!visit(search, node, target) && kind != TACHO_JVM_INTERPRETER)
			reach(search, node, TACHO_JVM_TAIL_JUMP);
		break;
	default:
		visit(search, node, next);
		if (instruction.kind == TACHO_X86_BRANCH)
			visit(search, node, target);
	}
}

static bool moves_stack(const struct tacho_x86_instruction *instruction)
{
	const bool from_sp = instruction->base == TACHO_X86_RSP;

	switch (instruction->kind) {
	case TACHO_X86_PUSH:
	case TACHO_X86_POP:
	case TACHO_X86_LEAVE:
		return true;
	case TACHO_X86_MOVE:
	case TACHO_X86_AND:
		return instruction->reg == TACHO_X86_RSP || from_sp;
	case TACHO_X86_LOAD:
	case TACHO_X86_STORE:
		return instruction->reg == TACHO_X86_RSP ||
		       (instruction->reg == TACHO_X86_RBP && from_sp);
	default:
		return false;
	}
}

static struct tacho_jvm_path trace_back(struct tacho_jvm *vm, const struct flow_search *search)
{
	struct tacho_x86_instruction steps[MAX_STEPS];
	size_t first = MAX_STEPS;

	if (!search->goal)
		return (struct tacho_jvm_path){ 0 };
	for (const struct flow_node *node = search->last; node != search->nodes;) {
		node = &search->nodes[node->parent];
		if (!moves_stack(&node->instruction))
			continue;
		if (!first)
			return (struct tacho_jvm_path){ 0 };
		steps[--first] = node->instruction;
	}

	const size_t count = MAX_STEPS - first;
	void *copy = count ? tacho_jvm_alloc(vm, count, sizeof(*steps)) : NULL;

	if (count && !copy)
		return (struct tacho_jvm_path){ 0 };
	return (struct tacho_jvm_path){ count ? memcpy(copy, steps + first, count * sizeof(*steps))
					      : NULL,
					(uint16_t)count, (uint8_t)search->goal,
					search->last->instruction.reg };
}

/* A check that fails, as of an array's bounds, branches to a call of the VM that is described. */
static const struct tacho_jvm_pc_desc *trap_at(struct flow_search *search, uint64_t pc)
{
	for (size_t i = 0; i < MAX_TRAP_INSTRUCTIONS; i++) {
		const struct tacho_x86_instruction instruction = decode_at(search, pc);

		pc += instruction.length;
		if (instruction.kind == TACHO_X86_CALL)
			return tacho_jvm_desc_at(search->blob, pc);
		if (instruction.kind == TACHO_X86_JUMP)
			pc += (uint64_t)(int64_t)instruction.value;
		else if (instruction.kind > TACHO_X86_CALL)
			break;
	}
	return NULL;
}

/* The last safepoint or check in the straight code before an address. */
static const struct tacho_jvm_pc_desc *desc_behind(struct flow_search *search, uint64_t pc)
{
	const struct tacho_jvm_blob *blob = search->blob;
	const struct tacho_jvm_pc_desc *desc = tacho_jvm_desc_until(blob, pc);
	uint64_t at = desc ? blob->code.start + (uint32_t)desc->pc_offset : blob->frame_complete;
	uint64_t guards[MAX_GUARDS];
	size_t count = 0;

	if (pc - at > MAX_SWEEP_BYTES)
		return NULL;
	while (at < pc) {
		const struct tacho_x86_instruction instruction = decode_at(search, at);

		if (!instruction.length)
			return NULL;
		at += instruction.length;
		if (instruction.kind == TACHO_X86_BRANCH) {
			guards[count++ % MAX_GUARDS] = at + (uint64_t)(int64_t)instruction.value;
		} else if (instruction.kind > TACHO_X86_BRANCH) {
			desc = NULL;
			count = 0;
		}
	}
	for (size_t i = 1; i <= TACHO_MIN(count, MAX_GUARDS); i++) {
		const struct tacho_jvm_pc_desc *trap =
			trap_at(search, guards[(count - i) % MAX_GUARDS]);

		if (trap)
			return trap;
	}
	return desc;
}

static struct tacho_jvm_neighbours find_neighbours(struct flow_search *search, uint64_t pc)
{
	size_t distance = 0;

	if (!search->nearest)
		return (struct tacho_jvm_neighbours){ 0 };
	for (const struct flow_node *node = search->described; node != search->nodes; distance++)
		node = &search->nodes[node->parent];

	/* A poll ends a loop, and stands for all of it. */
	const bool is_close = distance <= CLOSE_INSTRUCTIONS ||
			      search->described->instruction.kind == TACHO_X86_TEST;

	return (struct tacho_jvm_neighbours){ is_close ? search->nearest : desc_behind(search, pc),
					      search->nearest };
}

struct tacho_jvm_path tacho_jvm_path_find(struct tacho_jvm *vm, const struct tacho_jvm_blob *blob,
					  uint64_t pc, struct tacho_jvm_neighbours *out_neighbours)
{
	TACHO_AUTOFREE struct flow_search *search = malloc(sizeof(*search));

	if (!search)
		return (struct tacho_jvm_path){ 0 };
	memset(search, 0, offsetof(struct flow_search, nodes));
	search->vm = vm;
	search->blob = blob;
	search->limit = blob->kind == TACHO_JVM_COMPILED      ? MAX_COMPILED_NODES
			: blob->kind == TACHO_JVM_INTERPRETER ? MAX_INTERPRETER_NODES
							      : MAX_NODES;
	memset(search->by_offset, 0, 2 * search->limit * sizeof(*search->by_offset));
	for (size_t i = 0; i < WINDOWS; i++)
		search->windows[i].start = UINT64_MAX;
	visit(search, search->nodes, pc);
	for (size_t i = 0; i < search->count; i++) {
		expand(search, &search->nodes[i]);
		if (search->goal && search->goal != TACHO_JVM_TAIL_JUMP &&
		    (search->nearest || !out_neighbours))
			break;
	}
	if (out_neighbours)
		*out_neighbours = find_neighbours(search, pc);
	return trace_back(vm, search);
}

void tacho_jvm_machine_init(struct tacho_jvm_machine *machine,
			    const struct tacho_frame_state *frame)
{
	static const uint8_t dwarf[TACHO_X86_REGISTERS] = { 0, 2, 1,  3,  7,  6,  4,  5,
							    8, 9, 10, 11, 12, 13, 14, 15 };

	machine->frame = frame;
	machine->write_count = 0;
	machine->copy_ended = false;
	machine->values[TACHO_X86_NO_REGISTER] = 0;
	for (size_t i = 0; i < TACHO_X86_REGISTERS; i++)
		machine->values[i] = frame->known >> dwarf[i] & 1 ? frame->values[dwarf[i]] : 0;
}

uint64_t tacho_jvm_machine_load(struct tacho_jvm_machine *machine, uint64_t address)
{
	uint64_t value = 0;

	for (size_t i = machine->write_count; i--;)
		if (machine->writes[i].address == address)
			return machine->writes[i].value;
	machine->copy_ended |=
		tacho_frame_load(machine->frame, address, &value) == TACHO_STACK_COPY_ENDED;
	return value;
}

static void store(struct tacho_jvm_machine *machine, uint64_t address, uint64_t value)
{
	if (machine->write_count < TACHO_COUNT(machine->writes)) {
		machine->writes[machine->write_count].address = address;
		machine->writes[machine->write_count++].value = value;
	}
}

static void pop(struct tacho_jvm_machine *machine, unsigned reg)
{
	uint64_t *sp = &machine->values[TACHO_X86_RSP];
	const uint64_t value = tacho_jvm_machine_load(machine, *sp);

	*sp += sizeof(value);
	machine->values[reg] = value;
}

void tacho_jvm_machine_run(struct tacho_jvm_machine *machine, const struct tacho_jvm_path *path)
{
	uint64_t *values = machine->values;

	for (size_t i = 0; i < path->step_count; i++) {
		const struct tacho_x86_instruction *step = &path->steps[i];
		const uint64_t constant = (uint64_t)(int64_t)step->value,
			       address = values[step->base] ? values[step->base] + constant : 0,
			       value = values[step->reg];

		switch (step->kind) {
		case TACHO_X86_PUSH:
			store(machine, values[TACHO_X86_RSP] -= sizeof(value), value);
			break;
		case TACHO_X86_LEAVE:
			values[TACHO_X86_RSP] = values[TACHO_X86_RBP];
			pop(machine, TACHO_X86_RBP);
			break;
		case TACHO_X86_POP:
			pop(machine, step->reg);
			break;
		case TACHO_X86_MOVE:
			values[step->reg] = address;
			break;
		case TACHO_X86_AND:
			values[step->reg] &= constant;
			break;
		case TACHO_X86_LOAD:
			values[step->reg] = tacho_jvm_machine_load(machine, address);
			break;
		default:
			store(machine, address, value);
		}
		values[TACHO_X86_NO_REGISTER] = 0;
	}
}
