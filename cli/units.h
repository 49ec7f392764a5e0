/* Numbers and text as people read them. */
#ifndef TACHO_CLI_UNITS_H
#define TACHO_CLI_UNITS_H

#include "base/text.h"

/** "1,234,567". */
void cli_add_count(struct tacho_text *out, uint64_t count);

/** "1 sample", "1,200 samples" or "3.41 billion samples". */
void cli_add_counted(struct tacho_text *out, uint64_t count, const char *one, const char *many);

/** Three digits and a unit: "250 us", "12.5 ms", "1.20 s". */
void cli_add_time(struct tacho_text *out, uint64_t ns);

/** Likewise: "312 kB", "1.20 GB". */
void cli_add_size(struct tacho_text *out, uint64_t bytes);

/** Shorten the valid UTF-8 that follows `start` to `width` cells, marking the cut. */
void cli_clip(struct tacho_text *text, size_t start, size_t width);

/** How many bytes of valid UTF-8 go on a line of `width` cells: whole words, if one fits. */
size_t cli_wrap(const char *text, size_t width);

/** Append a word, quoted if a shell would need that. */
void cli_add_shell_word(struct tacho_text *out, const char *word);

#endif
