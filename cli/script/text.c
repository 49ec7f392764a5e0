/* The text of perf 6.1's script, to the space: many programs parse it. */
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "format/data_source.h"
#include "format/describe.h"
#include "script/script.h"

#define RARE_BEFORE_IP                                                                             \
	(FIELD_TRACE | FIELD_WAIT | FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT)
#define RARE_AFTER_IP                                                                              \
	(FIELD_IREGS | FIELD_UREGS | FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_PHYS_ADDR |          \
	 FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE)

void script_text_image(const struct script_options *options, const struct tacho_image *image,
		       struct tacho_text *out)
{
	tacho_text_char(out, '(');
	tacho_text_name(out, script_image_name(options, image));
	tacho_text_char(out, ')');
}

void script_text_symbol(const char *name, uint64_t offset, unsigned fields, struct tacho_text *out)
{
	if (!name) {
		tacho_text_add(out, "[unknown]");
		return;
	}
	tacho_text_name(out, name);
	if (fields & FIELD_SYMOFF) {
		tacho_text_add(out, "+0x");
		tacho_text_hex(out, offset, 0, ' ');
	}
}

static void add_source_line(const struct script_options *options,
			    const struct tacho_location *location, const struct tacho_frame *frame,
			    struct tacho_text *out)
{
	uint64_t address;

	tacho_text_add(out, "\n  ");
	if (frame->file) {
		tacho_text_name(out,
				options->full_source_path ? frame->file : basename(frame->file));
		tacho_text_printf(out, ":%u", frame->line);
		return;
	}
	if (location->image->spec.kind != TACHO_IMAGE_ELF ||
	    !tacho_image_elf_addr(location->image, location->offset, &address))
		address = location->offset;
	tacho_text_name(out, location->image->name);
	tacho_text_printf(out, "[%" PRIx64 "]", address);
}

static void add_frame(const struct script_options *options, const struct script_plan *plan,
		      enum script_role role, const struct tacho_location *location,
		      const struct tacho_frame *frame, struct tacho_text *out)
{
	if (role == ROLE_BRANCH) {
		script_text_symbol(frame->symbol, frame->symbol_offset, FIELD_SYMOFF, out);
		return;
	}
	if (role == ROLE_FRAME) {
		tacho_text_char(out, '\t');
		tacho_text_hex(out, script_frame_address(location), 16, ' ');
	}
	if (plan->fields & FIELD_SYM) {
		tacho_text_char(out, ' ');
		script_text_symbol(frame->symbol, frame->symbol_offset, plan->fields, out);
	}
	if (plan->fields & FIELD_DSO && !frame->inlined) {
		tacho_text_char(out, ' ');
		script_text_image(options, location->image, out);
	}
	if (plan->fields & FIELD_SRCLINE && role != ROLE_DATA && location->image)
		add_source_line(options, location, frame, out);
	if (role == ROLE_FRAME)
		tacho_text_add(out, frame->inlined ? " (inlined)\n" : "\n");
}

static void add_misc(struct tacho_text *out, const struct tacho_record *record)
{
	/* perf reads the CPU's mode as if it were flags. */
	static const char *const modes[] = { "", "K", "U", "KUH", "G", "KGg", "UG", "KUHGg" };
	const uint32_t type = record->type;
	const char *kind = "";

	if (record->misc & PERF_RECORD_MISC_MMAP_DATA) {
		if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
			kind = "M";
		else if (type == PERF_RECORD_COMM)
			kind = "E";
		else if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE)
			kind = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? "Sp" : "S";
	}

	const char *mode = modes[tacho_cpumode(record->misc)];
	tacho_text_printf(out, "%s%-*s", mode, 6 - (int)strlen(mode), kind);
}

static TACHO_HOT_INLINE void put_three_digits(char *to, uint32_t value)
{
	const uint32_t hundreds = value / 100, tens = value / 10;

	to[0] = (char)('0' + hundreds);
	to[1] = (char)('0' + tens - 10 * hundreds);
	to[2] = (char)('0' + value - 10 * tens);
}

static TACHO_HOT_INLINE void add_fraction(const struct script *script, uint64_t time_ns,
					  struct tacho_text *out)
{
	const uint32_t fraction_ns = time_ns % TACHO_NS_PER_S, fraction_us = fraction_ns / 1000;
	const bool nanoseconds = script->options->nanoseconds;
	char *to = tacho_text_extend(out, nanoseconds ? 10 : 7);

	if (!to)
		return;
	to[0] = '.';
	put_three_digits(to + 1, fraction_us / 1000);
	put_three_digits(to + 4, fraction_us % 1000);
	if (nanoseconds)
		put_three_digits(to + 7, fraction_ns % 1000);
}

static void add_time_of_day(const struct script *script, uint64_t time_ns, struct tacho_text *out)
{
	const uint64_t wall_ns = script_time_of_day(script, time_ns);
	const time_t seconds = (time_t)(wall_ns / TACHO_NS_PER_S);
	char date[64];
	struct tm parts;

	if (localtime_r(&seconds, &parts))
		tacho_text_append(out, date, strftime(date, sizeof(date), "%F %T", &parts));
	add_fraction(script, wall_ns, out);
	tacho_text_char(out, ' ');
}

static __attribute__((noinline)) void make_head(const struct script *script,
						struct script_head *head,
						const struct tacho_record *record)
{
	const unsigned fields = head->plan->fields;
	const bool latency = script->options->latency;
	struct tacho_text *out = &head->text;
	char buffer[TACHO_COMM_BUFFER];

	out->length = 0;
	if (fields & FIELD_COMM) {
		const char *comm =
			tacho_machines_comm(script->stream->machines, head->comm, buffer);
		const ptrdiff_t width = latency ? 8 : head->plan->stacks ? 0 : 16;

		tacho_text_repeat(out, ' ', width - (ptrdiff_t)strlen(comm));
		tacho_text_name(out, comm);
		if (latency && !out->failed)
			out->length = tacho_text_fit(out->bytes, out->length, (size_t)width);
		tacho_text_char(out, ' ');
	}
	if (fields & FIELD_PID && fields & FIELD_TID)
		tacho_text_printf(out, "%5d/%-5d ", head->pid, head->tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		tacho_text_printf(out, "%5d ", fields & FIELD_PID ? head->pid : head->tid);
	if (fields & FIELD_CPU)
		tacho_text_printf(out, latency ? "%3d " : "[%03d] ", head->cpu);
	if (fields & FIELD_MISC)
		add_misc(out, record);
	if (fields & FIELD_TOD)
		add_time_of_day(script, record->time_ns, out);
	if (fields & FIELD_TIME)
		tacho_text_decimal(out, head->second, 5, ' ');
}

static TACHO_HOT_INLINE void add_start(struct script *script, const struct script_line *line)
{
	const struct tacho_record *record = line->record;
	const unsigned fields = line->plan->fields;
	const uint64_t second = line->time_ns / TACHO_NS_PER_S;
	struct script_head *head =
		&script->heads[((uint32_t)record->tid * 4 + record->event->index) % SCRIPT_HEADS];
	struct tacho_text *out = &script->out;

	if (TACHO_UNLIKELY(head->plan != line->plan || head->comm != line->view->comm ||
			   head->pid != record->pid || head->tid != record->tid ||
			   head->cpu != record->cpu || head->second != second ||
			   fields & (FIELD_MISC | FIELD_TOD))) {
		*head = (struct script_head){ line->plan,  second,	line->view->comm,
					      record->pid, record->tid, record->cpu,
					      head->text };
		make_head(script, head, record);
		out->failed |= head->text.failed;
	}
	tacho_text_append(out, head->text.bytes, head->text.length);
	if (fields & FIELD_TIME) {
		add_fraction(script, line->time_ns, out);
		tacho_text_add(out, ": ");
	}
}

static void add_data_source(struct script *script, uint64_t data_src)
{
	struct tacho_text *out = &script->out;
	const size_t start = out->length;

	tacho_text_hex(out, data_src, 16, ' ');
	tacho_text_char(out, ' ');
	for (const struct tacho_memory_part *part = tacho_memory_parts; part->name; part++) {
		tacho_text_char(out, '|');
		tacho_text_add(out, part->label);
		tacho_text_char(out, ' ');
		part->describe(out, data_src);
	}
	/* The column is as wide as the widest so far. */
	script->data_src_width = TACHO_MAX(script->data_src_width, out->length - start);
	tacho_text_repeat(out, ' ', (ptrdiff_t)(start + script->data_src_width - out->length));
}

static __attribute__((noinline)) void add_before_ip(struct script *script,
						    const struct script_line *line,
						    const struct tacho_sample *sample)
{
	const unsigned fields = line->plan->fields;
	struct tacho_text *out = &script->out;

	if (fields & FIELD_TRACE)
		tacho_text_name(out, script_trace(script, line, sample));
	for (const struct script_wait_part *part = script_wait_parts;
	     fields & FIELD_WAIT && part->key; part++) {
		const char *text = script_wait_part(script, line, sample, part);

		if (*text) {
			tacho_text_add(out, part->before);
			tacho_text_name(out, text);
			tacho_text_char(out, ' ');
		}
	}
	if (fields & FIELD_ADDR)
		tacho_text_hex(out, sample->addr, 16, ' ');
	if (fields & FIELD_ADDR && line->plan->names_data) {
		const struct tacho_location location =
			tacho_location_anywhere(line->view, sample->addr, sample->record->time_ns);

		script_add_location(script, line->plan, ROLE_DATA, &location);
	}
	if (fields & FIELD_DATA_SRC)
		add_data_source(script, sample->data_src);
	if (fields & FIELD_WEIGHT)
		tacho_text_decimal(out, sample->weight, 16, ' ');
	if (fields & FIELD_INS_LAT)
		tacho_text_decimal(out, sample->weight2, 16, ' ');
}

static void add_registers(struct script *script, const struct tacho_registers *regs)
{
	const uint64_t *value = regs->values;
	char buffer[TACHO_REGISTER_NAME];

	if (!value)
		return;
	tacho_text_printf(&script->out, " ABI:%" PRIu64 " ", regs->abi);
	for (uint64_t mask = regs->mask; mask; mask &= mask - 1)
		tacho_text_printf(&script->out, "%5s:0x%" PRIx64 " ",
				  tacho_register_name(script->stream->recording.arch,
						      (unsigned)__builtin_ctzll(mask), buffer),
				  *value++);
}

static void add_branch_end(struct script *script, const struct script_line *line, uint64_t address)
{
	const unsigned fields = line->plan->fields;

	if (fields & FIELD_BRSTACK) {
		tacho_text_add(&script->out, "0x");
		tacho_text_hex(&script->out, address, 0, ' ');
	}
	if (!(fields & FIELD_BRSTACK) || fields & FIELD_DSO) {
		const struct tacho_location location =
			tacho_location_anywhere(line->view, address, line->record->time_ns);

		if (!(fields & FIELD_BRSTACK))
			script_add_location(script, line->plan, ROLE_BRANCH, &location);
		if (fields & FIELD_DSO)
			script_text_image(script->options, location.image, &script->out);
	}
	tacho_text_char(&script->out, '/');
}

static void add_branch(struct script *script, const struct script_line *line,
		       const struct perf_branch_entry *branch)
{
	const char outcome = branch->predicted ? 'P' : branch->mispred ? 'M' : '-';
	const char flags[] = {
		outcome, '/', branch->in_tx ? 'X' : '-', '/', branch->abort ? 'A' : '-', '/'
	};
	struct tacho_text *out = &script->out;

	if (line->plan->fields & FIELD_BRSTACK)
		tacho_text_char(out, ' ');
	add_branch_end(script, line, branch->from);
	add_branch_end(script, line, branch->to);
	tacho_text_append(out, flags, sizeof(flags));
	tacho_text_decimal(out, branch->cycles, 0, ' ');
	tacho_text_char(out, '/');
	tacho_text_add(out, tacho_branch_kind(branch));
	tacho_text_char(out, ' ');
}

static __attribute__((noinline)) void add_after_ip(struct script *script,
						   const struct script_line *line,
						   const struct tacho_sample *sample)
{
	const unsigned fields = line->plan->fields;
	struct tacho_text *out = &script->out;

	if (fields & FIELD_IREGS)
		add_registers(script, &sample->intr_regs);
	if (fields & FIELD_UREGS)
		add_registers(script, &sample->user_regs);
	for (size_t i = 0; fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM) && i < sample->branch_count;
	     i++)
		add_branch(script, line, &sample->branches[i]);
	if (fields & FIELD_PHYS_ADDR)
		tacho_text_hex(out, sample->phys_addr, 16, ' ');
	if (fields & FIELD_DATA_PAGE_SIZE) {
		tacho_text_char(out, ' ');
		tacho_memory_page_size(out, sample->data_page_size);
	}
	if (fields & FIELD_CODE_PAGE_SIZE) {
		tacho_text_char(out, ' ');
		tacho_memory_page_size(out, sample->code_page_size);
	}
}

static void add_period_and_event(struct script *script, const struct script_plan *plan,
				 uint64_t period)
{
	struct tacho_text *text = &script->event_text;

	if (plan != script->event_plan || period != script->period) {
		script->event_plan = plan;
		script->period = period;
		text->length = 0;
		if (plan->fields & FIELD_PERIOD) {
			tacho_text_decimal(text, period, 10, ' ');
			tacho_text_char(text, ' ');
		}
		if (plan->fields & FIELD_EVENT)
			tacho_text_append(text, plan->label.data, plan->label.size);
		script->out.failed |= text->failed;
	}
	tacho_text_append(&script->out, text->bytes, text->length);
}

/* False if it cannot wait for its name. */
static TACHO_HOT_INLINE bool defer_leaf(struct script *script, const struct script_line *line,
					const struct tacho_sample *sample)
{
	const unsigned fields = line->plan->fields, cpumode = tacho_cpumode(sample->record->misc);
	const uint64_t address = tacho_sample_address(sample);
	struct tacho_recent_maps *maps = &script->leaves.maps;

	if (!script->worker_resolver || (fields & (FIELD_SYM | FIELD_SRCLINE)) != FIELD_SYM)
		return false;

	const struct tacho_recent_map *map =
		tacho_recent_maps_find(maps, line->view, cpumode, address);
	if (TACHO_UNLIKELY(!map))
		map = tacho_recent_maps_add(maps, line->view, cpumode, address, NULL);
	return map && tacho_vec_push(&script->leaves.waiting,
				     (struct script_leaf){ script->out.length, address - map->bias,
							   map->image, fields });
}

static void add_sample(struct script *script, const struct script_line *line,
		       const struct tacho_sample *sample)
{
	const struct script_plan *plan = line->plan;
	struct tacho_text *out = &script->out;

	add_start(script, line);
	add_period_and_event(script, plan, sample->period);
	if (plan->fields & RARE_BEFORE_IP)
		add_before_ip(script, line, sample);
	if (plan->stacks) {
		tacho_text_char(out, '\n');
		script_add_stack(script, line, sample);
	} else if (plan->fields & FIELD_IP) {
		tacho_text_hex(out, sample->ip, 17, ' ');
		if (plan->fields & FIELDS_OF_LOCATION && !defer_leaf(script, line, sample)) {
			const struct tacho_location location =
				tacho_sample_location(sample, line->view);

			script_add_location(script, plan, ROLE_LEAF, &location);
		}
	}
	if (plan->fields & RARE_AFTER_IP)
		add_after_ip(script, line, sample);
	tacho_text_char(out, '\n');
}

static void add_record(struct script *script, const struct script_line *line,
		       const struct tacho_decoder *decoded)
{
	if (line->record->type < TACHO_RECORD_ATTR)
		add_start(script, line);
	tacho_describe_record(&script->out, decoded);
	tacho_text_char(&script->out, '\n');
}

static void add_count(struct script *script, const struct tacho_stat *count, int32_t cpu,
		      int64_t tid, uint64_t time_ns)
{
	if (!script->has_counted)
		tacho_text_printf(&script->out, "%3s %8s %15s %15s %15s %15s %s\n", "CPU", "THREAD",
				  "VAL", "ENA", "RUN", "TIME", "EVENT");
	tacho_text_printf(&script->out,
			  "%3d %8" PRId64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64 " %15" PRIu64
			  " ",
			  cpu, tid, count->value, count->enabled_ns, count->running_ns, time_ns);
	tacho_text_name(&script->out, count->event->name);
	tacho_text_char(&script->out, '\n');
}

const struct script_format script_text = { add_sample, add_record, add_frame, add_count };
