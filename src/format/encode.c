#include "format/encode.h"

#define WORD 8
#define BUILD_ID_ROOM 20
#define THREAD_NAME_ROOM 16

static void add_pair(struct tacho_text *out, uint32_t first, uint32_t second)
{
	tacho_encode_u32(out, first);
	tacho_encode_u32(out, second);
}

static void add_word_if(struct tacho_text *out, bool wanted, uint64_t value)
{
	if (wanted)
		tacho_encode_u64(out, value);
}

static void add_padded(struct tacho_text *out, const void *bytes, size_t size, size_t room)
{
	tacho_text_append(out, bytes, TACHO_MIN(size, room));
	tacho_text_repeat(out, '\0', (ptrdiff_t)room - (ptrdiff_t)size);
}

static size_t room_for(const char *string)
{
	return TACHO_ALIGN(strlen(string) + 1, WORD);
}

static void add_name(struct tacho_text *out, const char *name)
{
	add_padded(out, name, strlen(name), room_for(name));
}

size_t tacho_encode_begin(struct tacho_text *out, uint32_t type, uint16_t misc)
{
	struct perf_event_header header = { type, misc, 0 };
	size_t start = out->length;

	tacho_text_append(out, &header, sizeof(header));
	return start;
}

bool tacho_encode_end(struct tacho_text *out, size_t start)
{
	size_t used = out->length - start, padded = TACHO_ALIGN(used, WORD);
	uint16_t size = (uint16_t)padded;

	if (padded > TACHO_MAX_RECORD_SIZE) {
		out->length = start;
		return false;
	}
	tacho_text_repeat(out, '\0', (ptrdiff_t)(padded - used));
	if (!out->failed)
		memcpy(out->bytes + start + offsetof(struct perf_event_header, size), &size,
		       sizeof(size));
	return true;
}

static void add_thread_and_time(struct tacho_text *out, uint64_t fields,
				const struct tacho_record *record)
{
	if (fields & PERF_SAMPLE_TID)
		add_pair(out, record->pid, record->tid);
	add_word_if(out, fields & PERF_SAMPLE_TIME, record->time_ns);
}

static void add_ids_and_cpu(struct tacho_text *out, uint64_t fields,
			    const struct tacho_record *record)
{
	add_word_if(out, fields & PERF_SAMPLE_ID, record->id);
	add_word_if(out, fields & PERF_SAMPLE_STREAM_ID, record->stream_id);
	if (fields & PERF_SAMPLE_CPU)
		add_pair(out, record->cpu, 0);
}

static void end_with_trailer(struct tacho_text *out, size_t start,
			     const struct tacho_record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	uint64_t fields = attr->sample_id_all ? attr->sample_type : 0;

	add_thread_and_time(out, fields, record);
	add_ids_and_cpu(out, fields, record);
	add_word_if(out, fields & PERF_SAMPLE_IDENTIFIER, record->id);
	tacho_encode_end(out, start);
}

static void add_counters(struct tacho_text *out, uint64_t format,
			 const struct tacho_counter_values *read)
{
	bool group = format & PERF_FORMAT_GROUP;

	tacho_encode_u64(out, group ? read->count : read->values[0].value);
	add_word_if(out, format & PERF_FORMAT_TOTAL_TIME_ENABLED, read->enabled_ns);
	add_word_if(out, format & PERF_FORMAT_TOTAL_TIME_RUNNING, read->running_ns);
	for (size_t i = 0; i < read->count; i++) {
		add_word_if(out, group, read->values[i].value);
		add_word_if(out, format & PERF_FORMAT_ID, read->values[i].id);
		add_word_if(out, format & PERF_FORMAT_LOST, read->values[i].lost);
	}
}

static void add_branches(struct tacho_text *out, uint64_t format, const struct tacho_sample *sample)
{
	tacho_encode_u64(out, sample->branch_count);
	add_word_if(out, format & PERF_SAMPLE_BRANCH_HW_INDEX, sample->branch_hw_index);
	tacho_text_append(out, sample->branches, sample->branch_count * sizeof(*sample->branches));
	if (sample->branch_counters)
		tacho_text_append(out, sample->branch_counters, sample->branch_count * WORD);
}

/* `mask` may choose fewer registers than there are. */
static void add_registers(struct tacho_text *out, uint64_t mask, const struct tacho_registers *regs)
{
	const uint64_t *value = regs->values;

	tacho_encode_u64(out, regs->abi);
	for (uint64_t left = regs->abi ? regs->mask : 0; left; left &= left - 1)
		add_word_if(out, mask & left & -left, *value++);
}

static void add_stack(struct tacho_text *out, struct tacho_bytes stack)
{
	tacho_encode_u64(out, TACHO_ALIGN(stack.size, WORD));
	add_padded(out, stack.data, stack.size, TACHO_ALIGN(stack.size, WORD));
	add_word_if(out, stack.size, stack.size);
}

static void add_sample_arrays(struct tacho_text *out, const struct perf_event_attr *attr,
			      const struct tacho_sample *sample)
{
	uint64_t fields = attr->sample_type;

	if (fields & PERF_SAMPLE_READ)
		add_counters(out, attr->read_format, &sample->read);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		tacho_encode_u64(out, sample->callchain_depth);
		tacho_text_append(out, sample->callchain, sample->callchain_depth * WORD);
	}
	if (fields & PERF_SAMPLE_RAW) {
		size_t room = TACHO_ALIGN(sample->raw.size + 4, WORD) - 4;

		tacho_encode_u32(out, (uint32_t)room);
		add_padded(out, sample->raw.data, sample->raw.size, room);
	}
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		add_branches(out, attr->branch_sample_type, sample);
	if (fields & PERF_SAMPLE_REGS_USER)
		add_registers(out, attr->sample_regs_user, &sample->user_regs);
	if (fields & PERF_SAMPLE_STACK_USER)
		add_stack(out, sample->user_stack);
}

static void add_sample_tail(struct tacho_text *out, const struct perf_event_attr *attr,
			    const struct tacho_sample *sample)
{
	uint64_t fields = attr->sample_type;

	add_word_if(out, fields & PERF_SAMPLE_WEIGHT_TYPE,
		    sample->weight | (uint64_t)sample->weight2 << 32 |
			    (uint64_t)sample->weight3 << 48);
	add_word_if(out, fields & PERF_SAMPLE_DATA_SRC, sample->data_src);
	add_word_if(out, fields & PERF_SAMPLE_TRANSACTION, sample->transaction);
	if (fields & PERF_SAMPLE_REGS_INTR)
		add_registers(out, attr->sample_regs_intr, &sample->intr_regs);
	add_word_if(out, fields & PERF_SAMPLE_PHYS_ADDR, sample->phys_addr);
	add_word_if(out, fields & PERF_SAMPLE_CGROUP, sample->cgroup);
	add_word_if(out, fields & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	add_word_if(out, fields & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (fields & PERF_SAMPLE_AUX) {
		tacho_encode_u64(out, sample->aux.size);
		tacho_text_append(out, sample->aux.data, sample->aux.size);
	}
}

bool tacho_encode_sample(struct tacho_text *out, const struct tacho_recorded_event *event,
			 const struct tacho_sample *sample)
{
	const struct tacho_record *record = sample->record;
	size_t start = tacho_encode_begin(out, PERF_RECORD_SAMPLE, record->misc);
	uint64_t fields = event->attr.sample_type;

	add_word_if(out, fields & PERF_SAMPLE_IDENTIFIER, record->id);
	add_word_if(out, fields & PERF_SAMPLE_IP, sample->ip);
	add_thread_and_time(out, fields, record);
	add_word_if(out, fields & PERF_SAMPLE_ADDR, sample->addr);
	add_ids_and_cpu(out, fields, record);
	add_word_if(out, fields & PERF_SAMPLE_PERIOD, sample->period);
	add_sample_arrays(out, &event->attr, sample);
	add_sample_tail(out, &event->attr, sample);
	return tacho_encode_end(out, start);
}

void tacho_encode_mmap(struct tacho_text *out, const struct tacho_mmap *mmap)
{
	const struct tacho_record *record = mmap->record;
	const struct tacho_build_id *id = &mmap->build_id;
	bool extended = record->type == PERF_RECORD_MMAP2, has_id = extended && id->size;
	size_t start = tacho_encode_begin(
		out, record->type, record->misc | (has_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0));

	add_pair(out, mmap->pid, mmap->tid);
	tacho_encode_u64(out, mmap->start);
	tacho_encode_u64(out, mmap->length);
	tacho_encode_u64(out, mmap->file_offset);
	if (has_id) {
		add_padded(out, &id->size, 1, 4);
		add_padded(out, id->bytes, id->size, BUILD_ID_ROOM);
	} else if (extended) {
		add_pair(out, mmap->major, mmap->minor);
		tacho_encode_u64(out, mmap->inode);
		tacho_encode_u64(out, mmap->generation);
	}
	if (extended)
		add_pair(out, mmap->prot, mmap->flags);
	add_name(out, mmap->path);
	end_with_trailer(out, start, record);
}

void tacho_encode_task(struct tacho_text *out, const struct tacho_task *task)
{
	size_t start = tacho_encode_begin(out, task->record->type, task->record->misc);

	add_pair(out, task->pid, task->parent_pid);
	add_pair(out, task->tid, task->parent_tid);
	tacho_encode_u64(out, task->time_ns);
	end_with_trailer(out, start, task->record);
}

void tacho_encode_lost(struct tacho_text *out, const struct tacho_lost *lost)
{
	size_t start = tacho_encode_begin(out, lost->record->type, lost->record->misc);

	add_word_if(out, lost->record->type == PERF_RECORD_LOST, lost->id);
	tacho_encode_u64(out, lost->count);
	end_with_trailer(out, start, lost->record);
}

void tacho_encode_cgroup(struct tacho_text *out, const struct tacho_cgroup *cgroup)
{
	size_t start = tacho_encode_begin(out, PERF_RECORD_CGROUP, 0);

	tacho_encode_u64(out, cgroup->id);
	add_name(out, cgroup->path);
	end_with_trailer(out, start, cgroup->record);
}

void tacho_encode_comm(struct tacho_text *out, const struct tacho_comm *comm)
{
	size_t start = tacho_encode_begin(out, PERF_RECORD_COMM, comm->record->misc);

	add_pair(out, comm->pid, comm->tid);
	add_name(out, comm->name);
	end_with_trailer(out, start, comm->record);
}

void tacho_encode_build_id(struct tacho_text *out, uint32_t type,
			   const struct tacho_known_build_id *entry)
{
	size_t start = tacho_encode_begin(out, type, entry->cpumode | TACHO_MISC_BUILD_ID_SIZE);

	tacho_encode_u32(out, entry->machine_pid);
	add_padded(out, entry->build_id.bytes, entry->build_id.size, BUILD_ID_ROOM);
	add_padded(out, &entry->build_id.size, 1, 4);
	add_name(out, entry->path);
	tacho_encode_end(out, start);
}

static void add_update(struct tacho_text *out, const struct tacho_recorded_event *event,
		       enum tacho_update_kind kind, const void *value, size_t size)
{
	size_t start = tacho_encode_begin(out, TACHO_RECORD_EVENT_UPDATE, 0);

	tacho_encode_u64(out, kind);
	tacho_encode_u64(out, event->ids.items[0]);
	tacho_text_append(out, value, size);
	tacho_encode_end(out, start);
}

void tacho_encode_event_updates(struct tacho_text *out, const struct tacho_recorded_event *event)
{
	if (!event->ids.count)
		return;
	add_update(out, event, TACHO_UPDATE_NAME, event->name, strlen(event->name) + 1);
	if (event->unit)
		add_update(out, event, TACHO_UPDATE_UNIT, event->unit, strlen(event->unit) + 1);
	if (event->scale != 0 && event->scale != 1)
		add_update(out, event, TACHO_UPDATE_SCALE, &event->scale, sizeof(event->scale));
}

bool tacho_encode_thread_map(struct tacho_text *out, const struct tacho_thread_map *map)
{
	size_t start = tacho_encode_begin(out, TACHO_RECORD_THREAD_MAP, 0);

	tacho_encode_u64(out, map->count);
	for (size_t i = 0; i < map->count; i++) {
		const char *name = map->threads[i].name;

		tacho_encode_u64(out, map->threads[i].tid);
		add_padded(out, name, strnlen(name, THREAD_NAME_ROOM - 1), THREAD_NAME_ROOM);
	}
	return tacho_encode_end(out, start);
}

bool tacho_encode_cpu_map(struct tacho_text *out, const struct tacho_cpu_map *map)
{
	size_t start = tacho_encode_begin(out, TACHO_RECORD_CPU_MAP, 0);
	const uint16_t list_form[] = { 0, (uint16_t)map->count };

	tacho_text_append(out, list_form, sizeof(list_form));
	for (size_t i = 0; i < map->count; i++)
		tacho_text_append(out, &(uint16_t){ (uint16_t)map->cpus[i] }, sizeof(uint16_t));
	return tacho_encode_end(out, start);
}

void tacho_encode_stat_config(struct tacho_text *out, const struct tacho_stat_config *config)
{
	size_t start = tacho_encode_begin(out, TACHO_RECORD_STAT_CONFIG, 0);

	tacho_encode_u64(out, config->count);
	tacho_text_append(out, config->terms, config->count * sizeof(*config->terms));
	tacho_encode_end(out, start);
}

void tacho_encode_stat(struct tacho_text *out, const struct tacho_stat *stat)
{
	size_t start = tacho_encode_begin(out, TACHO_RECORD_STAT, 0);

	tacho_encode_u64(out, stat->id);
	add_pair(out, stat->cpu_index, stat->thread_index);
	tacho_encode_u64(out, stat->value);
	tacho_encode_u64(out, stat->enabled_ns);
	tacho_encode_u64(out, stat->running_ns);
	tacho_encode_end(out, start);
}

void tacho_encode_stat_round(struct tacho_text *out, const struct tacho_stat_round *round)
{
	size_t start = tacho_encode_begin(out, TACHO_RECORD_STAT_ROUND, 0);

	tacho_encode_u64(out, round->final);
	tacho_encode_u64(out, round->time_ns);
	tacho_encode_end(out, start);
}

void tacho_encode_string(struct tacho_text *out, const char *string)
{
	tacho_encode_u32(out, (uint32_t)room_for(string));
	add_name(out, string);
}

struct tacho_error *tacho_encode_feature(struct tacho_recording *recording,
					 enum tacho_feature feature, struct tacho_text *bytes)
{
	const void *copy =
		tacho_arena_copy(&recording->arena, tacho_text_string(bytes), bytes->length + 1);

	if (!copy || bytes->failed)
		return tacho_error_no_memory();
	recording->features[feature] = (struct tacho_bytes){ copy, bytes->length };
	return NULL;
}
