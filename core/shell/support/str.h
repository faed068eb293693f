// Growable strings and lists of strings, and the characters in them.
#pragma once

#include "base/ascii.h"
#include "base/utf8.h"
#include "shell/support/pool.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// It lives in `pool`, or on the heap without one. Once it has data, that ends with a NUL.
struct str {
    char *data;
    size_t size;
    size_t capacity;
    struct pool *pool;
};

void str_grow(struct str *str, size_t more);

// Room for `more` bytes and a NUL.
static inline char *str_reserve(struct str *str, size_t more) {
    if (!str->data || str->capacity - str->size <= more) {
        str_grow(str, more);
    }
    return str->data + str->size;
}

static inline void str_truncate(struct str *str, size_t size) {
    str->size = size;
    if (str->data) {
        str->data[size] = '\0';
    }
}

static inline void str_add(struct str *str, const char *bytes, size_t size) {
    memcpy(str_reserve(str, size), bytes, size);
    str_truncate(str, str->size + size);
}

static inline void str_add_char(struct str *str, int c) {
    *str_reserve(str, 1) = (char)c;
    str_truncate(str, str->size + 1);
}

static inline const char *str_text(const struct str *str) {
    return str->data ? str->data : "";
}

void str_add_text(struct str *str, const char *text);
void str_add_repeated(struct str *str, char c, size_t count);
void str_add_code_point(struct str *str, uint32_t code_point);
__attribute__((format(printf, 2, 3))) void str_format(struct str *str, const char *format, ...);
__attribute__((format(printf, 2, 0))) void str_format_list(struct str *str, const char *format,
                                                           va_list arguments);
// `bytes` may lie in the string itself.
void str_set(struct str *str, const char *bytes, size_t size);
// True if there were any.
bool str_drop_nuls(struct str *str);
void str_free(struct str *str);

// Once it has items, a NULL follows the last.
struct strings {
    const char **items;
    size_t count;
    size_t capacity;
    struct pool *pool;
};

void strings_add(struct strings *list, const char *text);
void strings_sort(const char **items, size_t count);
struct str strings_join(const struct strings *list, const char *separator);

enum { INTEGER_SIZE = 24 };

// Returns the length.
size_t integer_to_text(char text[INTEGER_SIZE], int64_t number);
// A decimal number, with an optional sign and blanks around it.
bool integer_from_text(const char *text, int64_t *number);

static inline bool same_text(const char *left, const char *right) {
    return *left == *right && strcmp(left, right) == 0;
}

bool is_name(const char *text);

// A byte that is no part of a valid character is one of its own, with this added to it.
enum { STRAY_BYTE = 0x110000 };

size_t character_decode(const char *text, size_t size, uint32_t *character);

// The size of the first character of a text that is not empty.
static inline size_t character_at(bool utf8, const char *text, size_t size, uint32_t *character) {
    *character = (unsigned char)*text;
    if (*character < 0x80) {
        return 1;
    }
    *character += STRAY_BYTE;
    return utf8 ? character_decode(text, size, character) : 1;
}

enum letter_case { CASE_UPPER, CASE_LOWER, CASE_TOGGLE };

void str_add_in_case(struct str *str, bool utf8, const char *text, size_t size,
                     enum letter_case wanted);
