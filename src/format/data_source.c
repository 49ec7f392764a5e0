#include "format/data_source.h"

#include <linux/perf_event.h>

/* The first bits of the level's and the TLB's fields. */
enum {
	HIT = 1 << 1,
	MISS = 1 << 2
};

static unsigned bits_at(uint64_t data_src, unsigned shift, unsigned width)
{
	return data_src >> shift & ((1U << width) - 1);
}

/* A list of alternatives that began at `start`. */
static void add_choice(struct tacho_text *out, size_t start, const char *name)
{
	tacho_text_add(out, out->length > start ? " or " : "");
	tacho_text_add(out, name);
}

static void add_choices(struct tacho_text *out, size_t start, unsigned bits,
			const char *const *names)
{
	for (; bits; bits &= bits - 1)
		add_choice(out, start, names[__builtin_ctz(bits)]);
}

static void end_choices(struct tacho_text *out, size_t start, unsigned outcome)
{
	tacho_text_add(out, out->length == start ? "N/A" : "");
	tacho_text_add(out, outcome & HIT ? " hit" : "");
	tacho_text_add(out, outcome & MISS ? " miss" : "");
}

static void describe_operation(struct tacho_text *out, uint64_t data_src)
{
	static const char *const names[] = { "N/A", "LOAD", "STORE", "PFETCH", "EXEC" };
	const unsigned bits = bits_at(data_src, PERF_MEM_OP_SHIFT, TACHO_COUNT(names));

	tacho_text_add(out, bits ? names[__builtin_ctz(bits)] : "No");
}

static void describe_level(struct tacho_text *out, uint64_t data_src)
{
	static const char *const by_bit[] = {
		"N/A",
		NULL,
		NULL,
		"L1",
		"LFB/MAB",
		"L2",
		"L3",
		"Local RAM",
		"Remote RAM (1 hop)",
		"Remote RAM (2 hops)",
		"Remote Cache (1 hop)",
		"Remote Cache (2 hops)",
		"I/O",
		"Uncached",
	};
	static const char *const by_number[] = {
		NULL, "L1",  "L2",  "L3",	 "L4",	    "L5",  "L6",   "L7",
		"L8", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM", "PMEM", "N/A",
	};
	static const char *const distances[8] = { NULL, "core, same node ", "node, same socket ",
						  "socket, same board ", "board " };
	const unsigned bits = bits_at(data_src, PERF_MEM_LVL_SHIFT, TACHO_COUNT(by_bit));
	const unsigned number = bits_at(data_src, PERF_MEM_LVLNUM_SHIFT, 4);
	const char *distance = distances[bits_at(data_src, PERF_MEM_HOPS_SHIFT, 3)];
	const size_t start = out->length;

	tacho_text_add(out, bits_at(data_src, PERF_MEM_REMOTE_SHIFT, 1) ? "Remote " : "");
	tacho_text_add(out, distance ? distance : "");

	/* Kernels that count hops say all by number, and set the bits only for old tools. */
	const size_t list = out->length;
	add_choices(out, list, distance ? 0 : bits & ~(HIT | MISS), by_bit);
	if (number)
		add_choice(out, list, by_number[number]);
	end_choices(out, start, bits);
}

static void describe_snoop(struct tacho_text *out, uint64_t data_src)
{
	static const char *const names[] = { "N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer" };
	const size_t start = out->length;

	add_choices(out, start,
		    bits_at(data_src, PERF_MEM_SNOOP_SHIFT, 5) |
			    bits_at(data_src, PERF_MEM_SNOOPX_SHIFT, 2) << 5,
		    names);
	end_choices(out, start, 0);
}

static void describe_tlb(struct tacho_text *out, uint64_t data_src)
{
	static const char *const names[] = { "N/A", NULL, NULL, "L1", "L2", "Walker", "Fault" };
	const unsigned bits = bits_at(data_src, PERF_MEM_TLB_SHIFT, TACHO_COUNT(names));
	const size_t start = out->length;

	add_choices(out, start, bits & ~(HIT | MISS), names);
	end_choices(out, start, bits);
}

static void describe_lock(struct tacho_text *out, uint64_t data_src)
{
	const unsigned bits = bits_at(data_src, PERF_MEM_LOCK_SHIFT, 2);

	tacho_text_add(out, bits & PERF_MEM_LOCK_NA ? "N/A" : bits ? "Yes" : "No");
}

static void describe_block(struct tacho_text *out, uint64_t data_src)
{
	const unsigned bits = bits_at(data_src, PERF_MEM_BLK_SHIFT, 3);

	if (!bits || bits & PERF_MEM_BLK_NA) {
		tacho_text_add(out, " N/A");
		return;
	}
	tacho_text_add(out, bits & PERF_MEM_BLK_DATA ? " Data" : "");
	tacho_text_add(out, bits & PERF_MEM_BLK_ADDR ? " Addr" : "");
}

const struct tacho_memory_part tacho_memory_parts[] = {
	{ "operation", "OP", describe_operation },
	{ "level", "LVL", describe_level },
	{ "snoop", "SNP", describe_snoop },
	{ "tlb", "TLB", describe_tlb },
	{ "locked", "LCK", describe_lock },
	{ "blocked", "BLK", describe_block },
	{ 0 },
};

void tacho_memory_page_size(struct tacho_text *out, uint64_t bytes)
{
	const char *unit = "BKMG";

	if (!bytes) {
		tacho_text_add(out, "N/A");
		return;
	}
	for (; bytes >= 1024 && unit[1]; unit++)
		bytes /= 1024;
	tacho_text_decimal(out, bytes, 0, ' ');
	tacho_text_char(out, *unit);
}
