#include "utilities/awk/array.h"

#include "base/ascii.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "utilities/awk/number.h"

#include <string.h>

enum { FIRST_CAPACITY = 8, MOST_KEPT_CAPACITY = 1024, MOST_KEY_DIGITS = 18 };

static bool spells_integer(const char *name, size_t size, int64_t *integer) {
    size_t first = size > 0 && name[0] == '-';
    if (size == first || size - first > MOST_KEY_DIGITS || (name[first] == '0' && size > 1)) {
        return false;
    }
    int64_t magnitude = 0;
    for (size_t i = first; i < size; i++) {
        if (!is_digit(name[i])) {
            return false;
        }
        magnitude = magnitude * 10 + (name[i] - '0');
    }
    *integer = first ? -magnitude : magnitude;
    return true;
}

struct key awk_key(const char *name, size_t size) {
    int64_t integer;
    return spells_integer(name, size, &integer)
               ? integer_key(integer)
               : (struct key){name, size, (int64_t)bytes_hash(name, size)};
}

struct string *awk_entry_name(const struct entry *entry) {
    if (entry->name) {
        return string_retain(entry->name);
    }
    char digits[INTEGER_TEXT_SIZE];
    const char *start = awk_write_integer(entry->code, digits + sizeof digits);
    return awk_string_new(start, (size_t)(digits + sizeof digits - start));
}

struct array *awk_array_new(void) {
    struct array *array = memory_zeroed(sizeof *array);
    array->references = 1;
    return array;
}

static void empty_entry(struct entry *entry) {
    if (entry->name) {
        string_release(entry->name);
        entry->name = NULL;
    }
    value_store(&entry->value, (struct value){.type = VALUE_DELETED});
}

void awk_array_clear(struct array *array) {
    for (size_t i = 0; i < array->used; i++) {
        empty_entry(&array->entries[i]);
    }
    free(array->index);
    array->index = NULL;
    array->used = array->count = 0;
    if (array->capacity > MOST_KEPT_CAPACITY) {
        free(array->entries);
        array->entries = NULL;
        array->capacity = 0;
    }
}

void awk_array_retain(struct array *array) {
    array->references++;
}

void awk_array_release(struct array *array) {
    if (--array->references == 0) {
        awk_array_clear(array);
        free(array->entries);
        free(array);
    }
}

static bool has_key(const struct entry *entry, const struct key *key) {
    if (entry->code != key->code || entry->value.type == VALUE_DELETED) {
        return false;
    }
    if (!entry->name || !key->name) {
        return !entry->name && !key->name;
    }
    return entry->name->size == key->size && memcmp(entry->name->data, key->name, key->size) == 0;
}

static size_t first_slot(const struct array *array, int64_t code) {
    return bytes_mix((uint64_t)code) & (2 * array->capacity - 1);
}

static size_t next_slot(const struct array *array, size_t slot) {
    return (slot + 1) & (2 * array->capacity - 1);
}

static inline struct entry *find(const struct array *array, const struct key *key) {
    if (!array->index) {
        if (array->used == 0 || key->name) {
            return NULL;
        }
        size_t position = (size_t)(key->code - array->entries[0].code);
        bool is_there =
            position < array->used && array->entries[position].value.type != VALUE_DELETED;
        return is_there ? &array->entries[position] : NULL;
    }
    for (size_t slot = first_slot(array, key->code); array->index[slot];
         slot = next_slot(array, slot)) {
        struct entry *entry = &array->entries[array->index[slot] - 1];
        if (has_key(entry, key)) {
            return entry;
        }
    }
    return NULL;
}

struct value *awk_array_find(const struct array *array, const struct key *key) {
    struct entry *entry = find(array, key);
    return entry ? &entry->value : NULL;
}

// The slot of a deleted entry is reused, or a key that comes and goes would lengthen its search.
static void add_to_index(struct array *array, size_t position) {
    int64_t code = array->entries[position].code;
    size_t slot = first_slot(array, code);
    while (array->index[slot] &&
           (array->count == array->used ||
            array->entries[array->index[slot] - 1].value.type != VALUE_DELETED)) {
        slot = next_slot(array, slot);
    }
    array->index[slot] = (uint32_t)position + 1;
}

static void compact_and_index(struct array *array) {
    size_t kept = 0;
    for (size_t i = 0; i < array->used; i++) {
        if (array->entries[i].value.type != VALUE_DELETED) {
            array->entries[kept++] = array->entries[i];
        }
    }
    array->used = kept;
    free(array->index);
    array->index = memory_zeroed(2 * array->capacity * sizeof *array->index);
    for (size_t i = 0; i < kept; i++) {
        add_to_index(array, i);
    }
}

static void make_room(struct array *array, const struct key *key) {
    bool is_full = array->used == array->capacity;
    bool must_grow = is_full && 2 * array->count >= array->capacity;
    if (must_grow) {
        array->capacity = array->capacity ? 2 * array->capacity : FIRST_CAPACITY;
        array->entries = memory_resize(array->entries, array->capacity * sizeof *array->entries);
    }
    bool continues_run =
        !key->name && (array->used == 0 || key->code == array->entries[array->used - 1].code + 1);
    if (array->index ? is_full : !continues_run || (is_full && !must_grow)) {
        compact_and_index(array);
    }
}

static struct value *add(struct array *array, const struct key *key) {
    make_room(array, key);
    size_t position = array->used++;
    array->count++;
    array->entries[position] = (struct entry){
        .name = key->name ? awk_string_new(key->name, key->size) : NULL,
        .code = key->code,
    };
    if (array->index) {
        add_to_index(array, position);
    }
    return &array->entries[position].value;
}

struct value *awk_array_at(struct array *array, const struct key *key) {
    struct entry *entry = find(array, key);
    return entry ? &entry->value : add(array, key);
}

void awk_array_set(struct array *array, struct key key, struct value value) {
    value_store(awk_array_at(array, &key), value);
}

void awk_array_delete(struct array *array, const struct key *key) {
    struct entry *entry = find(array, key);
    if (!entry) {
        return;
    }
    empty_entry(entry);
    if (--array->count == 0) {
        awk_array_clear(array);
    } else if (array->capacity > MOST_KEPT_CAPACITY && array->count < array->capacity / 8) {
        array->capacity /= 2;
        compact_and_index(array);
        array->entries = memory_resize(array->entries, array->capacity * sizeof *array->entries);
    }
}
