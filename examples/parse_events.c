/*
 * Embeds the event parser: builds objects of its own from a string in any of the three syntaxes.
 *
 *	parse_events '{task-clock,faults:u}' cpu-clock:100000:0:0:1
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tacho/event.h>

struct counter {
	struct counter *older;
	const struct counter *leader;
	struct perf_event_attr attr;
	char name[];
};

static struct tacho_error *create(void *state, const struct tacho_event *event)
{
	struct counter **newest = state;
	size_t name_size = strlen(event->name) + 1;

	/* The factory's own errors end the parse, and reach its caller. */
	if (event->kind != TACHO_EVENT_COUNTER && event->kind != TACHO_EVENT_TRACEPOINT)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, NULL, "%s takes more than an attr",
				       event->name);

	struct counter *counter = calloc(1, sizeof(*counter) + name_size);
	if (!counter)
		return tacho_error_new(TACHO_ERR_NO_MEMORY, NULL, "out of memory");
	/* The event is gone once this returns. Its attr may be of another kernel's size. */
	memcpy(&counter->attr, event->attr,
	       event->attr->size < sizeof(counter->attr) ? event->attr->size
							 : sizeof(counter->attr));
	memcpy(counter->name, event->name, name_size);
	counter->older = *newest;
	counter->leader = event->leader != event->index && *newest ? (*newest)->leader : counter;
	*newest = counter;
	return NULL;
}

static void discard(void *state, size_t count)
{
	for (struct counter **newest = state; count && *newest; count--) {
		struct counter *counter = *newest;

		*newest = counter->older;
		free(counter);
	}
}

static void print(const struct counter *counter)
{
	if (!counter)
		return;
	print(counter->older);
	printf("%s: type %u, config 0x%llx, period %llu, led by %s\n", counter->name,
	       counter->attr.type, counter->attr.config, counter->attr.sample_period,
	       counter->leader->name);
}

int main(int argc, char **argv)
{
	const struct tacho_event_factory factory = { sizeof(factory), create, discard };
	struct tacho_catalog *catalog = NULL;
	struct counter *newest = NULL;
	struct tacho_error *err = tacho_catalog_new(NULL, &catalog);

	for (int i = 1; !err && i < argc; i++)
		err = tacho_event_parse(catalog, argv[i], 0, &factory, &newest);
	tacho_catalog_free(catalog);
	print(newest);
	discard(&newest, SIZE_MAX);
	if (!err)
		return 0;
	fprintf(stderr, "%s\n", tacho_error_cause(err));
	if (tacho_error_remedy(err))
		fprintf(stderr, "%s\n", tacho_error_remedy(err));
	tacho_error_free(err);
	return 1;
}
