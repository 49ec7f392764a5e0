#include "export/otlp/dictionary.h"

#include "binary/build_id.h"
#include "export/protobuf.h"

enum {
	DICTIONARY_MAPPING = 1,
	DICTIONARY_LOCATION = 2,
	DICTIONARY_FUNCTION = 3,
	DICTIONARY_LINK = 4,
	DICTIONARY_STRING = 5,
	DICTIONARY_ATTRIBUTE = 6,
	DICTIONARY_STACK = 7,

	MAPPING_LIMIT = 2,
	MAPPING_PATH = 4,
	MAPPING_ATTRIBUTES = 5,

	LOCATION_MAPPING = 1,
	LOCATION_ADDRESS = 2,
	LOCATION_LINE = 3,
	LOCATION_ATTRIBUTES = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_NAME = 1,
	FUNCTION_FILE = 3,

	STACK_LOCATIONS = 1,

	PAIR_KEY = 1,
	PAIR_VALUE = 2,
	VALUE_STRING = 1,
	VALUE_INTEGER = 3,
};

static uint32_t index_of(struct tacho_otlp_dictionary *dictionary, struct tacho_strings *table,
			 struct tacho_text *item)
{
	const uint32_t index = tacho_strings_add(table, tacho_text_string(item), item->length);

	dictionary->failed |= item->failed || index == TACHO_NO_ID;
	item->length = 0;
	return dictionary->failed ? 0 : index;
}

/* The first entry of each table is its zero value. */
bool tacho_otlp_dictionary_init(struct tacho_otlp_dictionary *dictionary,
				const struct tacho_profile *profile,
				const struct tacho_stack_table *stack_table)
{
	*dictionary =
		(struct tacho_otlp_dictionary){ .profile = profile, .stack_table = stack_table };
	index_of(dictionary, &dictionary->strings, &dictionary->name);
	index_of(dictionary, &dictionary->attributes, &dictionary->name);
	index_of(dictionary, &dictionary->stacks, &dictionary->name);
	return tacho_location_table_init(&dictionary->locations, stack_table) &&
	       !dictionary->failed;
}

void tacho_otlp_dictionary_fini(struct tacho_otlp_dictionary *dictionary)
{
	tacho_location_table_fini(&dictionary->locations);
	tacho_strings_fini(&dictionary->strings);
	tacho_strings_fini(&dictionary->attributes);
	tacho_strings_fini(&dictionary->stacks);
	tacho_text_fini(&dictionary->name);
	tacho_text_fini(&dictionary->value);
	tacho_text_fini(&dictionary->attribute);
	tacho_text_fini(&dictionary->stack);
}

uint32_t tacho_otlp_string(struct tacho_otlp_dictionary *dictionary, const char *string)
{
	tacho_text_name(&dictionary->name, string ? string : "");
	return index_of(dictionary, &dictionary->strings, &dictionary->name);
}

uint32_t tacho_otlp_stack(struct tacho_otlp_dictionary *dictionary, uint32_t node)
{
	tacho_location_table_pack(&dictionary->locations, node, &dictionary->value);
	if (node)
		tacho_proto_message(&dictionary->stack, STACK_LOCATIONS, &dictionary->value);
	return index_of(dictionary, &dictionary->stacks, &dictionary->stack);
}

static void add_attribute(struct tacho_otlp_dictionary *dictionary, const char *key,
			  struct tacho_text *list)
{
	tacho_proto_number(&dictionary->attribute, PAIR_KEY, tacho_otlp_string(dictionary, key));
	tacho_proto_message(&dictionary->attribute, PAIR_VALUE, &dictionary->value);
	tacho_text_varint(list,
			  index_of(dictionary, &dictionary->attributes, &dictionary->attribute));
}

static void put_name(struct tacho_otlp_dictionary *dictionary, struct tacho_text *out,
		     unsigned field, const char *name)
{
	tacho_text_name(&dictionary->name, name);
	tacho_proto_message(out, field, &dictionary->name);
}

void tacho_otlp_add_text(struct tacho_otlp_dictionary *dictionary, const char *key,
			 const char *text, struct tacho_text *list)
{
	if (!text || !*text)
		return;
	put_name(dictionary, &dictionary->value, VALUE_STRING, text);
	add_attribute(dictionary, key, list);
}

/* Even a 0 is written, as that says which kind of value it is. */
void tacho_otlp_add_number(struct tacho_otlp_dictionary *dictionary, const char *key,
			   int64_t number, struct tacho_text *list)
{
	tacho_text_varint(&dictionary->value, VALUE_INTEGER << 3);
	tacho_text_varint(&dictionary->value, (uint64_t)number);
	add_attribute(dictionary, key, list);
}

void tacho_otlp_put_pair(struct tacho_otlp_dictionary *dictionary, unsigned field, const char *key,
			 const char *text, struct tacho_text *out)
{
	if (!text || !*text)
		return;
	put_name(dictionary, &dictionary->attribute, PAIR_KEY, key);
	put_name(dictionary, &dictionary->value, VALUE_STRING, text);
	tacho_proto_message(&dictionary->attribute, PAIR_VALUE, &dictionary->value);
	tacho_proto_message(out, field, &dictionary->attribute);
}

static const char *frame_type(const struct tacho_stack_table_site *site)
{
	static const char *const types[TACHO_SITE_KINDS] = {
		[TACHO_SITE_PROGRAM] = "native",  [TACHO_SITE_LIBRARY] = "native",
		[TACHO_SITE_PYTHON] = "cpython",  [TACHO_SITE_JAVA] = "jvm",
		[TACHO_SITE_JAVASCRIPT] = "v8js", [TACHO_SITE_KERNEL] = "kernel",
	};

	return types[site->kind];
}

struct dictionary_mapping {
	const struct tacho_module *module;
	uint64_t highest;
};

/* An address is an offset in its image, so each mapping starts at 0. */
static void put_location(struct tacho_otlp_dictionary *dictionary, uint32_t id,
			 struct tacho_table *mappings, struct tacho_text *out)
{
	const struct tacho_stack_table_site *sites = dictionary->stack_table->sites.items;
	TACHO_LOCAL(tacho_text) message = { 0 };
	TACHO_LOCAL(tacho_text) part = { 0 };
	size_t count;
	const uint32_t *ids = tacho_location_table_sites(&dictionary->locations, id, &count);
	const struct tacho_stack_table_site *site = &sites[ids[0]];
	struct dictionary_mapping *mapping =
		site->module ? tacho_table_get(mappings, &site->module) : NULL;

	dictionary->failed |= site->module && !mapping;
	if (mapping) {
		mapping->highest = TACHO_MAX(mapping->highest, site->offset);
		tacho_proto_number(&message, LOCATION_MAPPING,
				   tacho_table_id(mappings, mapping) + 1);
		tacho_proto_number(&message, LOCATION_ADDRESS, site->offset);
	}
	for (size_t i = 0; i < count; i++) {
		tacho_proto_number(&part, LINE_FUNCTION,
				   dictionary->locations.function_of_site[ids[i]]);
		tacho_proto_number(&part, LINE_NUMBER, sites[ids[i]].line);
		tacho_proto_message(&message, LOCATION_LINE, &part);
	}
	tacho_otlp_add_text(dictionary, "profile.frame.type", frame_type(site), &part);
	tacho_proto_message(&message, LOCATION_ATTRIBUTES, &part);
	tacho_proto_message(out, DICTIONARY_LOCATION, &message);
}

static void put_mapping(struct tacho_otlp_dictionary *dictionary,
			const struct dictionary_mapping *mapping, struct tacho_text *out)
{
	const struct tacho_build_id id = mapping->module->image
						 ? tacho_image_build_id(mapping->module->image)
						 : (struct tacho_build_id){ 0 };
	TACHO_LOCAL(tacho_text) message = { 0 };
	TACHO_LOCAL(tacho_text) list = { 0 };
	char text[TACHO_BUILD_ID_TEXT];

	tacho_proto_number(&message, MAPPING_LIMIT, mapping->highest + 1);
	tacho_proto_number(&message, MAPPING_PATH,
			   tacho_otlp_string(dictionary, mapping->module->path));
	tacho_otlp_add_text(dictionary, "process.executable.build_id.gnu",
			    tacho_build_id_text(&id, text), &list);
	tacho_proto_message(&message, MAPPING_ATTRIBUTES, &list);
	tacho_proto_message(out, DICTIONARY_MAPPING, &message);
}

static void put_table(const struct tacho_strings *table, unsigned field, struct tacho_text *out)
{
	tacho_vec_each(item, &table->list)
		tacho_proto_bytes(out, field, item->text, item->length);
}

void tacho_otlp_dictionary_write(struct tacho_otlp_dictionary *dictionary, struct tacho_text *out)
{
	const struct tacho_location_table *locations = &dictionary->locations;
	TACHO_LOCAL(tacho_table) mappings = TACHO_TABLE(void *, struct dictionary_mapping);
	TACHO_LOCAL(tacho_text) message = { 0 };

	for (unsigned field = DICTIONARY_MAPPING; field <= DICTIONARY_LINK; field++)
		tacho_proto_bytes(out, field, "", 0);
	for (uint32_t id = 1; id <= locations->sites.list.count; id++)
		put_location(dictionary, id, &mappings, out);
	for (uint32_t i = 0; i < mappings.count; i++)
		put_mapping(dictionary, tacho_table_at(&mappings, i), out);
	for (uint32_t i = 0; i < locations->functions.count; i++) {
		const struct tacho_located_function *function =
			tacho_table_at(&locations->functions, i);

		tacho_proto_number(&message, FUNCTION_NAME,
				   tacho_otlp_string(dictionary, function->name));
		tacho_proto_number(&message, FUNCTION_FILE,
				   tacho_otlp_string(dictionary, function->file));
		tacho_proto_message(out, DICTIONARY_FUNCTION, &message);
	}
	put_table(&dictionary->strings, DICTIONARY_STRING, out);
	put_table(&dictionary->attributes, DICTIONARY_ATTRIBUTE, out);
	put_table(&dictionary->stacks, DICTIONARY_STACK, out);
	out->failed |= dictionary->failed;
}
