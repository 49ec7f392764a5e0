/*
 * A JIT compiler with one function, always at one address. It does what its arguments say:
 *
 *	write=NAME, append=NAME		name the function in its perf map
 *	other=NAME			append a line for another address
 *	spin				run the function for 0.3 s of CPU time
 *	fork				go on in a child, and wait for it
 *	exec				go on in a new program
 *	nobody				become that user
 *	wait				print the pid, and read a line
 *
 * It adds the path of its map to maps.list.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define ADDRESS 0x50000000UL
#define NOBODY 65534

/* Count the argument down, and return. */
#ifdef __aarch64__
static const unsigned code[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const unsigned char code[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

static void add_line(const char *path, const char *mode, const char *line)
{
	FILE *file = fopen(path, mode);

	if (!file || fprintf(file, "%s\n", line) < 0 || fclose(file))
		exit(1);
}

static void name(const char *map, const char *mode, unsigned long address, const char *argument)
{
	char line[256];

	snprintf(line, sizeof(line), "%lx 10 %s", address, strchr(argument, '=') + 1);
	add_line(map, mode, line);
}

static void spin(void)
{
	static char *function;

	if (!function) {
		function = mmap((void *)ADDRESS, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		memcpy(function, code, sizeof(code));
		__builtin___clear_cache(function, function + sizeof(code));
	}
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC * 3 / 10;)
		((void (*)(long))function)(1000000);
}

int main(int argc, char **argv)
{
	char map[64];

	snprintf(map, sizeof(map), "/tmp/perf-%d.map", getpid());
	add_line("maps.list", "a", map);
	for (int i = 1; i < argc; i++) {
		const char *step = argv[i];

		if (strchr(step, '=')) {
			name(map, *step == 'w' ? "w" : "a", ADDRESS + (*step == 'o') * 0x100, step);
		} else if (!strcmp(step, "spin")) {
			spin();
		} else if (!strcmp(step, "fork") && fork()) {
			return wait(NULL) < 0;
		} else if (!strcmp(step, "exec")) {
			argv[i] = argv[0];
			return execv(argv[0], argv + i);
		} else if (!strcmp(step, "nobody") && setuid(NOBODY)) {
			return 1;
		} else if (!strcmp(step, "wait")) {
			dprintf(STDOUT_FILENO, "%d\n", getpid());
			getchar();
		}
	}
	return 0;
}
