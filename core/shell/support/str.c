#include "shell/support/str.h"

#include "base/memory.h"
#include "base/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <wctype.h>

void str_grow(struct str *str, size_t more) {
    size_t needed = (str->size + more + 16) & ~(size_t)7;
    size_t capacity = str->capacity * 2 > needed ? str->capacity * 2 : needed;
    str->data = str->pool ? pool_grow(str->pool, str->data, str->capacity, capacity)
                          : memory_resize(str->data, capacity);
    str->data[str->size] = '\0';
    str->capacity = capacity;
}

void str_add_text(struct str *str, const char *text) {
    str_add(str, text, strlen(text));
}

void str_add_repeated(struct str *str, char c, size_t count) {
    memset(str_reserve(str, count), c, count);
    str_truncate(str, str->size + count);
}

// As in bash, numbers beyond Unicode get the long forms that UTF-8 once had.
void str_add_code_point(struct str *str, uint32_t code_point) {
    if (code_point < 0x80) {
        str_add_char(str, (int)code_point);
        return;
    }
    int following = 1;
    while (following < 5 && code_point >> (5 * following + 6)) {
        following++;
    }
    str_add_char(str, (int)((0xff80U >> following | code_point >> (6 * following)) & 0xff));
    while (following-- > 0) {
        str_add_char(str, (int)(0x80 | (code_point >> (6 * following) & 0x3f)));
    }
}

void str_format_list(struct str *str, const char *format, va_list arguments) {
    enum { USUAL_SIZE = 100 };
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(str_reserve(str, USUAL_SIZE), USUAL_SIZE, format, arguments);
    if (size >= USUAL_SIZE) {
        vsnprintf(str_reserve(str, size), (size_t)size + 1, format, again);
    }
    va_end(again);
    str_truncate(str, str->size + MAX(size, 0));
}

void str_format(struct str *str, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str_format_list(str, format, arguments);
    va_end(arguments);
}

void str_set(struct str *str, const char *bytes, size_t size) {
    str->size = 0;
    memmove(str_reserve(str, size), bytes, size);
    str_truncate(str, size);
}

bool str_drop_nuls(struct str *str) {
    if (str->size == 0 || !memchr(str->data, '\0', str->size)) {
        return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < str->size; i++) {
        if (str->data[i]) {
            str->data[kept++] = str->data[i];
        }
    }
    str_truncate(str, kept);
    return true;
}

void str_free(struct str *str) {
    free(str->data);
    *str = (struct str){0};
}

void strings_add(struct strings *list, const char *text) {
    if (list->count + 1 >= list->capacity) {
        size_t capacity = list->capacity ? list->capacity * 2 : 8;
        list->items = pool_grow(list->pool, list->items, list->capacity * sizeof(char *),
                                capacity * sizeof(char *));
        list->capacity = capacity;
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void strings_sort(const char **items, size_t count) {
    if (count > 1) {
        qsort(items, count, sizeof *items, compare_texts);
    }
}

struct str strings_join(const struct strings *list, const char *separator) {
    struct str joined = {.pool = list->pool};
    str_reserve(&joined, 0);
    for (size_t i = 0; i < list->count; i++) {
        str_add_text(&joined, i ? separator : "");
        str_add_text(&joined, list->items[i]);
    }
    return joined;
}

size_t integer_to_text(char text[INTEGER_SIZE], int64_t number) {
    uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
    size_t size = number < 0 ? 2 : 1;
    for (uint64_t rest = magnitude; rest >= 10; rest /= 10) {
        size++;
    }
    text[0] = '-';
    text[size] = '\0';
    char *digit = text + size;
    do {
        *--digit = (char)('0' + magnitude % 10);
        magnitude /= 10;
    } while (magnitude);
    return size;
}

bool integer_from_text(const char *text, int64_t *number) {
    while (*text == ' ' || (*text >= '\t' && *text <= '\r')) {
        text++;
    }
    bool negative = *text == '-';
    text += negative || *text == '+';
    if (!is_digit(*text)) {
        return false;
    }
    int64_t value = 0;
    for (; is_digit(*text); text++) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, negative ? '0' - *text : *text - '0', &value)) {
            return false;
        }
    }
    while (*text == ' ' || *text == '\t') {
        text++;
    }
    *number = value;
    return !*text;
}

bool is_name(const char *text) {
    return *text && !text[name_length(text)];
}

size_t character_decode(const char *text, size_t size, uint32_t *character) {
    int32_t decoded;
    size_t length = utf8_decode_sequence(text, size, &decoded);
    if (decoded != UTF8_INVALID) {
        *character = decoded;
    }
    return length;
}

void str_add_in_case(struct str *str, bool utf8, const char *text, size_t size,
                     enum letter_case wanted) {
    for (size_t at = 0; at < size;) {
        uint32_t character;
        at += character_at(utf8, text + at, size - at, &character);
        if (character >= STRAY_BYTE) {
            str_add_char(str, text[at - 1]);
        } else if (wanted == CASE_UPPER || (wanted == CASE_TOGGLE && iswlower(character))) {
            str_add_code_point(str, towupper(character));
        } else {
            str_add_code_point(str, towlower(character));
        }
    }
}
