/* A table of symbols, sorted by where they start. */
#ifndef TACHO_BINARY_SYMTAB_H
#define TACHO_BINARY_SYMTAB_H

#include "base/vec.h"
#include "binary/image.h"

/** All zeros is empty. Running out of memory sticks, until tacho_symtab_seal reports it. */
struct tacho_symtab {
	TACHO_VEC(struct tacho_symbol) symbols;
	TACHO_VEC(struct tacho_symbol) aliases; /* of C functions, that normalizing took out */
	uint64_t *reach; /* the highest end so far, for each symbol; NULL if none overlap */
	/* Once sealed: for each equal part of its offsets, the last symbol to start by then. */
	uint32_t *buckets;
	uint64_t first_start, last_bucket;
	unsigned bucket_bits;
	bool failed;
};

void tacho_symtab_fini(struct tacho_symtab *table);

static inline void tacho_symtab_add(struct tacho_symtab *table, struct tacho_symbol symbol)
{
	if (TACHO_UNLIKELY(!tacho_vec_push(&table->symbols, symbol)))
		table->failed = true;
}

/** Step over blanks and a hexadecimal number, as the lines of kallsyms and perf maps have them. */
bool tacho_symtab_parse_hex(char **pos, uint64_t *out);

/** Skip a byte-order mark and cut trailing blanks, in place. */
char *tacho_symtab_trim_line(char *line, size_t length);

/** Such as "__sched_text_start": without a size or a type, only its name shows a marker. */
bool tacho_is_boundary_name(const char *name);

/** Order by start; symbols that start together stay in the order of their adding. */
void tacho_symtab_sort(struct tacho_symtab *table);

/**
 * Sort, and keep the best of each set of aliases. A `sizeless` symbol is dropped if it is inside a
 * function, and otherwise ends where the next starts.
 */
void tacho_symtab_normalize(struct tacho_symtab *table, bool demangle);

/** Make a sorted table ready for look-ups, which ends the adding; false without memory. */
bool tacho_symtab_seal(struct tacho_symtab *table);

static TACHO_HOT_INLINE const uint32_t *tacho_symtab_bucket(const struct tacho_symtab *table,
							    uint64_t offset)
{
	const uint64_t bucket =
		(offset - TACHO_MIN(table->first_start, offset)) >> table->bucket_bits;

	return &table->buckets[TACHO_MIN(bucket, table->last_bucket)];
}

/** After its bucket has had time to arrive: start fetching the symbols at an offset. */
static TACHO_HOT_INLINE void tacho_symtab_prefetch(const struct tacho_symtab *table,
						   uint64_t offset)
{
	const struct tacho_symbol *first =
		&table->symbols.items[*tacho_symtab_bucket(table, offset)];

	__builtin_prefetch(first);
	__builtin_prefetch(&first[1].binding);
}

/** In a table that is not empty: the last symbol to start by this offset, or else the first. */
static TACHO_HOT_INLINE const struct tacho_symbol *tacho_symtab_nearest(
	const struct tacho_symtab *table, uint64_t offset)
{
	const uint32_t *bucket = tacho_symtab_bucket(table, offset);
	const struct tacho_symbol *symbol = &table->symbols.items[bucket[0]];
	size_t left = bucket[1] - bucket[0] + 1;

	/* Mostly one step is enough, and one that is not needed does no harm. */
	do {
		symbol += symbol[left / 2].start <= offset ? left / 2 : 0;
		left -= left / 2;
	} while (left > 1);
	return symbol;
}

/** Given that nearest one: if this is true, tacho_image_symbol gives it too. */
static TACHO_HOT_INLINE bool tacho_symbol_surely_has(const struct tacho_symbol *symbol,
						     uint64_t offset)
{
	return (offset - symbol->start < symbol->end - symbol->start) & !symbol->sizeless;
}

/** Of the symbols that cover an offset, the one that starts last; NULL if there is none. */
const struct tacho_symbol *tacho_symtab_find(const struct tacho_symtab *table, uint64_t offset);

/** The next one before `found` that covers the offset too, or NULL. */
const struct tacho_symbol *tacho_symtab_find_more(const struct tacho_symtab *table,
						  const struct tacho_symbol *found,
						  uint64_t offset);

/** Those of a sealed table's `aliases` that start at an offset. */
const struct tacho_symbol *tacho_symtab_aliases(const struct tacho_symtab *table, uint64_t start,
						size_t *out_count);

/** As below, but false if another thread is busy with the image. */
bool tacho_image_try_symtab(const struct tacho_image *image, const struct tacho_symtab **out);

/** All of an image's symbols but its PLT stubs, or NULL. */
const struct tacho_symtab *tacho_image_symtab(const struct tacho_image *image);

#endif
