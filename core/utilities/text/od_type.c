#include "utilities/text/od_type.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHARACTER_WIDTH = 3, FLOAT_WIDTH = 15, DOUBLE_WIDTH = 24, DELETE = 127 };

static int parse_size(char kind, char **at) {
    const char *letters = kind == 'f' ? "  FD" : "CSIL"; // for 1, 2, 4 and 8 bytes
    const char *letter = isupper((unsigned char)**at) ? strchr(letters, **at) : NULL;
    if (letter) {
        ++*at;
        return 1 << (letter - letters);
    }
    long size = is_digit(**at) ? strtol(*at, at, 10) : kind == 'f' ? 8 : 4;
    return size == 4 || size == 8 || (kind != 'f' && (size == 1 || size == 2)) ? (int)size : 0;
}

static int width_of(char kind, int size) {
    uintmax_t largest = UINT64_MAX >> (64 - 8 * size);
    switch (kind) {
    case 'd': return snprintf(NULL, 0, "-%ju", largest / 2);
    case 'u': return snprintf(NULL, 0, "%ju", largest);
    case 'o': return snprintf(NULL, 0, "%jo", largest);
    case 'x': return 2 * size;
    case 'f': return size == sizeof(float) ? FLOAT_WIDTH : DOUBLE_WIDTH;
    default: return CHARACTER_WIDTH;
    }
}

void od_types_parse(struct buffer *types, const char *text) {
    for (char *at = (char *)text; *at;) {
        struct od_type type = {.kind = *at++};
        type.size = strchr("dfoux", type.kind) ? parse_size(type.kind, &at)
                                               : type.kind == 'a' || type.kind == 'c';
        if (type.size == 0) {
            utility_fail("invalid type string '%s'", text);
        }
        type.width = width_of(type.kind, type.size);
        type.shows_text = *at == 'z';
        at += type.shows_text;
        buffer_append(types, &type, sizeof type);
    }
}

static char *put_text(const char *text, size_t size, char *end) {
    return memcpy(end - size, text, size);
}

static inline char *put_digits(uint64_t value, unsigned base, int least, char *end) {
    for (; value > 0 || least > 0; value /= base, least--) {
        *--end = "0123456789abcdef"[value % base];
    }
    return end;
}

static char *put_named(unsigned char byte, char *end) {
    static const char names[] = "nulsohstxetxeotenqackbel bs ht nl vt ff cr so si"
                                "dledc1dc2dc3dc4naksynetbcan emsubesc fs gs rs us sp";
    if (byte > ' ' && byte < DELETE) {
        return put_text((const char *)&byte, 1, end);
    }
    return put_text(byte == DELETE ? "del" : names + 3 * byte, 3, end);
}

static char *put_character(unsigned char byte, char *end) {
    if (byte >= ' ' && byte < DELETE) {
        return put_text((const char *)&byte, 1, end);
    }
    if (byte == '\0' || escape_letter(byte)) {
        return put_text((char[]){'\\', byte ? escape_letter(byte) : '0'}, 2, end);
    }
    return put_digits(byte, 8, CHARACTER_WIDTH, end);
}

// With the fewest digits that give the same number back.
static char *put_float(uint64_t bits, bool is_single, char *end) {
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    double value = single.value;
    if (!is_single) {
        memcpy(&value, &bits, sizeof value);
    }
    int digits = fabs(value) < (is_single ? FLT_MIN : DBL_MIN) ? 1 : is_single ? FLT_DIG : DBL_DIG;
    char text[OD_WIDEST];
    do {
        snprintf(text, sizeof text, "%.*g", digits, value);
    } while (digits++ < DBL_DECIMAL_DIG &&
             (is_single ? strtof(text, NULL) : strtod(text, NULL)) != value);
    return put_text(text, strlen(text), end);
}

char *od_type_format(const struct od_type *type, const unsigned char *unit, bool is_big_endian,
                     char *end) {
    uint64_t value = 0;
    for (int i = 0; i < type->size; i++) {
        value = value << 8 | unit[is_big_endian ? i : type->size - 1 - i];
    }
    uint64_t largest = UINT64_MAX >> (64 - 8 * type->size);
    switch (type->kind) {
    case 'a': return put_named(*unit & DELETE, end);
    case 'c': return put_character(*unit, end);
    case 'f': return put_float(value, type->size == sizeof(float), end);
    case 'o': return put_digits(value, 8, type->width, end);
    case 'x': return put_digits(value, 16, type->width, end);
    default:
        return type->kind == 'd' && value > largest / 2
                   ? put_text("-", 1, put_digits(largest - value + 1, 10, 1, end))
                   : put_digits(value, 10, 1, end);
    }
}
