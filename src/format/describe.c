#include "format/describe.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

void tacho_describe_build_id(struct tacho_text *out, const struct tacho_build_id *id)
{
	for (size_t i = 0; i < id->size; i++)
		tacho_text_hex(out, id->bytes[i], 2, '0');
}

void tacho_describe_ranges(struct tacho_text *out, const int32_t *numbers, size_t count)
{
	for (size_t first = 0, last = 0; first < count; first = ++last) {
		while (last + 1 < count && numbers[last + 1] == (int64_t)numbers[last] + 1)
			last++;
		tacho_text_printf(out, "%s%d", first ? "," : "", numbers[first]);
		if (last > first)
			tacho_text_printf(out, "-%d", numbers[last]);
	}
}

const char *tacho_register_name(const char *arch, unsigned bit, char buffer[TACHO_REGISTER_NAME])
{
	static const char *const x86[] = { "AX", "BX",	  "CX", "DX", "SI", "DI", "BP", "SP",
					   "IP", "FLAGS", "CS", "SS", "DS", "ES", "FS", "GS" };
	static const char *const arm[] = { "fp", "ip", "sp", "lr", "pc" };
	const char *prefix = "r";

	if (!arch || tacho_starts_with(arch, "x86") || (arch[0] == 'i' && strstr(arch, "86"))) {
		if (bit < TACHO_COUNT(x86))
			return x86[bit];
		prefix = bit < 32 ? "R" : "XMM";
		bit = bit < 32 ? bit - 8 : (bit - 32) / 2;
	} else if (tacho_starts_with(arch, "aarch64") || strcmp(arch, "arm64") == 0) {
		if (bit >= 30 && bit <= 32)
			return (const char *const[]){ "lr", "sp", "pc" }[bit - 30];
		if (bit == 46)
			return "vg";
		prefix = "x";
	} else if (tacho_starts_with(arch, "arm") && bit - 11 < TACHO_COUNT(arm)) {
		return arm[bit - 11];
	}
	snprintf(buffer, TACHO_REGISTER_NAME, "%s%u", prefix, bit % 64);
	return buffer;
}

const char *tacho_branch_kind(const struct perf_branch_entry *branch)
{
	static const char *const kinds[PERF_BR_EXTEND_ABI] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
	};
	static const char *const newer[] = { "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1",
					     "ARCH_2",	   "ARCH_3",	 "ARCH_4",     "ARCH_5" };

	if (branch->type != PERF_BR_EXTEND_ABI)
		return kinds[branch->type];
	return branch->new_type < TACHO_COUNT(newer) ? newer[branch->new_type] : "";
}

static void describe_mmap(struct tacho_text *out, const struct tacho_mmap *mmap)
{
	const struct tacho_record *record = mmap->record;

	tacho_text_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap->pid,
			  mmap->tid, mmap->start, mmap->length, mmap->file_offset);
	if (record->type == PERF_RECORD_MMAP) {
		tacho_text_add(out, mmap->prot & PROT_EXEC ? "]: x " : "]: r ");
		tacho_text_name(out, mmap->path);
		return;
	}
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		tacho_text_add(out, " <");
		tacho_describe_build_id(out, &mmap->build_id);
		tacho_text_char(out, '>');
	} else {
		tacho_text_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor,
				  mmap->inode, mmap->generation);
	}
	tacho_text_printf(out, "]: %c%c%c%c ", mmap->prot & PROT_READ ? 'r' : '-',
			  mmap->prot & PROT_WRITE ? 'w' : '-', mmap->prot & PROT_EXEC ? 'x' : '-',
			  mmap->flags & MAP_SHARED ? 's' : 'p');
	tacho_text_name(out, mmap->path);
}

static void describe_switch(struct tacho_text *out, const struct tacho_switch *change)
{
	tacho_text_printf(out, " %-11s",
			  change->preempted ? "OUT preempt"
			  : change->out	    ? "OUT"
					    : "IN");
	if (change->record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		tacho_text_printf(out, "  %s pid/tid: %5d/%-5d", change->out ? "next" : "prev",
				  change->other_pid, change->other_tid);
}

static void describe_namespaces(struct tacho_text *out, const struct tacho_namespaces *spaces)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };

	tacho_text_printf(out, " %d/%d - nr_namespaces: %zu\n\t\t[", spaces->pid, spaces->tid,
			  spaces->count);
	for (size_t i = 0; i < spaces->count; i++)
		tacho_text_printf(out, "%s%s%zu/%s: %" PRIu64 "/%#" PRIx64, i ? ", " : "",
				  i && i % 4 == 0 ? "\n\t\t " : "", i,
				  i < TACHO_COUNT(names) ? names[i] : "UNKNOWN",
				  spaces->namespaces[i].device, spaces->namespaces[i].inode);
	tacho_text_char(out, ']');
}

static void describe_aux(struct tacho_text *out, const struct tacho_aux *aux)
{
	tacho_text_printf(
		out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64 " [%s%s%s]",
		aux->offset, aux->size, aux->flags, aux->flags & PERF_AUX_FLAG_TRUNCATED ? "T" : "",
		aux->flags & PERF_AUX_FLAG_OVERWRITE ? "O" : "",
		aux->flags & PERF_AUX_FLAG_PARTIAL ? "P" : "");
}

static void describe_kernel_record(struct tacho_text *out, uint32_t type,
				   const union tacho_decoded *as)
{
	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		describe_mmap(out, &as->mmap);
		break;
	case PERF_RECORD_COMM:
		tacho_text_add(out, as->comm.exec ? " exec: " : ": ");
		tacho_text_name(out, as->comm.name);
		tacho_text_printf(out, ":%d/%d", as->comm.pid, as->comm.tid);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		tacho_text_printf(out, "(%d:%d):(%d:%d)", as->task.pid, as->task.tid,
				  as->task.parent_pid, as->task.parent_tid);
		break;
	case PERF_RECORD_LOST:
	case PERF_RECORD_LOST_SAMPLES:
		tacho_text_printf(out, " lost %" PRIu64, as->lost.count);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		describe_switch(out, &as->context_switch);
		break;
	case PERF_RECORD_NAMESPACES:
		describe_namespaces(out, &as->namespaces);
		break;
	case PERF_RECORD_CGROUP:
		tacho_text_printf(out, " cgroup: %" PRIu64 " ", as->cgroup.id);
		tacho_text_name(out, as->cgroup.path);
		break;
	case PERF_RECORD_KSYMBOL:
		tacho_text_printf(out, " addr %" PRIx64 " len %u type %u flags 0x%x name ",
				  as->ksymbol.start, as->ksymbol.length, as->ksymbol.kind,
				  as->ksymbol.flags);
		tacho_text_name(out, as->ksymbol.name);
		break;
	case PERF_RECORD_AUX:
		describe_aux(out, &as->aux);
		break;
	case PERF_RECORD_ITRACE_START:
		tacho_text_printf(out, " pid: %d tid: %d", as->itrace_start.pid,
				  as->itrace_start.tid);
		break;
	default:
		break;
	}
}

static void describe_update(struct tacho_text *out, const struct tacho_event_update *update)
{
	tacho_text_printf(out, "\n... id:    %" PRIu64, update->id);
	if (update->text) {
		tacho_text_add(out, update->kind == TACHO_UPDATE_UNIT ? "\n... unit:  "
								      : "\n... name:  ");
		tacho_text_name(out, update->text);
	} else if (update->kind == TACHO_UPDATE_SCALE) {
		tacho_text_printf(out, "\n... scale: %f", update->scale);
	} else if (update->kind == TACHO_UPDATE_CPUS) {
		tacho_text_add(out, "\n... ");
		tacho_describe_ranges(out, update->cpus, update->cpu_count);
	}
}

static void describe_id_index(struct tacho_text *out, const struct tacho_id_index *index)
{
	tacho_text_printf(out, " nr: %zu", index->count);
	for (const struct tacho_id_place *at = index->places; at < index->places + index->count;
	     at++)
		tacho_text_printf(out,
				  "\n ... id: %" PRIu64 "  idx: %" PRIu64 "  cpu: %" PRId64
				  "  tid: %" PRId64,
				  at->id, at->index, at->cpu, at->tid);
}

static void describe_thread_map(struct tacho_text *out, const struct tacho_thread_map *map)
{
	tacho_text_printf(out, " nr: %zu thread%s:", map->count, map->count > 1 ? "s" : "");
	for (size_t i = 0; i < map->count; i++)
		tacho_text_printf(out, "%s %" PRId64, i ? "," : "", map->threads[i].tid);
}

static void describe_recorder_record(struct tacho_text *out, uint32_t type,
				     const union tacho_decoded *as)
{
	switch (type) {
	case TACHO_RECORD_EVENT_UPDATE:
		describe_update(out, &as->event_update);
		break;
	case TACHO_RECORD_ID_INDEX:
		describe_id_index(out, &as->id_index);
		break;
	case TACHO_RECORD_THREAD_MAP:
		describe_thread_map(out, &as->thread_map);
		break;
	case TACHO_RECORD_CPU_MAP:
		tacho_text_add(out, ": ");
		tacho_describe_ranges(out, as->cpu_map.cpus, as->cpu_map.count);
		break;
	case TACHO_RECORD_BUILD_ID:
		tacho_text_char(out, ' ');
		tacho_describe_build_id(out, &as->build_id.build_id);
		tacho_text_char(out, ' ');
		tacho_text_name(out, as->build_id.path);
		break;
	case TACHO_RECORD_AUXTRACE:
		tacho_text_printf(out,
				  " size: %#zx  offset: %#" PRIx64 "  ref: %#" PRIx64
				  "  idx: %u  tid: %d  cpu: %d",
				  as->auxtrace.data.size, as->auxtrace.offset,
				  as->auxtrace.reference, as->auxtrace.index, as->auxtrace.tid,
				  as->auxtrace.cpu);
		break;
	case TACHO_RECORD_STAT:
		tacho_text_printf(out,
				  "\n... id %" PRIu64 ", cpu %u, thread %u\n... value %" PRIu64
				  ", enabled %" PRIu64 ", running %" PRIu64,
				  as->stat.id, as->stat.cpu_index, as->stat.thread_index,
				  as->stat.value, as->stat.enabled_ns, as->stat.running_ns);
		break;
	case TACHO_RECORD_STAT_ROUND:
		tacho_text_printf(out, "\n... time %" PRIu64 ", type %s", as->stat_round.time_ns,
				  as->stat_round.final ? "FINAL" : "INTERVAL");
		break;
	default:
		break;
	}
}

void tacho_describe_record(struct tacho_text *out, const struct tacho_decoder *decoded)
{
	const uint32_t type = decoded->record.type;
	const char *name = tacho_record_type_name(type);

	tacho_text_add(out, "PERF_RECORD_");
	tacho_text_add(out, name ? name : "UNKNOWN");
	if (type < TACHO_RECORD_ATTR)
		describe_kernel_record(out, type, &decoded->as);
	else
		describe_recorder_record(out, type, &decoded->as);
}
