/* For BPF programs: the current thread's ids. */
#ifndef TACHO_CAPTURE_BPF_THREAD_IDS_BPF_H
#define TACHO_CAPTURE_BPF_THREAD_IDS_BPF_H

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * As the recorder's pid namespace has them; its inode is 0 if it is the first. A thread in a nested
 * one has none, unless that is so.
 */
static __always_inline bool tacho_bpf_thread_ids(uint64_t namespace_device,
						 uint64_t namespace_inode,
						 struct bpf_pidns_info *out)
{
	const uint64_t ids = bpf_get_current_pid_tgid();

	*out = (struct bpf_pidns_info){ .pid = (uint32_t)ids, .tgid = ids >> 32 };
	return !namespace_inode || bpf_get_ns_current_pid_tgid(namespace_device, namespace_inode,
							       out, sizeof(*out)) == 0;
}

#endif
