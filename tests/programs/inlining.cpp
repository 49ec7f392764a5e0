// Code with many inlined calls, in every kind of scope.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#define INLINED __attribute__((always_inline)) inline

static volatile unsigned sink;

namespace outer
{
namespace
{
struct Hidden {
	INLINED void method() const
	{
		sink = sink * 3;
	}
};
} // namespace

template <typename T> struct Box {
	INLINED static void fill(T value)
	{
		sink = sink + value;
		Hidden().method();
	}
};
} // namespace outer

int main(int argc, char **argv)
{
	std::vector<std::string> words(argv, argv + argc);
	std::map<std::string, int> ordered;
	std::unordered_map<int, std::vector<double>> by_length;

	std::sort(words.begin(), words.end(),
		  [](const auto &a, const auto &b) { return a.size() < b.size(); });
	for (const auto &word : words) {
		by_length[++ordered[word + "!"]].push_back(word.size());
		outer::Box<int>::fill(argc);
	}
	for (auto &entry : by_length)
		std::stable_sort(entry.second.begin(), entry.second.end());
	std::printf("%zu %zu\n", ordered.size(), by_length.size());
}
