#include "terminal.h"

#include <errno.h>
#include <langinfo.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/file.h"
#include "base/json.h"
#include "kernel/access.h"

#define FULL_BYTES (256 * 1024)
#define OUT_OF_MEMORY "tacho: error: out of memory\n"

/* Messages quote names from recordings, so only their line breaks are taken as they are. */
static void add_lines(struct tacho_text *out, const char *message)
{
	TACHO_AUTOFREE char *copy = strdup(message);

	for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
		tacho_text_name(out, line);
		tacho_text_add(out, rest ? "\n  " : "\n");
	}
}

static void show(const char *label, const char *colour, const struct tacho_error *err)
{
	TACHO_LOCAL(tacho_text) out = { 0 };

	if (cli_has_colour(STDERR_FILENO))
		tacho_text_printf(&out, "tacho: \033[1;%sm%s:\033[0m ", colour, label);
	else
		tacho_text_printf(&out, "tacho: %s: ", label);
	add_lines(&out, tacho_error_cause(err));
	if (tacho_error_remedy(err)) {
		tacho_text_add(&out, "  hint: ");
		add_lines(&out, tacho_error_remedy(err));
	}
	fputs(out.failed ? OUT_OF_MEMORY : tacho_text_string(&out), stderr);
}

int cli_fail(struct tacho_error *err)
{
	if (!err)
		return 0;
	show("error", "31", err);
	/* In a chroot, this is the cause behind many others. */
	if (tacho_error_code(err) != TACHO_ERR_INVALID && tacho_error_errno(err) != ENOENT) {
		TACHO_SCOPED(tacho_error) unmounted = tacho_access_check_mounts();

		if (unmounted)
			cli_warn(unmounted);
	}
	tacho_error_free(err);
	return CLI_EXIT_FAILURE;
}

int cli_misuse(const char *command, struct tacho_error *err)
{
	if (!tacho_error_remedy(err))
		err = tacho_error_advise(err, "see 'tacho %s --help'", command);
	cli_fail(err);
	return CLI_EXIT_USAGE;
}

void cli_warn(const struct tacho_error *warning)
{
	show("warning", "33", warning);
}

void cli_warn_as(const struct tacho_error *warning, bool json)
{
	TACHO_LOCAL(tacho_text) out = { 0 };
	struct tacho_json line = { .text = &out };

	if (!json) {
		cli_warn(warning);
		return;
	}
	tacho_json_open(&line, NULL, '{');
	tacho_json_string(&line, "type", "warning");
	tacho_json_warning(&line, warning);
	tacho_json_end_line(&line);
	fputs(out.failed ? OUT_OF_MEMORY : tacho_text_string(&out), stderr);
}

void cli_show_diagnostics_as(struct tacho_diagnostics *diagnostics, bool json)
{
	tacho_vec_each(warning, &diagnostics->list)
		cli_warn_as(*warning, json);
	tacho_diagnostics_fini(diagnostics);
}

void cli_show_diagnostics(struct tacho_diagnostics *diagnostics)
{
	cli_show_diagnostics_as(diagnostics, false);
}

struct tacho_error *cli_flush(struct tacho_text *out)
{
	return tacho_text_flush(out, STDOUT_FILENO, "the output");
}

struct tacho_error *cli_flush_if_full(struct tacho_text *out)
{
	return out->length >= FULL_BYTES ? cli_flush(out) : NULL;
}

int cli_finish(struct tacho_text *out, struct tacho_error *err)
{
	struct tacho_error *unwritten = cli_flush(out);

	tacho_text_fini(out);
	if (!err)
		return cli_fail(unwritten);
	tacho_error_free(unwritten);
	return cli_fail(err);
}

bool cli_has_colour(int fd)
{
	const char *refused = getenv("NO_COLOR"), *term = getenv("TERM");

	return !(refused && *refused) && term && strcmp(term, "dumb") != 0 && isatty(fd);
}

unsigned cli_terminal_width(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

unsigned cli_terminal_height(int fd)
{
	struct winsize size;

	return ioctl(fd, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
}

bool cli_has_unicode(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

void cli_die_of(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(number);
}
