/* Which crates of a Rust program came from a registry, even if it has no debug information. */
#ifndef TACHO_BINARY_ELF_RUST_CRATES_H
#define TACHO_BINARY_ELF_RUST_CRATES_H

#include "base/intern.h"
#include "binary/image.h"

/** Whether a linker's name is in one of Rust's two manglings. */
bool tacho_is_rust_symbol(const char *linker_name);

/**
 * Add their names, as its symbols spell them. They come from the paths in its panic messages, so a
 * crate that cannot panic is missed. False without memory.
 */
bool tacho_image_rust_crates(const struct tacho_image *image, struct tacho_strings *out);

#endif
