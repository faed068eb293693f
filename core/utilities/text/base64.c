#include "utilities/text/base64.h"

#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <sys/param.h>

enum { DEFAULT_WIDTH = 76, GROUP_BYTES = 3, GROUP_DIGITS = 4, DIGIT_BITS = 6, DIGITS = 64 };
enum { PADDING = DIGITS, SKIPPED, GARBAGE }; // what a byte may be, other than a digit

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

struct encoder {
    size_t width; // 0 for one endless line
    size_t column;
    struct buffer digits;
};

static void show_wrapped(struct encoder *encoder, const char *digits, size_t count) {
    for (size_t size; count > 0; digits += size, count -= size) {
        size = encoder->width ? MIN(count, encoder->width - encoder->column) : count;
        output_bytes(digits, size);
        encoder->column += size;
        if (encoder->column == encoder->width) {
            output_byte('\n');
            encoder->column = 0;
        }
    }
}

static char *encode_groups(struct encoder *encoder, const void *groups, size_t count) {
    char *digits = buffer_reserve(&encoder->digits, count * GROUP_DIGITS);
    const unsigned char *bytes = groups;
    for (char *out = digits; count > 0; count--, bytes += GROUP_BYTES) {
        unsigned bits = (unsigned)(bytes[0] << 16 | bytes[1] << 8 | bytes[2]);
        *out++ = alphabet[bits >> 3 * DIGIT_BITS];
        *out++ = alphabet[(bits >> 2 * DIGIT_BITS) % DIGITS];
        *out++ = alphabet[(bits >> DIGIT_BITS) % DIGITS];
        *out++ = alphabet[bits % DIGITS];
    }
    return digits;
}

// Encodes the whole groups of a text, and returns how many bytes those had.
static size_t encode_start(struct encoder *encoder, struct span bytes) {
    size_t count = bytes.size / GROUP_BYTES;
    show_wrapped(encoder, encode_groups(encoder, bytes.data, count), count * GROUP_DIGITS);
    return count * GROUP_BYTES;
}

static void encode_end(struct encoder *encoder, struct span left) {
    if (left.size > 0) {
        char group[GROUP_BYTES] = {0};
        memcpy(group, left.data, left.size);
        show_wrapped(encoder, encode_groups(encoder, group, 1), left.size + 1);
        show_wrapped(encoder, "==", GROUP_BYTES - left.size);
    }
    output_text(encoder->width > 0 && encoder->column > 0 ? "\n" : "");
    buffer_free(&encoder->digits);
}

void base64_print(struct span bytes) {
    struct encoder encoder = {0};
    encode_end(&encoder, span_after(bytes, encode_start(&encoder, bytes)));
}

static void encode(struct input *input, size_t width) {
    struct encoder encoder = {.width = width};
    AUTO_BUFFER struct buffer bytes = {0};
    for (struct span block; input_block(input, &block);) {
        buffer_append(&bytes, block.data, block.size);
        buffer_consume(&bytes, encode_start(&encoder, span_of_buffer(&bytes)));
    }
    encode_end(&encoder, span_of_buffer(&bytes));
}

struct decoder {
    unsigned char values[UINT8_MAX + 1];
    unsigned bits;
    int place; // within the group
    bool is_padded;
};

// Decodes in place, and leaves what was valid in `block`. Each digit but the first of its group
// completes a byte.
static bool decode_block(struct decoder *state, struct span *block) {
    struct decoder decoder = *state; // a local copy cannot alias the output
    size_t size = 0;
    size_t at = 0;
    for (; at < block->size; at++) {
        unsigned value = decoder.values[(unsigned char)block->data[at]];
        if (value < DIGITS && !decoder.is_padded) {
            decoder.bits = decoder.bits << DIGIT_BITS | value;
            block->data[size] = (char)(decoder.bits >> (DIGIT_BITS - 2 * decoder.place));
            size += decoder.place > 0;
        } else if (value == PADDING && decoder.place >= 2) {
            decoder.is_padded = decoder.place < GROUP_DIGITS - 1;
        } else if (value == SKIPPED) {
            continue;
        } else {
            break;
        }
        decoder.place = (decoder.place + 1) & (GROUP_DIGITS - 1);
    }
    *state = decoder;
    bool is_valid = at == block->size;
    block->size = size;
    return is_valid;
}

static bool decode(struct input *input, bool skips_garbage) {
    struct decoder decoder = {0};
    memset(decoder.values, skips_garbage ? SKIPPED : GARBAGE, sizeof decoder.values);
    for (int value = 0; value < DIGITS; value++) {
        decoder.values[(unsigned char)alphabet[value]] = (unsigned char)value;
    }
    decoder.values['='] = PADDING;
    decoder.values['\n'] = SKIPPED;
    bool is_valid = true;
    for (struct span block; is_valid && input_block(input, &block);) {
        is_valid = decode_block(&decoder, &block);
        output_block(block);
    }
    return is_valid && decoder.place == 0;
}

static int base64_main(int argc, char **argv) {
    static const struct option words[] = {{"decode", no_argument, NULL, 'd'},
                                          {"ignore-garbage", no_argument, NULL, 'i'},
                                          {"wrap", required_argument, NULL, 'w'},
                                          {0}};
    bool decodes = false;
    bool skips_garbage = false;
    int64_t width = DEFAULT_WIDTH;
    for (int option; (option = option_next(argc, argv, "diw:", words));) {
        decodes |= option == 'd';
        skips_garbage |= option == 'i';
        width = option == 'w' ? count_require(optarg, 0, "wrap size") : width;
    }
    option_expect_operands(argc, argv, 0, 1);
    struct input input;
    input_require(&input, *input_names(argv + optind));
    if (!decodes) {
        encode(&input, (size_t)width);
    } else if (!decode(&input, skips_garbage)) {
        utility_fail("invalid input");
    }
    return !input_close(&input);
}

UTILITY("base64", base64_main);
