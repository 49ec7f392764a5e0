// Most of the time is in sum_squares(), in calls that are inlined into it. The rest is in
// libraries, under fill_table().
#include <cstdio>
#include <map>
#include <string>
#include <vector>

static inline unsigned long square(unsigned long value)
{
	return value * value % 1000003 * value % 999983;
}

__attribute__((noipa)) unsigned long sum_squares(const std::vector<unsigned long> &values)
{
	unsigned long sum = 0;

	for (size_t i = 0; i < values.size(); i++)
		sum = square(sum + values[i]);
	return sum;
}

__attribute__((noipa)) size_t fill_table(int count)
{
	std::map<std::string, int> table;

	for (int i = 0; i < count; i++)
		table["a key that is too long to be short " + std::to_string(i * 7919 % count)]++;
	return table.size();
}

int main()
{
	const std::vector<unsigned long> values(200000, 3);
	unsigned long sum = 0;

	for (int round = 0; round < 100; round++)
		sum += sum_squares(values) + fill_table(1000);
	std::printf("%lu\n", sum);
}
