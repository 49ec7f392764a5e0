/*
 * summary FILE [SYMBOLS [OUTPUT]]: where and when a recording was made, and the share of each
 * symbol. SYMBOLS is a filter such as "main,work", or "" for all. OUTPUT is a file such as
 * flame.svg, which gets the same samples.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include <tacho/tacho.h>

/* Text from a recording may hold any bytes. */
static void print_field(const char *text)
{
	putchar('\t');
	for (const char *at = text ? text : "?"; *at; at++)
		putchar(iscntrl((unsigned char)*at) ? '?' : *at);
}

static struct tacho_error *print_origin(const struct tacho_stream *stream)
{
	struct tacho_stream_info info = { .size = sizeof(info) };
	struct tacho_error *err = tacho_stream_describe(stream, &info);

	if (err)
		return err;
	printf("libtacho\t%s\nhost", tacho_version());
	print_field(info.hostname);
	print_field(info.os_release);
	print_field(info.arch);
	printf("\ncommand");
	for (size_t i = 0; tacho_stream_command(stream, i); i++)
		print_field(tacho_stream_command(stream, i));
	printf("\nsamples\t%" PRIu64 "\t%" PRIu64 "\nwritten\t%" PRIu64 "\n", info.first_sample_ns,
	       info.last_sample_ns, info.written_unix_ns);
	if (info.reference_unix_ns)
		printf("started\t%" PRIu64 "\n",
		       info.first_sample_ns - info.reference_ns + info.reference_unix_ns);
	return NULL;
}

static struct tacho_error *print_row(struct tacho_report *report, size_t row)
{
	double percent, samples;
	const char *symbol;
	struct tacho_error *err = tacho_report_number(report, 0, row, 0, &percent);

	if (!err)
		err = tacho_report_number(report, 0, row, 1, &samples);
	if (!err)
		err = tacho_report_entry(report, 0, row, 2, &symbol);
	if (err)
		return err;
	printf("row\t%.1f\t%.0f", percent, samples);
	print_field(symbol);
	putchar('\n');
	return NULL;
}

static struct tacho_error *summarize(const char *path, const char *symbols, const char *output)
{
	const struct tacho_report_opts opts = { .size = sizeof(opts),
						.fields = "overhead,sample,symbol",
						.flags = output ? TACHO_REPORT_EXPORTABLE : 0,
						.symbols = symbols };
	struct tacho_stream *stream = NULL;
	struct tacho_report *report = NULL;
	struct tacho_error *err = tacho_stream_open(path, NULL, &stream);

	if (!err)
		err = print_origin(stream);
	if (err) {
		tacho_stream_close(stream);
		return err;
	}
	err = tacho_report_build(stream, &opts, &report);
	for (size_t row = 0; !err && row < tacho_report_row_count(report, 0); row++)
		err = print_row(report, row);
	for (size_t i = 0; !err && tacho_report_warning(report, i); i++) {
		const struct tacho_error *warning = tacho_report_warning(report, i);

		printf("warning\t%s\t%.2f", tacho_warning_kind_name(tacho_warning_kind(warning)),
		       tacho_warning_share(warning));
		print_field(tacho_warning_subject(warning));
		putchar('\n');
	}
	if (!err && output)
		err = tacho_report_export(report, NULL, output);
	tacho_report_free(report);
	return err;
}

int main(int argc, char **argv)
{
	struct tacho_error *err =
		summarize(argc > 1 ? argv[1] : "perf.data", argc > 2 && *argv[2] ? argv[2] : NULL,
			  argc > 3 ? argv[3] : NULL);
	const int status = err != NULL;

	if (err)
		fprintf(stderr, "%s\n", tacho_error_cause(err));
	tacho_error_free(err);
	return status;
}
