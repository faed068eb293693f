// The state of an HTTP/1 connection, which http1_read.c and http1.c share.
#pragma once

#include "gateway/flow.h"

#include <llhttp.h>

struct http1 {
    llhttp_t parser;
    struct exchange *exchange; // one at a time; pipelined requests wait unread
    struct buffer start;       // the target, or the reason
    struct buffer field;       // the name and the value that are being read
    size_t head_size;

    bool is_version_1_0;
    bool writes_chunks;
};

void http1_begin_reading(struct peer *peer);

// Parses what has arrived, up to the end of one message. Returns why it is malformed, or NULL.
const char *http1_parse(struct peer *peer);

// At the end of the stream, which also ends a response that has no length.
void http1_parse_end(struct peer *peer);
