/* The fields that script prints: what -F asks for, and what a recording can give. */
#ifndef TACHO_CLI_SCRIPT_FIELDS_H
#define TACHO_CLI_SCRIPT_FIELDS_H

#include "base/text.h"
#include "format/recording.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_MISC = 1 << 4,
	FIELD_TOD = 1 << 5,
	FIELD_TIME = 1 << 6,
	FIELD_PERIOD = 1 << 7,
	FIELD_EVENT = 1 << 8,
	FIELD_TRACE = 1 << 9,
	FIELD_ADDR = 1 << 10,
	FIELD_DATA_SRC = 1 << 11,
	FIELD_WEIGHT = 1 << 12,
	FIELD_INS_LAT = 1 << 13,
	FIELD_IP = 1 << 14,
	FIELD_SYM = 1 << 15,
	FIELD_SYMOFF = 1 << 16,
	FIELD_DSO = 1 << 17,
	FIELD_SRCLINE = 1 << 18,
	FIELD_IREGS = 1 << 19,
	FIELD_UREGS = 1 << 20,
	FIELD_BRSTACK = 1 << 21,
	FIELD_BRSTACKSYM = 1 << 22,
	FIELD_PHYS_ADDR = 1 << 23,
	FIELD_DATA_PAGE_SIZE = 1 << 24,
	FIELD_CODE_PAGE_SIZE = 1 << 25,
	FIELD_WAIT = 1 << 26,
};

#define FIELDS_OF_LOCATION (FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_SRCLINE)

/** One for each of the kernel's fixed types of event, and one for all others. */
#define SCRIPT_KINDS (PERF_TYPE_MAX + 1)

/** All zeros is the default. */
struct script_choice {
	struct script_kind_choice {
		unsigned added, removed;
		bool replaced; /* `added` are all of them */
	} kinds[SCRIPT_KINDS];
};

/** Take in one -F, for a struct script_choice. */
struct tacho_error *script_choose(void *choice, const char *list);

/** Refuse a field that was asked for by name and not recorded. */
TACHO_MUST_CHECK struct tacho_error *script_check_choice(const struct script_choice *choice,
							 const struct tacho_recording *recording);

/** None: the event's samples are hidden. */
unsigned script_fields_of(const struct script_choice *choice,
			  const struct tacho_recorded_event *event, bool with_stacks);

void script_list_fields(struct tacho_text *out);

#endif
