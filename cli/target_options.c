#include "target_options.h"

#define AT(member) offsetof(struct tacho_target_opts, member)

static struct tacho_error *add_cgroups(void *member, const char *names)
{
	tacho_text_printf(member, "%s,", names);
	return tacho_text_check(member);
}

const struct cli_option cli_target_options[] = {
	{ 'p', "pid", CLI_STRING, AT(pids), "PID,...", .help = "existing processes" },
	{ 0, "tree", CLI_FLAG, AT(tree),
	  .help = "with -p, include existing child processes; with a command, wait for them" },
	{ 't', "tid", CLI_STRING, AT(tids), "TID,...", .help = "existing threads" },
	{ 'u', "uid", CLI_STRING, AT(user), "USER", .help = "all the processes of a user" },
	{ 'a', "all-cpus", CLI_FLAG, AT(all_cpus), .help = "everything, on every CPU" },
	{ 'C', "cpu", CLI_STRING, AT(cpus), "LIST",
	  .help = "everything on these CPUs, such as 0,2-3" },
	{ 'G', "cgroup", CLI_CALL, AT(cgroups), "NAME,...",
	  "with -a or -C, only a cgroup: one for all events, or one for each",
	  .call = add_cgroups },
	{ 0 },
};
