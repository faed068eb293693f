// The gzip format, from an input to a descriptor, on zlib.
#pragma once

#include "utilities/input.h"

#include <stdint.h>
#include <time.h>

struct gzip_stream {
    struct input *input;
    int output; // -1 discards it
    int level;
    const char *name; // for the header; may be NULL
    time_t modified_at;
    bool copies_other_data; // what is not in the format passes as it is

    uint64_t packed_size;
    uint64_t plain_size;
    uint64_t overhead; // the part of `packed_size` that is headers and trailers
    bool has_trailing_garbage;
};

// Both return NULL, or what went wrong.
const char *gzip_compress(struct gzip_stream *stream);
const char *gzip_decompress(struct gzip_stream *stream);
