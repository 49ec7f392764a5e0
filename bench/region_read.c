/* Prints the nanoseconds that a counter set's read takes, and those of the bare system call. */
#include <stdio.h>
#include <sys/syscall.h>

#include <tacho/count.h>

#include "base/clock.h"
#include "base/macros.h"

#define EVENTS "task-clock:u,page-faults:u,context-switches:u"
#define READS 2000
#define ROUNDS 300

static int open_bare_group(void)
{
	static const uint64_t configs[] = { PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
					    PERF_COUNT_SW_CONTEXT_SWITCHES };
	int leader = -1;

	for (size_t i = 0; i < TACHO_COUNT(configs); i++) {
		struct perf_event_attr attr = { .size = sizeof(attr),
						.type = PERF_TYPE_SOFTWARE,
						.config = configs[i],
						.exclude_kernel = 1,
						.exclude_hv = 1,
						.read_format = PERF_FORMAT_GROUP |
							       PERF_FORMAT_TOTAL_TIME_ENABLED |
							       PERF_FORMAT_TOTAL_TIME_RUNNING };
		int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

		if (fd < 0)
			return -1;
		leader = i ? leader : fd;
	}
	return leader;
}

int main(void)
{
	uint64_t best_ours = UINT64_MAX, best_bare = UINT64_MAX, words[6];
	struct tacho_counter_set *set = NULL;
	struct tacho_count counts[3];
	const int bare = open_bare_group();
	bool failed = bare < 0 || tacho_counter_set_open(EVENTS, NULL, &set) ||
		      tacho_counter_set_start(set);

	for (int round = 0; !failed && round < ROUNDS; round++) {
		const uint64_t start = tacho_clock_ns();

		for (int i = 0; i < READS; i++)
			failed |= tacho_counter_set_read(set, counts, TACHO_COUNT(counts)) != NULL;

		const uint64_t middle = tacho_clock_ns();
		for (int i = 0; i < READS; i++)
			failed |= read(bare, words, sizeof(words)) != sizeof(words);

		const uint64_t end = tacho_clock_ns();
		best_ours = TACHO_MIN(best_ours, middle - start);
		best_bare = TACHO_MIN(best_bare, end - middle);
	}
	tacho_counter_set_close(set);
	if (failed)
		fputs("cannot count; see 'tacho doctor'\n", stderr);
	else
		printf("%f %f\n", (double)best_ours / READS, (double)best_bare / READS);
	return failed;
}
