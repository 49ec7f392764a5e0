/* What an OTLP server's reply means. */
#ifndef TACHO_SESSION_PUSH_REPLY_H
#define TACHO_SESSION_PUSH_REPLY_H

#include "session/push/headers.h"
#include "session/push/http.h"

enum tacho_delivery {
	TACHO_DELIVERY_DONE,
	TACHO_DELIVERY_PARTIAL, /* which must not be sent again */
	TACHO_DELIVERY_REFUSED, /* likewise */
	TACHO_DELIVERY_LATER,
};

/** *out_trouble is what to tell the user, or NULL. It repeats none of the request's headers. */
enum tacho_delivery tacho_reply_judge(const struct tacho_http_reply *reply,
				      const struct tacho_headers *headers,
				      struct tacho_error **out_trouble);

#endif
