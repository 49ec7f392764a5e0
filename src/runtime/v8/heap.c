#include "runtime/v8/heap.h"

#include "base/clock.h"

#define MAX_CACHED_BYTES ((size_t)48 << 20)
#define MAX_ARRAY_BYTES (16 << 20)
/* Enough for a large script's source. A read of any size counts for at least its system call. */
#define SAMPLE_BUDGET_BYTES (128 << 20)
#define SYSTEM_CALL_BYTES 2048
#define MAP_INSTANCE_TYPE 12
#define MAX_STRING_DEPTH 64

/* The instance types of strings, which are all below STRING_TYPES. */
enum {
	STRING_SEQUENTIAL = 0,
	STRING_CONS = 1,
	STRING_EXTERNAL = 2,
	STRING_SLICED = 3,
	STRING_THIN = 5,
	STRING_FORM_MASK = 7,
	STRING_ONE_BYTE = 8,
	STRING_UNCACHED = 16, /* external, and only a virtual function knows where */
	STRING_TYPES = 128,
};

void tacho_js_clear(struct tacho_js *js)
{
	struct tacho_table *const caches[] = { &js->maps,	   &js->scripts,
					       &js->functions,	   &js->bytecodes,
					       &js->builtin_sites, &js->builtin_copies,
					       &js->foreign_pages };

	for (size_t i = 0; i < TACHO_COUNT(caches); i++) {
		tacho_table_fini(caches[i]);
		*caches[i] = TACHO_TABLE(uint64_t, struct tacho_js_entry);
	}
	tacho_vec_fini(&js->compiled);
	tacho_arena_fini(&js->arena);
	js->cached_bytes = 0;
}

void tacho_js_begin_sample(struct tacho_js *js, uint64_t time_ns)
{
	if (js->cached_bytes > MAX_CACHED_BYTES)
		tacho_js_clear(js);
	js->sample_ns = time_ns;
	js->began_ns = tacho_clock_ns();
	js->budget = SAMPLE_BUDGET_BYTES;
}

void *tacho_js_alloc(struct tacho_js *js, size_t count, size_t size)
{
	if (count > MAX_CACHED_BYTES / size || js->cached_bytes > 2 * MAX_CACHED_BYTES)
		return NULL;
	js->cached_bytes += count * size;
	return tacho_arena_alloc(&js->arena, TACHO_MAX(count, 1), size);
}

void *tacho_js_keep(struct tacho_js *js, const void *bytes, size_t size)
{
	void *copy = tacho_js_alloc(js, size, 1);

	return copy && size ? memcpy(copy, bytes, size) : copy;
}

struct tacho_js_entry tacho_js_cached(const struct tacho_table *cache, uint64_t key)
{
	const struct tacho_js_entry *entry = tacho_table_find(cache, &key);

	return entry ? *entry : (struct tacho_js_entry){ 0 };
}

void tacho_js_cache(struct tacho_js *js, struct tacho_table *cache, struct tacho_js_entry entry)
{
	const uint32_t count = cache->count;
	struct tacho_js_entry *place = tacho_table_get(cache, &entry.key);

	if (place)
		*place = entry;
	js->cached_bytes += (cache->count - count) * sizeof(entry);
}

size_t tacho_js_read(struct tacho_js *js, uint64_t runtime_addr, void *out, size_t size)
{
	if (!size || size + SYSTEM_CALL_BYTES > js->budget)
		return 0;
	js->budget -= size + SYSTEM_CALL_BYTES;
	return js->target->read(js->target, runtime_addr, out, size);
}

static bool read_at(struct tacho_js *js, uint64_t tagged, uint64_t offset, void *out, size_t size)
{
	return tacho_js_is_object(tagged) &&
	       tacho_js_read(js, tagged - 1 + offset, out, size) == size;
}

uint64_t tacho_js_peek(struct tacho_js *js, uint64_t tagged, uint64_t offset)
{
	uint64_t word;

	return read_at(js, tagged, offset, &word, sizeof(word)) ? word : 0;
}

static enum tacho_js_type classify(const struct tacho_js *js, uint16_t instance_type)
{
	if (instance_type < STRING_TYPES)
		return TACHO_JS_STRING;
	for (enum tacho_js_type type = TACHO_JS_MAP; type < TACHO_JS_TYPES; type++)
		if (js->layout.instance_types[type] == instance_type)
			return type;
	return TACHO_JS_OTHER;
}

/* The type, and above its 16 bits, V8's own number for it. */
static uint64_t describe_map(struct tacho_js *js, uint64_t map)
{
	uint64_t known = tacho_js_cached(&js->maps, map).number, meta_map;
	uint16_t instance_type, meta_type;

	if (known || !read_at(js, map, MAP_INSTANCE_TYPE, &instance_type, sizeof(instance_type)) ||
	    !read_at(js, map, 0, &meta_map, sizeof(meta_map)) ||
	    !read_at(js, meta_map, MAP_INSTANCE_TYPE, &meta_type, sizeof(meta_type)) ||
	    classify(js, meta_type) != TACHO_JS_MAP)
		return known;
	known = (uint64_t)instance_type << 16 | classify(js, instance_type);
	/* The maps of all but TACHO_JS_OTHER are read-only, and never move or die. */
	tacho_js_cache(js, &js->maps, (struct tacho_js_entry){ map, .number = known });
	return known;
}

enum tacho_js_type tacho_js_type_of(struct tacho_js *js, uint64_t map)
{
	return tacho_js_is_object(map) ? (uint16_t)describe_map(js, map) : TACHO_JS_INVALID;
}

enum tacho_js_type tacho_js_open(struct tacho_js *js, uint64_t tagged, struct tacho_js_object *out)
{
	*out = (struct tacho_js_object){ .tagged = tagged };
	/* A small object may end its page, so the copy can be short. */
	if (tacho_js_is_object(tagged) &&
	    tacho_js_read(js, tagged - 1, out->words, sizeof(out->words)))
		out->type = tacho_js_type_of(js, out->words[0]);
	return out->type;
}

bool tacho_js_elements(struct tacho_js *js, const struct tacho_js_object *array, uint64_t first,
		       size_t count, uint64_t *out)
{
	return array->type == TACHO_JS_OTHER && first + count <= tacho_js_length(array) &&
	       read_at(js, array->tagged, TACHO_JS_ARRAY_HEADER + first * TACHO_JS_WORD, out,
		       count * TACHO_JS_WORD);
}

/* Whether the object has stayed, so that what was read from it since it was opened is its own. */
static bool has_stayed(struct tacho_js *js, const struct tacho_js_object *object)
{
	return tacho_js_peek(js, object->tagged, 0) == object->words[0];
}

bool tacho_js_contents(struct tacho_js *js, const struct tacho_js_object *array,
		       struct tacho_js_bytes *out)
{
	const bool is_bytecode = array->type == TACHO_JS_BYTECODE;
	const uint32_t size = tacho_js_length(array);

	if ((!is_bytecode && array->type != TACHO_JS_BYTES &&
	     array->type != TACHO_JS_TRUSTED_BYTES) ||
	    size > MAX_ARRAY_BYTES || !tacho_vec_reserve(out, size + 1) ||
	    (size && !read_at(js, array->tagged,
			      is_bytecode ? js->layout.at.bytecode_header : TACHO_JS_ARRAY_HEADER,
			      out->items, size)))
		return false;
	out->count = size;
	return true;
}

bool tacho_js_bytes_at(struct tacho_js *js, uint64_t tagged, struct tacho_js_bytes *out)
{
	struct tacho_js_object array;

	return tacho_js_open(js, tagged, &array) && tacho_js_contents(js, &array, out);
}

static size_t read_units(struct tacho_js *js, uint64_t characters, bool is_one_byte, uint32_t start,
			 uint16_t *out, size_t count)
{
	const unsigned char *bytes = (const unsigned char *)out;
	const size_t width = is_one_byte ? 1 : 2;

	if (tacho_js_read(js, characters + start * width, out, count * width) != count * width)
		return 0;
	for (size_t i = count; is_one_byte && i--;)
		out[i] = bytes[i];
	return count;
}

size_t tacho_js_string_units(struct tacho_js *js, const struct tacho_js_object *string,
			     uint32_t start, uint16_t *out, size_t capacity)
{
	struct tacho_js_object part = *string;

	for (unsigned depth = 0; depth < MAX_STRING_DEPTH; depth++) {
		if (part.type != TACHO_JS_STRING || start >= tacho_js_string_length(&part))
			return 0;

		const uint64_t type = describe_map(js, part.words[0]) >> 16, first = part.words[2],
			       second = part.words[3];

		capacity = TACHO_MIN(capacity, tacho_js_string_length(&part) - start);
		switch (type & STRING_FORM_MASK) {
		case STRING_SEQUENTIAL:
			capacity = read_units(js, part.tagged - 1 + TACHO_JS_ARRAY_HEADER,
					      type & STRING_ONE_BYTE, start, out, capacity);
			return has_stayed(js, &part) ? capacity : 0;
		case STRING_EXTERNAL:
			return type & STRING_UNCACHED
				       ? 0
				       : read_units(js, second, type & STRING_ONE_BYTE, start, out,
						    capacity);
		case STRING_CONS:
			if (tacho_js_open(js, first, &part) &&
			    start >= tacho_js_string_length(&part)) {
				start -= tacho_js_string_length(&part);
				tacho_js_open(js, second, &part);
			}
			break;
		case STRING_SLICED:
			start += (uint32_t)tacho_js_integer(second);
			tacho_js_open(js, first, &part);
			break;
		case STRING_THIN:
			tacho_js_open(js, first, &part);
			break;
		default:
			return 0;
		}
	}
	return 0;
}

static size_t put_utf8(uint32_t point, char *out)
{
	static const unsigned char leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	const size_t more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	out[0] = (char)(leads[more] | point >> 6 * more);
	for (size_t i = 1; i <= more; i++)
		out[i] = (char)(0x80 | (point >> 6 * (more - i) & 0x3f));
	return more + 1;
}

static void to_utf8(const uint16_t *units, size_t count, char out[TACHO_RUNTIME_MAX_NAME])
{
	size_t length = 0;

	for (size_t i = 0; i < count && length + 4 < TACHO_RUNTIME_MAX_NAME; i++) {
		uint32_t point = units[i];

		if (point >> 10 == 0xd800 >> 10 && i + 1 < count &&
		    units[i + 1] >> 10 == 0xdc00 >> 10)
			point = 0x10000 + ((point & 0x3ff) << 10 | (units[++i] & 0x3ff));
		else if (point >> 11 == 0xd800 >> 11 || point < ' ')
			point = 0xfffd;
		length += put_utf8(point, out + length);
	}
	out[length] = '\0';
}

bool tacho_js_text(struct tacho_js *js, uint64_t tagged, char out[TACHO_RUNTIME_MAX_NAME])
{
	uint16_t units[TACHO_RUNTIME_MAX_NAME];
	struct tacho_js_object string;

	*out = '\0';
	if (tacho_js_open(js, tagged, &string) != TACHO_JS_STRING)
		return string.type || tacho_js_is_integer(tagged);

	const uint32_t count = TACHO_MIN(tacho_js_string_length(&string), TACHO_COUNT(units));

	for (size_t done = 0, more; done < count; done += more) {
		more = tacho_js_string_units(js, &string, (uint32_t)done, units + done,
					     count - done);
		if (!more)
			return false;
	}
	to_utf8(units, count, out);
	return true;
}
