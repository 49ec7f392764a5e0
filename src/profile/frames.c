/*
 * Adding functions and frames to a profile, once each. They mostly come by rising offset, and one
 * that is past all of its module's is new, so the indexes are filled only when one is not.
 */
#include "binary/jit/runtime_image.h"
#include "profile/profile.h"
#include "stack/symbolizer.h"

struct named_entry {
	struct named_key {
		uint64_t offset;
		uint32_t module;
		uint32_t name; /* a string, twice its id, plus 1 if it is inlined */
	} key;
	uint32_t id_plus_1;
};

struct place_key {
	uint64_t offset;
	uint32_t owner; /* an unnamed function's module, or a frame's function */
	uint16_t cpumode, count;
};

/* False for an id that is not found by its place. */
typedef bool place_of(const struct tacho_profile *profile, uint32_t id, struct place_key *out);

struct frames_query {
	const struct tacho_profile *profile;
	place_of *place;
	struct place_key key;
};

static bool match(const void *wanted, uint32_t id)
{
	const struct frames_query *query = wanted;
	struct place_key key;

	return query->place(query->profile, id, &key) &&
	       memcmp(&key, &query->key, sizeof(key)) == 0;
}

static uint32_t hash_of(const struct place_key *key)
{
	return (uint32_t)tacho_hash_bytes(key, sizeof(*key));
}

/* Among `count` ids. Gives `count` if it is not there, and TACHO_NO_ID without memory. */
static uint32_t find(struct tacho_late_index *index, size_t count, const struct frames_query *query)
{
	if (count && match(query, (uint32_t)count - 1))
		return (uint32_t)count - 1;
	if (!tacho_hash_reserve(&index->hash, count - index->covered))
		return TACHO_NO_ID;
	for (struct place_key key; index->covered < count; index->covered++)
		if (query->place(query->profile, index->covered, &key) &&
		    !tacho_hash_insert(&index->hash, hash_of(&key), index->covered))
			return TACHO_NO_ID;

	const uint32_t id = tacho_hash_find(&index->hash, hash_of(&query->key), match, query);
	return id == TACHO_NO_ID ? (uint32_t)count : id;
}

static bool place_of_unnamed(const struct tacho_profile *profile, uint32_t id,
			     struct place_key *out)
{
	const struct tacho_function *function = &profile->functions.items[id];

	*out = (struct place_key){ function->offset, function->module, 0, function->inlined };
	return !function->name;
}

static uint32_t add_unnamed(struct tacho_profile *profile, const struct tacho_function *function)
{
	uint64_t *highest = &profile->modules.items[function->module].highest_unnamed;
	const struct frames_query query = { profile,
					    place_of_unnamed,
					    { function->offset, function->module, 0,
					      function->inlined } };
	const uint32_t count = (uint32_t)profile->functions.count;
	const uint32_t id =
		function->offset > *highest ? count : find(&profile->unnamed_ids, count, &query);

	*highest = TACHO_MAX(*highest, function->offset);
	return id != count || tacho_vec_push(&profile->functions, *function) ? id : TACHO_NO_ID;
}

static uint32_t add_named(struct tacho_profile *profile, struct tacho_function function)
{
	const uint32_t name =
		tacho_strings_add(&profile->strings, function.name, strlen(function.name));
	struct named_key key = { function.offset, function.module, name * 2 + function.inlined };

	if (name == TACHO_NO_ID)
		return TACHO_NO_ID;
	/* A kernel is somewhere else after each boot. */
	if (function.symbol && function.image->spec.kind == TACHO_IMAGE_KERNEL)
		key.offset -= function.image->spec.load_addr;

	struct named_entry *entry = tacho_table_get(&profile->named_ids, &key);
	if (!entry || entry->id_plus_1)
		return entry ? entry->id_plus_1 - 1 : TACHO_NO_ID;

	uint64_t *namesakes = tacho_table_get(&profile->namesakes,
					      &(uint64_t){ (uint64_t)key.module << 32 | key.name });
	if (!namesakes)
		return TACHO_NO_ID;
	function.name = tacho_strings_at(&profile->strings, name);
	function.namesakes_before = (uint32_t)namesakes[1]++;
	if (!tacho_vec_push(&profile->functions, function))
		return TACHO_NO_ID;
	entry->id_plus_1 = (uint32_t)profile->functions.count;
	return entry->id_plus_1 - 1;
}

uint32_t tacho_profile_add_function(struct tacho_profile *profile,
				    const struct tacho_function *function)
{
	return function->name ? add_named(profile, *function) : add_unnamed(profile, function);
}

const char *tacho_function_plain_name(const struct tacho_function *function,
				      struct tacho_text *scratch)
{
	return tacho_plain_name(function->image, function->symbol, function->name, scratch);
}

bool tacho_function_has_namesakes(const struct tacho_profile *profile,
				  const struct tacho_function *function)
{
	const uint32_t name =
		tacho_strings_find(&profile->strings, function->name, strlen(function->name));
	const uint64_t *namesakes = tacho_table_find(
		&profile->namesakes,
		&(uint64_t){ (uint64_t)function->module << 32 | (name * 2 + function->inlined) });

	return namesakes && namesakes[1] > 1;
}

void tacho_function_where(const struct tacho_profile *profile,
			  const struct tacho_function *function, struct tacho_text *out)
{
	const char *file = tacho_runtime_image_file(function->image, function->offset);

	if (!file)
		return;

	const char *start = basename(file);
	if (function->is_paired || !tacho_function_has_namesakes(profile, function)) {
		tacho_text_add(out, start);
		return;
	}
	if (start > file)
		start--;
	while (start > file && start[-1] != '/')
		start--;
	tacho_text_add(out, start);

	const uint32_t line = tacho_runtime_image_first_line(function->image, function->offset);
	if (line && strcmp(function->name, "<module>") != 0)
		tacho_text_printf(out, ":%u", (unsigned)line);
}

static bool place_of_holder(const struct tacho_profile *profile, uint32_t id, struct place_key *out)
{
	const struct tacho_profile_frame *frame = &profile->frames.items[id];

	*out = (struct place_key){ frame->offset, frame->function, frame->cpumode,
				   (uint16_t)(id - frame->innermost + 1) };
	return id + 1 == profile->frames.count || frame[1].innermost != frame->innermost;
}

uint32_t tacho_profile_add_frames(struct tacho_profile *profile,
				  const struct tacho_profile_frame *frames, size_t count)
{
	const struct tacho_profile_frame *holder = &frames[count - 1];
	uint64_t *highest =
		&profile->modules.items[profile->functions.items[holder->function].module]
			 .highest_frame;
	const struct frames_query query = {
		profile,
		place_of_holder,
		{ holder->offset, holder->function, holder->cpumode, (uint16_t)count },
	};
	const uint32_t first = (uint32_t)profile->frames.count;
	const uint32_t id =
		holder->offset > *highest ? first : find(&profile->frame_ids, first, &query);

	if (id != first)
		return id;
	*highest = TACHO_MAX(*highest, holder->offset);
	for (size_t i = 0; i < count; i++) {
		struct tacho_profile_frame frame = frames[i];

		frame.innermost = first;
		frame.file =
			frame.file ? tacho_strings_intern(&profile->strings, frame.file) : NULL;
		if ((frames[i].file && !frame.file) || !tacho_vec_push(&profile->frames, frame))
			return TACHO_NO_ID;
	}
	return (uint32_t)profile->frames.count - 1;
}

void tacho_profile_init_frames(struct tacho_profile *profile)
{
	profile->named_ids = TACHO_TABLE(struct named_key, struct named_entry);
	profile->namesakes = TACHO_TABLE(uint64_t, uint64_t[2]);
}
