#pragma once

// Classes of bytes that no locale changes. Unlike those of ctype.h, they take a plain char.

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

// Never true of NUL or EOF.
static inline bool is_one_of(int c, const char *set) {
    return c > 0 && strchr(set, c);
}

static inline bool is_digit(int c) {
    return c >= '0' && c <= '9';
}

static inline bool is_letter(int c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_name_start(int c) {
    return is_letter(c) || c == '_';
}

static inline bool is_name_part(int c) {
    return is_name_start(c) || is_digit(c);
}

// The length of the variable name that `text` starts with, or 0.
static inline size_t name_length(const char *text) {
    size_t size = 0;
    if (is_name_start(*text)) {
        while (is_name_part(text[size])) {
            size++;
        }
    }
    return size;
}

// Whether a text without a NUL at its end is this word.
static inline bool is_word(const char *text, size_t size, const char *word) {
    return strlen(word) == size && memcmp(word, text, size) == 0;
}

static inline bool has_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// For showing a byte of any value in one column.
static inline char visible_or_dot(int byte) {
    return byte >= ' ' && byte <= '~' ? (char)byte : '.';
}
