/* The header's features as text. */
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "format/data_source.h"
#include "format/describe.h"
#include "format/features.h"
#include "inspect/inspect.h"

struct header_section {
	const struct tacho_recording *recording;
	struct tacho_cursor cur;
	struct tacho_text *out;
};

/* Whether to read another of a list's items: a count from the file may outrun its bytes. */
static bool has_more(const struct header_section *section, uint64_t index, uint64_t count)
{
	return index < count && !section->cur.overrun;
}

static uint32_t u32(struct header_section *section)
{
	return tacho_cursor_u32(&section->cur);
}

static uint64_t u64(struct header_section *section)
{
	return tacho_cursor_u64(&section->cur);
}

/* The next string, between two fixed ones. */
static void add_string(struct header_section *section, const char *before, const char *after)
{
	tacho_text_add(section->out, before);
	tacho_text_name(section->out, tacho_feature_string(&section->cur));
	tacho_text_add(section->out, after);
}

static void print_cpu_counts(struct header_section *section)
{
	const uint32_t available = u32(section);

	tacho_text_printf(section->out, "# nrcpus online : %u\n# nrcpus avail : %u\n", u32(section),
			  available);
}

static void print_memory(struct header_section *section)
{
	tacho_text_printf(section->out, "# total memory : %" PRIu64 " kB\n", u64(section));
}

static void print_command(struct header_section *section)
{
	tacho_text_add(section->out, "# cmdline : ");
	for (uint64_t i = 0, items = u32(section); has_more(section, i, items); i++) {
		TACHO_AUTOFREE char *word = strdup(tacho_feature_string(&section->cur));

		/* As in perf, a quote gets a backslash. */
		for (char *rest = word, *part; (part = strsep(&rest, "'"));) {
			tacho_text_name(section->out, part);
			tacho_text_add(section->out, rest ? "\\'" : " ");
		}
	}
	tacho_text_char(section->out, '\n');
}

static void print_events(struct header_section *section)
{
	struct tacho_text *out = section->out;

	tacho_vec_each(slot, &section->recording->events) {
		const struct tacho_recorded_event *event = *slot;

		tacho_text_add(out, "# event : name = ");
		tacho_text_name(out, event->name);
		tacho_text_add(out, ", ");
		for (size_t i = 0; i < event->ids.count; i++)
			tacho_text_printf(out, "%s %" PRIu64, i ? "," : ", id = {",
					  event->ids.items[i]);
		tacho_text_add(out, event->ids.count ? " }" : "");
		cli_print_attr(event, " = ", out);
		tacho_text_char(out, '\n');
	}
}

static void print_siblings(struct header_section *section, const char *label)
{
	for (uint64_t i = 0, items = u32(section); has_more(section, i, items); i++)
		add_string(section, label, "\n");
}

static void skip_strings(struct header_section *section, uint64_t count)
{
	for (uint64_t i = 0; has_more(section, i, count); i++)
		tacho_feature_string(&section->cur);
}

/* Newer writers add each CPU's core and socket, and newer ones still the dies. */
static void print_topology(struct header_section *section)
{
	struct tacho_cursor counts =
		tacho_recording_feature(section->recording, TACHO_FEATURE_NR_CPUS);
	const uint32_t cpus = tacho_cursor_u32(&counts);

	print_siblings(section, "# sibling sockets : ");

	struct header_section threads = *section;
	skip_strings(section, u32(section));

	struct header_section places = *section;
	tacho_cursor_take(&section->cur, places.cur.left ? cpus : 0, 2 * sizeof(uint32_t));

	const bool has_dies = section->cur.left;
	if (has_dies)
		print_siblings(section, "# sibling dies    : ");
	print_siblings(&threads, "# sibling threads : ");
	if (!places.cur.left)
		tacho_text_add(section->out,
			       "# Core ID and Socket ID information is not available\n");
	for (uint64_t cpu = 0, items = places.cur.left ? cpus : 0; has_more(section, cpu, items);
	     cpu++) {
		tacho_text_printf(section->out, "# CPU %" PRIu64 ": Core ID %d, ", cpu,
				  (int32_t)u32(&places));
		if (has_dies)
			tacho_text_printf(section->out, "Die ID %d, ", (int32_t)u32(section));
		tacho_text_printf(section->out, "Socket ID %d\n", (int32_t)u32(&places));
	}
}

static void print_nodes(struct header_section *section)
{
	for (uint64_t i = 0, items = u32(section); has_more(section, i, items); i++) {
		const uint32_t node = u32(section);
		const uint64_t total = u64(section);

		tacho_text_printf(section->out,
				  "# node%u meminfo  : total = %" PRIu64 " kB, free = %" PRIu64
				  " kB\n# node%u",
				  node, total, u64(section), node);
		add_string(section, " cpu list : ", "\n");
	}
}

static void print_pmus(struct header_section *section)
{
	const uint32_t count = u32(section);

	tacho_text_add(section->out, count ? "# pmu mappings: " : "# pmu mappings: not available");
	for (uint64_t i = 0; has_more(section, i, count); i++) {
		const uint32_t type = u32(section);

		add_string(section, i ? ", " : "", " = ");
		tacho_text_decimal(section->out, type, 0, ' ');
	}
	tacho_text_char(section->out, '\n');
}

static void print_groups(struct header_section *section)
{
	struct tacho_recorded_event *const *events = section->recording->events.items;

	for (size_t i = 0; i < section->recording->events.count; i++) {
		if (events[i]->members < 2)
			continue;
		tacho_text_add(section->out, "# group: ");
		cli_print_group(section->recording, events[i], section->out);
		tacho_text_char(section->out, '\n');
	}
}

static void print_caches(struct header_section *section)
{
	u32(section); /* version */
	tacho_text_add(section->out, "# CPU cache info:\n");
	for (uint64_t i = 0, items = u32(section); has_more(section, i, items); i++) {
		TACHO_LOCAL(tacho_text) type = { 0 }, size = { 0 };
		const uint32_t level = u32(section);

		tacho_cursor_take(&section->cur, 3, sizeof(uint32_t)); /* line size, sets, ways */
		tacho_text_name(&type, tacho_feature_string(&section->cur));
		tacho_text_name(&size, tacho_feature_string(&section->cur));
		tacho_text_printf(section->out, "#  L%u %-15s %8s", level, tacho_text_string(&type),
				  tacho_text_string(&size));
		add_string(section, " [", "]\n");
	}
}

static void add_seconds(struct tacho_text *out, const char *label, uint64_t time_ns)
{
	tacho_text_printf(out, "%s%" PRIu64 ".%06" PRIu64, label, time_ns / TACHO_NS_PER_S,
			  time_ns % TACHO_NS_PER_S / 1000);
}

static void print_sample_times(struct header_section *section)
{
	const uint64_t first_ns = u64(section), last_ns = u64(section);

	add_seconds(section->out, "# time of first sample : ", first_ns);
	add_seconds(section->out, "\n# time of last sample : ", last_ns);
	tacho_text_printf(section->out, "\n# sample duration : %10.3f ms\n",
			  (double)(last_ns - first_ns) / TACHO_NS_PER_MS);
}

static void print_memory_node(struct header_section *section, uint64_t block_bytes)
{
	TACHO_LOCAL_VEC(int32_t) blocks = { 0 };
	const uint64_t node = u64(section);

	u64(section); /* its size, which the bitmap has again */

	const uint64_t bits = u64(section);
	for (uint64_t i = 0, items = TACHO_MIN(bits, INT32_MAX) / 64 + (bits % 64 != 0);
	     has_more(section, i, items); i++)
		for (uint64_t word = u64(section); word; word &= word - 1)
			section->out->failed |=
				!tacho_vec_push(&blocks, (int32_t)(i * 64) + __builtin_ctzll(word));
	tacho_text_printf(section->out, "#  %3" PRIu64 " [", node);
	tacho_memory_page_size(section->out, block_bytes * blocks.count);
	tacho_text_add(section->out, "]: ");
	tacho_describe_ranges(section->out, blocks.items, blocks.count);
	tacho_text_char(section->out, '\n');
}

static void print_memory_nodes(struct header_section *section)
{
	u64(section); /* version */

	const uint64_t block_bytes = u64(section), count = u64(section);
	tacho_text_printf(section->out,
			  "# memory nodes (nr %" PRIu64 ", block size 0x%" PRIx64 "):\n", count,
			  block_bytes);
	for (uint64_t i = 0; has_more(section, i, count); i++)
		print_memory_node(section, block_bytes);
}

static void print_clock_resolution(struct header_section *section)
{
	tacho_text_printf(section->out, "# clockid frequency: %" PRIu64 " MHz\n",
			  u64(section) * 1000);
}

static void print_directory(struct header_section *section)
{
	tacho_text_printf(section->out, "# directory data version : %" PRIu64 "\n", u64(section));
}

static void print_compression(struct header_section *section)
{
	u32(section); /* version */

	const uint32_t type = u32(section), level = u32(section);
	tacho_text_printf(section->out, "# compressed : %s, level = %u, ratio = %u\n",
			  type == 1 ? "Zstd" : "Unknown", level, u32(section));
}

static void add_capabilities(struct header_section *section, uint32_t count)
{
	tacho_text_add(section->out,
		       count ? " pmu capabilities: " : " pmu capabilities: not available");
	for (uint64_t i = 0; has_more(section, i, count); i++) {
		add_string(section, i ? ", " : "", "=");
		add_string(section, "", "");
	}
	tacho_text_char(section->out, '\n');
}

static void print_cpu_capabilities(struct header_section *section)
{
	tacho_text_add(section->out, "# cpu");
	add_capabilities(section, u32(section));
}

/* Each PMU's name comes after its capabilities. */
static void print_pmu_capabilities(struct header_section *section)
{
	for (uint64_t pmu = 0, items = u32(section); has_more(section, pmu, items); pmu++) {
		const uint32_t count = u32(section);
		struct header_section capabilities = *section;

		skip_strings(section, 2 * (uint64_t)count);
		add_string(section, "# ", "");
		add_capabilities(&capabilities, count);
	}
}

static void print_clock(struct header_section *section)
{
	static const char *const names[] = { [CLOCK_REALTIME] = "realtime",
					     [CLOCK_MONOTONIC] = "monotonic",
					     [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
					     [CLOCK_BOOTTIME] = "boottime",
					     [CLOCK_TAI] = "tai" };
	char date[64] = "";
	struct tm parts;

	u32(section); /* version */

	const uint32_t clock = u32(section);
	const uint64_t wall_ns = u64(section), clock_ns = u64(section);
	const char *name =
		clock < TACHO_COUNT(names) && names[clock] ? names[clock] : "(not found)";
	if (localtime_r(&(time_t){ (time_t)(wall_ns / TACHO_NS_PER_S) }, &parts))
		strftime(date, sizeof(date), "%F %T", &parts);
	tacho_text_printf(section->out, "# clockid: %s (%u)\n# reference time: %s.%06" PRIu64, name,
			  clock, date, wall_ns % TACHO_NS_PER_S / 1000);
	add_seconds(section->out, " = ", wall_ns);
	tacho_text_printf(section->out, " (TOD) = %" PRIu64 ".%09" PRIu64 " (%s)\n",
			  clock_ns / TACHO_NS_PER_S, clock_ns % TACHO_NS_PER_S, name);
}

static void print_hybrid(struct header_section *section)
{
	tacho_text_add(section->out, "# hybrid cpu system:\n");
	for (uint64_t i = 0, items = u32(section); has_more(section, i, items); i++) {
		add_string(section, "# ", "");
		add_string(section, " cpu list : ", "\n");
	}
}

/* Set one of the first three. */
static const struct header_printer {
	const char *label; /* of its one string */
	const char *line;
	void (*print)(struct header_section *section);
	bool only_in_full;
} printers[TACHO_FEATURE_KNOWN] = {
	[TACHO_FEATURE_HOSTNAME] = { .label = "# hostname : " },
	[TACHO_FEATURE_OS_RELEASE] = { .label = "# os release : " },
	[TACHO_FEATURE_VERSION] = { .label = "# perf version : " },
	[TACHO_FEATURE_ARCH] = { .label = "# arch : " },
	[TACHO_FEATURE_NR_CPUS] = { .print = print_cpu_counts },
	[TACHO_FEATURE_CPU_DESC] = { .label = "# cpudesc : " },
	[TACHO_FEATURE_CPU_ID] = { .label = "# cpuid : " },
	[TACHO_FEATURE_TOTAL_MEM] = { .print = print_memory },
	[TACHO_FEATURE_CMDLINE] = { .print = print_command },
	[TACHO_FEATURE_EVENT_DESC] = { .print = print_events },
	[TACHO_FEATURE_CPU_TOPOLOGY] = { .print = print_topology, .only_in_full = true },
	[TACHO_FEATURE_NUMA_TOPOLOGY] = { .print = print_nodes, .only_in_full = true },
	[TACHO_FEATURE_BRANCH_STACK] = { .line = "# contains samples with branch stack\n" },
	[TACHO_FEATURE_PMU_MAPPINGS] = { .print = print_pmus },
	[TACHO_FEATURE_GROUP_DESC] = { .print = print_groups },
	[TACHO_FEATURE_AUXTRACE] = { .line = "# contains AUX area data (e.g. instruction trace)\n" },
	[TACHO_FEATURE_STAT] = { .line = "# contains stat data\n" },
	[TACHO_FEATURE_CACHE] = { .print = print_caches, .only_in_full = true },
	[TACHO_FEATURE_SAMPLE_TIME] = { .print = print_sample_times },
	[TACHO_FEATURE_MEM_TOPOLOGY] = { .print = print_memory_nodes, .only_in_full = true },
	[TACHO_FEATURE_CLOCK_ID] = { .print = print_clock_resolution },
	[TACHO_FEATURE_DIR_FORMAT] = { .print = print_directory },
	[TACHO_FEATURE_COMPRESSED] = { .print = print_compression },
	[TACHO_FEATURE_CPU_PMU_CAPS] = { .print = print_cpu_capabilities },
	[TACHO_FEATURE_CLOCK_DATA] = { .print = print_clock },
	[TACHO_FEATURE_HYBRID_TOPOLOGY] = { .print = print_hybrid },
	[TACHO_FEATURE_PMU_CAPS] = { .print = print_pmu_capabilities },
};

static void print_feature(const struct tacho_recording *recording, unsigned feature, bool full,
			  struct tacho_text *out)
{
	const struct header_printer *printer = &printers[feature];
	struct header_section section = { recording, tacho_recording_feature(recording, feature),
					  out };
	const size_t start = out->length;
	const bool is_empty = !section.cur.left;

	if (printer->only_in_full && !full)
		tacho_text_printf(out, "# %s info available, use -I to display\n",
				  tacho_feature_name(feature));
	else if (printer->line)
		tacho_text_add(out, printer->line);
	else if (printer->label)
		add_string(&section, printer->label, "\n");
	else if (printer->print)
		printer->print(&section);
	if (!section.cur.overrun)
		return;
	out->length = start;
	if (!is_empty)
		tacho_text_printf(out, "# %s is damaged\n", tacho_feature_name(feature));
}

static void print_features(const struct tacho_recording *recording, bool full,
			   struct tacho_text *out)
{
	unsigned unknown = 0;

	for (unsigned feature = 1; feature < TACHO_FEATURE_BITS; feature++) {
		if (!recording->features[feature].data)
			continue;
		if (feature < TACHO_FEATURE_KNOWN)
			print_feature(recording, feature, full, out);
		else
			unknown++;
	}
	if (unknown)
		tacho_text_printf(out, "# unknown features skipped: %u\n", unknown);
}

static void print_missing(const struct tacho_recording *recording, struct tacho_text *out)
{
	tacho_text_add(out, "# missing features: ");
	for (unsigned feature = 1; feature < TACHO_FEATURE_KNOWN; feature++)
		if (!recording->features[feature].data)
			tacho_text_printf(out, "%s ", tacho_feature_name(feature));
	tacho_text_char(out, '\n');
}

void cli_print_header(const struct tacho_stream *stream, bool full, struct tacho_text *out)
{
	const struct tacho_recording *recording = &stream->recording;
	const time_t written = stream->end.tv_sec ? stream->end.tv_sec : time(NULL);
	char date[32];

	tacho_text_printf(out,
			  "# ========\n# captured on    : %s# header version : 1\n"
			  "# data offset    : %" PRIu64 "\n# data size      : %" PRIu64
			  "\n# feat offset    : %" PRIu64 "\n",
			  ctime_r(&written, date) ? date : "\n", recording->data.offset,
			  recording->data.size, recording->data.offset + recording->data.size);
	if (!recording->pipe_form) {
		print_features(recording, full, out);
		print_missing(recording, out);
	}
	tacho_text_add(out, "# ========\n#\n");
	if (recording->pipe_form)
		print_features(recording, full, out);
}
