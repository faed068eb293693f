#include "base/utf8.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { LAST_CHARACTER = 0x10ffff };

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

size_t utf8_decode_sequence(const char *text, size_t size, int32_t *character) {
    wchar_t wide;
    size_t length = mbrtowc(&wide, text, size, &(mbstate_t){0});
    bool is_valid = length >= 1 && length <= UTF8_LONGEST && wide <= LAST_CHARACTER;
    *character = is_valid ? (int32_t)wide : UTF8_INVALID;
    return is_valid ? length : 1;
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

bool utf8_is_valid(const char *text, size_t size) {
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        if (word & 0x8080808080808080) {
            break;
        }
    }
    int32_t character = 0;
    while (at < size && character != UTF8_INVALID) {
        at += utf8_decode(text + at, size - at, &character);
    }
    return character != UTF8_INVALID;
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
