/* What the dynamic linker puts in the GOT, for calls that go through it without a stub. */
#include "base/table.h"
#include "binary/code.h"
#include "binary/elf/elf_symbols.h"

struct slot {
	uint64_t elf_addr;
	const char *import; /* NULL if it points into its own image */
	uint64_t target_addr;
};

static void add_slots(Elf *elf, const GElf_Shdr *got, struct tacho_table *slots)
{
	GElf_Shdr header;
	GElf_Rela relocation;
	GElf_Sym import;
	Elf_Scn *section = tacho_elf_section(elf, ".rela.dyn", &header);
	Elf_Data *data = elf_getdata(section, NULL);
	struct tacho_elf_symbols imports = { 0 };

	if (!data || !tacho_elf_symbols_init(&imports, elf, elf_getscn(elf, header.sh_link)))
		return;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		const size_t index = GELF_R_SYM(relocation.r_info);
		struct slot *slot = relocation.r_offset - got->sh_addr < got->sh_size
					    ? tacho_table_get(slots, &relocation.r_offset)
					    : NULL;

		if (slot && index)
			slot->import = tacho_elf_symbols_get(&imports, index, &import);
		else if (slot)
			slot->target_addr = (uint64_t)relocation.r_addend;
	}
}

static void *load_slots(const struct tacho_image *image)
{
	const struct tacho_image_files *files = tacho_image_files(image);
	GElf_Shdr got;

	if (!files || !tacho_elf_section(files->runtime, ".got", &got))
		return NULL;

	struct tacho_table *slots = malloc(sizeof(*slots));

	if (slots) {
		*slots = TACHO_TABLE(uint64_t, struct slot);
		add_slots(files->runtime, &got, slots);
	}
	return slots;
}

static void free_slots(void *slots)
{
	tacho_table_fini(slots);
	free(slots);
}

const char *tacho_image_got_name(const struct tacho_image *image, uint64_t elf_addr)
{
	static const struct tacho_image_part part = { TACHO_PART_GOT, load_slots, free_slots };
	const struct tacho_table *slots = tacho_image_part(image, &part);
	const struct slot *slot = slots ? tacho_table_find(slots, &elf_addr) : NULL;
	uint64_t offset;

	if (!slot || slot->import)
		return slot && *slot->import ? slot->import : NULL;
	if (!tacho_image_offset(image, slot->target_addr, &offset))
		return NULL;

	const struct tacho_symbol *symbol = tacho_image_symbol(image, offset);

	return symbol && symbol->start == offset ? symbol->linker_name : NULL;
}
