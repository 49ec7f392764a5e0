/* Where one build of HotSpot keeps what the reader needs, from the tables that it exports. */
#ifndef TACHO_RUNTIME_HOTSPOT_LAYOUT_H
#define TACHO_RUNTIME_HOTSPOT_LAYOUT_H

#include "runtime/runtime.h"

#define TACHO_JVM_OLDEST 11
#define TACHO_JVM_NEWEST 25
#define TACHO_JVM_REMEDY "run Java with -XX:+PreserveFramePointer, and have it write a perf map"
/** No structure is larger, and every offset leaves room in this for a word. */
#define TACHO_JVM_MAX_STRUCT 1024

/** Every member is a uint64_t. Those that a version lacks are 0. */
struct tacho_jvm_layout {
	uint64_t version;
	struct { /* addresses of variables */
		uint64_t version, heaps, call_stub_return, counters;
	} statics;
	/* The rest are offsets of fields, and the `size` of their structure. */
	struct {
		uint64_t length, data;
	} array;
	struct {
		uint64_t memory, segment_map, segment_shift, low, high;
	} heap;
	struct {
		uint64_t size, used;
	} block;
	struct {
		uint64_t name, length, frame_words, frame_complete, oop_maps, code, data;
		uint64_t mutable_data, mutable_size, relocation_size;
	} blob;
	struct {
		uint64_t size, method, compile_id, deopt_handler, deopt_mh_handler, original_pc;
		uint64_t metadata, scopes, pcs, dependencies, immutable_data, immutable_size;
	} nmethod;
	struct {
		uint64_t const_method;
	} method;
	struct {
		uint64_t size, pool, words, flags, code_size, name;
	} const_method;
	struct {
		uint64_t size, holder, length, source;
	} pool;
	struct {
		uint64_t name, source;
	} klass;
	struct {
		uint64_t length, body;
	} symbol;
};

/** out->version is 0 if the library has not filled in its tables yet. */
TACHO_MUST_CHECK struct tacho_error *tacho_jvm_layout_read(
	const struct tacho_runtime_target *target, struct tacho_jvm_layout *out);

#endif
