/* For BPF programs: what one of the current thread's descriptors refers to, at this instant. */
#ifndef TACHO_CAPTURE_BPF_OPEN_FILE_BPF_H
#define TACHO_CAPTURE_BPF_OPEN_FILE_BPF_H

#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#include <linux/magic.h>

#include "capture/bpf/kernel_types.bpf.h"
#include "kernel/open_file.h"

#define TACHO_PATH_STEPS 128
#define TACHO_PATH_PART 256

enum {
	TACHO_FAMILY_UNIX = 1,
	TACHO_FAMILY_INET = 2,
	TACHO_FAMILY_INET6 = 10,
	TACHO_PROTOCOL_TCP = 6,
	TACHO_PROTOCOL_UDP = 17,
};

struct tacho_path_walk {
	struct dentry *dentry, *root;
	struct mount *mount;
	struct vfsmount *root_mount;
	struct tacho_open_file *out;
};

static long tacho_path_step(uint32_t index, struct tacho_path_walk *walk)
{
	struct dentry *dentry = walk->dentry;
	struct mount *mount = walk->mount, *above = BPF_CORE_READ(mount, mnt_parent);
	struct tacho_open_file *out = walk->out;
	const bool is_top = dentry == BPF_CORE_READ(mount, mnt.mnt_root);
	uint64_t length = out->length;

	(void)index;
	if ((dentry == walk->root && &mount->mnt == walk->root_mount) ||
	    (is_top && above == mount)) {
		out->kind = TACHO_OPEN_FILE;
		return 1;
	}
	if (is_top) {
		walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = above;
		return 0;
	}

	const unsigned char *name = BPF_CORE_READ(dentry, d_name.name);
	__asm__("" : "+r"(length)); /* so that the bound is on what is used */
	if (length > TACHO_OPEN_FILE_TEXT - TACHO_PATH_PART)
		return 1;

	const long added = bpf_probe_read_kernel_str(out->text + length, TACHO_PATH_PART, name);
	if (added <= 0)
		return 1;
	out->length = (uint16_t)(length + (uint64_t)added);
	walk->dentry = BPF_CORE_READ(dentry, d_parent);
	/* A file that is in no directory, as from memfd_create, has only its own name. */
	if (walk->dentry == dentry)
		out->kind = TACHO_OPEN_FILE;
	return walk->dentry == dentry;
}

static __always_inline void tacho_bpf_path(struct task_struct *task, struct dentry *dentry,
					   struct vfsmount *mount, struct tacho_open_file *out)
{
	struct tacho_path_walk walk = {
		.dentry = dentry,
		.root = BPF_CORE_READ(task, fs, root.dentry),
		.mount = (void *)((char *)mount - bpf_core_field_offset(struct mount, mnt)),
		.root_mount = BPF_CORE_READ(task, fs, root.mnt),
		.out = out,
	};

	out->is_reversed = true;
	bpf_loop(TACHO_PATH_STEPS, tacho_path_step, &walk, 0);
}

/* A client's socket has no name of its own, and goes by its server's. */
static __always_inline void tacho_bpf_unix_socket(struct unix_sock *own,
						  struct tacho_open_file *out)
{
	struct unix_sock *peer = (void *)BPF_CORE_READ(own, peer);
	struct unix_address *address = BPF_CORE_READ(own, addr);

	out->kind = TACHO_OPEN_UNIX;
	if (!address && peer)
		address = BPF_CORE_READ(peer, addr);
	if (!address)
		return;

	const char *name = (char *)address + bpf_core_field_offset(struct unix_address, name);
	uint64_t length = (uint32_t)BPF_CORE_READ(address, len) - sizeof(uint16_t);
	__asm__("" : "+r"(length));
	if (length > TACHO_PATH_PART ||
	    bpf_probe_read_kernel(out->text, length, name + sizeof(uint16_t)) != 0)
		return;
	out->length = (uint16_t)length;
	if (!out->text[0])
		out->text[0] = '@';
}

static __always_inline void tacho_bpf_socket(struct socket *socket, struct tacho_open_file *out)
{
	struct sock *sock = BPF_CORE_READ(socket, sk);
	struct sock_common *common = (void *)sock;
	struct tacho_socket_ends *ends = &out->ends;
	const uint16_t family = BPF_CORE_READ(common, skc_family);

	out->kind = TACHO_OPEN_SOCKET;
	if (family == TACHO_FAMILY_UNIX && bpf_core_type_exists(struct unix_sock)) {
		tacho_bpf_unix_socket((void *)sock, out);
		return;
	}

	const uint16_t protocol = BPF_CORE_READ(sock, sk_protocol);
	if (protocol != TACHO_PROTOCOL_TCP && protocol != TACHO_PROTOCOL_UDP)
		return;
	if (family == TACHO_FAMILY_INET) {
		bpf_core_read(ends->addresses[0], sizeof(uint32_t), &common->skc_rcv_saddr);
		bpf_core_read(ends->addresses[1], sizeof(uint32_t), &common->skc_daddr);
	} else if (family == TACHO_FAMILY_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(ends->addresses[0], sizeof(*ends->addresses),
			      &common->skc_v6_rcv_saddr);
		bpf_core_read(ends->addresses[1], sizeof(*ends->addresses), &common->skc_v6_daddr);
	} else {
		return;
	}
	ends->is_ipv6 = family == TACHO_FAMILY_INET6;
	ends->ports[0] = BPF_CORE_READ(common, skc_num);
	ends->ports[1] = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	out->length = sizeof(*ends);
	out->kind = protocol == TACHO_PROTOCOL_TCP ? TACHO_OPEN_TCP : TACHO_OPEN_UDP;
}

/** `task` is from bpf_get_current_task_btf. `out` is in a map, and its members before the union are
 * zero. */
static __always_inline void tacho_bpf_open_file(struct task_struct *task, uint32_t fd,
						struct tacho_open_file *out)
{
	struct fdtable *table = task->files->fdt;
	struct file *file = 0;

	if (fd >= table->max_fds)
		return;

	struct file **files = table->fd;
	bpf_probe_read_kernel(&file, sizeof(void *), files + fd);
	if (!file)
		return;

	struct inode *inode = BPF_CORE_READ(file, f_inode);
	const unsigned long magic = BPF_CORE_READ(inode, i_sb, s_magic);
	out->inode = BPF_CORE_READ(inode, i_ino);
	if (magic == PIPEFS_MAGIC) {
		out->kind = TACHO_OPEN_PIPE;
	} else if (magic == SOCKFS_MAGIC) {
		tacho_bpf_socket(BPF_CORE_READ(file, private_data), out);
	} else if (magic == ANON_INODE_FS_MAGIC) {
		const unsigned char *name = BPF_CORE_READ(file, f_path.dentry, d_name.name);
		const long length = bpf_probe_read_kernel_str(out->text, TACHO_PATH_PART, name);

		out->kind = TACHO_OPEN_ANONYMOUS;
		out->length = length > 0 ? (uint16_t)length : 0;
	} else {
		tacho_bpf_path(task, BPF_CORE_READ(file, f_path.dentry),
			       BPF_CORE_READ(file, f_path.mnt), out);
	}
}

/** Likewise for the working directory. */
static __always_inline void tacho_bpf_working_directory(struct task_struct *task,
							struct tacho_open_file *out)
{
	tacho_bpf_path(task, BPF_CORE_READ(task, fs, pwd.dentry), BPF_CORE_READ(task, fs, pwd.mnt),
		       out);
}

#endif
