/* Like a kernel module: code in several sections. It is compiled twice, with two values of UNIT. */
#define JOIN(a, b) a##_##b
#define NAME(a, b) JOIN(a, b)
#define FUNCTION(place, name, n)                                                                   \
	__attribute__((section(place), noinline, used)) static void name(int value)                \
	{                                                                                          \
		twice(value + (n));                                                                \
	}

static volatile int sink;

__attribute__((always_inline)) static inline void once(int value)
{
	while (sink < value)
		sink = sink * 3 + value;
}

__attribute__((always_inline)) static inline void twice(int value)
{
	once(value);
	once(value / 7);
}

FUNCTION(".text", NAME(UNIT, hot), 1)
FUNCTION(".init.text", NAME(UNIT, start), 2)
FUNCTION(".text.unlikely", NAME(UNIT, cold), 3)
FUNCTION(".exit.text", NAME(UNIT, stop), 4)
FUNCTION(".noinstr.text", NAME(UNIT, quiet), 5)
FUNCTION(".text", namesake, __LINE__)
