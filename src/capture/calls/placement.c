#include "capture/calls/placement.h"

#include <elf.h>
#include <inttypes.h>

#include "binary/code.h"
#include "binary/elf/find_function.h"
#include "binary/elf/gopclntab.h"
#include "capture/calls/body.h"
#include "stack/arch.h"

/* Each probe takes a descriptor for each CPU, and the kernel is slow to remove one. */
#define MAX_TAIL_CALLEES 6
#define MAX_CALL_SITES 16
#define MAX_PARTS 64
#define MAX_PROBES 256
#define GO_PROLOGUE_BYTES 32

struct placed_part {
	struct tacho_body body;
	uint64_t entry; /* the offset of its probe; 0 unless it is a function of its own */
};

struct placer {
	const struct tacho_image *image;
	const struct tacho_arch *cpu;
	struct tacho_disassembler *disassembler;
	struct placed_part parts[MAX_PARTS];
	size_t part_count, tail_callees, call_sites;
	bool escapes;
	struct tacho_placement *out;
};

static void placer_fini(struct placer *placer)
{
	for (size_t i = 0; i < placer->part_count; i++)
		tacho_body_fini(&placer->parts[i].body);
	tacho_disassembler_free(placer->disassembler);
}

void tacho_placement_fini(struct tacho_placement *placement)
{
	tacho_vec_fini(&placement->probes);
}

static struct tacho_error *refuse_at(const struct placer *placer, const char *what, uint64_t offset)
{
	return tacho_error_new(TACHO_ERR_UNSUPPORTED, "time a function that calls it",
			       "%s at 0x%" PRIx64, what,
			       tacho_image_code_addr(placer->image, offset));
}

static struct tacho_error *add_probe(struct placer *placer, const struct tacho_op *op,
				     enum tacho_probe_role role)
{
	if (!op->can_probe)
		return refuse_at(placer, "the kernel cannot probe the instruction", op->offset);
	tacho_vec_each(probe, &placer->out->probes) {
		if (probe->offset == op->offset) {
			probe->roles |= role;
			return NULL;
		}
	}
	if (placer->out->probes.count == MAX_PROBES)
		return tacho_error_new(TACHO_ERR_LIMIT, "time a function that calls it",
				       "it needs too many probes (maximum %d)", MAX_PROBES);

	const uint64_t from_entry = tacho_image_code_addr(placer->image, op->offset) -
				    tacho_image_code_addr(placer->image, placer->parts[0].entry);
	return tacho_vec_push(&placer->out->probes,
			      (struct tacho_placed_probe){ op->offset, role, (int64_t)from_entry })
		       ? NULL
		       : tacho_error_no_memory();
}

/* Whether the stack is as a call left it. Without unwind rules, it may be. */
static bool may_be_frameless(const struct placer *placer, uint64_t offset)
{
	const int32_t pushed = placer->cpu->link == TACHO_CFI_PC ? sizeof(uint64_t) : 0;
	struct tacho_cfi_row row;

	if (!tacho_image_cfi_row(placer->image, offset, &row))
		return true;
	for (const struct tacho_cfi_rule *rule = row.rules; rule < row.rules + row.count; rule++)
		if (rule->target == TACHO_CFI_CFA)
			return rule->base == placer->cpu->sp && rule->offset == pushed &&
			       !rule->load && !rule->op_count;
	return true;
}

/* Leaves `out` empty for code that is refused. */
static struct tacho_error *try_body(struct placer *placer, uint64_t offset, struct tacho_body *out)
{
	TACHO_SCOPED(tacho_error) err =
		tacho_body_init(out, placer->image, placer->disassembler, offset);

	if (err || !tacho_body_op(out, offset)) {
		tacho_body_fini(out);
		*out = (struct tacho_body){ 0 };
	}
	return err && tacho_error_code(err) != TACHO_ERR_UNSUPPORTED ? TACHO_STEAL(err) : NULL;
}

static bool is_tail_callee(const struct placer *placer, const struct tacho_body *body,
			   uint64_t target)
{
	const struct tacho_symbol *symbol = tacho_image_symbol(placer->image, target);

	return target == body->start && may_be_frameless(placer, target) &&
	       !(symbol && strstr(symbol->linker_name, ".cold"));
}

/* The part that holds the target of a jump, which is added if it is new; NULL if it cannot be. */
static struct tacho_error *follow(struct placer *placer, uint64_t target,
				  const struct placed_part **out)
{
	TACHO_LOCAL(tacho_body) body = { 0 };
	const struct tacho_op *entry = NULL;
	uint64_t stubs, stubs_end;

	for (*out = placer->parts; *out < placer->parts + placer->part_count; ++*out)
		if (tacho_body_holds(&(*out)->body, target))
			return tacho_body_op(&(*out)->body, target)
				       ? NULL
				       : refuse_at(placer,
						   "it jumps into the middle of an instruction,",
						   target);
	*out = NULL;
	if (placer->part_count == MAX_PARTS ||
	    tacho_image_stubs(placer->image, target, &stubs, &stubs_end))
		return NULL;
	TACHO_TRY(try_body(placer, target, &body));
	if (!body.ops.count)
		return NULL;
	if (is_tail_callee(placer, &body, target)) {
		entry = tacho_body_probe_from(&body, body.ops.items);
		if (!entry || placer->tail_callees == MAX_TAIL_CALLEES)
			return NULL;
		placer->tail_callees++;
		TACHO_TRY(add_probe(placer, entry, TACHO_PROBE_TAIL_ENTRY));
	}
	*out = &placer->parts[placer->part_count];
	placer->parts[placer->part_count++] =
		(struct placed_part){ body, entry ? entry->offset : 0 };
	body = (struct tacho_body){ 0 };
	return NULL;
}

/* A probe cannot tell whether a branch is taken, so then only the callers see the call end. */
static struct tacho_error *place_escape(struct placer *placer, const struct tacho_op *op)
{
	if (!may_be_frameless(placer, op->offset))
		return NULL;
	placer->escapes = true;
	return op->kind != TACHO_OP_BRANCH && op->can_probe
		       ? add_probe(placer, op, TACHO_PROBE_ESCAPE)
		       : NULL;
}

static struct tacho_error *place_jump(struct placer *placer, const struct tacho_body *body,
				      const struct tacho_op *op)
{
	const struct placed_part *part;

	TACHO_TRY(follow(placer, op->target, &part));
	if (!part)
		return place_escape(placer, op);
	if (op->target > part->entry)
		return NULL;
	TACHO_TRY(add_probe(placer, op, TACHO_PROBE_JUMP));

	const struct tacho_op *next = tacho_body_probe_from(body, op + 1);
	return op->kind == TACHO_OP_BRANCH && next ? add_probe(placer, next, TACHO_PROBE_NOT_TAKEN)
						   : NULL;
}

static struct tacho_error *place_exits(struct placer *placer, const struct tacho_body *body)
{
	tacho_vec_each(op, &body->ops) {
		if (op->kind == TACHO_OP_RETURN)
			TACHO_TRY(add_probe(placer, op, TACHO_PROBE_RETURN));
		else if (op->kind == TACHO_OP_JUMP || op->kind == TACHO_OP_BRANCH)
			TACHO_TRY(place_jump(placer, body, op));
		else if (op->kind == TACHO_OP_INDIRECT && !placer->out->is_go)
			TACHO_TRY(place_escape(placer, op));
	}
	return NULL;
}

static bool is_direct_jump(const struct tacho_op *op)
{
	return op->kind == TACHO_OP_JUMP || op->kind == TACHO_OP_BRANCH;
}

static struct tacho_error *place_bypasses(struct placer *placer, const struct tacho_body *body,
					  uint64_t site)
{
	tacho_vec_each(op, &body->ops)
		if (is_direct_jump(op) && op->target == site)
			TACHO_TRY(add_probe(placer, op, TACHO_PROBE_BYPASS));
	return NULL;
}

/* A handler of exceptions, which is often in a cold part, may jump to where the call returns. */
static struct tacho_error *place_call_site(struct placer *placer, uint64_t call)
{
	TACHO_LOCAL(tacho_body) caller = { 0 };
	TACHO_LOCAL(tacho_body) cold = { 0 };

	TACHO_TRY(try_body(placer, call, &caller));

	const struct tacho_op *op = tacho_body_op(&caller, call);
	if (!op || op->kind != TACHO_OP_CALL || op == tacho_vec_last(&caller.ops) ||
	    !op[1].can_probe)
		return NULL;
	placer->call_sites++;
	TACHO_TRY(add_probe(placer, op + 1, TACHO_PROBE_RETURNED));
	TACHO_TRY(place_bypasses(placer, &caller, op[1].offset));
	tacho_vec_each(jump, &caller.ops) {
		if (!is_direct_jump(jump) || tacho_body_holds(&caller, jump->target) ||
		    tacho_body_holds(&cold, jump->target) || may_be_frameless(placer, jump->offset))
			continue;
		tacho_body_fini(&cold);
		TACHO_TRY(try_body(placer, jump->target, &cold));
		TACHO_TRY(place_bypasses(placer, &cold, op[1].offset));
	}
	return NULL;
}

/* After a tail call that cannot be followed, the call ends where its caller goes on. */
static struct tacho_error *place_call_sites(struct placer *placer)
{
	const struct tacho_bytes file = tacho_image_code(placer->image, 0, UINT64_MAX);
	const uint64_t start = placer->parts[0].body.start;

	for (size_t at = 0; at < file.size && placer->call_sites < MAX_CALL_SITES;
	     at += placer->cpu->code_alignment) {
		const struct tacho_branch branch = placer->cpu->branch_at(file, at);

		if (branch.kind == TACHO_BRANCH_CALL && at + (uint64_t)branch.distance == start)
			TACHO_TRY(place_call_site(placer, at));
	}
	return NULL;
}

/* Since Go 1.17, a prologue on x86-64 checks the stack's limit through r14, the goroutine. */
static bool has_goroutine_register(struct placer *placer, uint64_t offset)
{
	struct tacho_instruction instruction = { 0 };

	for (uint64_t end = offset + GO_PROLOGUE_BYTES; offset < end && !instruction.flow;
	     offset += instruction.size) {
		const struct tacho_bytes code = tacho_image_code(placer->image, offset, end);

		if (!code.size)
			break;
		tacho_disassemble(placer->disassembler, code, offset, &instruction);
		if (strstr(instruction.text, "(%r14)") || strstr(instruction.text, "[x28"))
			return true;
	}
	return false;
}

static struct tacho_error *place_go_panic(struct placer *placer)
{
	TACHO_LOCAL(tacho_body) body = { 0 };
	uint64_t offset;
	TACHO_SCOPED(tacho_error) missing = tacho_image_find_function(
		placer->image, placer->image->name, "runtime.gopanic", &offset);

	if (!missing && has_goroutine_register(placer, offset))
		TACHO_TRY(try_body(placer, offset, &body));
	if (!body.ops.count)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, "build it with Go 1.17 or later",
				       "its goroutines cannot be told apart");
	return add_probe(placer, body.ops.items, TACHO_PROBE_PANIC);
}

static struct tacho_error *place_entry(struct placer *placer, uint64_t offset)
{
	struct placed_part *part = &placer->parts[placer->part_count++];

	TACHO_TRY(tacho_body_init(&part->body, placer->image, placer->disassembler, offset));
	if (part->body.start != offset)
		return refuse_at(placer, "it is part of the function", part->body.start);

	const struct tacho_op *entry = tacho_body_probe_from(&part->body, part->body.ops.items);
	if (!entry)
		entry = part->body.ops.items;
	part->entry = entry->offset;
	return add_probe(placer, entry, TACHO_PROBE_ENTRY);
}

static bool can_end(const struct tacho_placement *placement)
{
	tacho_vec_each(probe, &placement->probes)
		if (probe->roles & (TACHO_PROBE_RETURN | TACHO_PROBE_ESCAPE | TACHO_PROBE_RETURNED))
			return true;
	return false;
}

struct tacho_error *tacho_placement_init(struct tacho_placement *placement,
					 const struct tacho_image *image, uint64_t offset)
{
	const uint16_t machine = tacho_image_machine(image, offset);
	TACHO_LOCAL(placer)
	placer = { .image = image,
		   .cpu = tacho_arch_find(machine == EM_AARCH64 ? "aarch64" : "x86_64"),
		   .out = placement };
	struct tacho_go_frame go;

	*placement = (struct tacho_placement){ .is_go = tacho_go_frame(image, offset, &go) };
	TACHO_TRY(tacho_disassembler_new(machine, false, &placer.disassembler));
	TACHO_TRY(place_entry(&placer, offset));
	for (size_t i = 0; i < placer.part_count; i++)
		TACHO_TRY(place_exits(&placer, &placer.parts[i].body));
	if (placement->is_go)
		TACHO_TRY(place_go_panic(&placer));
	else if (placer.escapes)
		TACHO_TRY(place_call_sites(&placer));
	return can_end(placement)
		       ? NULL
		       : tacho_error_new(TACHO_ERR_UNSUPPORTED, "time a function that it calls",
					 "it has no instruction that returns");
}
