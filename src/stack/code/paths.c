#include "stack/code/paths.h"

#define MAX_CALLEE_NODES 2048
#define MAX_ENDING_NODES 24
#define MAX_DEPTH 6
#define MAX_PADDING_BYTES 64

struct callee {
	struct callee_key {
		uint64_t image_id, offset;
	} key;
	uint64_t doubt;
};

static bool import_never_returns(const char *name)
{
	static const char *const names[] = {
		"_Exit",
		"_Unwind_Resume",
		"_ZSt9terminatev",
		"__assert_fail",
		"__assert_perror_fail",
		"__chk_fail",
		"__cxa_bad_cast",
		"__cxa_bad_typeid",
		"__cxa_call_terminate",
		"__cxa_call_unexpected",
		"__cxa_rethrow",
		"__cxa_throw",
		"__cxa_throw_bad_array_new_length",
		"__fortify_fail",
		"__libc_start_main",
		"__longjmp_chk",
		"__pthread_unwind_next",
		"__stack_chk_fail",
		"_exit",
		"_longjmp",
		"abort",
		"err",
		"errx",
		"exit",
		"longjmp",
		"pthread_exit",
		"quick_exit",
		"siglongjmp",
		"thrd_exit",
		"verr",
		"verrx",
	};
	const size_t length = strcspn(name, "@");

	for (size_t i = 0; i < TACHO_COUNT(names); i++)
		if (strncmp(name, names[i], length) == 0 && !names[i][length])
			return true;
	return (tacho_starts_with(name, "_ZSt") &&
		(strstr(name, "__throw_") || strstr(name, "__glibcxx_assert_fail"))) ||
	       tacho_starts_with(name, "_ZN4core9panicking");
}

static enum tacho_doubt search_for_return(const struct tacho_paths *outer, uint64_t offset)
{
	TACHO_LOCAL(tacho_paths)
	paths = { outer->code, outer->callees, TACHO_DOUBT_LAYOUT, MAX_CALLEE_NODES,
		  .depth = outer->depth + 1 };
	struct tacho_insn instruction;
	bool may_leave = false;

	tacho_paths_start(&paths, offset);
	for (uint32_t id; (id = tacho_paths_next(&paths, &instruction)) != TACHO_NO_ID;) {
		/* A function that ends in a call through a pointer has its return after that. */
		if (instruction.flow == TACHO_INSN_RETURN)
			return tacho_paths_at(&paths, id)->doubt < TACHO_DOUBT_LAYOUT
				       ? TACHO_DOUBT_CALL
				       : TACHO_DOUBT_UNKNOWN_CALL;
		may_leave |=
			instruction.flow == TACHO_INSN_JUMP && instruction.aim != TACHO_AIM_DIRECT;
	}
	return may_leave || paths.is_partial ? TACHO_DOUBT_UNKNOWN_CALL : TACHO_DOUBT_NEVER;
}

bool tacho_never_returns(const struct tacho_machine_code *code, struct tacho_table *callees,
			 uint64_t offset)
{
	return search_for_return(&(struct tacho_paths){ .code = code, .callees = callees },
				 offset) == TACHO_DOUBT_NEVER;
}

bool tacho_ends_at_once(const struct tacho_machine_code *code, struct tacho_table *callees,
			uint64_t offset)
{
	TACHO_LOCAL(tacho_paths)
	paths = { code, callees, TACHO_DOUBT_LAYOUT, MAX_ENDING_NODES, .depth = 0 };
	struct tacho_insn instruction;
	bool calls = false;

	tacho_paths_start(&paths, offset);
	while (tacho_paths_next(&paths, &instruction) != TACHO_NO_ID) {
		if (instruction.flow == TACHO_INSN_RETURN ||
		    (instruction.flow == TACHO_INSN_JUMP && instruction.aim != TACHO_AIM_DIRECT))
			return false;
		calls |= instruction.flow == TACHO_INSN_CALL;
	}
	return calls && !paths.is_partial;
}

static enum tacho_doubt doubt_of_callee(const struct tacho_paths *paths, uint64_t offset,
					const struct tacho_insn *call)
{
	const struct tacho_machine_code *code = paths->code;

	if (!code->image || (call->aim != TACHO_AIM_DIRECT && call->aim != TACHO_AIM_SLOT))
		return TACHO_DOUBT_UNKNOWN_CALL;

	const struct callee_key key = { code->image->id, offset + (uint64_t)call->distance };
	struct callee *callee = tacho_table_find(paths->callees, &key);

	if (callee)
		return (enum tacho_doubt)callee->doubt;

	const char *import = tacho_machine_code_import(code, offset, call);

	if (!import && (call->aim == TACHO_AIM_SLOT || paths->depth == MAX_DEPTH))
		return TACHO_DOUBT_UNKNOWN_CALL;
	if (!(callee = tacho_table_get(paths->callees, &key)))
		return TACHO_DOUBT_UNKNOWN_CALL;
	callee->doubt = TACHO_DOUBT_UNKNOWN_CALL; /* for a function that calls itself */

	const uint32_t id = tacho_table_id(paths->callees, callee);
	const enum tacho_doubt doubt = !import ? search_for_return(paths, key.offset)
				       : import_never_returns(import) ? TACHO_DOUBT_NEVER
								      : TACHO_DOUBT_UNKNOWN_CALL;

	callee = tacho_table_at(paths->callees, id);
	callee->doubt = doubt;
	return doubt;
}

/* The doubt of going on to the instruction after a call, or after a switch's jump. */
static enum tacho_doubt doubt_of_passing(const struct tacho_paths *paths, uint64_t offset,
					 const struct tacho_insn *instruction)
{
	const uint64_t after = offset + instruction->length;
	const enum tacho_doubt doubt = instruction->flow == TACHO_INSN_CALL
					       ? doubt_of_callee(paths, offset, instruction)
					       : TACHO_DOUBT_LAYOUT;
	struct tacho_insn next;
	uint64_t resumes = after;

	if (doubt == TACHO_DOUBT_NEVER)
		return doubt;
	for (; resumes - after < MAX_PADDING_BYTES; resumes += next.length) {
		tacho_machine_code_decode(paths->code, resumes, &next);
		if (next.flow != TACHO_INSN_PADDING)
			break;
	}
	if (tacho_machine_code_is_entry(paths->code, resumes))
		return TACHO_DOUBT_NEVER;

	const struct tacho_image *image = paths->code->image;
	const struct tacho_symbol *symbol = image ? tacho_image_symbol(image, offset) : NULL;

	if (symbol && !symbol->sizeless && resumes >= symbol->end)
		return TACHO_DOUBT_NEVER;
	return resumes > after ? TACHO_DOUBT_LAYOUT : doubt;
}

static void add_node(struct tacho_paths *paths, uint64_t offset, uint32_t parent,
		     enum tacho_doubt doubt)
{
	const uint32_t count = paths->nodes.count;
	const uint8_t before = parent == TACHO_NO_ID ? 0 : tacho_paths_at(paths, parent)->doubt;
	struct tacho_path_node *node =
		count < paths->max_nodes && tacho_machine_code_has(paths->code, offset)
			? tacho_table_get(&paths->nodes, &offset)
			: NULL;

	if (!node)
		paths->is_partial = true;
	else if (paths->nodes.count > count)
		*node = (struct tacho_path_node){ offset, parent, TACHO_MAX(before, doubt), doubt };
}

void tacho_paths_start(struct tacho_paths *paths, uint64_t offset)
{
	paths->nodes = TACHO_TABLE(uint64_t, struct tacho_path_node);
	add_node(paths, offset, TACHO_NO_ID, TACHO_DOUBT_NONE);
}

void tacho_paths_fini(struct tacho_paths *paths)
{
	tacho_table_fini(&paths->nodes);
	for (size_t i = 0; i < TACHO_COUNT(paths->waiting); i++)
		tacho_vec_fini(&paths->waiting[i].ids);
}

static void put_off(struct tacho_paths *paths, uint32_t id, enum tacho_doubt doubt)
{
	if (doubt != TACHO_DOUBT_NEVER &&
	    (doubt > paths->max_doubt || !tacho_vec_push(&paths->waiting[doubt].ids, id)))
		paths->is_partial = true;
}

/* Go on from the surest node that waits. False if none does. */
static bool resume(struct tacho_paths *paths)
{
	for (unsigned level = TACHO_DOUBT_CALL; level <= paths->max_doubt; level++) {
		if (paths->waiting[level].taken == paths->waiting[level].ids.count)
			continue;

		const uint32_t id = paths->waiting[level].ids.items[paths->waiting[level].taken++];
		const uint64_t offset = tacho_paths_at(paths, id)->offset;
		struct tacho_insn instruction;

		tacho_machine_code_decode(paths->code, offset, &instruction);

		const enum tacho_doubt doubt =
			level == TACHO_DOUBT_CALL ? doubt_of_passing(paths, offset, &instruction)
						  : level;

		if (doubt > level)
			put_off(paths, id, doubt);
		else
			add_node(paths, offset + instruction.length, id, doubt);
		return true;
	}
	return false;
}

uint32_t tacho_paths_next(struct tacho_paths *paths, struct tacho_insn *out)
{
	while (paths->visited == paths->nodes.count)
		if (paths->nodes.count == paths->max_nodes || !resume(paths)) {
			paths->is_partial |= paths->nodes.count == paths->max_nodes;
			return TACHO_NO_ID;
		}

	const uint32_t id = paths->visited++;
	const uint64_t offset = tacho_paths_at(paths, id)->offset;

	tacho_machine_code_decode(paths->code, offset, out);
	switch (out->flow) {
	case TACHO_INSN_BRANCH:
		add_node(paths, offset + (uint64_t)out->distance, id, TACHO_DOUBT_NONE);
		__attribute__((fallthrough));
	case TACHO_INSN_NEXT:
	case TACHO_INSN_PADDING:
	case TACHO_INSN_SYSCALL:
		add_node(paths, offset + out->length, id, TACHO_DOUBT_NONE);
		break;
	case TACHO_INSN_JUMP:
		if (out->aim == TACHO_AIM_DIRECT)
			add_node(paths, offset + (uint64_t)out->distance, id, TACHO_DOUBT_NONE);
		else if (out->aim == TACHO_AIM_TABLE) /* one of its cases tends to come next */
			put_off(paths, id, TACHO_DOUBT_CALL);
		break;
	case TACHO_INSN_CALL:
		put_off(paths, id, TACHO_DOUBT_CALL);
		break;
	default:
		break;
	}
	return id;
}
