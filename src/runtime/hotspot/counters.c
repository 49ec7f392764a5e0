#include "runtime/hotspot/counters.h"

#define MAX_BYTES 65536
#define FORMAT_VERSION 2

struct counters_header {
	uint32_t magic;
	uint8_t byte_order, major, minor, accessible;
	uint32_t used, overflow;
	uint64_t modified;
	uint32_t first_entry, entry_count;
};

/* Its offsets count from its own start. */
struct counters_entry {
	uint32_t size, name, vector_length;
	char type;
	uint8_t flags, units, variability;
	uint32_t value;
};

uint64_t tacho_jvm_counter_find(const struct tacho_jvm *vm, const char *name)
{
	const uint64_t start = tacho_runtime_read_word(vm->target, vm->layout.statics.counters);
	TACHO_AUTOFREE char *bytes = malloc(MAX_BYTES);
	const size_t size = bytes ? vm->target->read(vm->target, start, bytes, MAX_BYTES) : 0,
		     name_size = strlen(name) + 1;
	struct counters_header header;
	struct counters_entry entry;

	if (size < sizeof(header))
		return 0;
	memcpy(&header, bytes, sizeof(header));
	if (header.major != FORMAT_VERSION)
		return 0;
	for (uint64_t at = header.first_entry; at + sizeof(entry) <= size; at += entry.size) {
		memcpy(&entry, bytes + at, sizeof(entry));
		if (entry.size < sizeof(entry) || at + entry.name + name_size > size)
			break;
		if (entry.type == 'J' && memcmp(bytes + at + entry.name, name, name_size) == 0)
			return start + at + entry.value;
	}
	return 0;
}
