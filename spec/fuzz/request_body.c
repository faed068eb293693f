// Takes any bytes as the compressed body of a request. It inflates alike whole and byte by byte.
//
// sources: core/server/body.c
// libraries: server_http server_zlib
#include "server/body.h"

#include <stdint.h>
#include <stdlib.h>

struct outcome {
    enum body_result result;
    uLong checksum;
};

static struct outcome read_body(const uint8_t *data, size_t size, size_t step) {
    struct body body = {0};
    struct outcome outcome = {.result = BODY_PENDING};
    body_expect_gzip(&body);
    for (size_t at = 0; outcome.result == BODY_PENDING; at += step) {
        body.complete = at >= size;
        if (!body.complete) {
            buffer_append(&body.received, data + at, step);
        }
        struct body_piece piece;
        while ((outcome.result = body_next(&body, &piece)) == BODY_PIECE) {
            outcome.checksum = crc32_z(outcome.checksum, (const Bytef *)piece.bytes, piece.size);
        }
    }
    body_free(&body);
    return outcome;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct outcome whole = read_body(data, size, size);
    struct outcome bytewise = read_body(data, size, 1);
    if (whole.result != bytewise.result ||
        (whole.result == BODY_END && whole.checksum != bytewise.checksum)) {
        abort();
    }
    return 0;
}
