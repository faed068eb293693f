#include "shell/variables/array.h"

#include "base/memory.h"

#include <stdlib.h>

struct array_entry {
    struct array_entry *next;
    uint32_t hash;
    struct element element;
    char key[];
};

// Scripts come to depend on the order in which bash lists keys. It follows from the hash (FNV-1),
// these sizes, and new entries going to the front of their buckets.
enum { FIRST_BUCKETS = 1024, MOST_PER_BUCKET = 2, BUCKET_GROWTH = 4 };

uint32_t shell_hash(const char *text, size_t size) {
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) {
        hash = hash * 16777619U ^ (uint32_t)text[i]; // signed or not, as it is for bash
    }
    return hash;
}

struct array *array_new(bool associative) {
    struct array *array = memory_zeroed(sizeof *array);
    array->associative = associative;
    return array;
}

void array_free(struct array *array) {
    if (!array) {
        return;
    }
    for (size_t i = 0; array->associative && i < array->capacity; i++) {
        for (struct array_entry *entry = array->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            free(entry->element.value.data);
            free(entry);
        }
    }
    for (size_t i = 0; !array->associative && i < array->count; i++) {
        free(array->elements[array->first + i].value.data);
    }
    free(array->elements);
    free(array->buckets);
    free(array);
}

struct array *array_copy(const struct array *array) {
    struct array *copy = array_new(array->associative);
    struct array_cursor cursor = {0};
    for (const struct element *element; (element = array_next(array, &cursor));) {
        str_set(array_insert(copy, element->index, element->key), str_text(&element->value),
                element->value.size);
    }
    return copy;
}

static struct array_entry **find_link(const struct array *array, const char *key, uint32_t hash) {
    struct array_entry **link = &array->buckets[hash & (array->capacity - 1)];
    while (*link && ((*link)->hash != hash || !same_text((*link)->key, key))) {
        link = &(*link)->next;
    }
    return link;
}

static void link_entry(struct array *array, struct array_entry *entry) {
    struct array_entry **bucket = &array->buckets[entry->hash & (array->capacity - 1)];
    entry->next = *bucket;
    *bucket = entry;
}

static void grow_buckets(struct array *array) {
    struct array old = *array;
    array->capacity = old.capacity ? old.capacity * BUCKET_GROWTH : FIRST_BUCKETS;
    array->buckets = memory_zeroed(array->capacity * sizeof(struct array_entry *));
    for (size_t i = 0; i < old.capacity; i++) {
        for (struct array_entry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(array, entry);
        }
    }
    free(old.buckets);
}

static struct str *insert_key(struct array *array, const char *key) {
    size_t size = strlen(key);
    uint32_t hash = shell_hash(key, size);
    struct array_entry *entry = array->count ? *find_link(array, key, hash) : NULL;
    if (entry) {
        return &entry->element.value;
    }
    if (array->count >= array->capacity * MOST_PER_BUCKET) {
        grow_buckets(array);
    }
    entry = memory_zeroed(sizeof *entry + size + 1);
    entry->hash = hash;
    entry->element.key = memcpy(entry->key, key, size);
    link_entry(array, entry);
    array->count++;
    return &entry->element.value;
}

// How many elements have an index below this one.
static size_t position_of(const struct array *array, int64_t index) {
    if (array->count == 0) {
        return 0;
    }
    const struct element *elements = array->elements + array->first;
    uint64_t if_dense = (uint64_t)index - (uint64_t)elements[0].index;
    if (if_dense < array->count && elements[if_dense].index == index) {
        return if_dense;
    }
    size_t low = index > elements[array->count - 1].index ? array->count : 0;
    for (size_t high = array->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (elements[middle].index < index) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool holds(const struct array *array, size_t position, int64_t index) {
    return position < array->count && array->elements[array->first + position].index == index;
}

// Leaves room at the back, and with `at_front` there too, so that filling either way is linear.
static void make_room(struct array *array, bool at_front) {
    size_t spare = array->count + 4;
    size_t first = at_front ? spare : 0;
    array->capacity = array->capacity > first + array->count + spare ? array->capacity
                                                                     : first + array->count + spare;
    array->elements = memory_resize(array->elements, array->capacity * sizeof *array->elements);
    memmove(array->elements + first, array->elements + array->first,
            array->count * sizeof *array->elements);
    array->first = first;
}

struct str *array_insert(struct array *array, int64_t index, const char *key) {
    if (array->associative) {
        return insert_key(array, key);
    }
    size_t position = position_of(array, index);
    if (holds(array, position, index)) {
        return &array->elements[array->first + position].value;
    }
    bool at_front = position < array->count / 2;
    if (at_front ? array->first == 0 : array->first + array->count == array->capacity) {
        make_room(array, at_front);
    }
    array->first -= at_front;
    struct element *elements = array->elements + array->first;
    if (at_front) {
        memmove(elements, elements + 1, position * sizeof *elements);
    } else {
        memmove(elements + position + 1, elements + position,
                (array->count - position) * sizeof *elements);
    }
    array->count++;
    elements[position] = (struct element){.index = index};
    return &elements[position].value;
}

struct str *array_find(const struct array *array, int64_t index, const char *key) {
    if (array->associative) {
        struct array_entry *entry =
            array->count ? *find_link(array, key, shell_hash(key, strlen(key))) : NULL;
        return entry ? &entry->element.value : NULL;
    }
    size_t position = position_of(array, index);
    return holds(array, position, index) ? &array->elements[array->first + position].value : NULL;
}

void array_remove(struct array *array, int64_t index, const char *key) {
    struct str *value = array_find(array, index, key);
    if (!value) {
        return;
    }
    str_free(value);
    if (array->associative) {
        struct array_entry **link = find_link(array, key, shell_hash(key, strlen(key)));
        struct array_entry *entry = *link;
        *link = entry->next;
        free(entry);
    } else {
        size_t position = position_of(array, index);
        struct element *elements = array->elements + array->first;
        if (position < array->count / 2) {
            memmove(elements + 1, elements, position * sizeof *elements);
            array->first++;
        } else {
            memmove(elements + position, elements + position + 1,
                    (array->count - position - 1) * sizeof *elements);
        }
    }
    array->count--;
}

int64_t array_end(const struct array *array) {
    return array->count
               ? (int64_t)((uint64_t)array->elements[array->first + array->count - 1].index + 1)
               : 0;
}

void array_push(struct array *array, const char *text, size_t size) {
    str_set(array_insert(array, array_end(array), ""), text, size);
}

struct array_cursor array_seek(const struct array *array, int64_t index) {
    return (struct array_cursor){.at = position_of(array, index)};
}

struct element *array_next(const struct array *array, struct array_cursor *cursor) {
    if (!array->associative) {
        return cursor->at < array->count ? &array->elements[array->first + cursor->at++] : NULL;
    }
    cursor->entry = cursor->entry ? cursor->entry->next : NULL;
    while (!cursor->entry && cursor->at < array->capacity) {
        cursor->entry = array->buckets[cursor->at++];
    }
    return cursor->entry ? &cursor->entry->element : NULL;
}
