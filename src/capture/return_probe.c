#include "capture/return_probe.h"

#include "base/file.h"
#include "binary/elf/elf_file.h"

#define USE_ENTRY_PROBE "probe its entry instead: write uprobe: in place of uretprobe:"

static bool contains(const void *bytes, size_t size, const char *text)
{
	return size && memmem(bytes, size, text, strlen(text));
}

/* Stripping leaves these sections. Without section headers, the build info is still in the data. */
static bool has_go_code(Elf *elf)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".go.buildinfo", ".note.go.buildid" };
	size_t size = 0;
	const char *file = elf_rawfile(elf, &size);
	GElf_Shdr header;
	GElf_Phdr segment;

	for (size_t i = 0; i < TACHO_COUNT(sections); i++)
		if (tacho_elf_section(elf, sections[i], &header))
			return true;
	for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
		    segment.p_offset < size &&
		    contains(file + segment.p_offset,
			     TACHO_MIN(segment.p_filesz, size - segment.p_offset),
			     "\xff Go buildinf:"))
			return true;
	return false;
}

static bool uses_exceptions(Elf *elf)
{
	static const char *const tables[] = { ".dynstr", ".strtab" };
	static const char *const symbols[] = { "__gxx_personality_v0", "__cxa_throw",
					       "_Unwind_RaiseException" };
	GElf_Shdr header;

	for (size_t i = 0; i < TACHO_COUNT(tables); i++) {
		const struct tacho_cursor names =
			tacho_elf_contents(elf, tacho_elf_section(elf, tables[i], &header));

		for (size_t j = 0; j < TACHO_COUNT(symbols); j++)
			if (contains(names.pos, names.left, symbols[j]))
				return true;
	}
	return false;
}

/* NULL for an ordinary function. C libraries have aliases with underscores in front. */
static const char *special_return(const char *function)
{
	static const char twice[] = "returns twice", caller[] = "looks up its caller";
	static const char *const special[][2] = {
		{ "setjmp", twice },	  { "sigsetjmp", twice }, { "getcontext", twice },
		{ "swapcontext", twice }, { "vfork", twice },	  { "dlopen", caller },
		{ "dlmopen", caller },	  { "dlsym", caller },	  { "dlvsym", caller },
	};
	const char *name = function + strspn(function, "_");
	const size_t length = strcspn(name, "@");

	if (strcmp(function, "_start") == 0)
		return "has no return address";
	if (strcmp(function, "__cxa_throw") == 0 || strcmp(function, "__cxa_rethrow") == 0 ||
	    strcmp(function, "_Unwind_RaiseException") == 0)
		return caller;
	for (size_t i = 0; i < TACHO_COUNT(special); i++)
		if (strlen(special[i][0]) == length && strncmp(special[i][0], name, length) == 0)
			return special[i][1];
	return NULL;
}

static struct tacho_error *check_file(const struct tacho_event *probe, Elf *elf,
				      struct tacho_diagnostics *diagnostics)
{
	if (has_go_code(elf))
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, USE_ENTRY_PROBE,
				       "%s has Go code, which a return probe would crash: Go walks "
				       "and moves its own stacks",
				       probe->path);
	if (uses_exceptions(elf))
		tacho_warn(diagnostics, TACHO_WARN_UNSAFE_PROBE, probe->name,
			   "if it can throw, " USE_ENTRY_PROBE,
			   "%s will abort the program if an exception or panic unwinds through %s",
			   probe->name, probe->function);
	return NULL;
}

struct tacho_error *tacho_return_probe_check(const struct tacho_event *probe, const char *function,
					     uint64_t offset, struct tacho_diagnostics *diagnostics)
{
	const char *special = function ? special_return(function) : NULL;
	TACHO_AUTOCLOSE int fd = -1;
	struct stat status;

	if (function && offset)
		return tacho_error_new(
			TACHO_ERR_INVALID,
			"remove the offset, or use uprobe: to probe that instruction",
			"a return probe inside %s would corrupt its stack", function);
	if (special)
		return tacho_error_new(TACHO_ERR_UNSUPPORTED, USE_ENTRY_PROBE,
				       "%s %s, so a return probe would break the program", function,
				       special);
	TACHO_TRY(tacho_file_open(probe->path, &fd, &status));
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	struct tacho_error *err = elf ? check_file(probe, elf, diagnostics) : NULL;
	elf_end(elf);
	return err;
}
