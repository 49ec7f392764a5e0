/*
 * One JSON object a line. Addresses are strings, as many readers round numbers above 2^53.
 *
 * Every value is written with a comma after it, which closing its list or object takes back.
 */
#include "format/data_source.h"
#include "format/describe.h"
#include "script/script.h"

static void add_key(struct tacho_text *out, const char *key)
{
	tacho_text_char(out, '"');
	tacho_text_add(out, key);
	tacho_text_add(out, "\":");
}

static void begin(struct tacho_text *out, const char *key, char bracket)
{
	if (key)
		add_key(out, key);
	tacho_text_char(out, bracket);
}

/* `closing` is the bracket and what follows it. */
static void end(struct tacho_text *out, const char *closing)
{
	out->length -= out->length && out->bytes[out->length - 1] == ',';
	tacho_text_add(out, closing);
}

/* NULL is null. */
static void add_string(struct tacho_text *out, const char *key, const char *value)
{
	add_key(out, key);
	if (value)
		tacho_text_json(out, value);
	tacho_text_add(out, value ? "," : "null,");
}

static void add_number(struct tacho_text *out, const char *key, uint64_t value)
{
	add_key(out, key);
	tacho_text_decimal(out, value, 0, ' ');
	tacho_text_char(out, ',');
}

static void add_signed(struct tacho_text *out, const char *key, int64_t value)
{
	add_key(out, key);
	tacho_text_add(out, value < 0 ? "-" : "");
	tacho_text_decimal(out, value < 0 ? -(uint64_t)value : (uint64_t)value, 0, ' ');
	tacho_text_char(out, ',');
}

static void add_address(struct tacho_text *out, const char *key, uint64_t value)
{
	add_key(out, key);
	tacho_text_add(out, "\"0x");
	tacho_text_hex(out, value, 0, ' ');
	tacho_text_add(out, "\",");
}

static void add_flag(struct tacho_text *out, const char *key, bool value)
{
	add_key(out, key);
	tacho_text_add(out, value ? "true," : "false,");
}

static void add_frame(const struct script_options *options, const struct script_plan *plan,
		      enum script_role role, const struct tacho_location *location,
		      const struct tacho_frame *frame, struct tacho_text *out)
{
	if (role == ROLE_FRAME) {
		begin(out, NULL, '{');
		add_address(out, "offset", script_frame_address(location));
	}
	if (plan->fields & FIELD_SYM || role == ROLE_BRANCH)
		add_string(out, "sym", frame->symbol);
	if ((plan->fields & FIELD_SYMOFF || role == ROLE_BRANCH) && frame->symbol)
		add_number(out, "symoff", frame->symbol_offset);
	if (plan->fields & FIELD_DSO)
		add_string(out, "dso",
			   location->image ? script_image_name(options, location) : NULL);
	if (frame->file) {
		add_string(out, "file", frame->file);
		add_number(out, "line", frame->line);
	}
	if (frame->inlined)
		add_flag(out, "inlined", true);
	if (role == ROLE_FRAME)
		end(out, "},");
}

static void add_start(struct script *script, const struct script_line *line, const char *type)
{
	static const char *const modes[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		NULL, "kernel", "user", "hypervisor", "guest kernel", "guest user"
	};
	const struct tacho_record *record = line->record;
	const unsigned fields = record->type < TACHO_RECORD_ATTR ? line->plan->fields : 0;
	struct tacho_text *out = &script->out;
	char buffer[TACHO_COMM_BUFFER];

	begin(out, NULL, '{');
	add_string(out, "type", type);
	if (fields & FIELD_COMM)
		add_string(out, "comm",
			   tacho_machines_comm(script->stream->machines, line->view->comm, buffer));
	if (fields & (FIELD_PID | FIELD_TID)) {
		add_signed(out, "pid", line->view->pid);
		add_signed(out, "tid", line->view->tid);
	}
	if (fields & FIELD_CPU)
		add_signed(out, "cpu", record->cpu);
	if (fields & FIELD_MISC)
		add_string(out, "mode", modes[tacho_cpumode(record->misc)]);
	if (fields & FIELD_TOD)
		add_number(out, "tod_ns", script_time_of_day(script, record->time_ns));
	if (fields & FIELD_TIME)
		add_number(out, "time_ns", line->time_ns);
}

/* Add what `scratch` holds. */
static void add_scratch(struct script *script, const char *key)
{
	add_string(&script->out, key, tacho_text_string(&script->scratch));
	script->out.failed |= script->scratch.failed;
	script->scratch.length = 0;
}

static void add_trace_value(struct script *script, const char *name, struct tacho_trace_value value)
{
	const unsigned char *bytes = value.bytes.data;

	if (value.kind == TACHO_TRACE_SIGNED) {
		add_signed(&script->out, name, (int64_t)value.number);
	} else if (value.kind == TACHO_TRACE_UNSIGNED) {
		add_number(&script->out, name, value.number);
	} else if (value.kind == TACHO_TRACE_POINTER) {
		add_address(&script->out, name, value.number);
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
	begin(&script->out, "fields", '{');
	/* The names are C identifiers, or their format would not have parsed. */
	for (size_t i = 0; (name = tacho_tracepoints_field_name(script->stream->tracepoints,
								sample->record->event, i));
	     i++)
		add_trace_value(script, name,
				tacho_tracepoints_value(script->stream->tracepoints, sample, name));
	end(&script->out, "},");
}

static void add_data_source(struct script *script, uint64_t data_src)
{
	begin(&script->out, "data_src", '{');
	add_address(&script->out, "bits", data_src);
	for (const struct tacho_memory_part *part = tacho_memory_parts; part->name; part++) {
		script->scratch.length = 0;
		part->describe(&script->scratch, data_src);

		const char *words = tacho_text_string(&script->scratch);
		add_string(&script->out, part->name, words + strspn(words, " "));
	}
	end(&script->out, "},");
}

static void add_named_address(struct script *script, const struct script_line *line,
			      const char *key, uint64_t address, bool named)
{
	begin(&script->out, key, '{');
	add_address(&script->out, "address", address);
	if (named) {
		const struct tacho_location location =
			tacho_location_anywhere(line->view, address, line->record->time_ns);

		script_add_location(script, line->plan,
				    strcmp(key, "addr") == 0 ? ROLE_DATA : ROLE_BRANCH, &location);
	}
	end(&script->out, "},");
}

static void add_branches(struct script *script, const struct script_line *line,
			 const struct tacho_sample *sample)
{
	const bool named = line->plan->fields & FIELD_BRSTACKSYM;
	struct tacho_text *out = &script->out;

	begin(out, "branches", '[');
	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch_entry *branch = &sample->branches[i];

		begin(out, NULL, '{');
		add_named_address(script, line, "from", branch->from, named);
		add_named_address(script, line, "to", branch->to, named);
		if (branch->mispred || branch->predicted)
			add_flag(out, "mispredicted", branch->mispred);
		add_flag(out, "in_transaction", branch->in_tx);
		add_flag(out, "abort", branch->abort);
		add_number(out, "cycles", branch->cycles);
		if (*tacho_branch_kind(branch))
			add_string(out, "kind", tacho_branch_kind(branch));
		end(out, "},");
	}
	end(out, "],");
}

static void add_registers(struct script *script, const char *key,
			  const struct tacho_registers *regs)
{
	const uint64_t *value = regs->values;
	char buffer[TACHO_REGISTER_NAME];

	begin(&script->out, key, '{');
	for (uint64_t mask = value ? regs->mask : 0; mask; mask &= mask - 1)
		add_address(&script->out,
			    tacho_register_name(script->stream->recording.arch,
						(unsigned)__builtin_ctzll(mask), buffer),
			    *value++);
	end(&script->out, "},");
}

static void add_code(struct script *script, const struct script_line *line,
		     const struct tacho_sample *sample)
{
	static const char *const ends[TACHO_STACK_ENDS] = { "unchecked", "whole",    "copy ended",
							    "no rule",	 "no image", "bad frame",
							    "too deep" };
	const struct tacho_location location = tacho_sample_location(sample, line->view);

	add_address(&script->out, "ip", sample->ip);
	script_add_location(script, line->plan, ROLE_LEAF, &location);
	if (!line->plan->stacks)
		return;
	begin(&script->out, "stack", '[');

	const enum tacho_stack_end reason = script_add_stack(script, line, sample);
	end(&script->out, "],");
	add_string(&script->out, "stack_end", ends[reason]);
}

static void add_sample(struct script *script, const struct script_line *line,
		       const struct tacho_sample *sample)
{
	const unsigned fields = line->plan->fields;
	struct tacho_text *out = &script->out;

	add_start(script, line, "sample");
	if (fields & FIELD_PERIOD)
		add_number(out, "period", sample->period);
	if (fields & FIELD_EVENT)
		add_string(out, "event", sample->record->event->name);
	if (fields & FIELD_TRACE)
		add_trace(script, line, sample);
	if (fields & FIELD_ADDR)
		add_named_address(script, line, "addr", sample->addr, true);
	if (fields & FIELD_DATA_SRC)
		add_data_source(script, sample->data_src);
	if (fields & FIELD_WEIGHT)
		add_number(out, "weight", sample->weight);
	if (fields & FIELD_INS_LAT)
		add_number(out, "ins_lat", sample->weight2);
	if (fields & FIELD_IP)
		add_code(script, line, sample);
	if (fields & FIELD_IREGS)
		add_registers(script, "iregs", &sample->intr_regs);
	if (fields & FIELD_UREGS)
		add_registers(script, "uregs", &sample->user_regs);
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM))
		add_branches(script, line, sample);
	if (fields & FIELD_PHYS_ADDR)
		add_address(out, "phys_addr", sample->phys_addr);
	if (fields & FIELD_DATA_PAGE_SIZE)
		add_number(out, "data_page_size", sample->data_page_size);
	if (fields & FIELD_CODE_PAGE_SIZE)
		add_number(out, "code_page_size", sample->code_page_size);
	end(out, "}\n");
}

static void add_mmap(struct script *script, const struct tacho_mmap *mmap)
{
	add_address(&script->out, "start", mmap->start);
	add_number(&script->out, "length", mmap->length);
	add_address(&script->out, "file_offset", mmap->file_offset);
	add_number(&script->out, "prot", mmap->prot);
	add_string(&script->out, "path", mmap->path);
	script->scratch.length = 0;
	tacho_describe_build_id(&script->scratch, &mmap->build_id);
	if (mmap->build_id.size)
		add_scratch(script, "build_id");
}

static void add_switch(struct tacho_text *out, const struct tacho_switch *change)
{
	add_flag(out, "out", change->out);
	add_flag(out, "preempted", change->preempted);
	if (change->record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
		add_signed(out, "other_pid", change->other_pid);
		add_signed(out, "other_tid", change->other_tid);
	}
}

static void add_namespaces(struct tacho_text *out, const struct tacho_namespaces *spaces)
{
	begin(out, "namespaces", '[');
	for (size_t i = 0; i < spaces->count; i++) {
		begin(out, NULL, '{');
		add_number(out, "device", spaces->namespaces[i].device);
		add_number(out, "inode", spaces->namespaces[i].inode);
		end(out, "},");
	}
	end(out, "],");
}

static void add_record(struct script *script, const struct script_line *line,
		       const struct tacho_decoder *decoded)
{
	const union tacho_decoded *as = &decoded->as;
	const uint32_t type = line->record->type;
	struct tacho_text *out = &script->out;

	switch (type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		add_start(script, line, "mmap");
		add_mmap(script, &as->mmap);
		break;
	case PERF_RECORD_COMM:
		add_start(script, line, "comm");
		add_string(out, "name", as->comm.name);
		add_flag(out, "exec", as->comm.exec);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		add_start(script, line, type == PERF_RECORD_FORK ? "fork" : "exit");
		add_signed(out, "parent_pid", as->task.parent_pid);
		add_signed(out, "parent_tid", as->task.parent_tid);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_start(script, line, "switch");
		add_switch(out, &as->context_switch);
		break;
	case PERF_RECORD_LOST:
		add_start(script, line, "lost");
		add_number(out, "count", as->lost.count);
		break;
	case PERF_RECORD_NAMESPACES:
		add_start(script, line, "namespaces");
		add_namespaces(out, &as->namespaces);
		break;
	case PERF_RECORD_CGROUP:
		add_start(script, line, "cgroup");
		add_number(out, "id", as->cgroup.id);
		add_string(out, "path", as->cgroup.path);
		break;
	default:
		add_start(script, line, "round");
	}
	end(out, "}\n");
}

static void add_count(struct script *script, const struct tacho_stat *count, int32_t cpu,
		      int64_t tid, uint64_t time_ns)
{
	struct tacho_text *out = &script->out;

	begin(out, NULL, '{');
	add_string(out, "type", "count");
	add_signed(out, "tid", tid);
	add_signed(out, "cpu", cpu);
	add_number(out, "time_ns", time_ns);
	add_string(out, "event", count->event->name);
	add_number(out, "value", count->value);
	add_number(out, "enabled_ns", count->enabled_ns);
	add_number(out, "running_ns", count->running_ns);
	end(out, "}\n");
}

const struct script_format script_json = { add_sample, add_record, add_frame, add_count };
