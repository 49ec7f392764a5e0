/* The input says which bits of a made-up JVM to flip, after a byte that chooses its version. */
#include "../unit/support/fake_jvm.h"
#include "fuzz.h"
#include "runtime/readers.h"

static void flip(struct fake_jvm *jvm, const uint8_t *bits, size_t size)
{
	for (size_t i = 0; i < TACHO_MIN(size, sizeof(*jvm)); i++)
		((uint8_t *)jvm)[i] ^= bits[i];
}

/* Sample all along a blob. A walk that does not end is a timeout. */
static void walk_blob(struct fake_process *process, struct fake_jvm *jvm, void *reader, size_t blob)
{
	const uint64_t pc = jvm->registers[TACHO_CFI_PC];

	for (size_t i = 0; i < sizeof(jvm->blocks->code); i += 3) {
		jvm->registers[TACHO_CFI_PC] = pc + blob * sizeof(*jvm->blocks) + i - 6;
		fake_process_walk(process, reader);
	}
	jvm->registers[TACHO_CFI_PC] = pc;
}

FUZZ_TARGET(hotspot)
{
	struct fake_process process;
	struct fake_jvm jvm;
	void *reader = NULL;

	if (!size)
		return;
	fake_jvm_init(&jvm, data[0] % 32);
	flip(&jvm, data + 1, size - 1);
	fake_process_init(&process, &jvm, "x86_64");
	if (fuzz_ok(tacho_hotspot.attach(&process.target, &reader)) && reader) {
		for (size_t blob = 0; blob < FAKE_BLOBS; blob++)
			walk_blob(&process, &jvm, reader, blob);
		/* The memory changes under what the reader has cached. */
		flip(&jvm, data + 1, size / 2);
		walk_blob(&process, &jvm, reader, FAKE_COMPILED);
		tacho_hotspot.detach(reader);
	}
	fake_process_fini(&process);
}
