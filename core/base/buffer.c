#include "base/buffer.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_BLOCK = 256 };

char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (buffer->block && buffer->capacity - buffer->end >= size) {
        return buffer->block + buffer->end;
    }
    // Moving no more than was consumed keeps the cost linear in the bytes that pass through.
    size_t used = buffer_size(buffer);
    if (buffer->block && buffer->start >= used) {
        memmove(buffer->block, buffer->block + buffer->start, used);
        buffer->start = 0;
        buffer->end = used;
    }
    if (!buffer->block || buffer->capacity - buffer->end < size) {
        size_t doubled = buffer->capacity ? buffer->capacity * 2 : SMALLEST_BLOCK;
        buffer->capacity = doubled > buffer->end + size ? doubled : buffer->end + size;
        buffer->block = memory_resize(buffer->block, buffer->capacity);
    }
    return buffer->block + buffer->end;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    if (size > 0) {
        memcpy(buffer_reserve(buffer, size), bytes, size);
        buffer_commit(buffer, size);
    }
}

void buffer_consume(struct buffer *buffer, size_t size) {
    buffer->start += size;
    if (buffer->start == buffer->end) {
        buffer->start = buffer->end = 0;
    }
}

void buffer_free(struct buffer *buffer) {
    free(buffer->block);
    *buffer = (struct buffer){0};
}
