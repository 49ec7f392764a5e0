/*
 * The input changes the memory of a made-up process with V8. After a byte that chooses its version,
 * each three bytes are an offset and the bits to flip there.
 */
#include "../unit/support/fake_v8.h"
#include "base/clock.h"
#include "fuzz.h"
#include "runtime/readers.h"

static void flip(struct fake_v8 *v8, struct tacho_cursor changes)
{
	while (changes.left >= 3) {
		const size_t offset = tacho_cursor_u16(&changes) % v8->used;

		v8->memory[offset] ^= tacho_cursor_u8(&changes);
	}
}

/* Sample all along each piece of code. A walk that does not end is a timeout. */
static void sample(struct fake_v8 *v8, void *reader, uint64_t *time_ns, uint64_t interval_ns)
{
	for (size_t place = 0; place < FAKE_V8_PLACES; place++)
		for (uint64_t i = 0; i < 16; i++)
			fake_v8_walk(v8, reader, v8->places[place] + i - 8,
				     *time_ns += interval_ns);
}

FUZZ_TARGET(v8)
{
	static const unsigned versions[][2] = { { 10, 2 }, { 11, 3 }, { 12, 4 }, { 13, 6 } };
	struct tacho_cursor input = { .pos = data, .left = size };
	const unsigned *version = versions[tacho_cursor_u8(&input) % TACHO_COUNT(versions)];
	const struct tacho_cursor first = tacho_cursor_slice(&input, input.left / 6 * 3);
	uint64_t time_ns = tacho_clock_ns() + TACHO_NS_PER_S;
	struct fake_v8 v8;
	void *reader = NULL;

	fake_v8_init(&v8, "x86_64", version[0], version[1]);
	flip(&v8, first);
	if (fuzz_ok(tacho_v8.attach(&v8.target, &reader)) && reader) {
		sample(&v8, reader, &time_ns, TACHO_NS_PER_MS);
		/* The memory changes under what the reader has cached. */
		flip(&v8, input);
		sample(&v8, reader, &time_ns, 30 * TACHO_NS_PER_MS);
		tacho_v8.detach(reader);
	}
	fake_v8_fini(&v8);
}
