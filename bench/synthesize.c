/*
 * Writes a made-up recording of any size, in pipe form, to standard output.
 * Usage: synthesize SAMPLES PROCESSES THREADS_EACH MAPPINGS_EACH DEPTH
 */
#include <stdio.h>

#include "base/hash.h"
#include "format/layout.h"

#define FIRST_ID 1000
#define BASE UINT64_C(0x10000000)
#define MAPPING_BYTES 0x10000
#define PLACES 64 /* sampled in each mapping */
#define STACKS 2000
#define RUN 100	    /* samples of one thread in a row */
#define ROUND 20000 /* samples */
#define MAX_DEPTH 8000
#define PERIOD 1000

static void put(uint32_t type, const uint64_t *words, size_t count)
{
	const struct perf_event_header header = { type, PERF_RECORD_MISC_USER,
						  (uint16_t)((count + 1) * sizeof(*words)) };

	fwrite(&header, sizeof(header), 1, stdout);
	if (count)
		fwrite(words, sizeof(*words), count, stdout);
}

#define PUT(type, ...)                                                                             \
	put(type, (const uint64_t[]){ __VA_ARGS__ },                                               \
	    TACHO_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

static void put_header(bool stacks)
{
	const union {
		struct perf_event_attr attr;
		uint64_t words[sizeof(struct perf_event_attr) / sizeof(uint64_t)];
	} event = { { .type = PERF_TYPE_SOFTWARE,
		      .size = sizeof(struct perf_event_attr),
		      .sample_period = PERIOD,
		      .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
				     (stacks ? PERF_SAMPLE_CALLCHAIN : 0),
		      .sample_id_all = 1 } };

	fwrite("PERFILE2", 8, 1, stdout);
	fwrite(&(uint64_t){ TACHO_PIPE_HEADER_SIZE }, 8, 1, stdout);
	put(TACHO_RECORD_ATTR, event.words, TACHO_COUNT(event.words));
}

/* A name of up to 7 bytes, as one word. */
static uint64_t name(const char *prefix, uint64_t number)
{
	char text[32] = "";
	uint64_t word;

	snprintf(text, sizeof(text), "%s%x", prefix, (unsigned)number);
	memcpy(&word, text, sizeof(word));
	return word;
}

int main(int argc, char **argv)
{
	uint64_t size[5] = { 0 }, words[MAX_DEPTH + 4], time_ns = 1;

	for (int i = 1; i < argc && i <= 5; i++)
		size[i - 1] = strtoull(argv[i], NULL, 10);

	const uint64_t samples = size[0], processes = size[1], threads = size[2],
		       mappings = size[3], depth = size[4];
	if (argc != 6 || !processes || !threads || !mappings || depth > MAX_DEPTH) {
		fputs("usage: synthesize SAMPLES PROCESSES THREADS_EACH MAPPINGS_EACH DEPTH\n",
		      stderr);
		return 2;
	}
	put_header(depth);
	for (uint64_t i = 0; i < processes * threads; i++) {
		const uint64_t ids = (FIRST_ID + i) << 32 | (FIRST_ID + i / threads * threads);

		PUT(PERF_RECORD_COMM, ids, name("task", i % 16), ids, time_ns++);
		for (uint64_t k = 0; i % threads == 0 && k < mappings; k++)
			PUT(PERF_RECORD_MMAP, ids, BASE + k * MAPPING_BYTES, MAPPING_BYTES, 0,
			    name("/", k), ids, time_ns++);
	}
	for (uint64_t i = 0; i < samples; i++) {
		const uint64_t thread = i / RUN % (processes * threads);
		uint64_t hash = tacho_hash_mix(1, i) % STACKS;

		for (uint64_t k = 0; k < TACHO_MAX(depth, 1); k++) {
			hash = tacho_hash_mix(hash, k);
			words[4 + k] =
				BASE + hash % mappings * MAPPING_BYTES + (hash >> 32) % PLACES * 16;
		}
		words[0] = words[4];
		words[1] = (FIRST_ID + thread) << 32 | (FIRST_ID + thread / threads * threads);
		words[2] = time_ns += PERIOD;
		words[3] = depth;
		put(PERF_RECORD_SAMPLE, words, depth ? depth + 4 : 3);
		if (i % ROUND == 0)
			put(TACHO_RECORD_FINISHED_ROUND, NULL, 0);
	}
	return fflush(stdout) != 0 || ferror(stdout);
}
