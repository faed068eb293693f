// The body of a request on its way to Lua: as it came, inflated, or split into the files of a form.
// It is decoded one step at a time, as it is read, so a small body cannot swell in memory.
#pragma once

#include "base/buffer.h"

#include <microhttpd.h>
#include <stdbool.h>
#include <zlib.h>

struct body {
    struct buffer received;
    bool complete; // nothing more will be received

    z_stream *inflater;
    bool inside_member; // of the gzip stream
    struct buffer inflated;

    struct MHD_PostProcessor *form;
    struct buffer pieces; // of the form: a struct form_piece, then its bytes
    char *empty_file;     // the name of the current part, until it has had data
};

struct body_piece {
    const char *bytes; // valid until the next call
    size_t size;
    bool is_name; // a file of a form starts, and these bytes are its name
};

enum body_result { BODY_PIECE, BODY_PENDING, BODY_END, BODY_BAD_GZIP, BODY_BAD_FORM };

// Both are false where the body cannot be of that kind. A form borrows from the connection's
// headers, so free the body before the request ends.
bool body_expect_gzip(struct body *body);
bool body_expect_form(struct body *body, struct MHD_Connection *connection);

enum body_result body_next(struct body *body, struct body_piece *piece);

void body_free(struct body *body);
