// Encodings whose order as bytes is one of sort's orders. None is the start of another, so several
// can follow each other, and inverting the bits reverses the order.
#pragma once

#include "utilities/input.h"

static inline bool sort_is_blank(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\n';
}

static inline char *sort_skip_blanks(char *at, const char *limit) {
    while (at < limit && sort_is_blank(*at)) {
        at++;
    }
    return at;
}

// The most that the encoding of a text can take.
static inline size_t sort_order_room(size_t size) {
    return 8 * size + 64;
}

// `order` is one of "ghMnRV", or 0 for text. For 'g' a NUL must follow the text. Returns the end of
// what it wrote.
char *sort_order_encode(char order, struct span text, uint64_t salt, char *out);

void sort_order_invert(char *start, const char *end);
