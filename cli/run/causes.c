#include "run/causes.h"

#include "export/spelling.h"

static void add_name(const char *before, const char *name, struct tacho_text *out)
{
	if (!name)
		return;
	tacho_text_add(out, before);
	tacho_text_name(out, name);
}

static void add_function(const char *before, const char *name, struct tacho_text *out)
{
	TACHO_LOCAL(tacho_text) short_name = { 0 };

	if (!name)
		return;
	tacho_text_short_name(&short_name, name);
	add_name(before, tacho_text_string(&short_name), out);
	out->failed |= short_name.failed;
}

static void add_call(const struct tacho_cause *cause, struct tacho_text *out)
{
	const char *resource = cause->resource;

	if (cause->syscall && cause->syscall[0] == '[')
		tacho_text_add(out, "in a page fault");
	else if (cause->syscall)
		add_name("in ", cause->syscall, out);
	else if (cause->callee && !cause->is_deep)
		add_function("in ", cause->callee, out);
	else
		tacho_text_add(out, "asleep");
	if (cause->resource_kind == TACHO_RESOURCE_PIPE)
		resource = "a pipe";
	else if (resource && tacho_starts_with(resource, "anon_inode:"))
		resource = NULL;
	else if (resource && resource[0] == '/' && !tacho_starts_with(resource, "/dev/") &&
		 !strstr(resource, " -> "))
		resource = resource[1] ? basename(resource) : resource;
	add_name(" on ", resource, out);
}

static void add_sleep(const struct tacho_cause *cause, struct tacho_text *out)
{
	const bool is_lock = cause->resource_kind == TACHO_RESOURCE_LOCK && cause->resource;

	if (is_lock && !tacho_starts_with(cause->resource, "0x"))
		add_name("for ", cause->resource, out);
	else if (is_lock)
		add_name(cause->locks ? "for the lock at " : "in futex at ", cause->resource, out);
	else if (cause->resource_kind == TACHO_RESOURCE_CHILD)
		tacho_text_add(out, "for a child");
	else
		add_call(cause, out);
	if (cause->resource_kind != TACHO_RESOURCE_CHILD)
		add_function(cause->locks ? ", held by " : ", woken by ", cause->waker, out);
	add_function(", from ", cause->is_deep ? cause->callee : cause->function, out);
	add_function(" in ", cause->is_deep ? cause->function : NULL, out);
	add_name(", in the thread ", cause->command, out);
}

void run_cause_text(const struct tacho_cause *cause, struct tacho_text *out)
{
	if (cause->state == TACHO_ON_CPU && cause->command) {
		add_name("running ", cause->command, out);
		add_function(", mostly in ", cause->function, out);
		tacho_text_add(out, cause->function ? "" : ", in many functions");
	} else if (cause->state == TACHO_ON_CPU) {
		tacho_text_add(out, "running");
		add_function(" ", cause->function, out);
	} else if (cause->state == TACHO_SLEEPING) {
		add_sleep(cause, out);
	} else {
		tacho_text_add(out, "waiting for a CPU");
		add_name(", mostly in the thread ", cause->command, out);
		add_function(", mostly in ", cause->function, out);
	}
}
