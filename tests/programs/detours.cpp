// Control that leaves by an exception, or for a fiber of Boost.Context, by the first argument.
#include <boost/context/fiber.hpp>
#include <ctime>
#include <stdexcept>
#include <string>

extern "C" {
__attribute__((noinline)) void thrower(int number)
{
	const std::string text(40, 'x');

	if (number >= 0)
		throw std::runtime_error(text);
}

__attribute__((noinline)) void middle(int number)
{
	const std::string text(50, 'y');

	try {
		thrower(number);
	} catch (...) {
		throw;
	}
}

__attribute__((noinline)) void catcher(int number)
{
	try {
		middle(number);
	} catch (const std::exception &) {
	}
}

__attribute__((noinline)) void spin()
{
	while (std::clock() < CLOCKS_PER_SEC / 10)
		for (volatile int i = 0; i < 100000; i = i + 1)
			;
}
}

int main(int argc, char **argv)
{
	if (argc > 1 && std::string(argv[1]) == "fiber") {
		boost::context::fiber{ [](boost::context::fiber &&home) {
			spin();
			return std::move(home);
		} }.resume();
	}
	while (argc == 1 && std::clock() < CLOCKS_PER_SEC / 2)
		for (int i = 0; i < 1000; i++)
			catcher(argc);
}
