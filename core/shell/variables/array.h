// Indexed arrays, which may be sparse, and associative ones.
#pragma once

#include "shell/support/str.h"

struct element {
    int64_t index;
    const char *key; // NULL in an indexed array
    struct str value;
};

struct array {
    bool associative;
    size_t count;
    size_t capacity;          // of `elements`, or the number of buckets
    size_t first;             // elements before this one have been removed
    struct element *elements; // in the order of their indexes
    struct array_entry **buckets;
};

// Zeroed, it stands before the first element. The array must not change while it is in use.
struct array_cursor {
    size_t at;
    struct array_entry *entry;
};

struct array *array_new(bool associative);
void array_free(struct array *array);
struct array *array_copy(const struct array *array);

// An associative array goes by `key`, an indexed one by `index`.
struct str *array_find(const struct array *array, int64_t index, const char *key);
struct str *array_insert(struct array *array, int64_t index, const char *key);
void array_remove(struct array *array, int64_t index, const char *key);

// One past the highest index.
int64_t array_end(const struct array *array);
void array_push(struct array *array, const char *text, size_t size);
// A cursor before the first element whose index is at least `index`.
struct array_cursor array_seek(const struct array *array, int64_t index);
struct element *array_next(const struct array *array, struct array_cursor *cursor);

uint32_t shell_hash(const char *text, size_t size);
