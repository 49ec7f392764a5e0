/*
 * Counts events around a region of this program.
 *
 *	cc count.c -ltacho -o count && ./count cycles,instructions
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <tacho/tacho.h>

#define MAX_EVENTS 32

static void show(const char *label, const struct tacho_error *err)
{
	fprintf(stderr, "%s: %s\n", label, tacho_error_cause(err));
	if (tacho_error_remedy(err))
		fprintf(stderr, "  %s\n", tacho_error_remedy(err));
}

static void check(struct tacho_error *err)
{
	if (!err)
		return;
	show("error", err);
	tacho_error_free(err);
	exit(1);
}

static volatile char pages[1000][4096];

/* The region: it touches 1,000 new pages. */
static void work(void)
{
	for (size_t i = 0; i < 1000; i++)
		pages[i][0] = 1;
}

int main(int argc, char **argv)
{
	struct tacho_count counts[MAX_EVENTS];
	struct tacho_counter_set *set;

	check(tacho_counter_set_open(argc > 1 ? argv[1] : "task-clock,page-faults", NULL, &set));
	for (size_t i = 0; tacho_counter_set_warning(set, i); i++)
		show("warning", tacho_counter_set_warning(set, i));

	check(tacho_counter_set_start(set));
	work();
	check(tacho_counter_set_stop(set));

	check(tacho_counter_set_read(set, counts, MAX_EVENTS));
	for (size_t i = 0; i < tacho_counter_set_size(set); i++) {
		if (counts[i].running_ns)
			printf("%12" PRIu64 " %s\n", counts[i].value,
			       tacho_counter_set_name(set, i));
		else
			printf("%12s %s\n", "not counted", tacho_counter_set_name(set, i));
	}
	tacho_counter_set_close(set);
	return 0;
}
