#include "perf_only.h"

/* The options only tune how perf works inside, or ask for what is always so. */
#define NOTHING_TO_DO NULL

#define RECORDING "record,run"
#define SCHED "sched,sched latency,sched timehist"
#define LOCK "lock,lock contention"

/*
 * Words are spelled as they are typed. Of those that are accepted, one that ends in = takes a
 * value, and one that ends in [=] may.
 */
static const struct perf_only {
	const char *commands; /* between commas; "" is perf itself */
	const char *words;    /* between spaces */
	const char *remedy;
} rows[] = {
	{ "", "bench", "time a program of your own with 'tacho stat -r N'" },
	{ "", "c2c",
	  "record with 'tacho record -d -W', then use 'tacho report -s dcacheline,snoop'" },
	{ "", "config", "give the options on the command line: tacho reads no configuration file" },
	{ "", "daemon", "run 'tacho record --switch-output' as a service" },
	{ "", "ftrace", "use 'tacho record -e kprobe:FUNCTION -g', or trace-cmd" },
	{ "", "iostat", "use the vendor's I/O metrics, with 'tacho stat -M'" },
	{ "", "kallsyms", "search /proc/kallsyms with grep" },
	{ "", "kmem", "use 'tacho record -e \"kmem:*\" -g', then 'tacho report'" },
	{ "", "kvm", "use 'tacho stat -e \"kvm:*\"', or record and use 'tacho report --guest'" },
	{ "", "kwork", "use 'tacho record -a -e \"irq:*,workqueue:*\"', then 'tacho script'" },
	{ "", "probe",
	  "give the probe as an event: -e uprobe:PATH:FUNCTION, or -e kprobe:FUNCTION" },
	{ "", "test", "'tacho doctor' checks what this machine can do" },
	{ "", "timechart",
	  "record with 'tacho record --wall', then use 'tacho export -o FILE.pftrace'" },
	{ "", "-p --paginate", "pipe the output into a pager" },
	{ "", "--exec-path", "leave it out: every command is built in" },
	{ "", "--html-path --list-cmds --list-opts", "'tacho --help' lists the commands" },
	{ "", "--debugfs-dir", "leave it out: tracefs is found where it is mounted" },
	{ "", "--debug --debug-file", "leave it out: warnings and errors are always printed" },
	{ "help", "-a --all", NOTHING_TO_DO },
	{ "help", "-i --info -w --web", "use --man" },

	{ "list", "--debug", NOTHING_TO_DO },
	{ "list", "-v --long-desc", "the vendors' long descriptions are in their JSON files" },
	{ "list", "--details", "codes and formulas are always shown; see also 'tacho encode'" },
	{ "list", "--deprecated", "deprecated events are always shown, and marked" },
	{ "list", "--cputype --unit", "give the PMU as a pattern, such as 'tacho list cpu_atom'" },

	{ "stat", "--bpf-counters --affinity --no-affinity --metric-no-threshold", NOTHING_TO_DO },
	{ "stat", "-T --transaction", "name the events: -e tx-start,cycles-t,cycles-ct" },
	{ "stat", "--cputype --pmu-filter", "name the PMU in each event: cpu_core/cycles/" },
	{ "stat", "--hybrid-merge", "a metric adds them up: --metric all=cycles" },
	{ "stat", "--smi-cost", "count them with -e msr/smi/" },
	{ "stat", "--iostat", "use the vendor's I/O metrics, with -M" },
	{ "stat", "-b --bpf-prog --bpf-attr-map", "use 'bpftool prog profile'" },
	{ "stat", "--record-tpebs --tpebs-mode", "sample latencies with 'tacho record -W'" },
	{ "stat,stat report", "--per-cache --per-cluster", "use --per-core or --per-die" },

	{ RECORDING ",top", "-r= --realtime= --num-thread-synthesize= --no-bpf-event",
	  NOTHING_TO_DO },
	{ RECORDING ",top,trace", "--proc-map-timeout=", NOTHING_TO_DO },
	{ RECORDING, "--aio[=] --threads[=] --affinity= --mmap-flush= --no-buffering",
	  NOTHING_TO_DO },
	{ RECORDING, "-T --timestamp --timestamp-boundary --sample-identifier", NOTHING_TO_DO },
	{ RECORDING, "--buildid-mmap --no-buildid-mmap", NOTHING_TO_DO },
	{ RECORDING ",top", "--group", "put the events in braces: -e '{A,B}'" },
	{ RECORDING, "-n --no-samples", "use -e dummy" },
	{ RECORDING, "--exclude-perf", "use --filter 'comm != \"tacho\"'" },
	{ "record", "--tail-synthesize", NOTHING_TO_DO },
	{ RECORDING, "--overwrite --tail-synthesize", "use 'tacho record --last 30s'" },
	{ RECORDING, "--switch-output-event", "use 'tacho record --last 30s --trigger'" },
	{ RECORDING, "--running-time", "'tacho stat' shows how long each event ran" },
	{ RECORDING, "--synth", "leave it out: threads and mappings are always recorded" },
	{ RECORDING, "--kcore", "leave it out: kernel symbols are kept in the cache" },
	{ RECORDING, "--vmlinux --debuginfod", "give it to 'tacho report'" },
	{ RECORDING, "--off-cpu-thresh", "leave it out: every wait is stored, however short" },
	{ RECORDING, "-S --snapshot --aux-sample", "tacho does not record hardware traces" },
	{ RECORDING, "--clang-path --clang-opt --setup-filter",
	  "choose samples with the filters of 'tacho report', and tracepoints with --filter" },
	{ "run", "--switch-output --switch-max-files --timestamp-filename",
	  "use 'tacho record' for a series of files" },

	{ "report,annotate,script,top", "--addr2line=", NOTHING_TO_DO },
	{ "report,script", "--unwind-style=", NOTHING_TO_DO },
	{ "report,annotate,diff", "-m --modules", NOTHING_TO_DO },
	{ "report,top", "--ignore-vmlinux", NOTHING_TO_DO },
	{ "report", "--addr2line-style= --disable-order --skip-empty --no-itrace", NOTHING_TO_DO },
	{ "report", "--gtk", "use 'tacho export -o profile.html'" },
	{ "report", "--ignore-callees", "use -p with -x, or -g callee" },
	{ "report", "--branch-history", "use -b" },
	{ "report", "--total-cycles", "use -b -s symbol_from,cycles" },
	{ "report", "--show-ref-call-graph", "record stacks for each event" },
	{ "report", "--samples", "use 'tacho script' with filters" },
	{ "report", "--pretty", "use --json or --csv" },
	{ "report", "-M --disassembler-style --objdump --source --asm-raw",
	  "use 'tacho annotate'" },
	{ "report", "--prefix --prefix-strip --percent-type", "use 'tacho annotate'" },
	{ "report,script", "--switch-on --switch-off --show-on-off-events",
	  "select a time range with --time" },
	{ "report,script,top", "--stitch-lbr", "record complete stacks with --call-graph dwarf" },
	{ "report,script,annotate", "--itrace",
	  "hardware traces are not decoded: use perf for them" },
	{ "report,script,annotate,top", "--demangle-kernel",
	  "kernel symbols are always demangled, unless --no-demangle is given" },

	{ "annotate", "--skip-missing --objdump=", NOTHING_TO_DO },
	{ "annotate", "--gtk", "use --tui, or 'tacho export -o profile.html'" },
	{ "annotate", "--ignore-vmlinux", "choose other images with --dsos" },
	{ "annotate", "--skip-empty", "use --no-group, which shows only the events with samples" },
	{ "annotate", "-v --verbose", "addresses are always shown; -P shows full paths" },
	{ "annotate", "--data-type --code-with-type --type-stat --insn-stat",
	  "record with -d, then use 'tacho report -s symbol_daddr'" },
	{ "annotate,diff", "-D --dump-raw-trace", "use 'tacho report -D'" },
	{ "diff", "--stream", "compare stacks with --children or --flame-graph" },
	{ "diff", "--cycles-hist", "use 'tacho report -b -s symbol_from,cycles'" },

	{ "script", "--merge-callchains", NOTHING_TO_DO },
	{ "script", "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters",
	  "pipe 'tacho script --json' into your program" },
	{ "script report", "--allow-download", NOTHING_TO_DO },
	{ "script report", "--template --colorscheme",
	  "leave it out: the page is built in, and needs no download" },
	{ "script", "-a --all-cpus", "record with 'tacho record -a' first" },
	{ "script", "--per-event-dump", "hide other kinds of event, as in -F sw:" },
	{ "script", "--addr-range", "choose code with --symbols" },
	{ "script",
	  "--insn-trace --call-trace --call-ret-trace --graph-function --xed --max-blocks",
	  "hardware traces are not decoded: use perf for them" },
	{ "script", "--guest-code --guestmount --guestkallsyms --guestmodules --guestvmlinux",
	  "a guest's samples are shown without symbols" },
	{ "script", "--show-bpf-events --show-text-poke-events --dump-unsorted-raw-trace",
	  "-D shows every record, with its offset" },
	{ "script", "-d --debug-mode",
	  "lost and damaged records are always reported; to choose images, use --dsos" },
	{ "script,buildid-list,data convert,trace," SCHED "," LOCK, "-v --verbose",
	  "what is missing from a recording is always reported" },
	{ "buildid-list", "-m --kernel-maps", "-k shows the kernel's" },
	{ "buildid-cache", "-k --kcore",
	  "add the kernel's vmlinux with -a; kernel symbols are cached when they are first read" },
	{ "buildid-cache", "--target-ns", "name the file as /proc/PID/root/PATH" },
	{ "buildid-cache", "--debuginfod", "give it to 'tacho report' or 'tacho archive'" },
	{ "inject", "--ignore-vmlinux --unwind-style=", NOTHING_TO_DO },
	{ "inject", "--known-build-ids", "inject on the machine that has the files" },
	{ "inject", "--kallsyms", "give it to 'tacho report'" },
	{ "inject", "-s --sched-stat", "record with 'tacho record --wall'" },
	{ "inject", "--convert-callchain",
	  "record with 'tacho record --call-graph dwarf', which stores plain callchains" },
	{ "inject", "--aslr", "'tacho export -o FILE.folded' has names and no addresses" },
	{ "inject", "--itrace --strip --vm-time-correlation",
	  "hardware traces are not decoded: use perf for them" },
	{ "inject", "--guest-data --guestmount", "read the guest's recording by itself" },
	{ "data convert", "--to-ctf", "use --to-json, or 'tacho export -o FILE.pftrace'" },
	{ "data convert", "--all",
	  "'tacho script --show-task-events --show-mmap-events' has them" },
	{ "data convert", "--tod", "use 'tacho script -F +tod'" },
	{ "archive", "--all", NOTHING_TO_DO },
	{ "archive", "--unpack", "read the archive as it is, with 'tacho report -i FILE'" },
	{ "archive", "--exclude-buildids",
	  "leave it out: an archive has all that its samples need" },

	{ "top", "--overwrite", NOTHING_TO_DO },
	{ "top", "-b --branch-any -j --branch-filter --branch-history --raw-trace --namespaces",
	  "use 'tacho record', then 'tacho report'" },
	{ "top", "--switch-on --switch-off --show-on-off-events",
	  "use 'tacho record', then 'tacho report --time'" },
	{ "top", "--ignore-callees", "open the function's callers in the browser" },
	{ "top", "--all-cgroups", "watch one cgroup with -G NAME" },
	{ "top", "-f --count-filter", "use --percent-limit" },
	{ "top", "-D --dump-symtab", "nm lists a file's symbols" },
	{ "top", "--sym-annotate -M --disassembler-style --objdump --source --asm-raw",
	  "press a in the browser, or use 'tacho annotate'" },
	{ "top", "--prefix --prefix-strip", "use --source-dir OLD=NEW" },

	{ "trace", "--sort-events --syscalls --no-bpf-summary", NOTHING_TO_DO },
	{ "trace", "--no-syscalls --filter --libtraceevent_print",
	  "for other events, use 'tacho record -e' and then 'tacho script'" },
	{ "trace", "-F --pf", "use 'tacho record -e page-faults -c 1 -d'" },
	{ "trace", "--sched", "use 'tacho sched' or 'tacho record --wall'" },
	{ "trace", "--kernel-syscall-graph",
	  "'tacho record --wall' has the kernel's stacks of calls that wait" },
	{ "trace", "--min-stack", "choose calls with -e or --duration" },
	{ "trace", "--switch-on --switch-off --show-on-off-events",
	  "record with 'tacho trace record', which takes --control and --duration" },
	{ "trace", "--print-sample --show-cpu", "use 'tacho trace record', then 'tacho script'" },
	{ "trace", "--tool_stats", "leave it out: lost records are always reported" },
	{ "trace", "--max-summary", "leave it out: the longest calls come first" },
	{ "trace", "--bpf-summary", "use -s" },
	{ "trace", "--map-dump", "use bpftool" },
	{ "trace", "--force-btf", "leave it out: structs are shown by their addresses" },

	{ SCHED "," LOCK, "-D --dump-raw-trace", "use 'tacho script -D'" },
	{ "sched,lock", "script", "use 'tacho script'" },
	{ "sched", "map", "use 'tacho sched timehist -V -n'" },
	{ "sched", "replay", "run the program itself again" },
	{ "sched", "stats", "use 'tacho sched timehist -s', or read /proc/schedstat" },
	{ "sched timehist", "-I --idle-hist", "use -n -t 0 for the idle periods" },
	{ "sched timehist", "-P --pre-migrations", "use -w -M, and compare their times" },
	{ "sched timehist", "--prio --show-prio",
	  "'tacho script' shows the priorities of each switch" },
	{ "mem,mem report", "-D --dump-raw-samples",
	  "use 'tacho script -F pid,tid,ip,addr,weight,data_src,sym'" },
	{ "mem", "-U --hide-unresolved -x --field-separator", "put it after 'report'" },
	{ "mem,mem report", "-T --type-profile", "use -s symbol_daddr, which names variables" },

	{ "lock", "report", "use 'tacho lock contention -l'" },
	{ "lock", "info", "use 'tacho lock contention' with -t or -l" },
	{ "lock contention", "-b --use-bpf -M --map-nr-entries --lock-cgroup",
	  "record with 'tacho lock record' first" },
	{ "lock contention", "-a --all-cpus -C --cpu -p --pid --tid -G --cgroup-filter",
	  "record with 'tacho lock record', which takes -a, -C, -G, -p and -t" },
	{ "lock contention", "-L --lock-filter", "use -l for a row for each lock" },
	{ "lock contention", "-S --callstack-filter", "'tacho report' shows the waiters' stacks" },
	{ "lock contention", "-o --lock-owner",
	  "record with 'tacho record --wall': the holder is the thread that wakes a waiter" },
	{ "lock contention", "-J --inject-delay", "leave it out: tacho only observes" },
};

static bool lists(const char *list, const char *separator, const char *item, size_t length)
{
	do {
		const size_t listed = strcspn(list, separator);

		if (listed == length && memcmp(list, item, length) == 0)
			return true;
		list += listed;
	} while (*list++);
	return false;
}

bool cli_perf_only_options(const char *command, cli_perf_only_list *out)
{
	for (const struct perf_only *row = rows; row < rows + TACHO_COUNT(rows); row++) {
		const char *word = row->words;

		if (*word != '-' || !lists(row->commands, ",", command, strlen(command)))
			continue;
		do {
			if (!tacho_vec_push(out,
					    (struct cli_perf_only_option){ word, row->remedy }))
				return false;
			word += strcspn(word, " ");
		} while (*word++);
	}
	return true;
}

struct tacho_error *cli_perf_only_refuse(const char *command, const char *word)
{
	const int length = (int)strcspn(word, "=");

	for (const struct perf_only *row = rows; row < rows + TACHO_COUNT(rows); row++)
		if (row->remedy && lists(row->commands, ",", command, strlen(command)) &&
		    lists(row->words, " ", word, (size_t)length))
			return tacho_error_new(TACHO_ERR_UNSUPPORTED, row->remedy,
					       "tacho does not have perf's '%s%s%.*s'", command,
					       *command ? " " : "", length, word);
	return NULL;
}
