#include "profile/folding.h"

void tacho_folding_fini(struct tacho_folding *folding)
{
	tacho_vec_fini(&folding->images);
}

bool tacho_folding_find(struct tacho_folding *folding, const struct tacho_image *image,
			const struct tacho_symtab **out)
{
	*out = NULL;
	if (!folding->is_on || !image || image->spec.kind != TACHO_IMAGE_ELF)
		return true;
	while (image->id >= folding->images.count)
		if (!tacho_vec_add(&folding->images))
			return false;

	struct tacho_image_folding *of_image = &folding->images.items[image->id];
	if (!of_image->is_known)
		of_image->is_known = tacho_image_try_symtab(image, &of_image->symbols);
	if (of_image->symbols && of_image->symbols->buckets)
		*out = of_image->symbols;
	return of_image->is_known;
}
