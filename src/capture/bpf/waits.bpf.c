/*
 * Runs in the kernel as a thread leaves the CPU. It writes to a ring what the thread waits for, and
 * drops the sample if the recorder knows its stack already.
 */
#include <stddef.h>

#include "capture/bpf/open_file.bpf.h"
#include "capture/bpf/thread_ids.bpf.h"
#include "capture/bpf/waits_maps.h"
#include "capture/call_arguments.h"

#define STOPPED_OR_TRACED 0xc
#define NO_MORE_WAYS (-1)
#define KERNEL_THREAD 0x00200000

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile struct tacho_waits_bpf_settings settings;

struct waits_scratch {
	struct tacho_switch_note note;
	struct tacho_open_file room_for_second_file;
	uint64_t room_for_frames[TACHO_KERNEL_FRAMES];
	uint64_t stack[TACHO_KNOWN_STACK_TOP / sizeof(uint64_t)];
	struct tacho_open_file second_file;
	struct tacho_known_stack_key key;
	uint32_t stack_size; /* how much of `stack` has been read at this switch */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct waits_scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TACHO_KNOWN_STACKS);
	__type(key, struct tacho_known_stack_key);
	__type(value, struct tacho_known_stack);
} known_stacks SEC(".maps");

/* An event takes one program, so this one hands its samples on. */
struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
} next_program SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} notes SEC(".maps");

TACHO_WAIT_INLINE bool tacho_wait_call_fetch(int tid, uint64_t address, void *out, uint32_t size)
{
	(void)tid;
	return bpf_probe_read_user(out, size, (const void *)address) == 0;
}

/* The verifier knows the settings, so this is a plain load, and far cheaper than a helper's. */
#define SAVED(type, regs, place)                                                                   \
	(*(const volatile __typeof__(type) *)((regs) + (place) * sizeof(uint64_t)))

TACHO_WAIT_INLINE const char *saved_registers(void)
{
	return (const char *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

TACHO_WAIT_INLINE bool is_from_64_bit_program(struct task_struct *task)
{
	const char *regs = saved_registers();

	return !(task->flags & KERNEL_THREAD) && SAVED(uint64_t, regs, settings.registers.ip) &&
	       (SAVED(uint16_t, regs, settings.registers.mode) & settings.registers.mode_mask) ==
		       settings.registers.mode_bits;
}

TACHO_WAIT_INLINE void read_path(uint64_t address, struct tacho_open_file *out)
{
	const long size = bpf_probe_read_user_str(out->text, sizeof(out->text), (void *)address);

	if (size > 0 && size < (long)sizeof(out->text)) {
		out->kind = TACHO_OPEN_FILE;
		out->length = (uint16_t)size;
	} else if (!address) {
		out->kind = TACHO_OPEN_FILE;
	}
}

TACHO_WAIT_INLINE void read_call(struct task_struct *task, struct waits_scratch *scratch)
{
	struct tacho_wait_call *call = &scratch->note.call;
	const char *regs = saved_registers();
	uint64_t number = SAVED(uint32_t, regs, settings.registers.number);
	uint64_t arguments[TACHO_CALL_ARGUMENTS];

	if ((int32_t)number >= 0)
		call->number = (int32_t)number;
	else if (!(task->__state & STOPPED_OR_TRACED))
		call->number = TACHO_CALL_PAGE_FAULT;
	__asm__("" : "+r"(number));
	if (number >= TACHO_CALL_NUMBERS)
		return;

	const volatile struct tacho_call_signature *given = &settings.signatures[number];
	const struct tacho_call_signature signature = { given->operand, given->operand_at,
							given->second_at, given->timeout,
							given->timeout_at };
	for (size_t i = 0; i < TACHO_CALL_ARGUMENTS; i++)
		arguments[i] = SAVED(uint64_t, regs, settings.registers.arguments[i]);
	tacho_wait_call_operand(0, signature, arguments, call);
	tacho_wait_call_timeout(0, signature, arguments, call);
}

/* Not inlined or static, so that the verifier goes through each of these once. */
int tacho_note_call(void);
int tacho_note_file(void);
int tacho_note_second_file(void);
int tacho_known_stack_id(void);

TACHO_WAIT_INLINE struct waits_scratch *find_scratch(void)
{
	return bpf_map_lookup_elem(&scratches, &(uint32_t){ 0 });
}

__noinline int tacho_note_call(void)
{
	struct waits_scratch *scratch = find_scratch();

	if (scratch)
		read_call(bpf_get_current_task_btf(), scratch);
	return 0;
}

__noinline int tacho_note_file(void)
{
	struct waits_scratch *scratch = find_scratch();

	if (!scratch)
		return 0;

	struct tacho_switch_note *note = &scratch->note;
	if (note->call.operand == TACHO_OPERAND_DESCRIPTOR ||
	    note->call.operand == TACHO_OPERAND_TRANSFER)
		tacho_bpf_open_file(bpf_get_current_task_btf(), (uint32_t)note->call.value,
				    &note->file);
	else if (note->call.operand == TACHO_OPERAND_PATH)
		read_path(note->call.value, &note->file);
	return 0;
}

__noinline int tacho_note_second_file(void)
{
	struct waits_scratch *scratch = find_scratch();

	if (!scratch || !tacho_wait_call_has_second(&scratch->note.call, &scratch->note.file))
		return 0;

	struct tacho_switch_note *note = &scratch->note;
	struct tacho_open_file *file = &scratch->second_file;
	__builtin_memset(file, 0, offsetof(struct tacho_open_file, text));
	if (note->call.second_fd == TACHO_WORKING_DIRECTORY)
		tacho_bpf_working_directory(bpf_get_current_task_btf(), file);
	else
		tacho_bpf_open_file(bpf_get_current_task_btf(), (uint32_t)note->call.second_fd,
				    file);

	uint64_t at = tacho_switch_note_second_file_at(note),
		 size = tacho_open_file_ring_size(file);
	__asm__("" : "+r"(at), "+r"(size));
	if (at <= sizeof(*note) && size <= sizeof(*file) &&
	    bpf_probe_read_kernel((char *)note + at, size, file) == 0)
		note->second_file_size = (uint32_t)size;
	return 0;
}

/* One read of the stack's top costs less than one for each word. */
TACHO_WAIT_INLINE bool read_top(struct waits_scratch *scratch, uint64_t sp, uint64_t size)
{
	__asm__("" : "+r"(size)); /* so that the bound is on what is used */
	if (size <= scratch->stack_size)
		return true;
	if (size > sizeof(scratch->stack))
		return false;
	scratch->stack_size = tacho_wait_call_fetch(0, sp, scratch->stack, size) ? size : 0;
	return scratch->stack_size;
}

__noinline int tacho_known_stack_id(void)
{
	struct waits_scratch *scratch = find_scratch();

	if (!scratch)
		return NO_MORE_WAYS;

	const struct tacho_known_stack_key *key = &scratch->key;
	const struct tacho_known_stack *known = bpf_map_lookup_elem(&known_stacks, key);
	if (!known)
		return NO_MORE_WAYS;
	if (!read_top(scratch, key->sp, known->top_size))
		return 0;
	for (uint32_t i = 0; i < TACHO_KNOWN_STACK_SLOTS && i < known->count; i++) {
		uint64_t index = known->offsets[i] / sizeof(uint64_t), word;

		__asm__("" : "+r"(index));
		if (index < sizeof(scratch->stack) / sizeof(word))
			word = scratch->stack[index];
		else if (!tacho_wait_call_fetch(0, key->sp + known->offsets[i], &word,
						sizeof(word)))
			return 0;
		if (word != known->words[i])
			return 0;
	}
	return (int)known->id;
}

TACHO_WAIT_INLINE void note_stack(struct waits_scratch *scratch, uint32_t pid)
{
	const char *regs = saved_registers();

	scratch->key =
		(struct tacho_known_stack_key){ SAVED(uint64_t, regs, settings.registers.ip),
						SAVED(uint64_t, regs, settings.registers.sp),
						SAVED(uint64_t, regs, settings.registers.link), pid,
						0 };
	scratch->stack_size = 0;
	for (uint32_t way = 0; way < TACHO_KNOWN_STACK_WAYS; way++) {
		scratch->key.way = way;

		const int id = tacho_known_stack_id();
		if (id > 0)
			scratch->note.known_stack = (uint32_t)id;
		if (id)
			break;
	}
}

/* Returns whether the note stands in for the sample. */
TACHO_WAIT_INLINE bool take(void *context, struct waits_scratch *scratch, struct bpf_pidns_info ids)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct tacho_switch_note *note = &scratch->note;

	__builtin_memset(note, 0, offsetof(struct tacho_switch_note, file.text));
	note->time_ns = bpf_ktime_get_ns();
	note->tid = (int32_t)ids.pid;
	note->kernel_tid = (int32_t)bpf_get_current_pid_tgid();
	note->call.number = TACHO_CALL_UNKNOWN;
	note->call.timeout_clock = TACHO_TIMEOUT_ABSENT;
	if (bpf_core_field_exists(task->sched_info.run_delay)) {
		note->run_delay_ns = task->sched_info.run_delay;
		note->arrivals = (uint32_t)task->sched_info.pcount;
	}
	if (is_from_64_bit_program(task)) {
		if (task->__state) {
			tacho_note_call();
			tacho_note_file();
			tacho_note_second_file();
		}
		/* What the kernel does for a file is worth its frames, and slow in any case. */
		if (note->file.kind != TACHO_OPEN_FILE &&
		    note->call.number != TACHO_CALL_PAGE_FAULT)
			note_stack(scratch, ids.tgid);
	}

	uint64_t size = tacho_switch_note_frames_at(note);
	__asm__("" : "+r"(size));
	if (size > offsetof(struct waits_scratch, room_for_frames))
		return false;
	if (settings.kernel_frames && !note->known_stack) {
		const long added = bpf_get_stack(context, (char *)note + size,
						 sizeof(scratch->room_for_frames), 0);

		if (added > 0) {
			note->frame_count = (uint64_t)added / sizeof(uint64_t);
			size += (uint64_t)added;
		}
	}
	__asm__("" : "+r"(size));
	return size <= offsetof(struct waits_scratch, stack) &&
	       bpf_ringbuf_output(&notes, note, size, BPF_RB_NO_WAKEUP) == 0 && note->known_stack;
}

int tacho_waits(void *context);

SEC("perf_event")
int tacho_waits(void *context)
{
	struct waits_scratch *scratch = find_scratch();
	struct bpf_pidns_info ids;

	if (scratch &&
	    tacho_bpf_thread_ids(settings.namespace_device, settings.namespace_inode, &ids) &&
	    ids.pid && take(context, scratch, ids))
		return 0;
	bpf_tail_call(context, &next_program, 0);
	return 1;
}
