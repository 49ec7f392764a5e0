/* Samples and records as JSON Lines. */
#include "format/data_source.h"
#include "format/describe.h"
#include "script/script.h"

static void add_frame(const struct script_options *options, const struct script_plan *plan,
		      enum script_role role, const struct tacho_location *location,
		      const struct tacho_frame *frame, struct tacho_text *text)
{
	struct tacho_json fragment = tacho_json_fragment(text), *json = &fragment;

	if (role == ROLE_FRAME) {
		tacho_json_open(json, NULL, '{');
		tacho_json_address(json, "offset", script_frame_address(location));
	}
	if (plan->fields & FIELD_SYM || role == ROLE_BRANCH)
		tacho_json_string(json, "sym", frame->symbol);
	if ((plan->fields & FIELD_SYMOFF || role == ROLE_BRANCH) && frame->symbol)
		tacho_json_unsigned(json, "symoff", frame->symbol_offset);
	if (plan->fields & FIELD_DSO)
		tacho_json_string(json, "dso",
				  location->image ? script_image_name(options, location->image)
						  : NULL);
	if (frame->file) {
		tacho_json_string(json, "file", frame->file);
		tacho_json_unsigned(json, "line", frame->line);
	}
	if (frame->language)
		tacho_json_string(json, "language", tacho_language_name(frame->language));
	if (frame->inlined)
		tacho_json_bool(json, "inlined", true);
	if (role == ROLE_FRAME)
		tacho_json_close(json, "}");
}

static void add_start(struct script *script, const struct script_line *line, const char *type)
{
	static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		NULL, "kernel", "user", "hypervisor", "guest kernel", "guest user"
	};
	const struct tacho_record *record = line->record;
	const unsigned fields = record->type < TACHO_RECORD_ATTR ? line->plan->fields : 0;
	struct tacho_json *json = &script->json;
	char buffer[TACHO_COMM_BUFFER];

	tacho_json_open(json, NULL, '{');
	tacho_json_string(json, "type", type);
	if (fields & FIELD_COMM)
		tacho_json_string(
			json, "comm",
			tacho_machines_comm(script->stream->machines, line->view->comm, buffer));
	if (fields & (FIELD_PID | FIELD_TID)) {
		tacho_json_signed(json, "pid", line->view->pid);
		tacho_json_signed(json, "tid", line->view->tid);
	}
	if (fields & FIELD_CPU)
		tacho_json_signed(json, "cpu", record->cpu);
	if (fields & FIELD_MISC)
		tacho_json_string(json, "mode", modes[tacho_cpumode(record->misc)]);
	if (fields & FIELD_TOD)
		tacho_json_unsigned(json, "tod_ns", script_time_of_day(script, record->time_ns));
	if (fields & FIELD_TIME)
		tacho_json_unsigned(json, "time_ns", line->time_ns);
}

/* Add what `scratch` holds. */
static void add_scratch(struct script *script, const char *key)
{
	tacho_json_string(&script->json, key, tacho_text_string(&script->scratch));
	script->out.failed |= script->scratch.failed;
	script->scratch.length = 0;
}

static void add_trace_value(struct script *script, const char *name, struct tacho_trace_value value)
{
	const unsigned char *bytes = value.bytes.data;

	if (value.kind == TACHO_TRACE_SIGNED) {
		tacho_json_signed(&script->json, name, (int64_t)value.number);
	} else if (value.kind == TACHO_TRACE_UNSIGNED) {
		tacho_json_unsigned(&script->json, name, value.number);
	} else if (value.kind == TACHO_TRACE_POINTER) {
		tacho_json_address(&script->json, name, value.number);
	} else if (value.kind == TACHO_TRACE_STRING) {
		tacho_text_append(&script->scratch, bytes, value.bytes.size);
		add_scratch(script, name);
	} else if (value.kind == TACHO_TRACE_BYTES) {
		for (size_t i = 0; i < value.bytes.size; i++)
			tacho_text_hex(&script->scratch, bytes[i], 2, '0');
		add_scratch(script, name);
	}
}

static void add_trace(struct script *script, const struct script_line *line,
		      const struct tacho_sample *sample)
{
	const char *name;

	script_trace(script, line, sample);
	add_scratch(script, "trace");
	tacho_json_open(&script->json, "fields", '{');
	/* The names are C identifiers, or their format would not have parsed. */
	for (size_t i = 0; (name = tacho_tracepoints_field_name(script->stream->tracepoints,
								sample->record->event, i));
	     i++)
		add_trace_value(script, name,
				tacho_tracepoints_value(script->stream->tracepoints, sample, name));
	tacho_json_close(&script->json, "}");
}

static void add_data_source(struct script *script, uint64_t data_src)
{
	tacho_json_open(&script->json, "data_src", '{');
	tacho_json_address(&script->json, "bits", data_src);
	for (const struct tacho_memory_part *part = tacho_memory_parts; part->name; part++) {
		script->scratch.length = 0;
		part->describe(&script->scratch, data_src);

		const char *words = tacho_text_string(&script->scratch);
		tacho_json_string(&script->json, part->name, words + strspn(words, " "));
	}
	tacho_json_close(&script->json, "}");
}

static void add_named_address(struct script *script, const struct script_line *line,
			      const char *key, uint64_t address, bool named)
{
	tacho_json_open(&script->json, key, '{');
	tacho_json_address(&script->json, "address", address);
	if (named) {
		const struct tacho_location location =
			tacho_location_anywhere(line->view, address, line->record->time_ns);

		script_add_location(script, line->plan,
				    strcmp(key, "addr") == 0 ? ROLE_DATA : ROLE_BRANCH, &location);
	}
	tacho_json_close(&script->json, "}");
}

static void add_branches(struct script *script, const struct script_line *line,
			 const struct tacho_sample *sample)
{
	const bool named = line->plan->fields & FIELD_BRSTACKSYM;
	struct tacho_json *json = &script->json;

	tacho_json_open(json, "branches", '[');
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];

		tacho_json_open(json, NULL, '{');
		add_named_address(script, line, "from", branch->from, named);
		add_named_address(script, line, "to", branch->to, named);
		if (branch->mispred || branch->predicted)
			tacho_json_bool(json, "mispredicted", branch->mispred);
		tacho_json_bool(json, "in_transaction", branch->in_tx);
		tacho_json_bool(json, "abort", branch->abort);
		tacho_json_unsigned(json, "cycles", branch->cycles);
		if (*tacho_branch_kind(branch))
			tacho_json_string(json, "kind", tacho_branch_kind(branch));
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

static void add_registers(struct script *script, const char *key,
			  const struct tacho_registers *regs)
{
	const uint64_t *value = regs->values;
	char buffer[TACHO_REGISTER_NAME];

	tacho_json_open(&script->json, key, '{');
	for (uint64_t mask = value ? regs->mask : 0; mask; mask &= mask - 1)
		tacho_json_address(&script->json,
				   tacho_register_name(script->stream->recording.arch,
						       (unsigned)__builtin_ctzll(mask), buffer),
				   *value++);
	tacho_json_close(&script->json, "}");
}

static void add_code(struct script *script, const struct script_line *line,
		     const struct tacho_sample *sample)
{
	static const char *const ends[TACHO_STACK_ENDS] = { "unchecked", "whole",    "copy ended",
							    "no rule",	 "no image", "bad frame",
							    "too deep" };
	const struct tacho_location location = tacho_sample_location(sample, line->view);

	tacho_json_address(&script->json, "ip", sample->ip);
	script_add_location(script, line->plan, ROLE_LEAF, &location);
	if (!line->plan->stacks)
		return;

	const size_t start = tacho_json_value(&script->json, "stack")->length;
	const enum tacho_stack_end reason = script_add_stack(script, line, sample);
	tacho_json_enclose(&script->json, start);
	tacho_json_string(&script->json, "stack_end", ends[reason]);
}

static void add_sample(struct script *script, const struct script_line *line,
		       const struct tacho_sample *sample)
{
	const unsigned fields = line->plan->fields;
	struct tacho_json *json = &script->json;

	add_start(script, line, "sample");
	if (fields & FIELD_PERIOD)
		tacho_json_unsigned(json, "period", sample->period);
	if (fields & FIELD_EVENT)
		tacho_json_string(json, "event", sample->record->event->name);
	if (fields & FIELD_TRACE)
		add_trace(script, line, sample);
	for (const struct script_wait_part *part = script_wait_parts;
	     fields & FIELD_WAIT && part->key; part++) {
		const char *text = script_wait_part(script, line, sample, part);

		if (*text)
			tacho_json_string(json, part->key, text);
	}
	if (fields & FIELD_ADDR)
		add_named_address(script, line, "addr", sample->addr, true);
	if (fields & FIELD_DATA_SRC)
		add_data_source(script, sample->data_src);
	if (fields & FIELD_WEIGHT)
		tacho_json_unsigned(json, "weight", sample->weight);
	if (fields & FIELD_INS_LAT)
		tacho_json_unsigned(json, "ins_lat", sample->weight2);
	if (fields & FIELD_IP)
		add_code(script, line, sample);
	if (fields & FIELD_IREGS)
		add_registers(script, "iregs", &sample->intr_regs);
	if (fields & FIELD_UREGS)
		add_registers(script, "uregs", &sample->user_regs);
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM))
		add_branches(script, line, sample);
	if (fields & FIELD_PHYS_ADDR)
		tacho_json_address(json, "phys_addr", sample->phys_addr);
	if (fields & FIELD_DATA_PAGE_SIZE)
		tacho_json_unsigned(json, "data_page_size", sample->data_page_size);
	if (fields & FIELD_CODE_PAGE_SIZE)
		tacho_json_unsigned(json, "code_page_size", sample->code_page_size);
	tacho_json_end_line(json);
}

static void add_mmap(struct script *script, const struct tacho_mmap *mmap)
{
	tacho_json_address(&script->json, "start", mmap->start);
	tacho_json_unsigned(&script->json, "length", mmap->length);
	tacho_json_address(&script->json, "file_offset", mmap->file_offset);
	tacho_json_unsigned(&script->json, "prot", mmap->prot);
	tacho_json_string(&script->json, "path", mmap->path);
	script->scratch.length = 0;
	tacho_describe_build_id(&script->scratch, &mmap->build_id);
	if (mmap->build_id.size)
		add_scratch(script, "build_id");
}

static void add_switch(struct tacho_json *json, const struct tacho_switch *change)
{
	tacho_json_bool(json, "out", change->out);
	tacho_json_bool(json, "preempted", change->preempted);
	if (change->record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		tacho_json_signed(json, "other_pid", change->other_pid);
		tacho_json_signed(json, "other_tid", change->other_tid);
	}
}

static void add_namespaces(struct tacho_json *json, const struct tacho_namespaces *spaces)
{
	tacho_json_open(json, "namespaces", '[');
	for (size_t i = 0; i < spaces->count; i++) {
		tacho_json_open(json, NULL, '{');
		tacho_json_unsigned(json, "device", spaces->namespaces[i].device);
		tacho_json_unsigned(json, "inode", spaces->namespaces[i].inode);
		tacho_json_close(json, "}");
	}
	tacho_json_close(json, "]");
}

static void add_record(struct script *script, const struct script_line *line,
		       const struct tacho_decoder *decoded)
{
	const union tacho_decoded *as = &decoded->as;
	const uint32_t type = line->record->type;
	struct tacho_json *json = &script->json;

	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		add_start(script, line, "mmap");
		add_mmap(script, &as->mmap);
		break;
	case PERF_RECORD_COMM:
		add_start(script, line, "comm");
		tacho_json_string(json, "name", as->comm.name);
		tacho_json_bool(json, "exec", as->comm.exec);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		add_start(script, line, type == PERF_RECORD_FORK ? "fork" : "exit");
		tacho_json_signed(json, "parent_pid", as->task.parent_pid);
		tacho_json_signed(json, "parent_tid", as->task.parent_tid);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_start(script, line, "switch");
		add_switch(json, &as->context_switch);
		break;
	case PERF_RECORD_LOST:
		add_start(script, line, "lost");
		tacho_json_unsigned(json, "count", as->lost.count);
		break;
	case PERF_RECORD_NAMESPACES:
		add_start(script, line, "namespaces");
		add_namespaces(json, &as->namespaces);
		break;
	case PERF_RECORD_CGROUP:
		add_start(script, line, "cgroup");
		tacho_json_unsigned(json, "id", as->cgroup.id);
		tacho_json_string(json, "path", as->cgroup.path);
		break;
	default:
		add_start(script, line, "round");
	}
	tacho_json_end_line(json);
}

static void add_count(struct script *script, const struct tacho_stat *count, int32_t cpu,
		      int64_t tid, uint64_t time_ns)
{
	struct tacho_json *json = &script->json;

	tacho_json_open(json, NULL, '{');
	tacho_json_string(json, "type", "count");
	tacho_json_signed(json, "tid", tid);
	tacho_json_signed(json, "cpu", cpu);
	tacho_json_unsigned(json, "time_ns", time_ns);
	tacho_json_string(json, "event", count->event->name);
	tacho_json_unsigned(json, "value", count->value);
	tacho_json_unsigned(json, "enabled_ns", count->enabled_ns);
	tacho_json_unsigned(json, "running_ns", count->running_ns);
	tacho_json_end_line(json);
}

const struct script_format script_json = { add_sample, add_record, add_frame, add_count };
