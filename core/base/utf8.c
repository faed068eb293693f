#include "base/utf8.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

bool utf8_is_in_locale(const char *name) {
    return strcasestr(name, "utf-8") || strcasestr(name, "utf8");
}

bool utf8_is_enabled(void) {
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG", NULL};
    for (const char *const *variable = variables; *variable; variable++) {
        const char *name = getenv(*variable);
        if (name && *name) {
            return utf8_is_in_locale(name);
        }
    }
    return false;
}

// The size of a character that is not ASCII, or 0 for an invalid one. mbrtowc would need a locale.
static inline size_t sequence_size(const unsigned char *at, size_t left) {
    size_t size = *at < 0xC2 || *at > 0xF4 ? 0 : *at < 0xE0 ? 2 : *at < 0xF0 ? 3 : 4;
    // The second byte rules out long forms, surrogates and what lies past U+10FFFF.
    unsigned char low = *at == 0xE0 ? 0xA0 : *at == 0xF0 ? 0x90 : 0x80;
    unsigned char high = *at == 0xED ? 0x9F : *at == 0xF4 ? 0x8F : 0xBF;
    bool valid = size > 0 && size <= left && at[1] >= low && at[1] <= high;
    for (size_t i = 2; valid && i < size; i++) {
        valid = (at[i] & 0xC0) == 0x80;
    }
    return valid ? size : 0;
}

size_t utf8_decode_sequence(const char *text, size_t size, int32_t *character) {
    const unsigned char *bytes = (const unsigned char *)text;
    size_t length = sequence_size(bytes, size);
    *character = length > 0 ? bytes[0] & 0x7F >> length : UTF8_INVALID;
    for (size_t i = 1; i < length; i++) {
        *character = *character << 6 | (bytes[i] & 0x3F);
    }
    return length > 0 ? length : 1;
}

size_t utf8_encode(int32_t character, char bytes[UTF8_LONGEST]) {
    char encoded[MB_LEN_MAX];
    size_t length = wcrtomb(encoded, (wchar_t)character, &(mbstate_t){0});
    if (length > UTF8_LONGEST) {
        return 0;
    }
    memcpy(bytes, encoded, length);
    return length;
}

// Passes over at most *count characters, and leaves there how many were missing.
static size_t advance(const char *text, size_t size, size_t *count) {
    size_t at = 0;
    size_t left = *count;
    while (at < size && left > 0) {
        uint64_t words[4];
        if (size - at >= sizeof words && left >= sizeof words) {
            memcpy(words, text + at, sizeof words);
            if (!((words[0] | words[1] | words[2] | words[3]) & 0x8080808080808080U)) {
                at += sizeof words;
                left -= sizeof words;
                continue;
            }
        }
        int32_t character;
        at += utf8_decode(text + at, size - at, &character);
        left--;
    }
    *count = left;
    return at;
}

size_t utf8_count(const char *text, size_t size) {
    size_t missing = size;
    advance(text, size, &missing);
    return size - missing;
}

size_t utf8_offset(const char *text, size_t size, size_t count) {
    return advance(text, size, &count);
}

size_t utf8_valid_size(const char *text, size_t size) {
    enum { BLOCK = 16 };
    const unsigned char *bytes = (const unsigned char *)text;
    size_t at = 0;
    while (at < size) {
        while (size - at > BLOCK && utf8_is_ascii(text + at, BLOCK)) {
            at += BLOCK;
        }
        for (size_t end = size - at > BLOCK ? at + BLOCK : size; at < end;) {
            size_t length = bytes[at] < 0x80 ? 1 : sequence_size(bytes + at, size - at);
            if (length == 0) {
                return at;
            }
            at += length;
        }
    }
    return size;
}

size_t utf8_width(const char *text, size_t size) {
    size_t width = 0;
    for (size_t at = 0; at < size;) {
        int32_t character;
        at += utf8_decode(text + at, size - at, &character);
        int columns = character == UTF8_INVALID ? 1 : wcwidth(character);
        width += columns > 0 ? columns : 0;
    }
    return width;
}
