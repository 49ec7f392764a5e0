/* OCaml's names: "caml", then modules and a function, joined by "__" or, since 5.1, by ".". */
#include <ctype.h>

#include "binary/demangle/demangle.h"

#define PREFIX "caml"

static int hex_value(char digit)
{
	return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

/* The character of an operator that "$2b" stands for; 0 if this is no such escape. */
static char escaped(const char *at)
{
	if (at[0] != '$' || !isxdigit(at[1]) || !isxdigit(at[2]))
		return 0;
	return (char)(hex_value(at[1]) << 4 | hex_value(at[2]));
}

/* C may have a camlFoo too. OCaml's functions are all in a module, so they have a separator. */
bool tacho_demangle_ocaml(const char *linker_name, struct tacho_text *out)
{
	if (!tacho_starts_with(linker_name, PREFIX))
		return false;

	const char *at = linker_name + strlen(PREFIX);

	if (*at < 'A' || *at > 'Z' || !(strstr(at, "__") || strpbrk(at, ".$")))
		return false;
	while (*at) {
		if (tacho_starts_with(at, "__")) {
			tacho_text_char(out, '.');
			at += 2;
		} else if (escaped(at)) {
			tacho_text_char(out, escaped(at));
			at += 3;
		} else {
			tacho_text_char(out, *at++);
		}
	}
	return true;
}
