#include "capture/sampling.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <strings.h>

#include "base/text.h"

/* A table of these ends with { 0 }. */
struct word {
	const char *name;
	uint64_t value;
};

static struct tacho_error *look_up(const struct word *words, const char *noun, const char *text,
				   size_t length, uint64_t *out)
{
	TACHO_LOCAL(tacho_text) remedy = { 0 };

	tacho_text_add(&remedy, "choose among:");
	for (const struct word *word = words; word->name; word++) {
		if (strlen(word->name) == length && strncasecmp(word->name, text, length) == 0) {
			*out = word->value;
			return NULL;
		}
		tacho_text_printf(&remedy, " %s", word->name);
	}
	return tacho_error_new(TACHO_ERR_INVALID, tacho_text_string(&remedy), "'%.*s' is not %s",
			       (int)length, text, noun);
}

const char *tacho_sampling_default_event(const struct tacho_sampling *sampling)
{
	const enum tacho_stack_method method = sampling->stacks.method;

	if (sampling->wall || sampling->clock_by_default)
		return "cpu-clock";
	/* A precise event's address does not belong to the stack, which is copied later. */
	return method == TACHO_STACKS_DWARF || (!method && sampling->keep_stacks) ? "cycles"
										  : "cycles:P";
}

static struct tacho_error *parse_stack_limit(const char *text, size_t length,
					     struct tacho_stack_choice *choice)
{
	bool copies = choice->method == TACHO_STACKS_DWARF;
	unsigned long maximum = copies ? TACHO_MAX_STACK_BYTES : UINT16_MAX;
	char *end;
	unsigned long limit = strtoul(text, &end, 0);

	if (!copies && choice->method != TACHO_STACKS_FP)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "only fp and dwarf take a number");
	if (end != text + length || !limit || limit > maximum)
		return tacho_error_new(TACHO_ERR_INVALID, NULL,
				       "'%.*s' is not a number of %s from 1 to %lu", (int)length,
				       text, copies ? "bytes" : "frames", maximum);
	if (copies)
		choice->bytes = TACHO_ALIGN(limit, 8);
	else
		choice->frames = limit;
	return NULL;
}

struct tacho_error *tacho_stack_choice_parse(const char *text, struct tacho_stack_choice *out)
{
	static const struct word methods[] = {
		{ "fp", TACHO_STACKS_FP },
		{ "dwarf", TACHO_STACKS_DWARF },
		{ "lbr", TACHO_STACKS_LBR },
		{ "no", TACHO_STACKS_NONE },
		{ 0 },
	};
	size_t length = strcspn(text, ",");
	uint64_t method = 0;

	TACHO_TRY(look_up(methods, "a way to record stacks", text, length, &method));
	*out = (struct tacho_stack_choice){ .method = method, .is_chosen = true };
	for (text += length; *text++; text += length) {
		length = strcspn(text, ",");
		if (length != strlen("defer") || strncmp(text, "defer", length) != 0)
			TACHO_TRY(parse_stack_limit(text, length, out));
		else if (method == TACHO_STACKS_FP)
			out->deferred = true;
		else
			return tacho_error_new(TACHO_ERR_INVALID, "write fp,defer",
					       "only stacks by frame pointers can be deferred");
	}
	return NULL;
}

struct tacho_error *tacho_branches_parse(const char *text, uint64_t *out)
{
	static const struct word filters[] = {
		{ "any", PERF_SAMPLE_BRANCH_ANY },
		{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
		{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
		{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
		{ "call", PERF_SAMPLE_BRANCH_CALL },
		{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
		{ "cond", PERF_SAMPLE_BRANCH_COND },
		{ "abort_tx", PERF_SAMPLE_BRANCH_ABORT_TX },
		{ "in_tx", PERF_SAMPLE_BRANCH_IN_TX },
		{ "no_tx", PERF_SAMPLE_BRANCH_NO_TX },
		{ "stack", PERF_SAMPLE_BRANCH_CALL_STACK },
		{ "u", PERF_SAMPLE_BRANCH_USER },
		{ "k", PERF_SAMPLE_BRANCH_KERNEL },
		{ "hv", PERF_SAMPLE_BRANCH_HV },
		{ "save_type", PERF_SAMPLE_BRANCH_TYPE_SAVE },
		{ "priv", PERF_SAMPLE_BRANCH_PRIV_SAVE },
		{ "no_flags", PERF_SAMPLE_BRANCH_NO_FLAGS },
		{ "no_cycles", PERF_SAMPLE_BRANCH_NO_CYCLES },
		{ "hw_index", PERF_SAMPLE_BRANCH_HW_INDEX },
		{ 0 },
	};

	*out = 0;
	do {
		size_t length = strcspn(text, ",");
		uint64_t bit = 0;

		TACHO_TRY(look_up(filters, "a kind of branch", text, length, &bit));
		*out |= bit;
		text += length;
	} while (*text++);
	if (!(*out & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL))
		*out |= PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

struct tacho_error *tacho_clock_parse(const char *text, clockid_t *out)
{
	static const struct word clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
		{ "mono", CLOCK_MONOTONIC },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "real", CLOCK_REALTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ 0 },
	};
	char *end;
	uint64_t clock = strtoull(text, &end, 10);
	bool numbered = false;

	for (const struct word *word = clocks; word->name; word++)
		numbered |= isdigit((unsigned char)*text) && !*end && word->value == clock;
	if (strncasecmp(text, "CLOCK_", strlen("CLOCK_")) == 0)
		text += strlen("CLOCK_");
	if (!numbered)
		TACHO_TRY(look_up(clocks, "a clock for samples", text, strlen(text), &clock));
	*out = (clockid_t)clock;
	return NULL;
}
