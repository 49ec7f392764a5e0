/* What the profiles of one OTLP message share: strings, attributes, stacks and what they hold. */
#ifndef TACHO_EXPORT_OTLP_DICTIONARY_H
#define TACHO_EXPORT_OTLP_DICTIONARY_H

#include "export/locations.h"

/** Without memory, the functions give index 0 and tacho_otlp_dictionary_write fails. */
struct tacho_otlp_dictionary {
	const struct tacho_profile *profile;
	const struct tacho_stack_table *stack_table;
	struct tacho_location_table locations;
	struct tacho_strings strings, attributes, stacks; /* the last two as they are encoded */
	struct tacho_text name, value, attribute, stack;
	bool failed;
};

/** False without memory; finish it even so. */
bool tacho_otlp_dictionary_init(struct tacho_otlp_dictionary *dictionary,
				const struct tacho_profile *profile,
				const struct tacho_stack_table *stack_table);
void tacho_otlp_dictionary_fini(struct tacho_otlp_dictionary *dictionary);

uint32_t tacho_otlp_string(struct tacho_otlp_dictionary *dictionary, const char *string);
uint32_t tacho_otlp_stack(struct tacho_otlp_dictionary *dictionary, uint32_t node);

/** Append an attribute's index to a packed list. An empty or NULL text adds none. */
void tacho_otlp_add_text(struct tacho_otlp_dictionary *dictionary, const char *key,
			 const char *text, struct tacho_text *list);
void tacho_otlp_add_number(struct tacho_otlp_dictionary *dictionary, const char *key,
			   int64_t number, struct tacho_text *list);

/** Append a KeyValue, which has its key and its text in place, unless that is empty or NULL. */
void tacho_otlp_put_pair(struct tacho_otlp_dictionary *dictionary, unsigned field, const char *key,
			 const char *text, struct tacho_text *out);

/** Append the fields of the message ProfilesDictionary. */
void tacho_otlp_dictionary_write(struct tacho_otlp_dictionary *dictionary, struct tacho_text *out);

#endif
