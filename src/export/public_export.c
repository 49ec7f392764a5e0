/* Exporting a report that the public API built. */
#include "export/export.h"
#include "report/report.h"

struct tacho_error *tacho_report_export(const struct tacho_report *report, const char *format_name,
					const char *path)
{
	/* Steps of time stand in for exact times, and offsets only make a profile larger. */
	const unsigned optional =
		TACHO_NEED_TIMED_SAMPLES | TACHO_NEED_NO_OFFSETS | TACHO_NEED_TIMELINES;
	const struct tacho_export_format *format = tacho_export_format_of(path);

	if (format_name)
		TACHO_TRY(tacho_export_format_named(format_name, &format));
	if (!format)
		return tacho_error_new(TACHO_ERR_INVALID, "name a format, such as \"folded\"",
				       "the name %s does not say which format to write", path);
	if (format->needs & TACHO_NEED_SPANS)
		return tacho_error_new(
			TACHO_ERR_UNSUPPORTED, "use 'tacho export'",
			"the %s format needs every single wait and call, which a report "
			"does not keep",
			format->name);
	if (format->needs & ~optional & ~report->profile->opts.needs)
		return tacho_error_new(TACHO_ERR_INVALID, "build it with TACHO_REPORT_EXPORTABLE",
				       "the report lacks what the %s format needs", format->name);
	if (!report->tables.count)
		return tacho_error_new(TACHO_ERR_NOT_FOUND, NULL, "the report has no samples");
	return tacho_export(format, report->profile,
			    &(struct tacho_export_opts){ .gzip = tacho_export_path_is_gzip(path) },
			    path);
}
