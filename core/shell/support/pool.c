#include "shell/support/pool.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct pool_block {
    struct pool_block *previous;
    size_t capacity;
    char bytes[];
};

enum { FIRST_BLOCK = 1000, LARGEST_USUAL_BLOCK = 64 * 1024 };

void pool_add_block(struct pool *pool, size_t size) {
    struct pool_block *block = pool->spare;
    if (block && block->capacity > size) {
        pool->spare = NULL;
    } else {
        size_t capacity = pool->block ? pool->block->capacity * 2 : FIRST_BLOCK;
        capacity = MIN(capacity, LARGEST_USUAL_BLOCK);
        capacity = capacity > size ? capacity : size + POOL_ALIGNMENT;
        block = memory_resize(NULL, sizeof *block + capacity);
        block->capacity = capacity;
    }
    block->previous = pool->block;
    pool->block = block;
    pool->next = block->bytes;
    pool->left = block->capacity;
    ASAN_POISON_MEMORY_REGION(block->bytes, block->capacity);
}

void pool_drop_blocks(struct pool *pool, const struct pool_block *keep) {
    while (pool->block != keep) {
        struct pool_block *block = pool->block;
        pool->block = block->previous;
        if (block->capacity <= LARGEST_USUAL_BLOCK &&
            (!pool->spare || pool->spare->capacity < block->capacity)) {
            free(pool->spare);
            pool->spare = block;
            ASAN_POISON_MEMORY_REGION(block->bytes, block->capacity);
        } else {
            free(block);
        }
    }
}

void *pool_zeroed(struct pool *pool, size_t size) {
    return memset(pool_take(pool, size), 0, size);
}

char *pool_copy(struct pool *pool, const char *text, size_t size) {
    char *copy = pool_take(pool, size + 1);
    memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}

char *pool_copy_text(struct pool *pool, const char *text) {
    return pool_copy(pool, text, strlen(text));
}

void *pool_grow(struct pool *pool, void *piece, size_t size, size_t new_size) {
    if (!piece) {
        return pool_take(pool, new_size);
    }
    size_t more = pool_round(new_size) - pool_round(size);
    if ((char *)piece + pool_round(size) == pool->next && more < pool->left) {
        pool_take(pool, more);
        return piece;
    }
    return memcpy(pool_take(pool, new_size), piece, size);
}

void pool_free(struct pool *pool) {
    pool_drop_blocks(pool, NULL);
    free(pool->spare);
    *pool = (struct pool){0};
}
