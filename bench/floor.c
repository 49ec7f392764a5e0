/* The least that a report can cost: one thread walks a perf.data file and hashes each sample. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/hash.h"

#define DATA_SECTION_WORD 5
#define MAX_HASHED 512 /* raw stacks need only be paged in */
#define BUCKETS (1 << 20)

int main(int argc, char **argv)
{
	const int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0) {
		fputs("usage: floor PERF_DATA\n", stderr);
		return 2;
	}

	const uint64_t *file = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	TACHO_AUTOFREE uint32_t *counts = calloc(BUCKETS, sizeof(*counts));
	uint64_t distinct = 0;
	if (file == MAP_FAILED || !counts)
		return 1;

	const char *at = (const char *)file + file[DATA_SECTION_WORD];
	const char *end = at + file[DATA_SECTION_WORD + 1];
	for (struct perf_event_header header; at < end; at += TACHO_MAX(header.size, 8)) {
		memcpy(&header, at, sizeof(header));
		if (header.type == PERF_RECORD_SAMPLE)
			distinct +=
				!counts[tacho_hash_bytes(at, TACHO_MIN(header.size, MAX_HASHED)) %
					BUCKETS]++;
	}
	printf("%" PRIu64 " buckets used\n", distinct);
	return 0;
}
