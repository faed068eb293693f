#include "utilities/text/sort_order.h"

#include <ctype.h>
#include <endian.h>
#include <float.h>
#include <math.h>
#include <md5.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/ascii.h"

enum rank { NO_NUMBER, NOT_A_NUMBER, LOWEST, NEGATIVE, ZERO, POSITIVE, HIGHEST };

void sort_order_invert(char *start, const char *end) {
    for (; start < end; start++) {
        *start = (char)~*start;
    }
}

static char *put_word(char *out, uint64_t word) {
    return mempcpy(out, &(uint64_t){htobe64(word)}, sizeof word);
}

// NUL ends the text, so the two lowest bytes take two each.
static char *encode_text(struct span text, char *out) {
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.data[i];
        if ((unsigned char)byte <= 1) {
            *out++ = 1;
            byte++;
        }
        *out++ = byte;
    }
    *out++ = '\0';
    return out;
}

// The digits at `*at`, after their number.
static char *encode_integer(char **at, const char *limit, char *out) {
    while (*at < limit && **at == '0') {
        ++*at;
    }
    const char *start = *at;
    while (*at < limit && is_digit(**at)) {
        ++*at;
    }
    size_t count = (size_t)(*at - start);
    *out++ = (char)MIN(count, UINT8_MAX);
    return mempcpy(count < UINT8_MAX ? out : put_word(out, count), start, count);
}

static char *encode_decimal(struct span text, bool has_unit, char *out) {
    static const char units[] = "KMGTPEZY";
    const char *limit = text.data + text.size;
    char *at = sort_skip_blanks(text.data, limit);
    bool is_negative = at < limit && *at == '-';
    at += is_negative;
    char *magnitude = out + 1;
    char *integer = magnitude + has_unit;
    char *end = encode_integer(&at, limit, integer);
    if (at < limit && *at == '.') {
        char *next = end;
        for (at++; at < limit && is_digit(*at); at++) {
            *next++ = *at;
            end = *at == '0' ? end : next;
        }
    }
    if (end == integer + 1) {
        *out = ZERO;
        return out + 1;
    }
    if (has_unit) {
        const char *unit = at < limit && *at ? strchr(units, *at == 'k' ? 'K' : *at) : NULL;
        *magnitude = (char)(unit ? unit - units + 1 : 0);
    }
    *end++ = '\0';
    *out = is_negative ? NEGATIVE : POSITIVE;
    sort_order_invert(magnitude, is_negative ? end : magnitude);
    return end;
}

static char *encode_float(const char *text, char *out) {
    char *rest;
    long double value = strtold(text, &rest);
    if (rest == text || !isfinite(value) || value == 0) {
        *out = rest == text   ? NO_NUMBER
               : isnan(value) ? NOT_A_NUMBER
               : value == 0   ? ZERO
               : value < 0    ? LOWEST
                              : HIGHEST;
        return out + 1;
    }
    *out++ = value < 0 ? NEGATIVE : POSITIVE;
    int exponent;
    long double fraction = frexpl(fabsl(value), &exponent);
    char *end = put_word(out, (uint64_t)exponent + INT64_MAX);
    for (int bits = 0; bits < LDBL_MANT_DIG; bits += 64) {
        fraction *= 0x1p64L;
        end = put_word(end, (uint64_t)fraction);
        fraction -= (uint64_t)fraction;
    }
    sort_order_invert(out, value < 0 ? end : out);
    return end;
}

static char *encode_month(struct span text, char *out) {
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdec";
    const char *limit = text.data + text.size;
    const char *at = sort_skip_blanks(text.data, limit);
    *out = 0;
    for (int month = 0; month < 12 && limit - at >= 3; month++) {
        *out = strncasecmp(at, names + 3 * month, 3) == 0 ? (char)(month + 1) : *out;
    }
    return out + 1;
}

static char *encode_shuffled(struct span text, uint64_t salt, char *out) {
    MD5_CTX hash;
    MD5Init(&hash);
    MD5Update(&hash, (const uint8_t *)&salt, sizeof salt);
    MD5Update(&hash, (const uint8_t *)text.data, text.size);
    MD5Final((uint8_t *)out, &hash);
    return out + MD5_DIGEST_LENGTH;
}

// Runs of other characters alternate with numbers. In a run, a tilde comes before its end, then
// come letters, then the rest.
static char *encode_version_parts(char *at, const char *limit, char *out) {
    enum { TILDE = 1, END_OF_RUN, NO_LETTER = 0x7f };
    do {
        for (; at < limit && !is_digit(*at); at++) {
            if (*at != '~' && !isalpha((unsigned char)*at)) {
                *out++ = NO_LETTER;
            }
            *out++ = *at == '~' ? TILDE : *at;
        }
        *out++ = END_OF_RUN;
        out = encode_integer(&at, limit, out);
    } while (at < limit);
    *out++ = END_OF_RUN;
    return out;
}

// The size without suffixes such as ".tar.gz".
static size_t stem_size(struct span name) {
    size_t stem = name.size;
    for (size_t at = name.size; at-- > 0;) {
        unsigned char byte = (unsigned char)name.data[at];
        if (byte == '.' && at + 1 < stem && !is_digit(name.data[at + 1])) {
            stem = at;
        } else if (!isalnum(byte) && byte != '~') {
            break;
        }
    }
    return stem;
}

static char *encode_version(struct span name, char *out) {
    enum { HIDDEN = 3, VISIBLE }; // after "", "." and ".."
    bool is_dots = name.size <= 2 && memcmp(name.data, "..", name.size) == 0;
    *out++ = (char)(is_dots ? name.size : *name.data == '.' ? HIDDEN : VISIBLE);
    out = encode_version_parts(name.data, name.data + stem_size(name), out);
    return encode_version_parts(name.data, name.data + name.size, out);
}

char *sort_order_encode(char order, struct span text, uint64_t salt, char *out) {
    switch (order) {
    case 'g': return encode_float(text.data, out);
    case 'h': return encode_decimal(text, true, out);
    case 'n': return encode_decimal(text, false, out);
    case 'M': return encode_month(text, out);
    case 'R': return encode_shuffled(text, salt, out);
    case 'V': return encode_version(text, out);
    default: return encode_text(text, out);
    }
}
