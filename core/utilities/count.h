// Numbers in the arguments of utilities.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Decimal digits alone, after optional blanks and a plus. A number that is too large becomes
// INT64_MAX, which no input reaches.
bool count_parse(const char *text, int64_t *count);

// The same with an optional unit: b (512), K or KiB (1024), kB (1000), and likewise M, G, T, P, E,
// Z and Y. A unit alone means one of it.
bool count_parse_size(const char *text, int64_t *size);

// These end the process with "invalid WHAT: 'TEXT'" unless the number is at least
// `least`.
int64_t count_require(const char *text, int64_t least, const char *what);
int64_t count_require_size(const char *text, int64_t least, const char *what);

// A size that may also be octal or hexadecimal, as in C.
int64_t count_require_offset(const char *text, const char *what);
// With a minus sign if it has one.
int64_t count_require_signed(const char *text, const char *what);

// A fraction with an optional unit: s, m, h or d.
double count_require_seconds(const char *text);
