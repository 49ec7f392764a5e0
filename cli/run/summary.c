#include "run/summary.h"

#include <math.h>

#include "base/clock.h"
#include "terminal.h"
#include "units.h"

#define USUAL_WIDTH 90
#define USUAL_HEIGHT 40
#define MIN_WIDTH 40
#define ROOMY_WIDTH 70
#define MAX_WIDTH 110
#define PROMPT_LINES 2
#define MIN_ROWS 2
#define MAX_PATH_ROWS 8
#define BAR_CELLS 10
#define WITH_CALLEES " with callees"
/* Shares that are this close, in percent, are not told apart. */
#define SAME_SHARE 1.0

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define YELLOW "1;33"
#define ORANGE "33"
#define CYAN "36"

enum summary_section {
	FUNCTIONS,
	OWN_FUNCTIONS,
	LINES,
	CRITICAL,
	WAITS,
	PATH,
	SECTIONS
};

struct summary_printer {
	const struct run_summary *summary;
	struct tacho_text *out;
	size_t width, column;
	bool colour, unicode;
	size_t rows[SECTIONS]; /* the maximum of each */
	struct tacho_text scratch;
};

static size_t width_of(const char *text)
{
	return tacho_text_width(text, strlen(text));
}

/* Text that is safe for a terminal, unclipped. */
static void put(struct summary_printer *printer, const char *style, const char *text)
{
	if (printer->colour && style && *text)
		tacho_text_printf(printer->out, "\033[%sm%s\033[m", style, text);
	else
		tacho_text_add(printer->out, text);
	printer->column += width_of(text);
}

static void put_scratch(struct summary_printer *printer, const char *style)
{
	put(printer, style, tacho_text_string(&printer->scratch));
	printer->scratch.length = 0;
}

static void put_clipped(struct summary_printer *printer, const char *style, const char *text,
			size_t end)
{
	tacho_text_add(&printer->scratch, text);
	cli_clip(&printer->scratch, 0, end - TACHO_MIN(end, printer->column));
	put_scratch(printer, style);
}

static void pad(struct summary_printer *printer, size_t column)
{
	tacho_text_repeat(printer->out, ' ', (ptrdiff_t)column - (ptrdiff_t)printer->column);
	printer->column = TACHO_MAX(printer->column, column);
}

static void end_line(struct summary_printer *printer)
{
	tacho_text_char(printer->out, '\n');
	printer->column = 0;
}

/* The scratch text, as one of a list that takes as many lines as it needs. */
static void put_fact(struct summary_printer *printer, const char *style)
{
	const char *between = printer->unicode ? " · " : " | ";

	if (printer->column + width_of(between) + width_of(tacho_text_string(&printer->scratch)) >
		    printer->width &&
	    printer->column)
		end_line(printer);
	if (printer->column)
		put(printer, DIM, between);
	pad(printer, 2);
	put_scratch(printer, style);
}

static void put_time(struct summary_printer *printer, const char *style, uint64_t ns,
		     const char *what)
{
	cli_add_time(&printer->scratch, ns);
	tacho_text_add(&printer->scratch, what);
	put_fact(printer, style);
}

static void put_count(struct summary_printer *printer, uint64_t count, const char *one,
		      const char *many)
{
	cli_add_counted(&printer->scratch, count, one, many);
	put_fact(printer, NULL);
}

static double seconds(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void add_times(struct summary_printer *printer)
{
	const struct run_summary *summary = printer->summary;
	const struct rusage *usage = summary->usage;
	const uint64_t cpu_ns = summary->totals.counts[RUN_CPU_NS];
	const uint64_t *states = summary->findings->by_state;

	put_time(printer, BOLD, summary->elapsed_ns, " elapsed");
	if (summary->totals.known[RUN_CPU_NS]) {
		cli_add_time(&printer->scratch, cpu_ns);
		tacho_text_add(&printer->scratch, " on the CPU");
		/* The kernel shares time out by the tick, which says little of a short run. */
		if (usage && seconds(usage->ru_utime) + seconds(usage->ru_stime) >= 0.1)
			tacho_text_printf(
				&printer->scratch, ", %.0f%% in the kernel",
				100 * seconds(usage->ru_stime) /
					(seconds(usage->ru_utime) + seconds(usage->ru_stime)));
		put_fact(printer, NULL);
	}
	if (states[TACHO_SLEEPING])
		put_time(printer, NULL, states[TACHO_SLEEPING], " sleeping");
	if (states[TACHO_RUNNABLE])
		put_time(printer, NULL, states[TACHO_RUNNABLE], " runnable");
	if (states[TACHO_PREEMPTED])
		put_time(printer, NULL, states[TACHO_PREEMPTED], " preempted");
	if (usage && usage->ru_maxrss) {
		cli_add_size(&printer->scratch, (uint64_t)usage->ru_maxrss * 1024);
		tacho_text_add(&printer->scratch, " at peak");
		put_fact(printer, NULL);
	}
	end_line(printer);
}

static void add_counters(struct summary_printer *printer)
{
	const struct run_summary *summary = printer->summary;
	const uint64_t *counts = summary->totals.counts;
	const bool *known = summary->totals.known;

	tacho_vec_each(event, &summary->profile->events) {
		if (!event->all.count)
			continue;
		cli_add_counted(&printer->scratch, event->all.count, "sample of ", "samples of ");
		tacho_text_name(&printer->scratch, event->name);
		put_fact(printer, NULL);
	}
	if (known[RUN_INSTRUCTIONS] && counts[RUN_INSTRUCTIONS]) {
		cli_add_counted(&printer->scratch, counts[RUN_INSTRUCTIONS], "instruction",
				"instructions");
		if (counts[RUN_CYCLES])
			tacho_text_printf(&printer->scratch, ", %.2f per cycle",
					  (double)counts[RUN_INSTRUCTIONS] /
						  (double)counts[RUN_CYCLES]);
		put_fact(printer, NULL);
	}
	if (known[RUN_FAULTS])
		put_count(printer, counts[RUN_FAULTS], "page fault", "page faults");
	if (known[RUN_SWITCHES] || summary->usage)
		put_count(printer,
			  known[RUN_SWITCHES] ? counts[RUN_SWITCHES]
					      : (uint64_t)(summary->usage->ru_nvcsw +
							   summary->usage->ru_nivcsw),
			  "context switch", "context switches");
	if (printer->column)
		end_line(printer);
}

static void add_title(struct summary_printer *printer)
{
	const struct run_summary *summary = printer->summary;
	const size_t ending = printer->width - width_of(summary->ending);

	put_clipped(printer, BOLD, summary->title, ending - 3);
	put(printer, NULL, " ");
	while (printer->column + printer->scratch.length / (printer->unicode ? 3 : 1) + 1 <
		       ending &&
	       !printer->scratch.failed)
		tacho_text_add(&printer->scratch, printer->unicode ? "─" : "-");
	put_scratch(printer, DIM);
	put(printer, NULL, " ");
	put(printer, summary->went_wrong ? RED : DIM, summary->ending);
	end_line(printer);
}

static void add_heading(struct summary_printer *printer, const char *heading, const char *aside)
{
	end_line(printer);
	put(printer, BOLD, heading);
	if (aside) {
		put(printer, NULL, "  ");
		put_clipped(printer, DIM, aside, printer->width);
	}
	end_line(printer);
}

static void put_share(struct summary_printer *printer, const char *style, double share)
{
	tacho_text_printf(&printer->scratch, " %5.1f%%", share);
	put_scratch(printer, style);
}

static void put_bar(struct summary_printer *printer, double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	const size_t end = printer->column + 1 + BAR_CELLS + 1;
	long left = lround(TACHO_MIN(share, 100) / 100 * BAR_CELLS * 8);

	tacho_text_char(&printer->scratch, ' ');
	for (left = TACHO_MAX(left, 1); left > 0; left -= 8)
		tacho_text_add(&printer->scratch, printer->unicode ? eighths[TACHO_MIN(left, 8)]
						  : left >= 4	   ? "#"
								   : "");
	put_scratch(printer, ORANGE);
	pad(printer, end);
}

static bool calls_much(const struct run_row *function)
{
	return function->with_callees >= function->share + SAME_SHARE;
}

static void add_rows(struct summary_printer *printer, const struct run_list *list, size_t count,
		     enum summary_section section)
{
	size_t names = 0, details = 0, aside = 0;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++) {
		names = TACHO_MAX(names, width_of(list->items[i].name));
		details = TACHO_MAX(details, width_of(list->items[i].detail));
		if (calls_much(&list->items[i]) && printer->width >= ROOMY_WIDTH)
			aside = strlen(" 100.0%" WITH_CALLEES);
	}
	for (const struct run_row *item = list->items; item < list->items + count; item++) {
		put_share(printer, NULL, item->share);
		if (printer->width >= ROOMY_WIDTH)
			put_bar(printer, item->share);
		else
			put(printer, NULL, "  ");

		const size_t end = printer->width - aside;
		const size_t room = end - printer->column - 2;
		const size_t for_details =
			TACHO_MIN(details, TACHO_MAX(room / (section == LINES ? 2 : 3),
						     room - TACHO_MIN(names, room)));
		const size_t after_name = printer->column + TACHO_MIN(names, room - for_details);

		put_clipped(printer,
			    section == LINES	  ? CYAN
			    : item == list->items ? BOLD
						  : NULL,
			    item->name, after_name);
		pad(printer, *item->detail ? after_name + 2 : 0);
		put_clipped(printer, section == LINES ? NULL : DIM, item->detail, end);
		if (aside && calls_much(item)) {
			pad(printer, TACHO_MIN(end, after_name + 2 + details));
			put_share(printer, DIM, item->with_callees);
			put(printer, DIM, WITH_CALLEES);
		}
		end_line(printer);
	}
}

static void add_list(struct summary_printer *printer, const struct run_list *list,
		     enum summary_section section)
{
	add_rows(printer, list, TACHO_MIN(list->count, printer->rows[section]), section);
}

/* Where the row of the path that starts with this frame ends. */
static size_t path_row_end(const struct run_list *path, size_t start)
{
	size_t end = start + 1;

	while (end < path->count && path->items[start].share - path->items[end].share < SAME_SHARE)
		end++;
	return end;
}

static size_t path_rows(const struct run_list *path)
{
	size_t rows = 0;

	for (size_t at = 0; at < path->count; at = path_row_end(path, at))
		rows++;
	return rows;
}

/* If the frames do not all fit, the first and as many of the last as do. */
static void put_frames(struct summary_printer *printer, const struct run_row *frames, size_t count,
		       bool ends_path)
{
	const char *arrow = printer->unicode ? " › " : " > ";
	const char *gap = printer->unicode ? " › …" : " > ...";
	const size_t room = printer->width - printer->column;
	size_t needed = 0, resume = 1;

	for (size_t i = 0; i < count; i++)
		needed += width_of(frames[i].name) + width_of(frames[i].detail) +
			  (i ? width_of(arrow) : 0);
	for (; resume + 1 < count && needed + (resume > 1 ? width_of(gap) : 0) > room; resume++)
		needed -= width_of(frames[resume].name) + width_of(frames[resume].detail) +
			  width_of(arrow);
	for (size_t i = 0; i < count; i = i ? i + 1 : resume) {
		const bool crowded = !i && count > 1 && needed + width_of(gap) > room;

		put_clipped(printer, DIM, i == resume && resume > 1 ? gap : "", printer->width);
		put_clipped(printer, DIM, i ? arrow : "", printer->width);
		put_clipped(printer, ends_path && i + 1 == count ? BOLD : NULL, frames[i].name,
			    crowded && needed > room ? printer->column + room / 3 : printer->width);
		put_clipped(printer, DIM, frames[i].detail, printer->width);
	}
}

/* A row's share is that of its first frame. With too many rows, those after the first are left out.
 */
static void add_path(struct summary_printer *printer)
{
	const struct run_list *path = &printer->summary->rows->path;
	size_t surplus = path_rows(path) - TACHO_MIN(path_rows(path), printer->rows[PATH]);

	for (size_t start = 0, end, row = 0; start < path->count; start = end, row++) {
		const bool skips = row && surplus;

		for (; row && surplus; surplus--)
			start = path_row_end(path, start);
		end = path_row_end(path, start);
		put_share(printer, NULL, path->items[start].share);
		pad(printer, printer->column + (row ? row : 1));
		if (row)
			put(printer, DIM, printer->unicode ? "└ " : "` ");
		if (skips)
			put(printer, DIM, printer->unicode ? "… › " : "... > ");
		put_frames(printer, path->items + start, end - start, end == path->count);
		end_line(printer);
	}
}

/* The scratch text, broken between words. */
static void put_wrapped(struct summary_printer *printer, const char *style)
{
	TACHO_LOCAL(tacho_text) text = printer->scratch;
	const size_t indent = printer->column;

	printer->scratch = (struct tacho_text){ .failed = text.failed };
	for (const char *rest = tacho_text_string(&text); *rest; rest += strspn(rest, " ")) {
		const size_t length = cli_wrap(rest, printer->width - indent);

		pad(printer, indent);
		tacho_text_append(&printer->scratch, rest, length);
		put_scratch(printer, style);
		end_line(printer);
		rest += length;
	}
}

static void add_warning(struct summary_printer *printer, const char *label, const char *style,
			const char *message)
{
	put(printer, style, label);
	pad(printer, strlen("warning: "));
	tacho_text_name(&printer->scratch, message);
	put_wrapped(printer, NULL);
}

static void add_diagnostics(struct summary_printer *printer)
{
	if (printer->summary->profile->diagnostics.list.count)
		end_line(printer);
	tacho_vec_each(warning, &printer->summary->profile->diagnostics.list) {
		add_warning(printer, "warning:", YELLOW, tacho_error_cause(*warning));
		if (tacho_error_remedy(*warning))
			add_warning(printer, "   hint:", DIM, tacho_error_remedy(*warning));
	}
}

/* As a shell would take it back. */
static void add_quoted(struct tacho_text *out, const char *word)
{
	TACHO_LOCAL(tacho_text) quoted = { 0 };

	cli_add_shell_word(&quoted, word);
	tacho_text_name(out, tacho_text_string(&quoted));
	out->failed |= quoted.failed;
}

static void add_files(struct summary_printer *printer)
{
	const struct run_summary *summary = printer->summary;
	const size_t indent = strlen("Recording  ");

	end_line(printer);
	if (summary->page) {
		put(printer, BOLD, "Page");
		pad(printer, indent);
		tacho_text_name(&printer->scratch, summary->page);
		put_scratch(printer, CYAN);
		put(printer, DIM, "  open it in a web browser, for the flame graph");
		end_line(printer);
	}
	put(printer, BOLD, "Recording");
	pad(printer, indent);
	tacho_text_name(&printer->scratch, summary->recording);
	put_scratch(printer, CYAN);
	tacho_text_add(&printer->scratch, "  ");
	cli_add_size(&printer->scratch, summary->recording_bytes);
	if (summary->findings->event) {
		tacho_text_add(&printer->scratch, "; explore it with: tacho report");
		if (strcmp(summary->recording, "perf.data") != 0) {
			tacho_text_add(&printer->scratch, " -i ");
			add_quoted(&printer->scratch, summary->recording);
		}
	}
	put_scratch(printer, DIM);
	end_line(printer);
}

static void put_part(struct summary_printer *printer, uint64_t ns, const char *what)
{
	const double percent = 100 * (double)ns / (double)printer->summary->elapsed->ns;

	if (percent < 0.5) {
		printer->scratch.length = 0;
		return;
	}
	tacho_text_printf(&printer->scratch, "%.0f%%%s", percent, what);
	put_fact(printer, NULL);
}

static void add_critical_path(struct summary_printer *printer)
{
	const uint64_t *states = printer->summary->elapsed->ns_by_state;
	const struct run_rows *rows = printer->summary->rows;
	struct run_list shown = { 0 };

	add_heading(printer, "Critical path", "what the elapsed time went on");
	put_part(printer, states[TACHO_ON_CPU], " running");
	put_part(printer, states[TACHO_SLEEPING], " sleeping");
	put_part(printer, states[TACHO_RUNNABLE] + states[TACHO_PREEMPTED], " waiting for a CPU");
	end_line(printer);
	if (printer->summary->elapsed->threads == 1)
		return;
	printer->scratch.failed |=
		!run_rows_abridge(rows, &rows->critical, printer->rows[CRITICAL], &shown);
	add_rows(printer, &shown, shown.count, CRITICAL);
	tacho_vec_fini(&shown);
}

/* A lone thread's waits are those of the path. */
static void add_waits(struct summary_printer *printer)
{
	const struct run_rows *rows = printer->summary->rows;
	const bool alone = printer->summary->elapsed->threads == 1;
	struct run_list shown = { 0 };

	if (alone)
		printer->scratch.failed |=
			!run_rows_abridge(rows, &rows->waits, printer->rows[WAITS], &shown);
	if (shown.count || rows->waits.count)
		add_heading(printer, "Longest waits",
			    rows->critical.count
				    ? "beside that path; shares are of the elapsed time"
				    : "shares are of the elapsed time");
	if (alone)
		add_rows(printer, &shown, shown.count, WAITS);
	else
		add_list(printer, &rows->waits, WAITS);
	tacho_vec_fini(&shown);
}

/* Beyond two, the numbers of threads are grouped by powers of two. */
static void add_parallelism(struct summary_printer *printer)
{
	const struct tacho_elapsed *elapsed = printer->summary->elapsed;
	const size_t levels = elapsed->ns_by_level.count;
	TACHO_LOCAL(tacho_text) aside = { 0 };
	double running_ns = 0;

	for (size_t level = 0; level < levels; level++)
		running_ns += (double)level * (double)elapsed->ns_by_level.items[level];
	tacho_text_printf(&aside, "%.1f on average, of ", running_ns / (double)elapsed->ns);
	cli_add_count(&aside, elapsed->threads);
	add_heading(printer, "Threads running", tacho_text_string(&aside));
	for (size_t first = 0, last; first < levels; first = last + 1) {
		uint64_t ns = 0;

		last = TACHO_MIN(first > 2 ? 2 * (first - 1) : first, levels - 1);
		for (size_t level = first; level <= last; level++)
			ns += elapsed->ns_by_level.items[level];
		if (last > first)
			tacho_text_printf(&printer->scratch, "%zu to %zu for ", first, last);
		else if (first)
			tacho_text_printf(&printer->scratch, "%zu for ", first);
		else
			tacho_text_add(&printer->scratch, "none for ");
		put_part(printer, ns, printer->column ? "" : " of the time");
	}
	end_line(printer);
}

static void add_all(struct summary_printer *printer)
{
	const struct run_rows *rows = printer->summary->rows;
	const struct tacho_findings *findings = printer->summary->findings;
	const struct tacho_elapsed *elapsed = printer->summary->elapsed;

	end_line(printer);
	add_title(printer);
	add_times(printer);
	add_counters(printer);
	if (elapsed->has_path)
		add_critical_path(printer);
	if (elapsed->threads > 1 && elapsed->ns)
		add_parallelism(printer);
	add_waits(printer);
	if (rows->functions.count) {
		add_heading(printer,
			    printer->summary->profile->opts.stack_filter.own_code
				    ? "Hottest in your code"
				    : "Hottest functions",
			    findings->event->wall && !findings->with_waits
				    ? "shares are of the time on the CPU"
				    : NULL);
		add_list(printer, &rows->functions, FUNCTIONS);
	}
	if (rows->own_functions.count) {
		add_heading(printer, "Hottest in your code",
			    "with the libraries and the kernel that it calls");
		add_list(printer, &rows->own_functions, OWN_FUNCTIONS);
	}
	if (rows->lines.count) {
		add_heading(printer, "Hottest lines", NULL);
		add_list(printer, &rows->lines, LINES);
	}
	if (rows->path.count) {
		add_heading(printer, findings->with_waits ? "Longest path" : "Hottest path", NULL);
		add_path(printer);
	}
	add_diagnostics(printer);
	add_files(printer);
}

/* Take a row from the longest section; false if all are as short as they can be. */
static bool shorten(struct summary_printer *printer)
{
	size_t *longest = printer->rows;

	for (size_t *rows = printer->rows; rows < printer->rows + SECTIONS; rows++)
		longest = *rows + (rows != printer->rows) > *longest ? rows : longest;
	if (*longest <= MIN_ROWS) {
		longest = &printer->rows[FUNCTIONS];
		if (*longest <= MIN_ROWS + 1)
			return false;
	}
	--*longest;
	return true;
}

void run_summary_text(const struct run_summary *summary, int fd, struct tacho_text *out)
{
	const struct run_rows *rows = summary->rows;
	const size_t width = cli_terminal_width(fd), height = cli_terminal_height(fd);
	const size_t start = out->length;
	struct summary_printer printer = {
		.summary = summary,
		.out = out,
		.width =
			width ? TACHO_MAX(TACHO_MIN(width - 1, MAX_WIDTH), MIN_WIDTH) : USUAL_WIDTH,
		.colour = cli_has_colour(fd),
		.unicode = cli_has_unicode(),
		.rows = { [FUNCTIONS] = rows->functions.count,
			  [OWN_FUNCTIONS] =
				  TACHO_MIN(rows->own_functions.count, TACHO_MAX_FINDINGS / 2),
			  [LINES] = TACHO_MIN(rows->lines.count, TACHO_MAX_FINDINGS / 2),
			  [CRITICAL] = TACHO_MIN(rows->critical.count, TACHO_MAX_FINDINGS / 2),
			  [WAITS] = TACHO_MIN(rows->waits.count, TACHO_MAX_FINDINGS / 2),
			  [PATH] = TACHO_MIN(path_rows(&rows->path), MAX_PATH_ROWS) },
	};
	size_t lines;

	do {
		out->length = start;
		add_all(&printer);
		lines = PROMPT_LINES;
		for (size_t i = start; i < out->length; i++)
			lines += out->bytes[i] == '\n';
	} while (lines - 1 > (height ? height : USUAL_HEIGHT) && shorten(&printer));
	out->failed |= printer.scratch.failed;
	tacho_text_fini(&printer.scratch);
}
