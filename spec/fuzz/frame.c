// Parses any bytes as a frame. What is accepted must lie inside them, and must come back the same
// once it is written anew.
//
// libraries: protocol
#include "protocol/frame.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static void copy_field(const struct message *message, enum field field,
                       struct frame_writer *writer) {
    struct field_value value = message->fields[field];
    require(value.bytes > message->payload &&
            value.bytes + value.size < message->payload + message->size);
    size_t cursor = 0;
    switch (field_kind(field)) {
    case KIND_INTEGER:
    case KIND_FLAG: frame_put_integer(writer, field, message_integer(message, field, 0)); break;
    case KIND_BYTES: frame_put_bytes(writer, field, value.bytes, value.size); break;
    default:
        for (const char *item; (item = message_next_item(message, field, &cursor));) {
            frame_put_text(writer, field, item);
        }
    }
}

static void check_round_trip(const struct message *message) {
    AUTO_BUFFER struct buffer buffer = {0};
    struct frame_writer writer = frame_begin(&buffer, FRAME_ITEM, 1);
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (message->fields[field].bytes) {
            copy_field(message, field, &writer);
        }
    }
    size_t size = frame_end(&writer);

    struct frame_header header;
    struct message copy;
    require(frame_header_decode(buffer_data(&buffer), &header));
    require(FRAME_HEADER_SIZE + header.size == size && header.size <= message->size);
    require(message_parse(&copy, buffer_data(&buffer) + FRAME_HEADER_SIZE, header.size));
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        struct field_value before = message->fields[field];
        struct field_value after = copy.fields[field];
        require(!before.bytes == !after.bytes && before.size == after.size);
        require(!before.bytes || !after.bytes ||
                memcmp(before.bytes, after.bytes, before.size) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *bytes = (const char *)data;
    struct frame_header header;
    if (size >= FRAME_HEADER_SIZE && frame_header_decode(bytes, &header)) {
        require(header.size <= FRAME_MOST_PAYLOAD);
    }
    // As a payload too, whose end is then where the sanitizer guards.
    struct message message;
    if (size <= FRAME_MOST_PAYLOAD && message_parse(&message, bytes, size)) {
        check_round_trip(&message);
    }
    return 0;
}
