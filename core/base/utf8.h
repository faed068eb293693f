// Characters in text that need not be valid UTF-8.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

enum { UTF8_LONGEST = 4, UTF8_INVALID = -1 };

#define UTF8_BYTE_ORDER_MARK "\xef\xbb\xbf"

// Whether a locale of this name has UTF-8 text, and not bytes.
bool utf8_is_in_locale(const char *name);

// The same for the locale that LC_ALL, LC_CTYPE and LANG choose.
bool utf8_is_enabled(void);

// As utf8_decode, for a text that does not start with ASCII.
size_t utf8_decode_sequence(const char *text, size_t size, int32_t *character);

// The length of the first character of a text that is not empty. A byte that starts no valid
// character has length 1 and is UTF8_INVALID.
static inline size_t utf8_decode(const char *text, size_t size, int32_t *character) {
    *character = (unsigned char)*text;
    return *character < 0x80 ? 1 : utf8_decode_sequence(text, size, character);
}

// Returns the number of bytes, or 0 for what is no character.
size_t utf8_encode(int32_t character, char bytes[UTF8_LONGEST]);

// The number of characters, with each invalid byte as one.
size_t utf8_count(const char *text, size_t size);

// The number of bytes in the first `count` characters.
size_t utf8_offset(const char *text, size_t size, size_t count);

// The number of bytes before the first invalid one.
size_t utf8_valid_size(const char *text, size_t size);

static inline bool utf8_is_valid(const char *text, size_t size) {
    return utf8_valid_size(text, size) == size;
}

// The number of columns that a terminal gives it, with one for each invalid byte.
size_t utf8_width(const char *text, size_t size);

static inline bool utf8_is_ascii(const char *text, size_t size) {
    uint64_t bits = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        bits |= word;
    }
    for (; at < size; at++) {
        bits |= (unsigned char)text[at];
    }
    return (bits & 0x8080808080808080) == 0;
}

// These two go by bytes unless `utf8`.
static inline size_t characters_count(bool utf8, const char *text, size_t size) {
    return utf8 ? utf8_count(text, size) : size;
}

static inline size_t characters_skip(bool utf8, const char *text, size_t size, size_t count) {
    return utf8 ? utf8_offset(text, size, count) : count < size ? count : size;
}

// Where a search goes on after an empty match at `at`, which may be the end.
static inline size_t characters_step(bool utf8, const char *text, size_t size, size_t at) {
    return at + (utf8 && at < size ? utf8_offset(text + at, size - at, 1) : 1);
}
