/* Records and their parts as text, in perf's words. */
#ifndef TACHO_FORMAT_DESCRIBE_H
#define TACHO_FORMAT_DESCRIBE_H

#include "base/text.h"
#include "format/decode.h"

/** "PERF_RECORD_" and the type of the decoded record, then what it says unless it is a sample. */
void tacho_describe_record(struct tacho_text *out, const struct tacho_decoder *decoded);

/** Every byte of it, padding included. */
void tacho_describe_build_id(struct tacho_text *out, const struct tacho_build_id *id);

/** Rising numbers, with neighbours joined: "0-3,8". */
void tacho_describe_ranges(struct tacho_text *out, const int32_t *numbers, size_t count);

#define TACHO_REGISTER_NAME 8

/** The register at this bit of a sample's mask, on `arch`, which may be NULL. */
const char *tacho_register_name(const char *arch, unsigned bit, char buffer[TACHO_REGISTER_NAME]);

/** Such as "CALL"; "" if the kind was not recorded. */
const char *tacho_branch_kind(const struct perf_branch_entry *branch);

#endif
