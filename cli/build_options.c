#include "build_options.h"

#include <strings.h>

#include "base/dynlib.h"
#include "base/suggest.h"

const struct cli_build_option *cli_build_option_at(size_t index)
{
	static const struct cli_build_option options[] = {
		{ "aio", "HAVE_AIO_SUPPORT", false },
		{ "babeltrace2-ctf-writer", "HAVE_BABELTRACE2_CTF_WRITER_SUPPORT", false },
		/* These three stand for perf's BPF filters, counters and summaries. */
		{ "bpf", "HAVE_LIBBPF_SUPPORT", false },
		{ "bpf_skeletons", "HAVE_BPF_SKEL", false },
		{ "libbpf-strings", "HAVE_LIBBPF_STRINGS_SUPPORT", false },
		{ "debuginfod", "HAVE_DEBUGINFOD_SUPPORT", TACHO_HAS_DEBUGINFOD },
		{ "dwarf", "HAVE_LIBDW_SUPPORT", true },
		{ "dwarf_getlocations", "HAVE_LIBDW_SUPPORT", true },
		{ "dwarf-unwind", "HAVE_DWARF_UNWIND_SUPPORT", true },
		{ "libbfd", "HAVE_LIBBFD_SUPPORT", false },
		{ "libcapstone", "HAVE_LIBCAPSTONE_SUPPORT", TACHO_HAS_CAPSTONE },
		{ "libdw-dwarf-unwind", "HAVE_LIBDW_SUPPORT", true },
		{ "libelf", "HAVE_LIBELF_SUPPORT", true },
		{ "libLLVM", "HAVE_LIBLLVM_SUPPORT", false },
		{ "libnuma", "HAVE_LIBNUMA_SUPPORT", false },
		{ "libopencsd", "HAVE_CSTRACE_SUPPORT", false },
		{ "libperl", "HAVE_LIBPERL_SUPPORT", false },
		{ "libpfm4", "HAVE_LIBPFM", TACHO_HAS_PFM },
		{ "libpython", "HAVE_LIBPYTHON_SUPPORT", false },
		{ "libslang", "HAVE_SLANG_SUPPORT", false },
		{ "libtraceevent", "HAVE_LIBTRACEEVENT", TACHO_HAS_TRACEEVENT },
		{ "libunwind", "HAVE_LIBUNWIND_SUPPORT", false },
		{ "lzma", "HAVE_LZMA_SUPPORT", true },
		{ "numa_num_possible_cpus", "HAVE_LIBNUMA_SUPPORT", false },
		{ "rust", "HAVE_RUST_SUPPORT", false },
		{ "zlib", "HAVE_ZLIB_SUPPORT", true },
		{ "zstd", "HAVE_ZSTD_SUPPORT", true },
	};

	return index < TACHO_COUNT(options) ? &options[index] : NULL;
}

struct tacho_error *cli_build_option_find(const char *name, const struct cli_build_option **out)
{
	struct tacho_suggest suggest = { .wanted = name };

	for (size_t i = 0; (*out = cli_build_option_at(i)); i++) {
		if (strcasecmp((*out)->name, name) == 0 || strcasecmp((*out)->macro, name) == 0)
			return NULL;
		tacho_suggest_offer(&suggest, (*out)->name);
	}
	return tacho_suggest_advise(&suggest,
				    tacho_error_new(TACHO_ERR_NOT_FOUND,
						    "'tacho version --build-options' lists them",
						    "there is no feature '%s'", name));
}

void cli_build_option_print(const struct cli_build_option *option, struct tacho_text *out)
{
	tacho_text_printf(out, "%22s: [ %s ]  # %s\n", option->name, option->on ? "on " : "OFF",
			  option->macro);
}
