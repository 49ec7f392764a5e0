#include "catalog/cpu.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "base/file.h"
#include "catalog/scan.h"

#define MIDR_VARIANT_AND_REVISION UINT64_C(0x00f0000f)

/* The first row that matches counts. */
static const struct tacho_cpu_names known[] = {
	{ "GenuineIntel-6-1", "i386/ppro", "ppro" },
	{ "GenuineIntel-6-[356]", "i386/pii", "pii" },
	{ "GenuineIntel-6-[78AB]", "i386/piii", "p6" },
	{ "GenuineIntel-6-[9D]", "i386/p6_mobile", "pm" },
	{ "GenuineIntel-6-E", "i386/core", "coreduo" },
	{ "GenuineIntel-6-(F|16|17|1D)", "i386/core_2", "core" },
	{ "GenuineIntel-6-(1C|26|27|35|36)", "i386/atom", "atom" },
	{ "GenuineIntel-6-1[AEF]", "i386/nehalem", "nhm" },
	{ "GenuineIntel-6-2E", "i386/nehalem", "nhm_ex" },
	{ "GenuineIntel-6-25", "i386/westmere", "wsm" },
	{ "GenuineIntel-6-2[CF]", "i386/westmere", "wsm_dp" },
	{ "GenuineIntel-6-2A", "i386/sandybridge", "snb" },
	{ "GenuineIntel-6-2D", "i386/sandybridge", "snb_ep" },
	{ "GenuineIntel-6-3A", "i386/ivybridge", "ivb" },
	{ "GenuineIntel-6-3E", "i386/ivybridge", "ivb_ep" },
	{ "GenuineIntel-6-(3C|45|46)", "i386/haswell", "hsw" },
	{ "GenuineIntel-6-3F", "i386/haswell", "hsw_ep" },
	{ "GenuineIntel-6-(3D|47)", "i386/broadwell", "bdw" },
	{ "GenuineIntel-6-(4F|56)", "i386/broadwell", "bdw_ep" },
	{ "GenuineIntel-6-(4E|5E|8E|9E|A5|A6)", "i386/skylake", "skl" },
	{ "GenuineIntel-6-55-[0-4]", "i386/skylake", "skx" },
	{ "GenuineIntel-6-55", "i386/skylake", "clx" },
	{ "GenuineIntel-6-(7D|7E|8C|8D|A7)", "i386/arch_perfmon", "icl" },
	{ "GenuineIntel-6-6[AC]", "i386/arch_perfmon", "icx" },
	{ "GenuineIntel-6-(8F|CF)", "i386/arch_perfmon", "spr" },
	{ "GenuineIntel-6-(37|4A|4C|4D|5A)", "i386/silvermont", "slm" },
	{ "GenuineIntel-6-5[CF]", "i386/goldmont", "glm" },
	{ "GenuineIntel-6-7A", "i386/goldmontplus", "glm" },
	{ "GenuineIntel-6-(86|96|9C)", "i386/arch_perfmon", "tmt" },
	{ "GenuineIntel-6-57", "i386/arch_perfmon", "knl" },
	{ "GenuineIntel-6-85", "i386/arch_perfmon", "knm" },
	{ "GenuineIntel-(6|18|19)-[0-9A-F]{2}", "i386/arch_perfmon", "ix86arch" },
	{ "GenuineIntel-15-[012]", "", "netburst" },
	{ "GenuineIntel-15-.*", "", "netburst_p" },
	{ "AuthenticAMD-6-.*", "i386/athlon", "amd64_k7" },
	{ "AuthenticAMD-15-([0-3]|[45]-[0-7])", "x86-64/hammer", "amd64_k8_revb" },
	{ "AuthenticAMD-15-.*", "x86-64/hammer", "amd64_k8_revc" },
	{ "AuthenticAMD-16-.*", "x86-64/family10", "amd64_fam10h_barcelona" },
	{ "AuthenticAMD-17-.*", "x86-64/family11h", "amd64_fam11h_turion" },
	{ "AuthenticAMD-18-.*", "x86-64/family12h", "amd64_fam12h_llano" },
	{ "AuthenticAMD-20-.*", "x86-64/family14h", "amd64_fam14h_bobcat" },
	{ "AuthenticAMD-21-.*", "x86-64/family15h", "amd64_fam15h_interlagos" },
	{ "AuthenticAMD-22-.*", "x86-64/generic", "amd64_fam16h_jaguar" },
	{ "AuthenticAMD-23-[12]?[0-9A-F]", "x86-64/generic", "amd64_fam17h_zen1" },
	{ "AuthenticAMD-23-.*", "x86-64/generic", "amd64_fam17h_zen2" },
	{ "AuthenticAMD-25-[2345]?[0-9A-F]", "x86-64/generic", "amd64_fam19h_zen3" },
	{ "AuthenticAMD-25-.*", "x86-64/generic", "amd64_fam19h_zen4" },
	{ "0x00000000410fd030", "arm/armv8-ca53", "arm_ac53" },
	{ "0x00000000410fd0[78]0", "arm/armv8-ca57", "arm_ac57" },
	{ "0x00000000.*", "arm/armv8-pmuv3-common", "" },
};

bool tacho_cpu_read_midr(const char *sysfs, long cpu, char *out)
{
	return tacho_file_line(out, TACHO_CPU_ID_BYTES,
			       "%s/devices/system/cpu/cpu%ld/regs/identification/midr_el1", sysfs,
			       cpu);
}

static void identify_host(char *id, const char *sysfs, bool as_recorded)
{
	if (tacho_cpu_read_midr(sysfs, 0, id))
		return;
	*id = '\0';
#if defined(__x86_64__) || defined(__i386__)
	unsigned vendor[3] = { 0 }, signature = 0, unused;

	__get_cpuid(0, &unused, &vendor[0], &vendor[2], &vendor[1]);
	__get_cpuid(1, &signature, &unused, &unused, &unused);

	unsigned family = signature >> 8 & 0xf, model = signature >> 4 & 0xf;
	if (family >= 6)
		model |= (signature >> 16 & 0xf) << 4;
	if (family == 15)
		family += signature >> 20 & 0xff;
	snprintf(id, TACHO_CPU_ID_BYTES, as_recorded ? "%.12s,%u,%u,%u" : "%.12s-%u-%X-%X",
		 (const char *)vendor, family, model, signature & 0xf);
#else
	(void)as_recorded;
#endif
}

void tacho_cpu_header_id(char id[TACHO_CPU_ID_BYTES])
{
	identify_host(id, "/sys", true);
}

/* Spell an id as mapfiles do; false if the text is no id. */
static bool spell_id(const char *text, char *id)
{
	char vendor[13], family[4], model[3], stepping[2] = "";
	uint64_t midr;

	if (tacho_starts_with(text, "0x") && tacho_scan_hex(text, &midr)) {
		snprintf(id, TACHO_CPU_ID_BYTES, "0x%016" PRIx64,
			 midr & ~MIDR_VARIANT_AND_REVISION);
		return true;
	}
	if (sscanf(text, "%12[A-Za-z]-%3[0-9]-%2[0-9A-Fa-f]-%1[0-9A-Fa-f]", vendor, family, model,
		   stepping) < 3)
		return false;
	snprintf(id, TACHO_CPU_ID_BYTES, "%s-%lu-%lX-%s", vendor, strtoul(family, NULL, 10),
		 strtoul(model, NULL, 16), *stepping ? stepping : "0");
	return true;
}

void tacho_cpu_init(struct tacho_cpu *cpu, const char *text, const char *sysfs)
{
	char host[TACHO_CPU_ID_BYTES];

	*cpu = (struct tacho_cpu){ .host = !text };
	if (!text) {
		identify_host(host, sysfs, false);
		spell_id(host, cpu->id);
	} else if (!spell_id(text, cpu->id)) {
		cpu->name = text;
	}
}

static bool matches_whole(const regex_t *pattern, const char *text)
{
	regmatch_t match;

	return regexec(pattern, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
}

bool tacho_cpu_matches(const struct tacho_cpu *cpu, const char *pattern)
{
	/* Compiling is slow, and most patterns differ from the id before they stop being literal.
	 */
	size_t literal = strcspn(pattern, "^$.[(|?*+{\\");
	const char *stepping = strrchr(cpu->id, '-');
	char model[TACHO_CPU_ID_BYTES];
	regex_t compiled;

	if (!*cpu->id || (literal && strncasecmp(pattern, cpu->id, literal - 1) != 0) ||
	    regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE) != 0)
		return false;
	snprintf(model, sizeof(model), "%.*s", stepping ? (int)(stepping - cpu->id) : 0, cpu->id);

	bool matches = matches_whole(&compiled, cpu->id) || matches_whole(&compiled, model);
	regfree(&compiled);
	return matches;
}

bool tacho_cpu_is_named(const struct tacho_cpu *cpu, const char *set)
{
	const char *slash = strrchr(set, '/');

	return cpu->name && (strcasecmp(cpu->name, set) == 0 ||
			     (slash && strcasecmp(cpu->name, slash + 1) == 0));
}

const struct tacho_cpu_names *tacho_cpu_names(const struct tacho_cpu *cpu)
{
	static const struct tacho_cpu_names none = { "", "", "" };

	for (size_t i = 0; i < TACHO_COUNT(known); i++)
		if (tacho_cpu_matches(cpu, known[i].ids))
			return &known[i];
	return &none;
}
