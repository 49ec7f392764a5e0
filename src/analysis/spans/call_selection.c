#include "analysis/spans/call_selection.h"

#include <fnmatch.h>

#include "base/suggest.h"
#include "format/syscall_arguments.h"

#define each_pattern(pattern, selection)                                                           \
	for (const char *(pattern) = (selection)->patterns.bytes;                                  \
	     (pattern) && (pattern) < (selection)->patterns.bytes + (selection)->patterns.length;  \
	     (pattern) += strlen(pattern) + 1)

void tacho_call_selection_fini(struct tacho_call_selection *selection)
{
	tacho_text_fini(&selection->patterns);
}

struct tacho_error *tacho_call_selection_add(struct tacho_call_selection *selection,
					     const char *list)
{
	const bool negated = *list == '!';

	if (selection->patterns.length && negated != selection->negated)
		return tacho_error_new(TACHO_ERR_INVALID, "put ! before each list, or before none",
				       "calls cannot be both chosen and left out");
	selection->negated = negated;
	list += negated;
	do {
		const size_t length = strcspn(list, ",");

		tacho_text_append(&selection->patterns, list, length);
		tacho_text_char(&selection->patterns, '\0');
		list += length;
	} while (*list++);
	return tacho_text_check(&selection->patterns);
}

/* "file" is perf's name for the calls that take a path. */
static bool matches(const char *pattern, const struct tacho_syscalls *syscalls, const char *name)
{
	if (strcmp(pattern, "file") != 0)
		return fnmatch(pattern, name, 0) == 0;

	const struct tacho_syscall_arguments arguments = tacho_syscall_arguments(syscalls, name);
	return tacho_syscall_argument_find(&arguments, TACHO_ARGUMENT_PATH) >= 0;
}

static struct tacho_error *check(const char *pattern, const struct tacho_syscalls *syscalls)
{
	struct tacho_suggest suggest = { .wanted = pattern };

	for (const struct tacho_syscalls *table = syscalls; table;
	     table = tacho_syscalls_compat(table)) {
		for (int number = 0; number < TACHO_SYSCALL_LIMIT; number++) {
			const char *name = tacho_syscall_name(table, number);

			if (name && matches(pattern, table, name))
				return NULL;
			if (name && table == syscalls)
				tacho_suggest_offer(&suggest, name);
		}
	}
	return tacho_suggest_advise(
		&suggest,
		tacho_error_new(TACHO_ERR_NOT_FOUND,
				"for other events, use 'tacho record -e' and then 'tacho script'",
				"'%s' is not a system call", pattern));
}

struct tacho_error *tacho_call_selection_check(const struct tacho_call_selection *selection,
					       const struct tacho_syscalls *syscalls)
{
	each_pattern(pattern, selection) TACHO_TRY(check(pattern, syscalls));
	return NULL;
}

bool tacho_call_selection_has(const struct tacho_call_selection *selection,
			      const struct tacho_syscalls *syscalls, const char *name)
{
	each_pattern(pattern, selection) if (name && matches(pattern, syscalls,
							     name)) return !selection->negated;
	return selection->negated || !selection->patterns.length;
}
