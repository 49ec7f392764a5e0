#include "catalog/scan.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct tacho_error *tacho_scan_directory(struct tacho_arena *arena, struct tacho_names *out,
					 const char *path, ...)
{
	TACHO_AUTOFREE struct dirent **entries = NULL;
	char directory[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(directory, sizeof(directory), path, args);
	va_end(args);

	*out = (struct tacho_names){ 0 };
	int count = scandir(directory, &entries, is_visible, versionsort);
	if (count <= 0)
		return count < 0 && errno == ENOMEM ? tacho_error_no_memory() : NULL;

	out->items = tacho_arena_alloc(arena, count, sizeof(*out->items));
	for (int i = 0; i < count; i++) {
		const char *name = tacho_arena_strdup(arena, entries[i]->d_name);

		if (name && out->items)
			out->items[out->count++] = name;
		free(entries[i]);
	}
	return out->count == (size_t)count ? NULL : tacho_error_no_memory();
}

bool tacho_scan_exists(const char *path, ...)
{
	char full_path[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(full_path, sizeof(full_path), path, args);
	va_end(args);
	return access(full_path, F_OK) == 0;
}

static bool scan_digits(const char *text, int base, uint64_t *out)
{
	if (!*text || text[strspn(text, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")])
		return false;
	errno = 0;
	*out = strtoull(text, NULL, base);
	return errno == 0;
}

static bool has_hex_prefix(const char *text)
{
	return strncasecmp(text, "0x", 2) == 0;
}

bool tacho_scan_number(const char *text, uint64_t *out)
{
	return has_hex_prefix(text) ? scan_digits(text + 2, 16, out) : scan_digits(text, 10, out);
}

bool tacho_scan_hex(const char *text, uint64_t *out)
{
	return scan_digits(has_hex_prefix(text) ? text + 2 : text, 16, out);
}

bool tacho_scan_bits(const char *text, uint64_t *out)
{
	char *end = NULL;

	for (*out = 0; !end || *end; text = end + 1) {
		unsigned long first = strtoul(text, &end, 10), last = first;

		if (end != text && *end == '-') {
			text = end + 1;
			last = strtoul(text, &end, 10);
		}
		if (end == text || first > last || last > 63 || (*end && *end != ','))
			return false;
		*out |= (UINT64_MAX >> (63 - last)) & (UINT64_MAX << first);
	}
	return true;
}

const char *tacho_scan_scale(const char *text, double *out)
{
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	char *rest;

	*out = plain ? strtod_l(text, &rest, plain) : strtod(text, &rest);
	if (plain)
		freelocale(plain);
	return rest;
}

bool tacho_scan_keep(struct tacho_arena *arena, const char **string)
{
	if (!*string)
		return true;
	*string = tacho_arena_strdup(arena, *string);
	return *string;
}

char *tacho_scan_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

struct tacho_error *tacho_table_file_init(struct tacho_table_file *file, const char *path,
					  const char *content)
{
	*file = (struct tacho_table_file){ .path = path };
	if (content)
		tacho_text_add(&file->text, content);
	else
		TACHO_TRY(tacho_file_read(path, &file->text));
	tacho_text_char(&file->text, '\n');
	TACHO_TRY(tacho_text_check(&file->text));
	if (strlen(tacho_text_string(&file->text)) != file->text.length)
		return tacho_error_new(TACHO_ERR_FORMAT, "if it is in UTF-16, save it as UTF-8",
				       "%s is not text: it contains NUL bytes", path);

	file->rest = file->text.bytes;
	if (tacho_starts_with(file->rest, BYTE_ORDER_MARK))
		file->rest += strlen(BYTE_ORDER_MARK);
	for (char *at = file->rest; (at = strchr(at, '\r'));)
		*at = at[1] == '\n' ? ' ' : '\n';
	return NULL;
}

void tacho_table_file_fini(struct tacho_table_file *file)
{
	tacho_text_fini(&file->text);
}

char *tacho_table_file_line(struct tacho_table_file *file)
{
	for (char *line; (line = strsep(&file->rest, "\n"));) {
		file->line++;
		line = tacho_scan_trim(line);
		if (*line && *line != '#')
			return line;
	}
	return NULL;
}

struct tacho_error *tacho_table_file_blame(const struct tacho_table_file *file,
					   struct tacho_error *err)
{
	return err ? tacho_error_within(err, "%s:%u", file->path, file->line) : NULL;
}
