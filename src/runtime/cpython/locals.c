#include "runtime/cpython/locals.h"

#define MAX_SPILLS 2048
#define LOWEST_ADDRESS 65536
/* A location is trusted after so many hits, and is no longer compared with others after so many. */
#define FEWEST_HITS 2
#define ENOUGH_HITS 64
#define DISPUTED UINT64_MAX

struct python_spill {
	uint64_t return_addr;
	struct tacho_python_scores scores;
};

void tacho_python_locals_init(struct tacho_python_locals *locals, struct tacho_python_codes *codes)
{
	*locals = (struct tacho_python_locals){
		.codes = codes, .spills = TACHO_TABLE(uint64_t, struct python_spill)
	};
}

void tacho_python_locals_fini(struct tacho_python_locals *locals)
{
	tacho_table_fini(&locals->spills);
}

static const struct tacho_mixed_frame *native_frame(const struct tacho_python_stack *stack,
						    size_t eval)
{
	return &stack->walk->frames.items[stack->evals.items[eval].index];
}

/* 0 if the sample does not have it. */
static uint64_t word_at(const struct tacho_python_stack *stack, size_t eval, size_t location)
{
	const struct tacho_python_eval *loop = &stack->evals.items[eval];
	uint64_t word;

	if (location < TACHO_PYTHON_REGISTERS)
		return loop->registers[location];

	const uint64_t address =
		native_frame(stack, eval)->sp + (location - TACHO_PYTHON_REGISTERS) * sizeof(word);
	return address < tacho_python_eval_top(stack, loop) &&
			       !tacho_frame_load(&stack->walk->native.frame, address, &word)
		       ? word
		       : 0;
}

/* A loop that has only just been called, or is about to return, has its caller's values. */
static bool is_inherited(const struct tacho_python_stack *stack, size_t eval, size_t location)
{
	return !eval && stack->evals.count > 1 && !stack->calls_out &&
	       location < TACHO_PYTHON_REGISTERS &&
	       word_at(stack, 0, location) == word_at(stack, 1, location);
}

static bool locate(struct tacho_python_locals *locals, const struct tacho_python_stack *stack,
		   size_t eval, size_t location, struct tacho_python_place *out)
{
	return !is_inherited(stack, eval, location) &&
	       tacho_python_codes_locate(locals->codes, word_at(stack, eval, location), out);
}

static bool locate_or_discover(struct tacho_python_locals *locals,
			       const struct tacho_python_stack *stack, size_t eval, size_t location,
			       struct tacho_python_place *out)
{
	if (locate(locals, stack, eval, location, out))
		return true;
	if (locals->codes->python->layout.minor >= 11)
		tacho_python_codes_discover(locals->codes, word_at(stack, eval, location));
	else
		for (size_t i = 0; i < TACHO_PYTHON_REGISTERS; i++)
			tacho_python_codes_discover(locals->codes, word_at(stack, eval, i));
	return locate(locals, stack, eval, location, out);
}

/* Another register may hold the start of the bytecode, so that wins no vote. */
static size_t elect_register(struct tacho_python_locals *locals,
			     const struct tacho_python_stack *stack, size_t eval)
{
	uint64_t *votes = locals->pointer_votes;
	size_t best = 0;

	for (size_t i = 0; i < TACHO_PYTHON_REGISTERS; i++) {
		struct tacho_python_place place;

		votes[i] += locate(locals, stack, eval, i, &place) && place.pointer != place.start;
		if (votes[i] > votes[best])
			best = i;
	}
	return best;
}

/* The start of the bytecode that a loop is running; 0 if that is not known, or DISPUTED. */
static uint64_t running_start(struct tacho_python_locals *locals,
			      const struct tacho_python_stack *stack, size_t eval)
{
	const struct tacho_python_scores *scores = &locals->start;
	const uint8_t most = scores->hits[scores->best];
	struct tacho_python_place place;
	uint64_t start = 0;

	for (size_t i = 0; most && i < TACHO_PYTHON_LOCATIONS; i++)
		if (scores->hits[i] == most && locate_or_discover(locals, stack, eval, i, &place) &&
		    place.pointer == place.start)
			start = !start || start == place.start ? place.start : DISPUTED;
	return start;
}

/* Other words of the native frame hold the pointers that earlier instructions left there. */
static bool may_be_running(struct tacho_python_place place, uint64_t start)
{
	return !start || place.start == start;
}

bool tacho_python_locals_place(struct tacho_python_locals *locals,
			       const struct tacho_python_stack *stack, size_t eval,
			       struct tacho_python_place *out)
{
	const size_t usual = elect_register(locals, stack, eval);
	const struct python_spill *spill =
		tacho_table_find(&locals->spills, &native_frame(stack, eval)->address);

	if (spill && spill->scores.hits[spill->scores.best] >= FEWEST_HITS)
		return locate(locals, stack, eval, usual, out) ||
		       (locate_or_discover(locals, stack, eval, spill->scores.best, out) &&
			may_be_running(*out, running_start(locals, stack, eval)));
	return locate_or_discover(locals, stack, eval, usual, out) && locals->pointer_votes[usual];
}

bool tacho_python_locals_is_running(struct tacho_python_locals *locals,
				    const struct tacho_python_stack *stack)
{
	const size_t usual = elect_register(locals, stack, 0);
	const uint64_t word = word_at(stack, 0, usual);

	return !locals->pointer_votes[usual] ||
	       (!is_inherited(stack, 0, usual) && word >= LOWEST_ADDRESS && word % 2 == 0);
}

static void choose_best(struct tacho_python_scores *scores)
{
	for (uint8_t i = 0; i < TACHO_PYTHON_LOCATIONS; i++)
		if (scores->hits[i] > scores->hits[scores->best])
			scores->best = i;
}

/* A word that merely stays the same proves nothing, so only a change of function counts. */
static void learn_start(struct tacho_python_locals *locals, const struct tacho_python_stack *stack,
			size_t eval, uint64_t start)
{
	struct tacho_python_scores *scores = &locals->start;

	if (locals->codes->python->layout.minor >= 12 || start == scores->last_start)
		return;
	scores->last_start = start;
	for (size_t i = 0; i < TACHO_PYTHON_LOCATIONS; i++)
		if (word_at(stack, eval, i) == start)
			scores->hits[i] += scores->hits[i] < ENOUGH_HITS;
		else if (stack->evals.items[eval].index) /* a leaf may be between two functions */
			scores->hits[i] /= 2;
	choose_best(scores);
}

static void learn_spill(struct tacho_python_locals *locals, const struct tacho_python_stack *stack,
			size_t eval, uint64_t name, struct tacho_python_scores *scores)
{
	const uint64_t start = running_start(locals, stack, eval);
	const bool has_moved = start && scores->last_start && start != scores->last_start;
	struct tacho_python_place place;

	if (start == DISPUTED)
		return;
	scores->last_start = start;
	/* A pointer into code that has not been met yet is no miss. */
	if (scores->hits[scores->best] &&
	    locate_or_discover(locals, stack, eval, scores->best, &place) &&
	    may_be_running(place, start) && scores->hits[scores->best] >= ENOUGH_HITS)
		return;
	for (size_t i = 0; i < TACHO_PYTHON_LOCATIONS; i++) {
		if (!locate(locals, stack, eval, i, &place) || !may_be_running(place, start))
			scores->hits[i] /= 2;
		else if (place.pointer != place.start)
			scores->hits[i] += has_moved + (place.before == name);
	}
	choose_best(scores);
}

void tacho_python_locals_learn_place(struct tacho_python_locals *locals,
				     const struct tacho_python_stack *stack, size_t eval,
				     uint64_t name)
{
	struct tacho_python_place place;

	if (locate(locals, stack, eval, elect_register(locals, stack, eval), &place)) {
		learn_start(locals, stack, eval, place.start);
		return;
	}

	/* A leaf may be at any of thousands of instructions. */
	struct python_spill *spill =
		stack->evals.items[eval].index && locals->spills.count < MAX_SPILLS
			? tacho_table_get(&locals->spills, &native_frame(stack, eval)->address)
			: NULL;
	if (spill)
		learn_spill(locals, stack, eval, name, &spill->scores);
}

void tacho_python_locals_learn_frame(struct tacho_python_locals *locals,
				     const struct tacho_python_stack *stack, size_t eval,
				     uint64_t frame, unsigned weight)
{
	for (size_t i = 0; i < TACHO_PYTHON_LOCATIONS; i++)
		if (word_at(stack, eval, i) == frame)
			locals->frame_votes[i] += weight;
}

size_t tacho_python_locals_frames(const struct tacho_python_locals *locals,
				  const struct tacho_python_stack *stack, size_t eval,
				  uint64_t out[TACHO_PYTHON_FRAME_CANDIDATES])
{
	const uint64_t *votes = locals->frame_votes;
	bool taken[TACHO_PYTHON_LOCATIONS] = { false };
	uint64_t most = 0;
	size_t count = 0;

	while (count < TACHO_PYTHON_FRAME_CANDIDATES) {
		size_t best = SIZE_MAX;

		for (size_t i = 0; i < TACHO_PYTHON_LOCATIONS; i++)
			if (!taken[i] && votes[i] > (best == SIZE_MAX ? most / 4 : votes[best]))
				best = i;
		if (best == SIZE_MAX)
			break;
		taken[best] = true;
		most = TACHO_MAX(most, votes[best]);
		out[count] = word_at(stack, eval, best);
		count += out[count] && out[count] % 8 == 0 &&
			 (!count || out[count] != out[count - 1]);
	}
	return count;
}
