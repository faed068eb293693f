#include "runtime/allocator.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ARENA_SIZE = 336 << 10, GRAIN = 16, LARGEST_BLOCK = 4096 };

static struct {
    char *start;
    char *next;
    char *end;
    void *spare[LARGEST_BLOCK / GRAIN + 1]; // freed blocks by size, linked through themselves
} arena;

static size_t grains(size_t size) {
    return (size + GRAIN - 1) / GRAIN;
}

static bool is_in_arena(const void *block) {
    return (uintptr_t)block - (uintptr_t)arena.start < (uintptr_t)(arena.end - arena.start);
}

static void *take(size_t size) {
    if (size > LARGEST_BLOCK) {
        return malloc(size);
    }
    void *block = arena.spare[grains(size)];
    if (block) {
        arena.spare[grains(size)] = *(void **)block;
    } else if ((size_t)(arena.end - arena.next) >= size) {
        block = arena.next;
        arena.next += grains(size) * GRAIN;
    }
    return block ? block : malloc(size);
}

static void *reallocate(void *unused, void *block, size_t old_size, size_t size) {
    (void)unused;
    if (!block) {
        return size ? take(size) : NULL;
    }
    if (!is_in_arena(block)) {
        if (size > 0) {
            return realloc(block, size);
        }
        free(block);
        return NULL;
    }
    if (grains(size) == grains(old_size)) {
        return block;
    }
    void *moved = size ? take(size) : NULL;
    if (moved) {
        memcpy(moved, block, size < old_size ? size : old_size);
    }
    if (moved || size == 0) {
        *(void **)block = arena.spare[grains(old_size)];
        arena.spare[grains(old_size)] = block;
    }
    return moved;
}

lua_State *allocator_new_state(void) {
#ifndef __SANITIZE_ADDRESS__ // which must see each block
    char *start = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (start != MAP_FAILED) {
        arena.start = arena.next = start;
        arena.end = start + ARENA_SIZE;
    }
#endif
    return lua_newstate(reallocate, NULL);
}
