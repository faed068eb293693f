// Tells from a client's first bytes whether it speaks TLS, HTTP or something else.
#pragma once

#include "base/host_name.h"

#include <stdint.h>

enum { SNIFF_MOST_BYTES = 32 << 10 };

enum sniffed {
    SNIFFED_TOO_LITTLE,   // it is TLS, or nothing yet
    SNIFFED_PERHAPS_HTTP, // only more bytes can tell, and the client may be waiting for a reply
    SNIFFED_TLS,
    SNIFFED_MALFORMED_TLS,
    SNIFFED_HTTP1,
    SNIFFED_HTTP2,
    SNIFFED_OTHER,
};

// For TLS, `server_name` is normalised, and empty where the client sent none.
enum sniffed sniff(const uint8_t *bytes, size_t size, char server_name[HOST_NAME_SIZE]);

bool starts_with_http2_settings(const uint8_t *bytes, size_t size);

// Follows the first line of a stream, however it is split, to see whether a server could take it
// for an HTTP request. Zeroed to begin.
struct first_line {
    enum { LINE_UNFINISHED, LINE_IS_HTTP, LINE_IS_OTHER } verdict;
    bool begun;
    size_t matched;
};

void first_line_feed(struct first_line *line, const uint8_t *bytes, size_t size);
