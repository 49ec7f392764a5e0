#include "kernel/synthesize.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "kernel/target.h"

#define PROC_PATH_SIZE 64

static struct tacho_record stamp(const struct tacho_recorded_event *event, uint32_t type,
				 uint16_t misc)
{
	return (struct tacho_record){ .type = type, .misc = misc, .event = event };
}

/* Step over a number and the one character after it. */
static uint64_t take_number(char **at, int base)
{
	uint64_t number = strtoull(*at, at, base);

	*at += **at != '\0';
	return number;
}

/* Stops at the first symbols of the text: reading all of kallsyms takes 50 ms or more. */
static struct tacho_mmap find_kernel_text(void)
{
	struct tacho_mmap text = { .pid = -1, .path = "[kernel.kallsyms]_stext" };
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[640];

	while (symbols && fgets(line, sizeof(line), symbols)) {
		if (tacho_ends_with(line, " _stext\n")) {
			text.start = text.file_offset = strtoull(line, NULL, 16);
			break;
		}
	}
	if (symbols)
		fclose(symbols);
	text.length = UINT64_MAX - text.start;
	return text;
}

/* A line of /proc/modules is: name, size, users, dependants, state, address. */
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
	FTS *walk = event->attr.cgroup && tacho_cgroup_root(root, sizeof(root))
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
	struct tacho_mmap text = find_kernel_text(), module = { .record = &record, .pid = -1 };
	TACHO_LOCAL(tacho_text) list = { 0 };
	TACHO_LOCAL(tacho_text) modules = { 0 };
	char name[80];

	tacho_error_free(tacho_file_read("/proc/modules", &list));
	tacho_text_string(&list);
	for (char *rest = list.bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!parse_module(line, name, sizeof(name), &module))
			continue;
		tacho_encode_mmap(&modules, &module);
		if (module.start > text.start)
			text.length = TACHO_MIN(text.length, module.start - text.start);
	}
	text.record = &record;
	tacho_encode_mmap(out, &text);
	tacho_text_append(out, modules.bytes, modules.length);
}

bool tacho_thread_status_read(pid_t pid, pid_t tid, struct tacho_thread_status *out)
{
	char path[PROC_PATH_SIZE], line[160] = "";

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
	TACHO_AUTOCLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0)
		return false;

	/* "TID (NAME) STATE PARENT ...", where the name may hold any character. */
	const char *name = strchr(line, '('), *end = strrchr(line, ')');
	if (!name || !end || strlen(end) < strlen(") S 1"))
		return false;
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(end - name - 1), name + 1);
	out->state = end[2];
	out->parent = (pid_t)strtol(end + 3, NULL, 10);
	return true;
}

bool tacho_thread_blocked_at(pid_t pid, pid_t tid, uint64_t *out_sp, uint64_t *out_ip)
{
	uint64_t *const last_words[] = { out_ip, out_sp };
	char line[256];

	tacho_file_line(line, sizeof(line), "/proc/%d/task/%d/syscall", pid, tid);
	for (size_t i = 0; i < TACHO_COUNT(last_words); i++) {
		char *word = strrchr(line, ' ');

		if (!word)
			return false;
		*last_words[i] = strtoull(word, NULL, 16);
		*word = '\0';
	}
	return *out_ip;
}

static void add_thread(struct tacho_text *out, const struct tacho_recorded_event *event, pid_t pid,
		       pid_t tid)
{
	/* This bit tells readers that the child's mappings follow, and are not its parent's. */
	struct tacho_record fork = stamp(event, PERF_RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);
	struct tacho_record comm = stamp(event, PERF_RECORD_COMM, 0);
	struct tacho_thread_status status;

	if (!tacho_thread_status_read(pid, tid, &status))
		return;

	pid_t parent = tid == pid ? status.parent : pid;
	tacho_encode_task(out, &(struct tacho_task){ &fork, pid, tid, parent, parent, 0 });
	tacho_encode_comm(out, &(struct tacho_comm){ &comm, pid, tid, status.name, false });
}

/* /proc writes a newline in a path as \012. */
static const char *path_as_recorded(char *path)
{
	if (!*path || tacho_starts_with(path, "[anon:"))
		return "//anon";
	for (char *at = path; (at = strstr(at, "\\012"));) {
		*at++ = '\n';
		memmove(at, at + 3, strlen(at + 3) + 1);
	}
	return path;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse_mapping(char *at, struct tacho_mmap *out)
{
	out->start = take_number(&at, 16);
	out->length = take_number(&at, 16) - out->start;
	if (strlen(at) < strlen("rwxp "))
		return false;
	out->prot = (at[0] == 'r' ? PROT_READ : 0) | (at[1] == 'w' ? PROT_WRITE : 0) |
		    (at[2] == 'x' ? PROT_EXEC : 0);
	out->flags = at[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	at += strlen("rwxp ");
	out->file_offset = take_number(&at, 16);
	out->major = (uint32_t)take_number(&at, 16);
	out->minor = (uint32_t)take_number(&at, 16);
	out->inode = take_number(&at, 10);
	out->path = path_as_recorded(at + strspn(at, " "));
	return true;
}

static void add_mappings(struct tacho_text *out, const struct tacho_recorded_event *event,
			 pid_t pid, struct tacho_text *maps)
{
	struct tacho_record record = stamp(event, PERF_RECORD_MMAP2, 0);
	struct tacho_mmap mapping = { .record = &record, .pid = pid, .tid = pid };

	tacho_text_string(maps);
	for (char *rest = maps->bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!parse_mapping(line, &mapping))
			continue;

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
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	tacho_error_free(tacho_ids_list(path, &tids));
	add_thread(out, event, pid, pid);
	tacho_vec_each(tid, &tids) {
		if (*tid != pid)
			add_thread(out, event, pid, *tid);
		/* A thread that has ended shows no mappings, even if it is the first. */
		if (!maps.length) {
			snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, *tid);
			tacho_error_free(tacho_file_read(path, &maps));
		}
	}
	add_mappings(out, event, pid, &maps);
	return maps.failed ? tacho_error_no_memory() : tacho_text_check(out);
}
