#include "utilities/directive.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "utilities/output.h"

#include <error.h>
#include <limits.h>
#include <stdlib.h>

static const char FLAG_LETTERS[] = "-+ #0";

static const char *read_count(const char *at, const char *end, int *count, bool *is_star) {
    *count = 0;
    *is_star = at < end && *at == '*';
    for (; at < end && is_digit(*at); at++) {
        *count = *count < INT_MAX / 10 ? *count * 10 + (*at - '0') : INT_MAX;
    }
    return at + *is_star;
}

static inline const char *read_options(const char *at, const char *end,
                                       struct directive *directive) {
    *directive = (struct directive){.precision = -1};
    for (; at < end && *at <= '0' && is_one_of(*at, "-+ #0'"); at++) {
        directive->flags |= *at == '\'' ? 0 : 1U << (strchr(FLAG_LETTERS, *at) - FLAG_LETTERS);
    }
    at = read_count(at, end, &directive->width, &directive->takes_width);
    if (at < end && *at == '.') {
        const char *digits = at + 1;
        at = read_count(digits, end, &directive->precision, &directive->takes_precision);
        directive->has_bare_point = at == digits;
    }
    return at;
}

const char *directive_parse(const char *at, const char *end, struct directive *directive) {
    at = read_options(at, end, directive);
    while (at < end &&
           (*at == 'h' || *at == 'j' || *at == 'l' || *at == 'L' || *at == 't' || *at == 'z')) {
        at++;
    }
    directive->letter = at < end ? *at : '\0';
    return at;
}

const char *directive_parse_plain(const char *at, struct directive *directive) {
    return read_options(at, strchrnul(at, '*'), directive);
}

void directive_set_width(struct directive *directive, int width) {
    directive->flags |= width < 0 ? FLAG_LEFT : 0;
    directive->width = abs(width);
}

const char *directive_format(const struct directive *directive, const char *length,
                             char format[DIRECTIVE_FORMAT_SIZE]) {
    char *at = stpcpy(format, "%");
    for (unsigned i = 0; directive->flags >> i; i++) {
        *at = FLAG_LETTERS[i];
        at += directive->flags >> i & 1;
    }
    at = stpcpy(stpcpy(at, "*.*"), length);
    at[0] = directive->letter;
    at[1] = '\0';
    return format;
}

void directive_print_text(const struct directive *directive, const char *text) {
    int size = (int)strnlen(text, (size_t)directive->precision);
    output_repeated(' ', directive->flags & FLAG_LEFT ? 0 : directive->width - size);
    output_bytes(text, (size_t)size);
    output_repeated(' ', directive->flags & FLAG_LEFT ? directive->width - size : 0);
}

void directive_print_number(const struct directive *directive, uintmax_t number, int base) {
    int width = directive->flags & FLAG_LEFT ? -directive->width : directive->width;
    int digits = directive->precision < 0 && directive->flags & FLAG_ZERO && width > 0
                     ? width
                     : directive->precision;
    if (base == 8) {
        printf(directive->flags & FLAG_ALTERNATE ? "%#*.*jo" : "%*.*jo", width, digits, number);
    } else if (base == 16) {
        printf(directive->flags & FLAG_ALTERNATE ? "%#*.*jx" : "%*.*jx", width, digits, number);
    } else {
        printf("%*.*ju", width, digits, number);
    }
}

const char *directive_print_escape(const char *at) {
    int byte = escape_take(&at, strchr(at, '\0'));
    if (byte < 0 && is_one_of(*at, "\\\"")) {
        byte = (unsigned char)*at++;
    } else if (byte < 0) {
        error(0, 0, "warning: unrecognized escape '\\%.1s'", at);
        byte = '\\';
    }
    output_byte((char)byte);
    return at;
}
