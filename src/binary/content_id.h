/* Identifying a file that has no build-id by its content. Recordings store these values. */
#ifndef TACHO_BINARY_CONTENT_ID_H
#define TACHO_BINARY_CONTENT_ID_H

#include <tacho/records.h>

#include "base/macros.h"

/** The CRC-64 of xz. */
uint64_t tacho_checksum(const void *bytes, size_t size);

/** The low 63 bits of a file's checksum; 0 if it cannot be read. */
uint64_t tacho_content_id_of_fd(int fd);

/*
 * What the cache and archives file an image under in place of a build-id. These are never shown
 * as build-ids, or written to a recording's table of them.
 */

struct tacho_build_id tacho_identity_of_content(uint64_t content_id);
struct tacho_build_id tacho_identity_of_life(uint64_t copy_id);
bool tacho_identity_is_of_content(const struct tacho_build_id *identity);

/** Whether an ELF file has this identity: as its build-id, or failing that by its content. */
bool tacho_file_has_identity(int fd, const struct tacho_build_id *identity);

#endif
