// A program worth profiling: two threads, deep recursion, heavy inlining, libc and libstdc++ calls.
// Usage: workload SECONDS        runs for that long
//        workload -n ROUNDS      does a fixed amount of work, for measuring a recorder's overhead
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace load
{

using Random = std::mt19937;

struct Node {
	virtual ~Node() = default;
	virtual double value() const = 0;
};

struct Leaf : Node {
	std::string text;
	explicit Leaf(Random &random) : text(std::to_string(random() % 1000 / 7.0))
	{
	}
	double value() const override
	{
		return std::strtod(text.c_str(), nullptr);
	}
};

template <class Operation> struct Branch : Node {
	std::unique_ptr<Node> left, right;
	Branch(std::unique_ptr<Node> l, std::unique_ptr<Node> r)
	    : left(std::move(l)), right(std::move(r))
	{
	}
	double value() const override
	{
		return Operation()(left->value(), right->value());
	}
};

std::unique_ptr<Node> grow(Random &random, int depth)
{
	if (depth == 0)
		return std::make_unique<Leaf>(random);
	auto left = grow(random, depth - 1), right = grow(random, depth - 1);
	if (depth % 2)
		return std::make_unique<Branch<std::plus<>>>(std::move(left), std::move(right));
	return std::make_unique<Branch<std::minus<>>>(std::move(left), std::move(right));
}

std::vector<std::string> words(Random &random, int count)
{
	std::vector<std::string> result;
	for (int i = 0; i < count; i++) {
		std::ostringstream word;
		word << "user" << random() % 5000 << "@host" << std::hex << random() % 64
		     << ".example";
		result.push_back(word.str());
	}
	return result;
}

size_t match(const std::vector<std::string> &all)
{
	const std::regex pattern("([a-z]+)([0-9]*[05])@(\\w+)\\.example");
	return std::count_if(all.begin(), all.end(),
			     [&](auto &word) { return std::regex_match(word, pattern); });
}

size_t tally(std::vector<std::string> all)
{
	std::map<std::string, int> ordered;
	std::unordered_map<std::string, int> hashed;
	for (auto &word : all)
		ordered[word] += ++hashed[word];
	std::stable_sort(all.begin(), all.end(),
			 [&](auto &a, auto &b) { return hashed[a] < hashed[b]; });
	return ordered.size() + all.front().size();
}

double round_of_work(Random &random)
{
	auto all = words(random, 2000);
	return match(all) + tally(all) + grow(random, 11)->value();
}

} // namespace load

int main(int argc, char **argv)
{
	using Clock = std::chrono::steady_clock;
	const bool counted = argc == 3 && std::strcmp(argv[1], "-n") == 0;
	if (argc != 2 && !counted) {
		std::fputs("usage: workload SECONDS | workload -n ROUNDS\n", stderr);
		return 2;
	}
	const double amount = std::atof(argv[argc - 1]);
	const auto end = Clock::now() + std::chrono::duration<double>(amount);
	double sums[2] = {};
	auto work = [&](int index) {
		load::Random random(index);
		for (long done = 0; counted ? done < amount : Clock::now() < end; done++)
			sums[index] += load::round_of_work(random);
	};
	std::thread second(work, 1);
	work(0);
	second.join();
	std::printf("%g\n", sums[0] + sums[1]);
}
