/* touch_pages STEADY CHANGING: takes so many page faults in each of two functions. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each has its own mark, so that the compiler does not merge them. */
#define TOUCH(name, mark)                                                                          \
	__attribute__((noinline)) static void name(size_t pages)                                   \
	{                                                                                          \
		const size_t size = (size_t)getpagesize();                                         \
		char *memory = mmap(NULL, pages * size, PROT_READ | PROT_WRITE,                    \
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);                           \
                                                                                                   \
		madvise(memory, pages *size, MADV_NOHUGEPAGE);                                     \
		for (size_t page = 0; page < pages; page++)                                        \
			((volatile char *)memory)[page * size] = (mark);                           \
	}

TOUCH(steady, 1)
TOUCH(changing, 2)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 1;
	steady(strtoul(argv[1], NULL, 10));
	changing(strtoul(argv[2], NULL, 10));
	return 0;
}
