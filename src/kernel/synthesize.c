#include "kernel/synthesize.h"

#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "kernel/proc.h"

static struct tacho_record stamp(const struct tacho_recorded_event *event, uint32_t type,
				 uint16_t misc)
{
	return (struct tacho_record){ .type = type, .misc = misc, .event = event };
}

static bool parse_module(char *line, char *name, size_t size, struct tacho_mmap *out)
{
	const char *address = strstr(line, " 0x");

	snprintf(name, size, "[%s]", strsep(&line, " "));
	out->path = name;
	out->length = line ? strtoull(line, NULL, 10) : 0;
	out->start = address ? strtoull(address, NULL, 16) : 0;
	return out->start && out->length;
}

/* A cgroup's id is the inode number of its directory. */
void tacho_synthesize_cgroups(struct tacho_text *out, const struct tacho_recorded_event *event)
{
	const struct tacho_record record = stamp(event, PERF_RECORD_CGROUP, 0);
	char root[PATH_MAX];
	FTS *walk = event->attr.cgroup && tacho_proc_cgroup_root(root, sizeof(root))
			    ? fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL)
			    : NULL;

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			tacho_encode_cgroup(
				out,
				&(struct tacho_cgroup){
					&record, entry->fts_statp->st_ino,
					entry->fts_level ? entry->fts_path + strlen(root) : "/" });
	fts_close(walk);
}

void tacho_synthesize_kernel(struct tacho_text *out, const struct tacho_recorded_event *event)
{
	struct tacho_record record = stamp(event, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);
	const uint64_t start = tacho_proc_kernel_text();
	struct tacho_mmap text = { .record = &record,
				   .pid = -1,
				   .start = start,
				   .length = UINT64_MAX - start,
				   .file_offset = start,
				   .path = "[kernel.kallsyms]_stext" };
	struct tacho_mmap module = { .record = &record, .pid = -1 };
	TACHO_LOCAL(tacho_text) list = { 0 };
	TACHO_LOCAL(tacho_text) modules = { 0 };
	char name[80];

	tacho_proc_modules(&list);
	tacho_text_string(&list);
	for (char *rest = list.bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!parse_module(line, name, sizeof(name), &module))
			continue;
		tacho_encode_mmap(&modules, &module);
		if (module.start > text.start)
			text.length = TACHO_MIN(text.length, module.start - text.start);
	}
	tacho_encode_mmap(out, &text);
	tacho_text_append(out, modules.bytes, modules.length);
}

static void add_thread(struct tacho_text *out, const struct tacho_recorded_event *event, pid_t pid,
		       pid_t tid)
{
	/* This bit tells readers that the child's mappings follow, and are not its parent's. */
	struct tacho_record fork = stamp(event, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);
	struct tacho_record comm = stamp(event, PERF_RECORD_COMM, 0);
	struct tacho_thread_status status;

	if (!tacho_proc_thread_status(pid, tid, &status))
		return;

	pid_t parent = tid == pid ? status.parent : pid;
	tacho_encode_task(out, &(struct tacho_task){ &fork, pid, tid, parent, parent, 0 });
	tacho_encode_comm(out, &(struct tacho_comm){ &comm, pid, tid, status.name, false });
}

static void add_mappings(struct tacho_text *out, const struct tacho_recorded_event *event,
			 pid_t pid, struct tacho_text *maps)
{
	struct tacho_record record = stamp(event, PERF_RECORD_MMAP2, 0);
	struct tacho_mmap mapping = { .record = &record, .pid = pid, .tid = pid };

	tacho_text_string(maps);
	for (char *rest = maps->bytes; tacho_proc_next_mapping(&rest, &mapping);) {
		bool code = mapping.prot & PROT_EXEC;

		record.misc = PERF_RECORD_MISC_USER | (code ? 0 : PERF_RECORD_MISC_MMAP_DATA);
		if (code || (event->attr.mmap_data && mapping.prot & PROT_READ))
			tacho_encode_mmap(out, &mapping);
	}
}

struct tacho_error *tacho_synthesize_process(struct tacho_text *out,
					     const struct tacho_recorded_event *event, pid_t pid)
{
	TACHO_LOCAL(tacho_text) maps = { 0 };
	TACHO_AUTOFREE tacho_ids tids = { 0 };

	tacho_error_free(tacho_proc_threads(pid, &tids));
	add_thread(out, event, pid, pid);
	tacho_vec_each(tid, &tids) {
		if (*tid != pid)
			add_thread(out, event, pid, *tid);
		/* A thread that has ended shows no mappings, even if it is the first. */
		if (!maps.length)
			tacho_proc_maps(pid, *tid, &maps);
	}
	add_mappings(out, event, pid, &maps);
	return maps.failed ? tacho_error_no_memory() : tacho_text_check(out);
}
