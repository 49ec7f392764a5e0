/* Runs a command, and writes its seconds, CPU seconds and peak megabytes. Usage: cost FILE CMD...
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/macros.h"

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
	struct rusage usage;
	int status;

	if (argc < 3)
		return 2;

	const uint64_t start_ns = tacho_clock_ns();
	const pid_t child = fork();
	if (child == 0) {
		execvp(argv[2], argv + 2);
		perror(argv[2]);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0)
		return 1;

	const uint64_t end_ns = tacho_clock_ns();
	FILE *file = fopen(argv[1], "w");
	if (!file)
		return 1;
	fprintf(file, "%.6f %.6f %.1f\n", (double)(end_ns - start_ns) / 1e9,
		seconds(usage.ru_utime) + seconds(usage.ru_stime), (double)usage.ru_maxrss / 1024);
	return fclose(file) || status;
}
