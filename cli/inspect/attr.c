/* Events and their attrs as text. */
#include <inttypes.h>

#include "inspect/inspect.h"

#define FLAGS_WORD 5

static const char sample_types[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
	"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT";
/* perf lists some of those out of turn. */
static const unsigned char sample_type_order[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,
						   9,  10, 11, 12, 13, 16, 18, 15, 14,
						   19, 20, 21, 22, 23, 24, 17 };
static const char read_formats[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST";
static const char branch_types[] =
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
	"IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";
/* One for each bit; precise_ip has two. */
static const char flags[] =
	"disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap "
	"comm freq inherit_stat enable_on_exec task watermark precise_ip precise_ip mmap_data "
	"sample_id_all exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user "
	"mmap2 comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event "
	"aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain "
	"defer_output";

struct attr_printer {
	struct tacho_text *out;
	const char *equals;
};

/* The word at this index, or NULL. */
static const char *word_at(const char *words, unsigned index)
{
	for (; words && index; index--)
		words = strchr(words, ' ') ? strchr(words, ' ') + 1 : NULL;
	return words;
}

static void add_name(const struct attr_printer *printer, const char *name, size_t length)
{
	tacho_text_printf(printer->out, ", %.*s%s", (int)length, name, printer->equals);
}

static void add_number(const struct attr_printer *printer, const char *name, uint64_t value,
		       bool hex)
{
	if (!value)
		return;
	add_name(printer, name, strlen(name));
	tacho_text_printf(printer->out, hex ? "%#" PRIx64 : "%" PRIu64, value);
}

static void add_bits(const struct attr_printer *printer, const char *name, uint64_t bits,
		     const char *words)
{
	const char *separator = "";

	if (bits)
		add_name(printer, name, strlen(name));
	for (unsigned turn = 0; turn < 64; turn++) {
		const bool moved = words == sample_types && turn < TACHO_COUNT(sample_type_order);
		const unsigned bit = moved ? sample_type_order[turn] : turn;
		const char *word = word_at(words, bit);

		if (!(bits >> bit & 1))
			continue;
		if (word)
			tacho_text_printf(printer->out, "%s%.*s", separator,
					  (int)strcspn(word, " "), word);
		else
			tacho_text_printf(printer->out, "%s%#" PRIx64, separator,
					  UINT64_C(1) << bit);
		separator = "|";
	}
}

static void add_flags(const struct attr_printer *printer, const struct tacho_recorded_event *event)
{
	const char *word;

	for (unsigned bit = 0; (word = word_at(flags, bit)); bit++) {
		const unsigned shift = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? bit : 63 - bit;

		if (tacho_starts_with(word, "precise_ip")) {
			add_number(printer, "precise_ip", event->attr.precise_ip, false);
			bit++;
		} else if (event->attr_words[FLAGS_WORD] >> shift & 1) {
			add_name(printer, word, strcspn(word, " "));
			tacho_text_char(printer->out, '1');
		}
	}
}

void cli_print_attr(const struct tacho_recorded_event *event, const char *equals,
		    struct tacho_text *out)
{
	const struct attr_printer printer = { out, equals };
	const struct perf_event_attr *attr = &event->attr;

	add_number(&printer, "type", attr->type, false);
	add_number(&printer, "size", attr->size, false);
	add_number(&printer, "config", attr->config, true);
	add_number(&printer, "{ sample_period, sample_freq }", attr->sample_period, false);
	add_bits(&printer, "sample_type", attr->sample_type, sample_types);
	add_bits(&printer, "read_format", attr->read_format, read_formats);
	add_flags(&printer, event);
	add_number(&printer, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events, false);
	add_number(&printer, "bp_type", attr->bp_type, false);
	add_number(&printer, "{ bp_addr, config1 }", attr->config1, true);
	add_number(&printer, "{ bp_len, config2 }", attr->config2, true);
	add_bits(&printer, "branch_sample_type", attr->branch_sample_type, branch_types);
	add_number(&printer, "sample_regs_user", attr->sample_regs_user, true);
	add_number(&printer, "sample_stack_user", attr->sample_stack_user, false);
	add_number(&printer, "clockid", (uint32_t)attr->clockid, false);
	add_number(&printer, "sample_regs_intr", attr->sample_regs_intr, true);
	add_number(&printer, "aux_watermark", attr->aux_watermark, false);
	add_number(&printer, "sample_max_stack", attr->sample_max_stack, false);
	add_number(&printer, "aux_sample_size", attr->aux_sample_size, false);
	add_number(&printer, "sig_data", attr->sig_data, false);
}

void cli_print_group(const struct tacho_recording *recording,
		     const struct tacho_recorded_event *leader, struct tacho_text *out)
{
	if (leader->members > 1)
		tacho_text_name(out, leader->group_name ? leader->group_name : "");
	for (uint32_t i = 0; i < leader->members; i++) {
		tacho_text_add(out, i ? "," : leader->members > 1 ? "{" : "");
		tacho_text_name(out, recording->events.items[leader->index + i]->name);
	}
	tacho_text_add(out, leader->members > 1 ? "}" : "");
}
