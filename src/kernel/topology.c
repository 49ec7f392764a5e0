#include "kernel/topology.h"

#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/suggest.h"
#include "format/encode.h"
#include "kernel/target.h"

#define CPU_DIRECTORY "/sys/devices/system/cpu/cpu%d"

static int read_id(int cpu, const char *name)
{
	char id[16];

	if (!tacho_file_line(id, sizeof(id), CPU_DIRECTORY "/topology/%s", cpu, name))
		return -1;
	return TACHO_MAX((int)strtol(id, NULL, 10), 0);
}

/* The first path that matches; false if there is none. */
static bool find_path(const char *pattern, char *out, size_t size)
{
	glob_t found;
	bool exists = glob(pattern, 0, NULL, &found) == 0;

	if (exists)
		snprintf(out, size, "%s", found.gl_pathv[0]);
	globfree(&found);
	return exists;
}

static int read_node(int cpu)
{
	char path[96];

	snprintf(path, sizeof(path), CPU_DIRECTORY "/node[0-9]*", cpu);
	if (!find_path(path, path, sizeof(path)))
		return 0;
	return (int)strtol(strrchr(path, '/') + strlen("/node"), NULL, 10);
}

struct tacho_error *tacho_topology_read(tacho_topology *topology)
{
	for (int cpu = (int)topology->count, cpus = get_nprocs_conf(); cpu < cpus; cpu++) {
		int die = read_id(cpu, "die_id");
		struct tacho_cpu_position place = { read_id(cpu, "physical_package_id"),
						    TACHO_MAX(die, 0), read_id(cpu, "core_id"),
						    read_node(cpu) };

		if (!tacho_vec_push(topology, place))
			return tacho_error_no_memory();
	}
	return NULL;
}

struct tacho_cpu_position tacho_topology_position(const tacho_topology *topology, int cpu)
{
	return (size_t)cpu < topology->count ? topology->items[cpu]
					     : (struct tacho_cpu_position){ -1, -1, -1, -1 };
}

/* In KiB; 0 if the line is absent. */
static uint64_t memory_amount(struct tacho_text *meminfo, const char *label)
{
	const char *line = strstr(tacho_text_string(meminfo), label);

	return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

static void add_node_memory(struct tacho_text *out, int node)
{
	TACHO_LOCAL(tacho_text) meminfo = { 0 };
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/node/node%d/meminfo", node);
	tacho_error_free(tacho_file_read(path, &meminfo));
	tacho_encode_u64(out, memory_amount(&meminfo, "MemTotal:"));
	tacho_encode_u64(out, memory_amount(&meminfo, "MemFree:"));
}

/* For each node: its number, its total and free memory, and its CPUs. */
static struct tacho_error *store_nodes(const tacho_topology *topology,
				       struct tacho_recording *recording)
{
	TACHO_LOCAL(tacho_text) bytes = { 0 };
	TACHO_LOCAL(tacho_text) cpus = { 0 };
	int nodes = 0;

	tacho_vec_each(place, topology)
		nodes = TACHO_MAX(nodes, place->node + 1);
	tacho_encode_u32(&bytes, nodes);
	for (int node = 0; node < nodes; node++) {
		cpus.length = 0;
		tacho_vec_each(place, topology)
			if (place->node == node)
				tacho_text_printf(&cpus, "%s%td", cpus.length ? "," : "",
						  place - topology->items);
		tacho_encode_u32(&bytes, node);
		add_node_memory(&bytes, node);
		tacho_encode_string(&bytes, tacho_text_string(&cpus));
	}
	TACHO_TRY(tacho_text_check(&cpus));
	return tacho_encode_feature(recording, TACHO_FEATURE_NUMA_TOPOLOGY, &bytes);
}

static void load_nodes(const struct tacho_recording *recording, tacho_topology *out)
{
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_NUMA_TOPOLOGY);

	for (uint32_t left = tacho_cursor_u32(&cur); left && !cur.overrun; left--) {
		TACHO_AUTOFREE tacho_ids cpus = { 0 };
		int node = (int)tacho_cursor_u32(&cur);

		tacho_cursor_take(&cur, 2, sizeof(uint64_t));

		struct tacho_cursor list = tacho_cursor_slice(&cur, tacho_cursor_u32(&cur));
		tacho_error_free(tacho_ids_parse(tacho_cursor_string(&list), &cpus));
		tacho_vec_each(cpu, &cpus)
			if ((size_t)*cpu < out->count)
				out->items[*cpu].node = node;
	}
}

/* The distinct lists that CPUs have in a file of this name, after their count. */
static struct tacho_error *add_siblings(struct tacho_text *out, size_t cpus, const char *name)
{
	TACHO_LOCAL(tacho_text) lists = { 0 };
	TACHO_AUTOFREE tacho_ids listed = { 0 };
	uint32_t count = 0;
	char list[4096];

	for (int cpu = 0; (size_t)cpu < cpus; cpu++) {
		if (tacho_ids_has(&listed, cpu) ||
		    !tacho_file_line(list, sizeof(list), CPU_DIRECTORY "/topology/%s", cpu, name) ||
		    !*list)
			continue;
		TACHO_TRY(tacho_ids_parse(list, &listed));

		/* perf measures this feature as if every string were padded so. */
		const size_t room = TACHO_ALIGN(strlen(list) + 1, 64);
		tacho_encode_u32(&lists, (uint32_t)room);
		tacho_text_add(&lists, list);
		tacho_text_repeat(&lists, '\0', (ptrdiff_t)(room - strlen(list)));
		count++;
	}
	tacho_encode_u32(out, count);
	tacho_text_append(out, lists.bytes, lists.length);
	return tacho_text_check(&lists);
}

struct tacho_error *tacho_topology_store(const tacho_topology *topology,
					 struct tacho_recording *recording)
{
	TACHO_LOCAL(tacho_text) bytes = { 0 };

	TACHO_TRY(add_siblings(&bytes, topology->count, "core_siblings_list"));
	TACHO_TRY(add_siblings(&bytes, topology->count, "thread_siblings_list"));
	tacho_vec_each(place, topology) {
		tacho_encode_u32(&bytes, place->core);
		tacho_encode_u32(&bytes, place->socket);
	}
	TACHO_TRY(add_siblings(&bytes, topology->count, "die_cpus_list"));
	tacho_vec_each(place, topology)
		tacho_encode_u32(&bytes, place->die);
	TACHO_TRY(tacho_encode_feature(recording, TACHO_FEATURE_CPU_TOPOLOGY, &bytes));
	return store_nodes(topology, recording);
}

static void skip_siblings(struct tacho_cursor *cur)
{
	for (uint32_t lists = tacho_cursor_u32(cur); lists && !cur->overrun; lists--)
		tacho_cursor_take(cur, tacho_cursor_u32(cur), 1);
}

struct tacho_error *tacho_topology_load(const struct tacho_recording *recording,
					tacho_topology *out)
{
	struct tacho_cursor cpus = tacho_recording_feature(recording, TACHO_FEATURE_NR_CPUS);
	struct tacho_cursor cur = tacho_recording_feature(recording, TACHO_FEATURE_CPU_TOPOLOGY);

	skip_siblings(&cur);
	skip_siblings(&cur);
	for (uint32_t left = tacho_cursor_u32(&cpus); left; left--) {
		struct tacho_cpu_position place = { .node = -1 };

		place.core = (int)tacho_cursor_u32(&cur);
		place.socket = (int)tacho_cursor_u32(&cur);
		if (cur.overrun)
			break;
		if (!tacho_vec_push(out, place))
			return tacho_error_no_memory();
	}
	skip_siblings(&cur);
	tacho_vec_each(place, out)
		place->die = (int)tacho_cursor_u32(&cur);
	load_nodes(recording, out);
	return NULL;
}

/* How many places differ within their first `depth` members. */
static double count_distinct(const tacho_topology *topology, size_t depth)
{
	size_t count = 0;

	tacho_vec_each(place, topology) {
		const struct tacho_cpu_position *first = topology->items;

		while (memcmp(first, place, depth * sizeof(int)) != 0)
			first++;
		count += first == place && place->socket >= 0;
	}
	return (double)count;
}

static double count_packages(const tacho_topology *topology)
{
	return count_distinct(topology, 1);
}

static double count_dies(const tacho_topology *topology)
{
	return count_distinct(topology, 2);
}

static double count_cores(const tacho_topology *topology)
{
	return count_distinct(topology, 3);
}

static double count_cpus(const tacho_topology *topology)
{
	return (double)topology->count;
}

static double count_online(const tacho_topology *topology)
{
	size_t count = 0;

	tacho_vec_each(place, topology)
		count += place->socket >= 0;
	return (double)count;
}

static double has_smt(const tacho_topology *topology)
{
	return count_online(topology) > count_cores(topology);
}

static double has_persistent_memory(const tacho_topology *topology __attribute__((unused)))
{
	return access("/sys/firmware/acpi/tables/NFIT", F_OK) == 0;
}

/* Timed, because many CPUs and most virtual machines do not state it. */
static double tsc_hz(const tacho_topology *topology __attribute__((unused)))
{
#if defined(__x86_64__) || defined(__i386__)
	uint64_t start_ns = tacho_clock_ns(), start = __builtin_ia32_rdtsc();

	usleep(5000);

	uint64_t end_ns = tacho_clock_ns(), end = __builtin_ia32_rdtsc();
	return 1e6 * round(1e3 * (double)(end - start) / (double)(end_ns - start_ns));
#else
	return NAN;
#endif
}

struct tacho_error *tacho_topology_constant(const tacho_topology *topology, const char *name,
					    double *out)
{
	static const struct {
		const char *name;
		double (*value)(const tacho_topology *topology);
	} constants[] = {
		{ "num_packages", count_packages },    { "num_dies", count_dies },
		{ "num_cores", count_cores },	       { "num_cpus", count_cpus },
		{ "num_cpus_online", count_online },   { "smt_on", has_smt },
		{ "has_pmem", has_persistent_memory }, { "system_tsc_freq", tsc_hz },
	};
	struct tacho_suggest suggest = { .wanted = name };

	for (size_t i = 0; i < TACHO_COUNT(constants); i++) {
		tacho_suggest_offer(&suggest, constants[i].name);
		if (strcasecmp(constants[i].name, name) != 0)
			continue;
		*out = constants[i].value(topology);
		return isnan(*out)
			       ? tacho_error_new(TACHO_ERR_UNSUPPORTED, "write its value instead",
						 "this machine has no #%s", name)
			       : NULL;
	}
	return tacho_suggest_advise(&suggest, tacho_error_new(TACHO_ERR_NOT_FOUND, NULL,
							      "there is no constant #%s", name));
}

bool tacho_cpu_has_midr(uint64_t midr)
{
	const uint64_t revision = 0xf0000f; /* the variant, and the revision within it */
	char text[32];

	if (!tacho_file_line(text, sizeof(text), CPU_DIRECTORY "/regs/identification/midr_el1", 0))
		return false;

	uint64_t ours = strtoull(text, NULL, 16);
	return (ours & ~revision) == (midr & ~revision) && (ours & revision) >= (midr & revision);
}
