#include "utilities/awk/number.h"

#include "base/ascii.h"
#include "base/escape.h"

#include <strings.h>

// An integer of this many digits and these powers are exact, so their quotient is rightly rounded.
enum { EXACT_DIGITS = 15 };
static const double powers_of_ten[EXACT_DIGITS + 1] = {
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

static const char *skip_space(const char *at, const char *end) {
    while (at < end && (*at == ' ' || (*at >= '\t' && *at <= '\r'))) {
        at++;
    }
    return at;
}

static const char *take_digits(const char *at, const char *end, uint64_t *digits) {
    for (; at < end && is_digit(*at); at++) {
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    }
    return at;
}

static const char *skip_exponent(const char *at, const char *end) {
    if (end - at < 2 || (*at != 'e' && *at != 'E')) {
        return at;
    }
    const char *first = at + 1 + (at[1] == '+' || at[1] == '-');
    const char *after = take_digits(first, end, &(uint64_t){0});
    return after > first ? after : at;
}

static double convert_slowly(const char *start, const char *end) {
    struct string *copy = awk_string_new(start, (size_t)(end - start));
    double number = strtod(copy->data, NULL);
    string_release(copy);
    return number;
}

// "inf" and "nan" are numbers only with a sign, so that words are not.
static bool is_special(const char *at, const char *end) {
    return end - at >= 3 && (strncasecmp(at, "inf", 3) == 0 || strncasecmp(at, "nan", 3) == 0) &&
           skip_space(at + 3, end) == end;
}

size_t awk_scan_number(const char *data, size_t size, double *number) {
    const char *end = data + size;
    const char *start = skip_space(data, end);
    const char *first = start + (start < end && (*start == '-' || *start == '+'));
    uint64_t digits = 0;
    const char *point = take_digits(first, end, &digits);
    const char *at = point < end && *point == '.' ? take_digits(point + 1, end, &digits) : point;
    ptrdiff_t decimals = at > point ? at - point - 1 : 0;
    ptrdiff_t count = point - first + decimals;
    if (count == 0 && !(first > start && is_special(first, end))) {
        *number = 0;
        return 0;
    }
    const char *after = count == 0 ? first + 3 : skip_exponent(at, end);
    if (after > at || count > EXACT_DIGITS) {
        *number = convert_slowly(start, after);
    } else {
        double magnitude = (double)(int64_t)digits;
        magnitude = decimals > 0 ? magnitude / powers_of_ten[decimals] : magnitude;
        *number = *start == '-' ? -magnitude : magnitude;
    }
    return (size_t)(after - data);
}

size_t awk_scan_constant(const char *data, size_t size, double *number) {
    size_t taken = awk_scan_number(data, size, number);
    if (size < 2 || data[0] != '0') {
        return taken;
    }
    int base = data[1] == 'x' || data[1] == 'X' ? 16 : 8;
    const char *first = base == 16 ? data + 2 : data;
    const char *at = first;
    double value = 0;
    for (int digit; (digit = escape_digits(&at, data + size, base, 1)) >= 0;) {
        value = value * base + digit;
    }
    if (at == first || at < data + taken) {
        return taken;
    }
    *number = value;
    return (size_t)(at - data);
}

bool awk_looks_numeric(const char *data, size_t size, double *number) {
    size_t taken = awk_scan_number(data, size, number);
    return taken > 0 && skip_space(data + taken, data + size) == data + size;
}

char *awk_write_integer(int64_t integer, char *end) {
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do {
        *--end = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);
    if (integer < 0) {
        *--end = '-';
    }
    return end;
}
