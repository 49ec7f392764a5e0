#include "catalog/scan.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct tacho_error *tacho_scan_folder(struct tacho_arena *arena, struct tacho_names *out,
				      const char *path, ...)
{
	TACHO_AUTOFREE struct dirent **entries = NULL;
	char folder[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(folder, sizeof(folder), path, args);
	va_end(args);

	*out = (struct tacho_names){ 0 };
	int count = scandir(folder, &entries, is_visible, versionsort);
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
	char whole[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(whole, sizeof(whole), path, args);
	va_end(args);
	return access(whole, F_OK) == 0;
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

char *tacho_scan_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}
