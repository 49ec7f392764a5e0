/*
 * Fixed-size entries, found by the key that each begins with, and numbered in order of arrival.
 * Keys are compared as whole 8-byte words, so they must have no padding. Entries move as it grows.
 */
#ifndef TACHO_BASE_TABLE_H
#define TACHO_BASE_TABLE_H

#include "base/hash.h"
#include "base/vec.h"

struct tacho_table {
	uint32_t key_words, entry_words;
	uint32_t count;
	TACHO_VEC(uint64_t) words;
	struct tacho_hash index;
};

/** An empty table of `entry_type`, which starts with a `key_type`. */
#define TACHO_TABLE(key_type, entry_type)                                                          \
	((struct tacho_table){ .key_words = sizeof(key_type) / 8,                                  \
			       .entry_words = (sizeof(entry_type) + 7) / 8 })

/** Free the entries, leaving an empty table of the same types. */
void tacho_table_fini(struct tacho_table *table);

static inline void *tacho_table_at(const struct tacho_table *table, uint32_t id)
{
	return table->words.items + (size_t)id * table->entry_words;
}

static inline uint32_t tacho_table_id(const struct tacho_table *table, const void *entry)
{
	return (uint32_t)(((const uint64_t *)entry - table->words.items) / table->entry_words);
}

struct tacho_table_query {
	const struct tacho_table *table;
	const void *key;
};

static TACHO_HOT_INLINE bool tacho_table_match(const void *wanted, uint32_t id)
{
	const struct tacho_table_query *query = wanted;
	const unsigned char *entry = tacho_table_at(query->table, id), *key = query->key;

	for (size_t i = 0; i < query->table->key_words; i++)
		if (memcmp(entry + i * 8, key + i * 8, 8) != 0)
			return false;
	return true;
}

static inline uint32_t tacho_table_hash(const struct tacho_table *table, const void *key)
{
	uint64_t hash = (uint64_t)table->key_words * 8, word;

	/* What tacho_hash_bytes gives, without its steps for part of a word. */
	for (size_t i = 0; i < table->key_words; i++) {
		memcpy(&word, (const unsigned char *)key + i * 8, 8);
		hash = tacho_hash_mix(hash, word);
	}
	return (uint32_t)hash;
}

/** As tacho_table_find, given the key's tacho_table_hash. */
static TACHO_HOT_INLINE void *tacho_table_find_hashed(const struct tacho_table *table,
						      const void *key, uint32_t hash)
{
	struct tacho_table_query query = { table, key };
	uint32_t id = tacho_hash_find(&table->index, hash, tacho_table_match, &query);

	return id == TACHO_NO_ID ? NULL : tacho_table_at(table, id);
}

/** After tacho_hash_prefetch has had time: start fetching the likely entry, and give its id. */
static inline uint32_t tacho_table_prefetch_entry(const struct tacho_table *table, uint32_t hash)
{
	const uint32_t id = tacho_hash_guess(&table->index, hash);

	if (id != TACHO_NO_ID) {
		const uint64_t *entry = tacho_table_at(table, id);

		__builtin_prefetch(entry);
		__builtin_prefetch(entry + table->entry_words - 1);
	}
	return id;
}

/** The entry with this key, or NULL. */
static inline void *tacho_table_find(const struct tacho_table *table, const void *key)
{
	return tacho_table_find_hashed(table, key, tacho_table_hash(table, key));
}

/** Add a key that is known to be absent; the rest of its entry is zero. NULL without memory. */
void *tacho_table_add_hashed(struct tacho_table *table, const void *key, uint32_t hash);

/** The entry with this key, added with the rest zero if it is new. NULL without memory. */
static inline void *tacho_table_get(struct tacho_table *table, const void *key)
{
	uint32_t hash = tacho_table_hash(table, key);
	void *entry = tacho_table_find_hashed(table, key, hash);

	return entry ? entry : tacho_table_add_hashed(table, key, hash);
}

#endif
