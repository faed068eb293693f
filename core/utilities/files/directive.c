#include "utilities/files/directive.h"

#include "base/ascii.h"
#include "base/escape.h"
#include "utilities/output.h"

#include <ctype.h>
#include <error.h>

enum { WIDEST = 1 << 20 };

static int read_count(const char **at) {
    int count = 0;
    for (; is_digit(**at); ++*at) {
        count = count < WIDEST ? count * 10 + **at - '0' : count;
    }
    return count;
}

const char *directive_parse(const char *at, struct directive *directive) {
    *directive = (struct directive){.precision = -1};
    for (; is_one_of(*at, "-0#+ '"); at++) {
        directive->to_left |= *at == '-';
        directive->zeros |= *at == '0';
        directive->alternate |= *at == '#';
    }
    directive->width = read_count(&at);
    if (*at == '.') {
        directive->has_bare_point = !is_digit(*++at);
        directive->precision = read_count(&at);
    }
    return at;
}

void directive_print_text(const struct directive *directive, const char *text) {
    int size = (int)strnlen(text, (size_t)directive->precision);
    output_repeated(' ', directive->to_left ? 0 : directive->width - size);
    output_bytes(text, (size_t)size);
    output_repeated(' ', directive->to_left ? directive->width - size : 0);
}

void directive_print_number(const struct directive *directive, uintmax_t number, int base) {
    int width = directive->to_left ? -directive->width : directive->width;
    int digits =
        directive->precision < 0 && directive->zeros && width > 0 ? width : directive->precision;
    if (base == 8) {
        printf(directive->alternate ? "%#*.*jo" : "%*.*jo", width, digits, number);
    } else if (base == 16) {
        printf(directive->alternate ? "%#*.*jx" : "%*.*jx", width, digits, number);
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
