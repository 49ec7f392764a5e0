#include "kernel/registers.h"

#include <strings.h>

#include "base/text.h"

/* In the order of their bits. */
#if defined(__x86_64__)
static const char *const registers[] = {
	"ax", "bx", "cx", "dx", "si", "di", "bp",  "sp",  "ip",	 "flags", "cs",	 "ss",
	NULL, NULL, NULL, NULL, "r8", "r9", "r10", "r11", "r12", "r13",	  "r14", "r15",
};
#elif defined(__aarch64__)
static const char *const registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",
};
#else
static const char *const registers[] = { NULL };
#endif

/* NULL matches every register. */
static uint64_t bits_for(const char *name)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < TACHO_COUNT(registers); i++)
		if (registers[i] && (!name || strcasecmp(name, registers[i]) == 0))
			mask |= UINT64_C(1) << i;
	return mask;
}

static struct tacho_error *refuse(const char *name)
{
	TACHO_LOCAL(tacho_text) list = { 0 };

	tacho_text_add(&list, "choose among:");
	for (size_t i = 0; i < TACHO_COUNT(registers); i++)
		if (registers[i])
			tacho_text_printf(&list, " %s", registers[i]);
	return tacho_error_new(TACHO_ERR_INVALID, tacho_text_string(&list),
			       "there is no register '%s'", name);
}

struct tacho_error *tacho_registers_parse(const char *names, uint64_t *out_mask)
{
	TACHO_AUTOFREE char *copy = names ? strdup(names) : NULL;

	if (names && !copy)
		return tacho_error_no_memory();
	*out_mask = names ? 0 : bits_for(NULL);
	for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
		if (!bits_for(name))
			return refuse(name);
		*out_mask |= bits_for(name);
	}
	return NULL;
}

uint64_t tacho_registers_position(void)
{
	return bits_for("sp") | bits_for("ip") | bits_for("pc");
}
