/* loop N: runs N instructions, and as few others as a program can. */
#include <stdlib.h>

#include "loop.h"

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	run_instructions(strtoull(argv[1], NULL, 10));
	return 0;
}
