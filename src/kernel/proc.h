/*
 * The only reader of /proc and of another process's memory. A process may exit at any time, so
 * failing to read one is a result and not an error. Where no tid is given too, a pid of 0 is
 * this process.
 */
#ifndef TACHO_KERNEL_PROC_H
#define TACHO_KERNEL_PROC_H

#include <stdio.h>
#include <sys/types.h>

#include "base/ids.h"
#include "base/text.h"
#include "format/recording.h"

/* The system. */

/** The running kernel's symbols, for the parser that also reads copies of them. */
extern const char tacho_proc_kallsyms_path[];

/** A number from /proc/sys/kernel, or `otherwise` if it cannot be read. */
long tacho_sysctl(const char *name, long otherwise);

/** Leaves `out` unchanged if the kernel gives no model name. */
void tacho_proc_cpu_model(char *out, size_t size);

/** The address of _stext, or 0 if it is hidden. */
uint64_t tacho_proc_kernel_text(void);

/** Append the module list. Each line is: name, size, users, dependants, state, address. */
void tacho_proc_modules(struct tacho_text *out);

/** A descriptor, or -1. */
int tacho_proc_open_kcore(void);

/** Where the cgroup hierarchy that perf events use is mounted; false if nowhere. */
bool tacho_proc_cgroup_root(char *out, size_t size);

bool tacho_proc_is_mounted(void);
bool tacho_proc_in_user_namespace(void);

/* Processes and threads. */

/** Append every process, sorted. */
TACHO_MUST_CHECK struct tacho_error *tacho_proc_pids(tacho_ids *out);

/** Append the threads of a process, sorted; none if it has exited. */
TACHO_MUST_CHECK struct tacho_error *tacho_proc_threads(pid_t pid, tacho_ids *out);

/** Append the children of a process, sorted. One that exits meanwhile may hide another. */
TACHO_MUST_CHECK struct tacho_error *tacho_proc_children(pid_t pid, tacho_ids *out);

/** The value of a line of /proc/PID/status; false if there is none. */
bool tacho_proc_status(pid_t pid, const char *key, char *out, size_t size);

/** The pid that a process has in its own pid namespace; `pid` if that is unknown. */
pid_t tacho_proc_namespace_pid(pid_t pid);

#define TACHO_FIRST_PID_NAMESPACE 0xeffffffc /* its inode */

/** What identifies the pid namespace of a process. */
bool tacho_proc_pid_namespace(pid_t pid, uint64_t *out_device, uint64_t *out_inode);

bool tacho_proc_owner(pid_t pid, uid_t *out);

/** The wall time at which a process was forked, up to 10 ms early; 0 if it has exited. */
uint64_t tacho_proc_start_wall_ns(pid_t pid);

/** Append the list of its control groups; false if it has been reaped. */
bool tacho_proc_cgroups(pid_t pid, struct tacho_text *out);

/** The start of its first argument, which some make into a title; false if it has exited. */
bool tacho_proc_first_argument(pid_t pid, char *out, size_t size);

/** The path of a process's executable, as that process sees it. */
bool tacho_proc_exe_path(pid_t pid, char *out, size_t size);

struct tacho_thread_status {
	char name[64];
	char state; /* as ps shows it */
	pid_t parent;
};

/** False if the thread has exited. Its own tid will do for `pid`. */
bool tacho_proc_thread_status(pid_t pid, pid_t tid, struct tacho_thread_status *out);

/** The CPU time that a thread has used, or 0 if that is unknown. */
uint64_t tacho_proc_thread_cpu_ns(pid_t pid, pid_t tid);

/** How long a thread has waited for a CPU, and how often it got one; false if that is unknown. */
bool tacho_proc_run_delay(pid_t pid, pid_t tid, uint64_t *out_ns, uint32_t *out_arrivals);

struct tacho_blocked_call {
	uint64_t sp, ip;
	uint64_t arguments[6];
	int32_t number; /* negative outside a system call */
};

/** Where a blocked thread left user space; false if it is running, or may not be traced. */
bool tacho_proc_blocked_at(pid_t pid, pid_t tid, struct tacho_blocked_call *out);

/* A process's memory and files. */

/** Append the memory map, for tacho_proc_next_mapping. A thread that has exited shows none. */
void tacho_proc_maps(pid_t pid, pid_t tid, struct tacho_text *out);

/** Parse in place the next line at *rest, leaving out's record, pid and tid; false at the end. */
bool tacho_proc_next_mapping(char **rest, struct tacho_mmap *out);

/** Copy memory without stopping the process. Returns how many bytes were readable. */
size_t tacho_proc_read_memory(pid_t pid, uint64_t runtime_addr, void *out, size_t size);

/** Append the numbers of a process's descriptors, sorted; none if they may not be seen. */
TACHO_MUST_CHECK struct tacho_error *tacho_proc_descriptors(pid_t pid, tacho_ids *out);

/** True too if that cannot be read. */
bool tacho_proc_closes_on_exec(pid_t pid, int fd);

/** What a descriptor links to, such as a path or "pipe:[1234]"; false unless all of it fits. */
bool tacho_proc_descriptor(pid_t pid, pid_t tid, int fd, char *out, size_t size);
bool tacho_proc_working_directory(pid_t pid, char *out, size_t size);

/** False if that is unknown. */
bool tacho_proc_is_single_threaded(pid_t pid);

/** Such as "TCPv6"; "" if it is no socket. */
void tacho_proc_socket_protocol(pid_t pid, pid_t tid, int fd, char *out, size_t size);

/** A table of the sockets in a process's network namespace, such as "tcp6"; NULL if absent. */
FILE *tacho_proc_open_sockets(pid_t pid, const char *table);

/* Each of these returns a descriptor, or -1. The first three open only regular files. */

int tacho_proc_open_exe(pid_t pid);

/** Needs root, and the exact bounds of a mapping. */
int tacho_proc_open_mapping(pid_t pid, uint64_t start, uint64_t end);

/** `path` is absolute, under the process's own root. */
int tacho_proc_open_file(pid_t pid, const char *path);

/** Append the descriptors that it has open for the file that the kernel calls `path`. */
void tacho_proc_descriptors_of(pid_t pid, const char *path, tacho_ids *out);

/** The regular file behind one of its descriptors. */
int tacho_proc_open_descriptor(pid_t pid, int fd);

/** As tacho_proc_open_file for a directory, opened with O_PATH. */
int tacho_proc_open_directory(pid_t pid, const char *path);

#endif
