#include "filter_options.h"

#include "analysis/calls.h"
#include "format/labels.h"

#define AT(member) offsetof(struct tacho_filter_spec, member)

struct tacho_error *cli_set_slowest(void *member, const char *value)
{
	char *end;
	const unsigned long long count = strtoull(value, &end, 10);

	if (!count || count > UINT32_MAX || (*end && (*end != ',' || !end[1])))
		return tacho_error_new(TACHO_ERR_INVALID, "write it like 10, or 10,FUNCTION",
				       "'%s' is not a number of calls above 0", value);
	tacho_selection_add(member, tacho_slowest_selector(count, *end ? end + 1 : NULL));
	return NULL;
}

static struct tacho_error *add_label(void *member, const char *value)
{
	const char **labels = member;
	struct tacho_label label;
	size_t count = 0;

	while (labels[count])
		count++;
	if (count == TACHO_MAX_LABEL_FILTERS)
		return tacho_error_new(TACHO_ERR_LIMIT, "use patterns, such as KEY='web-*'",
				       "it is given too often (maximum %d)",
				       TACHO_MAX_LABEL_FILTERS);
	labels[count] = value;
	return tacho_label_parse(value, &label);
}

const struct cli_option cli_filter_options[] = {
	CLI_DSOS_OPTION('d', AT(dsos)),
	{ 'c', "comms", CLI_STRING, AT(comms), "NAME,...",
	  .help = "only threads with these names; file://PATH reads a list, one a line" },
	{ 'S', "symbols", CLI_STRING, AT(symbols), "NAME,...", .help = "only these symbols" },
	{ 0, "pid", CLI_STRING, AT(pids), "PID,...", .help = "only these processes" },
	{ 0, "tid", CLI_STRING, AT(tids), "TID,...", .help = "only these threads" },
	{ 0, "label", CLI_CALL, AT(labels), "KEY=PATTERN",
	  "only samples with this label, such as unit=nginx.service or title='postgres: *'",
	  .call = add_label },
	{ 'C', "cpu", CLI_STRING, AT(cpus), "LIST", .help = "only these CPUs, such as 0,2-3" },
	{ 0, "time", CLI_STRING, AT(time), "RANGES",
	  .help = "only these times: START,STOP in seconds or as 03:00,03:05, or shares such as 10%/2 or 0%-25%" },
	CLI_SLOWEST_OPTION(AT(selection)),
	{ 0 },
};
