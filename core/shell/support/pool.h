// Memory that is taken piece by piece and given back all at once, or back to a mark.
#pragma once

#include <sanitizer/asan_interface.h> // its macros do nothing without AddressSanitizer
#include <stddef.h>

// Zeroed means empty.
struct pool {
    struct pool_block *block;
    struct pool_block *spare; // kept so that a loop at a block's edge does not allocate each turn
    char *next;
    size_t left;
};

struct pool_mark {
    struct pool_block *block;
    char *next;
    size_t left;
};

enum { POOL_ALIGNMENT = 8 };

static inline size_t pool_round(size_t size) {
    return (size + POOL_ALIGNMENT - 1) & ~(size_t)(POOL_ALIGNMENT - 1);
}

void pool_add_block(struct pool *pool, size_t size);
void pool_drop_blocks(struct pool *pool, const struct pool_block *keep);

__attribute__((returns_nonnull)) static inline void *pool_take(struct pool *pool, size_t size) {
    size = pool_round(size);
    if (size >= pool->left) {
        pool_add_block(pool, size);
    }
    void *taken = pool->next;
    pool->next += size;
    pool->left -= size;
    ASAN_UNPOISON_MEMORY_REGION(taken, size);
    return taken;
}

static inline struct pool_mark pool_mark(const struct pool *pool) {
    return (struct pool_mark){pool->block, pool->next, pool->left};
}

static inline void pool_release(struct pool *pool, struct pool_mark mark) {
    if (pool->block != mark.block) {
        pool_drop_blocks(pool, mark.block);
    }
    pool->next = mark.next;
    pool->left = mark.left;
    ASAN_POISON_MEMORY_REGION(mark.next, mark.left);
}

__attribute__((returns_nonnull)) void *pool_zeroed(struct pool *pool, size_t size);
// The copy ends with a NUL.
__attribute__((returns_nonnull)) char *pool_copy(struct pool *pool, const char *text, size_t size);
__attribute__((returns_nonnull)) char *pool_copy_text(struct pool *pool, const char *text);
// Like realloc. The newest piece grows in place.
__attribute__((returns_nonnull)) void *pool_grow(struct pool *pool, void *piece, size_t size,
                                                 size_t new_size);
void pool_free(struct pool *pool);

#define POOL_NEW(pool, type) ((type *)pool_zeroed(pool, sizeof(type)))
