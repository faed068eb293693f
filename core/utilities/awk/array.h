// Associative arrays, which remember the order of insertion.
#pragma once

#include "utilities/awk/value.h"

// Borrows its name. A name that spells an integer the usual way is kept as that integer.
struct key {
    const char *name; // NULL for an integer
    size_t size;
    int64_t code; // the integer, or a hash of the name
};

struct entry {
    struct string *name;
    int64_t code;
    struct value value; // VALUE_DELETED until the next compaction
};

struct array {
    size_t references;
    struct entry *entries;
    size_t used;
    size_t capacity;
    size_t count;
    // Open addressing, with twice `capacity` slots that hold positions counted from 1. There is
    // none while the keys are consecutive integers.
    uint32_t *index;
};

static inline struct key integer_key(int64_t integer) {
    return (struct key){.code = integer};
}

struct key awk_key(const char *name, size_t size);
struct string *awk_entry_name(const struct entry *entry);

struct array *awk_array_new(void);
void awk_array_clear(struct array *array);

// Their results hold until the array next changes. The second adds what it does not find.
struct value *awk_array_find(const struct array *array, const struct key *key);
struct value *awk_array_at(struct array *array, const struct key *key);

void awk_array_set(struct array *array, struct key key, struct value value);
void awk_array_delete(struct array *array, const struct key *key);

// A list, to be freed, of the entries in the order in which gawk would visit them.
const struct entry **awk_array_list(const struct array *array);

static inline void array_cleanup(struct array **array) {
    if (*array) {
        awk_array_release(*array);
    }
}

#define AUTO_ARRAY __attribute__((cleanup(array_cleanup)))
