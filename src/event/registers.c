#include "event/registers.h"

#include <stdio.h>

#define MSR_CESR 0x11
#define MSR_P6_EVNTSEL 0x186
#define MSR_P4_CCCR 0x360
#define MSR_AMD_EVNTSEL 0xc0010000

#define CESR_COUNTER_BITS 16
#define EVNTSEL_ENABLE (UINT64_C(1) << 22)
#define ESCR_CODE_SHIFT 25
#define CCCR_ENABLE (UINT64_C(1) << 12)
#define CCCR_SELECT_SHIFT 13
#define CCCR_ANY_THREAD (UINT64_C(3) << 16)

bool tacho_escr_for(const struct tacho_parsed *parsed, int counter, struct tacho_escr_name *out)
{
	const char *name = parsed->entry ? parsed->entry->escr.name : NULL;
	/* The first ESCR of a pair feeds the first two counters of each four, and counter 16. */
	bool second = counter >= 16 ? counter & 1 : counter & 2;

	if (!name)
		return false;
	if (second && strchr(name, '+'))
		name = strchr(name, '+') + 1;
	snprintf(out->text, sizeof(out->text), "%.*s", (int)strcspn(name, "+"), name);
	return true;
}

static uint64_t levels(const struct perf_event_attr *attr, unsigned user_bit, unsigned kernel_bit)
{
	return (uint64_t)!attr->exclude_user << user_bit | (uint64_t)!attr->exclude_kernel
								   << kernel_bit;
}

static struct tacho_register numbered(const char *name, int counter, uint32_t first_msr,
				      uint64_t value)
{
	struct tacho_register made = { .msr = first_msr + (uint32_t)counter, .value = value };

	snprintf(made.name, sizeof(made.name), "%s%d", name, counter);
	return made;
}

/* Linux's config has the ESCR above the CCCR, with an index of its own in place of the code. */
static size_t pentium4(const struct tacho_parsed *parsed, int counter, struct tacho_register *out)
{
	const struct perf_event_attr *attr = &parsed->attr;
	uint64_t below_code = attr->config >> 32 & ((UINT64_C(1) << ESCR_CODE_SHIFT) - 1);
	struct tacho_escr_name escr;

	if (!tacho_escr_for(parsed, counter, &escr))
		return 0;
	out[0] = (struct tacho_register){ .value = parsed->entry->code << ESCR_CODE_SHIFT |
						   below_code | levels(attr, 2, 3) };
	snprintf(out[0].name, sizeof(out[0].name), "%s", escr.text);
	out[1] = numbered("CCCR", counter, MSR_P4_CCCR,
			  (attr->config & UINT32_MAX) | CCCR_ENABLE | CCCR_ANY_THREAD |
				  (uint64_t)parsed->entry->escr.select << CCCR_SELECT_SHIFT);
	return 2;
}

size_t tacho_event_registers(const struct tacho_parsed *parsed, int counter,
			     struct tacho_register *out)
{
	const struct perf_event_attr *attr = &parsed->attr;
	uint64_t evntsel = attr->config | levels(attr, 16, 17);

	if (!parsed->set || parsed->set->source != TACHO_SOURCE_BUILT_IN)
		return 0;
	switch (parsed->set->layout) {
	case TACHO_LAYOUT_CESR:
		*out = (struct tacho_register){ "CESR", MSR_CESR,
						(attr->config | levels(attr, 7, 6))
							<< CESR_COUNTER_BITS * counter };
		return 1;
	case TACHO_LAYOUT_WINCHIP:
		*out = (struct tacho_register){ "CESR", MSR_CESR,
						attr->config << CESR_COUNTER_BITS * counter };
		return 1;
	case TACHO_LAYOUT_C3:
		*out = numbered("EVNTSEL", counter, MSR_P6_EVNTSEL, attr->config);
		return 1;
	case TACHO_LAYOUT_P6:
		/* The first register's bit enables both counters. */
		out[0] = numbered("EVNTSEL", counter, MSR_P6_EVNTSEL,
				  evntsel | (counter ? 0 : EVNTSEL_ENABLE));
		out[1] = numbered("EVNTSEL", 0, MSR_P6_EVNTSEL, EVNTSEL_ENABLE);
		return counter ? 2 : 1;
	case TACHO_LAYOUT_P4:
		return pentium4(parsed, counter, out);
	default:
		*out = numbered("EVNTSEL", counter, MSR_AMD_EVNTSEL, evntsel | EVNTSEL_ENABLE);
		return 1;
	}
}
