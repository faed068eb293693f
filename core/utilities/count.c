#include "utilities/count.h"

#include "base/ascii.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 512 };

// Returns what follows the digits, or NULL where there are none.
static const char *parse_digits(const char *text, int64_t *count) {
    text += strspn(text, " \t");
    text += *text == '+';
    if (!is_digit(*text)) {
        return NULL;
    }
    char *end;
    *count = strtoll(text, &end, 10);
    return end;
}

static int64_t multiply(int64_t count, int64_t factor) {
    return __builtin_mul_overflow(count, factor, &count) ? INT64_MAX : count;
}

bool count_parse(const char *text, int64_t *count) {
    const char *end = parse_digits(text, count);
    return end && !*end;
}

bool count_parse_size(const char *text, int64_t *size) {
    static const char prefixes[] = "KMGTPEZY";
    *size = 1;
    const char *unit = isalpha((unsigned char)*text) ? text : parse_digits(text, size);
    if (!unit || !*unit) {
        return unit != NULL;
    }
    if (strcmp(unit, "b") == 0) {
        *size = multiply(*size, BLOCK_SIZE);
        return true;
    }
    const char *prefix = strchr(prefixes, strchr("kmgt", *unit) ? toupper(*unit) : *unit);
    bool is_decimal = strcmp(unit + 1, "B") == 0;
    if (!prefix || (unit[1] && !is_decimal && strcmp(unit + 1, "iB") != 0)) {
        return false;
    }
    for (const char *step = prefixes; step <= prefix; step++) {
        *size = multiply(*size, is_decimal ? 1000 : 1024);
    }
    return true;
}

static int64_t require(bool (*parse)(const char *, int64_t *), const char *text, int64_t least,
                       const char *what) {
    int64_t count;
    if (!parse(text, &count) || count < least) {
        utility_fail("invalid %s: %s", what, quote_value(text));
    }
    return count;
}

int64_t count_require(const char *text, int64_t least, const char *what) {
    return require(count_parse, text, least, what);
}

int64_t count_require_size(const char *text, int64_t least, const char *what) {
    return require(count_parse_size, text, least, what);
}

int64_t count_require_offset(const char *text, const char *what) {
    char *end;
    int64_t offset = strtoll(text, &end, 0);
    return text[*text == '+'] == '0' && !*end ? offset : count_require_size(text, 0, what);
}

int64_t count_require_signed(const char *text, const char *what) {
    return *text == '-' ? -count_require(text + 1, 0, what) : count_require(text, 0, what);
}

double count_require_seconds(const char *text) {
    static const char units[] = "smhd";
    static const int sizes[] = {1, 60, 3600, 24 * 3600, 1};
    char *end;
    double count = strtod(text, &end);
    const char *unit = strchr(units, *end);
    if (end == text || !(count >= 0) || !unit || (*end && end[1])) {
        utility_fail("invalid time interval %s", quote_value(text));
    }
    return count * sizes[unit - units];
}
