/*
 * The program that scripts/demo profiles: it makes up a text, and finds its commonest word.
 *
 * It has a fault for the profile to find. Its hash looks at only the ends of a word, so that the
 * chains of the table grow long.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS 600000
#define VOCABULARY 40000
#define BUCKETS 65536
#define LONGEST 12

struct entry {
	struct entry *next;
	unsigned count;
	char word[LONGEST + 1];
};

struct table {
	struct entry *buckets[BUCKETS];
	struct entry entries[VOCABULARY];
	size_t count;
};

static uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 33;
}

static char *spell_word(uint64_t number, char *out)
{
	const uint64_t length = 3 + next_random(&number) % (LONGEST - 2);

	for (uint64_t i = 0; i < length; i++)
		*out++ = (char)('a' + next_random(&number) % 26);
	return out;
}

static void make_text(char *out)
{
	uint64_t state = 1;

	for (int i = 0; i < WORDS; i++) {
		const uint64_t rarity = 1 + next_random(&state) % VOCABULARY;

		out = spell_word(next_random(&state) % rarity, out);
		*out++ = ' ';
	}
	*out = '\0';
}

static size_t hash_word(const char *word)
{
	return ((size_t)word[0] * 31 + (size_t)word[strlen(word) - 1]) % BUCKETS;
}

static bool same_word(const char *a, const char *b)
{
	while (*a && *a == *b) {
		a++;
		b++;
	}
	return *a == *b;
}

static struct entry *find_word(struct entry *entry, const char *word)
{
	while (entry && !same_word(entry->word, word))
		entry = entry->next;
	return entry;
}

static void add_word(struct table *table, const char *word)
{
	struct entry **bucket = &table->buckets[hash_word(word)];
	struct entry *entry = find_word(*bucket, word);

	if (!entry) {
		entry = &table->entries[table->count++];
		snprintf(entry->word, sizeof(entry->word), "%s", word);
		entry->next = *bucket;
		*bucket = entry;
	}
	entry->count++;
}

static void count_words(struct table *table, char *text)
{
	for (char *word = strtok(text, " "); word; word = strtok(NULL, " "))
		add_word(table, word);
}

static int by_count(const void *a, const void *b)
{
	return (int)((const struct entry *)b)->count - (int)((const struct entry *)a)->count;
}

int main(void)
{
	static char text[WORDS * (LONGEST + 1) + 1];
	static struct table table;

	make_text(text);
	count_words(&table, text);
	qsort(table.entries, table.count, sizeof(*table.entries), by_count);
	printf("%d words, %zu different; the commonest is \"%s\", %u times\n", WORDS, table.count,
	       table.entries[0].word, table.entries[0].count);
	return 0;
}
