#include "filter_options.h"

#define AT(member) offsetof(struct tacho_filter_spec, member)

const struct cli_option cli_filter_options[] = {
	{ 'c', "comms", CLI_STRING, AT(comms), "NAME,...",
	  .help = "only threads with these names; file://PATH reads a list, one a line" },
	{ 'd', "dsos", CLI_STRING, AT(dsos), "NAME,...",
	  .help = "only these programs and libraries, by name or path" },
	{ 'S', "symbols", CLI_STRING, AT(symbols), "NAME,...", .help = "only these symbols" },
	{ 0, "pid", CLI_STRING, AT(pids), "PID,...", .help = "only these processes" },
	{ 0, "tid", CLI_STRING, AT(tids), "TID,...", .help = "only these threads" },
	{ 'C', "cpu", CLI_STRING, AT(cpus), "LIST", .help = "only these CPUs, such as 0,2-3" },
	{ 0, "time", CLI_STRING, AT(time), "RANGES",
	  .help = "only these times: START,STOP in seconds, or shares such as 10%/2 or 0%-25%" },
	{ 0 },
};
