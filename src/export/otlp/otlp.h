/* OpenTelemetry's profiles, as of opentelemetry-proto 1.10.0, whose package is v1development. */
#ifndef TACHO_EXPORT_OTLP_OTLP_H
#define TACHO_EXPORT_OTLP_OTLP_H

#include "export/export.h"

#define TACHO_OTLP_PATH "/v1development/profiles"

/**
 * Append an ExportProfilesServiceRequest, which is also a ProfilesData. `wall` is the stretch that
 * the profile covers, in nanoseconds since 1970. The profile needs what tacho_export_otlp does.
 */
TACHO_MUST_CHECK struct tacho_error *tacho_otlp_encode(const struct tacho_profile *profile,
						       const char *event, struct tacho_span wall,
						       struct tacho_text *out);

#endif
