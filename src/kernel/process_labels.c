#include "kernel/process_labels.h"

#include <limits.h>
#include <strings.h>

#define CONTAINER_ID_LENGTH 64
#define MAX_TITLE_WORDS 6
#define MAX_TITLE_BYTES 96
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

struct placement {
	char container[CONTAINER_ID_LENGTH + 1], unit[NAME_MAX + 1];
};

static bool has_suffix(const char *name, const char *suffix)
{
	return strlen(name) > strlen(suffix) &&
	       strcmp(name + strlen(name) - strlen(suffix), suffix) == 0;
}

/* Runtimes write "ID", or such as "docker-ID.scope". conmon only watches a container. */
static const char *container_id_in(const char *name)
{
	const char *dash = strrchr(name, '-'), *id = dash ? dash + 1 : name;

	return strspn(id, "0123456789abcdef") == CONTAINER_ID_LENGTH && !strstr(name, "conmon")
		       ? id
		       : NULL;
}

/* The innermost of each counts. systemd starts every service from init.scope, and then moves it. */
static void take_directory(const char *name, bool of_systemd, struct placement *out)
{
	const char *id = container_id_in(name);

	if (id) {
		memcpy(out->container, id, CONTAINER_ID_LENGTH);
		if (of_systemd)
			*out->unit = '\0';
	} else if (of_systemd && strcmp(name, "init.scope") != 0 &&
		   (has_suffix(name, ".service") || has_suffix(name, ".scope"))) {
		memcpy(out->unit, name, strlen(name) + 1);
	}
}

/* Each line is "NUMBER:CONTROLLERS:PATH". */
void tacho_labels_of_cgroups(const char *cgroups, struct tacho_text *set)
{
	struct placement placement = { "", "" };

	for (const char *at = cgroups; *at; at += *at == '\n') {
		const char *controllers = at + strcspn(at, ":\n");
		const bool of_systemd = tacho_starts_with(controllers, "::") ||
					tacho_starts_with(controllers, ":name=systemd:");

		for (at += strcspn(at, "/\n"); *at == '/'; at += strcspn(at, "/\n")) {
			const size_t length = strcspn(++at, "/\n");
			char name[NAME_MAX + 1] = "";

			memcpy(name, at, length <= NAME_MAX ? length : 0);
			take_directory(name, of_systemd, &placement);
		}
	}
	tacho_labels_add(set, TACHO_LABEL_CONTAINER, placement.container);
	tacho_labels_add(set, TACHO_LABEL_UNIT, placement.unit);
}

static bool is_role(const char *word, size_t length)
{
	static const char *const roles[] = { "arbiter",	 "cache",     "child",	"cluster",
					     "listener", "loader",    "main",	"manager",
					     "master",	 "monitor",   "parent", "pool",
					     "process",	 "scheduler", "server", "supervisor",
					     "worker",	 "writer" };

	for (size_t i = 0; i < TACHO_COUNT(roles); i++)
		if (strlen(roles[i]) == length && strncasecmp(word, roles[i], length) == 0)
			return true;
	return false;
}

/*
 * A title may hold anything, and it leaves the machine, so only words of a known meaning are kept.
 * PostgreSQL's are a cluster's name and a colon, and then a role, or a user and a database; the
 * client's address, which has brackets, comes before any query. Others' are roles and pools' names.
 */
static bool is_part_of_role(const char *word, size_t length, const char *title, size_t words)
{
	const bool is_name = length && strspn(word, NAME_CHARACTERS) == length;

	if (tacho_starts_with(title, "postgres: "))
		return is_name || (words == 1 && word[length - 1] == ':' &&
				   strspn(word, NAME_CHARACTERS "./") == length - 1);
	return is_role(word, length) ||
	       (words == 2 && is_name && tacho_starts_with(strchr(title, ' '), " pool "));
}

void tacho_labels_of_title(const char *argument, struct tacho_text *set)
{
	const size_t name_length = strspn(argument, NAME_CHARACTERS ".") + 1;
	size_t end = name_length;

	if (name_length < 2 || argument[name_length - 1] != ':' || argument[name_length] != ' ')
		return;
	for (size_t words = 1; words < MAX_TITLE_WORDS && argument[end] == ' '; words++) {
		const char *word = argument + end + 1;
		const size_t length = strcspn(word, " ");

		if (end + 1 + length > MAX_TITLE_BYTES ||
		    !is_part_of_role(word, length, argument, words))
			break;
		end += 1 + length;
	}
	if (end > name_length) {
		char title[MAX_TITLE_BYTES + 1] = "";

		tacho_labels_add(set, TACHO_LABEL_TITLE, memcpy(title, argument, end));
	}
}
