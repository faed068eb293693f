#include "base/escape.h"

#include <string.h>

static const char LETTERS[] = "abtnvfr"; // for the bytes from \a on

int escape_control(char letter) {
    const char *found = memchr(LETTERS, letter, sizeof LETTERS - 1);
    return found ? '\a' + (int)(found - LETTERS) : -1;
}

char escape_letter(int control) {
    return control >= '\a' && control <= '\r' ? LETTERS[control - '\a'] : '\0';
}

int escape_digit_value(char digit) {
    if (digit >= '0' && digit <= '9') {
        return digit - '0';
    }
    int lower = digit | ('a' - 'A');
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

int escape_digits(const char **at, const char *end, int base, int most) {
    int value = 0;
    int count = 0;
    for (; count < most && *at < end && escape_digit_value(**at) < base; count++) {
        value = value * base + escape_digit_value(*(*at)++);
    }
    return count > 0 ? value & 0xff : -1;
}

int escape_take(const char **at, const char *end) {
    if (*at == end) {
        return -1;
    }
    const char *after = *at + 1;
    int byte = **at == 'x' ? escape_digits(&after, end, 16, 2) : escape_control(**at);
    if (byte < 0) {
        return escape_digits(at, end, 8, 3);
    }
    *at = after;
    return byte;
}
