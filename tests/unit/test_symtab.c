#include "support/check.h"

#include "binary/symtab.h"

static const struct tacho_symbol *find_slowly(const struct tacho_symtab *table, uint64_t offset)
{
	const struct tacho_symbol *found = NULL;

	tacho_vec_each(symbol, &table->symbols)
		if (symbol->start <= offset && offset < symbol->end)
			found = symbol;
	return found;
}

/* Clusters far apart, with gaps, overlaps and equal starts. */
static void fill_at_random(struct tacho_symtab *table, uint64_t *seed)
{
	const unsigned spread = next_random(seed) % 64;
	const uint64_t longest = next_random(seed) % 2 ? 8 : 2000;
	uint64_t start = 0;

	for (uint64_t left = next_random(seed) % 200; left; left--) {
		start += next_random(seed) % 100;
		if (next_random(seed) % 50 == 0)
			start = (next_random(seed) >> spread) % (UINT64_MAX - 100000);
		tacho_symtab_add(table, (struct tacho_symbol){
						.start = start,
						.end = start + 1 + next_random(seed) % longest });
	}
	tacho_symtab_sort(table);
	require(tacho_symtab_seal(table));
}

TEST(the_index_finds_what_a_search_of_all_does)
{
	uint64_t seed = 1;

	for (int round = 0; round < 300; round++) {
		TACHO_LOCAL(tacho_symtab) table = { 0 };

		fill_at_random(&table, &seed);
		assert_ptr_equal(tacho_symtab_find(&table, 0), find_slowly(&table, 0));
		assert_null(tacho_symtab_find(&table, UINT64_MAX));
		tacho_vec_each(symbol, &table.symbols) {
			const uint64_t offsets[] = { symbol->start - 1, symbol->start,
						     symbol->end - 1, symbol->end };

			for (size_t i = 0; i < TACHO_COUNT(offsets); i++)
				assert_ptr_equal(tacho_symtab_find(&table, offsets[i]),
						 find_slowly(&table, offsets[i]));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_index_finds_what_a_search_of_all_does),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
