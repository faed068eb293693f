#include "server/body.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { INFLATE_STEP = 256 << 10, FORM_BUFFER = 64 << 10, GZIP_WRAPPER = 16 };

struct form_piece {
    size_t size;
    bool is_name;
};

bool body_expect_gzip(struct body *body) {
    body->inflater = memory_zeroed(sizeof *body->inflater);
    return inflateInit2(body->inflater, MAX_WBITS + GZIP_WRAPPER) == Z_OK;
}

static void add_piece(struct body *body, const char *bytes, size_t size, bool is_name) {
    buffer_append(&body->pieces, &(struct form_piece){size, is_name}, sizeof(struct form_piece));
    buffer_append(&body->pieces, bytes, size);
}

static enum MHD_Result on_form_data(void *context, enum MHD_ValueKind kind, const char *field,
                                    const char *file, const char *type, const char *encoding,
                                    const char *bytes, uint64_t offset, size_t size) {
    (void)kind, (void)type, (void)encoding;
    struct body *body = context;
    if (!field || strcmp(field, "file") != 0) {
        return MHD_YES;
    }
    file = file ? file : "";
    // The library may announce a part with no bytes, and then bring its first ones.
    if (offset == 0 && !(body->empty_file && strcmp(body->empty_file, file) == 0)) {
        add_piece(body, file, strlen(file), true);
    }
    free(body->empty_file);
    body->empty_file = offset + size == 0 ? memory_copy_text(file) : NULL;
    if (size > 0) {
        add_piece(body, bytes, size, false);
    }
    return MHD_YES;
}

bool body_expect_form(struct body *body, struct MHD_Connection *connection) {
    body->form = MHD_create_post_processor(connection, FORM_BUFFER, on_form_data, body);
    return body->form != NULL;
}

static enum body_result take_all(struct buffer *buffer, struct body_piece *piece) {
    *piece = (struct body_piece){.bytes = buffer_data(buffer), .size = buffer_size(buffer)};
    buffer_consume(buffer, piece->size);
    return BODY_PIECE;
}

static enum body_result next_inflated(struct body *body, struct body_piece *piece) {
    z_stream *stream = body->inflater;
    struct buffer *input = &body->received;
    char *output = buffer_reserve(&body->inflated, INFLATE_STEP);
    for (;;) {
        stream->next_in = (Bytef *)buffer_data(input);
        stream->avail_in = (uInt)buffer_size(input);
        stream->next_out = (Bytef *)output;
        stream->avail_out = INFLATE_STEP;
        int status = inflate(stream, Z_NO_FLUSH);
        buffer_consume(input, buffer_size(input) - stream->avail_in);
        if (status == Z_BUF_ERROR) { // it needs input
            if (!body->complete) {
                return BODY_PENDING;
            }
            return body->inside_member ? BODY_BAD_GZIP : BODY_END;
        }
        body->inside_member = status != Z_STREAM_END;
        if ((body->inside_member ? status : inflateReset(stream)) != Z_OK) {
            return BODY_BAD_GZIP;
        }
        if (stream->avail_out < INFLATE_STEP) {
            *piece = (struct body_piece){.bytes = output, .size = INFLATE_STEP - stream->avail_out};
            return BODY_PIECE;
        }
    }
}

static enum body_result next_plain(struct body *body, struct body_piece *piece) {
    if (body->inflater) {
        return next_inflated(body, piece);
    }
    if (buffer_size(&body->received) > 0) {
        return take_all(&body->received, piece);
    }
    return body->complete ? BODY_END : BODY_PENDING;
}

static bool end_form(struct body *body) {
    bool whole = !body->form || MHD_destroy_post_processor(body->form) == MHD_YES;
    body->form = NULL;
    return whole;
}

enum body_result body_next(struct body *body, struct body_piece *piece) {
    while (body->form && buffer_size(&body->pieces) == 0) {
        enum body_result result = next_plain(body, piece);
        if (result != BODY_PIECE && result != BODY_END) {
            return result;
        }
        if (result == BODY_END ? !end_form(body)
                               : !MHD_post_process(body->form, piece->bytes, piece->size)) {
            return BODY_BAD_FORM;
        }
    }
    if (buffer_size(&body->pieces) == 0) {
        return next_plain(body, piece);
    }
    struct form_piece header;
    memcpy(&header, buffer_data(&body->pieces), sizeof header);
    *piece = (struct body_piece){buffer_data(&body->pieces) + sizeof header, header.size,
                                 header.is_name};
    buffer_consume(&body->pieces, sizeof header + header.size);
    return BODY_PIECE;
}

void body_free(struct body *body) {
    end_form(body);
    if (body->inflater) {
        inflateEnd(body->inflater);
    }
    free(body->inflater);
    free(body->empty_file);
    buffer_free(&body->received);
    buffer_free(&body->inflated);
    buffer_free(&body->pieces);
    *body = (struct body){0};
}
