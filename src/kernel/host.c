#include "kernel/host.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/file.h"
#include "catalog/cpu.h"
#include "format/encode.h"
#include "kernel/proc.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

/* Takes the bytes, leaving the text empty. */
static struct tacho_error *set(struct tacho_recording *recording, enum tacho_feature feature,
			       struct tacho_text *bytes)
{
	TACHO_TRY(tacho_encode_feature(recording, feature, bytes));
	bytes->length = 0;
	return NULL;
}

static void add_command_line(struct tacho_text *out, char *const *words)
{
	uint32_t count = 0;

	while (words[count])
		count++;
	tacho_encode_u32(out, count);
	while (*words)
		tacho_encode_string(out, *words++);
}

static void add_pmus(struct tacho_text *out)
{
	DIR *directory = opendir(PMU_DIRECTORY);
	uint32_t count = 0;
	char type[16];

	tacho_encode_u32(out, count);
	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (tacho_file_line(type, sizeof(type), PMU_DIRECTORY "/%s/type", entry->d_name)) {
			tacho_encode_u32(out, (uint32_t)strtoul(type, NULL, 10));
			tacho_encode_string(out, entry->d_name);
			count++;
		}
	}
	closedir(directory);
	if (!out->failed)
		memcpy(out->bytes, &count, sizeof(count));
}

static struct tacho_error *describe_names(struct tacho_recording *recording)
{
	TACHO_LOCAL(tacho_text) bytes = { 0 };
	struct utsname system = { 0 };
	char model[128] = "", cpu_id[TACHO_CPU_ID_BYTES];
	const char *const names[] = {
		[TACHO_FEATURE_HOSTNAME] = system.nodename,
		[TACHO_FEATURE_OS_RELEASE] = system.release,
		/* Readers take this for perf's version, and choose by it how to read. */
		[TACHO_FEATURE_VERSION] = ("6.1.tacho-" TACHO_VERSION),
		[TACHO_FEATURE_ARCH] = system.machine,
		[TACHO_FEATURE_CPU_DESC] = model,
		[TACHO_FEATURE_CPU_ID] = cpu_id,
	};

	uname(&system);
	tacho_cpu_header_id(cpu_id);
	tacho_proc_cpu_model(model, sizeof(model));
	for (unsigned feature = 0; feature < TACHO_COUNT(names); feature++) {
		if (names[feature] && *names[feature]) {
			tacho_encode_string(&bytes, names[feature]);
			TACHO_TRY(set(recording, feature, &bytes));
		}
	}
	return NULL;
}

struct tacho_error *tacho_host_describe(struct tacho_recording *recording,
					char *const *command_line)
{
	TACHO_LOCAL(tacho_text) bytes = { 0 };
	struct sysinfo system = { 0 };

	TACHO_TRY(describe_names(recording));
	tacho_encode_u32(&bytes, get_nprocs_conf());
	tacho_encode_u32(&bytes, get_nprocs());
	TACHO_TRY(set(recording, TACHO_FEATURE_NR_CPUS, &bytes));
	sysinfo(&system);
	tacho_encode_u64(&bytes, (uint64_t)system.totalram * system.mem_unit / 1024);
	TACHO_TRY(set(recording, TACHO_FEATURE_TOTAL_MEM, &bytes));
	add_command_line(&bytes, command_line);
	TACHO_TRY(set(recording, TACHO_FEATURE_CMDLINE, &bytes));
	add_pmus(&bytes);
	return set(recording, TACHO_FEATURE_PMU_MAPPINGS, &bytes);
}

static void add_time(struct tacho_text *out, int (*ask)(clockid_t, struct timespec *),
		     clockid_t clock)
{
	struct timespec time = { 0 };

	ask(clock, &time);
	tacho_encode_u64(out, (uint64_t)time.tv_sec * TACHO_NS_PER_S + (uint64_t)time.tv_nsec);
}

struct tacho_error *tacho_host_describe_clock(struct tacho_recording *recording, clockid_t clock)
{
	TACHO_LOCAL(tacho_text) bytes = { 0 };
	const uint32_t version = 1;

	add_time(&bytes, clock_getres, clock);
	TACHO_TRY(set(recording, TACHO_FEATURE_CLOCK_ID, &bytes));
	tacho_encode_u32(&bytes, version);
	tacho_encode_u32(&bytes, clock);
	add_time(&bytes, clock_gettime, CLOCK_REALTIME);
	add_time(&bytes, clock_gettime, clock);
	return set(recording, TACHO_FEATURE_CLOCK_DATA, &bytes);
}
