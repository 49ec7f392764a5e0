// Exceptions through timed functions. Build it with -O2.
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "timed.h"

namespace app
{
static volatile int sink;

// The innermost throws, and the call at depth 2 catches.
APART void parse(int depth)
{
	const std::string needs_cleanup(100, 'x');

	mark();
	if (!depth)
		throw std::runtime_error(needs_cleanup);
	try {
		parse(depth - 1);
	} catch (const std::runtime_error &) {
		if (depth != 2)
			throw;
	}
	mark();
}

APART static void fail_if_odd(int number)
{
	mark();
	if (number % 2)
		throw number;
}

static void (*volatile hook)(int) = fail_if_odd;

// Its caller's handler goes on at the place to which it would have returned.
APART void dispatch(int number)
{
	mark();
	hook(number);
}
} // namespace app

int main()
{
	for (int i = 0; i < 6; i++) {
		TIMED("app::parse", app::parse(2));

		const uint64_t before_ns = now_ns();
		const unsigned first = mark_count;
		try {
			app::dispatch(i);
		} catch (int) {
		}
		if (i % 2 == 0)
			say("app::dispatch", before_ns, first);
	}
}
