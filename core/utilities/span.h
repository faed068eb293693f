#pragma once

// Bytes that lie in memory which something else owns.

#include "base/buffer.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

struct span {
    char *data;
    size_t size;
};

// Its data is never NULL, which memcmp and its kin may not be given.
static inline struct span span_of_buffer(const struct buffer *buffer) {
    return buffer->block ? (struct span){buffer_data(buffer), buffer_size(buffer)}
                         : (struct span){"", 0};
}

static inline struct span span_of_text(const char *text) {
    return (struct span){(char *)text, strlen(text)};
}

// Replaces the contents of a buffer.
static inline void span_keep(struct span span, struct buffer *copy) {
    buffer_clear(copy);
    buffer_reserve(copy, span.size); // so that even an empty copy has an address
    buffer_append(copy, span.data, span.size);
}

static inline struct span span_after(struct span text, size_t size) {
    return size > 0 ? (struct span){text.data + size, text.size - size} : text;
}

static inline bool span_starts_with(struct span text, const char *start) {
    return text.data && text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static inline struct span span_without_mark(struct span text) {
    return span_after(
        text, span_starts_with(text, UTF8_BYTE_ORDER_MARK) ? strlen(UTF8_BYTE_ORDER_MARK) : 0);
}

// Takes the first line from a text, with its delimiter if it has one.
static inline struct span span_take_line(struct span *text, char delimiter) {
    const char *end = text->data ? memchr(text->data, delimiter, text->size) : NULL;
    struct span line = {text->data, end ? (size_t)(end + 1 - text->data) : text->size};
    *text = span_after(*text, line.size);
    return line;
}

// The order of bytes.
static inline int span_compare(struct span first, struct span second) {
    size_t shared = MIN(first.size, second.size);
    int order = first.data && second.data ? memcmp(first.data, second.data, shared) : 0;
    return order ? order : (first.size > second.size) - (first.size < second.size);
}

// The same with ASCII letters in upper case.
static inline int span_compare_folded(struct span first, struct span second) {
    for (size_t i = 0; i < first.size && i < second.size; i++) {
        int order = toupper((unsigned char)first.data[i]) - toupper((unsigned char)second.data[i]);
        if (order != 0) {
            return order;
        }
    }
    return (first.size > second.size) - (first.size < second.size);
}
