/*
 * region HOW EVENTS N: counts a loop of N instructions with a counter set, and prints the counts.
 *
 * HOW is "user" or "syscall", to read while the set runs; "both", for the same span read each
 * way; "many", to read 1,000 times; "fork", to read in a child; or "threads", for N and 2N at once.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tacho/count.h>

#include "loop.h"

#define ROOM 16

struct job {
	const char *how, *events;
	uint64_t instructions;
	struct tacho_counter_set *set;
	struct tacho_count counts[ROOM];
};

static void check(struct tacho_error *err)
{
	if (err) {
		fprintf(stderr, "%s: %s\n", tacho_error_cause(err), tacho_error_remedy(err));
		exit(1);
	}
}

static void *take(void *context)
{
	struct job *job = context;

	check(tacho_counter_set_read(job->set, job->counts, ROOM));
	return NULL;
}

static void print(const struct job *job)
{
	for (size_t i = 0; i < tacho_counter_set_size(job->set); i++)
		printf("%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %s\n", job->counts[i].value,
		       job->counts[i].raw, job->counts[i].enabled_ns, job->counts[i].running_ns,
		       tacho_counter_set_name(job->set, i));
	if (tacho_counter_set_warning(job->set, 0))
		fprintf(stderr, "%s\n", tacho_error_cause(tacho_counter_set_warning(job->set, 0)));
}

static void *measure(void *context)
{
	struct job *job = context;
	const struct tacho_counter_set_opts opts = {
		sizeof(opts),
		.flags = strcmp(job->how, "syscall") == 0 ? TACHO_COUNTER_SET_NO_USER_READS : 0
	};

	check(tacho_counter_set_open(job->events, &opts, &job->set));
	check(tacho_counter_set_start(job->set));
	run_instructions(1000000);
	check(tacho_counter_set_reset(job->set));
	run_instructions(job->instructions);
	return take(job);
}

int main(int argc, char **argv)
{
	if (argc != 4)
		return 2;

	struct job job = { argv[1], argv[2], .instructions = strtoull(argv[3], NULL, 10) };
	struct job other = { argv[1], argv[2], .instructions = 2 * job.instructions };
	const bool threads = strcmp(job.how, "threads") == 0;
	pthread_t thread = { 0 };
	int status = 0;

	if (threads)
		pthread_create(&thread, NULL, measure, &other);
	measure(&job);
	if (threads) {
		pthread_join(thread, NULL);
		print(&other);
	} else if (strcmp(job.how, "both") == 0) {
		struct job running = job;

		/* A stopped counter can only be read by system call. */
		check(tacho_counter_set_stop(job.set));
		take(&job);
		print(&running);
	} else if (strcmp(job.how, "fork") == 0 && fork() != 0) {
		wait(&status);
		return status != 0;
	}
	for (int i = 0; (strcmp(job.how, "many") == 0 || strcmp(job.how, "fork") == 0) && i < 1000;
	     i++)
		take(&job);
	print(&job);
	tacho_counter_set_close(job.set);
	tacho_counter_set_close(other.set);
	return 0;
}
