// The wire form of frames. All numbers are little-endian.
//
//   frame: u32 payload size, u32 channel, u16 type, u16 stream, payload
//   field: u16 field, u32 size, bytes, NUL
//
// A DATA frame's payload is raw bytes; any other is a run of fields.
#pragma once

#include "base/buffer.h"
#include "protocol/protocol.h"

#include <stdbool.h>
#include <stdint.h>

struct frame_header {
    uint32_t size;
    uint32_t channel;
    uint16_t type;
    uint16_t stream;
};

void frame_header_encode(char bytes[FRAME_HEADER_SIZE], struct frame_header header);

// False for a payload over the limit.
bool frame_header_decode(const char bytes[FRAME_HEADER_SIZE], struct frame_header *header);

// Builds one frame at the back of a buffer. Nothing may be consumed from it until frame_end.
struct frame_writer {
    struct buffer *buffer;
    size_t offset;
    struct frame_header header;
};

struct frame_writer frame_begin(struct buffer *buffer, enum frame_type type, uint32_t channel);
void frame_put_integer(struct frame_writer *writer, enum field field, int64_t value);
void frame_put_bytes(struct frame_writer *writer, enum field field, const char *bytes, size_t size);

// Leaves the field out for a NULL text.
void frame_put_text(struct frame_writer *writer, enum field field, const char *text);

// Returns the size of the whole frame.
size_t frame_end(struct frame_writer *writer);

struct field_value {
    const char *bytes; // NUL-terminated; NULL where the field is absent
    size_t size;
};

// A checked payload. It points into the bytes that it was parsed from.
struct message {
    const char *payload;
    size_t size;
    struct field_value fields[FIELD_COUNT];
};

enum field_kind field_kind(enum field field);

// False for a malformed payload. Fields of a later version are passed over.
bool message_parse(struct message *message, const char *payload, size_t size);

int64_t message_integer(const struct message *message, enum field field, int64_t fallback);

static inline bool message_flag(const struct message *message, enum field field) {
    return message_integer(message, field, 0) != 0;
}

static inline const char *message_text(const struct message *message, enum field field) {
    return message->fields[field].bytes;
}

// The next item of a list, or NULL after the last. `*cursor` starts at 0.
const char *message_next_item(const struct message *message, enum field field, size_t *cursor);
