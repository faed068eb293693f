#include "protocol/frame.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they are");
_Static_assert(sizeof(struct frame_header) == FRAME_HEADER_SIZE, "the header has no padding");

enum { FIELD_HEADER_SIZE = sizeof(uint16_t) + sizeof(uint32_t) };

enum field_kind field_kind(enum field field) {
    static const unsigned char kinds[] = {
#define X(symbol, name, kind) KIND_##kind,
        PROTOCOL_FIELDS(X)
#undef X
    };
    return kinds[field];
}

void frame_header_encode(char bytes[FRAME_HEADER_SIZE], struct frame_header header) {
    memcpy(bytes, &header, FRAME_HEADER_SIZE);
}

bool frame_header_decode(const char bytes[FRAME_HEADER_SIZE], struct frame_header *header) {
    memcpy(header, bytes, FRAME_HEADER_SIZE);
    return header->size <= FRAME_MOST_PAYLOAD;
}

struct frame_writer frame_begin(struct buffer *buffer, enum frame_type type, uint32_t channel) {
    struct frame_writer writer = {
        .buffer = buffer,
        .offset = buffer_size(buffer),
        .header = {.channel = channel, .type = (uint16_t)type},
    };
    buffer_append(buffer, &writer.header, FRAME_HEADER_SIZE);
    return writer;
}

void frame_put_bytes(struct frame_writer *writer, enum field field, const char *bytes,
                     size_t size) {
    buffer_append(writer->buffer, &(uint16_t){(uint16_t)field}, sizeof(uint16_t));
    buffer_append(writer->buffer, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
    buffer_append(writer->buffer, bytes, size);
    buffer_append(writer->buffer, "", 1);
}

void frame_put_integer(struct frame_writer *writer, enum field field, int64_t value) {
    frame_put_bytes(writer, field, (const char *)&value, sizeof value);
}

void frame_put_text(struct frame_writer *writer, enum field field, const char *text) {
    if (text) {
        frame_put_bytes(writer, field, text, strlen(text));
    }
}

size_t frame_end(struct frame_writer *writer) {
    size_t size = buffer_size(writer->buffer) - writer->offset;
    writer->header.size = (uint32_t)(size - FRAME_HEADER_SIZE);
    frame_header_encode(buffer_data(writer->buffer) + writer->offset, writer->header);
    return size;
}

static bool next_field(const struct message *message, size_t *cursor, uint16_t *field,
                       struct field_value *value) {
    size_t left = message->size - *cursor;
    if (left <= FIELD_HEADER_SIZE) {
        return false;
    }
    const char *start = message->payload + *cursor;
    uint32_t size;
    memcpy(field, start, sizeof *field);
    memcpy(&size, start + sizeof *field, sizeof size);
    if (size >= left - FIELD_HEADER_SIZE || start[FIELD_HEADER_SIZE + size] != '\0') {
        return false;
    }
    *value = (struct field_value){.bytes = start + FIELD_HEADER_SIZE, .size = size};
    *cursor += FIELD_HEADER_SIZE + (size_t)size + 1;
    return true;
}

static bool fits_kind(enum field_kind kind, struct field_value value) {
    switch (kind) {
    case KIND_INTEGER:
    case KIND_FLAG: return value.size == sizeof(int64_t);
    case KIND_BYTES: return true;
    default: return strlen(value.bytes) == value.size;
    }
}

bool message_parse(struct message *message, const char *payload, size_t size) {
    *message = (struct message){.payload = payload, .size = size};
    size_t cursor = 0;
    uint16_t field;
    struct field_value value;
    while (next_field(message, &cursor, &field, &value)) {
        if (field < FIELD_COUNT) {
            if (!fits_kind(field_kind(field), value)) {
                return false;
            }
            message->fields[field] = value;
        }
    }
    return cursor == size;
}

int64_t message_integer(const struct message *message, enum field field, int64_t fallback) {
    int64_t value = fallback;
    if (message->fields[field].bytes) {
        memcpy(&value, message->fields[field].bytes, sizeof value);
    }
    return value;
}

const char *message_next_item(const struct message *message, enum field field, size_t *cursor) {
    uint16_t found;
    struct field_value value;
    while (next_field(message, cursor, &found, &value)) {
        if (found == field) {
            return value.bytes;
        }
    }
    return NULL;
}
