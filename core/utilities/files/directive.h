// The printf-like directives of `stat -c` and `find -printf`.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct directive {
    bool to_left, zeros, alternate;
    int width;
    int precision;       // or -1
    bool has_bare_point; // a point without digits
};

// Reads what lies between a % and its letter, and returns where the letter is.
const char *directive_parse(const char *at, struct directive *directive);

void directive_print_text(const struct directive *directive, const char *text);

// `base` is 8, 10 or 16.
void directive_print_number(const struct directive *directive, uintmax_t number, int base);

// Prints the escape that follows a backslash, and returns its end.
const char *directive_print_escape(const char *at);
