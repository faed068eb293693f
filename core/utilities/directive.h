// The directives of printf formats: the shell's and awk's, and those of stat, find and diff.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// In the order of "-+ #0". The flag for thousands does nothing in this locale.
enum directive_flag {
    FLAG_LEFT = 1,
    FLAG_PLUS = 2,
    FLAG_SPACE = 4,
    FLAG_ALTERNATE = 8,
    FLAG_ZERO = 16
};

enum { DIRECTIVE_FORMAT_SIZE = 16 };

struct directive {
    unsigned flags;
    int width;
    int precision;                     // negative for none
    bool has_bare_point;               // a point without digits
    bool takes_width, takes_precision; // a star stands for it, so the caller has to set it
    char letter;                       // NUL at the end of the format
};

// Reads what follows a %, and returns where the letter is. It passes over C's length modifiers.
const char *directive_parse(const char *at, const char *end, struct directive *directive);
// The same for a format that has neither those nor stars. It does not set `letter`.
const char *directive_parse_plain(const char *at, struct directive *directive);
// A negative width means one to the left.
void directive_set_width(struct directive *directive, int width);
// Makes the format with which C's printf takes the width, the precision and a value.
const char *directive_format(const struct directive *directive, const char *length,
                             char format[DIRECTIVE_FORMAT_SIZE]);

void directive_print_text(const struct directive *directive, const char *text);

// `base` is 8, 10 or 16.
void directive_print_number(const struct directive *directive, uintmax_t number, int base);

// Prints the escape that follows a backslash, and returns its end.
const char *directive_print_escape(const char *at);
