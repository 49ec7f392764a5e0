/* Event strings, formulas and tables of events. They run in a directory that seeds.py has filled.
 */
#include <fcntl.h>

#include "base/file.h"
#include "catalog/sets.h"
#include "event/formula.h"
#include "event/inventory.h"
#include "fuzz.h"

#define MAX_PARSED 8

static struct tacho_catalog *catalog_of(const char *cpu, const char *directory)
{
	const struct tacho_catalog_opts opts = { .size = sizeof(opts),
						 .cpu = cpu,
						 .event_dirs = (const char *[]){ directory, NULL },
						 .sysfs = "sysfs",
						 .tracefs = "tracefs" };
	struct tacho_catalog *catalog = NULL;

	fuzz_ok(tacho_catalog_new(&opts, &catalog));
	return catalog;
}

static void parse(struct tacho_catalog *catalog, const char *text, unsigned flags)
{
	struct tacho_event_list *list = tacho_event_list_new();

	fuzz_ok(tacho_event_list_parse(list, catalog, text, flags));
	for (size_t i = 0; i < tacho_event_list_count(list); i++)
		fuzz_read(tacho_event_list_at(list, i)->name);
	tacho_event_list_free(list);
}

/* The first byte chooses the CPU and the flags. */
FUZZ_TARGET(events)
{
	static const char *const cpus[] = { NULL, "p3", "p4", "k7" };
	static struct tacho_catalog *catalogs[TACHO_COUNT(cpus)]; /* slow to load, so kept */
	struct tacho_oprofile_event event;

	if (!size)
		return;

	const unsigned flags = data[0] & 4 ? TACHO_PARSE_COUNTING : 0;
	TACHO_AUTOFREE char *text = fuzz_string_of(data + 1, size - 1);
	const size_t cpu = data[0] % TACHO_COUNT(cpus);
	if (!catalogs[cpu])
		catalogs[cpu] = catalog_of(cpus[cpu], NULL);
	if (!catalogs[cpu])
		abort();
	parse(catalogs[cpu], text, flags);
	fuzz_ok(tacho_oprofile_parse(text, flags, &event));
}

static bool knows(void *context, const char *name)
{
	(void)context;
	return strcmp(name, "page-faults") == 0;
}

static double value_of(void *context, const struct tacho_formula *named)
{
	(void)context;
	return (double)strlen(named->name) - 1;
}

FUZZ_TARGET(formula)
{
	TACHO_AUTOFREE char *text = fuzz_string_of(data, size);
	TACHO_LOCAL(tacho_arena) arena = { 0 };
	struct tacho_formula *formula;

	if (fuzz_ok(tacho_formula_parse(text, knows, NULL, &arena, &formula)))
		tacho_formula_value(formula, value_of, NULL);
}

/* Form feeds divide the input among the files. */
static void write_files(const char *const *paths, const uint8_t *data, size_t size)
{
	for (; *paths; paths++) {
		const uint8_t *end = memchr(data, '\f', size);
		const size_t length = end ? (size_t)(end - data) : size;
		TACHO_AUTOCLOSE int fd =
			open(*paths, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

		if (!fuzz_ok(tacho_file_write(fd, data, length, *paths)))
			abort();
		data += length + (end != NULL);
		size -= length + (end != NULL);
	}
}

struct names {
	const char *list[MAX_PARSED];
	size_t count;
};

static struct tacho_error *note_name(void *state, const struct tacho_item *item)
{
	struct names *names = state;

	fuzz_read(item->event->description);
	if (names->count < MAX_PARSED)
		names->list[names->count++] = item->event->name;
	return NULL;
}

static void use_tables(const char *cpu, const char *directory)
{
	TACHO_SCOPED(tacho_catalog) catalog = catalog_of(cpu, directory);
	const struct tacho_catalog_metric *metrics;
	const struct tacho_event_sets *sets;
	struct names names = { 0 };
	size_t count;

	if (!catalog || !fuzz_ok(tacho_catalog_tables(catalog, &sets)))
		return;
	tacho_vec_each(set, sets)
		fuzz_ok(tacho_inventory_visit_set(catalog, *set, note_name, &names));
	for (size_t i = 0; i < names.count; i++)
		parse(catalog, names.list[i], TACHO_PARSE_COUNTING);
	fuzz_ok(tacho_catalog_metrics(catalog, &metrics, &count));
}

FUZZ_TARGET(oprofile_tables)
{
	write_files((const char *[]){ "oprofile/i386/fuzz/events", "oprofile/i386/fuzz/unit_masks",
				      NULL },
		    data, size);
	use_tables("i386/fuzz", "oprofile");
}

FUZZ_TARGET(vendor_tables)
{
	write_files((const char *[]){ "vendor/mapfile.csv", "vendor/fuzz/events.json", NULL }, data,
		    size);
	use_tables("GenuineIntel-6-6A", "vendor");
}
