/* libtacho: name events, count them, read perf.data recordings, and build reports. */
#ifndef TACHO_TACHO_H
#define TACHO_TACHO_H

#include <tacho/count.h>
#include <tacho/error.h>
#include <tacho/event.h>
#include <tacho/records.h>
#include <tacho/report.h>
#include <tacho/stream.h>
#include <tacho/version.h>
#include <tacho/warning.h>

#endif
