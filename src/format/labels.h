/*
 * Labels: what the user said of a recording, and what the recorder learnt of each process.
 * A set of them is text, with a line "KEY=VALUE" for each. docs/formats.md gives the record.
 */
#ifndef TACHO_FORMAT_LABELS_H
#define TACHO_FORMAT_LABELS_H

#include <tacho/records.h>

#include "base/error.h"
#include "base/text.h"

#define TACHO_LABEL_CONTAINER "container"
#define TACHO_LABEL_UNIT "unit"
#define TACHO_LABEL_TITLE "title"

#define TACHO_MAX_LABEL_KEY 128
#define TACHO_MAX_LABEL_VALUE 1024
#define TACHO_MAX_LABELS_BYTES 32768

struct tacho_label {
	char key[TACHO_MAX_LABEL_KEY + 1], value[TACHO_MAX_LABEL_VALUE + 1];
};

/** Take the next label off the front of a set; false at its end. What is too long is cut. */
bool tacho_labels_next(const char **rest, struct tacho_label *out);

/** False if the set lacks it. */
bool tacho_labels_find(const char *set, const char *key, struct tacho_label *out);

/** Append a label, unless its value is empty. The value ends at its first newline. */
void tacho_labels_add(struct tacho_text *set, const char *key, const char *value);

/** Parse KEY=VALUE as a user gives it. Spaces around either make no difference. */
TACHO_MUST_CHECK struct tacho_error *tacho_label_parse(const char *text, struct tacho_label *out);

#define TACHO_ALL_PROCESSES (-1)

struct tacho_labels_change {
	int32_t pid; /* or TACHO_ALL_PROCESSES, which comes before any other */
	uint64_t since_ns;
	const char *set;
};

void tacho_encode_labels(struct tacho_text *out, uint64_t event_id,
			 struct tacho_labels_change change);

/** False if the record is of another kind, or damaged. The set points into it. */
bool tacho_labels_change_of(const struct tacho_record *record, struct tacho_labels_change *out);

#endif
