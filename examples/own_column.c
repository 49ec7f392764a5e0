/* A report with a column of its own: samples by the 4 KiB page of data that they touched. */
#include <inttypes.h>
#include <stdio.h>

#include <tacho/tacho.h>

static uint64_t page_of(void *state, const struct tacho_sample *sample)
{
	(void)state;
	return sample->addr & ~UINT64_C(4095);
}

static void page_entry(void *state, uint64_t page, char *text, size_t size)
{
	(void)state;
	snprintf(text, size, "0x%" PRIx64, page);
}

static struct tacho_error *print_report(const char *path)
{
	const struct tacho_column_spec page = { .size = sizeof(page),
						.name = "page",
						.header = "Data page",
						.value = page_of,
						.entry = page_entry };
	const struct tacho_column_spec *columns[] = { &page };
	const struct tacho_report_opts opts = { .size = sizeof(opts),
						.fields = "sample,page,symbol",
						.columns = columns,
						.column_count = 1 };
	struct tacho_stream *stream;
	struct tacho_report *report = NULL;
	struct tacho_error *err = tacho_stream_open(path, NULL, &stream);

	if (!err)
		err = tacho_report_build(stream, &opts, &report);
	for (size_t table = 0; !err && tacho_report_event(report, table); table++) {
		const char *text;

		err = tacho_report_text(report, table, &text);
		if (!err)
			puts(text);
	}
	tacho_report_free(report);
	return err;
}

/* Try it on: tacho record -e page-faults -c 1 -d -- ls */
int main(int argc, char **argv)
{
	struct tacho_error *err = print_report(argc > 1 ? argv[1] : "perf.data");
	const int status = err != NULL;

	if (err)
		fprintf(stderr, "%s\n", tacho_error_cause(err));
	tacho_error_free(err);
	return status;
}
