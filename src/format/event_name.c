#include "format/event_name.h"

#include <linux/hw_breakpoint.h>

#include "base/text.h"
#include "event/generic.h"

static void add_base_name(struct tacho_text *out, const struct perf_event_attr *attr)
{
	/* On hybrid CPUs the upper half of a generic event's config chooses the PMU. */
	const uint64_t config =
		attr->type == PERF_TYPE_SOFTWARE ? attr->config : (uint32_t)attr->config;
	struct tacho_generic generic;

	for (size_t cursor = 0; tacho_generic_next(&cursor, &generic);) {
		if (generic.type == attr->type && generic.config == config) {
			tacho_text_add(out, generic.name);
			return;
		}
	}
	if (attr->type == PERF_TYPE_RAW)
		tacho_text_printf(out, "raw 0x%llx", attr->config);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		tacho_text_printf(out, "tracepoint %llu", attr->config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		tacho_text_printf(out, "mem:0x%llx:%s%s%s", attr->bp_addr,
				  attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
				  attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
				  attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else
		tacho_text_printf(out, "type %u config 0x%llx", attr->type, attr->config);
}

static void add_modifiers(struct tacho_text *out, const struct perf_event_attr *attr)
{
	const bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* perf names H and G when exclude_guest is what the other modifiers would imply. */
	const bool sides =
		attr->exclude_host || attr->exclude_guest == (levels || attr->precise_ip);

	if (levels || sides || attr->precise_ip)
		tacho_text_printf(out, ":%s%s%s%.*s%s%s",
				  levels && !attr->exclude_kernel ? "k" : "",
				  levels && !attr->exclude_user ? "u" : "",
				  levels && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip,
				  "ppp", sides && !attr->exclude_host ? "H" : "",
				  sides && !attr->exclude_guest ? "G" : "");
}

const char *tacho_event_default_name(const struct perf_event_attr *attr, struct tacho_arena *arena)
{
	TACHO_LOCAL(tacho_text) name = { 0 };

	add_base_name(&name, attr);
	if (attr->type != PERF_TYPE_TRACEPOINT)
		add_modifiers(&name, attr);
	return name.failed ? NULL : tacho_arena_strdup(arena, tacho_text_string(&name));
}
