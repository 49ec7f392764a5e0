#include "binary/symtab.h"

#include <ctype.h>
#include <elf.h>

#include "binary/demangle/demangle.h"

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)
/* Bounds the time of a look-up among symbols that overlap. */
#define MAX_STEPS_BACK 4096
#define BUCKETS_PER_SYMBOL 2

void tacho_symtab_fini(struct tacho_symtab *table)
{
	tacho_vec_fini(&table->symbols);
	tacho_vec_fini(&table->aliases);
	free(table->reach);
	free(table->buckets);
	*table = (struct tacho_symtab){ 0 };
}

bool tacho_symtab_parse_hex(char **pos, uint64_t *out)
{
	char *at = *pos;
	uint64_t value = 0;

	while (isblank(*at))
		at++;
	if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X'))
		at += 2;

	const char *first = at;
	for (; isxdigit(*at); at++)
		value = value << 4 | (uint64_t)((*at & 0xf) + (*at >> 6) * 9);
	*pos = at;
	*out = value;
	return at > first && at - first <= 16 && isblank(*at);
}

char *tacho_symtab_trim_line(char *line, size_t length)
{
	static const char mark[] = "\xef\xbb\xbf";

	while (length && isspace(line[length - 1]))
		length--;
	line[length] = '\0';
	return line[0] == mark[0] && tacho_starts_with(line, mark) ? line + strlen(mark) : line;
}

/* Moving whole symbols in each pass would take three times as long. */
struct __attribute__((packed, aligned(4))) sort_key {
	uint64_t start;
	uint32_t index;
};

static void sort_by_digit(const struct sort_key *from, struct sort_key *to, size_t count,
			  unsigned shift)
{
	uint32_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < count; i++)
		starts[(from[i].start >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		starts[digit] += starts[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[starts[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* Returns whichever of the two arrays ends up with the result. */
static struct sort_key *sort_keys(struct sort_key *keys, struct sort_key *spare, size_t count,
				  uint64_t varying_bits)
{
	if (!varying_bits)
		return keys;

	const unsigned shift = (unsigned)__builtin_ctzll(varying_bits);
	sort_by_digit(keys, spare, count, shift);
	return sort_keys(spare, keys, count, varying_bits & ~((uint64_t)(DIGITS - 1) << shift));
}

/* In place, one cycle at a time: fresh memory costs more than the moves do. */
static void permute(struct tacho_symbol *symbols, struct sort_key *order, size_t count)
{
	for (uint32_t first = 0; first < count; first++) {
		struct tacho_symbol held;
		uint32_t to = first;

		if (order[first].index == first)
			continue;
		memcpy(&held, &symbols[first], sizeof(held));
		for (uint32_t from; (from = order[to].index) != first; to = from) {
			memcpy(&symbols[to], &symbols[from], sizeof(held));
			order[to].index = to;
		}
		memcpy(&symbols[to], &held, sizeof(held));
		order[to].index = to;
	}
}

void tacho_symtab_sort(struct tacho_symtab *table)
{
	struct tacho_symbol *symbols = table->symbols.items;
	const size_t count = table->symbols.count;
	uint64_t varying_bits = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		varying_bits |= symbols[i].start ^ symbols[0].start;
		sorted &= symbols[i - 1].start <= symbols[i].start;
	}
	if (sorted)
		return;

	TACHO_AUTOFREE struct sort_key *keys =
		count < UINT32_MAX ? calloc(2 * count, sizeof(*keys)) : NULL;
	if (!keys) {
		table->failed = true;
		return;
	}
	for (uint32_t i = 0; i < count; i++)
		keys[i] = (struct sort_key){ symbols[i].start, i };
	permute(symbols, sort_keys(keys, keys + count, count, varying_bits), count);
}

/* The variants of one constructor or destructor (C1 and C2; D1 and D2) read the same. */
static bool are_variants(const char *a, const char *b)
{
	size_t at = 0;

	while (a[at] && a[at] == b[at])
		at++;
	if (!a[at] || !b[at])
		return a[at] == b[at];
	return at > 2 && tacho_starts_with(a, "_Z") && (a[at - 1] == 'C' || a[at - 1] == 'D') &&
	       strcmp(a + at + 1, b + at + 1) == 0;
}

/* Higher is better: few leading underscores, then length. */
static uint64_t name_merit(const char *name, struct tacho_text *scratch)
{
	if (scratch) {
		scratch->length = 0;
		if (tacho_demangle(name, scratch))
			name = tacho_text_string(scratch);
	}
	return (uint64_t)(UINT32_MAX - (uint32_t)strspn(name, "_")) << 32 | (uint32_t)strlen(name);
}

bool tacho_is_boundary_name(const char *name)
{
	static const char *const prefixes[] = { "__start_", "__stop_", "__end_" };
	static const char *const reserved_suffixes[] = { "_start", "_end", "text" };

	for (size_t i = 0; i < TACHO_COUNT(prefixes); i++)
		if (tacho_starts_with(name, prefixes[i]))
			return true;
	for (size_t i = 0; i < TACHO_COUNT(reserved_suffixes); i++)
		if (name[0] == '_' && tacho_ends_with(name + 1, reserved_suffixes[i]))
			return true;
	return tacho_ends_with(name, "_begin") || tacho_ends_with(name, "code_end");
}

/* Positive if `later` describes the code better, and 0 if only their names can decide. */
static int compare_aliases(const struct tacho_symbol *later, const struct tacho_symbol *best)
{
	if (later->sizeless != best->sizeless)
		return best->sizeless ? 1 : -1;
	if (later->is_function != best->is_function)
		return later->is_function ? 1 : -1;
	/* As in perf, the last of those without a size wins. */
	if (later->sizeless)
		return tacho_is_boundary_name(later->linker_name) &&
				       !tacho_is_boundary_name(best->linker_name)
			       ? -1
			       : 1;
	if (later->end != best->end)
		return TACHO_CMP(later->end, best->end);
	if ((later->binding == STB_WEAK) != (best->binding == STB_WEAK))
		return best->binding == STB_WEAK ? 1 : -1;
	return (later->binding == STB_GLOBAL) - (best->binding == STB_GLOBAL);
}

/* Names are compared demangled if there is scratch space. *best_merit is 0 until it is needed. */
static bool is_better_alias(const struct tacho_symbol *later, const struct tacho_symbol *best,
			    uint64_t *best_merit, struct tacho_text *scratch)
{
	const int order = compare_aliases(later, best);

	if (order > 0)
		*best_merit = 0;
	if (order)
		return order > 0;
	if (are_variants(later->linker_name, best->linker_name))
		return false;
	if (!*best_merit)
		*best_merit = name_merit(best->linker_name, scratch);

	const uint64_t merit = name_merit(later->linker_name, scratch);
	if (merit <= *best_merit)
		return false;
	*best_merit = merit;
	return true;
}

static void keep_alias(struct tacho_symtab *table, const struct tacho_symbol *alias)
{
	if (alias->is_function && !alias->sizeless && !tacho_starts_with(alias->linker_name, "_Z"))
		table->failed |= !tacho_vec_push(&table->aliases, *alias);
}

void tacho_symtab_normalize(struct tacho_symtab *table, bool demangle)
{
	TACHO_LOCAL(tacho_text) scratch = { 0 };
	struct tacho_symbol *symbols = table->symbols.items;
	uint64_t best_merit = 0, function_end = 0;
	size_t kept = 0;

	tacho_symtab_sort(table);
	for (size_t i = 0; i < table->symbols.count; i++) {
		const struct tacho_symbol *symbol = &symbols[i];

		/* A label inside a function is part of that function. */
		if (symbol->sizeless && symbol->start < function_end)
			continue;
		if (!symbol->sizeless && symbol->is_function)
			function_end = TACHO_MAX(function_end, symbol->end);
		if (!kept || symbols[kept - 1].start != symbol->start) {
			if (kept && symbols[kept - 1].sizeless)
				symbols[kept - 1].end =
					TACHO_MIN(symbols[kept - 1].end, symbol->start);
			kept++;
			best_merit = 0;
		} else if (is_better_alias(symbol, &symbols[kept - 1], &best_merit,
					   demangle ? &scratch : NULL)) {
			keep_alias(table, &symbols[kept - 1]);
		} else {
			keep_alias(table, symbol);
			continue;
		}
		memmove(&symbols[kept - 1], symbol, sizeof(*symbol));
	}
	table->symbols.count = kept;
}

static int by_start(const void *a, const void *b)
{
	return TACHO_CMP(((const struct tacho_symbol *)a)->start,
			 ((const struct tacho_symbol *)b)->start);
}

static bool fill_buckets(struct tacho_symtab *table)
{
	const struct tacho_symbol *symbols = table->symbols.items;
	const size_t count = table->symbols.count;
	const uint64_t span = symbols[count - 1].start - symbols[0].start;
	size_t bucket = 0;

	table->first_start = symbols[0].start;
	for (table->bucket_bits = 0; span >> table->bucket_bits > BUCKETS_PER_SYMBOL * count;)
		table->bucket_bits++;
	table->last_bucket = span >> table->bucket_bits;
	table->buckets = reallocarray(NULL, table->last_bucket + 2, sizeof(*table->buckets));
	if (!table->buckets)
		return false;
	for (uint32_t i = 1; i < count; i++)
		while (bucket <= table->last_bucket &&
		       (uint64_t)bucket << table->bucket_bits < symbols[i].start - symbols[0].start)
			table->buckets[bucket++] = i - 1;
	while (bucket < table->last_bucket + 2)
		table->buckets[bucket++] = (uint32_t)count - 1;
	return true;
}

bool tacho_symtab_seal(struct tacho_symtab *table)
{
	const struct tacho_symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count;
	bool overlap = false;

	if (table->buckets)
		return !table->failed;
	tacho_vec_sort(&table->aliases, by_start);
	for (size_t i = 1; i < count; i++)
		overlap |= symbols[i - 1].end > symbols[i].start;
	table->failed |= count && !fill_buckets(table);
	if (table->failed || !overlap)
		return !table->failed;

	table->reach = calloc(count, sizeof(*table->reach));
	for (size_t i = 0; table->reach && i < count; i++)
		table->reach[i] = TACHO_MAX(symbols[i].end, i ? table->reach[i - 1] : 0);
	table->failed = !table->reach;
	return table->reach;
}

/* Among the first `count` symbols, which all start at or before the offset. */
static const struct tacho_symbol *find_back(const struct tacho_symtab *table, size_t count,
					    uint64_t offset)
{
	for (size_t steps = MAX_STEPS_BACK; table->reach && count-- && steps--;) {
		if (table->symbols.items[count].end > offset)
			return &table->symbols.items[count];
		if (table->reach[count] <= offset)
			break;
	}
	return NULL;
}

const struct tacho_symbol *tacho_symtab_find(const struct tacho_symtab *table, uint64_t offset)
{
	if (!table->buckets)
		return NULL;

	const struct tacho_symbol *symbol = tacho_symtab_nearest(table, offset);

	if (offset < symbol->start)
		return NULL;
	return offset < symbol->end ? symbol : tacho_symtab_find_more(table, symbol, offset);
}

const struct tacho_symbol *tacho_symtab_find_more(const struct tacho_symtab *table,
						  const struct tacho_symbol *found, uint64_t offset)
{
	return find_back(table, (size_t)(found - table->symbols.items), offset);
}

const struct tacho_symbol *tacho_symtab_aliases(const struct tacho_symtab *table, uint64_t start,
						size_t *out_count)
{
	const struct tacho_symbol *aliases = table->aliases.items;
	size_t low = 0, high = table->aliases.count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (aliases[middle].start < start)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < table->aliases.count && aliases[high].start == start)
		high++;
	*out_count = high - low;
	return *out_count ? &aliases[low] : NULL;
}
