// Numbers in text.
#pragma once

#include "utilities/awk/value.h"

enum { INTEGER_TEXT_SIZE = 24 };

// Reads the decimal number that starts the text, after any white space. Returns the number of
// bytes taken, which is 0 where there is none.
size_t awk_scan_number(const char *data, size_t size, double *number);

// The same for source text and strtonum, where 0x starts hexadecimal and 0 octal.
size_t awk_scan_constant(const char *data, size_t size, double *number);

// Whether the text holds a number and nothing else.
bool awk_looks_numeric(const char *data, size_t size, double *number);

// Writes the digits so that they stop at `end`, and returns where they start.
char *awk_write_integer(int64_t integer, char *end);

static inline bool as_integer(double number, int64_t *integer) {
    *integer = number > -1e18 && number < 1e18 ? (int64_t)number : 0;
    return (double)*integer == number;
}

// Truncates, and clamps to what an offset or a count could be.
static inline int64_t clamped(double number) {
    return (int64_t)(number > 1e18 ? 1e18 : number > -1e18 ? number : -1e18);
}

static inline double bytes_to_number(const char *data, size_t size) {
    double number;
    awk_scan_number(data, size, &number);
    return number;
}

static inline double value_to_number(struct value value) {
    if (value.type == VALUE_NUMBER) {
        return value.number;
    }
    return has_string(value.type) ? bytes_to_number(value.string->data, value.string->size) : 0;
}

static inline double view_to_number(const struct view *view) {
    return has_string(view->type) ? bytes_to_number(view->text.data, view->text.size)
                                  : view->number;
}

// Whether it counts as a number in a comparison.
static inline bool view_is_numeric(const struct view *view, double *number) {
    if (!has_string(view->type)) {
        *number = view->number;
        return true;
    }
    return view->type == VALUE_INPUT && awk_looks_numeric(view->text.data, view->text.size, number);
}
