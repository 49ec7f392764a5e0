#include "export/packed.h"

#include <zlib.h>

#define NUMBERS_AT_ONCE ((size_t)64 << 10) /* bytes */
#define COMPRESSION_LEVEL 2

struct packer {
	struct tacho_sink *sink;
	uint64_t quantum_ns;
	struct tacho_stack_table_sample last;
	struct tacho_text numbers;
	z_stream deflater;
	unsigned char deflated[3 << 12]; /* base64 takes threes */
};

static void packer_fini(struct packer *packer)
{
	tacho_text_fini(&packer->numbers);
	deflateEnd(&packer->deflater);
}

static void add_base64(struct tacho_text *out, const unsigned char *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *to = size ? tacho_text_extend(out, (size + 2) / 3 * 4) : NULL;

	for (size_t at = 0; at < size; at += 3) {
		const size_t count = TACHO_MIN(size - at, 3);
		uint32_t bits = 0;

		for (size_t i = 0; i < count; i++)
			bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; to && i < 4; i++)
			*to++ = (char)(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
	}
}

static struct tacho_error *pack(struct packer *packer, int flush)
{
	z_stream *deflater = &packer->deflater;

	TACHO_TRY(tacho_text_check(&packer->numbers));
	deflater->next_in = (Bytef *)packer->numbers.bytes;
	deflater->avail_in = (uInt)packer->numbers.length;
	packer->numbers.length = 0;
	for (bool ended = false; flush == Z_FINISH ? !ended : deflater->avail_in;) {
		if (!deflater->avail_out) {
			deflater->next_out = packer->deflated;
			deflater->avail_out = sizeof(packer->deflated);
		}
		ended = deflate(deflater, flush) == Z_STREAM_END;
		if (ended || !deflater->avail_out)
			add_base64(&packer->sink->text, packer->deflated,
				   sizeof(packer->deflated) - deflater->avail_out);
	}
	return tacho_sink_drain(packer->sink);
}

/* Like numbers stand together, where they compress best. */
static void add_tree(const struct tacho_stack_table *stack_table,
		     const struct tacho_excerpts *excerpts, struct tacho_text *out)
{
	const struct tacho_stack_table_node *nodes = stack_table->nodes.items;

	tacho_text_varint(out, stack_table->sites.count);
	tacho_vec_each(site, &stack_table->sites) {
		tacho_text_varint(out, site->function);
		tacho_text_varint(out, tacho_excerpts_file(excerpts, site) + 1);
		tacho_text_varint(out, (uint64_t)site->line << 2 | (uint64_t)site->is_own << 1 |
					       site->inlined);
	}
	tacho_text_varint(out, stack_table->nodes.count);
	for (size_t node = 1; node < stack_table->nodes.count; node++) {
		const uint32_t climb = nodes[node - 1].depth + 1 - nodes[node].depth;

		tacho_text_varint(out, (uint64_t)nodes[node].site << 1 | (climb != 0));
		if (climb)
			tacho_text_varint(out, climb);
	}
}

static struct tacho_error *add_sample(void *context, const struct tacho_track *track, uint64_t unit,
				      const struct tacho_stack_table_sample *sample)
{
	struct packer *packer = context;
	struct tacho_text *out = &packer->numbers;
	const struct tacho_stack_table_sample last =
		track->count ? packer->last : (struct tacho_stack_table_sample){ 0 };
	/* Most are a lone running sample of one unit, in the step of the last. */
	const bool usual = sample->time_ns == last.time_ns && sample->count == 1 &&
			   sample->period == unit && sample->state == TACHO_ON_CPU;
	const uint32_t from = sample->time_ns == last.time_ns ? last.node : 0;

	if (!track->count)
		tacho_text_varint(out, unit);
	tacho_text_varint(out, (uint64_t)(sample->node - from) << 1 | !usual);
	if (!usual) {
		tacho_text_varint(out, (sample->time_ns - last.time_ns) / packer->quantum_ns * 4 +
					       sample->state);
		tacho_text_varint(out, sample->count);
		tacho_text_varint(out, sample->period / unit);
	}
	packer->last = *sample;
	return out->length < NUMBERS_AT_ONCE ? NULL : pack(packer, Z_NO_FLUSH);
}

struct tacho_error *tacho_page_pack(const struct tacho_stack_table *stack_table,
				    struct tacho_stack_steps *steps,
				    const struct tacho_excerpts *excerpts, struct tacho_sink *sink)
{
	TACHO_LOCAL(packer) packer = { .sink = sink, .quantum_ns = stack_table->quantum_ns };

	if (deflateInit(&packer.deflater, COMPRESSION_LEVEL) != Z_OK)
		return tacho_error_no_memory();
	add_tree(stack_table, excerpts, &packer.numbers);
	TACHO_TRY(tacho_stack_steps_each(steps, add_sample, &packer));
	return pack(&packer, Z_FINISH);
}
