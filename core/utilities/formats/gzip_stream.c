#include "utilities/formats/gzip_stream.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

enum {
    STEP = 64 << 10,
    WITH_GZIP_WRAPPER = MAX_WBITS + 16,
    DEFAULT_MEMORY_LEVEL = 8,
    HEADER_AND_TRAILER = 18,
    UNIX = 3,
};

static const unsigned char magic[] = {0x1f, 0x8b};

static bool emit(struct gzip_stream *stream, const void *bytes, size_t size, uint64_t *total) {
    *total += size;
    return stream->output < 0 || file_write_all(stream->output, bytes, size) == 0;
}

// False at the end of the input.
static bool refill(struct gzip_stream *stream, z_stream *codec, uint64_t *total) {
    struct span block;
    if (codec->avail_in == 0 && input_block(stream->input, &block)) {
        codec->next_in = (Bytef *)block.data;
        codec->avail_in = (uInt)block.size;
        *total += block.size;
    }
    return codec->avail_in > 0;
}

const char *gzip_compress(struct gzip_stream *stream) {
    z_stream codec = {0};
    gz_header header = {
        .time = (uLong)stream->modified_at, .os = UNIX, .name = (Bytef *)stream->name};
    if (deflateInit2(&codec, stream->level, Z_DEFLATED, WITH_GZIP_WRAPPER, DEFAULT_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        return strerror(ENOMEM);
    }
    deflateSetHeader(&codec, &header);
    stream->overhead = HEADER_AND_TRAILER + (stream->name ? strlen(stream->name) + 1 : 0);
    const char *problem = NULL;
    for (int result = Z_OK; result != Z_STREAM_END && !problem;) {
        Bytef packed[STEP];
        codec.next_out = packed;
        codec.avail_out = STEP;
        result =
            deflate(&codec, refill(stream, &codec, &stream->plain_size) ? Z_NO_FLUSH : Z_FINISH);
        if (!emit(stream, packed, STEP - codec.avail_out, &stream->packed_size)) {
            problem = strerror(errno);
        }
    }
    deflateEnd(&codec);
    return problem;
}

// Takes up to two bytes, and returns their count.
static size_t take_start(struct gzip_stream *stream, z_stream *codec, Bytef start[2]) {
    size_t size = 0;
    for (; size < 2 && refill(stream, codec, &stream->packed_size); codec->avail_in--) {
        start[size++] = *codec->next_in++;
    }
    return size;
}

static const char *describe_damage(const z_stream *codec) {
    const char *said = codec->msg ? codec->msg : "";
    if (strcmp(said, "incorrect data check") == 0) {
        return "invalid compressed data--crc error";
    }
    return strcmp(said, "incorrect length check") == 0 ? "invalid compressed data--length error"
                                                       : "invalid compressed data--format violated";
}

// The magic number has been taken from the input already.
static const char *inflate_member(struct gzip_stream *stream, z_stream *codec) {
    Bytef plain[STEP];
    Bytef name[PATH_MAX] = "";
    gz_header header = {.name = name, .name_max = sizeof name - 1};
    z_stream rest = *codec;
    inflateReset(codec);
    inflateGetHeader(codec, &header);
    codec->next_in = (Bytef *)magic;
    codec->avail_in = sizeof magic;
    codec->next_out = plain;
    codec->avail_out = STEP;
    int result = inflate(codec, Z_NO_FLUSH);
    codec->next_in = rest.next_in;
    codec->avail_in = rest.avail_in;
    while (result == Z_OK) {
        if (codec->avail_out > 0) { // otherwise there may be more to write before reading waits
            refill(stream, codec, &stream->packed_size);
        }
        bool only_drains = codec->avail_out == 0;
        codec->next_out = plain;
        codec->avail_out = STEP;
        result = inflate(codec, Z_NO_FLUSH);
        result = result == Z_BUF_ERROR && only_drains ? Z_OK : result;
        if (!emit(stream, plain, STEP - codec->avail_out, &stream->plain_size)) {
            return strerror(errno);
        }
    }
    stream->overhead = HEADER_AND_TRAILER + (name[0] ? strlen((char *)name) + 1 : 0);
    if (result == Z_STREAM_END) {
        return NULL;
    }
    return result == Z_BUF_ERROR ? "unexpected end of file" : describe_damage(codec);
}

static const char *copy_rest(struct gzip_stream *stream, z_stream *codec, const Bytef *start,
                             size_t size) {
    bool ok = emit(stream, start, size, &stream->plain_size);
    for (; ok && refill(stream, codec, &stream->packed_size); codec->avail_in = 0) {
        ok = emit(stream, codec->next_in, codec->avail_in, &stream->plain_size);
    }
    return ok ? NULL : strerror(errno);
}

// Tapes and tar pad with zeros.
static bool rest_is_zeros(struct gzip_stream *stream, z_stream *codec) {
    Bytef pair[2] = {0};
    while (pair[0] == 0 && pair[1] == 0) {
        if (take_start(stream, codec, pair) == 0) {
            return true;
        }
    }
    return false;
}

static const char *inflate_members(struct gzip_stream *stream, z_stream *codec) {
    for (bool is_first = true;; is_first = false) {
        Bytef start[2] = {0};
        size_t size = take_start(stream, codec, start);
        if (memcmp(start, magic, sizeof magic) == 0) {
            const char *problem = inflate_member(stream, codec);
            if (problem) {
                return problem;
            }
        } else if (stream->copies_other_data) {
            return copy_rest(stream, codec, start, size);
        } else if (is_first) {
            return size < 2 ? "unexpected end of file" : "not in gzip format";
        } else {
            stream->has_trailing_garbage = start[0] || start[1] || !rest_is_zeros(stream, codec);
            return NULL;
        }
    }
}

const char *gzip_decompress(struct gzip_stream *stream) {
    z_stream codec = {0};
    if (inflateInit2(&codec, WITH_GZIP_WRAPPER) != Z_OK) {
        return strerror(ENOMEM);
    }
    const char *problem = inflate_members(stream, &codec);
    inflateEnd(&codec);
    return problem;
}
