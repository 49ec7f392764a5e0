#include "analysis/call_site.h"

#include "binary/jit/runtime_image.h"
#include "profile/own_code/origin.h"
#include "profile/stack_table.h"
#include "stream/lock_waits.h"

struct call_stack {
	const struct tacho_profile *profile;
	const uint32_t *frames;
	size_t depth;
};

static const struct tacho_function *function_at(const struct call_stack *stack, size_t at)
{
	return tacho_profile_function(stack->profile, stack->frames[at]);
}

static enum tacho_site_kind kind_at(const struct call_stack *stack, size_t at)
{
	if (at >= stack->depth)
		return TACHO_SITE_UNKNOWN;

	const struct tacho_function *function = function_at(stack, at);
	return tacho_site_kind_of(function, &stack->profile->modules.items[function->module]);
}

static bool has_language(const struct call_stack *stack, size_t at)
{
	const struct tacho_image *image = function_at(stack, at)->image;

	return image && image->spec.language;
}

static bool is_in_library(const struct call_stack *stack, size_t at)
{
	const struct tacho_function *function = function_at(stack, at);

	if (!has_language(stack, at))
		return kind_at(stack, at) == TACHO_SITE_LIBRARY;

	const char *file = tacho_runtime_image_file(function->image, function->offset);
	if (!file)
		return true;
	if (function->image->spec.language == TACHO_LANGUAGE_JAVA)
		return tacho_origin_of_java(file).kind;
	/* That may be all the program of python -c. */
	return strcmp(file, "<string>") != 0 && tacho_origin_of_source(file).kind;
}

/* The stack starts in user space. */
static size_t find_caller(const struct call_stack *stack)
{
	size_t at = 0;

	/* Whatever a runtime's frame calls is a library, even if it is linked into the interpreter.
	 */
	while (at < stack->depth && !has_language(stack, at))
		at++;
	for (at = at < stack->depth ? at : 0; at < stack->depth && is_in_library(stack, at);)
		at++;
	if (kind_at(stack, at) < TACHO_SITE_KERNEL)
		return at;
	/* A library's own thread, such as a JVM's: show where it leaves that library. */
	for (at = 0;
	     at < stack->depth && function_at(stack, at)->module == function_at(stack, 0)->module;)
		at++;
	return kind_at(stack, at) < TACHO_SITE_KERNEL ? at : 0;
}

/* A runtime's locks also serve as its events and queues. */
static bool is_locking(const char *name)
{
	return tacho_function_takes_lock(name) || strstr(name, "take_gil") ||
	       strstr(name, "acquire_lock") || strstr(name, "Lock.lock");
}

static bool is_joining(const char *name)
{
	return strstr(name, "pthread_join") || strstr(name, "pthread_clockjoin") ||
	       strstr(name, "Thread.join");
}

static bool has_name(const struct call_stack *stack, size_t last, bool (*matches)(const char *))
{
	for (size_t at = 0; at <= last; at++) {
		const char *name = function_at(stack, at)->name;

		if (name && matches(name))
			return true;
	}
	return false;
}

struct tacho_call_site tacho_call_site_of(const struct tacho_profile *profile,
					  const uint32_t *frames, size_t depth)
{
	struct call_stack stack = { profile, frames, depth };

	for (; kind_at(&stack, 0) == TACHO_SITE_KERNEL; stack.depth--)
		stack.frames++;
	if (kind_at(&stack, 0) > TACHO_SITE_KERNEL)
		return (struct tacho_call_site){ 0 };

	const size_t at = find_caller(&stack);
	const bool joins = has_name(&stack, at, is_joining);
	return (struct tacho_call_site){
		.caller = stack.frames[at],
		.callee = at ? stack.frames[at - 1] : 0,
		.is_deep =
			at && function_at(&stack, at - 1)->module != function_at(&stack, 0)->module,
		.locks = !joins && has_name(&stack, at, is_locking),
		.joins = joins,
	};
}
