/* Why images have no names. Those with the same trouble share one note, which names a few. */
#ifndef TACHO_BINARY_TROUBLE_H
#define TACHO_BINARY_TROUBLE_H

#include "binary/image.h"

enum tacho_trouble {
	TACHO_TROUBLE_NONE,
	TACHO_TROUBLE_MISSING,
	TACHO_TROUBLE_DENIED,
	TACHO_TROUBLE_CHANGED,
	TACHO_TROUBLE_UNPROVEN,
	TACHO_TROUBLE_DAMAGED,
	TACHO_TROUBLE_NO_JIT_NAMES,
	TACHO_TROUBLE_OTHER_OWNER,
	TACHO_TROUBLE_OTHER_KERNEL,
	TACHO_TROUBLE_HIDDEN_KERNEL,
	TACHO_TROUBLE_COUNT
};

#define TACHO_TROUBLES_NAMED 3

/** All zeros is none. */
struct tacho_troubles {
	pthread_mutex_t lock;
	struct tacho_troubled {
		TACHO_VEC(const char *) paths; /* sorted */
		struct tacho_text cause;       /* of their note */
	} kinds[TACHO_TROUBLE_COUNT];
};

void tacho_troubles_fini(struct tacho_troubles *troubles);

/** The trouble behind a failure to open a file. Takes err. */
enum tacho_trouble tacho_trouble_of(struct tacho_error *err);

/** Say that a file of an image has this trouble. `path` must last as long as the image. */
void tacho_image_complain(const struct tacho_image *image, enum tacho_trouble trouble,
			  const char *path);

/** Whether to believe a file of this owner. If not, it complains of `path`. */
bool tacho_image_trusts(const struct tacho_image *image, uid_t owner, const char *path);

/** Leave a note of its own. Takes err, which may be NULL. */
void tacho_image_note(const struct tacho_image *image, struct tacho_error *err);

#endif
