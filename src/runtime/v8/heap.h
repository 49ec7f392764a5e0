/*
 * One process with V8: reading the objects of its heaps, and the memory for what is cached from
 * them. Workers have heaps of their own, but addresses tell their objects apart.
 */
#ifndef TACHO_RUNTIME_V8_HEAP_H
#define TACHO_RUNTIME_V8_HEAP_H

#include "runtime/v8/layout.h"

#define TACHO_JS_WORD UINT64_C(8)
/** Of arrays of words and of bytes: a map, and the length. */
#define TACHO_JS_ARRAY_HEADER 16

struct tacho_js {
	const struct tacho_runtime_target *target;
	struct tacho_js_layout layout;
	uint64_t sample_ns; /* the time of the sample that is being read */
	uint64_t began_ns;  /* when that reading began */
	uint64_t budget;    /* how many more bytes may be read for it */

	/* The caches map a key to a number, or to an object in the arena. They are emptied
	 * together. */
	struct tacho_table maps, scripts, functions, bytecodes, builtin_sites, builtin_copies,
		foreign_pages;
	TACHO_VEC(struct tacho_js_code *) compiled; /* by address; none overlap */
	struct tacho_arena arena;
	size_t cached_bytes;
};

/** Empty the caches. Do this first, too. */
void tacho_js_clear(struct tacho_js *js);
/** Nothing that the caches gave for an earlier sample may be used after this. */
void tacho_js_begin_sample(struct tacho_js *js, uint64_t time_ns);

/** Zeroed memory that lasts until the caches are emptied; NULL if there is none. */
void *tacho_js_alloc(struct tacho_js *js, size_t count, size_t size);
/** A copy that lasts as long. */
void *tacho_js_keep(struct tacho_js *js, const void *bytes, size_t size);

struct tacho_js_entry {
	uint64_t key;
	union {
		uint64_t number;
		void *object;
	};
};

/** A cache's entry, which is all zeros if the key is absent. */
struct tacho_js_entry tacho_js_cached(const struct tacho_table *cache, uint64_t key);
void tacho_js_cache(struct tacho_js *js, struct tacho_table *cache, struct tacho_js_entry entry);

/** How many of the bytes could be read. */
size_t tacho_js_read(struct tacho_js *js, uint64_t runtime_addr, void *out, size_t size);

/* A tagged word is a small integer in its upper half, or an object's address plus one. */

static inline bool tacho_js_is_object(uint64_t tagged)
{
	return (tagged & 7) == 1 && tagged >> 47 == 0 && tagged >> 12;
}

static inline bool tacho_js_is_integer(uint64_t tagged)
{
	return (uint32_t)tagged == 0;
}

static inline int32_t tacho_js_integer(uint64_t tagged)
{
	return (int32_t)(tagged >> 32);
}

/** A word of an object whose type is not checked; 0 if it cannot be read. */
uint64_t tacho_js_peek(struct tacho_js *js, uint64_t tagged, uint64_t offset);

/** The type of the objects that have this map. */
enum tacho_js_type tacho_js_type_of(struct tacho_js *js, uint64_t map);

/** A copy of an object's start. */
struct tacho_js_object {
	uint64_t tagged;
	enum tacho_js_type type;
	uint64_t words[TACHO_JS_MAX_FIELDS / TACHO_JS_WORD];
};

/** Returns its type. An object that the collector has moved away is TACHO_JS_INVALID. */
enum tacho_js_type tacho_js_open(struct tacho_js *js, uint64_t tagged, struct tacho_js_object *out);

static inline uint64_t tacho_js_field(const struct tacho_js_object *object, unsigned offset)
{
	return object->words[offset / TACHO_JS_WORD];
}

static inline uint32_t tacho_js_u32(const struct tacho_js_object *object, unsigned offset)
{
	return (uint32_t)(tacho_js_field(object, offset) >> offset % TACHO_JS_WORD * 8);
}

/** Of an array of words, bytes or bytecodes. */
static inline uint32_t tacho_js_length(const struct tacho_js_object *array)
{
	return (uint32_t)tacho_js_integer(array->words[1]);
}

/** False unless the array has all of these elements. */
bool tacho_js_elements(struct tacho_js *js, const struct tacho_js_object *array, uint64_t first,
		       size_t count, uint64_t *out);

struct tacho_js_bytes {
	unsigned char *items;
	size_t count, capacity;
};

/** Copy the contents of an array of bytes or bytecodes into an empty vector. */
bool tacho_js_contents(struct tacho_js *js, const struct tacho_js_object *array,
		       struct tacho_js_bytes *out);
bool tacho_js_bytes_at(struct tacho_js *js, uint64_t tagged, struct tacho_js_bytes *out);

static inline uint32_t tacho_js_string_length(const struct tacho_js_object *string)
{
	return tacho_js_u32(string, 12);
}

/** Some of a string's UTF-16 units, from `start`: how many, or 0 if they cannot be read. */
size_t tacho_js_string_units(struct tacho_js *js, const struct tacho_js_object *string,
			     uint32_t start, uint16_t *out, size_t capacity);

/** As UTF-8, truncated to fit. An object of another type gives "". */
bool tacho_js_text(struct tacho_js *js, uint64_t tagged, char out[TACHO_RUNTIME_MAX_NAME]);

#endif
