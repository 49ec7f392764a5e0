#include "script/fields.h"

#include "base/suggest.h"
#include "catalog/scan.h"
#include "stack/chain.h"

#define WHO_AND_WHEN (FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT)
#define WHERE (FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO)
#define OF_MEMORY                                                                                  \
	(FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT | FIELD_PHYS_ADDR |            \
	 FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE)

static const struct field {
	const char *name;
	enum script_field bit;
	const char *help;
	uint64_t sample_bits; /* it needs one of these */
	const char *attribute, *flag;
} fields[] = {
	{ "comm", FIELD_COMM, .help = "the thread's name" },
	{ "pid", FIELD_PID, "process id", PERF_SAMPLE_TID, "TID", "its default fields" },
	{ "tid", FIELD_TID, "thread id", PERF_SAMPLE_TID, "TID", "its default fields" },
	{ "cpu", FIELD_CPU, "processor", PERF_SAMPLE_CPU, "CPU", "--sample-cpu" },
	{ "misc", FIELD_MISC, .help = "K kernel, U user, H hypervisor, G and g guest" },
	{ "tod", FIELD_TOD, "time of day", PERF_SAMPLE_TIME, "TIME", "-T" },
	{ "time", FIELD_TIME, "seconds", PERF_SAMPLE_TIME, "TIME", "-T" },
	{ "period", FIELD_PERIOD, .help = "how many events the sample stands for" },
	{ "event", FIELD_EVENT, .help = "the event's name" },
	{ "trace", FIELD_TRACE, "a tracepoint's output", PERF_SAMPLE_RAW, "RAW", "-R" },
	{ "wait", FIELD_WAIT, "a wait's system call, resource and waker", PERF_SAMPLE_RAW, "RAW",
	  "--wall" },
	{ "addr", FIELD_ADDR, "data address", PERF_SAMPLE_ADDR, "ADDR", "-d" },
	{ "data_src", FIELD_DATA_SRC, "where the data came from", PERF_SAMPLE_DATA_SRC, "DATA_SRC",
	  "-d" },
	{ "weight", FIELD_WEIGHT, "cost, such as latency", PERF_SAMPLE_WEIGHT_TYPE, "WEIGHT",
	  "-W" },
	{ "ins_lat", FIELD_INS_LAT, "instruction latency", PERF_SAMPLE_WEIGHT_STRUCT,
	  "WEIGHT_STRUCT", "-W" },
	{ "ip", FIELD_IP, "code address, or the call stack", PERF_SAMPLE_IP, "IP",
	  "its default fields" },
	{ "sym", FIELD_SYM, .help = "the symbol at each address" },
	{ "symoff", FIELD_SYMOFF, .help = "the offset in that symbol" },
	{ "dso", FIELD_DSO, .help = "the program or library at each address" },
	{ "srcline", FIELD_SRCLINE, .help = "source file and line" },
	{ "iregs", FIELD_IREGS, "registers at the interrupt", PERF_SAMPLE_REGS_INTR, "IREGS",
	  "-I" },
	{ "uregs", FIELD_UREGS, "user registers", PERF_SAMPLE_REGS_USER, "UREGS", "--user-regs" },
	{ "brstack", FIELD_BRSTACK, "last branches", PERF_SAMPLE_BRANCH_STACK, "BRANCH_STACK",
	  "-b" },
	{ "brstacksym", FIELD_BRSTACKSYM, "last branches, by symbol", PERF_SAMPLE_BRANCH_STACK,
	  "BRANCH_STACK", "-b" },
	{ "phys_addr", FIELD_PHYS_ADDR, "physical data address", PERF_SAMPLE_PHYS_ADDR, "PHYS_ADDR",
	  "--phys-data" },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, "size of the data's page",
	  PERF_SAMPLE_DATA_PAGE_SIZE, "DATA_PAGE_SIZE", "--data-page-size" },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, "size of the code's page",
	  PERF_SAMPLE_CODE_PAGE_SIZE, "CODE_PAGE_SIZE", "--code-page-size" },
};

static const char *const absent_fields[] = {
	"flags",      "bpf-output", "brstackinsn", "brstackinsnlen", "brstackoff",
	"callindent", "insn",	    "insnlen",	   "synth",	     "metric",
	"srccode",    "ipc",	    "machine_pid", "vcpu",
};

static const char *const kind_names[SCRIPT_KINDS] = {
	[PERF_TYPE_HARDWARE] = "hw",	  [PERF_TYPE_SOFTWARE] = "sw",
	[PERF_TYPE_TRACEPOINT] = "trace", [PERF_TYPE_HW_CACHE] = "cache",
	[PERF_TYPE_RAW] = "raw",	  [PERF_TYPE_BREAKPOINT] = "break",
	[PERF_TYPE_MAX] = "other",
};

void script_list_fields(struct tacho_text *out)
{
	tacho_text_add(out, "\nFields, in the order in which they are printed:\n");
	for (size_t i = 0; i < TACHO_COUNT(fields); i++)
		tacho_text_printf(out, "  %-16s%s\n", fields[i].name, fields[i].help);
}

/* Removing a field that only perf has is no mistake: *out is then 0. */
static struct tacho_error *find_field(const char *name, bool removing, unsigned *out)
{
	struct tacho_suggest suggest = { .wanted = name };

	*out = 0;
	for (size_t i = 0; i < TACHO_COUNT(fields); i++) {
		if (strcasecmp(name, fields[i].name) == 0) {
			*out = fields[i].bit;
			return NULL;
		}
		tacho_suggest_offer(&suggest, fields[i].name);
	}
	for (size_t i = 0; i < TACHO_COUNT(absent_fields); i++)
		if (strcasecmp(name, absent_fields[i]) == 0)
			return removing ? NULL
					: tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL,
							  "tacho does not have perf's field '%s'",
							  name);
	return tacho_suggest_advise(&suggest,
				    tacho_error_new(TACHO_ERR_INVALID,
						    "'tacho script --help' lists the fields",
						    "unknown field '%s'", name));
}

static struct tacho_error *parse_list(char *list, struct script_kind_choice *out)
{
	bool changed = false;

	for (char *name; (name = strsep(&list, ","));) {
		name = tacho_scan_trim(name);

		const bool removing = *name == '-', has_sign = removing || *name == '+';
		unsigned bit;
		if (!*name)
			continue;
		TACHO_TRY(find_field(name + has_sign, removing, &bit));
		changed |= has_sign;
		out->replaced |= !has_sign;
		out->added = removing ? out->added & ~bit : out->added | bit;
		out->removed = removing ? out->removed | bit : out->removed & ~bit;
	}
	if (changed && out->replaced)
		return tacho_error_new(
			TACHO_ERR_INVALID, "put + or - before every field, or before none",
			"a list of fields cannot be mixed with changes to the default fields");
	out->replaced = !changed;
	return NULL;
}

struct tacho_error *script_choose(void *choice, const char *list)
{
	struct script_kind_choice *kinds = ((struct script_choice *)choice)->kinds, given = { 0 };
	TACHO_AUTOFREE char *copy = strdup(list);
	bool known_kind = false;

	if (!copy)
		return tacho_error_no_memory();

	char *names = copy;
	const char *kind = strchr(names, ':') ? tacho_scan_trim(strsep(&names, ":")) : NULL;
	TACHO_TRY(parse_list(names, &given));
	if (!kind && given.replaced && !given.added)
		return tacho_error_new(TACHO_ERR_INVALID, NULL, "the list of fields is empty");
	for (size_t i = 0; i < SCRIPT_KINDS; i++) {
		if (kind && strcasecmp(kind, kind_names[i]) != 0)
			continue;
		known_kind = true;
		if (given.replaced)
			kinds[i] = given;
		kinds[i].added = (kinds[i].added | given.added) & ~given.removed;
		kinds[i].removed = (kinds[i].removed | given.removed) & ~given.added;
	}
	return known_kind
		       ? NULL
		       : tacho_error_new(TACHO_ERR_INVALID,
					 "the kinds are hw, sw, trace, cache, raw, break and other",
					 "unknown kind of event '%s'", kind);
}

static size_t kind_of(const struct tacho_recorded_event *event)
{
	return TACHO_MIN(event->attr.type, PERF_TYPE_MAX);
}

static unsigned missing_fields(const struct tacho_recorded_event *event)
{
	unsigned missing = event->attr.type == PERF_TYPE_TRACEPOINT ? 0 : FIELD_TRACE;

	for (size_t i = 0; i < TACHO_COUNT(fields); i++)
		if (fields[i].sample_bits && !(fields[i].sample_bits & event->attr.sample_type))
			missing |= fields[i].bit;
	return missing;
}

static unsigned wanted_fields(const struct script_kind_choice *choice, size_t kind,
			      bool with_stacks)
{
	unsigned usual =
		WHO_AND_WHEN | FIELD_PERIOD | WHERE | (kind == PERF_TYPE_RAW ? OF_MEMORY : 0);

	if (kind == PERF_TYPE_TRACEPOINT)
		usual = WHO_AND_WHEN | FIELD_TRACE | (with_stacks ? WHERE : 0);
	return ((choice->replaced ? 0 : usual) | choice->added) & ~choice->removed;
}

unsigned script_fields_of(const struct script_choice *choice,
			  const struct tacho_recorded_event *event, bool with_stacks)
{
	const size_t kind = kind_of(event);

	return wanted_fields(&choice->kinds[kind], kind, with_stacks) & ~missing_fields(event);
}

/* A field is refused only if no event that it was asked of has it. */
static struct tacho_error *check_recorded(const struct script_choice *choice,
					  const struct tacho_recording *recording,
					  const struct field *field)
{
	const struct tacho_recorded_event *lacking = NULL;

	tacho_vec_each(slot, &recording->events) {
		const struct tacho_recorded_event *event = *slot;

		if (!(choice->kinds[kind_of(event)].added & field->bit) ||
		    tacho_recorded_event_is_dummy(event) ||
		    (field->bit == FIELD_TRACE && event->attr.type != PERF_TYPE_TRACEPOINT))
			continue;
		if (!(missing_fields(event) & field->bit))
			return NULL;
		lacking = lacking ? lacking : event;
	}
	if (!lacking)
		return NULL;
	/* BOLT looks for these words of perf's. */
	return tacho_error_advise(
		tacho_error_new(
			TACHO_ERR_NOT_FOUND, NULL,
			"Samples for '%s' event do not have %s attribute set. Cannot print '%s' field.",
			lacking->name, field->attribute, field->name),
		"record with %s", field->flag);
}

struct tacho_error *script_check_choice(const struct script_choice *choice,
					const struct tacho_recording *recording)
{
	for (size_t i = 0; i < TACHO_COUNT(fields); i++)
		TACHO_TRY(check_recorded(choice, recording, &fields[i]));
	tacho_vec_each(event, &recording->events) {
		const struct script_kind_choice *asked = &choice->kinds[kind_of(*event)];
		const unsigned all = wanted_fields(asked, kind_of(*event), true);

		if (asked->added & FIELD_SYMOFF && !(all & FIELD_SYM))
			return tacho_error_new(TACHO_ERR_INVALID, "add sym to -F",
					       "the symoff field needs the sym field");
		if (asked->added & FIELD_SRCLINE && !(all & FIELD_IP))
			return tacho_error_new(TACHO_ERR_INVALID, "add ip to -F",
					       "the srcline field needs the ip field");
		if (asked->added & FIELD_TOD && !recording->features[TACHO_FEATURE_CLOCK_DATA].size)
			return tacho_error_new(TACHO_ERR_NOT_FOUND, "record with -k monotonic",
					       "tod needs the time of day, which was not recorded");
	}
	return NULL;
}
