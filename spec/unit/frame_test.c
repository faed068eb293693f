// Seeded frames come back as they were written, and one that is cut inside a field is refused.
//
// libraries: protocol
#include "../support/check.h"
#include "protocol/frame.h"

#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 2000, MOST_BYTES = 40 };

static unsigned short seed[3] = {1, 2, 3};

static size_t random_bytes(char bytes[MOST_BYTES], long least) {
    size_t size = (size_t)nrand48(seed) % MOST_BYTES;
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (char)(least + nrand48(seed) % (256 - least));
    }
    bytes[size] = '\0';
    return size;
}

static void check_one_frame(void) {
    char bytes[MOST_BYTES];
    char items[2][MOST_BYTES];
    size_t size = random_bytes(bytes, 0);
    int64_t number = jrand48(seed) * nrand48(seed);
    uint32_t channel = (uint32_t)jrand48(seed);

    AUTO_BUFFER struct buffer buffer = {0};
    struct frame_writer writer = frame_begin(&buffer, FRAME_SPAWN, channel);
    for (int i = 0; i < 2; i++) {
        random_bytes(items[i], 1);
        frame_put_text(&writer, FIELD_ARGV, items[i]);
        frame_put_bytes(&writer, FIELD_COUNT, bytes, size); // a field of a later version
    }
    frame_put_integer(&writer, FIELD_SIZE, number);
    size_t before_last = buffer_size(&buffer) - FRAME_HEADER_SIZE;
    frame_put_bytes(&writer, FIELD_BYTES, bytes, size);
    CHECK(frame_end(&writer) == buffer_size(&buffer));

    struct frame_header header;
    struct message message;
    const char *payload = buffer_data(&buffer) + FRAME_HEADER_SIZE;
    CHECK(frame_header_decode(buffer_data(&buffer), &header));
    CHECK(header.channel == channel && header.type == FRAME_SPAWN);
    CHECK(message_parse(&message, payload, header.size));
    CHECK(message_integer(&message, FIELD_SIZE, 0) == number);
    CHECK(message_integer(&message, FIELD_JOB, -1) == -1);
    struct field_value got = message.fields[FIELD_BYTES];
    CHECK(got.size == size && memcmp(got.bytes, bytes, size) == 0);
    size_t cursor = 0;
    for (int i = 0; i < 2; i++) {
        CHECK(strcmp(message_next_item(&message, FIELD_ARGV, &cursor), items[i]) == 0);
    }
    CHECK(!message_next_item(&message, FIELD_ARGV, &cursor));

    for (size_t cut = before_last; cut < header.size; cut++) {
        CHECK(message_parse(&message, payload, cut) == (cut == before_last));
    }
}

int main(void) {
    for (int round = 0; round < ROUNDS; round++) {
        check_one_frame();
    }
    return EXIT_SUCCESS;
}
