#include "utilities/awk/value.h"

#include "base/memory.h"

#include <string.h>

enum { SPARE_BYTES = 32 };

static struct string *with_capacity(struct string *string, size_t capacity) {
    string = memory_resize(string, offsetof(struct string, data) + capacity + 1);
    string->references = 1;
    string->capacity = capacity;
    return string;
}

static struct string *write_at(struct string *string, size_t at, const char *data, size_t size) {
    if (size > 0) {
        memcpy(string->data + at, data, size);
    }
    string->size = at + size;
    string->data[string->size] = '\0';
    string->alphabet = ALPHABET_UNKNOWN;
    return string;
}

struct string *awk_string_new(const char *data, size_t size) {
    return write_at(with_capacity(NULL, size), 0, data, size);
}

struct string *awk_string_replace(struct string *string, const char *data, size_t size) {
    if (string->references == 1 && size <= string->capacity) {
        return write_at(string, 0, data, size);
    }
    string_release(string);
    return awk_string_new(data, size);
}

struct string *awk_string_append(struct string *string, const char *data, size_t size) {
    size_t total = string->size + size;
    if (string->references > 1) {
        string->references--;
        string = write_at(with_capacity(NULL, total), 0, string->data, string->size);
    } else if (total > string->capacity) {
        string = with_capacity(string, total + total / 2);
    }
    return write_at(string, string->size, data, size);
}

struct string *awk_string_from_text(struct text text) {
    if (text.size == text.owner->size && text.owner->capacity <= 2 * text.size + SPARE_BYTES) {
        return text.owner;
    }
    struct string *string = awk_string_new(text.data, text.size);
    text_release(&text);
    return string;
}
