#include "capture/probe.h"

#include <ctype.h>
#include <errno.h>
#include <linux/capability.h>

#include "binary/elf/find_function.h"
#include "capture/return_probe.h"
#include "kernel/access.h"

#define RETPROBE_BIT 1 /* of attr.config */

static bool is_number(const char *text, uint64_t *out)
{
	char *end;
	uint64_t number = strtoull(text, &end, 0);

	if (!isdigit((unsigned char)*text) || *end)
		return false;
	*out = number;
	return true;
}

struct tacho_error *tacho_probe_resolve(const struct tacho_event *probe, struct tacho_arena *arena,
					struct tacho_diagnostics *diagnostics,
					struct perf_event_attr *attr)
{
	const char *plus = strrchr(probe->function, '+');
	uint64_t offset = 0, start = 0;
	const bool has_offset = plus && is_number(plus + 1, &offset);
	const char *name = tacho_arena_strndup(arena, probe->function,
					       has_offset ? (size_t)(plus - probe->function)
							  : strlen(probe->function));

	if (!name)
		return tacho_error_no_memory();
	if (is_number(name, &start))
		name = NULL;
	if (probe->path && attr->config & RETPROBE_BIT)
		TACHO_TRY(tacho_return_probe_check(probe, name, offset, diagnostics));
	if (probe->path && name)
		TACHO_TRY(tacho_find_function(probe->path, name, &start));
	else if (probe->path && access(probe->path, R_OK) != 0)
		return tacho_error_os(errno, "cannot open %s", probe->path);
	attr->config1 = (uintptr_t)(probe->path ? probe->path : name);
	attr->config2 = start + offset;
	return NULL;
}

struct tacho_error *tacho_probe_explain(const struct tacho_event *probe,
					struct tacho_error *refusal)
{
	const enum tacho_error_code code = tacho_error_code(refusal);
	const char *cause = "the kernel has no function there that may be probed";
	const char *remedy = "/proc/kallsyms lists the functions; inlined ones are not among them";

	if (code == TACHO_ERR_DENIED && !tacho_access_capable(CAP_SYS_ADMIN)) {
		cause = "probes need privilege, whatever kernel.perf_event_paranoid is";
		remedy = "run as root";
	} else if (code != TACHO_ERR_UNSUPPORTED) {
		return refusal;
	} else if (probe->path) {
		cause = "the kernel cannot probe that place";
		remedy = "choose another function, or the offset of an instruction in the file";
	}
	tacho_error_free(refusal);
	return tacho_error_new(code, remedy, "cannot open %s: %s", probe->name, cause);
}
