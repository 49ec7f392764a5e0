// Nearly all the time is in the standard library, called by count_words and by sort_by_mixing.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

__attribute__((noinline)) static size_t count_words(unsigned words)
{
	std::map<std::string, unsigned> counts;

	for (unsigned i = 0; i < words; i++)
		counts["a word too long for the string itself " +
		       std::to_string(i * 7919 % 50021)]++;
	return counts.size();
}

__attribute__((always_inline)) static inline unsigned long mix(unsigned long value)
{
	return ~0UL / (~0UL / (~0UL / (value | 1) + 3) + 5);
}

__attribute__((noinline)) static unsigned long sort_by_mixing(unsigned count)
{
	std::vector<unsigned long> values(count);

	for (unsigned i = 0; i < count; i++)
		values[i] = i * 0x9e3779b97f4a7c15;
	std::sort(values.begin(), values.end(),
		  [](unsigned long a, unsigned long b) { return (mix(a) ^ a) < (mix(b) ^ b); });
	return values[0];
}

int main(int argc, char **)
{
	std::printf("%zu %lu\n", count_words(argc > 1 ? 100 : 400000),
		    sort_by_mixing(argc > 1 ? 300000 : 20000));
}
