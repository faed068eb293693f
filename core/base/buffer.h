// A growable queue of bytes: append at the back, consume from the front. Zeroed means empty.
#pragma once

#include <stddef.h>
#include <string.h>

struct buffer {
    char *block;
    size_t start;
    size_t end;
    size_t capacity;
};

static inline size_t buffer_size(const struct buffer *buffer) {
    return buffer->end - buffer->start;
}

static inline char *buffer_data(const struct buffer *buffer) {
    return buffer->block ? buffer->block + buffer->start : NULL;
}

// Room for `size` more bytes, which buffer_commit then adds. It may move the contents.
char *buffer_reserve(struct buffer *buffer, size_t size);

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);
void buffer_consume(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

static inline void buffer_commit(struct buffer *buffer, size_t size) {
    buffer->end += size;
}

// Without its NUL.
static inline void buffer_append_text(struct buffer *buffer, const char *text) {
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_byte(struct buffer *buffer, int byte) {
    *buffer_reserve(buffer, 1) = (char)byte;
    buffer->end++;
}

// Keeps the memory.
static inline void buffer_clear(struct buffer *buffer) {
    buffer->start = buffer->end = 0;
}

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))
