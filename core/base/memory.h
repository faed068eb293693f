// Allocation that aborts on failure. Sizes that come from outside are capped before they get here.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

__attribute__((returns_nonnull)) void *memory_zeroed(size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t size);
__attribute__((returns_nonnull)) char *memory_copy_text(const char *text);

// The copy ends with a NUL.
__attribute__((returns_nonnull)) char *memory_copy_part(const char *text, size_t size);
