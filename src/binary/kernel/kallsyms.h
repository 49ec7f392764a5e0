/* The names of the kernel and its modules, from listings in the form of /proc/kallsyms. */
#ifndef TACHO_BINARY_KERNEL_KALLSYMS_H
#define TACHO_BINARY_KERNEL_KALLSYMS_H

#include "binary/kernel/stored_symtab.h"
#include "binary/symbol_failures.h"

/** Fill `table` or `stored`, both empty, from the first source that describes the image; or say why
 * none does. */
enum tacho_symbol_failure tacho_kallsyms_load(const struct tacho_image *image,
					      struct tacho_symtab *table,
					      struct tacho_stored_symtab *stored);

/** Whether a kernel's image is the running kernel, at the addresses that it has now. */
bool tacho_kallsyms_is_running(const struct tacho_image *image);

#endif
