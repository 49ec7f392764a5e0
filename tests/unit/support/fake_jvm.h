/* The memory of a made-up JVM, with one sample of it. The fuzzer uses it too. */
#ifndef TACHO_TESTS_FAKE_JVM_H
#define TACHO_TESTS_FAKE_JVM_H

#include "runtime/hotspot/scopes.h"

enum {
	FAKE_COMPILED,
	FAKE_INTERPRETER,
	FAKE_CALL_STUB,
	FAKE_ADAPTER,
	FAKE_SAFEPOINT,
	FAKE_WRAPPER,
	FAKE_BLOBS
};

struct fake_symbol {
	uint16_t length;
	char body[22];
};

struct fake_method {
	uint64_t const_method;
	struct fake_const_method {
		uint64_t pool;
		uint32_t words;
		uint16_t flags, code_size, name;
	} header;
	unsigned char bytecodes[8], lines[8];
};

/** It has the fields of all versions, and the tables on both sides of the descriptors. */
struct fake_block {
	uint64_t used;
	struct fake_blob {
		uint64_t name, oop_maps, code, mutable_data, method, deopt, scopes, immutable_data;
		uint32_t size, frame_words, frame_complete, data, mutable_size, relocation_size;
		uint32_t compile_id, original_pc, metadata, pcs, dependencies, immutable_size;
	} blob;
	unsigned char code[24];
	uint64_t metadata[2];
	unsigned char old_scopes[8];
	struct tacho_jvm_pc_desc descs[2];
	unsigned char new_scopes[8];
	uint32_t oop_maps;
	char name[44];
};

struct fake_jvm {
	/* The sample. */
	uint64_t registers[TACHO_CFI_PC + 1], stack[32];

	uint64_t version, heaps, call_stub_return, counters, stub_list;
	struct fake_array {
		uint64_t length, data, first;
	} array;
	struct fake_heap {
		struct fake_space {
			uint64_t low, high;
		} memory, map;
		uint64_t shift;
	} heap;
	struct fake_block blocks[FAKE_BLOBS];
	uint8_t segments[FAKE_BLOBS * 2];
	struct fake_method methods[3];
	struct {
		struct fake_pool {
			uint64_t holder;
			uint32_t length;
			uint16_t source;
		} header;
		uint64_t slots[5];
	} pool;
	uint64_t class_name;
	struct fake_symbol symbols[5]; /* of the class, its file and the methods */
	struct {
		uint32_t header[8], entry[5];
		char name[28];
		uint64_t value;
	} unloads;

	uint64_t exports[10];
	struct fake_entry {
		uint64_t type, field, value;
	} structs[48], types[8];
	char strings[2048];
};

/** The stack is pkg.Main.inlined:12, in compiled:21, called by interpreted:31, from the VM. */
void fake_jvm_init(struct fake_jvm *jvm, unsigned version);

struct fake_process {
	struct tacho_runtime_target target;
	const struct fake_jvm *jvm;
	struct tacho_runtime_functions functions;
	struct tacho_runtime_walk walk;
};

void fake_process_init(struct fake_process *process, const struct fake_jvm *jvm, const char *arch);
void fake_process_fini(struct fake_process *process);

/** Take the sample now, and step for as long as the reader can. The frames are left in `walk`. */
void fake_process_walk(struct fake_process *process, void *reader);

#endif
