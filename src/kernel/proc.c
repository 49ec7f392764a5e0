#include "kernel/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/file.h"

#define PROC_PATH_SIZE 64
#define DESCRIPTOR_PATH "/proc/%d/task/%d/fd/%d"

const char tacho_proc_kallsyms_path[] = "/proc/kallsyms";

/* The system. */

bool tacho_proc_is_mounted(void)
{
	return access("/proc/version", F_OK) == 0 || access("/proc/self", F_OK) == 0;
}

long tacho_sysctl(const char *name, long otherwise)
{
	char value[32];

	return tacho_file_line(value, sizeof(value), "/proc/sys/kernel/%s", name)
		       ? strtol(value, NULL, 10)
		       : otherwise;
}

/* Reads only the first CPU's lines: the whole file takes milliseconds on a large machine. */
void tacho_proc_cpu_model(char *out, size_t size)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char line[256];

	if (!file)
		return;
	while (fgets(line, sizeof(line), file) && line[0] != '\n') {
		const char *value = strstr(line, ": ");

		if (value && tacho_starts_with(line, "model name")) {
			snprintf(out, size, "%.*s", (int)strcspn(value + 2, "\n"), value + 2);
			break;
		}
	}
	fclose(file);
}

/* Stops at the first symbols of the text: reading all of kallsyms takes 50 ms or more. */
uint64_t tacho_proc_kernel_text(void)
{
	FILE *symbols = fopen(tacho_proc_kallsyms_path, "re");
	uint64_t address = 0;
	char line[640];

	if (!symbols)
		return 0;
	while (fgets(line, sizeof(line), symbols)) {
		if (tacho_ends_with(line, " _stext\n")) {
			address = strtoull(line, NULL, 16);
			break;
		}
	}
	fclose(symbols);
	return address;
}

void tacho_proc_modules(struct tacho_text *out)
{
	tacho_error_free(tacho_file_read("/proc/modules", out));
}

int tacho_proc_open_kcore(void)
{
	return open("/proc/kcore", O_RDONLY | O_CLOEXEC);
}

/* The controller is on a version 1 hierarchy if one has it, and otherwise on the unified one. */
bool tacho_proc_cgroup_root(char *out, size_t size)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent mount;
	char buffer[4096];

	*out = '\0';
	while (mounts && getmntent_r(mounts, &mount, buffer, sizeof(buffer))) {
		bool has_controller =
			strcmp(mount.mnt_type, "cgroup") == 0 && hasmntopt(&mount, "perf_event");

		if (has_controller || (!*out && strcmp(mount.mnt_type, "cgroup2") == 0))
			snprintf(out, size, "%s", mount.mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return *out;
}

bool tacho_proc_in_user_namespace(void)
{
	char map[64];

	return tacho_file_line(map, sizeof(map), "/proc/self/uid_map") &&
	       !tacho_ends_with(map, " 4294967295");
}

/* Processes and threads. */

/* A path too long for the system becomes the empty one, which names no file. */
static const char *path_of(char out[PATH_MAX], pid_t pid, const char *entry, const char *rest)
{
	int length = pid ? snprintf(out, PATH_MAX, "/proc/%d/%s%s", pid, entry, rest)
			 : snprintf(out, PATH_MAX, "/proc/self/%s%s", entry, rest);

	return length < PATH_MAX ? out : "";
}

static struct tacho_error *list_ids(const char *directory, tacho_ids *out)
{
	DIR *dir = opendir(directory);
	bool fits = true;

	if (!dir)
		return errno == ENOENT || errno == ESRCH
			       ? NULL
			       : tacho_error_os(errno, "cannot read %s", directory);
	for (struct dirent *entry; fits && (entry = readdir(dir));)
		if (isdigit((unsigned char)entry->d_name[0]))
			fits = tacho_vec_push(out, (int)strtol(entry->d_name, NULL, 10));
	closedir(dir);
	tacho_ids_sort(out);
	return fits ? NULL : tacho_error_no_memory();
}

struct tacho_error *tacho_proc_pids(tacho_ids *out)
{
	return list_ids("/proc", out);
}

struct tacho_error *tacho_proc_threads(pid_t pid, tacho_ids *out)
{
	char path[PATH_MAX];

	return list_ids(path_of(path, pid, "task", ""), out);
}

static struct tacho_error *search_for_children(pid_t pid, tacho_ids *out)
{
	TACHO_AUTOFREE tacho_ids pids = { 0 };
	struct tacho_thread_status status;

	TACHO_TRY(tacho_proc_pids(&pids));
	tacho_vec_each(other, &pids)
		if (tacho_proc_thread_status(*other, *other, &status) && status.parent == pid &&
		    !tacho_vec_push(out, *other))
			return tacho_error_no_memory();
	tacho_ids_sort(out);
	return NULL;
}

struct tacho_error *tacho_proc_children(pid_t pid, tacho_ids *out)
{
	TACHO_AUTOFREE tacho_ids tids = { 0 };
	TACHO_LOCAL(tacho_text) list = { 0 };
	char path[PROC_PATH_SIZE];

	if (access("/proc/thread-self/children", F_OK) != 0) /* CONFIG_PROC_CHILDREN */
		return search_for_children(pid, out);
	TACHO_TRY(tacho_proc_threads(pid, &tids));
	tacho_vec_each(tid, &tids) {
		snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, *tid);
		tacho_error_free(tacho_file_read(path, &list));
	}
	TACHO_TRY(tacho_text_check(&list));
	return list.length ? tacho_ids_parse(tacho_text_string(&list), out) : NULL;
}

bool tacho_proc_status(pid_t pid, const char *key, char *out, size_t size)
{
	TACHO_LOCAL(tacho_text) status = { 0 };
	char path[PATH_MAX], start[32];

	tacho_text_char(&status, '\n');
	tacho_error_free(tacho_file_read(path_of(path, pid, "status", ""), &status));

	int length = snprintf(start, sizeof(start), "\n%s:\t", key);
	const char *line = strstr(tacho_text_string(&status), start);
	if (line)
		snprintf(out, size, "%.*s", (int)strcspn(line + length, "\n"), line + length);
	return line;
}

pid_t tacho_proc_namespace_pid(pid_t pid)
{
	char pids[320]; /* outermost first; namespaces nest 32 deep */

	if (!tacho_proc_status(pid, "NSpid", pids, sizeof(pids)))
		return pid;

	const char *last = strrchr(pids, '\t');
	return (pid_t)strtol(last ? last : pids, NULL, 10);
}

bool tacho_proc_pid_namespace(pid_t pid, uint64_t *out_device, uint64_t *out_inode)
{
	char path[PATH_MAX];
	struct stat status;

	if (stat(path_of(path, pid, "ns/pid", ""), &status) != 0)
		return false;
	*out_device = status.st_dev;
	*out_inode = status.st_ino;
	return true;
}

bool tacho_proc_owner(pid_t pid, uid_t *out)
{
	char path[PATH_MAX];
	struct stat status;

	if (stat(path_of(path, pid, "", ""), &status) != 0)
		return false;
	*out = status.st_uid;
	return true;
}

uint64_t tacho_proc_start_wall_ns(pid_t pid)
{
	/* The 22nd field, in ticks since boot. The second, the name, may hold any character. */
	const int fields_after_name = 20;
	char path[PATH_MAX], line[1024] = "";
	TACHO_AUTOCLOSE int fd = open(path_of(path, pid, "stat", ""), O_RDONLY | O_CLOEXEC);
	const char *at =
		fd >= 0 && read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;

	for (int i = 0; at && i < fields_after_name; i++)
		at = strchr(at + 1, ' ');
	if (!at)
		return 0;

	const uint64_t now_ns = tacho_clock_read_ns(CLOCK_REALTIME);
	return now_ns - tacho_clock_read_ns(CLOCK_BOOTTIME) +
	       strtoull(at, NULL, 10) * (TACHO_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool tacho_proc_cgroups(pid_t pid, struct tacho_text *out)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);

	TACHO_SCOPED(tacho_error) err = tacho_file_read(path, out);
	return !err;
}

bool tacho_proc_first_argument(pid_t pid, char *out, size_t size)
{
	return tacho_file_line(out, size, "/proc/%d/cmdline", pid) && *out;
}

bool tacho_proc_exe_path(pid_t pid, char *out, size_t size)
{
	char path[PATH_MAX];
	ssize_t length = readlink(path_of(path, pid, "exe", ""), out, size - 1);

	out[TACHO_MAX(length, 0)] = '\0';
	return length > 0;
}

bool tacho_proc_thread_status(pid_t pid, pid_t tid, struct tacho_thread_status *out)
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

uint64_t tacho_proc_thread_cpu_ns(pid_t pid, pid_t tid)
{
	char line[96];

	return tacho_file_line(line, sizeof(line), "/proc/%d/task/%d/schedstat", pid, tid)
		       ? strtoull(line, NULL, 10)
		       : 0;
}

bool tacho_proc_run_delay(pid_t pid, pid_t tid, uint64_t *out_ns, uint32_t *out_arrivals)
{
	char line[96];

	if (!tacho_file_line(line, sizeof(line), "/proc/%d/task/%d/schedstat", pid, tid))
		return false;

	char *at = line + strcspn(line, " ");
	*out_ns = strtoull(at, &at, 10);
	*out_arrivals = (uint32_t)strtoull(at, NULL, 10);
	return *out_arrivals;
}

bool tacho_proc_blocked_at(pid_t pid, pid_t tid, struct tacho_blocked_call *out)
{
	char line[256], *at;

	*out = (struct tacho_blocked_call){ 0 };
	if (!tacho_file_line(line, sizeof(line), "/proc/%d/task/%d/syscall", pid, tid))
		return false;
	out->number = (int32_t)strtol(line, &at, 10);
	for (size_t i = 0; out->number >= 0 && i < TACHO_COUNT(out->arguments); i++)
		out->arguments[i] = strtoull(at, &at, 16);
	out->sp = strtoull(at, &at, 16);
	out->ip = strtoull(at, NULL, 16);
	return out->ip;
}

/* A process's memory and files. */

static bool read_complete_link(const char *path, char *out, size_t size)
{
	const ssize_t length = readlink(path, out, size);

	if (length <= 0 || (size_t)length == size)
		return false;
	out[length] = '\0';
	return true;
}

bool tacho_proc_descriptor(pid_t pid, pid_t tid, int fd, char *out, size_t size)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), DESCRIPTOR_PATH, pid, tid, fd);
	return read_complete_link(path, out, size);
}

bool tacho_proc_working_directory(pid_t pid, char *out, size_t size)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/cwd", pid);
	return read_complete_link(path, out, size);
}

bool tacho_proc_is_single_threaded(pid_t pid)
{
	char path[PROC_PATH_SIZE];
	struct stat status;

	/* A directory has two links, and one for each directory in it. */
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return stat(path, &status) == 0 && status.st_nlink == 3;
}

void tacho_proc_socket_protocol(pid_t pid, pid_t tid, int fd, char *out, size_t size)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), DESCRIPTOR_PATH, pid, tid, fd);

	const ssize_t length = getxattr(path, "system.sockprotoname", out, size - 1);
	out[length > 0 ? length : 0] = '\0';
}

FILE *tacho_proc_open_sockets(pid_t pid, const char *table)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/net/%s", pid, table);
	return fopen(path, "re");
}

void tacho_proc_maps(pid_t pid, pid_t tid, struct tacho_text *out)
{
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", pid, tid);
	tacho_error_free(tacho_file_read(path, out));
}

/* Step over a number and the one character after it. */
static uint64_t take_number(char **at, int base)
{
	uint64_t number = strtoull(*at, at, base);

	*at += **at != '\0';
	return number;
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

bool tacho_proc_next_mapping(char **rest, struct tacho_mmap *out)
{
	for (char *line; (line = strsep(rest, "\n"));)
		if (parse_mapping(line, out))
			return true;
	return false;
}

size_t tacho_proc_read_memory(pid_t pid, uint64_t runtime_addr, void *out, size_t size)
{
	const struct iovec local = { out, size },
			   remote = { (void *)(uintptr_t)runtime_addr, size };
	ssize_t copied = process_vm_readv(pid ? pid : getpid(), &local, 1, &remote, 1, 0);

	return (size_t)TACHO_MAX(copied, 0);
}

struct tacho_error *tacho_proc_descriptors(pid_t pid, tacho_ids *out)
{
	char path[PATH_MAX];

	return access(path_of(path, pid, "fd", ""), R_OK) == 0 ? list_ids(path, out) : NULL;
}

bool tacho_proc_closes_on_exec(pid_t pid, int fd)
{
	static const char label[] = "\nflags:";
	TACHO_LOCAL(tacho_text) info = { 0 };
	char path[PROC_PATH_SIZE];

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", pid, fd);
	tacho_error_free(tacho_file_read(path, &info));

	const char *flags = strstr(tacho_text_string(&info), label);
	return !flags || strtoul(flags + strlen(label), NULL, 8) & O_CLOEXEC;
}

static int open_regular(pid_t pid, const char *entry, const char *rest)
{
	char path[PATH_MAX];
	struct stat status;
	int fd = -1;

	tacho_error_free(tacho_file_open(path_of(path, pid, entry, rest), &fd, &status));
	return fd;
}

int tacho_proc_open_exe(pid_t pid)
{
	return open_regular(pid, "exe", "");
}

int tacho_proc_open_mapping(pid_t pid, uint64_t start, uint64_t end)
{
	char range[40];

	snprintf(range, sizeof(range), "%" PRIx64 "-%" PRIx64, start, end);
	return open_regular(pid, "map_files/", range);
}

int tacho_proc_open_file(pid_t pid, const char *path)
{
	return open_regular(pid, "root", path);
}

void tacho_proc_descriptors_of(pid_t pid, const char *path, tacho_ids *out)
{
	TACHO_AUTOFREE tacho_ids all = { 0 };
	char link[PATH_MAX], target[PATH_MAX], number[16];

	tacho_error_free(list_ids(path_of(link, pid, "fd", ""), &all));
	tacho_vec_each(fd, &all) {
		snprintf(number, sizeof(number), "%d", *fd);

		const ssize_t length =
			readlink(path_of(link, pid, "fd/", number), target, PATH_MAX);

		if (length == (ssize_t)strlen(path) && memcmp(target, path, strlen(path)) == 0 &&
		    !tacho_vec_push(out, *fd))
			return;
	}
}

int tacho_proc_open_descriptor(pid_t pid, int fd)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", fd);
	return open_regular(pid, "fd/", number);
}

int tacho_proc_open_directory(pid_t pid, const char *path)
{
	char full[PATH_MAX];

	return open(path_of(full, pid, "root", path), O_PATH | O_DIRECTORY | O_CLOEXEC);
}
