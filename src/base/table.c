#include "base/table.h"

void tacho_table_fini(struct tacho_table *table)
{
	tacho_vec_fini(&table->words);
	tacho_hash_fini(&table->index);
	table->count = 0;
}

void *tacho_table_add_hashed(struct tacho_table *table, const void *key, uint32_t hash)
{
	if (!tacho_vec_reserve(&table->words, table->entry_words) ||
	    !tacho_hash_insert(&table->index, hash, table->count))
		return NULL;

	uint64_t *entry = tacho_table_at(table, table->count++);
	table->words.count += table->entry_words;
	memcpy(entry, key, (size_t)table->key_words * 8);
	memset(entry + table->key_words, 0, (size_t)(table->entry_words - table->key_words) * 8);
	return entry;
}
