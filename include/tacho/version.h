/* The library's version. */
#ifndef TACHO_VERSION_H
#define TACHO_VERSION_H

#include <tacho/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Of the library that is running, as "MAJOR.MINOR.PATCH". */
TACHO_API const char *tacho_version(void);

#ifdef __cplusplus
}
#endif

#endif
