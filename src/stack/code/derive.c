/*
 * Follow a path from the instruction to a return: what it pops shows where the caller's registers
 * are, and no symbol is needed. Where there is no such path, as in an endless loop or before a jump
 * through a pointer, follow one from the function's entry until the two meet.
 */
#include "stack/code/derive.h"

#include "binary/code.h"
#include "stack/code/caller.h"

#define MAX_NODES 16384
#define MAX_EXITS 16
/* In code without symbols: how far back to look for the entry, and how many to try. */
#define NEAREST_ENTRY_BYTES 1024
#define FARTHEST_ENTRY_BYTES (256 * 1024)
#define MAX_ENTRIES 8
#define MAX_PROLOGUE_NODES 256
/* A program's or a thread's first call comes this soon. */
#define MAX_START_NODES 48
#define MAX_CLONE_BYTES 32

struct derivation {
	const struct tacho_derive_opts *opts;
	const struct tacho_arch *cpu;
	struct tacho_paths ahead;
};

static struct tacho_paths paths_of(const struct tacho_derive_opts *opts, enum tacho_doubt max_doubt,
				   uint32_t max_nodes, uint64_t from)
{
	struct tacho_paths paths = { opts->code, opts->callees, max_doubt, max_nodes, .depth = 0 };

	tacho_paths_start(&paths, from);
	return paths;
}

static bool make_row(const struct derivation *d, const struct tacho_effects *ahead,
		     const struct tacho_caller *caller, struct tacho_cfi_row *out)
{
	/* A call in progress has overwritten the link register. */
	return tacho_calls_fit(ahead, caller->registers[d->cpu->sp]) &&
	       tacho_caller_row(d->cpu, caller, out) &&
	       !(d->opts->is_in_call && out->rules[1].base == d->cpu->link);
}

static bool try_exit(const struct derivation *d, uint32_t id, const struct tacho_insn *exit,
		     struct tacho_cfi_row *out)
{
	const bool returns = exit->flow == TACHO_INSN_RETURN;
	/* On AArch64 these two are kept for jumps between functions. */
	const bool is_tail_call = exit->aim == TACHO_AIM_SLOT ||
				  (d->cpu->link != TACHO_CFI_PC && (exit->through | 1) == 17);
	struct tacho_effects ahead;
	struct tacho_caller caller;

	if (!tacho_effects_of(&d->ahead, id, &ahead) ||
	    !(returns || is_tail_call || ahead.restores))
		return false;
	tacho_caller_at_exit(&ahead, returns ? exit->through : d->cpu->link, &caller);
	return make_row(d, &ahead, &caller, out);
}

/* The doubt of the first path to give a row. */
static enum tacho_doubt find_exit(struct derivation *d, struct tacho_cfi_row *out)
{
	struct tacho_insn at;
	unsigned tried = 0;

	for (uint32_t id; (id = tacho_paths_next(&d->ahead, &at)) != TACHO_NO_ID;) {
		const bool may_leave = at.flow == TACHO_INSN_JUMP &&
				       (at.aim == TACHO_AIM_SLOT || at.aim == TACHO_AIM_POINTER);

		if ((at.flow == TACHO_INSN_RETURN || may_leave) && tried++ < MAX_EXITS &&
		    try_exit(d, id, &at, out))
			return (enum tacho_doubt)tacho_paths_at(&d->ahead, id)->doubt;
	}
	return TACHO_DOUBT_NEVER;
}

/* The node of `ahead` for an instruction. Its first, a call, may have been found without a prefix.
 */
static uint32_t node_ahead(const struct derivation *d, uint64_t offset,
			   const struct tacho_insn *instruction)
{
	if (d->opts->is_in_call && d->opts->offset - offset < instruction->length)
		return 0;

	const struct tacho_path_node *node = tacho_table_find(&d->ahead.nodes, &offset);

	return node ? tacho_table_id(&d->ahead.nodes, node) : TACHO_NO_ID;
}

static enum tacho_doubt meet_from(const struct derivation *d, uint64_t entry,
				  struct tacho_cfi_row *out)
{
	TACHO_LOCAL(tacho_paths) paths = paths_of(d->opts, TACHO_DOUBT_LAYOUT, MAX_NODES, entry);
	const struct tacho_value caller_sp = {
		d->cpu->sp, 0, { d->cpu->link == TACHO_CFI_PC ? d->cpu->word : 0 }
	};
	enum tacho_doubt best = TACHO_DOUBT_NEVER;
	struct tacho_effects behind, ahead;
	struct tacho_insn at;
	struct tacho_caller caller;
	struct tacho_cfi_row row;
	unsigned tried = 0;

	for (uint32_t id; best > TACHO_DOUBT_UNKNOWN_CALL && tried < MAX_EXITS &&
			  (id = tacho_paths_next(&paths, &at)) != TACHO_NO_ID;) {
		const struct tacho_path_node *node = tacho_paths_at(&paths, id);
		const uint32_t met = node_ahead(d, node->offset, &at);

		if (met == TACHO_NO_ID)
			continue;

		const enum tacho_doubt doubt =
			TACHO_MAX(node->doubt, tacho_paths_at(&d->ahead, met)->doubt);

		if (doubt >= best)
			continue;
		tried++;
		if (!tacho_effects_of(&paths, id, &behind) ||
		    !tacho_calls_fit(&behind, caller_sp) ||
		    !tacho_effects_of(&d->ahead, met, &ahead))
			continue;
		tacho_caller_at_meeting(&behind, &ahead, &caller);
		if (make_row(d, &ahead, &caller, &row)) {
			memcpy(out, &row, sizeof(row));
			best = doubt;
		}
	}
	return best;
}

enum prologue {
	NO_PROLOGUE,
	NO_SIGN, /* of a leaf, which needs none */
	PROLOGUE
};

/* Before its first call, a function aligns the stack or saves the link register. */
static enum prologue prologue_at(const struct derivation *d, uint64_t offset)
{
	TACHO_LOCAL(tacho_paths)
	paths = paths_of(d->opts, TACHO_DOUBT_NONE, MAX_PROLOGUE_NODES, offset);
	const struct tacho_arch *cpu = d->cpu;
	struct tacho_insn at = { 0 };
	struct tacho_effects effects;
	uint32_t last = 0;
	size_t saved = 0;
	int64_t depth;

	for (uint32_t id;
	     at.flow != TACHO_INSN_CALL && (id = tacho_paths_next(&paths, &at)) != TACHO_NO_ID;)
		last = id;
	if (!paths.nodes.count || !tacho_effects_of(&paths, last, &effects))
		return NO_PROLOGUE;
	for (size_t i = 0; i < effects.stored_count; i++) {
		const struct tacho_stored *stored = &effects.stored[i];

		saved += stored->address.base == cpu->sp && stored->address.offsets[0] < 0 &&
			 !stored->value.loads && stored->value.base < TACHO_CFI_REGISTERS &&
			 (cpu->link == TACHO_CFI_PC ? cpu->preserved >> stored->value.base & 1
						    : stored->value.base == cpu->link);
	}
	if (!tacho_value_distance((struct tacho_value){ .base = cpu->sp },
				  effects.registers[cpu->sp], &depth))
		return saved ? PROLOGUE : NO_PROLOGUE;
	if (at.flow != TACHO_INSN_CALL)
		return depth < 0 ? NO_PROLOGUE : saved ? PROLOGUE : NO_SIGN;
	if (cpu->link != TACHO_CFI_PC)
		return saved ? PROLOGUE : NO_PROLOGUE;
	return depth > 0 && (depth + cpu->word) % 16 == 0 ? PROLOGUE : NO_PROLOGUE;
}

typedef TACHO_VEC(uint64_t) offset_list;

/*
 * The instructions that nothing runs on into, from the last known entry up to ours. False if no
 * entry is known that near.
 */
static bool list_block_starts(const struct tacho_derive_opts *opts, uint64_t reach,
			      offset_list *out)
{
	const struct tacho_machine_code *code = opts->code;
	const uint64_t from = opts->offset - TACHO_MIN(reach, opts->offset - code->start);
	bool is_reached = from != code->start, has_entry = false, follows_call = false;
	struct tacho_insn at;

	out->count = 0;
	for (uint64_t offset = from; offset <= opts->offset; offset += at.length) {
		tacho_machine_code_decode(code, offset, &at);
		if (at.flow == TACHO_INSN_PADDING || at.flow == TACHO_INSN_STOP) {
			is_reached &= at.flow == TACHO_INSN_PADDING && !follows_call;
			continue;
		}
		if ((!is_reached || follows_call) && tacho_machine_code_is_entry(code, offset)) {
			out->count = 0;
			has_entry = true;
			is_reached = false;
		}
		if ((!is_reached || (follows_call && offset % 16 == 0)) &&
		    !tacho_vec_push(out, offset))
			break;
		follows_call = at.flow == TACHO_INSN_CALL;
		is_reached = at.flow != TACHO_INSN_JUMP && at.flow != TACHO_INSN_RETURN;
	}
	return has_entry || from == code->start;
}

/* A function that is only called through pointers has nothing but its prologue to show its start.
 */
static enum tacho_doubt meet_from_unnamed(const struct derivation *d, struct tacho_cfi_row *out)
{
	TACHO_AUTOFREE offset_list starts = { 0 };
	enum tacho_doubt doubt = TACHO_DOUBT_NEVER;
	uint64_t leaf = UINT64_MAX;
	unsigned tried = 0;

	for (uint64_t reach = NEAREST_ENTRY_BYTES;
	     reach <= FARTHEST_ENTRY_BYTES && !list_block_starts(d->opts, reach, &starts);)
		reach *= 4;
	if (starts.count && tacho_machine_code_is_entry(d->opts->code, starts.items[0]))
		doubt = meet_from(d, starts.items[0], out);
	for (size_t i = starts.count; i-- && doubt == TACHO_DOUBT_NEVER && tried < MAX_ENTRIES;) {
		const enum prologue prologue = prologue_at(d, starts.items[i]);

		if (prologue == PROLOGUE) {
			doubt = meet_from(d, starts.items[i], out);
			tried++;
		} else if (prologue == NO_SIGN && i + 1 == starts.count) {
			leaf = starts.items[i];
		}
	}
	/* Only a pushed return address leaves the stack in a state that tells a leaf. */
	if (doubt == TACHO_DOUBT_NEVER && leaf != UINT64_MAX && d->cpu->link == TACHO_CFI_PC &&
	    meet_from(d, leaf, out) == TACHO_DOUBT_NONE)
		return TACHO_DOUBT_LAYOUT;
	return doubt;
}

static enum tacho_doubt find_meeting(const struct derivation *d, struct tacho_cfi_row *out)
{
	const struct tacho_machine_code *code = d->opts->code;

	if (!code->image)
		return TACHO_DOUBT_NEVER;

	const struct tacho_symbol *symbol = tacho_image_symbol(code->image, d->opts->offset);

	if (!symbol || symbol->sizeless)
		return meet_from_unnamed(d, out);
	return tacho_machine_code_is_entry(code, symbol->start) ? meet_from(d, symbol->start, out)
								: TACHO_DOUBT_NEVER;
}

/* Whether the instruction is among the first that run from `start`. */
static bool comes_soon_after(const struct derivation *d, uint64_t start)
{
	TACHO_LOCAL(tacho_paths)
	paths = paths_of(d->opts, TACHO_DOUBT_LAYOUT, MAX_START_NODES, start);
	struct tacho_insn at;

	for (uint32_t id; (id = tacho_paths_next(&paths, &at)) != TACHO_NO_ID;) {
		if (node_ahead(d, tacho_paths_at(&paths, id)->offset, &at) == 0)
			return true;
		/* What it jumps to is a function, which others may call. */
		if (at.flow == TACHO_INSN_RETURN ||
		    (at.flow == TACHO_INSN_JUMP && at.aim != TACHO_AIM_DIRECT))
			break;
	}
	return false;
}

static bool starts_program(const struct derivation *d)
{
	const struct tacho_image *image = d->opts->code->image;
	uint64_t entry;

	return image && image->spec.kind == TACHO_IMAGE_ELF &&
	       tacho_image_entry_point(image, &entry) && comes_soon_after(d, entry);
}

/* Between the system call that made a thread and the one that ends it lies a single call. */
static bool starts_thread(const struct derivation *d)
{
	const struct tacho_derive_opts *opts = d->opts;
	struct tacho_insn at;
	uint64_t offset = opts->offset;

	tacho_machine_code_decode(opts->code, offset, &at);
	if (at.flow != TACHO_INSN_CALL || at.aim != TACHO_AIM_POINTER)
		return false;
	do {
		offset += at.length;
		tacho_machine_code_decode(opts->code, offset, &at);
	} while (at.flow == TACHO_INSN_NEXT && offset - opts->offset < MAX_CLONE_BYTES);
	if (at.flow != TACHO_INSN_SYSCALL)
		return false;
	for (offset = opts->offset - MAX_CLONE_BYTES; offset != opts->offset;
	     offset += d->cpu->code_alignment) {
		tacho_machine_code_decode(opts->code, offset, &at);
		if (at.flow == TACHO_INSN_SYSCALL)
			return true;
	}
	return false;
}

/* A fiber's first code calls through a pointer, without having saved a way back. */
static bool starts_fiber(const struct derivation *d)
{
	const struct tacho_machine_code *code = d->opts->code;
	const struct tacho_symbol *symbol =
		code->image ? tacho_image_symbol(code->image, d->opts->offset) : NULL;
	struct tacho_insn at;

	if (!symbol || !d->opts->is_in_call || d->ahead.is_partial)
		return false;
	for (uint64_t offset = symbol->start; offset - symbol->start < MAX_CLONE_BYTES;
	     offset += at.length) {
		tacho_machine_code_decode(code, offset, &at);
		if (node_ahead(d, offset, &at) == 0)
			return at.aim == TACHO_AIM_POINTER;
		for (size_t i = 0; i < at.count; i++)
			if (at.operations[i].kind == TACHO_OPERATION_STORE ||
			    (at.operations[i].reg == d->cpu->sp && at.operations[i].value < 0))
				return false;
		if (at.flow != TACHO_INSN_NEXT && at.flow != TACHO_INSN_PADDING)
			break;
	}
	return false;
}

enum tacho_derivation tacho_derive(const struct tacho_derive_opts *opts, struct tacho_cfi_row *out)
{
	struct derivation d = { opts, opts->code->cpu,
				opts->max_sure_nodes ? paths_of(opts, TACHO_DOUBT_NONE,
								opts->max_sure_nodes, opts->offset)
						     : paths_of(opts, TACHO_DOUBT_LAYOUT, MAX_NODES,
								opts->offset) };
	bool is_root = !opts->max_sure_nodes && (starts_program(&d) || starts_thread(&d));
	enum tacho_doubt doubt = is_root ? TACHO_DOUBT_NEVER : find_exit(&d, out);

	is_root |= doubt == TACHO_DOUBT_NEVER && !opts->max_sure_nodes && starts_fiber(&d);
	if (opts->from_entry)
		doubt = TACHO_DOUBT_NEVER;
	if (!is_root && !opts->max_sure_nodes && doubt >= TACHO_DOUBT_LAYOUT) {
		struct tacho_cfi_row row;
		const enum tacho_doubt other = find_meeting(&d, &row);

		if (other <= doubt && other != TACHO_DOUBT_NEVER) {
			memcpy(out, &row, sizeof(row));
			doubt = other;
		}
	}
	tacho_paths_fini(&d.ahead);
	if (doubt != TACHO_DOUBT_NEVER)
		return doubt == TACHO_DOUBT_LAYOUT ? TACHO_DERIVED_WEAK_ROW : TACHO_DERIVED_ROW;
	memset(out, 0, sizeof(*out));
	return is_root ? TACHO_DERIVED_ROOT : TACHO_DERIVED_NOTHING;
}
