// POSIX leaves the order of `for (key in array)` open, but people compare our output with gawk's.
// There, an array that starts with a natural number lists other keys first and then the numbers in
// ascending order. Other keys come as they lie in a chained hash table.
#include "utilities/awk/array.h"

#include "base/memory.h"

// A table grows to the next size when its chains would average this length.
enum { CHAIN_LENGTH = 3 };
static const uint32_t table_sizes[] = {13, 127, 1021, 8191, 131071};

static uint32_t sdbm_hash(const struct entry *entry) {
    AUTO_TEXT struct text name = text_of(awk_entry_name(entry));
    uint32_t hash = 0;
    for (size_t i = 0; i < name.size; i++) {
        hash = hash * 65599 + (uint32_t)name.data[i];
    }
    return hash;
}

// A counting sort by bucket, in which later entries come first.
static void order_as_table(const struct entry **list, size_t count, uint32_t size) {
    struct {
        const struct entry *entry;
        uint32_t bucket;
    } *items = memory_resize(NULL, count * sizeof *items);
    size_t *ends = memory_zeroed(size * sizeof *ends);
    for (size_t i = 0; i < count; i++) {
        items[i].entry = list[i];
        items[i].bucket = sdbm_hash(list[i]) % size;
        ends[items[i].bucket]++;
    }
    for (size_t bucket = 1; bucket < size; bucket++) {
        ends[bucket] += ends[bucket - 1];
    }
    for (size_t i = 0; i < count; i++) {
        list[--ends[items[i].bucket]] = items[i].entry;
    }
    free(ends);
    free(items);
}

static void order_names(const struct entry **list, size_t count) {
    size_t placed = 0;
    for (size_t i = 0; placed < count; i++) {
        size_t most = CHAIN_LENGTH * table_sizes[i] - 1;
        placed = count < most || i + 1 == COUNT_OF(table_sizes) ? count : most;
        order_as_table(list, placed, table_sizes[i]);
    }
}

static bool is_natural(const struct entry *entry) {
    return !entry->name && entry->code >= 0 && entry->code <= INT32_MAX;
}

static int by_integer(const void *left, const void *right) {
    int64_t first = (*(const struct entry *const *)left)->code;
    int64_t second = (*(const struct entry *const *)right)->code;
    return (first > second) - (first < second);
}

const struct entry **awk_array_list(const struct array *array) {
    const struct entry **list = memory_resize(NULL, array->count * sizeof(struct entry *));
    size_t names = 0;
    size_t numbers = array->count; // they fill the list from its end
    bool keeps_numbers_apart = false;
    for (size_t i = 0; i < array->used; i++) {
        const struct entry *entry = &array->entries[i];
        if (entry->value.type == VALUE_DELETED) {
            continue;
        }
        keeps_numbers_apart |= names == 0 && is_natural(entry);
        bool is_apart = array->index && keeps_numbers_apart && is_natural(entry);
        list[is_apart ? --numbers : names++] = entry;
    }
    if (array->index) {
        order_names(list, names);
        qsort(list + names, array->count - names, sizeof(struct entry *), by_integer);
    }
    return list;
}
